//! What is stored of a task beside its stage.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::branches::{ClaimStart, Comeback, RefusedResult, TaskBranch};
use super::globs::Globs;
use super::ids::{CommitId, Priority, RoleName, TaskRef, UnknownFields, is_default};
use super::landing::LandingRecord;
use super::pull_request::{Issue, PullRequest};
use crate::model::ids::WorkerName;
use crate::model::plan::Ties;

/// A commit that a role made for a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contribution {
    pub(crate) role: RoleName,
    pub(crate) commit: CommitId,
    /// The role had other tasks in hand as well.
    pub(crate) shared: bool,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Contribution {
    /// One for each commit that the role made while it held these tasks.
    pub(crate) fn each(role: &RoleName, commits: &[CommitId], held: &[TaskRef]) -> Vec<Self> {
        let one = |commit: &CommitId| Self {
            role: role.clone(),
            commit: commit.clone(),
            shared: held.len() > 1,
            unknown: UnknownFields::new(),
        };
        commits.iter().map(one).collect()
    }
}

/// What a task was given, and what has been done for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskRecord {
    pub(crate) lineage: Vec<String>,
    pub(crate) scope: Globs,
    pub(crate) priority: Option<Priority>,
    /// How often it went from one role to another, by `from>to`.
    pub(crate) hops: BTreeMap<String, u32>,
    pub(crate) handoffs: u32,
    /// How often it was sent back.
    pub(crate) setbacks: u32,
    /// The commit of each handoff that added to it, oldest first.
    pub(crate) work: Vec<CommitId>,
    /// The commits that were made for it, oldest first.
    pub(crate) commits: Vec<Contribution>,
    /// When `land` last journalled it. It may have left the branch since.
    pub(crate) landed_at: Option<Timestamp>,
    /// The subject of its landing commit.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) title: Option<String>,
    /// The operator has approved it in advance.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_approved: bool,
    /// Its commit when the operator last sent it back.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reviewed: Option<CommitId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ties: Ties,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) issue: Option<Issue>,
    /// The brief that each role was last given with it, where that brief may have further to travel.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) briefs: BTreeMap<RoleName, String>,
    /// For each pool, the worker that claimed it last. This and the fields below are for task branches alone.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) holders: BTreeMap<RoleName, WorkerName>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) branch: Option<TaskBranch>,
    /// The commits, other than the trunk's, that `swarmctl sync` has given it to merge.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) synced: Vec<CommitId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) comeback: Comeback,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) landing: LandingRecord,
    /// Its latest.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pull_request: Option<PullRequest>,
}

impl TaskRecord {
    pub(super) fn brief(&mut self, roles: &[RoleName], text: Option<&str>) {
        for role in roles {
            match text {
                Some(text) => self.briefs.insert(role.clone(), text.to_owned()),
                None => self.briefs.remove(role),
            };
        }
    }

    pub(super) fn refuse_result(&mut self, reason: String, commit: Option<CommitId>) {
        let count = self.comeback.refused.as_ref().map_or(0, |earlier| earlier.count) + 1;
        self.comeback.refused = Some(RefusedResult { reason, commit, count });
        self.setbacks += 1;
    }

    /// Makes `tip` the tip, and takes note that it holds what its claim `merged`.
    pub(super) fn advance(&mut self, tip: CommitId, base: CommitId, merged: &ClaimStart) {
        let Some(branch) = &mut self.branch else { return };
        branch.tip = tip;
        branch.base = base;
        if merged.parent.is_some() {
            branch.fork.clone_from(&merged.parent);
        }
        if merged.parent.is_some() || merged.trunk.is_some() {
            self.comeback.failure = None;
        }
        branch.wants_trunk.take_if(|wanted| merged.commits().any(|commit| commit == wanted));
        self.synced.retain(|commit| !merged.others.contains(commit));
        self.comeback.comment = None;
        self.comeback.refused = None;
    }
}
