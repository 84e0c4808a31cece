//! The refs of a task that has a branch of its own, and what the operator has done to that branch.

use crate::error::Result;
use crate::git::Repo;
use crate::model::ids::{self, CommitId, TaskRef};
use crate::model::task::Task;
use crate::model::task_record::TaskRecord;

/// Where the refs are that keep each task's tip alive until it is pruned.
pub(crate) const KEEPERS: &str = "refs/swarmforge/tasks";

pub(crate) fn keeper(task: &TaskRef) -> String {
    format!("{KEEPERS}/{}", ids::file_key(task.id.as_str()))
}

/// The ref that has the commit to which we last set the task's branch.
pub(crate) fn last_shown(task: &TaskRef) -> String {
    format!("refs/swarmforge/shown/{}", ids::file_key(task.id.as_str()))
}

/// What has been done to a task's branch by hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HandEdit {
    None,
    /// It is at this commit, which the tip lacks.
    Added(CommitId),
    /// It has lost commits that we had put there, as by an amend, a reset or a rebase. A merge would bring them back.
    Rewritten,
}

impl HandEdit {
    pub(crate) fn of(repo: &Repo, task: &Task) -> Result<Self> {
        if task.is_cancelled() { Ok(Self::None) } else { Self::by_record(repo, task.key(), task.record()) }
    }

    pub(crate) fn by_record(repo: &Repo, task: &TaskRef, record: &TaskRecord) -> Result<Self> {
        // Once it has landed its branch is given up, and another task may have that name.
        let (Some(branch), None) = (&record.branch, record.landed_at) else { return Ok(Self::None) };
        let Some(found) = repo.branch_tip(&branch.name)?.filter(|found| *found != branch.tip) else {
            return Ok(Self::None);
        };
        if let Some(shown) = repo.reference(&last_shown(task))?
            && !repo.is_ancestor(&shown, &found)?
        {
            return Ok(Self::Rewritten);
        }
        Ok(if repo.is_ancestor(&found, &branch.tip)? { Self::None } else { Self::Added(found) })
    }

    pub(crate) fn added(self) -> Option<CommitId> {
        if let Self::Added(commit) = self { Some(commit) } else { None }
    }

    /// What to tell the operator of a task whose branch is rewritten.
    pub(crate) fn explain_rewrite(task: &Task) -> String {
        let Some(branch) = &task.record().branch else { return String::new() };
        format!(
            "{0} was rewritten, and only commits that are added to it can join the task. Put it back with `git branch -f {0} {1}`, and make your change as a new commit: the task lands as one commit anyway.",
            branch.name,
            branch.tip.short()
        )
    }
}
