//! The variables that an agent, a set-up and a check are given.

use std::collections::BTreeMap;
use std::path::Path;

use super::transact;
use crate::error::Result;
use crate::model::team::Actor;
use crate::views::identity::{ROLE_VARIABLE, WORKER_VARIABLE};
use crate::views::project::Project;

const PORT_VARIABLE: &str = "SWARMFORGE_PORT";

/// For a program that runs for `actor` in this worktree.
pub(crate) fn of(project: &Project, actor: Actor, worktree: &Path) -> Result<BTreeMap<String, String>> {
    let port = match project.store.port(worktree) {
        Some(port) => port,
        None => transact::change(project, |tx| tx.allot_ports(worktree))?,
    };
    let mut env = BTreeMap::new();
    if let Actor::Worker(worker) = actor {
        env.clone_from(&project.settings.role(&worker.role.name).env);
    }
    env.insert(ROLE_VARIABLE.into(), actor.role_name().to_owned());
    env.insert(WORKER_VARIABLE.into(), actor.name().to_owned());
    env.insert(PORT_VARIABLE.into(), port.to_string());
    Ok(env)
}
