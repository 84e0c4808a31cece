//! What a commit would bring with it. Tasks share their roles' branches, so one task's commit can hold others' work.

use std::collections::HashSet;

use crate::error::Result;
use crate::format::byline;
use crate::git::{Commit, Remains, Repo};
use crate::model::ids::{CommitId, TaskRef};
use crate::model::task::{Stage, Task};
use crate::model::task_record::Contribution;
use crate::text;

/// Unwanted commits whose changes some later commit still has.
pub(crate) struct Undo {
    /// Newest first, which is the order in which to revert them.
    pub(crate) commits: Vec<CommitId>,
    /// The files that a revert would change.
    pub(crate) paths: Vec<String>,
    /// Later work has changed the same lines of those files, so a revert stops at a conflict.
    pub(crate) conflicts: bool,
    /// The common reverts to merge afterwards.
    common: Vec<CommitId>,
    /// Those of the paths that are submodules, which a revert leaves as they are.
    submodules: Vec<String>,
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
            let message = repo.commit(id)?.message;
            let targets = byline::reverted_commits(&message);
            let undoes_unwanted =
                targets.iter().any(|start| unwanted.iter().any(|other| other.as_str().starts_with(start)));
            if unwanted.contains(id) && !undoes_unwanted && !are_given_up(repo, &targets)? {
                commits.push(id.clone());
            }
            reverted.extend(targets.into_iter().map(String::from));
        }
        if commits.is_empty() {
            return Ok(None);
        }
        let (paths, conflicts) = match repo.changes_remain(tip, &commits)? {
            Remains::Nothing => return Ok(None),
            Remains::Revertible(paths) => (paths, false),
            Remains::Entangled(paths) => (paths, true),
        };
        let submodules = paths.iter().filter(|path| repo.is_submodule(path)).map(|path| text::pathspec(path)).collect();
        Ok(Some(Self { commits, paths, conflicts, submodules, common: missing_common_reverts(repo, range, unwanted)? }))
    }

    /// The line for a shell that does it. `git` is the start of a git command in the right checkout.
    pub(crate) fn command(&self, git: &str) -> String {
        let mut revert =
            format!("{git} revert --no-edit {}", text::join(self.commits.iter().map(CommitId::short), " "));
        if !self.submodules.is_empty() {
            revert += &format!(" && {git} submodule update --checkout -- {}", self.submodules.join(" "));
        }
        if self.common.is_empty() { revert } else { format!("{revert} && {}", merge_command(git, &self.common)) }
    }

    /// What to expect of that command, if it will not simply go through.
    pub(crate) fn caution(&self) -> Option<String> {
        self.conflicts.then(|| {
            let paths = text::excerpt(&self.paths.join(", "), 200);
            let rest = if self.common.is_empty() { "" } else { " and the rest of the line" };
            format!(
                "Later work overlaps it in {paths}: resolve that when git stops, then run `git revert --continue`{rest}."
            )
        })
    }
}

/// How many of these commits are left without the reverts of a cancelled or recalled task's work, that work itself, and
/// the merges of its common reverts.
pub(super) fn count_wanted(repo: &Repo, commits: &[&Commit]) -> Result<usize> {
    let mut wanted = commits.to_vec();
    for commit in commits {
        let message = match commit.parents.get(1) {
            Some(merged) => &repo.commit(merged)?.message,
            None => &commit.message,
        };
        let targets = byline::reverted_commits(message);
        if are_given_up(repo, &targets)? {
            let is_target = |id: &CommitId| targets.iter().any(|start| id.as_str().starts_with(start));
            wanted.retain(|other| other.id != commit.id && !is_target(&other.id));
        }
    }
    Ok(wanted.len())
}

/// Whether a revert's targets are the work of a cancelled or recalled task. Undoing that revert would bring it back.
fn are_given_up(repo: &Repo, targets: &[&str]) -> Result<bool> {
    for target in targets {
        if let Some(commit) = repo.resolve(target)?
            && repo.common_revert(&commit)?.is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The common reverts that a range lacks for the `unwanted` commits in it.
pub(super) fn missing_common_reverts(
    repo: &Repo,
    range: &[CommitId],
    unwanted: &HashSet<&CommitId>,
) -> Result<Vec<CommitId>> {
    let mut missing = Vec::new();
    for commit in range.iter().filter(|commit| unwanted.contains(commit)) {
        if let Some(revert) = repo.common_revert(commit)?
            && !range.contains(&revert)
            && !missing.contains(&revert)
        {
            missing.push(revert);
        }
    }
    Ok(missing)
}

/// The command that merges common reverts into a branch that has undone the work already. It changes no file.
pub(super) fn merge_command(git: &str, reverts: &[CommitId]) -> String {
    format!(
        "{git} merge --no-ff -s ours -m 'Merge the common revert into this branch' {}",
        text::join(reverts.iter().map(CommitId::short), " ")
    )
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
            !own.contains(task.key())
                && (task.is_cancelled() || !task.parent().is_some_and(|parent| own.contains(parent)))
                && task.commits().chain(task.finished_commit()).any(|id| arriving.contains(id))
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
            Stage::With(role) => sentence(task, &format!("is unfinished (with {role})")),
            Stage::Waiting => sentence(task, "is waiting"),
            Stage::Failed { .. } => sentence(task, "has failed"),
            Stage::Finished(_) => sentence(task, "is finished"),
            Stage::OffBoard => sentence(task, "has no card"),
            Stage::Cancelled => sentence(task, "was cancelled, in commits that serve other tasks too"),
        };
        self.others.iter().map(other).chain(self.cancelled.iter().map(|task| sentence(task, "was cancelled"))).collect()
    }
}
