//! `ready_for_next`: deliver, claim or resume, merge, and gather what the agent must be told.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::format::payload;
use crate::model::claim::{Claim, Misfit};
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, TaskRef};
use crate::model::mail::{Condition, Mail};
use crate::model::message::Message;
use crate::model::notice::{Holding, Notice, NoticeKind};
use crate::model::rule::Level;
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::{Receive, Worker};
use crate::model::transition::Transition;
use crate::ops::delegation::{self, Audits};
use crate::ops::deliver::{self, Courier};
use crate::ops::sink::Sink;
use crate::ops::switch::Switch;
use crate::ops::workspace::OpenWorkspace;
use crate::ops::{checkpoint, metering, programs, transact};
use crate::store::disk::Store;
use crate::store::locks::Reservation;
use crate::store::mailroom::moves::Destination;
use crate::store::mailroom::read::Mailbox;
use crate::store::tx::Tx;
use crate::views::briefing::Briefing;
use crate::views::context::Context;
use crate::views::fresh;
use crate::views::mailbox::{self, Next};
use crate::views::project::Project;
use crate::views::session::{self, Staleness};
use crate::{text, time};

pub(crate) struct Received {
    /// These print first, whatever else there is.
    pub(crate) notices: Vec<Notice>,
    pub(crate) found: Found,
}

pub(crate) enum Found {
    NoTask,
    Held(Vec<PathBuf>),
    Stale(Staleness),
    Misfit(Misfit, Vec<PathBuf>),
    InvalidMode,
    Work(Box<Assignment>),
}

pub(crate) struct Assignment {
    pub(crate) batch: Option<PathBuf>,
    pub(crate) items: Vec<Briefing>,
    /// The worker's context, after a long pause.
    pub(crate) resumed: Option<String>,
    /// The work stays claimed, and is still printed.
    pub(crate) trouble: Option<Error>,
}

/// How far one look under the lock has got.
enum Look {
    Stopped(Found),
    /// With how long the worker was away, if that was long.
    Holding(Claim, Option<Duration>),
    /// Git must first be asked about this mail.
    Unprepared(Vec<Mail>),
    /// Something was cleared away, and the queue needs another look.
    Tidied,
}

/// One call, with what git has said so far.
struct Claiming<'p> {
    project: &'p Project,
    worker: &'p Worker,
    sink: Sink<'p>,
    /// File times lag the clock by a tick, so the claim is dated as early as it can be: no later edit looks older.
    started: Timestamp,
    /// Whether git has been asked yet. A worker for which nothing waits never needs it.
    has_asked_git: bool,
    head: Option<CommitId>,
    /// What abbreviated commits stand for.
    resolved: HashMap<CommitRef, Option<CommitId>>,
    audits: Audits,
    /// With task branches: what the worktree has been set to.
    switch: Option<Switch>,
    /// In a pool: the mail that this worker is about to claim.
    reserved: Option<Reservation>,
}

pub(crate) fn ready(project: &Project, worker: &Worker, sink: Sink) -> Result<Received> {
    let started = project.now();
    let workspace = OpenWorkspace::open(project, worker, sink)?;
    programs::mend_hooks(project, worker, sink);
    Store::create_inbox(&worker.workspace.path)?;
    workspace.abandon_stale_merge()?;
    workspace.leave_task_branches()?;
    deliver::pass(project, Courier::Helper(worker))?;
    metering::catch_up_for_budget(project, sink);

    let mut claiming = Claiming::new(project, worker, started, sink);
    // Git may not run under the lock, so a look that finds a question for git is followed by another.
    loop {
        let (earlier_lineage, look, state) = transact::change(project, |tx| {
            let lineage = tx.state.of(worker).lineage.clone();
            Ok((lineage, claiming.look(tx)?, tx.state.clone()))
        })?;
        let own = state.of(worker);
        let mut notices = own.notices.clone();
        if fresh::awaits_restart(project, &state, worker) {
            // The rest is for its successor.
            notices.retain(|notice| notice.kind == NoticeKind::Cancelled);
        }
        let found = match look {
            Look::Tidied => continue,
            Look::Unprepared(mail) => {
                claiming.prepare(&workspace, &state, &mail)?;
                continue;
            }
            Look::Stopped(found) => found,
            Look::Holding(claim, away) => {
                if earlier_lineage.is_some() && earlier_lineage != own.lineage && claim.start().is_none() {
                    checkpoint::automatic(project, worker, "a task of another lineage begins", sink);
                }
                let trouble = workspace.begin(&claim);
                let is_resumed = away.is_some() && project.settings.level != Level::Minimal;
                let items: Vec<_> =
                    claim.items.iter().map(|mail| brief(project, worker, &state, mail)).collect::<Result<_>>()?;
                notices.extend(items.iter().filter_map(|item| item.feedback(project.now())));
                Found::Work(Box::new(Assignment {
                    batch: claim.batches.first().cloned(),
                    items,
                    resumed: if is_resumed { Some(Context::for_agent(project, worker)?) } else { None },
                    trouble,
                }))
            }
        };
        return Ok(Received { notices, found });
    }
}

