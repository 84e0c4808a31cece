//! Taking a task out of circulation, and giving a task back to a role.

use std::collections::BTreeSet;

use super::claims::{self, ClosedBy};
use super::delegation::{self, Audits};
use super::sink::Sink;
use super::{post, task_branch, transact, workspace};
use crate::error::{Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, TaskRef, WorkerName};
use crate::model::mail::{Mail, MailState};
use crate::model::message::{Message, Origin};
use crate::model::notice::{Notice, NoticeKind, STOP_WORKING};
use crate::model::request::Request;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::views::mailbox;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

/// Keeps the commit of mail that will not be merged, and returns the ref.
pub(crate) fn keep_commit(project: &Project, mail: &Mail) -> Result<Option<String>> {
    if project.team.has_task_branches() && !mail.message.tasks.is_empty() {
        // The commit is in the history of the task's tip, which has its own ref.
        mail.message.tasks.iter().try_for_each(|task| task_branch::keep_tip(project, task))?;
        return Ok(None);
    }
    let repo = project.repo();
    let Some(commit) = mailbox::resolve(&repo, mail.message.commit())? else { return Ok(None) };
    let task = mail.message.tasks.first().map_or("no-task", |task| task.name.as_str());
    let saved = repo.keep_withdrawn(task, &commit)?;
    let roles = mail.message.audience().filter_map(|name| project.team.role(name)).map(|role| &role.name);
    // A pin that stays does no harm, so a lock that git has left must not stop the operator.
    tolerate(repo.unpin(&commit, roles), "remove the pins of withdrawn mail");
    Ok(Some(saved))
}

/// A task on its way out of some messages.
pub(crate) struct Withdrawal<'a> {
    pub(crate) project: &'a Project,
    pub(crate) task: &'a TaskRef,
    /// Which of the task's mail it leaves.
    pub(crate) covers: &'a dyn Fn(&Mail) -> bool,
    /// What those who were working on it are told.
    pub(crate) why: &'a str,
    pub(crate) sink: Sink<'a>,
}

impl Withdrawal<'_> {
    /// Takes the task out of each message, in a transaction each, and then commits `conclude` under the same lock. If
    /// this is cut short, the same command finds the rest.
    pub(crate) fn carry_out(&self, conclude: impl FnOnce(&mut Tx) -> Result<()>) -> Result<()> {
        let mut saved = self.keep_commits(&self.mail(&transact::snapshot(self.project)?))?;
        let mut lock = transact::lock(self.project)?;
        let snapshot = Snapshot::read(self.project, &self.project.mailroom())?;
        let all = self.mail(&snapshot);
        for mail in &all {
            lock.change(|tx| self.take_from(tx, &snapshot, mail))?;
        }
        lock.change(conclude)?;
        drop(lock);

        // A handoff may have been sent between the two looks.
        saved.extend(self.keep_commits(&all)?);
        for name in saved {
            (self.sink)(&format!("NOTICE: a withdrawn handoff's commit is saved as {name}"));
        }
        for worker in all.iter().filter_map(|mail| self.claimer(mail)) {
            workspace::abandon_if_unwanted(self.project, worker, self.sink)?;
        }
        Ok(())
    }

    fn mail(&self, snapshot: &Snapshot) -> Vec<Mail> {
        snapshot.mail_of(self.task).into_iter().filter(self.covers).collect()
    }

    fn claimer(&self, mail: &Mail) -> Option<&Worker> {
        if mail.state == MailState::Claimed { mail.holder_in(&self.project.team) } else { None }
    }

    fn keep_commits(&self, all: &[Mail]) -> Result<BTreeSet<String>> {
        let unmerged = all.iter().filter(|mail| mail.state != MailState::Claimed && mail.message.tasks.len() == 1);
        unmerged.filter_map(|mail| keep_commit(self.project, mail).transpose()).collect()
    }

    fn take_from(&self, tx: &mut Tx, snapshot: &Snapshot, mail: &Mail) -> Result<()> {
        let team = &self.project.team;
        let mut rest = mail.message.clone();
        rest.tasks.retain(|other| other != self.task);
        if !rest.tasks.is_empty() {
            tx.rewrite(mail, &rest)?;
        } else if let Some(worker) = self.claimer(mail) {
            claims::close(tx, worker, std::slice::from_ref(mail), ClosedBy::Withdrawal)?;
        } else {
            tx.move_mail(mail, Destination::Withdrawn)?;
        }

        let holder = mail.holder_in(team);
        let waiting_sender = match (mail.state, mail.message.from.role()) {
            (MailState::Held, Some(sender)) if !team.has_task_branches() => team.worker_of(sender),
            _ => None,
        };
        if let Some(worker) = holder.or(waiting_sender) {
            self.forget_words(tx, snapshot, worker);
        }
        if let Some(worker) = self.claimer(mail).or(waiting_sender) {
            let mut text = format!("{}: {}. {STOP_WORKING}", self.task.name, self.why);
            if tx.store().leftover(self.task)?.is_some_and(|leftover| leftover.edits.contains_key(&worker.name)) {
                text += " Keep its uncommitted edits out of your next commits.";
            }
            tx.tell(worker, Notice::new(NoticeKind::Cancelled, text, tx.now).on(Some(self.task)));
        }
        let whose = mail.holder.as_ref().map_or_else(|| mail.message.from.to_string(), WorkerName::to_string);
        tx.log(Event::new(EventKind::Withdrawn, whose).tasks([self.task]).id(mail.id()).detail(self.why));
        Ok(())
    }

    /// Withdraws what the worker has been told of the task, and what it has asked about it.
    pub(crate) fn forget_words(&self, tx: &mut Tx, snapshot: &Snapshot, worker: &Worker) {
        if let Some(own) = tx.state.workers.get_mut(&worker.name) {
            own.notices
                .retain(|notice| notice.kind == NoticeKind::Cancelled || notice.task.as_ref() != Some(self.task));
        }
        for question in snapshot.questions.iter().filter(|question| question.is_from(worker)) {
            let mut question = Request { tasks: snapshot.tasks_of(question), ..question.clone() };
            if question.tasks == std::slice::from_ref(self.task) {
                question.answer(&format!("Withdrawn: {}.", self.why), tx.now);
                tx.put_request(&question);
            } else if question.tasks.contains(self.task) {
                question.tasks.retain(|other| other != self.task);
                tx.put_request(&question);
            }
        }
    }
}

