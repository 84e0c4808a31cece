//! What is live beside the queues. It stays small: whatever has ended is in the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::branches::ClaimStart;
use super::budget::Grants;
use super::delegation::Delegation;
use super::ids::{CommitId, CommitRef, MessageId, RoleName, TaskRef, UnknownFields, WorkerName, is_default};
use super::landing::QueueState;
use super::notice::{Alert, Anchor, Holding, Notice, NoticeKind};
use super::rule::Allowance;
use super::stint::Stints;
use super::team::Worker;
use crate::model::globs::Globs;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    #[serde(rename = "roles")]
    pub(crate) workers: BTreeMap<WorkerName, WorkerState>,
    /// The open ones.
    pub(crate) delegations: Vec<Delegation>,
    pub(crate) alerts: Vec<Alert>,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) allowances: Vec<Allowance>,
    /// When the operator last confirmed that a stale swarm should go on.
    pub(crate) confirmed_at: Option<Timestamp>,
    /// When a swarm that has been found stale was last active.
    pub(crate) stale_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) landing: QueueState,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) grants: Grants,
    /// The last number given to an alert, an anchor or a claim of a remote worker.
    counter: u64,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// What is remembered of one worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct WorkerState {
    pub(crate) paused: bool,
    /// It was paused by its own or its role's name, and not only with all the others.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_paused_by_name: bool,
    pub(crate) last_active: Option<Timestamp>,
    /// What it has claimed. The files in its worktree say the same, unless git has cleaned them away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) claim: Vec<ClaimedItem>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) stints: Stints,
    /// The clock's origin at its last claim, which shows if the clock is set back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clock_origin: Option<Timestamp>,
    /// Its last git handoff, until it claims again.
    pub(crate) last_send: Option<LastSend>,
    /// The draft of its last send of any kind, relative to the worktree, and the id that it got.
    pub(crate) last_draft: Option<(PathBuf, MessageId)>,
    /// What closed the worker's work in its stead, until it claims again.
    pub(crate) closed: Option<String>,
    /// Commits that passed a gate or came in as mail, newest last. Nothing that they reach is the worker's own.
    pub(crate) settled: Vec<CommitId>,
    pub(crate) notices: Vec<Notice>,
    /// Why the current work's merge is not done.
    pub(crate) merge: Option<MergeTrouble>,
    /// Why its worktree could not be set to the task that waits for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) switch_failure: Option<String>,
    /// The lineage of the last claim.
    pub(crate) lineage: Option<Vec<String>>,
    /// The last pass of each check.
    pub(crate) passes: BTreeMap<String, Pass>,
    /// A digest of the send that `self_audit` has asked to be repeated.
    pub(crate) audit: Option<String>,
    /// Paths lifted for their next commit.
    pub(crate) hotfix: BTreeSet<String>,
    /// The last five actions, newest last.
    pub(crate) recent: Vec<(Timestamp, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) remote: RemoteState,
    #[serde(flatten)]
    unknown: UnknownFields,
}

/// What keeps the hub and a host in step about one of that host's workers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RemoteState {
    /// The number of its last claim.
    pub(crate) claim: u64,
    /// When the operator last asked for a fresh agent.
    pub(crate) restart: Option<Timestamp>,
    /// On the host: the keys of the hub's notices that it has been given.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) given: BTreeSet<String>,
}

/// One item of a claim. Its delivery's receipt has the message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClaimedItem {
    /// Below the folder of claimed mail.
    pub(crate) file: PathBuf,
    pub(crate) at: Option<Timestamp>,
    pub(crate) base: Option<CommitRef>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) start: Option<ClaimStart>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// A send, remembered so that a repeat of it is known for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastSend {
    pub(crate) id: MessageId,
    pub(crate) to: BTreeSet<RoleName>,
    pub(crate) commit: CommitId,
    pub(crate) tasks: Vec<TaskRef>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TroubleKind {
    Conflict,
    Blocked,
    Failed,
}

/// Why the merge of a claimed commit is not done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MergeTrouble {
    pub(crate) kind: TroubleKind,
    pub(crate) commit: String,
    pub(crate) detail: String,
    pub(crate) at: Timestamp,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// A run of a check that passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pass {
    /// A digest of the command.
    pub(crate) command: String,
    pub(crate) files: Files,
    pub(crate) at: Timestamp,
    pub(crate) millis: u64,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

/// A worktree's files: a commit, and a digest of each file that differed from it. `None` is a deleted one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Files {
    pub(crate) head: CommitId,
    pub(crate) edited: BTreeMap<String, Option<String>>,
    pub(crate) untracked: BTreeMap<String, Option<String>>,
}

