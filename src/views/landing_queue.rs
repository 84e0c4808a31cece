//! The finished tasks on their way to the branch that they land on.

use std::cmp::Reverse;

use super::project::Project;
use super::tasks::{TaskState, TaskView};
use super::timeline::{self, Subject};
use crate::error::Result;
use crate::model::event::EventKind;

#[derive(Default)]
pub(crate) struct LandingQueue<'t> {
    /// In the candidate that is being tested.
    pub(crate) testing: Vec<&'t TaskView>,
    /// Those whose pull request has their tip.
    pub(crate) in_review: Vec<&'t TaskView>,
    /// What `land` would take, in its order, other than what has been stopped.
    pub(crate) waiting: Vec<&'t TaskView>,
    /// What has failed to land, and is with a role again or waits for the operator.
    pub(crate) turned_away: Vec<&'t TaskView>,
    /// The latest first.
    pub(crate) landed: Vec<&'t TaskView>,
}

impl<'t> LandingQueue<'t> {
    /// `tasks` are the overview's.
    pub(crate) fn of(project: &Project, tasks: &'t [TaskView]) -> Self {
        let mut queue = Self::default();
        for task in tasks {
            match task.state {
                TaskState::Landing if task.rests_with_github => queue.in_review.push(task),
                TaskState::Landing => queue.testing.push(task),
                TaskState::Landed | TaskState::Reverted if task.parent.is_none() => queue.landed.push(task),
                TaskState::Finished if task.is_due() => queue.waiting.push(task),
                TaskState::Failed if task.is_finished => queue.turned_away.push(task),
                _ if task.is_back_from_landing() => queue.turned_away.push(task),
                _ => {}
            }
        }
        if project.team.has_task_branches() {
            queue.waiting.sort_by_key(|task| (&task.priority, &task.id));
        } else {
            queue.waiting.sort_by_key(|task| task.updated);
        }
        queue.landed.sort_by_key(|task| Reverse(task.since()));
        queue
    }
}

/// Why each of these tasks did not land. Once its fixer has handed it on, only the journal still has that.
pub(crate) fn reasons(project: &Project, tasks: &[&TaskView]) -> Result<Vec<String>> {
    let recorded = |task: &TaskView| task.landing.stopped.clone().or(task.failure.clone());
    let mended = tasks.iter().filter(|task| recorded(task).is_none());
    let mended: Vec<_> = mended.map(|task| Subject::Named(task.id.as_str())).collect();
    let events = if mended.is_empty() { Vec::new() } else { timeline::events(project, &mended)? };
    let journalled = |task: &TaskView| {
        let mut failures =
            events.iter().filter(|event| matches!(event.kind, EventKind::LandingFailed | EventKind::ChangesRequested));
        failures.rfind(|event| Subject::Named(task.id.as_str()).is_in(event)).map(|event| event.words().to_owned())
    };
    Ok(tasks.iter().map(|task| recorded(task).or_else(|| journalled(task)).unwrap_or_default()).collect())
}
