//! Making a host's state what the hub's orders say. Doing it twice changes nothing more.

use super::wire::{Assignment, Orders, WorkerOrders};
use crate::error::{Error, Result, tolerate};
use crate::format::message;
use crate::model::event::{Event, EventKind};
use crate::model::letter::{Deed, Letter};
use crate::model::notice::Notice;
use crate::model::request::Topic;
use crate::model::team::Worker;
use crate::ops::claims::{self, ClosedBy};
use crate::ops::{launch, transact, workspace};
use crate::store::mailroom::moves::Destination;
use crate::store::mailroom::read::Mailbox;
use crate::store::tx::Tx;
use crate::views::panes;
use crate::views::project::Project;
use crate::views::trunk::HUBS_TRUNK;

/// Takes in the commits that come with the orders.
pub(super) fn take_commits(project: &Project, orders: &Orders, bundle: &[u8]) -> Result<()> {
    let repo = project.repo();
    repo.unbundle(bundle, &orders.commits)?;
    orders.trunk.iter().try_for_each(|trunk| repo.keep(HUBS_TRUNK, trunk).map(drop))
}

pub(super) fn carry_out(project: &Project, orders: &Orders) -> Result<()> {
    let none = WorkerOrders::default();
    let mut stopped = Vec::new();
    let mut restarted = Vec::new();
    transact::change(project, |tx| {
        let waiting = take_receipts(tx, orders)?;
        tx.replace_tasks(&orders.tasks)?;
        tx.state.delegations.clone_from(&orders.delegations);
        tx.state.allowances.clone_from(&orders.allowances);
        tx.state.anchors.clone_from(&orders.anchors);
        close_answered_questions(tx, orders, &waiting)?;
        let wanted_of = |worker: &Worker| orders.workers.get(&worker.name).unwrap_or(&none);
        // This comes first, since mail that goes from one worker here to another has one receipt for both.
        for worker in project.team.workspace_owners() {
            if wanted_of(worker).claim.as_ref().is_none_or(|claim| claim.number != tx.state.of(worker).remote.claim)
                && take_away(tx, worker)?
            {
                stopped.push(worker);
            }
        }
        for worker in project.team.workspace_owners() {
            let wanted = wanted_of(worker);
            if let Some(claim) = &wanted.claim {
                give(tx, worker, claim, &waiting)?;
            }
            pass_on_notices(tx, worker, &wanted.notices);
            let own = tx.state.of_mut(worker);
            own.paused = wanted.paused;
            if std::mem::replace(&mut own.remote.restart, wanted.restart) != wanted.restart && wanted.restart.is_some()
            {
                restarted.push(worker);
            }
        }
        Ok(())
    })?;
    let log = |line: &str| project.log_daemon(line);
    for worker in stopped {
        tolerate(workspace::abandon(project, worker, &log), "drop the merge of work that was taken away");
    }
    for worker in restarted {
        if let Err(error) = restart(project, worker) {
            log(&format!("error {} could not be restarted: {}", worker.name, error.message()));
        }
    }
    Ok(())
}

/// Drops the letters that the hub has stored, and returns the others.
fn take_receipts(tx: &mut Tx, orders: &Orders) -> Result<Vec<Letter>> {
    tx.change_membership(|membership| {
        membership.seen = orders.version;
        // A machine that has gone back to a snapshot must not use a number again.
        membership.letters = membership.letters.max(orders.receipts.letters);
    })?;
    let mut letters = tx.store().letters()?;
    for stored in letters.extract_if(.., |letter| letter.number <= orders.receipts.letters) {
        tx.drop_letter(&stored);
    }
    Ok(letters)
}

/// The answer itself comes as a notice.
fn close_answered_questions(tx: &mut Tx, orders: &Orders, waiting: &[Letter]) -> Result<()> {
    for mut question in tx.store().pending_requests(Topic::Question)? {
        let is_on_its_way = |letter: &Letter| matches!(&letter.deed, Deed::Question { id, .. } if *id == question.id);
        if !orders.questions.contains(&question.id) && !waiting.iter().any(is_on_its_way) {
            question.answer("Settled at the hub.", tx.now);
            tx.put_request(&question);
        }
    }
    Ok(())
}

/// Takes from the worker what it holds or has been given. Returns whether it had begun. Its next claim saves its work.
pub(super) fn take_away(tx: &mut Tx, worker: &Worker) -> Result<bool> {
    let Mailbox { claim, inbox: given, echoes } = tx.mailroom().mailbox(worker)?;
    for echo in &echoes {
        tx.withdraw_duplicate(echo)?;
    }
    if !claim.items.is_empty() {
        claims::close(tx, worker, &claim.items, ClosedBy::Withdrawal)?;
    }
    for mail in &given {
        tx.move_mail(mail, Destination::Withdrawn)?;
    }
    for mail in claim.items.iter().chain(&given) {
        tx.log(Event::new(EventKind::Withdrawn, &worker.name).message(&mail.message).detail("it is the hub's again"));
        tx.state.of_mut(worker).switch_failure = None;
    }
    Ok(!claim.items.is_empty())
}

/// Puts the mail into the worker's inbox, unless the worker has it, or its result is on the way.
fn give(tx: &mut Tx, worker: &Worker, claim: &Assignment, waiting: &[Letter]) -> Result<()> {
    let ends_it =
        |letter: &Letter| letter.is_result() && letter.claim.as_ref().is_some_and(|own| own.number == claim.number);
    let mailbox = tx.mailroom().mailbox(worker)?;
    if !mailbox.claim.is_empty() || !mailbox.inbox.is_empty() || waiting.iter().any(ends_it) {
        return Ok(());
    }
    let mut message = message::parse(&claim.message).map_err(|why| Error::refused(format!("its mail is {why}")))?;
    message.stamps.claimed = None;
    message.stamps.delivered = Some(tx.now);
    tx.assign(worker, &claim.stem, &message)?;
    tx.log(Event::step(EventKind::Delivered, &worker.name, &message).detail(format!("claim {}", claim.number)));
    tx.state.of_mut(worker).remote.claim = claim.number;
    // The gates here must judge those commits again, as the hub's will.
    for own in tx.state.workers.values_mut() {
        own.settled.retain(|commit| Some(commit) != claim.refused.as_ref());
    }
    Ok(())
}

/// Gives the worker each of the hub's notices once, and takes back those that the hub no longer has.
fn pass_on_notices(tx: &mut Tx, worker: &Worker, notices: &[Notice]) {
    let own = tx.state.of_mut(worker);
    let keys = notices.iter().map(Notice::key).collect();
    let given = std::mem::replace(&mut own.remote.given, keys);
    own.notices.retain(|notice| own.remote.given.contains(&notice.key()));
    own.notices.extend(notices.iter().filter(|notice| !given.contains(&notice.key())).cloned());
}

fn restart(project: &Project, worker: &Worker) -> Result<()> {
    let store = &project.store;
    if !store.is_up() {
        return Err(Error::failed("no agents are started on this host"));
    }
    launch::clear_last_task(project, worker, &|line| project.log_daemon(line));
    let _lock = store.lock_panes()?;
    launch::start_again(project, &panes::tmux(store), worker)
}
