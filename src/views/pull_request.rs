//! A task's pull request, as it stood when GitHub was last asked.

use jiff::Timestamp;
use serde::Serialize;

use crate::model::pull_request::Standing;
use crate::model::task::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum PullStatus {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct PullView {
    pub(crate) number: u64,
    pub(crate) url: String,
    /// On the remote.
    pub(crate) branch: String,
    pub(crate) state: PullStatus,
    /// While it is open. It completes "it waits for".
    pub(crate) waits_for: Option<String>,
    #[serde(skip)]
    pub(crate) standing: Standing,
    #[serde(skip)]
    pub(crate) since: Timestamp,
}

impl PullView {
    pub(crate) fn of(task: &Task) -> Option<Self> {
        let pull = task.pull_request()?;
        let (state, waits_for) = match &pull.standing {
            Standing::Merged(_) => (PullStatus::Merged, None),

            Standing::Closed | Standing::BranchDeleted => (PullStatus::Closed, None),
            Standing::Open(_) if task.is_cancelled() || task.record().landed_at.is_some() => (PullStatus::Open, None),
            Standing::Open(_) if !task.is_finished() => (PullStatus::Open, Some("the team's rework".to_owned())),
            Standing::Open(_) if !task.is_proposed() => (PullStatus::Open, Some("the task's next push".to_owned())),
            Standing::Open(awaited) => (PullStatus::Open, Some(awaited.to_string())),
        };
        Some(Self {
            number: pull.number,
            url: pull.url.clone(),
            branch: pull.branch.clone(),
            state,
            waits_for,
            standing: pull.standing.clone(),
            since: pull.since,
        })
    }

    /// For a task to whose branch the operator has added commits since its push.
    pub(super) fn lacking_additions(self) -> Self {
        Self { waits_for: Some("the commits that were added to the task's branch by hand".to_owned()), ..self }
    }

    /// What follows its number in a sentence.
    pub(crate) fn condition(&self) -> String {
        match (&self.waits_for, &self.standing) {
            (Some(awaited), _) => format!("waits for {awaited}"),
            (None, Standing::BranchDeleted) => "has lost its branch".to_owned(),
            (None, _) if self.state == PullStatus::Open => "was open when GitHub was last asked".to_owned(),
            (None, _) => format!("is {}", self.state),
        }
    }
}
