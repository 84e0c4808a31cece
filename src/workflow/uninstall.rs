//! `swarmctl uninstall`: leave the repository as it was, and say what work has not landed.

use super::{Sink, change, swarm};
use crate::error::Result;
use crate::facts::{Project, tasks};
use crate::git::{Checkout, Repo, hooks};
use crate::protocol::names::{DONE, OPERATOR};
use crate::protocol::text;
use crate::store::journal::Event;

/// With `purge`, also removes the worktrees and the state, once each worktree is saved under a ref.
pub(crate) fn uninstall(project: &Project, purge: bool, say: Sink) -> Result<()> {
    project.store.refuse_beside_swarmforge()?;
    let (root, repo) = (project.root(), project.repo());
    let checkout = repo.checkout()?;
    if swarm::down(&project.store, Some(project))? {
        say("Stopped the swarm.");
    }
    for view in tasks::views(project, &project.store.whole_board()?, usize::MAX)?.iter().filter(|view| !view.landed) {
        let place = if view.lane == DONE { "finished".into() } else { format!("with {}", view.lane) };
        say(&format!("Not landed: the task {} ({place})", view.name));
    }
    let linked: Vec<_> =
        project.roster.worktrees().filter(|seat| seat.path != root && Checkout::at(&seat.path).is_some()).collect();
    for seat in &linked {
        let own = Repo::at(&seat.path);
        let (commits, files) = (
            repo.commits_between(&Vec::from_iter(own.head()?), &Vec::from_iter(repo.head()?))?.len(),
            own.dirty()?.len(),
        );
        if commits + files > 0 {
            let branch = own.branch()?.unwrap_or_else(|| "no branch".into());
            let work = format!("{} and {}", text::count(commits, "commit"), text::count(files, "uncommitted file"));
            say(&format!("Not landed: {work} in the worktree {} ({branch})", seat.worktree));
            if purge {
                say(&format!("  saved as {}", own.checkpoint(seat.role.as_str(), "before uninstalling")?));
            }
        }
    }

    change(project, |tx| {
        tx.forget_baseline();
        tx.log(Event::new("uninstalled", OPERATOR));
        Ok(())
    })?;
    if purge {
        // A worktree that SwarmForge's roster puts elsewhere is not ours to delete.
        linked
            .iter()
            .filter(|seat| seat.path.starts_with(root))
            .try_for_each(|seat| repo.remove_worktree(&seat.path))?;
        let _ = std::fs::remove_dir(root.join(".worktrees"));
    }
    for hook in hooks::uninstall(&checkout)? {
        say(&format!("A hook that was installed over ours is kept as {}, since its name is taken.", hook.display()));
    }
    checkout.remove_excludes()?;
    say("Removed the git hooks, their git configuration and the excludes.");
    if purge {
        project.store.purge()?;
        say("Removed the worktrees and the runtime state. Branches, the roster, the settings and the prompts stay.");
    } else {
        say("Worktrees and queues stay, and git no longer ignores them; `swarmctl uninstall --purge` removes them.");
    }
    Ok(())
}
