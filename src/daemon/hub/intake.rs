//! Taking in a host's parcel: who has sent it, the news in it, and a join or a leave. All of it is input.

use std::slice;

use super::letters;
use crate::error::{Error, Result};
use crate::model::event::{CheckRun, Event, EventKind};
use crate::model::hosts::{Host, WorkerCounts};
use crate::model::ids::{HostName, WorkerName};
use crate::model::letter::Receipt;
use crate::model::notice::Holding;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::model::usage::Entry;
use crate::ops::exchange::pack;
use crate::ops::exchange::wire::{Parcel, Stretch};
use crate::ops::{metering, roll, transact};
use crate::store::tx::Tx;
use crate::text;
use crate::views::hosts;
use crate::views::project::Project;

/// No history has more.
const MAX_LANDMARKS: usize = 64;

/// Whatever it refuses, it refuses before it changes anything.
pub(super) fn take(project: &Project, name: &HostName, parcel: &Parcel, bundle: &[u8]) -> Result<()> {
    let known = project.store.roll()?.hosts.remove(name);
    let is_new = known.as_ref().is_none_or(|host| host.clone != parcel.clone);
    if is_new {
        refuse_stranger(project, name, known.as_ref(), parcel)?;
    }
    let host = match known {
        Some(host) if !is_new => host,
        _ => Host::of_clone(&parcel.clone),
    };
    let changes_workers = parcel.term > host.term && parcel.letter.is_none();
    if changes_workers {
        hosts::check_workers(project, name, &parcel.workers)?;
    }
    if let Some(letter) = &parcel.letter {
        if letter.number <= host.letters {
            project
                .log_daemon(&format!("refused a message of the host {name}: its letter {} is a repeat", letter.number));
            return Ok(());
        }
        if let (Some(work), None) = (letter.work(), &parcel.fault) {
            project.repo().unbundle(bundle, slice::from_ref(&work.head))?;
        }
    }

    transact::change(project, |tx| {
        if is_new {
            roll::set_workers(project, tx, name, &WorkerCounts::new())?;
            tx.change_host(name, |known| *known = host.clone())?;
        }
        mark_read(tx, name, parcel)?;
        if let Some(events) = parcel.news.events.as_ref().filter(|events| events.from == host.journal) {
            journal(project, tx, name, events)?;
        }
        Ok(())
    })?;
    for (worker, entries) in parcel.news.usage.iter().filter(|(worker, _)| worker.is_on(name)) {
        count(project, worker, &parcel.clone, entries)?;
    }
    match &parcel.letter {
        Some(letter) => {
            letters::take(project, &Receipt { host: name, number: letter.number }, letter, parcel.fault.as_deref())
        }
        None if changes_workers => transact::change(project, |tx| change_workers(project, tx, name, parcel)),
        None => Ok(()),
    }
}

/// A clone gets a name that is free, or whose host has fallen silent and holds nothing.
fn refuse_stranger(project: &Project, name: &HostName, known: Option<&Host>, parcel: &Parcel) -> Result<()> {
    if parcel.clone.is_empty() || parcel.clone.len() > 64 {
        return Err(Error::refused("it is malformed: it has no id for its clone"));
    }
    if project.repo().present(&parcel.landmarks[..parcel.landmarks.len().min(MAX_LANDMARKS)])?.is_empty() {
        return Err(Error::refused(format!("{name} is a clone of another repository: it has no commit of the hub's"))
            .hint("Run `swarmctl join` in a clone of the hub's repository."));
    }
    if known.is_none_or(|host| host.workers.is_empty()) {
        return Ok(());
    }
    let state = project.store.read_state()?;
    if !hosts::is_silent(project, name)
        || project.team.workers_on(name).any(|worker| !state.of(worker).claim.is_empty())
    {
        return Err(Error::refused(format!("another clone has joined as {name}")).hint(format!(
            "Choose another name with --name. If that clone is gone, run `swarmctl leave {name}` at the hub."
        )));
    }
    Ok(())
}

fn change_workers(project: &Project, tx: &mut Tx, name: &HostName, parcel: &Parcel) -> Result<()> {
    roll::set_workers(project, tx, name, &parcel.workers)?;
    tx.change_host(name, |host| host.term = parcel.term)
}

fn mark_read(tx: &mut Tx, name: &HostName, parcel: &Parcel) -> Result<()> {
    for worker in tx.chain.team.workers_on(name) {
        let Some(keys) = parcel.news.read.get(&worker.name) else { continue };
        let holding = if tx.mailroom().claim(worker)?.is_empty() { Holding::Nothing } else { Holding::Work };
        tx.state.of_mut(worker).mark_read(holding, |notice| keys.contains(&notice.key()));
    }
    Ok(())
}

fn journal(project: &Project, tx: &mut Tx, name: &HostName, events: &Stretch<Event>) -> Result<()> {
    for event in events.lines.iter().filter(|event| pack::is_passed_on(&event.kind)) {
        let is_its_own = |worker: &&Worker| event.who() == Some(worker.name.as_str());
        let Some(worker) = project.team.workers_on(name).find(is_its_own) else { continue };
        if event.kind == EventKind::UsageUnknown {
            metering::note_unknown(project, tx, worker, &text::excerpt(&event.detail, 1000))?;
            continue;
        }
        if let (EventKind::AuditRequired, Some(task)) = (&event.kind, tx.mailroom().claim(worker)?.tasks().first()) {
            tx.apply(task, Transition::Audit)?;
        }
        let mut copy = Event::new(event.kind.clone(), &worker.name).tasks(&event.tasks).detail(&event.detail);
        copy.rule.clone_from(&event.rule);
        copy.id.clone_from(&event.id);
        // A check's log stays on the host.
        copy.run = event.run.clone().map(|run| CheckRun { log: None, ..run });
        tx.log(copy);
    }
    tx.change_host(name, |host| host.journal = events.to)
}

fn count(project: &Project, worker: &WorkerName, clone: &str, entries: &Stretch<Entry>) -> Result<()> {
    let now = project.now();
    let mut open = project.store.open_meter(worker, now)?;
    if open.meter.relayed_from(clone) != entries.from {
        return Ok(());
    }
    let lines: Vec<_> = entries.lines.iter().map(|entry| Entry { at: entry.at.min(now), ..entry.clone() }).collect();
    open.meter.take_relayed(clone, entries.to, &lines, now);
    metering::forget_old_tasks(project, &mut open.meter)?;
    open.save(&lines)
}
