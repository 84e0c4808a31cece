//! How a task is tied to others: the tasks that it comes after, its parent and its subtasks.

use serde::{Deserialize, Serialize};

use super::globs::Globs;
use super::ids::{CommitId, RoleName, TaskRef, UnknownFields, is_default};

/// A task's ties. One without any is in the lane `waiting` only because it was parked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ties {
    /// It starts by itself once these have landed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) after: Vec<TaskRef>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) parent: Option<TaskRef>,
    /// The role that split it off its parent, unless the operator did.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) maker: Option<RoleName>,
    /// Oldest first, the cancelled ones among them.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) subtasks: Vec<TaskRef>,
    /// Only `task start` moves it, whatever its other ties say.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_parked: bool,
    /// While it waits for its subtasks: how they go out.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) split: Option<Dispatch>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) home: Option<Home>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// How a task is sent on its way. A parent keeps this of the handoff that its subtasks take over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    /// `None` is a task that is started, and not handed on.
    pub(crate) from: Option<RoleName>,
    pub(crate) to: Vec<RoleName>,
    pub(crate) commit: Option<CommitId>,
    /// The recipient's depth, if the handoff opens a delegation.
    pub(crate) depth: Option<usize>,
    /// Empty leaves each task its own scope.
    pub(crate) scope: Globs,
}

impl Dispatch {
    /// The start of a task, with this role.
    pub(crate) fn start(first: &RoleName) -> Self {
        Self { from: None, to: vec![first.clone()], commit: None, depth: None, scope: Globs::default() }
    }
}

/// Where a subtask of a hierarchy ends: with the role that delegated it, which stands at this depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Home {
    pub(crate) role: RoleName,
    pub(crate) depth: usize,
}
