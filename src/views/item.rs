//! One Attention item: something that needs a person, with its remedies.

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::project::Project;
use crate::error::Result;
use crate::model::ids::{TaskName, TaskRef, WorkerName};
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ItemKind {
    Approval,
    Loop,
    /// A `fail` or `partial` result that has nowhere to go by itself.
    FailedTask,
    Question,
    FailedMail,
    FailedMerge,
    Stalled,
    /// A card that no mail will move, or mail for a role that has left the roster.
    Stranded,
    /// A card that waits only for `land`, or for a task that will not land by itself.
    Waiting,
    /// Work for a cancelled task that is still in a worktree.
    Leftover,
    /// `land` has stopped at a conflict.
    UnfinishedLanding,
    /// Finished tasks wait for `land`.
    ToLand,
    /// The trunk fails the checks by itself.
    RedTrunk,
    NoTrunk,
    /// The trunk's checkout, the remote, GitHub or a fault keeps tasks from landing.
    LandingBlocked,
    /// One task cannot land, and no role will mend it.
    LandingFailed,
    /// A task's pull request was closed without a merge, or its branch was deleted.
    PullRequestClosed,
    /// It waits for something that no role will do.
    PullRequestStuck,
    /// A task has landed, and the trunk no longer has it.
    LeftTrunk,
    Stale,
    Settings,
    /// A queue or a worktree that `doctor --fix` mends.
    Broken,
    Breach,
    Hotfix,
    /// A task or the day is past its budget.
    Budget,
    /// A budget cannot be measured.
    Unmeasured,
    /// An agent that `swarmctl up` started is gone.
    Dead,
    DeadDaemon,
    /// A dialog or a question in an agent's pane.
    Dialog,
    Limited,
    /// Wakes go unanswered, or cannot be given.
    MissedWake,
    /// An agent has done its task, and cannot be replaced by a fresh one.
    MissedRestart,
    /// An agent runs on, and its role has left the roster.
    StrayPane,
    /// A host has stopped reporting.
    SilentHost,
    /// The daemon cannot reach the server.
    LostServer,
    /// A host's messages or its orders do not get through.
    HostTrouble,
    /// A host's result has come for a claim that had ended.
    LateResult,
    /// Mail waits for a role that has no worker on any machine.
    NoWorker,
}

impl ItemKind {
    /// The id of this kind of item about a worker's agent, as in `missed-wake-coder`. It is the same at the hub as on a host.
    pub(crate) fn id_for(self, worker: &WorkerName) -> String {
        format!("{}-{worker}", self.to_string().replace('_', "-"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Item {
    pub(crate) id: String,
    pub(crate) kind: ItemKind,
    pub(crate) role: Option<String>,
    /// What is the matter, then how the worker's pane ends.
    pub(crate) summary: String,
    #[serde(rename = "task", serialize_with = "first")]
    pub(crate) tasks: Vec<TaskName>,
    pub(crate) since: Option<Timestamp>,
    /// The usual one first.
    #[serde(rename = "commands")]
    pub(crate) remedies: Vec<Remedy>,
    /// The two parts of the summary, for a page that lays them out apart.
    #[serde(skip)]
    pub(crate) matter: String,
    #[serde(skip)]
    pub(crate) pane_end: Vec<String>,
}

fn first<S: Serializer>(tasks: &[TaskName], serializer: S) -> Result<S::Ok, S::Error> {
    tasks.first().serialize(serializer)
}

impl Item {
    pub(crate) fn new(kind: ItemKind, id: impl ToString, matter: impl Into<String>) -> Self {
        let matter = matter.into();
        Self {
            id: id.to_string(),
            kind,
            role: None,
            summary: matter.clone(),
            tasks: Vec::new(),
            since: None,
            remedies: Vec::new(),
            matter,
            pane_end: Vec::new(),
        }
    }

    /// A message keeps its id from one kind of item to the next, so a form names both.
    pub(crate) fn answers_to(&self, kind: &str, id: &str) -> bool {
        self.id == id && self.kind.to_string() == kind
    }

    /// That of its first task.
    pub(crate) fn card(&self, project: &Project) -> Result<Option<Task>> {
        self.tasks.first().map_or(Ok(None), |name| project.store.card_named(name))
    }

    pub(crate) fn of(self, role: impl ToString) -> Self {
        Self { role: Some(role.to_string()), ..self }
    }

    pub(crate) fn on<'t>(self, tasks: impl IntoIterator<Item = &'t TaskRef>) -> Self {
        tasks.into_iter().fold(self, |item, task| item.about(&task.name))
    }

    pub(crate) fn about(mut self, task: &TaskName) -> Self {
        self.tasks.push(task.clone());
        self
    }

    pub(crate) fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    pub(crate) fn with_pane_end(mut self, rows: &[String]) -> Self {
        if !rows.is_empty() {
            self.summary = format!("{}. Its pane ends: {}", self.matter, text::excerpt(&rows.join(" | "), 600));
            self.pane_end = rows.to_vec();
        }
        self
    }

    pub(crate) fn remedy(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    /// Adds remedies that take the item's id, such as [`Remedy::Approve`].
    pub(crate) fn settled_by(mut self, remedies: &[fn(String) -> Remedy]) -> Self {
        self.remedies.extend(remedies.iter().map(|remedy| remedy(self.id.clone())));
        self
    }

    /// Adds a remedy that takes the name of the item's task, if it has one.
    pub(crate) fn or_for_task(mut self, remedy: fn(TaskName) -> Remedy) -> Self {
        self.remedies.extend(self.tasks.first().cloned().map(remedy));
        self
    }
}