/// At the hub: claims the next mail for a remote worker, if there is any. Its orders then take it there.
pub(crate) fn claim_for_host(project: &Project, worker: &Worker, sink: Sink) -> Result<()> {
    let workspace = OpenWorkspace::of_remote(project, worker, None, sink)?;
    let mut claiming = Claiming::new(project, worker, project.now(), sink);
    loop {
        let (look, state) = transact::change(project, |tx| Ok((claiming.look(tx)?, tx.state.clone())))?;
        match look {
            Look::Tidied => {}
            Look::Unprepared(mail) => claiming.prepare(&workspace, &state, &mail)?,
            Look::Stopped(_) | Look::Holding(..) => return Ok(()),
        }
    }
}

impl<'p> Claiming<'p> {
    fn new(project: &'p Project, worker: &'p Worker, started: Timestamp, sink: Sink<'p>) -> Self {
        Self {
            project,
            worker,
            sink,
            started,
            has_asked_git: false,
            head: None,
            resolved: HashMap::new(),
            audits: Audits::default(),
            switch: None,
            reserved: None,
        }
    }

    /// Finds the claim in process, or else makes one, or else finds the reason for neither.
    fn look(&mut self, tx: &mut Tx) -> Result<Look> {
        let worker = self.worker;
        if worker.role.receive == Receive::Invalid {
            return Ok(Look::Stopped(Found::InvalidMode));
        }
        let mailbox = tx.mailroom().mailbox(worker)?;
        if self.tidy(tx, &mailbox)? {
            return Ok(Look::Tidied);
        }
        let Mailbox { inbox, mut claim, .. } = mailbox;
        if let Some(misfit) = claim.misfit(worker.role.receive) {
            return Ok(Look::Stopped(Found::Misfit(misfit, claim.paths())));
        }
        let mut claimable = Vec::new();
        if claim.is_empty() {
            claimable = match self.next(tx, inbox)? {
                Next::Nothing => return Ok(Look::Stopped(Found::NoTask)),
                Next::Held(held) => {
                    return Ok(Look::Stopped(Found::Held(held.into_iter().map(|mail| mail.path).collect())));
                }
                Next::Claim(mail) => mail,
            };
        }
        if self.withdraw_cancelled(tx, &claimable)? {
            return Ok(Look::Tidied);
        }
        if !self.is_prepared(&tx.state, &claimable) || !self.has_switched(tx, &claimable)? {
            return Ok(Look::Unprepared(claimable));
        }
        if let Some(stale) = self.blocking_staleness(tx) {
            return Ok(Look::Stopped(Found::Stale(stale)));
        }
        let away = session::resumed(self.project, tx.state.of(worker), self.started);
        if claim.is_empty() {
            claim = self.claim(tx, &claimable)?;
        }
        if let Some(away) = away {
            let event = Event::new(EventKind::SessionResumed, &worker.name).tasks(&claim.tasks());
            tx.log(event.detail(format!("after {}", time::age(away))));
            tx.state.of_mut(worker).last_active = Some(self.started);
        }
        if let Some(own) = tx.state.workers.get_mut(&worker.name) {
            own.notices.retain(|notice| !notice.is_overtaken_by(&claim));
        }
        Ok(Look::Holding(claim, away))
    }

    /// What to claim. A worker of a pool passes over the mail that another is about to claim.
    fn next(&mut self, tx: &Tx, mut inbox: Vec<Mail>) -> Result<Next> {
        loop {
            let next = mailbox::next(self.project, &tx.mailroom(), self.worker, &inbox)?;
            let (Next::Claim(chosen), true) = (&next, self.worker.role.is_pool()) else { return Ok(next) };
            let path = &chosen[0].path;
            if self.reserved.as_ref().is_some_and(|own| own.path == *path) {
                return Ok(next);
            }
            if let Some(reservation) = Reservation::try_take(path)? {
                self.reserved = Some(reservation);
                return Ok(next);
            }
            inbox.retain(|mail| mail.path != *path);
        }
    }

