//! `join` and `leave`.

use super::{common, swarm};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::join::{self, Request};
use crate::commands::{leave, up};
use crate::error::Result;
use crate::model::hosts::WorkerCounts;
use crate::model::ids::{HostName, RoleName};
use crate::views::identity;
use crate::views::project::Project;

/// In a clone on another machine: run workers for the hub. Run again, it replaces their numbers
///
/// The server is SWARMFORGE_NATS_URL, or else [cluster] url in the clone's settings. The login is SWARMFORGE_NATS_USER and
/// SWARMFORGE_NATS_PASSWORD, or else ~/.config/swarm-handoff/nats.toml.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  swarmctl join --workers coder=4\n  swarmctl join --workers coder=2,reviewer=1 --name big"
)]
pub(super) struct Join {
    /// How many workers of each role run here. A role that is left out gets none
    #[arg(long, value_name = "ROLE=N[,ROLE=N...]", value_parser = counts)]
    workers: WorkerCounts,
    /// What the hub calls this machine [default: its host name]
    #[arg(long, value_name = "HOST", value_parser = HostName::parse)]
    name: Option<HostName>,
    /// Which hub, if several on the server work on this repository
    #[arg(long, value_name = "ID")]
    hub: Option<String>,
    /// Start no agents and no daemon. `swarmctl up` does that later
    #[arg(long)]
    no_start: bool,
}

fn counts(typed: &str) -> Result<WorkerCounts, String> {
    let mut counts = WorkerCounts::new();
    for part in typed.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (role, count) = part.split_once('=').unwrap_or((part, "1"));
        let count = count.trim().parse().map_err(|_| "give a role and a whole number, such as coder=4")?;
        if counts.insert(RoleName::parse(role.trim())?, count).is_some() {
            return Err(format!("'{}' is named twice", role.trim()));
        }
    }
    if counts.is_empty() { Err("name a role, such as coder=4".into()) } else { Ok(counts) }
}

impl Join {
    pub(super) fn run(self) -> Exit {
        identity::require_operator("join")?;
        let request = Request { workers: self.workers, name: self.name, hub: self.hub.as_deref() };
        let project = join::join(&Project::current_dir()?, request, &out::say)?;
        if self.no_start {
            return common::done(["Next: `swarmctl up` starts the agents and the daemon."]);
        }
        let code = swarm::report(&up::up(&project, &out::note)?);
        out::say(
            "Next: `swarmctl attach` shows the panes here, and `swarmctl leave` hands the work back. Tasks are made at the hub.",
        );
        Ok(code)
    }
}

/// On a host: hand its tasks back to the hub, and stop. At the hub: drop a host that is gone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl leave\n  swarmctl leave big")]
pub(super) struct Leave {
    /// At the hub: the host to drop
    #[arg(value_parser = HostName::parse)]
    host: Option<HostName>,
}

impl Leave {
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("leave")?;
        let other = self.host.filter(|name| project.membership.as_ref().is_none_or(|own| own.name != *name));
        common::done([match other {
            Some(name) => {
                project.require_hub("swarmctl leave HOST").and_then(|()| leave::drop_host(&project, &name))?
            }
            None => leave::leave(&project, &out::say)?,
        }])
    }
}
