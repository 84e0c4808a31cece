//! A claim: a worker's hold on the mail that it is working on.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::branches::ClaimStart;
use super::ids::{CommitRef, TaskRef};
use super::mail::Mail;
use super::message::Message;
use super::team::Receive;

/// It is empty while the worker is idle.
#[derive(Clone, Debug, Default)]
pub(crate) struct Claim {
    /// Single files first, then those of each batch.
    pub(crate) items: Vec<Mail>,
    /// The folders of its batches. Only a hand edit, or a crash of SwarmForge's, makes more than one.
    pub(crate) batches: Vec<PathBuf>,
}

/// A remote worker's claim, as a letter names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NumberedClaim {
    pub(crate) number: u64,
    /// A note has none.
    pub(crate) task: Option<TaskRef>,
}

/// How a claim can differ from what its role's receive mode makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Misfit {
    #[strum(to_string = "a batch is in process, and the role takes single tasks")]
    BatchInTaskMode,
    #[strum(to_string = "a single task is in process, and the role takes batches")]
    SingleInBatchMode,
    #[strum(to_string = "multiple tasks are in process")]
    SeveralTasks,
    #[strum(to_string = "a task and a batch are in process")]
    TaskAndBatch,
    #[strum(to_string = "multiple batches are in process")]
    SeveralBatches,
    #[strum(to_string = "the batch in process is empty")]
    EmptyBatch,
}

impl Claim {
    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.batches.is_empty()
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.items.iter().map(|item| &item.message)
    }

    fn singles(&self) -> impl Iterator<Item = &Mail> {
        self.items.iter().filter(|item| item.batch.is_none())
    }

    /// The single files and the batch folders.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.singles().map(|item| item.path.clone()).chain(self.batches.clone()).collect()
    }

    /// Why there is no telling what the current work is, in any receive mode.
    pub(crate) fn ambiguity(&self) -> Option<Misfit> {
        match (self.singles().count(), self.batches.len()) {
            (2.., _) => Some(Misfit::SeveralTasks),
            (1, 1..) => Some(Misfit::TaskAndBatch),
            (_, 2..) => Some(Misfit::SeveralBatches),
            (0, 1) if self.items.is_empty() => Some(Misfit::EmptyBatch),
            _ => None,
        }
    }

    pub(crate) fn misfit(&self, mode: Receive) -> Option<Misfit> {
        match mode {
            Receive::Task if !self.batches.is_empty() => Some(Misfit::BatchInTaskMode),
            Receive::Batch if self.singles().next().is_some() => Some(Misfit::SingleInBatchMode),
            _ => self.ambiguity(),
        }
    }

    /// The tasks that a send would carry on. Merge-only items have none to give.
    pub(crate) fn tasks(&self) -> Vec<TaskRef> {
        let mut tasks = Vec::new();
        for task in self.messages().filter(|message| !message.is_merge_only).flat_map(|message| &message.tasks) {
            if !tasks.contains(task) {
                tasks.push(task.clone());
            }
        }
        tasks
    }

    pub(crate) fn holds(&self, task: &TaskRef) -> bool {
        self.messages().any(|message| !message.is_merge_only && message.carries(task))
    }

    /// `None` if it is empty.
    pub(crate) fn numbered(&self, number: u64) -> Option<NumberedClaim> {
        (!self.is_empty()).then(|| NumberedClaim { number, task: self.tasks().into_iter().next() })
    }

    /// When it was made.
    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.items.first()?.since()
    }

    /// What it began with, if it is of a task with a branch of its own.
    pub(crate) fn start(&self) -> Option<&ClaimStart> {
        self.items.first()?.message.start.as_ref()
    }

    /// The worker's HEAD when it was made, before any item was merged.
    pub(crate) fn base(&self) -> Option<&CommitRef> {
        self.items.first()?.message.base.as_ref()
    }
}
