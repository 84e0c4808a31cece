//! What a role's agent should be woken for, worked out from the present state and never from an event.

use std::time::Duration;

use super::mailbox;
use super::project::Project;
use crate::agents::wake::Call;
use crate::error::Result;
use crate::format::roster::Seat;
use crate::format::settings::Timing;
use crate::store::state::{State, TroubleKind};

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

pub(crate) fn of(project: &Project, seat: &Seat, state: &State) -> Result<Option<PendingWake>> {
    let own = state.role(&seat.role);
    let call = match own.has_news() {
        true => Call::News,
        false if mailbox::mail_waits(project, seat, state)? => Call::Mail,
        false if owes_a_turn(project, seat, state)? => Call::Reminder,
        false => return Ok(None),
    };
    let told = own.notices.iter().map(|notice| notice.at).max();
    let started = project.store.started(&seat.role).map(|started| started.at);
    Ok(Some(PendingWake { call, key: format!("{call:?} {:?} {told:?} {started:?}", own.last_active) }))
}

/// Whether the role holds work and waits for nobody.
fn owes_a_turn(project: &Project, seat: &Seat, state: &State) -> Result<bool> {
    let (own, work) = (state.role(&seat.role), mailbox::work(project, seat)?);
    if work.items.is_empty()
        || own.paused
        || own.merge.as_ref().is_some_and(|trouble| trouble.kind == TroubleKind::Failed)
    {
        return Ok(false);
    }
    Ok(!mailbox::has_asked(project, &seat.role)?)
}
