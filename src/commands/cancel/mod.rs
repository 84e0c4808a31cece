//! `swarmctl task cancel`: take a card off the board and its mail out of the queues, and lose no work.

mod role_branches;
mod steps;

use crate::error::Result;
use crate::model::ids::TaskRef;
use crate::ops::sink::Sink;
use crate::ops::{ending, task_branch, transact};
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::tasks;

/// Returns what was done, and what is left for the operator, a few lines each.
pub(crate) fn cancel(project: &Project, name: &str, sink: Sink) -> Result<Vec<String>> {
    // Even a task that is unfinished now could finish and land before the cancel has ended.
    let _deciding = project.store.lock_finished_tasks()?;
    let snapshot = transact::snapshot(project)?;
    let task = find(project, &snapshot, name)?;
    ending::refuse_if_landed(project, &project.store.task(&task)?, "cancelled")?;
    let mut lines = vec![format!("Cancelled {}.", task.name)];
    lines.extend(if project.team.has_task_branches() {
        on_task_branch(project, &snapshot, &task, sink)?
    } else {
        role_branches::cancel(project, &snapshot, &task, sink)?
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
    lines.extend(kept.map(|kept| format!("What was handed on for it is kept as {kept}")));
    Ok(lines)
}
