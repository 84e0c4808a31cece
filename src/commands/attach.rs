//! `swarmctl attach`: look at the agents' panes.

use std::convert::Infallible;
use std::io::IsTerminal;

use crate::agents::panes::Pane;
use crate::agents::tmux::{self, Tmux};
use crate::error::{Error, Result};
use crate::model::team::Worker;
use crate::views::panes;
use crate::views::project::Project;

/// Becomes a tmux client, and so returns only on failure.
pub(crate) fn attach(project: &Project, worker: Option<&Worker>) -> Result<Infallible> {
    let worker = worker.map(|worker| project.team.at_hand(worker).require_here()).transpose()?;
    let tmux = panes::tmux(&project.store);
    if !tmux.is_running()? {
        return Err(tmux::not_running());
    }
    let pane = worker.map(|worker| pane_of(&tmux, worker)).transpose()?;
    if !std::io::stdin().is_terminal() {
        return Err(Error::failed("attaching needs a terminal")
            .hint("Run it in one, or follow the swarm with `swarmctl status`."));
    }
    Err(tmux.attach(pane.as_ref()))
}

fn pane_of(tmux: &Tmux, worker: &Worker) -> Result<Pane> {
    tmux.pane(worker.name.as_str())?
        .ok_or_else(|| Error::failed(format!("{} has no pane", worker.name)).hint("Start it with `swarmctl up`."))
}
