//! Keeping a finished task from landing: one that has changed under a run, and one that must go back or wait.

use crate::error::Result;
use crate::model::task::Task;
use crate::model::transition::Transition;
use crate::ops::sink::Sink;
use crate::ops::{post, transact};
use crate::views::project::Project;
use crate::views::revision::Reviewed;

/// Whether it is still finished, with the same commits and the same title.
pub(super) fn is_unchanged(project: &Project, task: &Task) -> Result<bool> {
    let now = project.store.task(task.key())?;
    Ok(now.stage() == task.stage() && now.record().title == task.record().title)
}

/// Whether it is as the operator has seen it, if they have said how that was. If not, they are told.
pub(super) fn is_as_reviewed(project: &Project, reviewed: &Reviewed, task: &Task, say: Sink) -> Result<bool> {
    let Some(seen) = reviewed.get(&task.key().id) else { return Ok(true) };
    let Some(change) = seen.change_in(project, task)? else { return Ok(true) };
    say(&format!("{change} It is left out. Review it again."));
    Ok(false)
}

/// Records why a task does not land, and queues it for the role that it then has, if it has one.
pub(super) fn turn_away(project: &Project, task: &Task, transition: Transition, say: Sink) -> Result<()> {
    let _lock = project.store.lock_finished_tasks()?;
    if !is_unchanged(project, task)? {
        return Ok(());
    }
    let said = transact::change(project, |tx| {
        tx.state.landing.end_test_of(task.key());
        post::turn_away(tx, task.key(), transition)
    })?;
    if let Some(said) = said {
        say(&said);
    }
    Ok(())
}
