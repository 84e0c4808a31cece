//! All live mail and state, read at one instant.

use std::collections::HashSet;

use jiff::Timestamp;

use super::budget::{Budgets, Overrun};
use super::project::Project;
use crate::error::Result;
use crate::format::board::{Board, BoardRow};
use crate::model::claim::Claim;
use crate::model::ids::TaskId;
use crate::model::ids::TaskRef;
use crate::model::mail::Mail;
use crate::model::message::Hold;
use crate::model::remedy::Remedy;
use crate::model::request::{Request, Topic};
use crate::model::state::State;
use crate::model::team::Worker;
use crate::store::leftovers::Leftover;
use crate::store::mailroom::read::Mailroom;
use crate::store::waiting::LockHolder;

/// One worker's mail. What waits for a pool is with its first worker.
pub(crate) struct Queue<'p> {
    pub(crate) worker: &'p Worker,
    pub(crate) inbox: Vec<Mail>,
    pub(crate) claim: Claim,
    pub(crate) echoes: Vec<Mail>,
    /// Delivered and unclaimed mail whose file has gone.
    pub(crate) lost: Vec<Mail>,
}

impl<'p> Queue<'p> {
    pub(crate) fn read(mailroom: &Mailroom, worker: &'p Worker) -> Result<Self> {
        let mailbox = mailroom.own_mailbox(worker)?;
        let lost = mailroom.lost(worker, &mailbox)?;
        Ok(Self { worker, inbox: mailbox.inbox, claim: mailbox.claim, echoes: mailbox.echoes, lost })
    }

    /// The command that gives what it holds to another worker, if its role has any other.
    pub(crate) fn reassignment(&self, project: &Project) -> Option<Remedy> {
        let has_colleague = project
            .team
            .workers_of(&self.worker.role.name)
            .iter()
            .any(|other| other != self.worker && !other.is_surplus);
        let claimed = self.claim.items.first()?;
        (has_colleague && !project.is_host()).then(|| Remedy::Reassign(claimed.label()))
    }

    pub(crate) fn has_mail(&self) -> bool {
        !self.inbox.is_empty() || !self.claim.is_empty()
    }
}

pub(crate) struct Snapshot<'p> {
    pub(crate) now: Timestamp,
    pub(crate) state: State,
    pub(crate) board: Board,
    /// The cards that have no mail on purpose.
    waiting: HashSet<TaskId>,
    pub(crate) outbox: Vec<Mail>,
    pub(crate) held: Vec<Mail>,
    pub(crate) failed: Vec<Mail>,
    /// The mail of roles that have left the roster.
    pub(crate) orphans: Vec<Mail>,
    pub(crate) questions: Vec<Request>,
    pub(crate) leftovers: Vec<Leftover>,
    pub(crate) overruns: Vec<Overrun>,
    pub(crate) queues: Vec<Queue<'p>>,
    /// A killed process left a transaction for the next one to finish, so the files may be between two states.
    pub(crate) interrupted: bool,
    /// It is a host's, whose cards are moved by mail at the hub.
    has_only_copies: bool,
    /// Who has kept the lock for so long that this was read without it.
    pub(crate) locked_by: Option<LockHolder>,
}

impl<'p> Snapshot<'p> {
    pub(crate) fn take(project: &'p Project) -> Result<Self> {
        let paused = project.store.try_pause_writers()?;
        let snapshot = Self::read(project, &project.mailroom())?;
        Ok(match paused {
            Ok(_) => snapshot,
            Err(holder) => Self { interrupted: true, locked_by: Some(holder), ..snapshot },
        })
    }

    /// For a caller that holds the lock. With a transaction's mailroom, it shows that transaction's changes.
    pub(crate) fn read(project: &'p Project, mailroom: &Mailroom) -> Result<Self> {
        let store = mailroom.store();
        let board = store.board()?;
        Ok(Self {
            now: project.now(),
            state: mailroom.state()?.clone(),
            overruns: Budgets::read(project, mailroom.state()?)?.overruns(&board, project.now()),
            waiting: board.rows().iter().filter(|row| store.is_waiting(row)).map(|row| row.task.id.clone()).collect(),
            board,
            outbox: mailroom.outbox()?,
            held: mailroom.held()?,
            failed: mailroom.failed()?,
            orphans: mailroom.orphans()?,
            questions: store.pending_requests(Topic::Question)?,
            leftovers: store.leftovers()?,
            queues: project.team.workers().iter().map(|worker| Queue::read(mailroom, worker)).collect::<Result<_>>()?,
            interrupted: !store.unfinished()?.is_empty(),
            has_only_copies: project.is_host(),
            locked_by: None,
        })
    }

    /// All mail that is not finished and has a place in the team's queues, what needs the operator first.
    pub(crate) fn live(&self) -> impl Iterator<Item = &Mail> {
        let queued = self.queues.iter().flat_map(|queue| queue.claim.items.iter().chain(&queue.inbox));
        self.held.iter().chain(&self.failed).chain(queued).chain(&self.outbox)
    }

    fn lost(&self) -> impl Iterator<Item = &Mail> {
        self.queues.iter().flat_map(|queue| &queue.lost)
    }

    /// Every unfinished message that carries the task, even one with no file or no recipient.
    pub(crate) fn mail_of(&self, task: &TaskRef) -> Vec<Mail> {
        self.live().chain(self.lost()).chain(&self.orphans).filter(|mail| mail.message.carries(task)).cloned().collect()
    }

    /// Unfinished cards that no mail will move, other than those that wait on purpose or for the operator's decision.
    pub(crate) fn stranded(&self) -> Vec<&BoardRow> {
        if self.interrupted || self.has_only_copies {
            return Vec::new();
        }
        // The last role's handoff is merge-only too, yet it finishes the card on delivery.
        let moving = self.live().chain(self.lost()).filter(|mail| mail.holder.is_none() || !mail.message.is_merge_only);
        let carried: HashSet<_> = moving.flat_map(|mail| &mail.message.tasks).map(|task| &task.id).collect();
        let is_stranded = |row: &&BoardRow| {
            row.lane.is_some()
                && !self.waiting.contains(&row.task.id)
                && !carried.contains(&row.task.id)
                && !self.state.reports_failure_of(&row.task)
        };
        self.board.rows().iter().filter(is_stranded).collect()
    }

    /// The orphans that ask for work and that no card stands for.
    pub(crate) fn stranded_mail(&self) -> impl Iterator<Item = &Mail> {
        let has_card = |task: &TaskRef| self.board.with_id(&task.id).is_some();
        self.orphans.iter().filter(move |mail| !mail.message.is_merge_only && !mail.message.tasks.iter().any(has_card))
    }

    /// The orphan with which a stranded task stopped.
    pub(crate) fn orphan_of(&self, task: &TaskRef) -> Option<&Mail> {
        let carrying = self.orphans.iter().filter(|mail| !mail.message.is_merge_only && mail.message.carries(task));
        carrying.max_by_key(|mail| mail.since())
    }

    /// The tasks that an open question is about.
    pub(crate) fn tasks_of(&self, question: &Request) -> Vec<TaskRef> {
        match self.queues.iter().find(|queue| question.is_from(queue.worker)) {
            Some(queue) => question.tasks_during(&queue.claim),
            None => question.tasks.clone(),
        }
    }

    pub(crate) fn held_for_budget(&self, task: &TaskRef) -> Option<&Mail> {
        self.held.iter().find(|mail| mail.message.hold() == Some(Hold::Budget) && mail.message.carries(task))
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.outbox.is_empty() || self.queues.iter().any(Queue::has_mail)
    }
}
