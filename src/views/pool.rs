//! Which of a role's workers its waiting mail is for.

use crate::error::Result;
use crate::model::mail::{Mail, MailState};
use crate::model::state::State;
use crate::model::team::Worker;
use crate::store::disk::Store;
use crate::store::mailroom::read::Mailroom;
use crate::time;

use super::project::Project;
use super::{fresh, hosts};

/// Whether the worker would begin a task that it was given. One whose agent is gone or does not react would not.
pub(crate) fn is_responsive(project: &Project, state: &State, worker: &Worker) -> bool {
    if let Some(host) = worker.host() {
        return hosts::if_recent(project, host).is_some_and(|heard| heard.report.responsive.contains(&worker.name));
    }
    if state.of(worker).switch_failure.is_some() {
        return false;
    }
    if !project.store.is_up() {
        return Store::has_inbox(&worker.workspace.path);
    }
    let watch = project.store.watch(worker);
    let is_put_off = watch
        .tries
        .deferred
        .as_ref()
        .is_some_and(|(since, _)| time::since(*since, project.now()) > project.settings.timing.rewake_after);
    project.store.was_started(worker) && watch.hindrance.is_none() && watch.tries.misses == 0 && !is_put_off
}

/// Whether the worker would take a task now, if it were woken.
fn is_available(project: &Project, state: &State, worker: &Worker) -> bool {
    let own = state.of(worker);
    let is_free = !worker.is_surplus && !own.paused && own.claim.is_empty();
    is_free && !fresh::awaits_restart(project, state, worker) && is_responsive(project, state, worker)
}

fn was_taken_from(mail: &Mail, worker: &Worker) -> bool {
    mail.message.taken_from.as_ref() == Some(&worker.name)
}

/// Whether the operator has taken this mail from the worker, and another is there to take it.
pub(crate) fn is_for_another(project: &Project, state: &State, worker: &Worker, mail: &Mail) -> bool {
    let mut pool = project.team.workers_of(&worker.role.name).iter();
    was_taken_from(mail, worker) && pool.any(|other| other != worker && is_available(project, state, other))
}

/// Whether a worker for which mail waits is needed for it, or those before it are enough. One that does not react keeps
/// being tried, so that Attention comes to show it, and does not count.
pub(crate) fn is_needed(project: &Project, mailroom: &Mailroom, worker: &Worker) -> Result<bool> {
    let state = mailroom.state()?;
    if worker.is_first() || project.is_host() || !is_available(project, state, worker) {
        return Ok(true);
    }
    let earlier: Vec<_> =
        project.team.workers_of(&worker.role.name).iter().take_while(|other| *other != worker).collect();
    Ok(outnumbers(project, state, &mailroom.some_waiting(worker, earlier.len() + 1, |_| true)?, &earlier))
}

/// Whether the hub should claim mail for this remote worker. Its own agents come first, since no commit need travel.
pub(crate) fn is_wanted_on_host(project: &Project, mailroom: &Mailroom, worker: &Worker) -> Result<bool> {
    let state = mailroom.state()?;
    if !is_available(project, state, worker) {
        return Ok(false);
    }
    let is_woken = |other: &&Worker| other.is_here() && project.store.is_up();
    let own_agents: Vec<_> = project.team.workers_of(&worker.role.name).iter().filter(is_woken).collect();
    let delivered = mailroom.some_waiting(worker, own_agents.len() + 1, |mail| mail.state == MailState::Delivered)?;
    Ok(outnumbers(project, state, &delivered, &own_agents))
}

/// Whether some of the mail is left once each of the others has taken its share. One message more than they are shows that.
fn outnumbers(project: &Project, state: &State, waiting: &[Mail], others: &[&Worker]) -> bool {
    let takes_one = |other: &&Worker| {
        is_available(project, state, other) && !waiting.iter().all(|mail| was_taken_from(mail, other))
    };
    others.len() < waiting.len() || others.iter().copied().filter(takes_one).count() < waiting.len()
}
