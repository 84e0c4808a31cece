//! Words that wait outside the queues: notices for a worker, alerts for the operator, and anchors for everyone.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::ids::{RoleName, TaskRef, UnknownFields};
use crate::text;

/// What a worker is to do about work that has been taken from it.
pub(crate) const STOP_WORKING: &str = "Stop working on it, and do not hand it on.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NoticeKind {
    Answer,
    Feedback,
    Chat,
    Cancelled,
    Note,
    /// A delegate's question. It stays until it is answered.
    Question,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holding {
    Work,
    Nothing,
}

/// Words that `ready_for_next` prints first, task or no task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub(crate) kind: NoticeKind,
    pub(crate) text: String,
    pub(crate) at: Timestamp,
    /// The task that it is about. It is withdrawn with that task.
    pub(crate) task: Option<TaskRef>,
    /// The id of the message or the chat that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) about: Option<String>,
    pub(crate) shown: bool,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Notice {
    pub(crate) fn new(kind: NoticeKind, text: impl Into<String>, at: Timestamp) -> Self {
        Self { kind, text: text.into(), at, task: None, about: None, shown: false, unknown: UnknownFields::new() }
    }

    pub(crate) fn on(self, task: Option<&TaskRef>) -> Self {
        Self { task: task.cloned(), ..self }
    }

    pub(crate) fn about(self, id: impl ToString) -> Self {
        Self { about: Some(id.to_string()), ..self }
    }

    /// What tells it from any other, at the hub and on a host alike.
    pub(crate) fn key(&self) -> String {
        let task = self.task.as_ref().map(|task| &task.id);
        text::digest(serde_json::json!([self.kind, self.at, task, self.about]).to_string())[..16].to_owned()
    }

    /// Whether it is printed again once it has been read, which words about work are for as long as that lasts.
    pub(crate) fn outlasts_reading(&self, claim: Holding) -> bool {
        self.kind == NoticeKind::Question || (claim == Holding::Work && self.kind != NoticeKind::Cancelled)
    }

    /// Whether it has been read, and ends with the work that it came during.
    pub(crate) fn is_spent(&self) -> bool {
        self.shown && self.kind != NoticeKind::Question
    }

    pub(crate) fn is_about(&self, id: &str) -> bool {
        self.about.as_deref() == Some(id)
    }

    /// Keeps an order to stop from being taken for a new task of the same name, which this claim holds.
    pub(crate) fn set_apart_from(&mut self, claim: &Claim) {
        let Some(stopped) = &self.task else { return };
        let remark = " The task below is a new one with the same name: do that one.";
        // The hub and a host each make the claim.
        let needs_it = self.kind == NoticeKind::Cancelled && !self.text.ends_with(remark);
        if needs_it && claim.tasks().iter().any(|held| held.name == stopped.name) {
            self.text += remark;
        }
    }

    /// Whether it tells the worker to stop work that this claim has given it again.
    pub(crate) fn is_overtaken_by(&self, claim: &Claim) -> bool {
        self.kind == NoticeKind::Cancelled
            && (self.task.as_ref().is_some_and(|task| claim.holds(task))
                || claim.items.iter().any(|item| self.is_about(item.id().as_str())))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum AlertKind {
    Breach,
    Hotfix,
    /// The top of a hierarchy finished with a result that did not pass.
    FailedTask,
    /// A budget is set, and a transcript could not be read.
    Unmeasured,
    /// A host's result has come for a claim that had ended.
    LateResult,
}

/// An Attention item that cannot be worked out again from the present state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alert {
    pub(crate) id: String,
    pub(crate) kind: AlertKind,
    pub(crate) role: RoleName,
    pub(crate) task: Option<TaskRef>,
    pub(crate) summary: String,
    pub(crate) at: Timestamp,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Alert {
    /// The task whose failure it reports, if that is its kind.
    pub(crate) fn failed_task(&self) -> Option<&TaskRef> {
        if self.kind == AlertKind::FailedTask { self.task.as_ref() } else { None }
    }
}

/// How far an anchor goes before it is left out.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Weight {
    Critical,
    High,
    Normal,
}

/// A project-wide fact that must outlive an agent's compaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anchor {
    pub(crate) id: String,
    pub(crate) priority: Weight,
    pub(crate) text: String,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}
