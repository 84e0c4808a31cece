//! `swarmctl checkpoint restore`.

use crate::error::{Error, Result};
use crate::git::{Checkpoint, Repo};
use crate::model::ids::OPERATOR;
use crate::model::team::Actor;
use crate::ops::checkpoint;
use crate::store::locks::WorktreeLock;
use crate::views::pick;
use crate::views::project::Project;

pub(crate) fn find(project: &Project, typed: &str) -> Result<Checkpoint> {
    let names = |checkpoint: &Checkpoint| {
        let parts: Vec<_> = checkpoint.name.split('/').collect();
        let tails = [0, 3, 4].into_iter().filter_map(|start| parts.get(start..)).map(|tail| tail.join("/"));
        tails.chain([checkpoint.commit.to_string()]).collect()
    };
    let all = project.repo().checkpoints()?.into_iter().map(|checkpoint| (names(&checkpoint), checkpoint));
    pick::one(typed, "checkpoint", "swarmctl checkpoint list", all.collect())
}

/// Makes the files of the checkpoint's worktree what they were. Returns the ref under which they were saved first.
pub(crate) fn restore(project: &Project, actor: Actor, wanted: &Checkpoint) -> Result<String> {
    let owner = if wanted.role == OPERATOR { Actor::Operator } else { Actor::Worker(project.worker(&wanted.role)?) };
    let worktree = owner.worktree(project.root());
    if actor != Actor::Operator && actor.worktree(project.root()) != worktree {
        return Err(Error::refused(format!("that checkpoint is of another worktree, {}", worktree.display()))
            .hint(format!("Read it with `git show {}:PATH`, or ask the operator to restore it.", wanted.name)));
    }
    let _lock = WorktreeLock::take(worktree)?;
    let reason = format!("before restoring {}", wanted.name);
    let saved = checkpoint::before_restoring(project, owner, &reason, Some(&wanted.commit))?;
    match Repo::at(worktree).restore_files(&wanted.commit) {
        Ok(()) => Ok(saved),
        Err(error) => Err(error.hint(format!("The worktree as it was is saved as {saved}."))),
    }
}
