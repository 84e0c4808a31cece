//! Mending queues that SwarmForge, a hand edit or `git clean` left broken.

use super::{Examination, Health};
use crate::error::Result;
use crate::format::roster::{Receive, Seat};
use crate::git::Repo;
use crate::model::ids::OPERATOR;
use crate::ops::{begin, decide, finish, withdraw};
use crate::store::Tx;
use crate::store::journal::Event;
use crate::store::queue::{self, Folder, Mail};
use crate::views::mailbox::{self, Work};
use crate::views::snapshot::{Queue, Snapshot};
use crate::views::{Project, attention};
use crate::{text, time};

/// Plans the mending of one fault, and says what the fault is.
type Mend = fn(&mut Tx, &Project, &Queue) -> Result<Option<String>>;

/// In this order, since each may leave work for the next.
const MENDS: [Mend; 6] = [unreadable, lost, duplicates, forwarded, misfit, unstamped];

pub(super) fn examine(exam: &mut Examination) -> Result<()> {
    let project = exam.project;
    if !exam.fix && !project.store.unfinished()?.is_empty() {
        return Ok(());
    }
    // Looking and mending share their code: a look plans the same transaction, and drops it.
    let mut tx = if exam.fix { begin(project)? } else { project.store.begin()? };
    let mut settle = |tx: &mut Tx, fault: Option<String>| {
        if let Some(fault) = fault {
            tx.log(Event::new("mended", OPERATOR).detail(&fault));
            exam.found("queues", fault, || tx.commit());
        }
        tx.discard();
    };
    for seat in project.roster.seats() {
        for mend in MENDS {
            let fault = mend(&mut tx, project, &Queue::read(project, seat)?)?;
            settle(&mut tx, fault);
        }
    }
    let snapshot = Snapshot::under_lock(project)?;
    for held in &snapshot.held {
        let sent = project
            .roster
            .find(held.message.sender())
            .and_then(|seat| Mail::read(&Folder::Sent.of(&seat.path).join(held.name())));
        if snapshot.outbox.iter().chain(&sent).any(|other| other.is_copy_of(held)) {
            withdraw::file_away(&mut tx, project, held);
            settle(&mut tx, Some(format!("{} is approved and still held", held.stem())));
        }
    }
    for card in attention::stranded(&Snapshot::under_lock(project)?) {
        decide::revive(
            &mut tx,
            project,
            project.roster.find(&card.lane).unwrap_or(project.roster.master()),
            &card.task,
        )?;
        settle(&mut tx, Some(format!("no message carries the card {} in the lane of {}", card.task.name, card.lane)));
    }
    if !snapshot.failed.is_empty() {
        let detail =
            format!("failed/ holds {} for you to retry or skip", text::count(snapshot.failed.len(), "message"));
        exam.report("queues", Health::Note, detail, Some("swarmctl attention".into()));
    }
    Ok(())
}

fn counted(seat: &Seat, count: usize, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} has {} {what}", seat.role, text::count(count, "message")))
}

fn unreadable(tx: &mut Tx, _: &Project, queue: &Queue) -> Result<Option<String>> {
    let broken: Vec<_> =
        queue.inbox.iter().chain(&queue.work.items).filter_map(|mail| Some((mail, mail.broken.as_ref()?))).collect();
    for (mail, why) in &broken {
        tx.fail(mail, &format!("unreadable message in the inbox of {}: {why}", queue.seat.role));
    }
    Ok(counted(queue.seat, broken.len(), "that cannot be read"))
}

fn completed(seat: &Seat) -> Result<Vec<Mail>> {
    let mut all = queue::list_deep(&Folder::Completed.of(&seat.path))?;
    all.retain(|mail| mail.message.get("recipient").is_none_or(|name| name == seat.role.as_str()));
    Ok(all)
}

fn lost(tx: &mut Tx, project: &Project, queue: &Queue) -> Result<Option<String>> {
    let elsewhere = if queue.lost.is_empty() {
        Vec::new()
    } else {
        [completed(queue.seat)?, queue::list(&Folder::Failed.of(project.root()))?].concat()
    };
    for receipt in &queue.lost {
        // Somebody may have finished it, or set it aside, by moving the file.
        match elsewhere
            .iter()
            .find(|mail| mail.message.fingerprint(&mail.name()) == receipt.message.fingerprint(&receipt.name))
        {
            Some(moved) => tx.close_receipt(&queue.seat.role, moved),
            None => drop(tx.deliver(queue.seat, Folder::New, &receipt.name, &receipt.message)),
        }
    }
    Ok(counted(queue.seat, queue.lost.len(), "that vanished from its worktree"))
}

