//! An event: one line of the journal.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{CommitId, CommitRef, MessageId, TaskRef, UnknownFields};
use super::message::{Message, Status};
use super::rule::Rule;
use super::team::Actor;
use crate::model::ids::WorkerName;
use crate::model::notice::Weight;
use crate::model::team::Team;
use crate::text;

/// What happened. The journal spells each in snake case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[serde(from = "String", into = "String")]
pub(crate) enum EventKind {
    // A task's life.
    Created,
    Described,
    Started,
    Split,
    Finished,
    FailedTask,
    Landed,
    LandingFailed,
    LandingStopped,
    Reopened,
    Reverted,
    Cancelled,
    // Its pull request's.
    PullRequestOpened,
    PullRequestUpdated,
    ChangesRequested,
    PullRequestClosed,
    PullRequestMerged,
    // A message's life.
    Sent,
    Held,
    Approved,
    Delivered,
    Claimed,
    Completed,
    Failed,
    Skipped,
    Requeued,
    Reassigned,
    Retried,
    Withdrawn,
    // The same for a merge-only item, whose task is elsewhere by then.
    SentCopy,
    DeliveredCopy,
    ClaimedCopy,
    CompletedCopy,
    SkippedCopy,
    RequeuedCopy,
    // Merges.
    Merged,
    MergeConflict,
    MergeBlocked,
    MergeFailed,
    Synced,

    // The landing queue as a whole.
    LandingBlocked,
    // Rules.
    Blocked,
    Warned,
    Logged,
    Forced,
    Allowed,
    Allowance,
    AllowanceRevoked,
    AuditRequired,
    Check,
    // Delegation.
    Delegated,
    DelegationClosed,
    Recalled,
    Breach,
    Hotfix,
    HotfixUsed,
    // Words between the operator and the workers.
    Asked,
    Answered,
    Chat,
    Replied,
    Dismissed,
    AnchorAdded,
    AnchorRemoved,
    // The swarm as a whole.
    Initialised,
    Uninstalled,
    RosterChanged,
    SettingsChanged,
    AgentStarted,
    SwarmStopped,
    Paused,
    Resumed,
    SessionResumed,
    SessionStale,
    Confirmed,
    Checkpoint,
    Mended,
    Pruned,
    // Several machines.
    HostJoined,
    HostLeft,
    ResultRefused,
    LateResult,
    // Usage.
    UsageUnknown,
    BudgetGranted,
    /// An event of a later release.
    #[strum(default)]
    Other(String),
}

impl From<String> for EventKind {
    fn from(name: String) -> Self {
        name.parse().unwrap_or(Self::Other(name))
    }
}

impl From<EventKind> for String {
    fn from(kind: EventKind) -> Self {
        kind.to_string()
    }
}

impl EventKind {
    fn of_copy(self) -> Self {
        match self {
            Self::Sent => Self::SentCopy,
            Self::Delivered => Self::DeliveredCopy,
            Self::Claimed => Self::ClaimedCopy,
            Self::Completed => Self::CompletedCopy,
            Self::Skipped => Self::SkippedCopy,
            Self::Requeued => Self::RequeuedCopy,
            other => other,
        }
    }

    pub(crate) fn is_of_copy(&self) -> bool {
        matches!(
            self,
            Self::SentCopy
                | Self::DeliveredCopy
                | Self::ClaimedCopy
                | Self::CompletedCopy
                | Self::SkippedCopy
                | Self::RequeuedCopy
        )
    }

    /// Whether a role went past a rule, by its own force or by leave.
    pub(crate) fn is_override(&self) -> bool {
        matches!(self, Self::Forced | Self::Allowed | Self::Hotfix | Self::HotfixUsed)
    }

