//! The parts of landing that are different with `method = "pr"`.

use std::time::Duration;

use super::order::Order;
use crate::error::Result;
use crate::format::pull_request::branch_name;
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::ops::landing::pull_requests::propose::{self, Terms};
use crate::ops::landing::pull_requests::{closing, follow, tries};
use crate::ops::landing::trunk;
use crate::ops::remote;
use crate::ops::sink::Sink;
use crate::store::locks::QueueLock;
use crate::views::project::Project;
use crate::views::pull_request::PullView;
use crate::views::task_refs::HandEdit;

/// Fetches the trunk, and looks at the pull requests of the named tasks, or at all. The operator has asked, so it does
/// not wait until the daemon would.
pub(super) fn catch_up(project: &Project, named: &[Task], say: Sink) -> Result<()> {
    if let Err(error) = remote::fetch(project, None) {
        if project.trunk_commit()?.is_none() {
            return Err(error);
        }
        say(&format!("NOTICE: {} could not be fetched. `swarmctl doctor` says why.", project.trunk()?));
    }
    closing::close_leftovers(project, Duration::ZERO, say)?;
    let mut tasks = tries::with_live_pull_request(project)?;
    tasks.retain(|task| named.is_empty() || named.iter().any(|other| other.key() == task.key()));
    // A push begins with a look of its own.
    tasks.retain(|task| !task.awaits_push() && (named.is_empty() || !task.has_halted_pull_request()));
    follow::run(project, &tasks, say)?;
    let keys: Vec<_> = tasks.iter().map(|task| task.key().clone()).collect();
    let mut has_merge = false;
    for (before, task) in tasks.iter().zip(project.store.tasks(&keys)?) {
        has_merge |= task.pull_request().is_some_and(|pull| pull.merge().is_some());
        if before.has_halted_pull_request() && task.has_halted_pull_request() {
            say(&format!(
                "{} is left out, since its pull request was closed. To go on: {}",
                task.name(),
                Remedy::Land(task.name().clone())
            ));
        }
    }
    // A merge has seen to that.
    if has_merge { Ok(()) } else { trunk::follow_remote(project, say) }
}

/// Whether there is something to push. A closed pull request comes here only if the operator has named its task.
fn has_news(project: &Project, task: &Task) -> Result<bool> {
    Ok(!task.is_proposed() || HandEdit::of(&project.repo(), task)? != HandEdit::None)
}

/// Pushes those of the `due` tasks that have something new, and says what the others' pull requests wait for.
pub(super) fn push(
    project: &Project,
    lock: &QueueLock,
    order: &Order,
    named: &[Task],
    due: Vec<Task>,
    say: Sink,
) -> Result<()> {
    let revived = named.iter().filter(|task| task.has_halted_pull_request());
    let revived: Vec<_> = revived.map(|task| task.key().clone()).collect();
    let terms = Terms { reviewed: order.reviewed, revived: &revived, unwanted: order.unwanted };
    let mut to_push = Vec::new();
    for task in due.into_iter().filter(|task| !terms.leaves_closed(task)) {
        if has_news(project, &task)? {
            to_push.push(task);
        } else if is_in_review(&task)
            && let Some(pull) = PullView::of(&task)
        {
            say(&format!("{}: pull request #{} {}. {}", task.name(), pull.number, pull.condition(), pull.url));
        }
    }

    propose::run(project, lock, &to_push, &terms, say)
}

/// Whether `land` has done all that it can for a task that has not landed.
pub(super) fn is_in_review(task: &Task) -> bool {
    let landing = &task.record().landing;
    task.is_proposed() && landing.setback.is_none() && landing.stopped.is_none()
}

/// A dry run's line for a task that does not conflict.
pub(super) fn would_do(project: &Project, task: &Task) -> Result<String> {
    let name = task.name();
    let remote = project.settings.land.remote();
    Ok(match task.unmerged_pull_request() {
        Some(pull) if !has_news(project, task)? => {
            format!("Would ask how pull request #{} of {name} stands.", pull.number)
        }
        Some(pull) => format!("Would push {name} to {remote}/{}, for pull request #{}.", pull.branch, pull.number),
        None => format!("Would push {name} to {remote}/{}, and open a pull request.", branch_name(task.key())),
    })
}
