//! `swarmctl uninstall`: leave the repository as it was, and say what work has not landed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::git::{Checkout, Repo, hooks};
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::on_disk;
use crate::ops::landing::bench;
use crate::ops::sink::Sink;
use crate::ops::{swarm, transact};
use crate::store::config::is_runtime_state;
use crate::store::disk::Store;
use crate::store::files;
use crate::text;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::tasks;
use crate::views::tasks::TaskState;

/// The roles' linked worktrees, each with its owner. One that has a queue counts even if its role has left the roster.
fn linked(project: &Project, main: &Checkout) -> Result<BTreeMap<PathBuf, String>> {
    let folders = files::list(&project.root().join(".worktrees"))?;
    let with_queue = folders.iter().map(|(dir, _)| files::canonical(dir)).filter(|dir| Store::has_inbox(dir));
    let mut all: BTreeMap<_, _> = with_queue.map(|dir| (dir.clone(), files::name_of(&dir))).collect();
    all.extend(project.team.workspace_owners().map(|worker| (worker.workspace.path.clone(), worker.name.to_string())));
    all.retain(|dir, _| dir != project.root() && Checkout::at(dir).is_some_and(|found| found.common == main.common));
    Ok(all)
}

fn refuse_nested_work(worktree: &Path) -> Result<()> {
    let Some(nested) = Repo::at(worktree).nested_work()? else { return Ok(()) };
    let nested = text::quote(&nested.to_string_lossy());
    Err(Error::refused(format!("{nested} is a repository of its own, with work that no ref here can save"))
        .hint(format!("Commit and push that work, or give it up with `rm -rf {nested}`. Then run the command again."))
        .hint("`swarmctl uninstall`, without --purge, leaves the worktrees in place."))
}

fn report_unlanded(project: &Project, worktree: &Path, say: Sink) -> Result<bool> {
    let repo = project.repo();
    let own = Repo::at(worktree);
    let mut accounted_for = Vec::from_iter(repo.head()?);
    // What has been handed on is a task's, and is reported with that.
    if project.team.has_task_branches() {
        accounted_for.extend(project.store.read_state()?.workers.into_values().flat_map(|worker| worker.settled));
    }
    let commits = repo.commits_between(&Vec::from_iter(own.head()?), &accounted_for)?.len();
    let edits = own.dirty()?.iter().filter(|file| !is_runtime_state(&file.path)).count();
    if commits + edits > 0 {
        let branch = own.branch()?.unwrap_or_else(|| "no branch".into());
        let work = format!("{} and {}", text::count(commits, "commit"), text::count(edits, "uncommitted file"));
        say(&format!("Not landed: {work} in the worktree {} ({branch})", files::name_of(worktree)));
    }
    Ok(commits + edits > 0)
}

/// How much goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Hooks,
    /// The worktrees and the state as well, once each worktree is saved under a ref.
    Purge,
}

pub(crate) fn uninstall(project: &Project, extent: Extent, say: Sink) -> Result<()> {
    let purge = extent == Extent::Purge;
    project.store.refuse_beside_swarmforge()?;
    if project.membership.as_ref().is_some_and(|own| !own.workers.is_empty()) {
        return Err(
            Error::refused("this clone is a host, and the hub counts on it").hint("Run `swarmctl leave` first.")
        );
    }
    if !project.store.letter_files()?.is_empty() {
        say(
            "NOTICE: the hub has not got all that this host has done. Its last results are under refs/swarmforge/results/.",
        );
    }
    let root = project.root();
    let repo = project.repo();
    let checkout = repo.checkout()?;
    let linked = linked(project, &checkout)?;
    // A worktree that SwarmForge's roster puts elsewhere is not ours to delete.
    let doomed: Vec<_> = linked.keys().filter(|dir| purge && dir.starts_with(root)).collect();
    for dir in &doomed {
        refuse_nested_work(dir)?;
    }
    if swarm::down(&project.store, Some(project), say)? {
        say("Stopped the swarm.");
    }
    let views = tasks::of_board(project, &Snapshot::take(project)?, &project.store.whole_board()?, usize::MAX)?;
    for view in views.iter().filter(|view| !view.landed && view.state != TaskState::Reverted) {
        let place = if view.is_finished {
            "finished".into()
        } else if view.state == TaskState::Waiting {
            view.standing()
        } else {
            format!("with {}", view.lane)
        };
        say(&format!("Not landed: the task {} ({place})", view.name));
    }
    for (worktree, owner) in &linked {
        if report_unlanded(project, worktree, say)? && purge {
            say(&format!(
                "  saved as {}",
                Repo::at(worktree).checkpoint(owner, "before uninstalling", None, project.now())?
            ));
        }
    }

    transact::change(project, |tx| {
        tx.forget_baseline();
        tx.log(Event::new(EventKind::Uninstalled, OPERATOR));
        Ok(())
    })?;
    for dir in &doomed {
        repo.remove_worktree(dir)?;
    }
    // It holds nobody's work, and the queue makes it again when it is needed.
    if Checkout::at(&bench::path(project)).is_some() {
        let _turn = project.store.lock_queue()?;
        repo.remove_worktree(&bench::path(project))?;
    }
    if purge {
        on_disk::remove_if_empty(&root.join(".worktrees"))?;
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
