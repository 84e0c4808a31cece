//! Stopping the swarm, and keeping what its panes showed.

use super::{daemon_control, transact};
use crate::agents::wiring::{self, GEMINI_SETTINGS};
use crate::error::{Result, tolerate};
use crate::git::Repo;
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::model::team::Worker;
use crate::ops::sink::Sink;
use crate::ops::survivors;
use crate::store::disk::Store;
use crate::views::panes;
use crate::views::project::Project;

/// As many as tmux keeps.
const SAVED_ROWS: usize = 20_000;

/// Stops the daemon and every agent. Queues and worktrees stay as they are. Returns whether anything was running.
/// `project` is `None` when the roster cannot be read, which must not keep a swarm from being stopped.
pub(crate) fn down(store: &Store, project: Option<&Project>, say: Sink) -> Result<bool> {
    let tmux = panes::tmux(store);
    if survivors::agents(store, |_| true)?.is_empty()
        && !(tmux.is_running()? || store.is_up() || store.daemon_is_running() || store.daemon_is_dead())
    {
        return Ok(false);
    }
    let _lock = store.lock_panes()?;
    // Only now, since the daemon may have been replacing one.
    let agents = survivors::agents(store, |_| true)?;
    survivors::reclaim(store, &tmux, say)?;
    let had_daemon = daemon_control::stop(store)?;
    if let Some(project) = project
        && store.is_up()
    {
        for worker in project.team.workers().iter().filter(|worker| store.was_started(worker)) {
            save_pane(project, worker);
            wiring::grok::remove(&worker.workspace.path)?;
            if tracks_gemini_settings(&Repo::at(&worker.workspace.path)).is_ok_and(|tracked| !tracked) {
                wiring::remove(&worker.workspace.path)?;
            }
        }
        // A full disk is a reason to stop a swarm, and no reason not to.
        tolerate(transact::log(project, [Event::new(EventKind::SwarmStopped, OPERATOR)]), "journal the stop");
    }
    store.mark_down()?;
    survivors::end(&agents);
    survivors::name_the_rest(store, say);
    // Last, since this process may be in one of the panes.
    Ok(tmux.stop()? || had_daemon || !agents.is_empty())
}

/// Keeps the role's pane as `sessions/ROLE/pane.txt`, where it can be had. Nothing depends on it.
pub(crate) fn save_pane(project: &Project, worker: &Worker) {
    let scrollback = || panes::last_lines(project, worker, SAVED_ROWS);
    if let Some(text) = std::env::var("SWARMFORGE_PANE_STUB").ok().or_else(scrollback) {
        tolerate(project.store.keep_pane(worker, &text, project.now()), "save a pane");
    }
}

/// A settings file that the project has committed is not ours to write or to remove.
pub(crate) fn tracks_gemini_settings(repo: &Repo) -> Result<bool> {
    let Some(head) = repo.head()? else { return Ok(false) };
    Ok(repo.version(&head, GEMINI_SETTINGS)?.is_some())
}
