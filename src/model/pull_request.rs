//! What is remembered of a task's pull request, and of the issue that the task came from.

use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{CommitId, UnknownFields};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Issue {
    pub(crate) number: u64,
    pub(crate) url: String,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PullRequest {
    pub(crate) number: u64,
    pub(crate) url: String,
    /// Its branch on the remote.
    pub(crate) branch: String,
    /// The task's tip at the last push.
    pub(crate) pushed: CommitId,
    pub(crate) standing: Standing,
    /// When that last changed.
    pub(crate) since: Timestamp,
    /// A key for each review, comment, failed check and conflict that has been passed on as rework.
    pub(crate) heard: BTreeSet<String>,
    /// A digest of the title and body that we gave it, by which we tell whether somebody has edited them.
    pub(crate) description: String,
    /// An earlier pull request that was merged with only a part of the task.
    pub(crate) follows: Option<u64>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// How a pull request stood when GitHub was last asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Open(Awaited),
    Closed,
    /// The remote lacks its branch. GitHub closes a pull request for that.
    BranchDeleted,
    Merged(Merge),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Merge {
    /// The merge commit, the squashed commit, or the last of the rebased ones.
    pub(crate) commit: CommitId,
    /// The trunk just before.
    pub(crate) before: CommitId,
    /// The pull request's last commit.
    pub(crate) head: CommitId,
    pub(crate) holds: Share,
}

/// How much of its task a merge holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Share {
    All,
    /// The task had gone on since the merged push.
    Part,
    /// It held all, but the trunk has undone or lost it, and the task has been reopened.
    EarlierAttempt,
}

/// What an open pull request waits for. The lists are of checks or of logins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Awaited {
    /// GitHub has not been asked since the push, or does not know yet whether it can be merged.
    Verdict,
    Checks(Vec<String>),
    Readiness,
    Review,
    /// These have asked for changes, which the team has been given.
    SecondReview(Vec<String>),
    /// The trunk's rules want the branch to hold all of the trunk.
    Update,
    Merge,
    /// These have asked for changes, and their words reach no agent by themselves.
    Outsiders(Vec<String>),
    /// These were cancelled, want an action, or still fail after their rework.
    Rerun(Vec<String>),
    /// It still conflicts after its rework.
    Resolution,
}

impl Awaited {
    /// Whether it would wait for ever without the operator.
    pub(crate) fn needs_operator(&self) -> bool {
        matches!(self, Self::Outsiders(_) | Self::Rerun(_) | Self::Resolution)
    }

    /// Whether GitHub has looked at it, and has found no failure and no conflict.
    pub(crate) fn is_sound(&self) -> bool {
        !matches!(self, Self::Verdict | Self::Checks(_) | Self::Rerun(_) | Self::Resolution)
    }
}

/// Completes "it waits for".
impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &[String]| text::excerpt(&names.join(", "), 200);
        match self {
            Self::Verdict => f.write_str("GitHub to say whether it can be merged"),
            Self::Checks(names) => write!(f, "its checks: {}", list(names)),
            Self::Readiness => f.write_str("somebody to mark the draft as ready"),
            Self::Review => f.write_str("a review, or whatever else the trunk's rules require"),
            Self::SecondReview(logins) => write!(f, "another review by {}", list(logins)),
            Self::Update => f.write_str("somebody to update its branch, as the trunk's rules require"),
            Self::Merge => f.write_str("somebody to merge it"),
            Self::Outsiders(logins) => write!(f, "you to read the request for changes by {}", list(logins)),
            Self::Rerun(names) => write!(f, "you to see to checks that failed or did not finish: {}", list(names)),
            Self::Resolution => f.write_str("you to see to a conflict that its rework has left"),
        }
    }
}

impl PullRequest {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Open(_))
    }

    /// Whether somebody has ended it without a merge. Only `land NAME` takes it up again.
    pub(crate) fn is_halted(&self) -> bool {
        matches!(self.standing, Standing::Closed | Standing::BranchDeleted)
    }

    pub(crate) fn merge(&self) -> Option<&Merge> {
        if let Standing::Merged(merge) = &self.standing { Some(merge) } else { None }
    }
}
