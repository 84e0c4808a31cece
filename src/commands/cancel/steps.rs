//! The steps of a cancel that are the same for both kinds of branches.

use crate::error::Result;
use crate::model::ids::TaskRef;
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::ops::delegation::Audits;
use crate::ops::sink::Sink;
use crate::ops::withdraw::Withdrawal;
use crate::ops::{checkpoint, ending};
use crate::store::tx::Tx;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

/// Returns whether the worktree is saved, and a line that says so.
pub(super) fn save_worktree(project: &Project, worker: &Worker, task: &TaskRef) -> (bool, String) {
    let name = &worker.name;
    if let Some(host) = worker.host() {
        return (false, format!("What {name} has done stays on {host}, where its next claim saves it under a ref."));
    }
    match checkpoint::create(project, Actor::Worker(worker), &format!("before cancelling {}", task.name)) {
        Ok(saved) => (true, format!("The worktree of {name} is saved as {saved}")),
        Err(error) => {
            (false, format!("The worktree of {name} could not be saved, and stays as it is: {}", error.message()))
        }
    }
}

/// Withdraws the task's mail, and then takes it off the board in one transaction with `conclude`.
pub(super) fn withdraw(
    project: &Project,
    snapshot: &Snapshot,
    task: &TaskRef,
    sink: Sink,
    conclude: impl FnOnce(&mut Tx) -> Result<()>,
) -> Result<()> {
    let audits = Audits::of_task(project, &snapshot.state, task);
    let withdrawal = Withdrawal { project, task, covers: &|_| true, why: "the operator cancelled this task", sink };
    // The card goes last, so that a cancel that is cut short can be repeated by name.
    withdrawal.carry_out(|tx| {
        let now = Snapshot::read(project, &tx.mailroom())?;
        for worker in project.team.workers() {
            withdrawal.forget_words(tx, &now, worker);
        }
        ending::release_holds(tx, &audits, task);
        tx.apply(task, Transition::Cancel)?;
        tx.retire_task_text(&task.name);
        tx.remember_cancelled_name(&task.name)?;
        conclude(tx)
    })
}
