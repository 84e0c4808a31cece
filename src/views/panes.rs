//! What the agents' panes show.

use std::collections::BTreeMap;

use super::project::Project;
use crate::agents::client::{self, Client, Look, Sight};
use crate::agents::tmux::Tmux;
use crate::error::Result;
use crate::format::roster::Seat;
use crate::model::ids::RoleName;
use crate::model::profile::Profile;
use crate::store::Store;
use crate::store::panes::{Hindrance, Stamp};

pub(crate) fn tmux(store: &Store) -> Tmux {
    Tmux::of(store.root(), store.tmux_socket())
}

pub(crate) fn profile(project: &Project, seat: &Seat) -> Profile {
    client::profile(&seat.agent, project.settings.agent(&seat.agent))
}

/// Why the role's client runs without our hooks, if it does.
pub(crate) fn unguarded(project: &Project, role: &RoleName) -> Option<String> {
    let started = project.store.started(role)?;
    let has_called = project.store.stamp(role, Stamp::Hooked).is_some_and(|at| at >= started.at);
    (!has_called).then(|| started.unguarded.unwrap_or_else(|| "its client has not run our hooks".into()))
}

/// A question in the pane matters only while the role holds a task.
pub(crate) fn hindrance(look: &Look, holds_task: bool) -> Option<Hindrance> {
    match look.sight {
        Sight::Gone(_) => Some(Hindrance::Dead),
        _ if look.limited => Some(Hindrance::Limited),
        Sight::Dialog => Some(Hindrance::Dialog),
        _ => (look.asks && holds_task).then_some(Hindrance::Question),
    }
}

/// The last `count` rows with anything on them, as plain text. `None` when there is no pane to be read.
pub(crate) fn last_lines(project: &Project, seat: &Seat, count: usize) -> Option<String> {
    let tmux = project.store.is_up().then(|| tmux(&project.store))?;
    let text = tmux.scrollback(&tmux.pane(seat.role.as_str()).ok()??.id, count).ok()?;
    let rows: Vec<_> = text.lines().map(str::trim_end).filter(|row| !row.is_empty()).collect();
    Some(rows[rows.len().saturating_sub(count)..].join("\n") + "\n")
}

/// One look at the pane of each role that `swarmctl up` started.
pub(crate) struct Panes(pub(super) BTreeMap<RoleName, (Option<String>, Look)>);

impl Panes {
    pub(crate) fn look(project: &Project) -> Result<Self> {
        let mut seen = BTreeMap::new();
        if !project.store.is_up() {
            return Ok(Self(seen));
        }
        let tmux = tmux(&project.store);
        let (panes, mut clients) = (tmux.panes()?, BTreeMap::new());
        for seat in project.roster.seats().iter().filter(|seat| project.store.was_started(&seat.role)) {
            let id = panes.iter().find(|pane| pane.role == seat.role.as_str()).map(|pane| pane.id.clone());
            let client = clients.entry(&seat.agent).or_insert_with(|| Client::new(&profile(project, seat)));
            let look = id.as_ref().map_or_else(|| Ok(Look::absent()), |id| client.look(&tmux, id))?;
            seen.insert(seat.role.clone(), (id, look));
        }
        Ok(Self(seen))
    }

    pub(crate) fn of(&self, role: &RoleName) -> Option<&Look> {
        self.0.get(role).map(|(_, look)| look)
    }
}
