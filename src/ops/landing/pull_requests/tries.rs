//! When a task is next tried or asked about, and recording what has set a try back.

use std::time::Duration;

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::model::landing::{QueueState, Setback};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::landing::waiting;
use crate::ops::remote::has_passed;
use crate::ops::sink::Sink;
use crate::ops::transact;
use crate::views::project::Project;
use crate::views::task_refs::HandEdit;
use crate::{text, time};

/// The least time between two looks at one pull request, and between two fetches of the trunk.
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
/// A look takes four requests. With this much time for each pull request, they stay within a quarter of the 5,000 that
/// a login has in an hour.
const TIME_FOR_EACH: Duration = Duration::from_secs(12);
/// The time between two tries that have long failed, and between two looks at a closed pull request.
const SLOWEST: Duration = Duration::from_secs(15 * 60);
const DAY: Duration = Duration::from_secs(86_400);

/// The tasks whose pull request may yet be merged.
pub(crate) fn with_live_pull_request(project: &Project) -> Result<Vec<Task>> {
    let mut tasks = project.store.cards()?;
    tasks.retain(|task| task.record().landed_at.is_none() && task.unmerged_pull_request().is_some());
    Ok(tasks)
}

/// Those of them that the daemon should ask about now. A push begins with a look of its own.
pub(crate) fn due_for_a_look(project: &Project) -> Result<Vec<Task>> {
    let mut tasks = with_live_pull_request(project)?;
    let queue = project.store.read_state()?.landing;
    let usual = MINUTE.max(TIME_FOR_EACH * u32::try_from(tasks.len()).unwrap_or(u32::MAX));
    let is_due = |task: &Task| {
        let pause = if task.has_halted_pull_request() { SLOWEST.max(usual) } else { usual };
        has_rested(&queue, task, pause, project.now())
    };
    tasks.retain(|task| !task.awaits_push() && is_due(task));
    Ok(tasks)
}

/// The tasks that the daemon should push now. Without `auto`, only the operator begins a pull request, or
/// publishes what they have added to one by hand.
pub(crate) fn due_for_a_push(project: &Project) -> Result<Vec<Task>> {
    let queue = project.store.read_state()?.landing;
    let auto = project.settings.land.auto;
    let mut due = Vec::new();
    for task in waiting::worth_trying(project)? {
        let has_news = if task.is_proposed() {
            auto && HandEdit::of(&project.repo(), &task)?.added().is_some()
        } else {
            (auto || task.is_requested()) && task.awaits_push()
        };
        if has_news && (task.record().landing.setback.is_none() || has_rested(&queue, &task, MINUTE, project.now())) {
            due.push(task);
        }
    }
    Ok(due)
}

/// The longer a setback lasts, the longer the pause.
fn has_rested(queue: &QueueState, task: &Task, pause: Duration, now: Timestamp) -> bool {
    let lasted = task.record().landing.setback.as_ref().map(|setback| time::since(setback.since, now));
    let pause = pause.max((lasted.unwrap_or_default() / 4).min(SLOWEST));
    queue.asked.get(&task.key().id).is_none_or(|asked| has_passed(pause, *asked, now))
}

/// Takes each task through a step. One that fails is the task's setback, and an outage is that of all the rest too.
pub(super) fn each(
    project: &Project,
    tasks: &[Task],
    say: Sink,
    mut step: impl FnMut(&Task) -> Result<()>,
) -> Result<()> {
    // What has failed last goes last, so that one task that GitHub chokes on does not keep the others from their turn.
    let asked = project.store.read_state()?.landing.asked;
    let mut tasks = tasks.to_vec();
    tasks.sort_by_key(|task| task.record().landing.setback.as_ref().and(asked.get(&task.key().id)).copied());
    for (index, task) in tasks.iter().enumerate() {
        let one = std::slice::from_ref(task);
        // Before as well as after, so that a daemon that is killed again and again asks no more often.
        note(project, one, TryState::Pending)?;
        let Err(error) = step(&project.store.task(task.key())?) else {
            note(project, one, TryState::Through)?;
            continue;
        };
        let held_up = if error.is_unreachable() { &tasks[index..] } else { one };
        note(project, held_up, TryState::SetBack(&error))?;
        say(&format!("{}: {}", text::join(held_up.iter().map(Task::name), ", "), error));
        if error.is_unreachable() {
            note(project, one, TryState::Pending)?;
            break;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum TryState<'e> {
    Pending,
    Through,
    SetBack(&'e Error),
}

fn note(project: &Project, tasks: &[Task], state: TryState) -> Result<()> {
    transact::change(project, |tx| {
        let now = tx.now;
        tx.state.landing.asked.retain(|_, asked| !has_passed(DAY, *asked, now));
        for key in tasks.iter().map(Task::key) {
            let task = tx.store().task(key)?;
            if task.is_cancelled() {
                continue;
            }
            tx.state.landing.asked.insert(key.id.clone(), now);
            let setback = match state {
                TryState::Pending => continue,
                TryState::Through => None,
                TryState::SetBack(error) => {
                    Some(Setback { summary: error.summary(), is_outage: error.is_unreachable(), since: now })
                }
            };
            if setback != task.record().landing.setback {
                tx.apply(key, Transition::Propose(PullStep::Try(setback)))?;
            }
        }
        Ok(())
    })
}
