//! What the agents' panes show.

use std::collections::BTreeMap;

use super::project::Project;
use crate::agents::client::{self, Client, Look, Sight};
use crate::agents::panes::Pane;
use crate::agents::tmux::Tmux;
use crate::agents::wake::Call;
use crate::error::{Result, tolerate};
use crate::model::ids::{OPERATOR, WorkerName};
use crate::model::profile::Profile;
use crate::model::team::Worker;
use crate::store::disk::Store;
use crate::store::panes::{Hindrance, Stamp};

pub(crate) fn tmux(store: &Store) -> Tmux {
    Tmux::of(store.root(), store.tmux_socket())
}

pub(crate) fn profile(project: &Project, worker: &Worker) -> Profile {
    client::profile(&worker.role.agent, project.settings.agent(&worker.role.agent))
}

/// Why the role's client runs without our hooks, if it does.
pub(crate) fn unguarded(project: &Project, worker: &Worker) -> Option<String> {
    let started = project.store.started(worker)?;
    let has_called = project.store.stamp(worker, Stamp::Hooked).is_some_and(|at| at >= started.at);
    (!has_called).then(|| started.unguarded.unwrap_or_else(|| "its client has not run our hooks".into()))
}

/// A question in the pane matters only while the worker holds a task, which is when its `call` is a reminder.
pub(crate) fn hindrance(look: &Look, call: Option<Call>) -> Option<Hindrance> {
    match look.sight {
        Sight::Gone(_) => Some(Hindrance::Dead),
        _ if look.limited => Some(Hindrance::Limited),
        Sight::Dialog => Some(Hindrance::Dialog),
        _ => (look.asks && call == Some(Call::Reminder)).then_some(Hindrance::Question),
    }
}

/// The last `count` rows with anything on them, as plain text. `None` when there is no pane to be read.
pub(crate) fn last_lines(project: &Project, worker: &Worker, count: usize) -> Option<String> {
    if !project.store.is_up() {
        return None;
    }
    let tmux = tmux(&project.store);
    let pane = tolerate(tmux.pane(worker.name.as_str()), "find a pane")??;
    let text = tolerate(tmux.scrollback(&pane.id, count), "read a pane")?;
    let rows: Vec<_> = text.lines().map(str::trim_end).filter(|row| !row.is_empty()).collect();
    Some(rows[rows.len().saturating_sub(count)..].join("\n") + "\n")
}

/// Looks at a worker's pane. tmux scrolls a dead one, which takes a short complaint off the screen, so there its history
/// gives the last words.
pub(crate) fn look(project: &Project, worker: &Worker, client: &Client, pane: &str) -> Result<Look> {
    let mut look = client.look(&tmux(&project.store), pane)?;
    if let Sight::Gone(_) = look.sight {
        let said = last_lines(project, worker, 8).unwrap_or_default();
        look.last_words = said.lines().filter(|row| !row.starts_with("Pane is dead")).map(String::from).collect();
    }
    Ok(look)
}

/// One look at one worker's pane.
pub(crate) struct Seen {
    /// tmux's id for it, unless it is gone.
    pub(crate) pane: Option<String>,
    pub(crate) look: Look,
}

/// One look at the pane of each worker that `swarmctl up` started.
#[derive(Default)]
pub(crate) struct Panes {
    seen: BTreeMap<WorkerName, Seen>,
    /// Panes whose agents run on for roles that have left the roster.
    pub(crate) strays: Vec<Pane>,
}

impl Panes {
    pub(crate) fn look(project: &Project) -> Result<Self> {
        if !project.store.is_up() {
            return Ok(Self::default());
        }
        let tmux = tmux(&project.store);
        let mut panes = tmux.panes()?;
        let mut clients = BTreeMap::new();
        let mut seen = BTreeMap::new();
        for worker in project.team.workers().iter().filter(|worker| project.store.was_started(worker)) {
            let pane = panes.iter().find(|pane| pane.role == worker.name.as_str()).map(|pane| pane.id.clone());
            let client = clients.entry(&worker.role.agent).or_insert_with(|| Client::new(&profile(project, worker)));
            let look = pane.as_ref().map_or_else(|| Ok(Look::absent()), |id| look(project, worker, client, id))?;
            seen.insert(worker.name.clone(), Seen { pane, look });
        }
        panes.retain(|pane| pane.gone.is_none() && pane.role != OPERATOR && project.worker(&pane.role).is_err());
        Ok(Self { seen, strays: panes })
    }

    pub(crate) fn of(&self, worker: &Worker) -> Option<&Seen> {
        self.seen.get(&worker.name)
    }
}
