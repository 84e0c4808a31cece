//! One role's mail: what it is working on, and what it would claim next.

use std::path::PathBuf;

use jiff::Timestamp;

use super::project::Project;
use super::session;
use crate::error::Result;
use crate::format::message::{Message, Route};
use crate::format::roster::{Receive, Seat};
use crate::git::Repo;
use crate::model::ids::{CommitId, RoleName, Task};
use crate::model::rule::Level;
use crate::store::queue::{self, Folder, Mail};
use crate::store::requests::Topic;
use crate::store::state::State;
use crate::text;

/// What a role has in process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Work {
    /// Loose files first, then those of each batch.
    pub(crate) items: Vec<Mail>,
    pub(crate) batches: Vec<PathBuf>,
}

/// How work in process can differ from what the role's receive mode makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    BatchInTaskMode,
    SingleInBatchMode,
    Ambiguous(&'static str),
}

impl Misfit {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::BatchInTaskMode => "a batch is in process, and the role takes single tasks",
            Self::SingleInBatchMode => "a single task is in process, and the role takes batches",
            Self::Ambiguous(why) => why,
        }
    }
}

impl Work {
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.batches.is_empty()
    }

    fn loose(&self) -> impl Iterator<Item = &Mail> {
        self.items.iter().filter(|item| item.batch().is_none())
    }

    /// The loose files and the batch folders.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.loose().map(|item| item.path.clone()).chain(self.batches.clone()).collect()
    }

    pub(crate) fn ambiguity(&self) -> Option<&'static str> {
        match (self.loose().count(), self.batches.len()) {
            (2.., _) => Some("multiple tasks are in process"),
            (1, 1..) => Some("a task and a batch are in process"),
            (_, 2..) => Some("multiple batches are in process"),
            (0, 1) if self.items.is_empty() => Some("the batch in process is empty"),
            _ => None,
        }
    }

    pub(crate) fn misfit(&self, mode: Receive) -> Option<Misfit> {
        match mode {
            Receive::Task if !self.batches.is_empty() => Some(Misfit::BatchInTaskMode),
            Receive::Batch if self.loose().next().is_some() => Some(Misfit::SingleInBatchMode),
            _ => self.ambiguity().map(Misfit::Ambiguous),
        }
    }

    /// The tasks that a send would carry on. Merge-only items have none to give.
    pub(crate) fn tasks(&self) -> Vec<Task> {
        let mut tasks: Vec<Task> = Vec::new();
        for task in self.items.iter().filter(|item| !item.message.is_merge_only()).flat_map(|item| item.message.tasks())
        {
            if !tasks.iter().any(|known| known.is(&task)) {
                tasks.push(task);
            }
        }
        tasks
    }

    pub(crate) fn holds(&self, task: &Task) -> bool {
        self.tasks().iter().any(|held| held.is(task))
    }

    pub(crate) fn claimed_at(&self) -> Option<Timestamp> {
        self.items.first()?.time("dequeued_at")
    }

    /// HEAD as it was before the work was merged.
    pub(crate) fn base(&self, repo: &Repo) -> Result<Option<CommitId>> {
        self.items
            .first()
            .and_then(|item| item.message.get("task_base_commit"))
            .map_or(Ok(None), |base| repo.resolve(base))
    }

    /// The inbound commits that exist, each with its item.
    pub(crate) fn inbound(&self, repo: &Repo) -> Result<Vec<(&Mail, CommitId)>> {
        let named = self.items.iter().filter_map(|item| Some((item, item.message.commit()?)));
        named.filter_map(|(item, name)| repo.resolve(name).map(|id| Some((item, id?))).transpose()).collect()
    }
}

pub(crate) fn is_addressed_to(message: &Message, seat: &Seat) -> bool {
    message.list("to").iter().any(|name| text::same_name(name, seat.role.as_str()))
}

/// In a worktree that roles share, mail is claimed by `recipient`, else by `to`, else by anyone.
fn own_mail(project: &Project, seat: &Seat, mut all: Vec<Mail>) -> Vec<Mail> {
    if project.roster.shares_worktree(seat) {
        let housemates: Vec<_> = project.roster.seats().iter().filter(|other| other.path == seat.path).collect();
        let is_for = |message: &Message, seat: &Seat| match message.get("recipient") {
            Some(recipient) => text::same_name(recipient, seat.role.as_str()),
            None => is_addressed_to(message, seat),
        };
        all.retain(|mail| is_for(&mail.message, seat) || !housemates.iter().any(|other| is_for(&mail.message, other)));
    }
    all
}