/// Makes tasks the worker's claim again, by reopening the mail with which it last had them. If the worker is busy with
/// something else, they wait in its inbox. No branch moves. `base` serves for a task of which it has no such mail.
pub(crate) fn give_back(tx: &mut Tx, worker: &Worker, tasks: &[TaskRef], base: Option<&CommitRef>) -> Result<()> {
    let batch = tx.new_batch(worker);
    let pool = tx.chain.team.workers_of(&worker.role.name);
    let mut past = Vec::new();
    for colleague in pool {
        match tx.mailroom().completed(colleague) {
            // A sandbox may hide another worker's worktree.
            Err(error) if error.is_denied() && colleague != worker => {}
            completed => past.extend(completed?),
        }
    }
    past.retain(|mail| !mail.message.is_merge_only);
    past.sort_by_key(Mail::since);
    let claim = tx.mailroom().claim(worker)?;
    let mut due: Vec<_> = tasks.iter().filter(|task| !claim.holds(task)).cloned().collect();
    // Only `ready_for_next` can set a worktree to a task's own branch.
    let mut has_room = claim.is_empty() && !tx.chain.team.has_task_branches();
    // One message may carry several of the tasks, so each round takes all that its message has.
    while let Some(task) = due.first().cloned() {
        let last = past.iter().rfind(|mail| mail.message.carries(&task));
        let mut message = match last {
            Some(mail) => mail.message.clone(),
            None => {
                Message { base: base.cloned(), ..post::restart(tx, Origin::Retry, &worker.role.name, &task, None)? }
            }
        };
        message.tasks = due.extract_if(.., |task| message.carries(task)).collect();
        message.stamps.completed = None;
        message.start = None;
        message.stamps.claimed = has_room.then_some(tx.now);
        let to = if has_room { Destination::Claim(worker, batch.as_deref()) } else { Destination::Inbox(worker) };
        match last {
            Some(mail) => tx.move_changed(mail, to, &message)?,
            None => tx.post(to, message)?,
        };
        // Only a batch has room for a second message.
        if batch.is_none() {
            has_room = false;
        }
    }
    for sender in pool {
        // Its last send may have been of another task, and must still be known for a repeat.
        let has_sent_it =
            tx.state.of(sender).last_send.iter().flat_map(|last| &last.tasks).any(|task| tasks.contains(task));
        if has_sent_it || !tx.chain.team.has_task_branches() {
            let own = tx.state.of_mut(sender);
            own.closed = None;
            own.last_send = None;
            own.last_draft = None;
            own.audit = None;
        }
    }
    Ok(())
}

/// Gives a stranded task a message again, from the last commit that was handed on for it. Returns who will get it.
pub(crate) fn revive<'p>(tx: &mut Tx, project: &'p Project, snapshot: &Snapshot, key: &TaskRef) -> Result<&'p Worker> {
    if let Some(orphan) = snapshot.orphan_of(key) {
        return adopt(tx, project, orphan);
    }
    let task = tx.store().task(key)?;
    let role = task.lane().and_then(|lane| project.team.role(lane)).unwrap_or(project.chain().of(&task).first());
    let worker = project.worker(role.name.as_str())?;
    start_again(tx, worker, key, task.record().work.last())?;
    Ok(worker)
}

/// Queues a task for a worker as new mail.
pub(crate) fn start_again(tx: &mut Tx, worker: &Worker, key: &TaskRef, commit: Option<&CommitId>) -> Result<()> {
    let role = &worker.role.name;
    tx.apply(key, Transition::Reopen(role))?;
    tx.post(Destination::Outbox, post::restart(tx, Origin::Retry, role, key, commit)?)?;
    tx.log(Event::new(EventKind::Requeued, role).tasks([key]).commit(commit));
    Ok(())
}

/// Gives the mail of a role that has left the roster to its heir, and returns the heir.
pub(crate) fn adopt<'p>(tx: &mut Tx, project: &'p Project, orphan: &Mail) -> Result<&'p Worker> {
    let heir = project.worker(tx.mailroom().chain_of(&orphan.message)?.heir(&orphan.message).name.as_str())?;
    let role = &heir.role.name;
    let message = Message { to: vec![role.clone()], recipient: Some(role.clone()), ..orphan.message.clone() };
    tx.move_changed(orphan, Destination::Inbox(heir), &message)?;
    for task in &message.tasks {
        tx.apply(task, Transition::Reopen(role))?;
    }
    if project.settings.flow.has_returns() {
        // Nobody is left to return it. What no hook has judged is judged at each orchestrator's next send.
        delegation::close(tx, &Audits::default(), |open| message.carries(&open.task));
    }
    tx.log(Event::step(EventKind::Requeued, role, &message));
    Ok(heir)
}
