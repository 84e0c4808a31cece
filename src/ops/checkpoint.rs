//! Checkpoints: a worktree saved under a ref.

use super::{Sink, change};
use crate::error::{Error, Result};
use crate::format::roster::Seat;
use crate::git::{Checkpoint, Repo};
use crate::model::ids::{CommitId, OPERATOR};
use crate::store::WorktreeLock;
use crate::store::journal::Event;
use crate::views::{self, Project, mailbox};

/// Saves a role's worktree, or with `None` the operator's checkout. Returns the ref.
pub(crate) fn create(project: &Project, seat: Option<&Seat>, reason: &str) -> Result<String> {
    save(project, seat, reason, None)
}

fn save(project: &Project, seat: Option<&Seat>, reason: &str, coming: Option<&CommitId>) -> Result<String> {
    let owner = seat.map_or(OPERATOR, |seat| seat.role.as_str());
    let saved = Repo::at(seat.map_or(project.root(), |seat| &seat.path)).checkpoint(owner, reason, coming)?;
    let tasks = seat.and_then(|seat| mailbox::work(project, seat).ok()).unwrap_or_default().tasks();
    // The ref is what matters, and the caller must get to print it.
    let _ = change(project, |tx| {
        tx.log(Event::new("checkpoint", owner).tasks(&tasks).id(&saved).detail(reason));
        Ok(())
    });
    Ok(saved)
}

/// For a step that discards nothing, and so goes ahead even if the worktree cannot be saved.
pub(crate) fn automatic(project: &Project, seat: &Seat, reason: &str, sink: Sink) {
    match create(project, Some(seat), reason) {
        Ok(saved) => sink(&format!("NOTICE: the worktree of {} is saved as {saved} ({reason})", seat.role)),
        Err(error) => {
            sink(&format!("NOTICE: no checkpoint of {} could be taken ({reason}): {}", seat.role, error.message()))
        }
    }
}

pub(crate) fn find(project: &Project, typed: &str) -> Result<Checkpoint> {
    let names = |checkpoint: &Checkpoint| {
        let parts: Vec<_> = checkpoint.name.split('/').collect();
        let tails = [0, 3, 4].into_iter().filter_map(|start| parts.get(start..)).map(|tail| tail.join("/"));
        tails.chain([checkpoint.commit.to_string()]).collect()
    };
    let all = project.repo().checkpoints()?.into_iter().map(|checkpoint| (names(&checkpoint), checkpoint));
    views::pick(typed, "checkpoint", "swarmctl checkpoint list", all.collect())
}

/// Makes the files of the checkpoint's worktree what they were. Returns the ref under which they were saved first.
pub(crate) fn restore(project: &Project, actor: Option<&Seat>, checkpoint: &Checkpoint) -> Result<String> {
    let seat = (checkpoint.role != OPERATOR).then(|| project.seat(&checkpoint.role)).transpose()?;
    let worktree = seat.map_or(project.root(), |seat| &seat.path);
    if actor.is_some_and(|actor| actor.path != worktree) {
        return Err(Error::refused(format!("that checkpoint is of another worktree, {}", worktree.display()))
            .hint(format!("Read it with `git show {}:PATH`, or ask the operator to restore it.", checkpoint.name)));
    }
    let _lock = WorktreeLock::take(worktree)?;
    let saved = save(project, seat, &format!("before restoring {}", checkpoint.name), Some(&checkpoint.commit))?;
    let restored = Repo::at(worktree).restore_files(&checkpoint.commit);
    restored.map_err(|error| error.hint(format!("The worktree as it was is saved as {saved}."))).map(|()| saved)
}
