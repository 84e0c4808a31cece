//! Changing a host's workers at the hub.

use super::requeue;
use crate::error::Result;
use crate::format::team;
use crate::model::event::{Event, EventKind};
use crate::model::hosts::WorkerCounts;
use crate::model::ids::{HostName, OPERATOR};
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// Gives the host these workers, of which none means that it has left. What the others hold is queued again.
pub(crate) fn set_workers(project: &Project, tx: &mut Tx, name: &HostName, counts: &WorkerCounts) -> Result<()> {
    for role in project.team.roles() {
        let wanted = counts.get(&role.name).copied().unwrap_or(0);
        let present: Vec<_> = project.team.workers_on(name).filter(|worker| worker.role.name == role.name).collect();
        for worker in present.iter().skip(wanted) {
            requeue::of_departed(project, tx, name, worker)?;
        }
        // A new worker of a paused role is paused too.
        if project.team.worker_of(&role.name).is_some_and(|first| tx.state.of(first).paused) {
            for number in present.len() + 1..=wanted {
                tx.state.workers.entry(team::remote_name(&role.name, number, name)).or_default().paused = true;
            }
        }
    }
    let before = tx.store().roll()?.hosts.remove(name).unwrap_or_default().workers;
    tx.change_host(name, |host| host.workers.clone_from(counts))?;
    let event = |kind| Event::new(kind, OPERATOR).id(name);
    if !counts.is_empty() {
        let workers = text::join(counts.iter().map(|(role, count)| format!("{role}={count}")), ",");
        tx.log(event(EventKind::HostJoined).detail(format!("{name} with {workers}")));
    } else if !before.is_empty() {
        tx.log(event(EventKind::HostLeft).detail(name.as_str()));
    }
    Ok(())
}