    /// Puts right what git or a hand has done to the worker's folders. Returns whether there was anything.
    fn tidy(&self, tx: &mut Tx, mailbox: &Mailbox) -> Result<bool> {
        let name = &self.worker.name;
        let mut notices = Vec::new();
        for mail in mailbox.claim.items.iter().chain(&mailbox.inbox) {
            match &mail.condition {
                Condition::Whole => {}
                Condition::Broken(why) => {
                    tx.fail(mail, &mail.message, &format!("unreadable message in the inbox of {name}: {why}"))?;
                    tx.log(Event::new(EventKind::Failed, name).id(mail.id()).detail(why));
                    notices.push(format!("{} cannot be read ({why}). It is set aside for the operator.", mail.name()));
                }
                Condition::Lost => {
                    tx.rewrite(mail, &mail.message)?;
                    notices.push(format!("the file of your current work had gone, and is restored: {}", mail.name()));
                }
            }
        }
        for echo in &mailbox.echoes {
            tx.withdraw_duplicate(echo)?;
            notices.push(match echo.message.recipient.as_ref().filter(|role| **role != self.worker.role.name) {
                Some(other) => format!("{} was delivered to {other}, and is not served to you.", echo.name()),
                None => format!("{} was finished before, and is not served again.", echo.name()),
            });
        }
        for notice in &notices {
            (self.sink)(&format!("NOTICE: {notice}"));
        }
        Ok(!notices.is_empty())
    }

    /// Withdraws mail that has turned up for tasks that were cancelled. Returns whether there was any.
    fn withdraw_cancelled(&self, tx: &mut Tx, claimable: &[Mail]) -> Result<bool> {
        let mut found = false;
        for mail in claimable.iter().filter(|mail| !mail.message.tasks.is_empty()) {
            if tx.store().tasks(&mail.message.tasks)?.iter().all(Task::is_cancelled) {
                tx.move_mail(mail, Destination::Withdrawn)?;
                let event = Event::new(EventKind::Withdrawn, &self.worker.name).message(&mail.message);
                tx.log(event.detail("its task was cancelled"));
                found = true;
            }
        }
        Ok(found)
    }

    fn closes(&self, open: &Delegation, claimable: &[Mail]) -> bool {
        open.from == self.worker.role.name && claimable.iter().any(|mail| open.is_returned_by(&mail.message))
    }

    fn is_prepared(&self, state: &State, claimable: &[Mail]) -> bool {
        let mut commits = claimable.iter().filter_map(|mail| mail.message.commit());
        let mut closing = state.delegations.iter().filter(|open| self.closes(open, claimable));
        (self.has_asked_git || claimable.is_empty())
            && commits.all(|commit| commit.id().is_some() || self.resolved.contains_key(commit))
            && closing.all(|open| self.audits.cover(open))
    }

