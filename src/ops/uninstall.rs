//! `swarmctl uninstall`: leave the repository as it was, and say what work has not landed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Sink, change, swarm};
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo, hooks};
use crate::model::ids::{DONE, OPERATOR};
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::{files, is_runtime_state};
use crate::text;
use crate::views::{Project, tasks};

/// The roles' linked worktrees, each with its owner. One that has a queue counts even if its role has left the roster.
fn linked(project: &Project, main: &Checkout) -> BTreeMap<PathBuf, String> {
    let folders = fs::read_dir(project.root().join(".worktrees")).into_iter().flatten().flatten();
    let with_queue = folders.map(|entry| files::canonical(&entry.path())).filter(|dir| Folder::New.of(dir).is_dir());
    let mut all: BTreeMap<_, _> = with_queue.map(|dir| (dir.clone(), files::name_of(&dir))).collect();
    all.extend(project.roster.worktrees().map(|seat| (seat.path.clone(), seat.role.to_string())));
    all.retain(|dir, _| dir != project.root() && Checkout::at(dir).is_some_and(|found| found.common == main.common));
    all
}

fn refuse_nested_work(worktree: &Path) -> Result<()> {
    let Some(nested) = Repo::at(worktree).nested_work()? else { return Ok(()) };
    let nested = text::quote(&nested.to_string_lossy());
    Err(Error::refused(format!("{nested} is a repository of its own, with work that no ref here can save"))
        .hint(format!("Commit and push that work, or give it up with `rm -rf {nested}`. Then run the command again."))
        .hint("`swarmctl uninstall`, without --purge, leaves the worktrees in place."))
}

fn report_unlanded(project: &Project, worktree: &Path, say: Sink) -> Result<bool> {
    let (repo, own) = (project.repo(), Repo::at(worktree));
    let commits = repo.commits_between(&Vec::from_iter(own.head()?), &Vec::from_iter(repo.head()?))?.len();
    let edits = own.dirty()?.iter().filter(|file| !is_runtime_state(&file.path)).count();
    if commits + edits > 0 {
        let branch = own.branch()?.unwrap_or_else(|| "no branch".into());
        let work = format!("{} and {}", text::count(commits, "commit"), text::count(edits, "uncommitted file"));
        say(&format!("Not landed: {work} in the worktree {} ({branch})", files::name_of(worktree)));
    }
    Ok(commits + edits > 0)
}

/// With `purge`, also removes the worktrees and the state, once each worktree is saved under a ref.
pub(crate) fn uninstall(project: &Project, purge: bool, say: Sink) -> Result<()> {
    project.store.refuse_beside_swarmforge()?;
    let (root, repo) = (project.root(), project.repo());
    let checkout = repo.checkout()?;
    let linked = linked(project, &checkout);
    // A worktree that SwarmForge's roster puts elsewhere is not ours to delete.
    let doomed: Vec<_> = linked.keys().filter(|dir| purge && dir.starts_with(root)).collect();
    doomed.iter().try_for_each(|dir| refuse_nested_work(dir))?;
    if swarm::down(&project.store, Some(project))? {
        say("Stopped the swarm.");
    }
    for view in tasks::views(project, &project.store.whole_board()?, usize::MAX)?.iter().filter(|view| !view.landed) {
        let place = if view.lane == DONE { "finished".into() } else { format!("with {}", view.lane) };
        say(&format!("Not landed: the task {} ({place})", view.name));
    }
    for (worktree, owner) in &linked {
        if report_unlanded(project, worktree, say)? && purge {
            say(&format!("  saved as {}", Repo::at(worktree).checkpoint(owner, "before uninstalling", None)?));
        }
    }

    change(project, |tx| {
        tx.forget_baseline();
        tx.log(Event::new("uninstalled", OPERATOR));
        Ok(())
    })?;
    doomed.iter().try_for_each(|dir| repo.remove_worktree(dir))?;
    if purge {
        let _ = fs::remove_dir(root.join(".worktrees"));
    }
    for hook in hooks::uninstall(&checkout)? {
        say(&format!("A hook that was installed over ours is kept as {}, since its name is taken.", hook.display()));
    }
    checkout.remove_excludes()?;
    say("Removed the git hooks, their git configuration and the excludes.");
    if purge {
        project.store.purge()?;
        say("Removed the worktrees, with the files that git ignored there, and the runtime state.");
        say("Branches, the roster, the settings and the prompts stay.");
    } else {
        say("Worktrees and queues stay, and git no longer ignores them; `swarmctl uninstall --purge` removes them.");
    }
    Ok(())
}
