//! A request: a worker's question to the operator, or chat for a worker.

use jiff::Timestamp;
use serde::Serialize;

use super::claim::Claim;
use super::ids::{TaskRef, WorkerName};
use super::team::{Actor, Worker};
use crate::{text, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Question,
    Chat,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Request {
    pub(crate) id: String,
    #[serde(skip)]
    pub(crate) topic: Topic,
    /// The worker that wrote it. The operator's chat has none.
    #[serde(rename = "role")]
    pub(crate) worker: Option<WorkerName>,
    /// Whom it is for: for chat unless that is the master, and for a question unless that is the operator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) to: Option<WorkerName>,
    /// What the worker held when it asked.
    #[serde(skip)]
    pub(crate) tasks: Vec<TaskRef>,
    pub(crate) created_at: Option<Timestamp>,
    pub(crate) updated_at: Option<Timestamp>,
    pub(crate) text: String,
    pub(crate) response: Option<String>,
    /// Who wrote the response to chat, unless that is whom it was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replied_by: Option<WorkerName>,
    pub(crate) done: bool,
    /// Headers that this release does not know.
    #[serde(skip)]
    pub(crate) unknown: Vec<(String, String)>,
}

impl Request {
    pub(crate) fn new(topic: Topic, author: Actor, text: &str, now: Timestamp) -> Self {
        let prefix = match topic {
            Topic::Question => "clar",
            Topic::Chat => "req",
        };
        Self {
            id: format!("{prefix}-{}", time::fine(now)),
            topic,
            worker: match author {
                Actor::Operator => None,
                Actor::Worker(worker) => Some(worker.name.clone()),
            },
            to: None,
            tasks: Vec::new(),
            created_at: Some(now),
            updated_at: None,
            text: text.trim().into(),
            response: None,
            replied_by: None,
            done: false,
            unknown: Vec::new(),
        }
    }

    pub(crate) fn answer(&mut self, response: &str, now: Timestamp) {
        // The header has escapes only for line breaks and tabs.
        self.response = Some(text::inert(response.trim()).into_owned());
        self.updated_at = Some(now);
        self.done = true;
    }

    pub(crate) fn status(&self) -> &'static str {
        if self.done { "done" } else { "pending" }
    }

    pub(crate) fn is_from(&self, worker: &Worker) -> bool {
        self.worker.as_ref() == Some(&worker.name)
    }

    /// The tasks that it is about. One that names none is about the claim during which it was asked, if that is the
    /// asker's present `claim`.
    pub(crate) fn tasks_during(&self, claim: &Claim) -> Vec<TaskRef> {
        if self.tasks.is_empty() && claim.since() <= self.created_at { claim.tasks() } else { self.tasks.clone() }
    }
}
