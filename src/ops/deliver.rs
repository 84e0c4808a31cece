//! The delivery pass, which `ready_for_next` and `handoffd` both run.

use std::path::Path;

use super::{begin, delegation, post, tasks};
use crate::error::{Error, Result};
use crate::format::message::{Hold, Route};
use crate::format::payload;
use crate::format::roster::{Propagation, Receive, Seat};
use crate::format::settings::Flow;
use crate::model::ids::{CommitId, RoleName, Task};
use crate::store::Tx;
use crate::store::journal::Event;
use crate::store::queue::{self, Folder, Mail};
use crate::store::state::NoticeKind;
use crate::views::{Project, mailbox};
use crate::{text, time};

/// Who runs the pass.
#[derive(Clone, Copy)]
pub(crate) enum Courier<'a> {
    /// A helper, which may be in a sandbox. What it may not write it leaves; but its own mail it must be able to.
    Helper(&'a Seat),
    /// A command of the operator's, which leaves what it may not write.
    Operator,
    /// Nobody has more rights, so what it may not write has failed.
    Daemon,
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// Each as the file's name and the recipient.
    pub(crate) delivered: Vec<(String, String)>,
    pub(crate) held: Vec<String>,
    /// Each as the file's name and the reason.
    pub(crate) failed: Vec<(String, String)>,
}

pub(crate) fn pass(project: &Project, courier: Courier) -> Result<Report> {
    pass_within(&mut begin(project)?, project, courier)
}

/// Commits one transaction for each recipient of each message, under the caller's lock.
pub(super) fn pass_within(tx: &mut Tx, project: &Project, courier: Courier) -> Result<Report> {
    let mut report = Report::default();
    let outbox = mailbox::outbox(project)?;
    pin(project, outbox.iter().chain(&mailbox::held(project)?));
    for mail in &outbox {
        let Err(error) = deliver(tx, project, courier, mail, &mut report) else { continue };
        tx.discard();
        if error.is_disk_full() || error.is_denied() {
            return Err(error);
        }
        match fail(tx, mail, &error.message()) {
            Err(error) if !error.is_denied() => return Err(error),
            Err(_) => {}
            Ok(()) => report.failed.push((mail.name(), error.message())),
        }
    }
    Ok(report)
}

/// Sets a message aside, in a transaction of its own.
pub(super) fn fail(tx: &mut Tx, mail: &Mail, reason: &str) -> Result<()> {
    tx.fail(mail, reason);
    tx.log(Event::new("failed", mail.message.sender()).message(&mail.message).id(mail.id()).detail(reason));
    tx.commit()
}

/// Pins what a sandboxed sender could not. Failing again does no harm while the sender's branch has the commit.
pub(super) fn pin<'m>(project: &Project, all: impl Iterator<Item = &'m Mail>) {
    let repo = project.repo();
    for mail in all {
        let mut roles =
            [post::roles_in(project, &mail.message, "to"), post::roles_in(project, &mail.message, post::COPIES)]
                .concat();
        roles.retain(|role| !project.store.was_delivered(role, mail));
        let commit = mail.message.commit().filter(|_| !roles.is_empty());
        if let Some(commit) = commit.and_then(|name| CommitId::parse(name).or_else(|| repo.resolve(name).ok()?)) {
            let _ = repo.pin(&commit, &roles);
        }
    }
}

pub(super) fn recipients<'p>(project: &'p Project, mail: &Mail) -> Result<Vec<&'p Seat>> {
    if let Some(why) = &mail.broken {
        return Err(Error::failed(format!("unreadable message: {why}")));
    }
    let seats: Vec<_> = mail.message.list("to").into_iter().map(|name| project.seat(name)).collect::<Result<_>>()?;
    if seats.is_empty() { Err(Error::failed("the message has no 'to' header")) } else { Ok(seats) }
}