pub(crate) fn work(project: &Project, seat: &Seat) -> Result<Work> {
    let dir = Folder::InProcess.of(&seat.path);
    let mut work = Work { items: own_mail(project, seat, queue::list(&dir)?), batches: Vec::new() };
    for batch in queue::batches(&dir)? {
        let all = queue::list(&batch)?;
        let is_empty = all.is_empty();
        let own = own_mail(project, seat, all);
        if is_empty || !own.is_empty() {
            work.items.extend(own);
            work.batches.push(batch);
        }
    }
    Ok(work)
}

/// The role's delivered, unclaimed mail, in the order in which it is claimed.
pub(crate) fn inbox(project: &Project, seat: &Seat) -> Result<Vec<Mail>> {
    Ok(own_mail(project, seat, queue::list(&Folder::New.of(&seat.path))?))
}

/// The mail in every outbox. Our helpers use only ROOT's, but SwarmForge polls them all.
pub(crate) fn outbox(project: &Project) -> Result<Vec<Mail>> {
    let mut all = queue::list(&Folder::Outbox.of(project.root()))?;
    // A sandbox may hide another role's worktree.
    all.extend(
        project.worktrees().skip(1).flat_map(|worktree| queue::list(&Folder::Outbox.of(worktree)).unwrap_or_default()),
    );
    Ok(all)
}

/// SwarmForge decides on a hold at delivery, so its mail in the outbox may still need one.
pub(crate) fn awaits_hold(project: &Project, message: &Message) -> bool {
    let undecided =
        message.is_git() && message.route().is_none() && message.get("approved").is_none() && !message.is_merge_only();
    undecided
        && project
            .roster
            .find(message.sender())
            .is_some_and(|seat| project.settings.needs_approval(&project.roster, &seat.role))
}

/// Whether the next delivery pass would bring this outbox message to the role.
pub(crate) fn is_on_its_way(project: &Project, seat: &Seat, mail: &Mail) -> bool {
    is_addressed_to(&mail.message, seat)
        && mail.message.list("to").iter().all(|name| project.roster.find(name).is_some())
        && !awaits_hold(project, &mail.message)
        && !project.store.was_delivered(&seat.role, mail)
}

pub(crate) fn held(project: &Project) -> Result<Vec<Mail>> {
    queue::list(&Folder::Held.of(project.root()))
}

/// Whether the role waits for the answer to a question.
pub(crate) fn has_asked(project: &Project, role: &RoleName) -> Result<bool> {
    Ok(project.store.requests(Topic::Question, false)?.iter().any(|asked| asked.role.as_deref() == Some(role.as_str())))
}

pub(crate) fn is_from(mail: &Mail, seat: &Seat) -> bool {
    text::same_name(mail.message.sender(), seat.role.as_str())
}

/// What `ready_for_next` finds for a role with nothing in process.
pub(crate) enum Next {
    Nothing,
    /// The role's own handoffs that wait for the operator.
    Held(Vec<Mail>),
    Claim(Vec<Mail>),
}

pub(crate) fn next(project: &Project, seat: &Seat, state: &State, mut inbox: Vec<Mail>) -> Result<Next> {
    if state.role(&seat.role).paused {
        return Ok(Next::Nothing);
    }
    let held: Vec<_> = held(project)?.into_iter().filter(|mail| is_from(mail, seat)).collect();
    if !held.is_empty() {
        return Ok(Next::Held(held));
    }
    inbox.retain(|mail| mail.broken.is_none());
    // What is handed on together must be alike: a merge-only item is not forwarded, and rework has its own reason.
    let kind = |mail: &Mail| {
        (mail.message.priority(), mail.message.is_merge_only(), mail.message.route() == Some(Route::Rework))
    };
    let Some(first) = inbox.first().map(kind) else { return Ok(Next::Nothing) };
    inbox.retain(|mail| kind(mail) == first);
    if seat.receive != Receive::Batch {
        inbox.truncate(1);
    }
    Ok(Next::Claim(inbox))
}

/// The one test behind `MAIL_WAITING`, wakes and client hooks: would `ready_for_next` claim something now?
pub(crate) fn mail_waits(project: &Project, seat: &Seat, state: &State) -> Result<bool> {
    let stale =
        project.settings.level != Level::Minimal && session::staleness(project, state, Timestamp::now()).is_some();
    if stale || seat.receive == Receive::Invalid || !work(project, seat)?.is_empty() {
        return Ok(false);
    }
    let mut inbox = inbox(project, seat)?;
    inbox.extend(outbox(project)?.into_iter().filter(|mail| is_on_its_way(project, seat, mail)));
    Ok(matches!(next(project, seat, state, inbox)?, Next::Claim(_)))
}

/// Whom a role of a pipeline hands on to: the next row, and from the last row the master or else the first.
pub(crate) fn successor<'p>(project: &'p Project, seat: &Seat) -> &'p Seat {
    let master = Some(project.roster.master()).filter(|master| master.role != seat.role);
    project.roster.after(&seat.role).or(master).unwrap_or(&project.roster.seats()[0])
}
