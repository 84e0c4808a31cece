//! A message: who sends it, to whom, about which tasks, and what kind it is.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::branches::ClaimStart;
use super::globs::Globs;
use super::ids::{CommitRef, MessageId, Priority, RoleName, TaskRef};
use crate::model::ids::RouteName;
use crate::model::ids::WorkerName;
use crate::text;

/// The command of the operator's that made a message. The brackets keep these apart from any role's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
pub(crate) enum Origin {
    #[strum(serialize = "(New Task)")]
    NewTask,
    #[strum(serialize = "(Retry)")]
    Retry,
    #[strum(serialize = "(Sync)")]
    Sync,
    #[strum(serialize = "(Landing)")]
    Landing,
    /// A task goes on, since its subtasks are in.
    #[strum(serialize = "(Subtasks)")]
    Subtasks,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sender {
    /// It need not be in the roster.
    Role(RoleName),
    Operator(Origin),
    /// The message does not say.
    #[default]
    Unknown,
}

impl Sender {
    pub(crate) fn role(&self) -> Option<&RoleName> {
        match self {
            Self::Role(role) => Some(role),
            Self::Operator(_) | Self::Unknown => None,
        }
    }
}

impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Role(role) => role.fmt(f),
            Self::Operator(origin) => origin.fmt(f),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// What a handoff means to the chain. The flow decides it when the handoff is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Purpose {
    #[default]
    Forward,
    /// A failed task, on its way back to an earlier role of a pipeline.
    Rework,
    /// From the last role: it finishes its tasks.
    Terminal,
    /// Only to be merged. It moves no task.
    Copy,
    Delegation,
    Return,
}

impl Purpose {
    /// Whether a task that goes this way too often is in a loop.
    pub(crate) fn can_loop(self) -> bool {
        matches!(self, Self::Forward | Self::Rework | Self::Delegation)
    }
}

/// The sender's verdict on its own work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Status {
    #[default]
    Pass,
    Fail,
    Partial,
}

/// Why a handoff waits for the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Hold {
    Approval,
    Loop,
    Fail,
    Partial,
    Budget,
}

/// Whose helper wrote a handoff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Ours,
    /// It does not state its purpose, hold or copies. `format::swarmforge` works them out each time that it is read.
    SwarmForge,
}

/// The delegation that a handoff opens when it is delivered.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terms {
    pub(crate) id: String,
    /// The delegate's depth.
    pub(crate) depth: usize,
    /// Empty leaves each task its own scope.
    pub(crate) scope: Globs,
}

impl Terms {
    /// `seed` tells it from any other that is made at the same instant.
    pub(crate) fn new(seed: &str, now: Timestamp, depth: usize, scope: Globs) -> Self {
        Self { id: format!("d-{}", &text::digest(format!("{seed}{now}"))[..8]), depth, scope }
    }

    /// The scope that holds for a task whose card has this one: the handoff's own comes first.
    pub(crate) fn scope_for<'a>(&'a self, of_card: &'a Globs) -> &'a Globs {
        if self.scope.is_empty() { of_card } else { &self.scope }
    }
}

/// What a message with a commit has beyond any other.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Handoff {
    /// Missing only from mail that was written by hand.
    pub(crate) commit: Option<CommitRef>,
    pub(crate) purpose: Purpose,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    /// The changed files, comma-joined, for agents to read.
    pub(crate) artifacts: Option<String>,
    pub(crate) hold: Option<Hold>,
    pub(crate) is_approved: bool,
    /// The roles that have yet to be sent a merge-only copy.
    pub(crate) copies_to: Vec<RoleName>,
    pub(crate) terms: Option<Terms>,
    pub(crate) dialect: Dialect,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum MessageKind {
    Handoff(Box<Handoff>),
    /// Words only: an agent's one line, or a task's text in the body.
    Note {
        line: Option<String>,
    },
    /// Its `type` is missing or is none of ours. It travels like a note.
    #[default]
    Unknown,
}