    /// The task to whose own branch a claim of this mail sets the worktree.
    fn task_to_switch_to<'m>(&self, claimable: &'m [Mail]) -> Option<&'m TaskRef> {
        let message = &claimable.first()?.message;
        if self.project.team.has_task_branches() && !message.is_merge_only { message.tasks.first() } else { None }
    }

    fn has_switched(&self, tx: &Tx, claimable: &[Mail]) -> Result<bool> {
        let Some(task) = self.task_to_switch_to(claimable) else { return Ok(true) };
        let record = tx.store().record_of(task)?;
        Ok(self.switch.as_ref().is_some_and(|switch| switch.task == *task && switch.record == record))
    }

    fn prepare(&mut self, workspace: &OpenWorkspace, state: &State, claimable: &[Mail]) -> Result<()> {
        self.has_asked_git = true;
        let switch =
            self.task_to_switch_to(claimable).map(|task| workspace.switch_to(task, &claimable[0].message, state));
        self.switch = switch.transpose()?;
        let head = workspace.head()?;
        self.head = head.clone().or_else(|| Some(self.switch.as_ref()?.start.tip.clone()));
        for commit in claimable.iter().filter_map(|mail| mail.message.commit()).filter(|commit| commit.id().is_none()) {
            let found = if head.is_some() { workspace.repo.resolve(commit.as_str())? } else { None };
            self.resolved.insert(commit.clone(), found);
        }
        self.audits = Audits::take(self.project, state, |open| self.closes(open, claimable));
        Ok(())
    }

    fn blocking_staleness(&self, tx: &mut Tx) -> Option<Staleness> {
        let stale = session::staleness(self.project, &tx.state, self.started)?;
        if tx.state.stale_since.is_none() {
            let detail = format!("the swarm was idle for {}", time::age(stale.idle));
            tx.log(Event::new(EventKind::SessionStale, &self.worker.name).detail(detail));
        }
        let blocks = self.project.settings.level != Level::Minimal;
        tx.state.stale_since = blocks.then_some(stale.since);
        blocks.then_some(stale)
    }

    fn claim(&self, tx: &mut Tx, claimable: &[Mail]) -> Result<Claim> {
        let worker = self.worker;
        let batch = tx.new_batch(worker);
        delegation::close(tx, &self.audits, |open| self.closes(open, claimable));
        let switch = self.task_to_switch_to(claimable).and(self.switch.as_ref());
        if let Some(switch) = switch {
            if switch.record.branch.is_none() {
                tx.apply(&switch.task, Transition::Begin(switch.branch.clone()))?;
            }
            if worker.role.is_pool() {
                tx.apply(&switch.task, Transition::Hold(worker))?;
            }
            let own = tx.state.of_mut(worker);
            own.switch_failure = None;
            // They were passed by another task's files.
            own.passes.clear();
        }
        if worker.host().is_some() {
            tx.state.of_mut(worker).remote.claim = tx.state.next_number();
        }
        let mut claim = Claim { items: Vec::new(), batches: Vec::from_iter(batch.clone()) };
        for mail in claimable {
            let mut message = mail.message.clone();
            let delivered = message.stamps.delivered.filter(|at| *at <= tx.now);
            message.stamps.claimed = Some(self.started).max(delivered);
            message.taken_from = None;
            message.base = self.head.as_ref().map(CommitRef::abbreviated);
            message.start = switch.map(|switch| switch.start.clone());
            tx.log(Event::step(EventKind::Claimed, &worker.name, &message).detail(format!("from {}", message.from)));
            claim.items.push(tx.move_changed(mail, Destination::Claim(worker, batch.as_deref()), &message)?);
        }
        let first_task = claim.tasks().first().map(|task| tx.store().task(task)).transpose()?;
        let what =
            text::join(claim.messages().map(|message| format!("{} from {}", message.subject(), message.from)), ", ");
        let own = tx.state.of_mut(worker);
        for name in claim.messages().flat_map(Message::inbound) {
            if let Some(commit) = name.id().or_else(|| self.resolved.get(&name)?.clone()) {
                own.settle(&commit);
            }
        }
        if let Some(task) = first_task {
            own.lineage = Some(task.record().lineage.clone());
        }
        for notice in &mut own.notices {
            notice.set_apart_from(&claim);
        }
        own.clock_origin = Some(self.project.clock.origin());
        own.closed = None;
        own.merge = None;
        own.last_send = None;
        own.act(tx.now, format!("claimed {}", text::excerpt(&what, 200)));
        Ok(claim)
    }
}

fn brief(project: &Project, worker: &Worker, state: &State, mail: &Mail) -> Result<Briefing> {
    let mut briefing = Briefing::of(project, worker, state, mail)?;
    if mail.message.start.is_some() && briefing.payload.len() > payload::MAX_PRINTED {
        let file = Store::keep_payload(&worker.workspace.path, &briefing.payload)?;
        briefing.payload = payload::cut(&briefing.payload, &file);
    }
    Ok(briefing)
}

/// Call this once the notices are printed: a kill before then must leave them unread.
pub(crate) fn acknowledge(project: &Project, worker: &Worker, received: &Received) -> Result<()> {
    let printed = &received.notices;
    let has_work = matches!(received.found, Found::Work(_) | Found::Stale(_) | Found::Misfit(..));
    let holding = if has_work { Holding::Work } else { Holding::Nothing };
    if printed.iter().all(|notice| notice.shown && notice.outlasts_reading(holding)) {
        return Ok(());
    }
    transact::change(project, |tx| {
        tx.state.of_mut(worker).mark_read(holding, |notice| printed.contains(notice));
        Ok(())
    })
}
