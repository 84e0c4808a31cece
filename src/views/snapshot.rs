//! All live mail and state, read at one instant.

use super::mailbox::{self, Work};
use super::project::Project;
use crate::error::Result;
use crate::format::board::Board;
use crate::format::request::Request;
use crate::format::roster::Seat;
use crate::model::ids::Task;
use crate::store::Receipt;
use crate::store::queue::{self, Folder, Mail};
use crate::store::requests::Topic;
use crate::store::state::State;

pub(crate) struct Queue<'p> {
    pub(crate) seat: &'p Seat,
    pub(crate) inbox: Vec<Mail>,
    pub(crate) work: Work,
    /// Delivered mail whose file has gone.
    pub(crate) lost: Vec<Receipt>,
}

impl<'p> Queue<'p> {
    pub(crate) fn read(project: &Project, seat: &'p Seat) -> Result<Self> {
        let (inbox, work) = (mailbox::inbox(project, seat)?, mailbox::work(project, seat)?);
        Ok(Self { seat, lost: project.store.lost(&seat.role, inbox.iter().chain(&work.items))?, inbox, work })
    }
}

pub(crate) struct Snapshot<'p> {
    pub(crate) state: State,
    pub(crate) board: Board,
    pub(crate) outbox: Vec<Mail>,
    pub(crate) held: Vec<Mail>,
    pub(crate) failed: Vec<Mail>,
    pub(crate) questions: Vec<Request>,
    pub(crate) queues: Vec<Queue<'p>>,
    /// A killed process left a transaction for the next one to finish, so the files may be between two states.
    pub(crate) interrupted: bool,
}

impl<'p> Snapshot<'p> {
    pub(crate) fn take(project: &'p Project) -> Result<Self> {
        let _paused = project.store.pause_writers();
        Self::under_lock(project)
    }

    /// For a caller that has begun a transaction.
    pub(crate) fn under_lock(project: &'p Project) -> Result<Self> {
        let failed: Vec<_> =
            project.worktrees().map(|worktree| queue::list(&Folder::Failed.of(worktree))).collect::<Result<_>>()?;
        Ok(Self {
            state: project.store.state()?,
            board: project.store.board()?,
            outbox: mailbox::outbox(project)?,
            held: mailbox::held(project)?,
            failed: failed.concat(),
            questions: project.store.requests(Topic::Question, false)?,
            queues: project.roster.seats().iter().map(|seat| Queue::read(project, seat)).collect::<Result<_>>()?,
            interrupted: !project.store.unfinished()?.is_empty(),
        })
    }

    /// Whether a message that can still move the task's card exists, or can be restored.
    pub(crate) fn is_alive(&self, task: &Task) -> bool {
        let queued = self.queues.iter().flat_map(|queue| queue.inbox.iter().chain(&queue.work.items));
        let lost = self.queues.iter().flat_map(|queue| &queue.lost).map(|receipt| &receipt.message);
        // The last role's handoff is merge-only too, yet it finishes the card on delivery.
        let moving = self.outbox.iter().chain(&self.held).chain(&self.failed).map(|mail| &mail.message);
        let delivered = queued.map(|mail| &mail.message).chain(lost).filter(|message| !message.is_merge_only());
        delivered.chain(moving).any(|message| message.carries(task))
    }

    pub(crate) fn has_work(&self) -> bool {
        !self.outbox.is_empty() || self.queues.iter().any(|queue| !queue.inbox.is_empty() || !queue.work.is_empty())
    }
}
