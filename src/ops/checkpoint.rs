//! Checkpoints: a worktree saved under a ref.

use super::sink::Sink;
use super::transact;
use crate::error::{Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::CommitId;
use crate::model::team::{Actor, Worker};
use crate::views::project::Project;

/// Saves the worktree in which `owner` works. Returns the ref.
pub(crate) fn create(project: &Project, owner: Actor, reason: &str) -> Result<String> {
    before_restoring(project, owner, reason, None)
}

/// The same, with the ignored files that restoring the checkpoint `coming` would replace.
pub(crate) fn before_restoring(
    project: &Project,
    owner: Actor,
    reason: &str,
    coming: Option<&CommitId>,
) -> Result<String> {
    if let Actor::Worker(worker) = owner {
        worker.require_here()?;
    }
    let saved = project.repo_of(owner).checkpoint(owner.name(), reason, coming, project.now())?;
    // The ref is what matters, and the caller must get to print it.
    tolerate(journal(project, owner, &saved, reason), "journal a checkpoint");
    Ok(saved)
}

/// Notes that something of `owner` is saved under this ref.
pub(crate) fn journal(project: &Project, owner: Actor, saved: &str, reason: &str) -> Result<()> {
    transact::change(project, |tx| {
        let tasks = tx.mailroom().claim_of(owner)?.tasks();
        tx.log(Event::new(EventKind::Checkpoint, owner).tasks(&tasks).id(saved).detail(reason));
        Ok(())
    })
}

/// For a step that discards nothing, and so goes ahead even if the worktree cannot be saved.
pub(crate) fn automatic(project: &Project, worker: &Worker, reason: &str, sink: Sink) {
    // A host saves its own worktrees.
    if !worker.is_here() {
        return;
    }
    let name = &worker.name;
    sink(&match create(project, Actor::Worker(worker), reason) {
        Ok(saved) => format!("NOTICE: the worktree of {name} is saved as {saved} ({reason})"),
        Err(error) => format!("NOTICE: no checkpoint of {name} could be taken ({reason}): {}", error.message()),
    });
}
