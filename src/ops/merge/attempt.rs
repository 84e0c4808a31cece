//! One attempt to make a commit an ancestor of HEAD.

use super::merger::Merger;
use super::trouble::Trouble;
use crate::error::{Result, tolerate};
use crate::format::byline;
use crate::git::hooks;
use crate::model::ids::CommitId;
use crate::model::team::Actor;
use crate::store::commits::CommitRecord;
use crate::store::locks::WorktreeLock;
use crate::text;

/// Calling it again carries on from wherever it stopped. `what` names the commit in the merge commit, if one is needed.
pub(crate) fn merge(merger: &Merger, name: &str, what: &str) -> Result<CommitId, Trouble> {
    merger.repo.checkout()?;
    let missing = || Trouble::Failed(format!("this repository has no commit {}", text::excerpt(name, 80)));
    let commit = merger.repo.resolve(name)?.ok_or_else(missing)?;
    merger.recover()?;
    let head = merger.repo.require_head()?;
    if merger.repo.is_ancestor(&commit, &head)? {
        return Ok(commit);
    }
    if let Some(other) = merger.repo.merge_heads()?.pop() {
        return Err(if other == commit {
            Trouble::Conflict(merger.repo.unmerged_paths()?)
        } else {
            Trouble::Busy(other)
        });
    }
    if let Some(operation) = merger.repo.unfinished()? {
        return Err(Trouble::Unfinished(operation));
    }

    let obstacles = merger.obstacles(&head, &commit)?;
    if !obstacles.is_empty() {
        return Err(Trouble::Blocked(obstacles));
    }
    merger.clear_leaving_submodules(&head, &commit)?;
    run_git(merger, &head, &commit, &byline::merge_subject(what, merger.repo.branch()?.as_deref()))?;
    Ok(commit)
}

fn run_git(merger: &Merger, head: &CommitId, commit: &CommitId, subject: &str) -> Result<(), Trouble> {
    let Merger { repo, actor, .. } = merger;
    let message = match actor {
        Actor::Worker(worker) if hooks::is_installed(&repo.checkout()?) => {
            format!("{subject}\n\nBy {}.", worker.role.name)
        }
        _ => subject.to_owned(),
    };
    if let Some(lock) = merger.lock() {
        lock.mark_merge(head, commit)?;
    }
    let shared_lock = merger.lock().map(WorktreeLock::share).transpose()?;
    let complaint = repo.merge(commit, &message, actor.role_name(), shared_lock, merger.sink)?;
    let new_head = repo.require_head()?;
    if repo.is_ancestor(commit, &new_head)? {
        if let Some((project, _)) = merger.within
            && new_head != *commit
        {
            let by = actor.role_name().to_owned();
            let record = CommitRecord { by, judged: true, clean_merge: true, ..CommitRecord::default() };
            tolerate(
                project.store.record_commit(&new_head, &record),
                "record a merge, which the next send then judges",
            );
        }
        // A git that fails after it has made the commit was killed.
        if complaint.is_some() {
            merger.recover()?;
        }
        merger.follow_submodules(head);
        return Ok(merger.clear_mark()?);
    }
    let conflicts = repo.unmerged_paths()?;
    // Git may also stop at a conflict that leaves no file unmerged.
    if repo.merge_heads()?.contains(commit)
        && (!conflicts.is_empty() || repo.merge_trees(head, commit).is_ok_and(|merged| merged.conflict().is_some()))
    {
        merger.follow_submodules(head);
        merger.clear_mark()?;
        return Err(Trouble::Conflict(conflicts));
    }
    // Git's own complaint is the one to report. If this fails too, the mark stays and the next call cleans up.
    tolerate(merger.back_out(head, commit), "back out of a failed merge");
    Err(Trouble::Failed(complaint.unwrap_or_else(|| "git reported success, yet HEAD does not have the commit".into())))
}