impl State {
    pub(crate) fn of(&self, worker: &Worker) -> &WorkerState {
        static NEW: LazyLock<WorkerState> = LazyLock::new(WorkerState::default);
        self.workers.get(&worker.name).unwrap_or_else(|| &NEW)
    }

    pub(crate) fn of_mut(&mut self, worker: &Worker) -> &mut WorkerState {
        self.workers.entry(worker.name.clone()).or_default()
    }

    /// Sees to it that `next_id` does not give this id again.
    pub(crate) fn count_past(&mut self, id: &str) {
        let number = id.rsplit('-').next().and_then(|number| number.parse().ok());
        self.counter = self.counter.max(number.unwrap_or_default());
    }

    pub(crate) fn next_id(&mut self, prefix: &str) -> String {
        format!("{prefix}-{}", self.next_number())
    }

    pub(crate) fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub(crate) fn delegations_by<'s>(&'s self, role: &'s RoleName) -> impl Iterator<Item = &'s Delegation> {
        self.delegations.iter().filter(move |delegation| delegation.from == *role)
    }

    /// The delegation that this role has yet to return.
    pub(crate) fn owed(&self, role: &RoleName, task: &TaskRef) -> Option<&Delegation> {
        self.delegations.iter().find(|open| open.to == *role && open.task == *task && !open.returned)
    }

    /// The delegation under which a role has a task: the one that it owes, or in a pipeline one further up.
    pub(crate) fn above(&self, role: &RoleName, task: &TaskRef) -> Option<&Delegation> {
        let is_senders = self.delegations_by(role).any(|open| open.task == *task);
        let further_up = || self.delegations.iter().rfind(|open| open.task == *task && !open.returned && !is_senders);
        self.owed(role, task).or_else(further_up)
    }

    /// The declared scopes under which a role has a task. Each one binds, so that no delegate can widen what it was given.
    pub(crate) fn scopes(&self, role: &RoleName, task: &TaskRef, ancestors: &[TaskRef]) -> Vec<&Globs> {
        let depth = self.above(role, task).map_or(0, |open| open.depth);
        let encloses =
            |open: &&Delegation| (open.task == *task && open.depth <= depth) || ancestors.contains(&open.task);
        let enclosing = self.delegations.iter().filter(|open| !open.returned).filter(encloses);
        enclosing.map(|open| &open.scope).filter(|scope| !scope.is_empty()).collect()
    }

    /// Whether the task waits for the operator's word on a result that did not pass.
    pub(crate) fn reports_failure_of(&self, task: &TaskRef) -> bool {
        self.alerts.iter().any(|alert| alert.failed_task() == Some(task))
    }

    pub(crate) fn forget_failure_of(&mut self, task: &TaskRef) {
        self.alerts.retain(|alert| alert.failed_task() != Some(task));
    }
}

impl WorkerState {
    pub(crate) fn settle(&mut self, commit: &CommitId) {
        // Later commits nearly always reach the earlier ones. The spare entries cover a role that resets its branch.
        const KEPT: usize = 16;
        self.settled.retain(|known| known != commit);
        self.settled.push(commit.clone());
        self.settled.drain(..self.settled.len().saturating_sub(KEPT));
    }

    /// Notes an action, for the context that a resumed session gets.
    pub(crate) fn act(&mut self, now: Timestamp, action: String) {
        self.last_active = Some(now);
        self.recent.push((now, action));
        self.recent.drain(..self.recent.len().saturating_sub(5));
    }

    /// Notes that these notices have been printed, and drops those that print only once.
    pub(crate) fn mark_read(&mut self, holding: Holding, is_read: impl Fn(&Notice) -> bool) {
        self.notices.retain_mut(|notice| {
            if !is_read(notice) {
                return true;
            }
            notice.shown = true;
            notice.outlasts_reading(holding)
        });
    }

    pub(crate) fn has_news(&self) -> bool {
        self.notices.iter().any(|notice| !notice.shown)
    }

    /// The task that has been taken from the worker, if it has neither been told so nor holds any other.
    pub(crate) fn unheard_withdrawal(&self) -> Option<&TaskRef> {
        let notice = self.notices.iter().rfind(|notice| notice.kind == NoticeKind::Cancelled && !notice.shown)?;
        if self.claim.is_empty() { notice.task.as_ref() } else { None }
    }

    pub(crate) fn has_failed_merge(&self) -> bool {
        self.merge.as_ref().is_some_and(|trouble| trouble.kind == TroubleKind::Failed)
    }
}
