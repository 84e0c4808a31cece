//! The two kinds of branches, and what a task that has a branch of its own carries from claim to claim.

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, UnknownFields};

/// What a worker's commits are kept apart by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Branches {
    /// One long-lived branch for each role, which all tasks share.
    #[default]
    Role,
    /// Each task starts from the trunk, and travels alone.
    Task,
}

/// Where a task's own commits are. It has none of this before its first claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TaskBranch {
    /// The git branch that shows the tip, such as `swarm/login`.
    pub(crate) name: String,
    /// The trunk as the task last took it in. The task's own change is what the tip adds to this.
    pub(crate) base: CommitId,
    /// The commit of its last accepted send or done. Each tip has the one before in its history.
    pub(crate) tip: CommitId,
    /// `swarmctl sync` has asked that its next claim merge the trunk.
    #[serde(default)]
    pub(crate) wants_trunk: bool,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl TaskBranch {
    pub(crate) fn new(name: String, trunk: CommitId) -> Self {
        Self { name, base: trunk.clone(), tip: trunk, wants_trunk: false, unknown: UnknownFields::new() }
    }
}

/// What a claim of such a task sets the worktree to, and then merges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClaimStart {
    pub(crate) tip: CommitId,
    pub(crate) trunk: Option<CommitId>,
    /// What the operator has added to the task's branch, or has synced.
    pub(crate) others: Vec<CommitId>,
}

impl ClaimStart {
    /// In the order in which they are merged.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &CommitId> {
        [&self.tip].into_iter().chain(&self.others).chain(&self.trunk)
    }
}

/// Why the operator or the landing queue has sent a task back. It is shown at each claim until it is dealt with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Comeback {
    pub(crate) reason: String,
    /// The operator's own words.
    pub(crate) comment: Option<String>,
    /// Whoever mends the task merges the trunk first.
    pub(crate) needs_trunk: bool,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl Comeback {
    pub(crate) fn from_operator(comment: Option<&str>) -> Self {
        let reason = match comment {
            Some(comment) => format!("the operator sent it back: {comment}"),
            None => "the operator sent it back.".to_owned(),
        };
        Self { reason, comment: comment.map(String::from), needs_trunk: false, unknown: UnknownFields::new() }
    }

    pub(crate) fn from_queue(reason: String) -> Self {
        Self { reason, comment: None, needs_trunk: true, unknown: UnknownFields::new() }
    }
}
