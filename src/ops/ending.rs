//! What goes with the end of a task.

use super::delegation::{self, Audits};
use crate::error::{Error, Result, tolerate};
use crate::model::ids::{self, CommitId, RoleName, TaskRef};
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::model::transition::{IllegalStep, Transition};
use crate::store::tx::Tx;
use crate::text;
use crate::views::landed::Presence;
use crate::views::project::Project;

/// Keeps the commit with which a task ends under a ref, since its role's branch may go before it has landed. A sandbox
/// may forbid that, and then `land` tries again.
pub(crate) fn keep_commit(project: &Project, task: &TaskRef, commit: &CommitId) {
    let name = format!("finished/{}/{commit}", ids::slug(task.name.as_str()));
    tolerate(project.repo().keep(&name, commit), "keep a finished task's commit");
}

/// Finishes a task for a role, unless it has meanwhile gone to another, which will finish it in its turn.
pub(crate) fn finish(
    tx: &mut Tx,
    audits: &Audits,
    key: &TaskRef,
    by: &RoleName,
    commit: Option<&CommitId>,
) -> Result<()> {
    let finish = Transition::Finish { by, commit: commit.cloned() };
    if let Some(IllegalStep::WithAnother(_)) = tx.store().task(key)?.objection(&finish) {
        return Ok(());
    }
    release_holds(tx, audits, key);
    tx.apply(key, finish)?;
    Ok(())
}

/// Ends all that lasts for as long as a task does: its delegations, its allowances and the report of its failure.
pub(crate) fn release_holds(tx: &mut Tx, audits: &Audits, task: &TaskRef) {
    delegation::close(tx, audits, |open| open.task == *task);
    tx.state.allowances.retain(|allowance| allowance.task.as_ref() != Some(task));
    tx.state.forget_failure_of(task);
}

/// Refuses to have a task `treated` so, if git says that it has landed. The caller holds the lock on finished tasks.
pub(crate) fn refuse_if_landed(project: &Project, task: &Task, treated: &str) -> Result<()> {
    if !project.presence_of(task)?.has_landed() {
        return Ok(());
    }
    let name = task.name();
    let new_task = "give the team a new task: swarmctl task new NAME --text \"...\"";
    let way_out = if let (Some(parent), Some(_)) = (task.parent(), &task.record().branch) {
        format!("It is a part of {} now. To change that: {}", parent.name, way_to_change(project, parent)?)
    } else if task.record().branch.is_some() {
        format!("Undo it with `swarmctl task revert {}`, or {new_task}", text::quote(name.as_str()))
    } else {
        format!("To change or undo it, {new_task}")
    };
    Err(Error::refused(format!("{name} is finished and has landed, so it cannot be {treated}")).hint(way_out))
}

/// Refuses a task that has landed before, and that the queue cannot land again. Its own commits may have been pruned.
/// Or they are on the trunk and undone there, and a squash would take that work for landed.
pub(crate) fn refuse_if_only_git_can_restore(project: &Project, task: &Task) -> Result<()> {
    let (Some(tip), Some(_)) = (task.tip(), task.record().landed_at) else { return Ok(()) };
    let (name, repo) = (task.name(), project.repo());
    let is_pruned = !repo.has_object(tip)?;
    let Presence::Reverted(revert) = project.presence_of(task)? else {
        if !is_pruned {
            return Ok(());
        }
        return Err(Error::refused(format!("{name} has left the trunk, and its own commits have been pruned"))
            .hint(format!("Make a new task for that work, and drop this one: {}", Remedy::Cancel(name.clone()))));
    };
    let fault = if is_pruned {
        "was reverted, and its own commits have been pruned"
    } else if repo.is_ancestor(tip, &revert)? {
        "was merged by hand and then reverted"
    } else {
        return Ok(());
    };
    Err(Error::refused(format!("{name} {fault}"))
        .hint(format!("To have its work back, undo the revert yourself: git revert {}", revert.short())))
}

/// The command that gives more work to a task, or to the task of which it has become a part.
fn way_to_change(project: &Project, key: &TaskRef) -> Result<String> {
    let task = project.store.task(key)?;
    let name = text::quote(key.name.as_str());
    Ok(match task.parent() {
        Some(parent) if task.is_in() => way_to_change(project, parent)?,
        _ if task.is_waiting() => format!("swarmctl task new NAME --parent {name} --text \"...\""),
        None if task.record().landed_at.is_some() => "swarmctl task new NAME --text \"...\"".to_owned(),
        _ if task.is_finished() => format!("swarmctl task reopen {name} --comment \"...\""),
        None => format!("swarmctl task new NAME --after {name} --text \"...\""),
        Some(parent) => way_to_change(project, parent)?,
    })
}
