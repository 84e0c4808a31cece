//! What a period delivered, and where its tasks' time went. It all comes from the journal.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::timeline::{self, Phase};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{TaskId, TaskRef};
use crate::model::message::Status;
use crate::time;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Delivered {
    /// Subtasks count in neither of these.
    pub(crate) finished: usize,
    pub(crate) landed: usize,
    /// How often a role, the operator or the landing queue sent a task back.
    pub(crate) rework: usize,
}

/// The time that tasks spent with one role, added up.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct RoleTime {
    #[serde(rename = "queued_seconds", serialize_with = "seconds")]
    pub(crate) queued: Duration,
    #[serde(rename = "working_seconds", serialize_with = "seconds")]
    pub(crate) working: Duration,
    /// For the operator.
    #[serde(rename = "waiting_seconds", serialize_with = "seconds")]
    pub(crate) waiting: Duration,
}

fn seconds<S: serde::Serializer>(length: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(length.as_secs())
}

/// Each task's events, oldest first.
#[derive(Default)]
pub(crate) struct Histories(BTreeMap<TaskId, (TaskRef, Vec<Event>)>);

impl Histories {
    pub(crate) fn add(&mut self, task: &TaskRef, event: &Event) {
        self.0.entry(task.id.clone()).or_insert_with(|| (task.clone(), Vec::new())).1.push(event.clone());
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&TaskRef, &[Event])> {
        self.0.values().map(|(task, events)| (task, events.as_slice()))
    }
}

/// What one task has come to since then.
pub(crate) fn delivered(events: &[Event], since: Timestamp) -> Delivered {
    let recent = || events.iter().filter(|event| event.at >= since);
    let is_rework = |event: &&Event| match event.kind {
        EventKind::Sent => event.status == Some(Status::Fail.to_string()) && !was_held(event, events),
        EventKind::LandingFailed => true,
        _ => timeline::is_send_back(event, events),
    };
    let landing = recent().rfind(|event| matches!(event.kind, EventKind::Landed | EventKind::Reverted));
    Delivered {
        finished: usize::from(recent().any(|event| event.kind == EventKind::Finished)),
        landed: usize::from(landing.is_some_and(|event| event.kind == EventKind::Landed)),
        rework: recent().filter(is_rework).count(),
    }
}

/// A failure that is held counts when the operator sends it back, and not before.
fn was_held(sent: &Event, events: &[Event]) -> bool {
    let has = |kind| events.iter().any(|event| event.id == sent.id && event.kind == kind);
    has(EventKind::Held) && !has(EventKind::Approved)
}

/// Adds one task's time since then to the roles that had it.
pub(crate) fn add_times(times: &mut BTreeMap<String, RoleTime>, events: &[Event], since: Timestamp, now: Timestamp) {
    for span in timeline::spans(events) {
        let length = time::since(span.from.max(since), span.until.unwrap_or(now));
        let time = times.entry(span.role).or_default();
        match span.phase {
            Phase::Queued => time.queued += length,
            Phase::Working => time.working += length,
            Phase::Waiting => time.waiting += length,
        }
    }
}
