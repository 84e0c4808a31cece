//! How long a role, or the whole swarm, has been idle.

use std::time::Duration;

use jiff::Timestamp;

use super::project::Project;
use crate::model::ids::RoleName;
use crate::store::state::State;
use crate::time;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Staleness {
    pub(crate) since: Timestamp,
    pub(crate) idle: Duration,
    pub(crate) critical: bool,
}

impl Staleness {
    pub(crate) fn command(&self) -> &'static str {
        if self.critical { "swarmctl confirm --acknowledge" } else { "swarmctl confirm" }
    }
}

/// A swarm that has never been active is new, not stale. One that was found stale stays so until it is confirmed.
pub(crate) fn staleness(project: &Project, state: &State, now: Timestamp) -> Option<Staleness> {
    let last_active = state.roles.values().filter_map(|role| role.last_active).max()?;
    let since = state.stale_since.unwrap_or(last_active.max(state.confirmed_at.unwrap_or(last_active)));
    let (idle, timing) = (time::since(since, now), &project.settings.timing);
    (idle > timing.stale_after.min(timing.critical_after)).then_some(Staleness {
        since,
        idle,
        critical: idle > timing.critical_after,
    })
}

/// For how long the role has been away, if that is long enough to need its context again.
pub(crate) fn resumed(project: &Project, state: &State, role: &RoleName, now: Timestamp) -> Option<Duration> {
    Some(time::since(state.role(role).last_active?, now)).filter(|idle| *idle > project.settings.timing.resumed_after)
}