/// Commits what is planned. Returns false if this process may not, and leaves it to one that may.
fn commit_or_leave(tx: &mut Tx, planned: Result<()>, may_leave: bool) -> Result<bool> {
    let result = planned.and_then(|()| tx.commit());
    tx.discard();
    match result {
        Err(error) if error.is_denied() && may_leave => Ok(false),
        result => result.map(|()| true),
    }
}

fn deliver(tx: &mut Tx, project: &Project, courier: Courier, mail: &Mail, report: &mut Report) -> Result<()> {
    let seats = recipients(project, mail)?;
    if mailbox::awaits_hold(project, &mail.message) {
        tx.move_to(mail, &Folder::Held.of(project.root()));
        tx.log(Event::new("held", mail.message.sender()).message(&mail.message).detail(Hold::Approval.word()));
        return commit_or_leave(tx, Ok(()), true).map(|held| report.held.extend(held.then(|| mail.name())));
    }
    let mut is_complete = true;
    let mut undeliverable = None;
    for seat in &seats {
        if has_it(project, seat, mail) {
            continue;
        }
        let is_first = !seats.iter().any(|other| project.store.was_delivered(&other.role, mail));
        let planned = if is_first { move_cards(tx, project, mail, seats[0]) } else { Ok(()) };
        let planned = planned.and_then(|()| hand_over(tx, project, mail, seat));
        let is_own = matches!(courier, Courier::Helper(own) if own.role == seat.role);
        match commit_or_leave(tx, planned, !is_own && !matches!(courier, Courier::Daemon)) {
            Ok(true) => report.delivered.push((mail.name(), seat.role.to_string())),
            Ok(false) => is_complete = false,
            Err(error) if error.is_disk_full() || (is_own && error.is_denied()) => return Err(error),
            // One recipient's broken inbox must not keep the message from the others.
            Err(error) => {
                undeliverable = Some(Error::failed(format!("not delivered to {}: {}", seat.role, error.message())))
            }
        }
    }
    match undeliverable {
        _ if !is_complete => Ok(()),
        Some(error) => Err(error),
        None => file_as_sent(tx, project, mail, courier),
    }
}

fn file_as_sent(tx: &mut Tx, project: &Project, mail: &Mail, courier: Courier) -> Result<()> {
    let mut file_in = |worktree: &Path, may_leave| {
        tx.move_to(mail, &Folder::Sent.of(worktree));
        commit_or_leave(tx, Ok(()), may_leave)
    };
    let home = project.roster.find(mail.message.sender()).map_or(project.root(), |seat| &seat.path);
    // Everybody has the message, so a fault in the sender's folder is no reason to fail it.
    match file_in(home, !matches!(courier, Courier::Daemon)) {
        Err(error) if !error.is_disk_full() => file_in(project.root(), true).map(drop),
        filed => filed.map(drop),
    }
}

/// Whether the role has had this message, at any stage. SwarmForge's deliveries left no receipts.
fn has_it(project: &Project, seat: &Seat, mail: &Mail) -> bool {
    let is_copy = |other: &Mail| {
        other.is_copy_of(mail) && other.message.get("recipient").is_none_or(|name| name == seat.role.as_str())
    };
    let in_dir = |dir: &Path| Mail::read(&dir.join(mail.name())).is_some_and(|other| is_copy(&other));
    let in_batches =
        |folder: Folder| queue::batches(&folder.of(&seat.path)).unwrap_or_default().iter().any(|batch| in_dir(batch));
    let may_be_swarmforges = seat.receive == Receive::Batch && mail.message.is_git() && mail.message.route().is_none();
    project.store.was_delivered(&seat.role, mail)
        || [Folder::New, Folder::InProcess, Folder::Completed].iter().any(|folder| in_dir(&folder.of(&seat.path)))
        || in_batches(Folder::InProcess)
        || (may_be_swarmforges && in_batches(Folder::Completed))
}

