//! `swarmctl land`: bring finished work to the operator's branch, or to the trunk.

pub(crate) mod order;
mod pull_requests;
mod role_branches;
mod task_branches;

use order::Order;

use crate::error::{Error, Result};
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::ops::deliver::{self, Courier};
use crate::ops::sink::Sink;
use crate::views::project::Project;
use crate::views::revision;
use crate::views::tasks;

/// Lands the named tasks, or all finished ones, and reports each through `say`.
pub(crate) fn land(project: &Project, order: &Order, say: Sink, sink: Sink) -> Result<()> {
    let named = admit(project, order)?;
    if !project.team.has_task_branches() {
        return role_branches::land(project, order, &named, say, sink);
    }
    let landed = task_branches::land(project, order, &named, say);
    if !order.is_dry_run {
        deliver::move_waiting_cards(project, Courier::Operator)?;
    }
    landed
}

/// The named tasks, unless one of them cannot be asked for. It waits for no other landing.
pub(crate) fn admit(project: &Project, order: &Order) -> Result<Vec<Task>> {
    // The last handoff finishes its card on delivery, and with no daemon that may not have happened yet.
    deliver::pass(project, Courier::Operator)?;
    let named = find(project, order.names)?;
    revision::require_reviewed(project, order.reviewed, &named)?;
    Ok(named)
}

/// Each task once.
fn find(project: &Project, names: &[String]) -> Result<Vec<Task>> {
    let mut found: Vec<Task> = Vec::new();

    for name in names {
        let task = project.store.task_of(&tasks::look_up(&project.store, name)?)?;
        if !task.is_finished() {
            return Err(Error::refused(format!("{} is not finished: it is {}", task.name(), task.whereabouts()))
                .hint("`swarmctl status` shows what it waits for."));
        }
        if let Some(parent) = task.parent()
            && task.is_in()
        {
            return Err(Error::refused(format!(
                "{} is a subtask, and lands as a part of {}",
                task.name(),
                parent.name
            ))
            .hint(format!("Once that is finished: {}", Remedy::Land(parent.name.clone()))));
        }
        if found.iter().all(|other| other.key() != task.key()) {
            found.push(task);
        }
    }
    Ok(found)
}
