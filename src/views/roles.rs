//! A role as `status` shows it: its workers, and what they come to together.

use serde::Serialize;

use super::activity::{Activity, WorkerView};
use crate::model::ids::WorkerName;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RoleView {
    /// That of the worker that the operator should look at first, with the tasks of all.
    #[serde(flatten)]
    pub(crate) summary: WorkerView,
    workers: Vec<NamedWorker>,
}

#[derive(Clone, Debug, Serialize)]
struct NamedWorker {
    worker: WorkerName,
    #[serde(flatten)]
    view: WorkerView,
}

/// Trouble comes first. A role is paused only if all its workers are.
fn urgency(state: Activity) -> u8 {
    match state {
        Activity::Dead | Activity::Silent => 0,
        Activity::Stalled | Activity::Conflict => 1,
        Activity::Limited | Activity::Waiting => 2,
        Activity::Working => 3,
        Activity::Idle => 4,
        Activity::Paused => 5,
    }
}

impl RoleView {
    /// `workers` are in chain order.
    pub(crate) fn of_all(workers: &[WorkerView]) -> Vec<Self> {
        workers.chunk_by(|a, b| a.role == b.role).filter_map(Self::of).collect()
    }

    fn of(pool: &[WorkerView]) -> Option<Self> {
        let present: Vec<_> = pool.iter().filter(|view| !view.is_retired).collect();
        let mut summary = (*present.iter().min_by_key(|view| urgency(view.state))?).clone();
        if present.len() > 1 {
            summary.host = None;
            summary.reported_at = None;
            summary.reason = summary.reason.map(|reason| format!("{}: {reason}", summary.worker));
            summary.worker = WorkerName::first_of(&summary.role);
            summary.tasks = present.iter().flat_map(|view| view.tasks.clone()).collect();
            summary.task = summary.tasks.first().cloned();
        }
        let named = |view: &WorkerView| NamedWorker { worker: view.worker.clone(), view: view.clone() };
        Some(Self { summary, workers: present.into_iter().map(named).collect() })
    }

    pub(crate) fn workers(&self) -> impl Iterator<Item = &WorkerView> {
        self.workers.iter().map(|named| &named.view)
    }
}