    /// Its name with spaces, for people to read.
    pub(crate) fn in_words(&self) -> String {
        self.to_string().replace('_', " ")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    /// The transaction that journals it sets this.
    #[serde(default)]
    pub(crate) at: Timestamp,
    #[serde(rename = "event")]
    pub(crate) kind: EventKind,
    /// Who acted, or whom it happened to: a role, the operator, or a message's sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<String>,
    /// Which of that role's workers, unless it is the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) worker: Option<String>,
    /// Who acted, where `role` is whom it happened to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tasks: Vec<TaskRef>,
    /// The message, question, delegation or ref that it concerns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<CommitRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<String>,
    /// Of a send that gave a reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<String>,
    /// Of an anchor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) priority: Option<Weight>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) detail: String,
    /// Of a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<CheckRun>,
    /// The operator's comment as it was written, where `detail` has lost some of it or its line breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    comment: Option<String>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// How one run of a check went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckRun {
    pub(crate) name: String,
    pub(crate) passed: bool,
    /// `pass`, or `fail` with the cause.
    pub(crate) result: String,
    pub(crate) millis: u64,
    /// Its output's file, below the folder of check logs.
    pub(crate) log: Option<PathBuf>,
}

impl Event {
    pub(crate) fn new(kind: EventKind, role: impl ToString) -> Self {
        Self {
            at: Timestamp::UNIX_EPOCH,
            kind,
            role: Some(role.to_string()),
            worker: None,
            by: None,
            tasks: Vec::new(),
            id: None,
            commit: None,
            rule: None,
            status: None,
            priority: None,
            detail: String::new(),
            run: None,
            comment: None,
            unknown: UnknownFields::new(),
        }
    }

    /// A step in a message's life, under its other name if the message is merge-only.
    pub(crate) fn step(kind: EventKind, role: impl ToString, message: &Message) -> Self {
        Self::new(if message.is_merge_only { kind.of_copy() } else { kind }, role).message(message)
    }

    pub(crate) fn message(self, message: &Message) -> Self {
        let id = message.id.as_ref().map(MessageId::to_string);
        Self { tasks: message.tasks.clone(), id, commit: message.commit().cloned(), ..self }
    }

    pub(crate) fn by(self, actor: Actor) -> Self {
        Self { by: Some(actor.to_string()), ..self }
    }

    pub(crate) fn tasks<'t>(self, tasks: impl IntoIterator<Item = &'t TaskRef>) -> Self {
        Self { tasks: tasks.into_iter().cloned().collect(), ..self }
    }

    pub(crate) fn id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }

    pub(crate) fn commit<'c>(self, commit: impl Into<Option<&'c CommitId>>) -> Self {
        Self { commit: commit.into().map(CommitRef::full), ..self }
    }

    pub(crate) fn rule(self, rule: Rule) -> Self {
        Self { rule: Some(rule.to_string()), ..self }
    }

    pub(crate) fn status(self, status: Option<Status>) -> Self {
        Self { status: status.map(|status| status.to_string()), ..self }
    }

    pub(crate) fn priority(self, priority: Weight) -> Self {
        Self { priority: Some(priority), ..self }
    }

    pub(crate) fn detail(self, detail: impl AsRef<str>) -> Self {
        Self { detail: text::excerpt(detail.as_ref(), 2000), ..self }
    }

    pub(crate) fn run(self, run: CheckRun) -> Self {
        Self { run: Some(run), ..self }
    }

    /// A detail that the next review shows again, line by line.
    pub(crate) fn comment(self, comment: &str) -> Self {
        let event = self.detail(comment);
        let kept = &comment[..comment.floor_char_boundary(100_000)];
        Self { comment: (event.detail != kept).then(|| kept.to_owned()), ..event }
    }

    /// The comment, or else the detail.
    pub(crate) fn words(&self) -> &str {
        self.comment.as_ref().unwrap_or(&self.detail)
    }

    /// The worker, or else the role.
    pub(crate) fn who(&self) -> Option<&str> {
        self.worker.as_deref().or(self.role.as_deref())
    }

    /// Puts the role where a further worker of a pool was named, and that worker beside it.
    pub(crate) fn in_team(self, team: &Team) -> Self {
        match self.role.as_deref().and_then(|name| team.worker(&WorkerName::as_written(name))) {
            Some(worker) if !worker.is_first() => {
                Self { role: Some(worker.role.name.to_string()), worker: Some(worker.name.to_string()), ..self }
            }
            _ => self,
        }
    }

    pub(crate) fn at(self, at: Timestamp) -> Self {
        Self { at, ..self }
    }
}