fn duplicates(tx: &mut Tx, project: &Project, queue: &Queue) -> Result<Option<String>> {
    let live: Vec<_> = queue.work.items.iter().chain(&queue.inbox).filter(|mail| mail.broken.is_none()).collect();
    let past = if live.is_empty() { Vec::new() } else { completed(queue.seat)? };
    let is_repeat = |(index, mail): &(usize, &&Mail)| {
        past.iter().chain(live[..*index].iter().copied()).any(|first| first.is_copy_of(mail))
    };
    let repeats: Vec<_> = live.iter().enumerate().filter(is_repeat).map(|(_, mail)| *mail).collect();
    for mail in &repeats {
        withdraw::file_away(tx, project, mail);
        if past.iter().any(|first| first.is_copy_of(mail)) {
            tx.close_receipt(&queue.seat.role, mail);
        }
    }
    Ok(counted(queue.seat, repeats.len(), "that it got twice"))
}

/// SwarmForge queues a handoff and closes the task in two steps, and may have died between them.
fn forwarded(tx: &mut Tx, project: &Project, queue: &Queue) -> Result<Option<String>> {
    let (Queue { seat, work, .. }, tasks) = (queue, queue.work.tasks());
    let (Some(claimed), Some(task), None) = (work.claimed_at(), tasks.first(), work.ambiguity()) else {
        return Ok(None);
    };
    let sent =
        [mailbox::outbox(project)?, mailbox::held(project)?, queue::list(&Folder::Sent.of(&seat.path))?].concat();
    let closes = |mail: &Mail| {
        let is_swarmforges = mail.message.is_git() && mail.message.route().is_none();
        is_swarmforges
            && mailbox::is_from(mail, seat)
            && mail.message.carries(task)
            && mail.message.time("created_at") > Some(claimed)
    };
    if !sent.iter().any(closes) {
        return Ok(None);
    }
    finish::close(tx, seat, work, Some("your handoff closed it"))?;
    Ok(Some(format!("{} has handed {} on and still holds it", seat.role, task.name)))
}

/// Keeps what was claimed first, in the shape of the role's mode, and returns the rest to the inbox.
fn misfit(tx: &mut Tx, _: &Project, queue: &Queue) -> Result<Option<String>> {
    let Queue { seat, work: Work { items, batches }, .. } = queue;
    let Some(misfit) = queue.work.misfit(seat.receive) else { return Ok(None) };
    let first = items.iter().min_by_key(|mail| mail.time("dequeued_at"));
    let home = match (seat.receive, first.and_then(Mail::batch)) {
        (Receive::Batch, Some(batch)) => batch.to_owned(),
        (Receive::Batch, None) => tx.new_batch(&seat.path),
        _ => Folder::InProcess.of(&seat.path),
    };
    for mail in items {
        let stays = first
            .is_some_and(|first| first.path == mail.path || (mail.batch().is_some() && mail.batch() == Some(&home)));
        if !stays {
            tx.move_as(mail, &Folder::New.of(&seat.path), mail.message.clone().unset(&["dequeued_at"]));
        } else if mail.path.parent() != Some(&home) {
            tx.move_to(mail, &home);
        }
    }
    batches.iter().filter(|batch| **batch != home).for_each(|batch| tx.remove_batch(&seat.path, batch));
    Ok(Some(format!("{} cannot go on: {}", seat.role, misfit.describe())))
}

/// SwarmForge moves a message before it stamps it, so a crash between the two leaves the sender's base on it.
fn unstamped(tx: &mut Tx, _: &Project, queue: &Queue) -> Result<Option<String>> {
    let unstamped: Vec<_> = queue
        .work
        .items
        .iter()
        .filter(|mail| mail.broken.is_none() && mail.message.get("dequeued_at").is_none())
        .collect();
    for mail in &unstamped {
        let mut message = mail.message.clone();
        message.set("dequeued_at", time::iso(tx.now)).unset(&["task_base_commit"]);
        if let Ok(Some(head)) = Repo::at(&queue.seat.path).head() {
            message.set("task_base_commit", head.short());
        }
        tx.rewrite(mail, &message);
    }
    Ok(counted(queue.seat, unstamped.len(), "in process that was never marked as claimed"))
}
