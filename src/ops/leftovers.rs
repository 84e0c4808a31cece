//! Keeping account of the work that a cancelled or recalled task leaves, so that it can be undone.

use super::sink::Sink;
use super::transact;
use crate::error::Result;
use crate::format::byline;
use crate::git::{Committer, Repo};
use crate::model::ids::{CommitId, OPERATOR, TaskRef};
use crate::model::task_record::Contribution;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::store::commits::CommitRecord;
use crate::store::leftovers::Leftover;
use crate::views::project::Project;

/// Gives each of these commits, which come oldest first, a common revert unless it has one. No branch moves.
pub(crate) fn prepare_reverts(project: &Project, commits: &[Contribution], sink: Sink) -> Result<()> {
    let repo = project.repo();
    for run in runs_without_revert(&repo, commits)? {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
        let message = byline::revert_message(repo.commit(last)?.subject(), &run);
        // It may land, so it should be the user's. But a missing key or identity must not prevent a cancel.
        let revert = match repo.commit_revert(first, last, &message, Committer::User) {
            Ok(revert) => revert,
            Err(error) => {
                let revert = repo.commit_revert(first, last, &message, Committer::Program)?;
                sink(&format!(
                    "NOTICE: the common revert {} is unsigned, and not in your name: {}",
                    revert.short(),
                    error.message()
                ));
                revert
            }
        };
        // Without a record, the gates would count it against each role that merges it.
        let made = CommitRecord { by: OPERATOR.into(), judged: true, ..CommitRecord::default() };
        project.store.record_commit(&revert, &made)?;
        repo.keep_common_revert(&run, &revert)?;
    }
    Ok(())
}

/// The commits that still need one, in runs in which each is the parent of the next.
fn runs_without_revert(repo: &Repo, commits: &[Contribution]) -> Result<Vec<Vec<CommitId>>> {
    let mut runs: Vec<Vec<CommitId>> = Vec::new();
    for made in commits {
        let Some(commit) = repo.resolve(made.commit.as_str())? else { continue };
        if repo.common_revert(&commit)?.is_some() {
            continue;
        }
        let parent = repo.first_parent(&commit)?;
        match runs.last_mut() {
            Some(run) if run.last() == parent.as_ref() => run.push(commit),
            _ => runs.push(vec![commit]),
        }
    }
    Ok(runs)
}

/// Adds a commit that a worker has made for a cancelled task before it heard of that.
pub(crate) fn add_late_commit(
    project: &Project,
    worker: &Worker,
    task: &TaskRef,
    commit: &CommitId,
    sink: Sink,
) -> Result<()> {
    let late = Contribution::each(&worker.role.name, std::slice::from_ref(commit), std::slice::from_ref(task));
    transact::change(project, |tx| {
        let mut leftover = tx.store().leftover(task)?.unwrap_or_else(|| Leftover::new(task, tx.now));
        leftover.commits.extend(late.clone());
        tx.keep_leftover(&leftover);
        tx.apply(task, Transition::Contribute(late.clone()))
    })?;
    prepare_reverts(project, &late, sink)
}
