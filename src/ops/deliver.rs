//! The delivery pass, which `ready_for_next` and `handoffd` both run.

use std::collections::HashMap;
use std::path::Path;

use super::delegation::{self, Audits};
use super::plan;
use super::pool;
use super::subtasks::{self, OnFault};
use super::{ending, post, task_branch, transact};
use crate::error::{Error, Result, tolerate};
use crate::format::{payload, swarmforge};
use crate::git::Repo;
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, RoleName, TaskRef};
use crate::model::mail::Mail;
use crate::model::message::{Hold, Message, Purpose};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::state::State;
use crate::model::team::Actor;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::{Lock, Tx};
use crate::text;
use crate::views::project::Project;

/// Who runs the pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Courier<'a> {
    /// A helper, which may be in a sandbox. What it may not write it leaves; but its own mail it must be able to.
    Helper(&'a Worker),
    /// A command of the operator's, which leaves what it may not write.
    Operator,
    /// Nobody has more rights, so what it may not write has failed.
    Daemon,
}

impl<'a> Courier<'a> {
    /// For a command that the operator or a worker may run.
    pub(crate) fn of(actor: Actor<'a>) -> Self {
        match actor {
            Actor::Operator => Self::Operator,
            Actor::Worker(worker) => Self::Helper(worker),
        }
    }
}

/// What a pass did, a line for each message and recipient.
pub(crate) type Report = Vec<String>;

/// What git has to say about the outbox, gathered before the lock is taken.
struct Groundwork {
    /// By the key of each mail that was looked at: its commit, if it has one that exists.
    commits: HashMap<String, Option<CommitId>>,
    audits: Audits,
}

impl Groundwork {
    fn lay(project: &Project, state: &State, outbox: &[Mail]) -> Self {
        let repo = project.repo();
        let mut commits = HashMap::new();
        for mail in outbox {
            let commit = commit_of(&repo, mail);
            if let (Some(commit), Some(Purpose::Terminal)) = (&commit, mail.message.purpose())
                && !project.team.has_task_branches()
            {
                for task in &mail.message.tasks {
                    ending::keep_commit(project, task, commit);
                }
            }
            commits.insert(mail.key.clone(), commit);
        }
        let may_close = |open: &Delegation| {
            outbox.iter().map(|mail| &mail.message).any(|message| {
                let finishes = message.purpose() == Some(Purpose::Terminal) && message.carries(&open.task);
                finishes || message.to.iter().any(|to| project.chain().delivery_closes(open, message, to))
            })
        };
        Self { commits, audits: Audits::take(project, state, may_close) }
    }
}

/// Mail is delivered even if git cannot find its commit. The recipient's merge then says so.
fn commit_of(repo: &Repo, mail: &Mail) -> Option<CommitId> {
    let name = mail.message.commit()?;
    name.id().or_else(|| tolerate(repo.resolve(name.as_str()), "resolve a message's commit")?)
}

/// Pins what a sandboxed sender could not; a task with a branch of its own has its refs for that.
/// Failing again does no harm while the sender's branch has the commit.
pub(crate) fn pin<'m>(project: &Project, all: impl IntoIterator<Item = &'m Mail>) {
    if project.team.has_task_branches() {
        for task in all.into_iter().flat_map(|mail| &mail.message.tasks) {
            task_branch::try_to_show_tip(project, task, &|_| {});
        }
        return;
    }
    let repo = project.repo();
    let mailroom = project.mailroom();
    let mut pins = Vec::new();
    for mail in all {
        let Some(commit) = commit_of(&repo, mail) else { continue };
        let roles = mail.message.audience().filter_map(|name| project.team.role(name));
        let waiting = roles.filter(|role| !mailroom.was_delivered(&role.name, mail));
        pins.extend(waiting.map(|role| (commit.clone(), role.name.clone())));
    }
    if !pins.is_empty() {
        tolerate(repo.pin_all(&pins), "pin the commits of waiting mail");
    }
}

