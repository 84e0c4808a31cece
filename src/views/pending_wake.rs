//! What a worker's agent should be woken for, worked out from the present state and never from an event.

use std::time::Duration;

use super::fresh;
use super::mailbox;
use super::pool;
use super::project::Project;
use crate::agents::wake::Call;
use crate::error::Result;
use crate::model::settings::Timing;
use crate::model::team::Worker;
use crate::store::mailroom::read::Mailroom;

/// This many unanswered wakes go to Attention.
pub(crate) const MAX_MISSES: u32 = 3;
/// This many turns without progress are a stall.
pub(crate) const MAX_REMINDERS: u32 = 5;

#[derive(Clone, Debug)]
pub(crate) struct PendingWake {
    pub(crate) call: Call,
    /// It changes once the agent has acted or been restarted, and the count of wakes starts again.
    pub(crate) key: String,
}

/// How long a wake may be put off, or a question stand in a pane, before more is done about it.
pub(crate) fn patience(timing: &Timing) -> Duration {
    timing.stalled_after.min(timing.rewake_after.saturating_mul(10))
}

pub(crate) fn of(project: &Project, mailroom: &Mailroom, worker: &Worker) -> Result<Option<PendingWake>> {
    // Whatever there is for it, its successor finds.
    if fresh::awaits_restart(project, mailroom.state()?, worker) {
        return Ok(None);
    }
    let own = mailroom.state()?.of(worker);
    let call = if own.has_news() {
        Call::News
    } else if mailbox::mail_waits(project, mailroom, worker)? && pool::is_needed(project, mailroom, worker)? {
        Call::Mail
    } else if owes_a_turn(mailroom, worker)? {
        Call::Reminder
    } else {
        return Ok(None);
    };
    let told = own.notices.iter().map(|notice| notice.at).max();
    let started = project.store.started(worker).map(|started| started.at);
    Ok(Some(PendingWake { call, key: format!("{call:?} {:?} {told:?} {started:?}", own.last_active) }))
}

/// Whether the worker holds work and waits for nobody.
fn owes_a_turn(mailroom: &Mailroom, worker: &Worker) -> Result<bool> {
    let own = mailroom.state()?.of(worker);
    if own.paused || own.has_failed_merge() || mailroom.claim(worker)?.items.is_empty() {
        return Ok(false);
    }
    Ok(!mailroom.store().has_asked(worker)?)
}
