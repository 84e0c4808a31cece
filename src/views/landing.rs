//! What a commit would bring with it. Tasks share their roles' branches, so one task's commit can hold others' work.

use std::collections::HashSet;

use crate::error::Result;
use crate::format::byline;
use crate::git::{Remains, Repo};
use crate::model::ids::{CommitId, TaskRef};
use crate::model::task::{Contribution, Stage, Task};
use crate::text;

/// Unwanted commits whose changes some later commit still has.
pub(crate) struct Undo {
    /// Newest first, which is the order in which to revert them.
    pub(crate) commits: Vec<CommitId>,
    /// The files that a revert would change.
    pub(crate) paths: Vec<String>,
    /// Later work has changed the same lines of those files, so a revert stops at a conflict.
    pub(crate) conflicts: bool,
}

impl Undo {
    /// What is still in effect of the `unwanted` commits in a range, which is given parents first and ends in its tip.
    pub(crate) fn of(repo: &Repo, range: &[CommitId], unwanted: &HashSet<&CommitId>) -> Result<Option<Self>> {
        let (Some(tip), Some(first)) = (range.last(), range.iter().position(|id| unwanted.contains(id))) else {
            return Ok(None);
        };
        let mut reverted: Vec<String> = Vec::new();
        let mut commits = Vec::new();
        for id in range[first..].iter().rev() {
            if reverted.iter().any(|start| id.as_str().starts_with(start)) {
                continue;
            }
            let target = byline::reverted_commit(&repo.commit(id)?.message).map(String::from);
            let undoes_unwanted =
                target.as_ref().is_some_and(|start| unwanted.iter().any(|other| other.as_str().starts_with(start)));
            if unwanted.contains(id) && !undoes_unwanted {
                commits.push(id.clone());
            }
            reverted.extend(target);
        }
        if commits.is_empty() {
            return Ok(None);
        }
        Ok(match repo.changes_remain(tip, &commits)? {
            Remains::Nothing => None,
            Remains::Revertible(paths) => Some(Self { commits, paths, conflicts: false }),
            Remains::Entangled(paths) => Some(Self { commits, paths, conflicts: true }),
        })
    }

    /// The arguments of the git command that does it.
    pub(crate) fn revert(&self) -> String {
        format!("revert --no-edit {}", text::join(self.commits.iter().map(CommitId::short), " "))
    }

    /// What to expect of that command, if it will not simply go through.
    pub(crate) fn caution(&self) -> Option<String> {
        self.conflicts.then(|| {
            let paths = text::excerpt(&self.paths.join(", "), 200);
            format!("Later work overlaps it in {paths}: resolve that when git stops, then run `git revert --continue`.")
        })
    }
}

/// The commits that were made for a cancelled task, and for none of the others that is still wanted.
pub(crate) fn unwanted_commits<'t>(cancelled: &'t Task, others: &[Task]) -> Vec<&'t Contribution> {
    let is_wanted = |commit: &CommitId| {
        let mut live = others.iter().filter(|other| !other.is_cancelled() && other.key() != cancelled.key());
        live.any(|other| other.record().commits.iter().any(|made| made.commit == *commit))
    };
    cancelled.record().commits.iter().filter(|made| !made.shared || !is_wanted(&made.commit)).collect()
}

/// The work of other tasks that merging one commit would bring to a branch.
pub(crate) struct Cargo<'t> {
    /// The tasks whose work would come with it. A cancelled one is here only for commits that also serve another.
    pub(crate) others: Vec<&'t Task>,
    /// The cancelled tasks whose own changes would come with it.
    pub(crate) cancelled: Vec<&'t Task>,
    /// How to take those changes out again.
    pub(crate) undo: Option<Undo>,
}

impl<'t> Cargo<'t> {
    /// `own` are the tasks that the commit is meant to bring, `all` every task, and `head` the branch's commit.
    pub(crate) fn of(
        repo: &Repo,
        commit: &CommitId,
        head: &CommitId,
        own: &[TaskRef],
        all: &'t [Task],
    ) -> Result<Self> {
        let range = repo.commits_between(std::slice::from_ref(commit), std::slice::from_ref(head))?;
        let arriving: HashSet<_> = range.iter().collect();
        let comes_along = |task: &&Task| {
            !own.contains(task.key()) && task.commits().chain(task.finished_commit()).any(|id| arriving.contains(id))
        };
        let mut cargo = Self { others: Vec::new(), cancelled: Vec::new(), undo: None };
        let mut unwanted = HashSet::new();
        for task in all.iter().filter(comes_along) {
            if !task.is_cancelled() {
                cargo.others.push(task);
                continue;
            }
            let commits: HashSet<_> = unwanted_commits(task, all).into_iter().map(|made| &made.commit).collect();
            let is_shared = |made: &Contribution| arriving.contains(&made.commit) && !commits.contains(&made.commit);
            if Undo::of(repo, &range, &commits)?.is_some() {
                cargo.cancelled.push(task);
                unwanted.extend(commits);
            } else if task.record().commits.iter().any(is_shared) {
                cargo.others.push(task);
            }
        }
        cargo.undo = Undo::of(repo, &range, &unwanted)?;
        Ok(cargo)
    }

    /// A sentence for each task that comes along with the one of this name.
    pub(crate) fn sentences(&self, name: &str) -> Vec<String> {
        let sentence =
            |task: &Task, standing: &str| format!("{name} brings along work on {}, which {standing}.", task.name());
        let other = |task: &&Task| match task.stage() {
            Stage::With(role) | Stage::Failed { role, .. } => sentence(task, &format!("is unfinished (with {role})")),
            Stage::Finished(_) => sentence(task, "is finished"),
            Stage::OffBoard => sentence(task, "has no card"),
            Stage::Cancelled => sentence(task, "was cancelled, in commits that serve other tasks too"),
        };
        self.others.iter().map(other).chain(self.cancelled.iter().map(|task| sentence(task, "was cancelled"))).collect()
    }
}
