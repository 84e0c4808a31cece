//! Putting together what a host has for the hub.

use std::collections::BTreeMap;
use std::slice;

use super::wire::{News, Orders, Parcel, Stretch};
use crate::cluster::MAX_MESSAGE;
use crate::error::Result;
use crate::model::event::EventKind;
use crate::model::hosts::Membership;
use crate::model::ids::{CommitId, WorkerName};
use crate::model::letter::Letter;
use crate::model::report::Refusal;
use crate::model::state::State;
use crate::ops::{metering, transact};
use crate::text::MIB;
use crate::views::project::Project;

/// A receipt is asked for after this much of the journal, even if none of it concerns the hub.
const MAX_UNCONFIRMED_JOURNAL: u64 = 64 * 1024;
/// The rest of a message is left for its text.
const MAX_BUNDLE: usize = MAX_MESSAGE - 16 * MIB as usize;

/// Whether the hub's journal gets a host's events of this kind. It has its own of claims, sends and questions.
pub(crate) fn is_passed_on(kind: &EventKind) -> bool {
    use EventKind::*;
    matches!(
        kind,
        Check
            | Blocked
            | Warned
            | Logged
            | Forced
            | Allowed
            | AuditRequired
            | Merged
            | MergeConflict
            | MergeBlocked
            | MergeFailed
            | Checkpoint
            | AgentStarted
            | UsageUnknown
    )
}

/// `None` if the hub has all that there is.
pub(super) fn parcel(
    project: &Project,
    membership: &Membership,
    orders: &Orders,
    landmarks: &[CommitId],
) -> Result<Option<Parcel>> {
    let (letter, state) = transact::look(project, |mailroom| {
        Ok((mailroom.store().letters()?.into_iter().next(), mailroom.state()?.clone()))
    })?;
    if letter.is_some() {
        // The hub holds a task that is past its budget, so it must know the counts.
        metering::catch_up(project, &|line| project.log_daemon(line));
    }
    let news = news(project, membership, &state, orders)?;
    let has_news = !news.read.is_empty() || news.events.is_some() || !news.usage.is_empty();
    let Membership { clone, term, workers, .. } = membership.clone();
    let is_needed = letter.is_some() || has_news || orders.term != term;
    Ok(is_needed.then(|| Parcel { clone, term, workers, landmarks: landmarks.to_vec(), letter, fault: None, news }))
}

fn news(project: &Project, membership: &Membership, state: &State, orders: &Orders) -> Result<News> {
    let store = &project.store;
    let is_own = |name: &WorkerName| name.is_on(&membership.name);
    let from = orders.receipts.journal;
    let mut lines = Vec::new();
    let to = store.read_journal(from, |event| {
        if is_passed_on(&event.kind) && event.who().is_some_and(|name| is_own(&WorkerName::as_written(name))) {
            lines.push(event);
        }
        Ok(())
    })?;
    let events = (!lines.is_empty() || to - from > MAX_UNCONFIRMED_JOURNAL).then_some(Stretch { from, to, lines });
    let mut usage = BTreeMap::new();
    for worker in store.metered_workers()?.into_iter().filter(is_own) {
        let from = orders.receipts.ledgers.get(&worker).copied().unwrap_or(0);
        let (lines, to) = store.ledger_from(&worker, from)?;
        if to > from {
            usage.insert(worker, Stretch { from, to, lines });
        }
    }
    Ok(News { read: read_notices(state, orders), events, usage })
}

/// The notices that the hub takes for unread, and that have been printed here.
fn read_notices(state: &State, orders: &Orders) -> BTreeMap<WorkerName, Vec<String>> {
    let mut read: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, wanted) in &orders.workers {
        let Some(own) = state.workers.get(name) else { continue };
        for key in wanted.notices.iter().filter(|notice| !notice.shown).map(|notice| notice.key()) {
            if own.remote.given.contains(&key) && own.notices.iter().all(|notice| notice.shown || notice.key() != key) {
                read.entry(name.clone()).or_default().push(key);
            }
        }
    }
    read
}

/// The commits of the parcel's letter that the hub lacks. If they cannot go, or the hub keeps `refusing` them, the parcel
/// says why, and the hub has the task done again.
pub(super) fn bundle(project: &Project, parcel: &mut Parcel, refusing: Option<&Refusal>) -> Result<Vec<u8>> {
    parcel.fault = refusing.map(|refusal| refusal.why.clone());
    let Some(work) = parcel.letter.as_ref().and_then(Letter::work) else { return Ok(Vec::new()) };
    let repo = project.repo();
    if !repo.has_object(&work.head)? {
        parcel.fault = Some(format!("the commit {} is gone from the host's repository.", work.head.short()));
        return Ok(Vec::new());
    }
    let bundle =
        if parcel.fault.is_none() { repo.bundle(slice::from_ref(&work.head), &work.known)? } else { Vec::new() };
    if bundle.len() > MAX_BUNDLE {
        parcel.fault = Some(format!("its commits are over the limit of {} MiB.", MAX_BUNDLE as u64 / MIB));
    }
    let Some(fault) = &mut parcel.fault else { return Ok(bundle) };
    *fault += &format!(" They stay on the host, as {}", repo.keep(&format!("unsent/{}", work.head), &work.head)?);
    Ok(Vec::new())
}
