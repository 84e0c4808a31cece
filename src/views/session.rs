//! How long a role, or the whole swarm, has been idle.

use std::time::Duration;

use jiff::Timestamp;

use super::project::Project;
use crate::model::remedy::Remedy;
use crate::model::state::{State, WorkerState};
use crate::time;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Staleness {
    pub(crate) since: Timestamp,
    pub(crate) idle: Duration,
    pub(crate) critical: bool,
}

impl Staleness {
    pub(crate) fn remedy(&self) -> Remedy {
        if self.critical { Remedy::Acknowledge } else { Remedy::Confirm }
    }
}

/// A swarm that has never been active is new, not stale. One that was found stale stays so until it is confirmed.
pub(crate) fn staleness(project: &Project, state: &State, now: Timestamp) -> Option<Staleness> {
    // The hub gives out no work while the swarm is stale.
    if project.is_host() {
        return None;
    }
    let last_active = state.workers.values().filter_map(|worker| worker.last_active).max()?;
    let since = state.stale_since.unwrap_or(last_active.max(state.confirmed_at.unwrap_or(last_active)));
    let idle = time::since(since, now);
    let timing = &project.settings.timing;
    (idle > timing.stale_after.min(timing.critical_after)).then_some(Staleness {
        since,
        idle,
        critical: idle > timing.critical_after,
    })
}

/// For how long the worker has been away, if that is long enough to need its context again.
pub(crate) fn resumed(project: &Project, own: &WorkerState, now: Timestamp) -> Option<Duration> {
    let idle = time::since(own.last_active?, now);
    (idle > project.settings.timing.resumed_after).then_some(idle)
}
