//! Closing a claim, which a send, `done_with_current` and a cancel all do.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::transact;
use crate::error::{Error, Result, tolerate};
use crate::model::claim::Claim;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, Priority};
use crate::model::mail::Mail;
use crate::model::notice::Notice;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::views::project::Project;
use crate::views::{fresh, mailbox};

/// What closes a claim.
#[derive(Clone, Copy)]
pub(crate) enum ClosedBy {
    Done,
    Handoff,
    /// A cancel, a recall or a skip.
    Withdrawal,
}

impl ClosedBy {
    /// What a later `done_with_current` is told, since it finds nothing to close.
    fn explanation(self) -> Option<&'static str> {
        match self {
            Self::Done => None,
            Self::Handoff => Some("your handoff closed it"),
            Self::Withdrawal => Some("it was taken from you"),
        }
    }
}

/// Where a closed claim's files are.
#[derive(Default)]
pub(crate) struct Closed {
    pub(crate) items: Vec<PathBuf>,
    pub(crate) batch: Option<PathBuf>,
}

/// What there is for a worker once its claim is closed.
pub(crate) struct Outlook {
    pub(crate) mail_waits: bool,
    /// An answer, feedback or chat that it has not been shown.
    pub(crate) has_news: bool,
}

/// The claim is closed whatever this finds. If it cannot look, `ready_for_next` will say why.
pub(crate) fn outlook(project: &Project, worker: &Worker) -> Outlook {
    let look = || {
        let _paused = project.store.pause_writers()?;
        let mailroom = project.mailroom();
        let mail_waits = mailbox::mail_waits(project, &mailroom, worker)?;
        let state = mailroom.state()?;
        let has_news = state.of(worker).has_news() && !fresh::awaits_restart(project, state, worker);
        Ok::<_, Error>(Outlook { mail_waits, has_news })
    };
    tolerate(look(), "look for waiting mail").unwrap_or(Outlook { mail_waits: true, has_news: false })
}

/// The state and the worker's claim, as a gate judges them.
pub(crate) fn current(project: &Project, worker: &Worker) -> Result<(State, Claim)> {
    transact::look(project, |mailroom| Ok((mailroom.state()?.clone(), mailroom.claim(worker)?)))
}

/// The claim as it is now, under the lock. The operator may have taken it away since the gate judged it.
pub(crate) fn unchanged(tx: &Tx, worker: &Worker, judged: &Claim) -> Result<Claim> {
    let claim = tx.mailroom().claim(worker)?;
    let essence = |item: &Mail| (item.key.clone(), item.message.tasks.clone(), item.message.stamps.claimed);
    if claim.items.iter().map(essence).eq(judged.items.iter().map(essence)) {
        return Ok(claim);
    }
    Err(Error::refused("the operator changed your current work while this command ran, so nothing was done")
        .hint("Run ready_for_next.sh."))
}

/// Keeps a task with a branch of its own in the worker's hands until it has read what was said about that task. With its
/// next claim the files would be another's, and it would act on the words there.
pub(crate) fn refuse_unread_words(state: &State, worker: &Worker, claim: &Claim) -> Result<()> {
    let is_about_it = |notice: &Notice| !notice.shown && notice.task.as_ref().is_some_and(|task| claim.holds(task));
    if claim.start().is_some() && state.of(worker).notices.iter().any(is_about_it) {
        if !worker.is_here() {
            return Err(Error::refused("word about the task had not reached its worker yet"));
        }
        return Err(Error::refused("there is word about this task that you have not read, so it is still yours")
            .hint("Run ready_for_next.sh, act on what it prints, and then run this command again."));
    }
    Ok(())
}

/// Moves items of a claim to the completed mail.
pub(crate) fn close(tx: &mut Tx, worker: &Worker, items: &[Mail], by: ClosedBy) -> Result<Closed> {
    let mut closed = Closed::default();
    for item in items {
        let mut message = item.message.clone();
        message.stamps.completed = Some(tx.now);
        let completed = tx.move_changed(item, Destination::Completed(worker), &message)?;
        tx.log(Event::step(EventKind::Completed, &worker.name, &message));
        closed.items.push(completed.path);
        closed.batch = completed.batch;
    }
    after_loss(tx, worker, by)?;
    Ok(closed)
}

/// Once items have left a claim: forgets their merge, and if the claim has ended, what the worker has read during it.
pub(crate) fn after_loss(tx: &mut Tx, worker: &Worker, by: ClosedBy) -> Result<()> {
    let has_ended = tx.mailroom().claim(worker)?.items.is_empty();
    let own = tx.state.of_mut(worker);
    own.merge = None;
    if has_ended {
        own.claim.clear();
        own.stints.end(tx.now);
        own.notices.retain(|notice| !notice.is_spent());
        own.closed = by.explanation().map(String::from);
    }
    Ok(())
}

/// Marks HEAD as having passed a gate. A hotfix that no hook saw is used up with it.
pub(crate) fn accept(tx: &mut Tx, worker: &Worker, head: &CommitId, touched: &BTreeSet<String>) {
    let own = tx.state.of_mut(worker);
    own.hotfix.retain(|path| !touched.contains(path));
    own.settle(head);
}

/// That of the most urgent card that is claimed. A task without a card keeps the priority with which it came.
pub(crate) fn priority(project: &Project, claim: &Claim) -> Result<Priority> {
    let mut priorities = Vec::new();
    for message in claim.messages() {
        for task in &message.tasks {
            priorities.push(project.store.record_of(task)?.priority.unwrap_or(message.priority));
        }
    }
    Ok(priorities.into_iter().min().unwrap_or_default())
}