/// When a message reached each stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamps {
    pub(crate) created: Option<Timestamp>,
    pub(crate) delivered: Option<Timestamp>,
    pub(crate) claimed: Option<Timestamp>,
    pub(crate) completed: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Message {
    /// Given when it is posted. SwarmForge's mail may have none.
    pub(crate) id: Option<MessageId>,
    pub(crate) from: Sender,
    pub(crate) to: Vec<RoleName>,
    /// Whose copy this is, once it is delivered.
    pub(crate) recipient: Option<RoleName>,
    pub(crate) priority: Priority,
    pub(crate) tasks: Vec<TaskRef>,
    /// The route of its tasks. Only a git handoff says it.
    pub(crate) route: Option<RouteName>,
    /// The worker from which the operator has taken it, while it waits for another.
    pub(crate) taken_from: Option<WorkerName>,
    pub(crate) kind: MessageKind,
    /// Its recipient merges it and hands nothing on.
    pub(crate) is_merge_only: bool,
    /// Where the work began: the sender's HEAD at its claim, and once this is claimed, the recipient's.
    pub(crate) base: Option<CommitRef>,
    /// With task branches, once it is claimed: what the claim began with.
    pub(crate) start: Option<ClaimStart>,
    pub(crate) stamps: Stamps,
    /// The file name that stands in for a missing id, in a copy that had to take another name.
    pub(crate) first_file_name: Option<String>,
    pub(crate) body: String,
    /// Its headers as they were read. Writing keeps the unknown ones, and the spelling and order of all that is unchanged.
    pub(crate) as_read: Vec<(String, String)>,
}

impl Message {
    pub(crate) fn new(from: Sender, to: Vec<RoleName>, priority: Priority, kind: MessageKind) -> Self {
        Self { from, to, priority, kind, ..Self::default() }
    }

    pub(crate) fn handoff(&self) -> Option<&Handoff> {
        match &self.kind {
            MessageKind::Handoff(handoff) => Some(handoff),
            MessageKind::Note { .. } | MessageKind::Unknown => None,
        }
    }

    pub(crate) fn handoff_mut(&mut self) -> Option<&mut Handoff> {
        match &mut self.kind {
            MessageKind::Handoff(handoff) => Some(handoff),
            MessageKind::Note { .. } | MessageKind::Unknown => None,
        }
    }

    pub(crate) fn purpose(&self) -> Option<Purpose> {
        self.handoff().map(|handoff| handoff.purpose)
    }

    pub(crate) fn commit(&self) -> Option<&CommitRef> {
        self.handoff()?.commit.as_ref()
    }

    pub(crate) fn hold(&self) -> Option<Hold> {
        self.handoff()?.hold
    }

    pub(crate) fn is_from(&self, role: &RoleName) -> bool {
        self.from.role() == Some(role)
    }

    /// Whether it brings a result to the role that had given the work out: a return, or a task whose subtasks are in.
    pub(crate) fn brings_result(&self) -> bool {
        self.purpose() == Some(Purpose::Return) || self.from == Sender::Operator(Origin::Subtasks)
    }

    /// Whether it returns a task as `fail` or `partial`.
    pub(crate) fn returns_failure(&self) -> bool {
        self.handoff().is_some_and(|handoff| handoff.purpose == Purpose::Return && handoff.status != Status::Pass)
    }

    pub(crate) fn carries(&self, task: &TaskRef) -> bool {
        self.tasks.contains(task)
    }

    /// Every role that gets its commit: the recipients, and those that are owed a copy.
    pub(crate) fn audience(&self) -> impl Iterator<Item = &RoleName> {
        self.to.iter().chain(self.handoff().into_iter().flat_map(|handoff| &handoff.copies_to))
    }

    /// What its claimer must have merged: its commit, or with task branches all that the claim began with.
    pub(crate) fn inbound(&self) -> Vec<CommitRef> {
        let Some(start) = &self.start else { return Vec::from_iter(self.commit().cloned()) };
        let mut all: Vec<_> = start.commits().map(CommitRef::full).collect();
        all.extend(self.commit().filter(|commit| !all.contains(commit)).cloned());
        all
    }

    /// What it is about, in a word or two.
    pub(crate) fn subject(&self) -> &str {
        self.tasks.first().map_or("a note", |task| task.name.as_str())
    }
}
