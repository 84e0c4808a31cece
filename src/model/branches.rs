//! The two kinds of branches, and what a task that has a branch of its own carries from claim to claim.

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, UnknownFields};

/// What a worker's commits are kept apart by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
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
    /// For a subtask: its parent's tip as it last took that in. Its own change is what the tip adds to this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fork: Option<CommitId>,
    /// The trunk's commit at a `swarmctl sync`. Each claim merges the trunk until the tip has that.
    pub(crate) wants_trunk: Option<CommitId>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl TaskBranch {
    pub(crate) fn new(name: String, trunk: CommitId) -> Self {
        Self { name, base: trunk.clone(), tip: trunk, fork: None, wants_trunk: None, unknown: UnknownFields::new() }
    }

    /// The branch of a subtask that begins at this one's tip.
    pub(crate) fn forked(&self, name: String) -> Self {
        Self { tip: self.tip.clone(), fork: Some(self.tip.clone()), ..Self::new(name, self.base.clone()) }
    }

    /// The commit to which the task's own change is added.
    pub(crate) fn origin(&self) -> &CommitId {
        self.fork.as_ref().unwrap_or(&self.base)
    }
}

/// What a claim of such a task sets the worktree to, and then merges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClaimStart {
    pub(crate) tip: CommitId,
    pub(crate) trunk: Option<CommitId>,
    /// The tip of its parent, with which a subtask conflicts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<CommitId>,
    /// What the operator has added to the task's branch, or has synced.
    pub(crate) others: Vec<CommitId>,
}

impl ClaimStart {
    /// In the order in which they are merged.
    pub(crate) fn commits(&self) -> impl Iterator<Item = &CommitId> {
        [&self.tip].into_iter().chain(&self.others).chain(&self.parent).chain(&self.trunk)
    }
}

/// Why a task has come back. It is shown at each claim until it is dealt with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Comeback {
    /// The operator's words, for whoever claims it next.
    pub(crate) comment: Option<String>,
    /// Why it could not land. Whoever mends that merges the trunk first, and in a hierarchy it travels down to them.
    pub(crate) failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) refused: Option<RefusedResult>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// A host's result that the hub has not let through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefusedResult {
    pub(crate) reason: String,
    /// It goes along with the next claim, for whatever is worth keeping of it.
    pub(crate) commit: Option<CommitId>,
    /// How many have been refused in a row.
    pub(crate) count: u32,
}

impl RefusedResult {
    fn explain(&self) -> String {
        let way_on = self.commit.as_ref().map(|commit| {
            format!(
                "
Your worktree is at the last handoff. To go on from that result: git reset --hard {}",
                commit.short()
            )
        });
        format!("the hub has refused the last result: {}{}", self.reason, way_on.unwrap_or_default())
    }
}

impl Comeback {
    pub(crate) fn reason(&self) -> Option<String> {
        let comment = self.comment.as_ref().map(|comment| format!("the operator sent it back: {comment}"));
        let refused = self.refused.as_ref().map(RefusedResult::explain);
        let reasons: Vec<_> = comment.into_iter().chain(refused).chain(self.failure.clone()).collect();
        (!reasons.is_empty()).then(|| reasons.join("\n"))
    }
}