/// Delivers the outbox, and moves waiting cards on. Each may give the other more to do.
pub(crate) fn pass(project: &Project, courier: Courier) -> Result<Report> {
    // A host's cards are copies, and its mail goes by way of the hub.
    if project.is_host() {
        return Ok(Report::new());
    }
    let on_fault = if matches!(courier, Courier::Helper(_)) { OnFault::Leave } else { OnFault::Report };
    let mut report = empty_outbox(project, courier)?;
    pool::share_mail(project);
    // What keeps the cards from being read must not stop the mail. `status` reads the same, and says why.
    while let Some(moved) = tolerate(plan::advance(project, on_fault), "move waiting cards on")
        && !moved.is_empty()
    {
        report.extend(moved);
        report.extend(empty_outbox(project, courier)?);
    }
    Ok(report)
}

/// For a command that has done its own part, and may have ended some card's wait. The next pass makes up for a failure.
pub(crate) fn follow_up(project: &Project, courier: Courier) {
    tolerate(pass(project, courier), "deliver at once");
}

/// The same for a command that has queued no mail, so that a pass could only move a waiting card.
pub(crate) fn move_waiting_cards(project: &Project, courier: Courier) -> Result<()> {
    if project.store.has_waiting_cards()? {
        follow_up(project, courier);
    }
    Ok(())
}

/// Commits one transaction for each recipient of each message, so that each fits that recipient's sandbox.
fn empty_outbox(project: &Project, courier: Courier) -> Result<Report> {
    let (outbox, held) = transact::look(project, |mailroom| Ok((mailroom.outbox()?, mailroom.held()?)))?;
    pin(project, outbox.iter().chain(&held));
    if outbox.is_empty() {
        return Ok(Report::new());
    }
    let groundwork = Groundwork::lay(project, &project.store.read_state()?, &outbox);
    let mut pass = DeliveryPass { project, courier, lock: transact::lock(project)?, groundwork, report: Report::new() };
    for mail in project.mailroom().outbox()? {
        // What was sent since the first look waits for the next pass.
        if pass.groundwork.commits.contains_key(&mail.key) {
            pass.deliver_or_fail(&mail)?;
        }
    }
    Ok(pass.report)
}

/// Sets a message aside for the operator.
pub(crate) fn fail(tx: &mut Tx, mail: &Mail, reason: &str) -> Result<()> {
    tx.fail(mail, &mail.message, reason)?;
    tx.log(Event::new(EventKind::Failed, &mail.message.from).message(&mail.message).id(mail.id()).detail(reason));
    Ok(())
}

/// The workers whose inboxes a message goes to.
pub(crate) fn recipients<'p>(project: &'p Project, mail: &Mail) -> Result<Vec<&'p Worker>> {
    if let Some(why) = mail.defect() {
        return Err(Error::failed(format!("unreadable message: {why}")));
    }
    if mail.message.to.is_empty() {
        return Err(Error::failed("the message has no 'to' header"));
    }
    mail.message.to.iter().map(|role| project.worker(role.as_str())).collect()
}

struct DeliveryPass<'p> {
    project: &'p Project,
    courier: Courier<'p>,
    lock: Lock<'p>,
    groundwork: Groundwork,
    report: Report,
}

