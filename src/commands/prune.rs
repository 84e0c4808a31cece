//! `swarmctl prune`: remove old logs, checkpoints and refs of tasks.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::error::Result;
use crate::git::RefMove;
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::ops::transact;
use crate::store::check_logs::LogFile;
use crate::views::project::Project;
use crate::views::prunable::{OldRef, Prunable};
use crate::{on_disk, text};

pub(crate) struct Order {
    pub(crate) older_than: Duration,
    pub(crate) takes_unlanded: bool,
    /// Otherwise it only shows.
    pub(crate) removes: bool,
}

#[derive(Serialize)]
pub(crate) struct Pruning {
    /// Whether `logs` and `refs` are gone.
    pub(crate) removed: bool,
    pub(crate) logs: Vec<LogFile>,
    pub(crate) refs: Vec<OldRef>,
    /// Those that are old enough, and stay since their work has not landed.
    pub(crate) kept: Vec<OldRef>,
}

impl Pruning {
    pub(crate) fn is_empty(&self) -> bool {
        self.logs.is_empty() && self.refs.is_empty()
    }

    pub(crate) fn summary(&self) -> String {
        format!("{} and {}", text::count(self.logs.len(), "log"), text::count(self.refs.len(), "ref"))
    }
}

pub(crate) fn prune(project: &Project, order: &Order) -> Result<Pruning> {
    // So that no task is reopened or landed between the look and the removal.
    let _lock = order.removes.then(|| project.store.lock_finished_tasks()).transpose()?;
    let instant = project.now().checked_sub(order.older_than).unwrap_or(Timestamp::MIN);
    let Prunable { logs, landed, unlanded } = Prunable::before(project, instant)?;
    let mut pruning = Pruning { removed: order.removes, logs, refs: landed, kept: unlanded };
    if order.takes_unlanded {
        pruning.refs.append(&mut pruning.kept);
    }
    if order.removes && !pruning.is_empty() {
        let deletion = |old: &OldRef| RefMove { name: old.name.clone(), from: Some(old.commit.clone()), to: None };
        project.repo().move_refs(&Vec::from_iter(pruning.refs.iter().map(deletion)))?;
        for log in &pruning.logs {
            on_disk::remove(&log.path)?;
        }
        transact::log(project, [Event::new(EventKind::Pruned, OPERATOR).detail(pruning.summary())])?;
    }
    Ok(pruning)
}
