//! Mending queues that SwarmForge, a hand edit or `git clean` left broken.

use std::collections::HashSet;

use super::examination::{Examination, Health};
use crate::error::{Error, Result};
use crate::format::board::BoardRow;
use crate::format::swarmforge;
use crate::git::hooks::Mode;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, OPERATOR};
use crate::model::mail::{Condition, Mail};
use crate::model::team::{Receive, Worker};
use crate::ops::claims::{self, ClosedBy};
use crate::ops::deliver::{self, Courier};
use crate::ops::{transact, withdraw, workspace};
use crate::store::mailroom::moves::Destination;
use crate::store::tx::{Lock, Tx};
use crate::text;
use crate::views::snapshot::{Queue, Snapshot};

/// One worker's queue, with the HEAD of its workspace.
struct Patient<'a> {
    queue: Queue<'a>,
    head: Option<&'a CommitId>,
}

/// Mends one kind of fault, and says what the fault was.
type Mend = fn(&mut Tx, &Patient) -> Result<Option<String>>;

/// In this order, since each may leave work for the next.
const MENDS: [Mend; 6] = [unreadable, lost, duplicates, forwarded, misfit, unstamped];

pub(super) fn examine(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    if exam.mode == Mode::Look && !project.store.unfinished()?.is_empty() {
        return Ok(());
    }
    mend_all(exam)?;
    if exam.mode == Mode::Mend {
        deliver::pass(project, Courier::Operator)?;
    }
    Ok(())
}

/// Looking and mending share their code: a look plans the same transaction, and drops it.
fn settle(exam: &mut Examination, mut tx: Tx, fault: String) {
    tx.log(Event::new(EventKind::Mended, OPERATOR).detail(&fault));
    exam.found("queues", fault, || tx.commit());
}

fn mend_all(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    // On a host, the hub's orders bring lost mail back.
    let workers: Vec<_> =
        project.team.workers().iter().filter(|worker| worker.is_here() || !project.is_host()).collect();
    let heads: Vec<_> = workers.iter().copied().map(workspace::head).collect::<Result<_>>()?;
    let mut lock = match exam.mode {
        Mode::Look => Lock::take(&project.store, project.chain(), project.clock)?,
        Mode::Mend => transact::lock(project)?,
    };
    for (worker, head) in workers.iter().zip(&heads) {
        let read = || Ok::<_, Error>(Patient { queue: Queue::read(&project.mailroom(), worker)?, head: head.as_ref() });
        let mut patient = read()?;
        for mend in MENDS {
            let mut tx = lock.begin()?;
            if let Some(fault) = mend(&mut tx, &patient)? {
                settle(exam, tx, fault);
                patient = read()?;
            }
        }
    }
    let snapshot = Snapshot::read(project, &project.mailroom())?;
    for held in &snapshot.held {
        let sender = held.message.from.role().and_then(|role| project.team.worker_of(role));
        let was_sent = sender.map_or(Ok(false), |sender| project.mailroom().has_sent(sender, held))?;
        if was_sent || snapshot.outbox.iter().any(|other| other.key == held.key) {
            let mut tx = lock.begin()?;
            tx.withdraw_duplicate(held)?;
            settle(exam, tx, format!("{} is approved and still held", held.stem()));
        }
    }
    for BoardRow { task, lane, .. } in snapshot.stranded() {
        let Some(lane) = lane else { continue };
        let fault = format!("no message carries the card {} in the lane of {lane}", task.name);
        let event = Event::new(EventKind::Mended, OPERATOR).detail(&fault);
        exam.found("queues", fault, || {
            lock.change(|tx| {
                let now = snapshot.orphan_of(task).map(|_| Snapshot::read(project, &tx.mailroom())).transpose()?;
                // One orphan may have brought several cards back.
                if now.as_ref().is_none_or(|now| now.stranded().iter().any(|row| row.task == *task)) {
                    withdraw::revive(tx, project, now.as_ref().unwrap_or(&snapshot), task)?;
                    tx.log(event);
                }
                Ok(())
            })
        });
    }
    if !snapshot.failed.is_empty() {
        let detail =
            format!("failed/ holds {} for you to retry or skip", text::count(snapshot.failed.len(), "message"));
        exam.report("queues", Health::Note, detail, Some("swarmctl attention".into()));
    }
    Ok(())
}

fn counted(worker: &Worker, count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} has {} {what}", worker.name, text::count(count, "message")))
}

fn unreadable(tx: &mut Tx, Patient { queue, .. }: &Patient) -> Result<Option<String>> {
    let all = queue.inbox.iter().chain(&queue.claim.items);
    let broken: Vec<_> = all.filter_map(|mail| Some((mail, mail.defect()?))).collect();
    for (mail, why) in &broken {
        tx.fail(mail, &mail.message, &format!("unreadable message in the inbox of {}: {why}", queue.worker.name))?;
    }
    Ok(counted(queue.worker, broken.len(), "that cannot be read"))
}

