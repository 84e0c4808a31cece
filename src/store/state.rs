//! What is live beside the queues. It stays small: whatever has ended is in the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal::Event;
use super::record::Record;
use super::tx::Tx;
use super::{Store, files};
use crate::error::{IoContext, Result};
use crate::model::globs::Globs;
use crate::model::ids::{CommitId, RoleName, Task};
use crate::model::rule::Allowance;
use crate::time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(crate) roles: BTreeMap<RoleName, RoleState>,
    /// The open ones.
    pub(crate) delegations: Vec<Delegation>,
    pub(crate) alerts: Vec<Alert>,
    pub(crate) anchors: Vec<Anchor>,
    pub(crate) allowances: Vec<Allowance>,
    /// When the operator last confirmed that a stale swarm should go on.
    pub(crate) confirmed_at: Option<Timestamp>,
    /// When a swarm that has been found stale was last active.
    pub(crate) stale_since: Option<Timestamp>,
    /// The last number given to an alert or an anchor.
    counter: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RoleState {
    pub(crate) paused: bool,
    pub(crate) last_active: Option<Timestamp>,
    /// Its last git handoff, until it claims again.
    pub(crate) last_send: Option<LastSend>,
    /// The draft of its last send of any kind, relative to the worktree, and the id that it got.
    pub(crate) last_draft: Option<(PathBuf, String)>,
    /// What closed the role's work in its stead, until it claims again.
    pub(crate) closed: Option<String>,
    /// Commits that passed a gate or came in as mail, newest last. Nothing that they reach is the role's own.
    pub(crate) settled: Vec<CommitId>,
    pub(crate) notices: Vec<Notice>,
    /// Why the current work's merge is not done.
    pub(crate) merge: Option<MergeTrouble>,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastSend {
    pub(crate) id: String,
    pub(crate) to: BTreeSet<RoleName>,
    pub(crate) commit: CommitId,
    pub(crate) tasks: Vec<Task>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NoticeKind {
    Answer,
    Feedback,
    Chat,
    Cancelled,
    Note,
}

/// Words for a role that do not wait in its queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub(crate) kind: NoticeKind,
    pub(crate) text: String,
    pub(crate) at: Timestamp,
    /// The task that it is about, if it must wait for that one to close.
    pub(crate) task: Option<Task>,
    pub(crate) shown: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TroubleKind {
    Conflict,
    Blocked,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MergeTrouble {
    pub(crate) kind: TroubleKind,
    pub(crate) commit: String,
    pub(crate) detail: String,
    pub(crate) at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pass {
    /// A digest of the command.
    pub(crate) command: String,
    pub(crate) files: Files,
    pub(crate) at: Timestamp,
    pub(crate) millis: u64,
}

/// A worktree's files: a commit, and a digest of each file that differed from it. `None` is a deleted one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Files {
    pub(crate) head: CommitId,
    pub(crate) edited: BTreeMap<String, Option<String>>,
    pub(crate) untracked: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delegation {
    pub(crate) id: String,
    pub(crate) task: Task,
    pub(crate) from: RoleName,
    pub(crate) to: RoleName,
    /// The commit that was delegated.
    pub(crate) commit: Option<CommitId>,
    /// Empty is everything.
    pub(crate) scope: Globs,
    /// What delegates changed before they passed the task on.
    pub(crate) touched: BTreeSet<String>,
    /// The delegate's depth; the top role has 1.
    pub(crate) depth: usize,
    pub(crate) opened_at: Timestamp,
    /// The return is sent, and not yet claimed.
    pub(crate) returned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AlertKind {
    Breach,
    Hotfix,
    /// The top of a hierarchy finished with a result that did not pass.
    FailedTask,
}

/// An Attention item that cannot be worked out again from the present state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alert {
    pub(crate) id: String,
    pub(crate) kind: AlertKind,
    pub(crate) role: RoleName,
    pub(crate) task: Option<Task>,
    pub(crate) summary: String,
    pub(crate) at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Weight {
    Critical,
    High,
    Normal,
}

impl Weight {
    pub(crate) const ALL: [Self; 3] = [Self::Critical, Self::High, Self::Normal];

    pub(crate) fn name(self) -> &'static str {
        ["critical", "high", "normal"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub(crate) id: String,
    pub(crate) priority: Weight,
    pub(crate) text: String,
}

impl State {
    pub(crate) fn role(&self, role: &RoleName) -> &RoleState {
        static NEW: LazyLock<RoleState> = LazyLock::new(RoleState::default);
        self.roles.get(role).unwrap_or_else(|| &NEW)
    }

    pub(crate) fn next_id(&mut self, prefix: &str) -> String {
        self.counter += 1;
        format!("{prefix}-{}", self.counter)
    }

    pub(crate) fn delegations_by<'s>(&'s self, role: &'s RoleName) -> impl Iterator<Item = &'s Delegation> {
        self.delegations.iter().filter(move |delegation| delegation.from == *role)
    }

    /// The delegation that this role has yet to return.
    pub(crate) fn owed(&self, role: &RoleName, task: &Task) -> Option<&Delegation> {
        self.delegations.iter().find(|open| open.to == *role && open.task.is(task) && !open.returned)
    }
}

impl RoleState {
    pub(crate) fn settle(&mut self, commit: &CommitId) {
        // Later commits nearly always reach the earlier ones. The spare entries cover a role that resets its branch.
        const KEPT: usize = 16;
        self.settled.retain(|known| known != commit);
        self.settled.push(commit.clone());
        self.settled.drain(..self.settled.len().saturating_sub(KEPT));
    }

    pub(crate) fn act(&mut self, now: Timestamp, action: String) {
        self.last_active = Some(now);
        self.recent.push((now, action));
        self.recent.drain(..self.recent.len().saturating_sub(5));
    }

    pub(crate) fn has_news(&self) -> bool {
        self.notices.iter().any(|notice| !notice.shown)
    }
}

impl Store {
    pub(super) fn state_path(&self) -> PathBuf {
        self.path("state/live.json")
    }

    pub(crate) fn state(&self) -> Result<State> {
        Ok(files::read_json(&self.state_path())?.unwrap_or_default())
    }

    /// Our own records that no longer parse, such as after a hand edit.
    pub(crate) fn damaged_records(&self) -> Result<Vec<PathBuf>> {
        fn damaged<T: serde::de::DeserializeOwned>(files: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
            files
                .into_iter()
                .filter(|file| std::fs::read(file).is_ok_and(|bytes| serde_json::from_slice::<T>(&bytes).is_err()))
        }
        Ok(damaged::<State>(vec![self.state_path()])
            .chain(damaged::<Record>(self.remainders()?))
            .chain(damaged::<super::TaskRecord>(files::list_files(&self.path("state/tasks"), "json")?))
            .chain(damaged::<Vec<CommitId>>(vec![self.baseline_path()]))
            .collect())
    }

    /// Renames a damaged record. This is the one change outside a transaction, which could not begin beside it.
    pub(crate) fn set_aside(&self, file: &std::path::Path) -> Result<()> {
        let _lock = self.lock()?;
        let aside = file.with_extension(format!("damaged-{}", time::fine(Timestamp::now())));
        std::fs::rename(file, aside).on("move", file)
    }
}

impl Tx<'_> {
    pub(crate) fn role(&mut self, role: &RoleName) -> Result<&mut RoleState> {
        Ok(self.state()?.roles.entry(role.clone()).or_default())
    }

    pub(crate) fn tell(&mut self, role: &RoleName, kind: NoticeKind, text: String, task: Option<&Task>) -> Result<()> {
        let notice = Notice { kind, text, at: self.now, task: task.cloned(), shown: false };
        self.role(role).map(|state| state.notices.push(notice))
    }

    pub(crate) fn alert(
        &mut self,
        kind: AlertKind,
        role: &RoleName,
        task: Option<&Task>,
        summary: String,
    ) -> Result<()> {
        let name = match kind {
            AlertKind::Breach => "breach",
            AlertKind::Hotfix => "hotfix",
            AlertKind::FailedTask => "failed_task",
        };
        let (at, id) = (self.now, self.state()?.next_id(&name.replace('_', "-")));
        self.log(Event::new(name, role).id(&id).tasks(task).detail(&summary));
        self.state()
            .map(|state| state.alerts.push(Alert { id, kind, role: role.clone(), task: task.cloned(), summary, at }))
    }

    /// Keeps a copy of the present context, before a long-idle swarm starts afresh.
    pub(crate) fn archive_context(&mut self) -> Result<PathBuf> {
        let path = self.store.path(format!("archive/context-{}.json", time::fine(self.now)));
        let contents = files::to_json(self.state()?);
        self.write(path.clone(), contents);
        Ok(path)
    }
}
