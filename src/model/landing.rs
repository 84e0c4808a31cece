//! What the landing queue remembers, of each task and of itself. Whether a task has landed is not here: git says that.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{CommitId, TaskId, TaskRef, UnknownFields, is_default};

/// A task that has failed to land this often is no longer sent back, and waits for the operator.
pub(crate) const MAX_FAILURES: u32 = 3;

/// What to do with a task that would bring commits along that somebody has given up: a cancelled task's with role
/// branches, and with pull requests any that the remote lacks or has dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnwantedCommits {
    Refuse,
    Land,
}

/// How landing has gone for one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LandingRecord {
    /// How often it has conflicted with the trunk or failed the checks, since the operator last reopened it.
    pub(crate) failures: u32,
    /// Why it waits for the operator. The daemon does not try it again.
    pub(crate) stopped: Option<String>,
    /// It changed nothing, so there is no commit by which git could tell that it has landed.
    pub(crate) is_empty: bool,
    /// Its revert is in the journal.
    pub(crate) is_reverted: bool,
    /// `land` was asked to push it, so the daemon tries again if that fails. This and the rest are for pull requests.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_requested: bool,
    /// The tip that has passed the checks, which a push that is tried again need not repeat.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) tested: Option<CommitId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) setback: Option<Setback>,
    /// It is stopped for commits that only `land --force` pushes.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) needs_force: bool,
    /// The address of the pull request that would undo it.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) revert: Option<String>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// Why a task could not be pushed, or its pull request not be followed. It is tried again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setback {
    /// The cause, and what to do about it.
    pub(crate) summary: String,
    /// It would befall any task, as with no network.
    pub(crate) is_outage: bool,
    pub(crate) since: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unclosed {
    pub(crate) task: TaskRef,
    pub(crate) url: String,
    pub(crate) cause: String,
    pub(crate) tried_at: Timestamp,
}

/// GitHub has told us to stop asking.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RateLimit {
    pub(crate) at: Timestamp,
    pub(crate) wait: Duration,
}

/// The queue as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct QueueState {
    /// The tasks of the candidate that is being tested. It means nothing once the queue's lock is free.
    pub(crate) testing: Vec<TaskId>,
    /// Why the last run left tasks waiting through no fault of theirs.
    pub(crate) trouble: Option<QueueTrouble>,
    /// When GitHub was last asked about each task, within the last day.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) asked: BTreeMap<TaskId, Timestamp>,
    /// The last one, which may be over.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rate_limit: Option<RateLimit>,
    /// Why the remote's trunk could not be fetched at the last try.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fetch_failure: Option<String>,
    /// The cancelled tasks whose pull requests have yet to be closed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unclosed: Vec<Unclosed>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl QueueState {
    pub(crate) fn end_test_of(&mut self, task: &TaskRef) {
        self.testing.retain(|id| *id != task.id);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueueTrouble {
    pub(crate) cause: Obstruction,
    pub(crate) summary: String,
    /// The trunk's commit at the time. Once that has moved, none of this counts.
    pub(crate) trunk: CommitId,
    pub(crate) set_aside: Vec<SetAside>,
    pub(crate) at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Obstruction {
    /// The trunk fails the checks by itself.
    RedTrunk,
    /// Something is in the way in the checkout of the trunk.
    Checkout,
    /// Git, or the disk, has failed.
    Fault,
}

/// A task that there is no point in trying again while all stays as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetAside {
    pub(crate) tip: CommitId,
    /// The commit that the trunk's checkout could not take. `None` is a task that does not mend a red trunk.
    pub(crate) candidate: Option<CommitId>,
}
