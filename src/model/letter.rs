//! A letter: one thing that a worker on a host has done, and that takes effect only at the hub.
//!
//! It holds what the agent asked for, and no verdict. The hub works out itself what a handoff means and whether it waits.

use serde::{Deserialize, Serialize};

use super::claim::NumberedClaim;
use super::event::CheckRun;
use super::globs::Globs;
use super::ids::{CommitId, HostName, Priority, RoleName, TaskRef, WorkerName};
use super::message::Status;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Letter {
    /// A host counts its letters, and the hub takes each number once.
    pub(crate) number: u64,
    pub(crate) worker: WorkerName,
    /// What the worker held.
    pub(crate) claim: Option<NumberedClaim>,
    pub(crate) deed: Deed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Deed {
    Handoff(Box<RemoteHandoff>),
    Done { work: Option<Work>, force: Option<String> },
    Note(RemoteNote),
    Question { id: String, text: String },
    Reply { id: String, text: String },
}

/// The commits of a result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) head: CommitId,
    /// Commits that have come from the hub, and so need not go back.
    pub(crate) known: Vec<CommitId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RemoteHandoff {
    pub(crate) work: Work,
    pub(crate) to: Vec<RoleName>,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) brief: Option<String>,
    pub(crate) scope: Globs,
    pub(crate) force: Option<String>,
    pub(crate) findings: WorktreeFindings,
}

/// What only the host can know of a handoff, since it has the files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WorktreeFindings {
    pub(crate) checks: Vec<CheckRun>,
    /// Some check has passed during the claim.
    pub(crate) is_checked: bool,
    /// Files that are in no commit.
    pub(crate) left_out: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RemoteNote {
    pub(crate) to: Vec<RoleName>,
    pub(crate) priority: Priority,
    pub(crate) line: String,
    pub(crate) brief: Option<String>,
    pub(crate) force: Option<String>,
}

/// What the hub stores in the transaction in which a letter takes effect.
pub(crate) struct Receipt<'h> {
    pub(crate) host: &'h HostName,
    pub(crate) number: u64,
}

impl Letter {
    pub(crate) fn work(&self) -> Option<&Work> {
        match &self.deed {
            Deed::Handoff(handoff) => Some(&handoff.work),
            Deed::Done { work, .. } => work.as_ref(),
            Deed::Note(_) | Deed::Question { .. } | Deed::Reply { .. } => None,
        }
    }

    /// Whether it ends its claim.
    pub(crate) fn is_result(&self) -> bool {
        matches!(self.deed, Deed::Handoff(_) | Deed::Done { .. })
    }

    pub(crate) fn task(&self) -> Option<&TaskRef> {
        self.claim.as_ref()?.task.as_ref()
    }
}
