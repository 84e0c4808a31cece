//! `swarmctl task cancel`: take a card off the board and its mail out of the queues, and lose no work.

mod role_branches;
mod steps;

use crate::error::Result;
use crate::model::ids::TaskRef;
use crate::model::transition::PlanStep;
use crate::model::transition::Transition;
use crate::ops::deliver::{self, Courier};
use crate::ops::landing::pull_requests::closing;
use crate::ops::sink::Sink;
use crate::ops::{ending, task_branch, transact};
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::tasks;

/// Returns what was done, and what is left for the operator, a few lines each.
pub(crate) fn cancel(project: &Project, name: &str, sink: Sink) -> Result<Vec<String>> {
    if let Ok(row) = tasks::find(&project.store.board()?, name) {
        closing::notice_merge(project, &project.store.task_of(row)?, sink);
    }
    // Even a task that is unfinished now could finish and land before the cancel has ended.
    let _deciding = project.store.lock_finished_tasks()?;
    let snapshot = transact::snapshot(project)?;
    let task = find(project, &snapshot, name)?;
    let doomed = project.store.task(&task)?;
    ending::refuse_if_landed(project, &doomed, "cancelled")?;
    // First, since a cancel cannot be repeated once the card has gone.
    let closed = closing::close(project, &doomed)?;
    let mut lines = cancel_with_subtasks(project, &task, Cancelled::ByName, sink)?;
    lines.extend(closed);
    // It may have been the last subtask that its parent waited for.
    deliver::move_waiting_cards(project, Courier::Operator)?;
    Ok(lines)
}

/// Why a task is cancelled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cancelled {
    ByName,
    /// Even if it is merged into that.
    WithParent,
}

/// The subtasks go first, so that a cancel that is cut short can be repeated by name.
fn cancel_with_subtasks(project: &Project, key: &TaskRef, why: Cancelled, sink: Sink) -> Result<Vec<String>> {
    let mut lines = vec![format!("Cancelled {}.", key.name)];
    // A parked task does not go on when its subtasks go, and the delivery pass merges nothing into it.
    let task = transact::change(project, |tx| {
        let task = tx.store().task(key)?;
        if task.ties().split.is_some() { tx.apply(key, Transition::Plan(PlanStep::Park)) } else { Ok(task) }
    })?;
    for subtask in project.store.subtasks(&task)?.iter().rev().filter(|subtask| !subtask.is_cancelled()) {
        lines.extend(cancel_with_subtasks(project, subtask.key(), Cancelled::WithParent, sink)?);
    }
    let _no_merge = if task.parent().is_some() && project.team.has_task_branches() {
        Some(project.store.lock_subtasks()?)
    } else {
        None
    };
    if why == Cancelled::ByName && task.parent().is_some() {
        ending::refuse_if_landed(project, &project.store.task(key)?, "cancelled")?;
    }
    let snapshot = transact::snapshot(project)?;
    lines.extend(if project.team.has_task_branches() {
        on_task_branch(project, &snapshot, key, sink)?
    } else {
        role_branches::cancel(project, &snapshot, key, sink)?
    });
    Ok(lines)
}

/// A card, or else a task that is only in mail.
fn find(project: &Project, snapshot: &Snapshot, name: &str) -> Result<TaskRef> {
    match tasks::find(&project.store.whole_board()?, name) {
        Ok(row) => Ok(row.task.clone()),
        Err(unknown) => {
            let mut carried = snapshot.live().chain(&snapshot.orphans).flat_map(|mail| &mail.message.tasks);
            carried.find(|task| task.answers_to(name)).cloned().ok_or(unknown)
        }
    }
}

/// No other task has any of its work, and its holder's next claim clears the worktree. So there is nothing to undo.
fn on_task_branch(project: &Project, snapshot: &Snapshot, task: &TaskRef, sink: Sink) -> Result<Vec<String>> {
    let holders = snapshot.queues.iter().filter(|queue| queue.claim.holds(task));
    let mut lines: Vec<_> = holders.map(|queue| steps::save_worktree(project, queue.worker, task).1).collect();
    // Before, since a cancel cannot be repeated once the card has gone. And after, since a send may come in between.
    task_branch::retire(project, task, sink)?;
    steps::withdraw(project, snapshot, task, sink, |_| Ok(()))?;
    let kept = task_branch::retire(project, task, &|_| {})?;
    if project.store.record_of(task)?.branch.is_some_and(|branch| branch.tip != *branch.origin()) {
        lines.extend(kept.map(|kept| format!("What was handed on for it is kept as {kept}")));
    }
    Ok(lines)
}