/// A full disk stops the pass, and what a sandbox denies is left for a later one. Any other fault fails that message.
impl DeliveryPass<'_> {
    fn deliver_or_fail(&mut self, mail: &Mail) -> Result<()> {
        let reason = match self.deliver(mail) {
            Ok(()) => return Ok(()),
            Err(error) if error.is_disk_full() || error.is_denied() => return Err(error),
            Err(error) => error.message(),
        };
        match self.lock.change(|tx| fail(tx, mail, &reason)) {
            Ok(()) => self.report.push(format!("failed {}: {reason}", mail.name())),
            Err(error) if error.is_denied() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn deliver(&mut self, mail: &Mail) -> Result<()> {
        let recipients = recipients(self.project, mail)?;
        if let Some(hold) = mail.message.hold() {
            return self.hold(mail, hold);
        }
        if self.project.team.has_task_branches() && mail.message.purpose() == Some(Purpose::Terminal) {
            return self
                .file_as_sent(mail, &|tx, groundwork| move_tasks(tx, groundwork, mail, &recipients[0].role.name));
        }
        let Some(mail) = &self.without_split_tasks(mail, &recipients)? else { return Ok(()) };
        let mut is_left = false;
        let mut undeliverable = None;
        for worker in &recipients {
            let is_own = matches!(self.courier, Courier::Helper(own) if own.role == worker.role);
            match self.deliver_to(mail, worker, &recipients) {
                Ok(()) => {}
                Err(error) if error.is_disk_full() || (error.is_denied() && is_own) => return Err(error),
                Err(error) if error.is_denied() && self.courier != Courier::Daemon => is_left = true,
                // One recipient's broken inbox must not keep the message from the others.
                Err(error) => undeliverable = Some(format!("not delivered to {}: {}", worker.name, error.message())),
            }
        }
        if is_left {
            return Ok(());
        }
        match undeliverable {
            Some(reason) => Err(Error::failed(reason)),
            None => self.file_as_sent(mail, &|_, _| Ok(())),
        }
    }

    /// `None` if subtasks have taken the whole handoff's place.
    fn without_split_tasks(&mut self, mail: &Mail, to: &[&Worker]) -> Result<Option<Mail>> {
        let message = &mail.message;
        let mut has_subtasks = false;
        for task in &message.tasks {
            has_subtasks |= !self.project.store.record_of(task)?.ties.subtasks.is_empty();
        }
        if !has_subtasks || message.purpose() != Some(self.project.chain().downward()) {
            return Ok(Some(mail.clone()));
        }
        let commit = self.groundwork.commits.get(&mail.key).and_then(Option::as_ref);
        self.lock.change(|tx| subtasks::take_over(tx, mail, to, commit))
    }

    fn hold(&mut self, mail: &Mail, hold: Hold) -> Result<()> {
        let held = self.lock.change(|tx| {
            tx.log(Event::new(EventKind::Held, &mail.message.from).message(&mail.message).detail(hold.to_string()));
            tx.move_mail(mail, Destination::Held)
        });
        match held {
            Ok(_) => self.report.push(format!("held {}", mail.name())),
            Err(error) if error.is_denied() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn deliver_to(&mut self, mail: &Mail, worker: &Worker, all: &[&Worker]) -> Result<()> {
        let mailroom = self.project.mailroom();
        if mailroom.has_had(worker, mail)? {
            return Ok(());
        }
        let mut tx = self.lock.begin()?;
        if !all.iter().any(|other| mailroom.was_delivered(&other.role.name, mail)) {
            move_tasks(&mut tx, &self.groundwork, mail, &all[0].role.name)?;
        }
        hand_over(&mut tx, &self.groundwork.audits, mail, worker)?;
        tx.commit()?;
        self.report.push(format!("delivered {} to {}", mail.name(), worker.name));
        Ok(())
    }

    /// `effect` is what happens in the same transaction. With task branches nobody gets the last handoff, so that is where
    /// it finishes its task.
    fn file_as_sent(&mut self, mail: &Mail, effect: &dyn Fn(&mut Tx, &Groundwork) -> Result<()>) -> Result<()> {
        let root = self.project.root();
        // A message names its sender's role, and no worker of a pool may write in the first one's worktree.
        let sender = match mail.message.from.role().map(|role| self.project.team.workers_of(role)) {
            Some([only]) if only.is_here() => Some(only),
            _ => None,
        };
        let mut file_in = |worktree: &Path| {
            self.lock.change(|tx| {
                effect(tx, &self.groundwork)?;
                tx.move_mail(mail, Destination::Sent(worktree))
            })
        };
        let filed = match file_in(sender.map_or(root, |sender| &sender.workspace.path)) {
            Err(error) if error.is_denied() && self.courier != Courier::Daemon => Err(error),
            // Everybody has the message, so a fault in the sender's folder is no reason to fail it.
            Err(error) if !error.is_disk_full() => file_in(root),
            filed => filed,
        };
        match filed {
            Err(error) if !error.is_denied() => Err(error),
            _ => Ok(()),
        }
    }
}

/// What a message does to its tasks, once, when its first copy is delivered.
fn move_tasks(tx: &mut Tx, groundwork: &Groundwork, mail: &Mail, first_recipient: &RoleName) -> Result<()> {
    let message = &mail.message;
    let Some(handoff) = message.handoff() else { return Ok(()) };
    let commit = groundwork.commits.get(&mail.key).and_then(Option::as_ref);
    if let (Purpose::Terminal, Some(sender)) = (handoff.purpose, message.from.role()) {
        let mut tasks = message.tasks.clone();
        if swarmforge::finishes_all_taken(message, tx.chain.team) {
            for task in &tasks {
                tx.apply(task, Transition::Arrive(sender))?;
            }
            tasks.extend(taken_by(tx, sender)?.into_iter().filter(|task| !message.carries(task)));
        }
        for task in &tasks {
            ending::finish(tx, &groundwork.audits, task, sender, commit)?;
        }
    } else if !message.is_merge_only {
        for task in &message.tasks {
            tx.apply(task, Transition::Arrive(first_recipient))?;
        }
    }
    if let Some(commit) = commit {
        post::copies(tx, message, commit, &handoff.copies_to)?;
    }
    Ok(())
}

/// The cards in a role's lane whose mail it has claimed or completed.
fn taken_by(tx: &Tx, role: &RoleName) -> Result<Vec<TaskRef>> {
    let Some(worker) = tx.chain.team.worker_of(role) else { return Ok(Vec::new()) };
    let mailroom = tx.mailroom();
    let taken = match mailroom.completed(worker).and_then(|done| Ok([done, mailroom.claim(worker)?.items].concat())) {
        // A sandbox hides that worktree. Its other cards then show as stranded.
        Err(error) if error.is_denied() => Vec::new(),
        taken => taken?,
    };
    let board = tx.store().board()?;
    let in_lane = board.rows().iter().filter(|row| row.lane.as_ref() == Some(role));
    Ok(in_lane.map(|row| row.task.clone()).filter(|task| taken.iter().any(|mail| mail.message.carries(task))).collect())
}

fn hand_over(tx: &mut Tx, audits: &Audits, mail: &Mail, worker: &Worker) -> Result<()> {
    let role = &worker.role.name;
    let mut copy = mail.message.clone();
    copy.recipient = Some(role.clone());
    copy.stamps.delivered = Some(tx.now);
    tx.log(Event::step(EventKind::Delivered, role, &copy).detail(format!("from {}", copy.from)));

    let destination =
        if pass_on_note(tx, &copy, worker)? { Destination::Completed(worker) } else { Destination::Inbox(worker) };
    tx.deliver(mail, destination, copy.clone())?;
    let chain = tx.chain;
    delegation::close(tx, audits, |open| chain.delivery_closes(open, &copy, role));
    delegation::open(tx, &copy, role)
}

/// A delegator's note is about work that the role has, so it must not wait behind that work. This tells each worker
/// that holds such work, or else puts the note with work that waits. Returns whether there was any.
fn pass_on_note(tx: &mut Tx, note: &Message, first: &Worker) -> Result<bool> {
    if note.handoff().is_some() || !note.tasks.is_empty() {
        return Ok(false);
    }
    let is_owed = |open: &&Delegation| note.is_from(&open.from) && open.to == first.role.name && !open.returned;
    let owed: Vec<_> = tx.state.delegations.iter().filter(is_owed).map(|open| open.task.clone()).collect();
    if owed.is_empty() {
        return Ok(false);
    }
    let said = note.body.strip_prefix(payload::OPENING).unwrap_or(&note.body).trim();
    let mut is_told = false;
    for worker in tx.chain.team.workers_of(&first.role.name) {
        let mut has = tx.mailroom().claim(worker)?.items;
        if !first.role.is_pool() {
            has.extend(tx.mailroom().inbox(worker)?);
        }
        if let Some(task) = owed.iter().find(|task| has.iter().any(|mail| mail.message.carries(task))) {
            let text = format!("{said}\n(from {}, about {})", note.from, task.name);
            tx.tell(worker, Notice::new(NoticeKind::Note, text, tx.now).on(Some(task)));
            is_told = true;
        }
    }
    if first.role.is_pool() {
        // Nobody knows yet which worker will take these.
        for mail in tx.mailroom().inbox(first)?.iter().filter(|mail| owed.iter().any(|task| mail.message.carries(task)))
        {
            let body = format!("{}\nnote from {}: {}\n", mail.message.body, note.from, text::hang(said));
            tx.revise(mail, &Message { body, ..mail.message.clone() })?;
            is_told = true;
        }
    }
    Ok(is_told)
}
