//! Giving a host's letter its effect, in one transaction with its receipt. The commands that an agent at the hub would run
//! do the work, so the same rules hold.

use crate::commands::{ask, done, reply, send};
use crate::error::{Cause, Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{self, CommitId, RoleName};
use crate::model::letter::{Deed, Letter, Receipt};
use crate::model::message::Message;
use crate::model::notice::{AlertKind, Notice, NoticeKind};
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::ops::claims::{self, ClosedBy};
use crate::ops::{requeue, transact};
use crate::store::mailroom::read::Mailroom;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// With this many results refused in a row, a task waits for the operator.
const MAX_REFUSALS: u32 = 3;

struct Intake<'a> {
    project: &'a Project,
    receipt: &'a Receipt<'a>,
    letter: &'a Letter,
    /// The commit of a result, if it has arrived.
    commit: Option<&'a CommitId>,
    /// Why it has not.
    fault: Option<&'a str>,
}

/// `fault` says why its commits have not come.
pub(super) fn take(project: &Project, receipt: &Receipt, letter: &Letter, fault: Option<&str>) -> Result<()> {
    let commit = if fault.is_none() { letter.work().map(|work| &work.head) } else { None };
    let intake = Intake { project, receipt, letter, commit, fault };
    let worker = project.team.workers_on(receipt.host).find(|worker| worker.name == letter.worker);
    let Some(worker) = worker else { return intake.set_aside() };
    let is_current = transact::look(project, |mailroom| intake.is_current(mailroom, worker))?;
    let log = |line: &str| project.log_daemon(line);
    let outcome = match (&letter.deed, fault) {
        (Deed::Handoff(_) | Deed::Done { .. } | Deed::Question { .. }, _) if !is_current && letter.claim.is_some() => {
            return intake.set_aside();
        }
        (Deed::Handoff(_) | Deed::Done { .. }, _) if letter.claim.is_none() => return intake.set_aside(),
        (Deed::Handoff(_) | Deed::Done { .. }, Some(why)) => Err(Error::refused(why)),
        (Deed::Done { work: None, .. }, None) if letter.task().is_some() => Err(Error::refused("it names no commit")),
        (Deed::Handoff(handoff), None) => send::relayed::handoff(project, worker, receipt, handoff, &log),
        (Deed::Done { force, .. }, None) => done::relayed(project, worker, receipt, commit, force.as_deref(), &log),
        (Deed::Note(note), _) => send::relayed::note(project, worker, receipt, note, &log),
        (Deed::Question { id, text }, _) => intake.change(|tx| ask::put(project, tx, worker, Some(id), text).map(drop)),
        (Deed::Reply { id, text }, _) => {
            intake.change(|tx| reply::record(project, tx, Actor::Worker(worker), id, text))
        }
    };
    match outcome {
        // It has taken effect, and only what follows on that has failed.
        Err(error) if intake.has_receipt()? => {
            log(&format!("error {}", error.message()));
            Ok(())
        }
        // The fault may be the hub's and may pass, so the host sends the letter again.
        Err(error) if error.is_storage_fault() => Err(error),
        Err(error) if matches!(error.cause, Cause::Failed(_)) && letter.is_result() => Err(error),
        Err(error) if letter.is_result() => intake.send_back(worker, &error),
        Err(error) => intake.change(|tx| {
            let text = format!("the hub has refused what you last sent: {}", error.message());
            tx.tell(worker, Notice::new(NoticeKind::Note, text, tx.now));
            Ok(())
        }),
        Ok(()) => Ok(()),
    }
}

impl Intake<'_> {
    fn change(&self, change: impl FnOnce(&mut Tx) -> Result<()>) -> Result<()> {
        transact::change(self.project, |tx| change(tx).and_then(|()| tx.take_letter(self.receipt)))
    }

    fn has_receipt(&self) -> Result<bool> {
        let roll = transact::look(self.project, |mailroom| mailroom.store().roll())?;
        Ok(roll.hosts.get(self.receipt.host).is_some_and(|host| host.letters >= self.receipt.number))
    }

    /// Whether the worker still has the claim during which it wrote the letter.
    fn is_current(&self, mailroom: &Mailroom, worker: &Worker) -> Result<bool> {
        Ok(mailroom.claim(worker)?.numbered(mailroom.state()?.of(worker).remote.claim) == self.letter.claim)
    }

    /// Keeps the result's commit under a ref, and returns a sentence on that.
    fn save(&self, folder: &str) -> Result<String> {
        let Some(commit) = self.commit else { return Ok(String::new()) };
        let task = ids::slug(self.letter.task().map_or("", |task| task.name.as_str()));
        let saved = self.project.repo().keep(&format!("{folder}/{task:.80}/{commit}"), commit)?;
        Ok(format!(" Its commits are saved as {saved}"))
    }

    /// For a letter whose claim has ended. A result is saved and reported, and words are dropped.
    fn set_aside(&self) -> Result<()> {
        let task = match self.letter.task() {
            Some(task) if self.letter.is_result() => task,
            _ => return self.change(|_| Ok(())),
        };
        let saved = self.fault.map_or_else(
            || self.save("late"),
            |why| Ok(format!(" Its commits have not come: {}", text::excerpt(why, 600))),
        )?;
        let worker = text::excerpt(self.letter.worker.as_str(), 100);
        let name = text::excerpt(task.name.as_str(), 100);
        let summary = format!(
            "{worker} has sent a result for {name} after it had lost that task, and it takes no effect.{saved}"
        );
        self.change(|tx| {
            tx.alert(AlertKind::LateResult, &RoleName::as_written(&worker), Some(task), summary);
            Ok(())
        })
    }

    /// Queues the task of a refused result for its role again.
    fn send_back(&self, worker: &Worker, error: &Error) -> Result<()> {
        // The operator may have taken the task away while it was judged.
        if !transact::look(self.project, |mailroom| self.is_current(mailroom, worker))? {
            return self.set_aside();
        }
        let saved = self.save("refused")?;
        let reason = error.message();
        let reason = &reason[..reason.floor_char_boundary(4000)];
        self.change(|tx| {
            let Some(mail) = tx.mailroom().claim(worker)?.items.pop() else { return Ok(()) };
            let event = Event::new(EventKind::ResultRefused, &worker.name).message(&mail.message);
            tx.log(event.commit(self.commit).detail(format!("{}.{saved}", text::excerpt(reason, 1000))));
            let refuse = Transition::RefuseResult { reason: reason.to_owned(), commit: self.commit.cloned() };
            let task = mail.message.tasks.first().map(|task| tx.apply(task, refuse)).transpose()?;
            let count = task.and_then(|task| Some(task.record().comeback.refused.as_ref()?.count));
            if count.is_some_and(|count| count < MAX_REFUSALS) {
                return requeue::for_role(self.project, tx, worker, &mail, Vec::new(), None).map(drop);
            }
            let mut message =
                Message { recipient: Some(worker.role.name.clone()), start: None, ..mail.message.clone() };
            message.stamps.claimed = None;
            tx.fail(&mail, &message, &format!("the hub refuses what {} sends for it: {reason}", worker.name))?;
            claims::after_loss(tx, worker, ClosedBy::Withdrawal)
        })
    }
}
