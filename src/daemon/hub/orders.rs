//! Working out, from the hub's present state, what a host must know.

use crate::error::{Error, Result};
use crate::format::message;
use crate::model::ids::{CommitRef, HostName, TaskRef};
use crate::model::mail::Mail;
use crate::model::request::Topic;
use crate::model::team::Worker;
use crate::ops::exchange::wire::{Assignment, Orders, Receipts, WorkerOrders};
use crate::ops::transact;
use crate::store::host::Charter;
use crate::store::mailroom::read::Mailroom;
use crate::views::project::Project;
use crate::views::prompts;

pub(super) fn charter(project: &Project) -> Result<Charter> {
    let config = project.unrecorded.clone().or_else(|| project.store.last_valid());
    let mut charter = Charter {
        config: config
            .ok_or_else(|| Error::failed("the settings have no valid copy").hint("Run `swarmctl doctor`."))?,
        ..Charter::default()
    };
    for role in project.team.roles() {
        charter.prompts.insert(role.name.clone(), prompts::of(project, role)?);
    }
    Ok(charter)
}

/// They have no version yet. The receipts and the claims are of one instant, so a host that finds the receipt of a result
/// never finds that result's claim.
pub(super) fn for_host(project: &Project, name: &HostName, charter: &str) -> Result<Orders> {
    let trunk = project.trunk_commit()?;
    let mut orders = transact::look(project, |mailroom| {
        let store = mailroom.store();
        let state = mailroom.state()?;
        let host = store.roll()?.hosts.remove(name).unwrap_or_default();
        let mut orders = Orders {
            receipts: Receipts { letters: host.letters, journal: host.journal, ..Receipts::default() },
            clone: host.clone,
            term: host.term,
            charter: charter.to_owned(),
            commits: Vec::from_iter(trunk.clone()),
            trunk,
            allowances: state.allowances.clone(),
            anchors: state.anchors.clone(),
            ..Orders::default()
        };
        let mut held = Vec::new();
        for worker in project.team.workers_on(name) {
            add_worker(mailroom, worker, &mut orders, &mut held)?;
        }
        orders.tasks = store.copy_tasks(&held)?;
        orders.delegations = state.delegations.iter().filter(|open| orders.tasks.has(&open.task)).cloned().collect();
        let mut asked = store.pending_requests(Topic::Question)?;
        asked.retain(|question| question.worker.as_ref().is_some_and(|asker| orders.workers.contains_key(asker)));
        orders.questions = asked.into_iter().map(|question| question.id).collect();
        Ok(orders)
    })?;
    for worker in project.store.metered_workers()?.into_iter().filter(|worker| worker.is_on(name)) {
        let relayed = project.store.meter(&worker).map_or(0, |meter| meter.relayed_from(&orders.clone));
        orders.receipts.ledgers.insert(worker, relayed);
    }
    // A commit that is gone must not keep the host from all other work. The worker's merge reports it.
    orders.commits = project.repo().present(&orders.commits)?;
    Ok(orders)
}

fn add_worker(mailroom: &Mailroom, worker: &Worker, orders: &mut Orders, held: &mut Vec<TaskRef>) -> Result<()> {
    let own = mailroom.state()?.of(worker);
    let mut claim = None;
    if let Some(mail @ Mail { message, .. }) = mailroom.claim(worker)?.items.first() {
        let record = message.tasks.first().map(|task| mailroom.store().record_of(task)).transpose()?;
        orders.commits.extend(record.iter().flat_map(|record| record.synced.clone()));
        let refused = record.and_then(|record| record.comeback.refused?.commit);
        orders.commits.extend(message.inbound().iter().filter_map(CommitRef::id).chain(refused.clone()));
        held.extend(message.tasks.clone());
        claim = Some(Assignment {
            number: own.remote.claim,
            stem: mail.stem(),
            message: message::render(message),
            refused,
        });
    }
    let wanted = WorkerOrders { claim, notices: own.notices.clone(), paused: own.paused, restart: own.remote.restart };
    orders.workers.insert(worker.name.clone(), wanted);
    Ok(())
}