fn lost(tx: &mut Tx, Patient { queue, .. }: &Patient) -> Result<Option<String>> {
    let lost: Vec<_> = queue.claim.items.iter().filter(|item| item.is_lost()).chain(&queue.lost).collect();
    if lost.is_empty() {
        return Ok(None);
    }
    // Somebody may have finished it, or set it aside, by moving the file.
    let elsewhere = [tx.mailroom().completed(queue.worker)?, tx.mailroom().failed()?].concat();
    let moved: HashSet<_> = elsewhere.iter().map(|mail| &mail.key).collect();
    for mail in &lost {
        if moved.contains(&mail.key) {
            tx.write_off(queue.worker, mail);
        } else {
            tx.rewrite(mail, &mail.message)?;
        }
    }
    Ok(counted(queue.worker, lost.len(), "that vanished from its worktree"))
}

fn duplicates(tx: &mut Tx, Patient { queue, .. }: &Patient) -> Result<Option<String>> {
    let live: Vec<_> = queue.claim.items.iter().chain(&queue.inbox).filter(|mail| mail.defect().is_none()).collect();
    let finished = tx.mailroom().completed_among(queue.worker, &live)?;
    let mut repeats: Vec<_> = queue.echoes.iter().collect();
    let mut seen = HashSet::new();
    for mail in live {
        if finished.contains(&mail.key) {
            tx.write_off(queue.worker, mail);
            repeats.push(mail);
        } else if !seen.insert(&mail.key) {
            repeats.push(mail);
        }
    }
    for mail in &repeats {
        tx.withdraw_duplicate(mail)?;
    }
    Ok(counted(queue.worker, repeats.len(), "that it got twice"))
}

fn forwarded(tx: &mut Tx, Patient { queue, .. }: &Patient) -> Result<Option<String>> {
    let Queue { worker, claim, .. } = queue;
    let tasks = claim.tasks();
    let (Some(claimed), Some(task), None) = (claim.since(), tasks.first(), claim.ambiguity()) else { return Ok(None) };
    // Our helpers hand on and close a claim in one step, and list each of their claims in the state.
    if !tx.state.of(worker).claim.is_empty() {
        return Ok(None);
    }
    let mailroom = tx.mailroom();
    let sent = [mailroom.outbox()?, mailroom.held()?, mailroom.sent(worker)?].concat();
    let closes = |Mail { message, .. }: &Mail| {
        swarmforge::may_have_left_claim_open(message)
            && message.is_from(&worker.role.name)
            && message.carries(task)
            && message.stamps.created > Some(claimed)
    };
    if !sent.iter().any(closes) {
        return Ok(None);
    }
    claims::close(tx, worker, &claim.items, ClosedBy::Handoff)?;
    Ok(Some(format!("{} has handed {} on and still holds it", worker.name, task.name)))
}

/// Keeps what was claimed first, in the shape of the role's mode, and returns the rest to the inbox.
fn misfit(tx: &mut Tx, Patient { queue, .. }: &Patient) -> Result<Option<String>> {
    let Queue { worker, claim, .. } = queue;
    let Some(misfit) = claim.misfit(worker.role.receive) else { return Ok(None) };
    let first = claim.items.iter().min_by_key(|mail| mail.since());
    let home = match (worker.role.receive, first.and_then(|first| first.batch.clone())) {
        (Receive::Batch, Some(batch)) => Some(batch),
        _ => tx.new_batch(worker),
    };
    for mail in &claim.items {
        let is_first = first.is_some_and(|first| first.path == mail.path);
        if is_first && mail.batch != home {
            tx.move_mail(mail, Destination::Claim(worker, home.as_deref()))?;
        } else if !is_first && (home.is_none() || mail.batch != home) {
            let mut unclaimed = mail.message.clone();
            unclaimed.stamps.claimed = None;
            tx.move_changed(mail, Destination::Inbox(worker), &unclaimed)?;
        }
    }
    for batch in &claim.batches {
        tx.remove_batch_if_empty(batch)?;
    }
    Ok(Some(format!("{} cannot go on: {misfit}", worker.name)))
}

/// SwarmForge moves a message before it stamps it, so a crash between the two leaves the sender's base on it.
fn unstamped(tx: &mut Tx, Patient { queue, head }: &Patient) -> Result<Option<String>> {
    let is_unstamped = |mail: &&Mail| mail.condition == Condition::Whole && mail.message.stamps.claimed.is_none();
    let unstamped: Vec<_> = queue.claim.items.iter().filter(is_unstamped).collect();
    for mail in &unstamped {
        let mut message = mail.message.clone();
        message.stamps.claimed = Some(tx.now);
        message.base = head.map(CommitRef::abbreviated);
        tx.rewrite(mail, &message)?;
    }
    Ok(counted(queue.worker, unstamped.len(), "in process that was never marked as claimed"))
}
