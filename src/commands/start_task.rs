//! `swarmctl task start`: start a waiting card now.

use crate::error::{Error, Result};
use crate::model::transition::{PlanStep, Transition};
use crate::ops::deliver::{self, Courier};
use crate::ops::sink::Sink;
use crate::ops::{plan, transact};
use crate::views::plan::{Wait, describe_place, wait_of};
use crate::views::project::Project;
use crate::views::tasks;

/// Returns a sentence on where the task then is.
pub(crate) fn start(project: &Project, name: &str, sink: Sink) -> Result<String> {
    let task = project.store.task_of(&tasks::look_up(&project.store, name)?)?;
    let name = task.name();
    let see_status = "`swarmctl status` shows where it stands.";
    match wait_of(project, &task)? {
        None => {
            return Err(Error::refused(format!("{name} is not waiting: it is {}", task.whereabouts())).hint(see_status));
        }
        Some(wait @ (Wait::Parent(_) | Wait::Subtasks(_))) => {
            return Err(Error::refused(format!("{name} waits for {wait}, and then goes on by itself")).hint(see_status));
        }
        // Its other ties decide from here on.
        Some(Wait::Start(_)) if task.parent().is_some() || !task.is_unstarted() => {
            transact::change(project, |tx| tx.apply(task.key(), Transition::Plan(PlanStep::Unpark)))?;
        }
        Some(Wait::Nothing) => {}
        Some(wait) => {
            if !plan::start(project, &task)? {
                if project.store.task(task.key())? != task {
                    return start(project, name.as_str(), sink);
                }
                return Err(Error::failed(format!("{name} could not be started, since its parent has changed"))
                    .hint(see_status));
            }
            if let Wait::Tasks(_) = wait {
                sink(&format!("NOTICE: it starts without the work of {wait}."));
            }
        }
    }
    deliver::follow_up(project, Courier::Operator);
    Ok(format!("Started {name}{}.", describe_place(project, &project.store.task(task.key())?)?))
}