fn hand_over(tx: &mut Tx, project: &Project, mail: &Mail, seat: &Seat) -> Result<()> {
    let mut copy = mail.message.clone();
    copy.set("recipient", &seat.role).set("enqueued_at", time::iso(tx.now)).sort_headers();
    tx.log(Event::stage("delivered", &seat.role, &copy).detail(format!("from {}", copy.sender())));

    // A delegator's note is about work that the role holds, so it must not wait behind that work.
    let mut about = None;
    if !copy.is_git() && copy.task().is_none() {
        for open in tx
            .state()?
            .delegations
            .iter()
            .filter(|open| open.from.as_str() == copy.sender() && open.to == seat.role && !open.returned)
        {
            let mail = [mailbox::work(project, seat)?.items, mailbox::inbox(project, seat)?].concat();
            about = about.or(mail.iter().any(|mail| mail.message.carries(&open.task)).then(|| open.task.clone()));
        }
    }
    if let Some(task) = &about {
        let said = copy.body.strip_prefix(payload::OPENING).unwrap_or(&copy.body).trim();
        tx.tell(
            &seat.role,
            NoticeKind::Note,
            format!("{said}\n(from {}, about {})", copy.sender(), task.name),
            Some(task),
        )?;
    }
    tx.deliver(seat, if about.is_some() { Folder::Completed } else { Folder::New }, &mail.name(), &copy);
    if copy.route() == Some(Route::Rework) {
        let position = |role: &RoleName| project.roster.position(role);
        delegation::close(tx, project, |open| {
            copy.carries(&open.task) && position(&open.from) >= position(&seat.role)
        })?;
    }
    delegation::open(tx, project, &copy, &seat.role)
}

fn move_cards(tx: &mut Tx, project: &Project, mail: &Mail, first: &Seat) -> Result<()> {
    let message = &mail.message;
    let last = project
        .roster
        .find(message.sender())
        .filter(|seat| project.roster.is_last(&seat.role) && project.settings.flow == Flow::Pipeline);
    let mut carried = message.tasks();
    match (message.route(), last) {
        _ if !message.is_git() => return Ok(()),
        (Some(Route::Terminal), _) => {}
        (None, Some(last)) => carried.extend(left_in_lane(tx, last)?),
        _ if message.is_merge_only() => return Ok(()),
        _ => {
            let now = tx.now;
            for task in &carried {
                if let Some(card) = tx.board()?.find_mut(task).filter(|card| !card.is_done()) {
                    card.move_to(first.role.as_str(), now);
                }
            }
            return Ok(());
        }
    }
    let commit =
        message.commit().and_then(|name| CommitId::parse(name).or_else(|| project.repo().resolve(name).ok()?));
    carried.iter().try_for_each(|task| tasks::finish(tx, project, task, message.sender(), commit.as_ref()))?;
    let master = project.roster.master();
    let is_left_out =
        message.route().is_none() && !mailbox::is_addressed_to(message, master) && !mailbox::is_from(mail, master);
    let has_copies = last.is_some_and(|last| last.propagation == Propagation::BackAll);
    if let Some(commit) = commit.filter(|_| is_left_out && !has_copies) {
        let mut copy = post::merge_only(message.sender(), &master.role, &commit);
        copy.set_tasks(&message.tasks());
        post::post(tx, project, Folder::Outbox, copy);
    }
    Ok(())
}

/// SwarmForge's handoff names one task of a batch. The others are those whose mail the last role has taken.
fn left_in_lane(tx: &mut Tx, last: &Seat) -> Result<Vec<Task>> {
    let in_lane = tx.board()?.cards.iter().filter(|card| text::same_name(&card.lane, last.role.as_str()));
    let mut tasks: Vec<_> = in_lane.map(|card| card.task.clone()).collect();
    if !tasks.is_empty() {
        let taken = [Folder::Completed, Folder::InProcess]
            .map(|folder| queue::list_deep(&folder.of(&last.path)).unwrap_or_default())
            .concat();
        tasks.retain(|task| taken.iter().any(|mail| mail.message.carries(task)));
    }
    Ok(tasks)
}
