//! Saving the commits that an agent has made and then lost sight of, by a reset, a rebase or a checkout.

use super::checkpoint;
use super::sink::Sink;
use crate::error::{Result, tolerate};
use crate::git::{Operation, Repo};
use crate::model::ids::CommitId;
use crate::model::team::{Actor, Worker};
use crate::text;
use crate::views::project::Project;

/// Keeps each unsent commit whose changes HEAD lacks, and says so. If that fails, the next helper tries again.
pub(crate) fn save(project: &Project, worker: &Worker, repo: &Repo, sink: Sink) {
    if repo.checkout().is_ok() {
        tolerate(try_to_save(project, worker, repo, sink), "save the commits that HEAD has lost");
    }
}

fn try_to_save(project: &Project, worker: &Worker, repo: &Repo, sink: Sink) -> Result<()> {
    let unsent = repo.unsent()?;
    // During a bisection or a rebase, HEAD lacks commits that it is about to get back.
    if unsent.is_empty() || repo.unfinished()? == Some(Operation::Bisect) {
        return Ok(());
    }
    let rebased = repo.being_rebased()?;
    let head = repo.require_head()?;
    let mut gone = Vec::new();
    let mut child = head.clone();
    for commit in unsent.into_iter().rev() {
        if repo.has_object(&commit)? {
            // Asking about the nearest descendant keeps each walk short.
            if repo.is_ancestor(&commit, &child)? || repo.is_ancestor(&commit, &head)? {
                child = commit;
                continue;
            }
            if let Some(tip) = &rebased
                && repo.is_ancestor(&commit, tip)?
            {
                continue;
            }
            if !repo.is_kept(&commit)? && !is_still_in(repo, &commit, &head)? {
                keep(project, worker, repo, &commit, sink)?;
            }
        }
        gone.push(commit);
    }
    if gone.is_empty() { Ok(()) } else { repo.forget_unsent(&gone) }
}

/// Whether HEAD has its changes in other commits.
fn is_still_in(repo: &Repo, commit: &CommitId, head: &CommitId) -> Result<bool> {
    let Ok(merged) = repo.auto_merge(head, commit) else { return Ok(false) };
    Ok((merged.changes.is_empty() && merged.conflicted.is_empty())
        || repo.replayed_in(head, [commit].into_iter())?.contains(commit))
}

/// Puts a commit that nothing else carries under a ref, and tells the agent and the journal.
pub(crate) fn keep(project: &Project, worker: &Worker, repo: &Repo, commit: &CommitId, sink: Sink) -> Result<()> {
    let saved = repo.keep(&format!("unsent/{}/{commit}", worker.name), commit)?;
    let what = format!("{} \"{}\"", commit.short(), text::excerpt(repo.commit(commit)?.subject(), 72));
    sink(&format!(
        "NOTICE: no send has carried {what}, and the worktree of {} has left it behind. It is saved as {saved}",
        worker.name
    ));
    let journalled = checkpoint::journal(project, Actor::Worker(worker), &saved, &format!("left behind: {what}"));
    tolerate(journalled, "journal a saved commit");
    Ok(())
}
