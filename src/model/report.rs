//! What a host says of itself at each beat, and what each side notes of the other and of the server.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::hosts::OrdersVersion;
use super::ids::{CommitId, WorkerName};
use super::progress::Progress;
use super::usage::Fill;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    /// By the host's clock, as are all other times in it.
    pub(crate) at: Timestamp,
    /// These two are as in its `Membership`.
    pub(crate) clone: String,
    pub(crate) seen: OrdersVersion,
    /// It has found no orders as late as those on the server, which may have lost them.
    pub(crate) lacks_orders: bool,
    /// How many of its letters have no receipt.
    pub(crate) waiting_letters: usize,
    /// Commits that it has with all their history.
    pub(crate) has: Vec<CommitId>,
    /// The workers that would begin a task if they were given one.
    pub(crate) responsive: Vec<WorkerName>,
    pub(crate) agents: BTreeMap<WorkerName, AgentReport>,
    /// Why it could not carry out its last orders.
    pub(crate) fault: Option<String>,
}

/// What the worktree and the pane of one worker show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentReport {
    /// The number of the claim to which `progress` belongs.
    pub(crate) claim: u64,
    pub(crate) progress: Option<Progress>,
    pub(crate) context: Option<Fill>,
    pub(crate) pane: Option<PaneReport>,
    pub(crate) trouble: Option<AgentTrouble>,
    /// Why it is not working, where that needs no person yet.
    pub(crate) remark: Option<String>,
    /// Why the budgets do not see all that it spends.
    pub(crate) unmeasured: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PaneReport {
    pub(crate) last_lines: Vec<String>,
    pub(crate) guarded: bool,
    pub(crate) outdated: Vec<Ingredient>,
}

/// Something that an agent is started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Ingredient {
    Prompt,
    Model,
    /// With its client, its permissions and its variables.
    Arguments,
}

/// It has no remedies: the hub offers no command that a host has worded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentTrouble {
    pub(crate) kind: AgentTroubleKind,
    /// A sentence that begins with the worker's name.
    pub(crate) matter: String,
    pub(crate) since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AgentTroubleKind {
    Dead,
    Limited,
    Dialog,
    MissedWake,
    MissedRestart,
    FailedMerge,
    Broken,
    Stalled,
    Conflict,
}

impl AgentTroubleKind {
    /// Whether it ends with the worker's claim.
    pub(crate) fn is_about_a_claim(self) -> bool {
        matches!(self, Self::MissedWake | Self::FailedMerge | Self::Stalled | Self::Conflict)
    }
}

/// The last that the hub has heard from one host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heard {
    /// By the hub's clock.
    pub(crate) at: Timestamp,
    pub(crate) release: String,
    pub(crate) report: Report,
}

impl Heard {
    /// A time of the report, by the hub's clock.
    pub(crate) fn local(&self, time: Timestamp) -> Timestamp {
        self.at.checked_sub(self.report.at.duration_since(time)).unwrap_or(self.at).min(self.at)
    }
}

/// Why the hub has not taken a host's last message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    /// `None` if the message could not be read, or the fault is the hub's own.
    pub(crate) of: Option<Attempt>,
    pub(crate) why: String,
}

/// What a message of a host's is meant to bring about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) clone: String,
    pub(crate) term: u64,
    pub(crate) letter: Option<u64>,
}

/// How a daemon stands with the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contact {
    /// Since when it has been connected, or has not.
    pub(crate) since: Timestamp,
    /// Why it is not.
    pub(crate) trouble: Option<String>,
}

/// How a host stands with its hub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HubContact {
    /// When the hub last showed that it runs.
    pub(crate) heard_at: Option<Timestamp>,
    /// The hub has given this host's name to another clone.
    pub(crate) is_displaced: bool,
    /// Why this host gets no work, or its letters take no effect.
    pub(crate) trouble: Option<String>,
}
