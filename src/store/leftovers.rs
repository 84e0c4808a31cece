//! Cancelled tasks whose work may still be in some worktree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::tx::Tx;
use crate::error::Result;
use crate::model::ids::{self, TaskRef, WorkerName};
use crate::model::task_record::Contribution;

/// A reminder to look. What is left is worked out from git each time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Leftover {
    pub(crate) task: TaskRef,
    pub(crate) at: Timestamp,
    /// The commits that were made for it alone, oldest first.
    pub(crate) commits: Vec<Contribution>,
    /// Each holder's uncommitted files, with their digests as a checkpoint saved them. `None` is a deleted file.
    pub(crate) edits: BTreeMap<WorkerName, BTreeMap<String, Option<String>>>,
}

impl Leftover {
    pub(crate) fn new(task: &TaskRef, at: Timestamp) -> Self {
        Self { task: task.clone(), at, commits: Vec::new(), edits: BTreeMap::new() }
    }

    /// Its id in Attention.
    pub(crate) fn id(&self) -> String {
        format!("leftover-{}", self.task.id)
    }
}

impl Store {
    fn leftover_path(&self, task: &TaskRef) -> PathBuf {
        self.path(format!("state/leftovers/{}.json", ids::file_key(task.id.as_str())))
    }

    pub(super) fn leftover_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&self.path("state/leftovers"), "json")
    }

    /// A cancel that was cut short has left a reminder for a task that goes on, which does not count.
    pub(crate) fn leftovers(&self) -> Result<Vec<Leftover>> {
        let mut leftovers = Vec::new();
        for file in self.leftover_files()? {
            if let Some(leftover) = self.read_json::<Leftover>(&file)?
                && self.task(&leftover.task)?.is_cancelled()
            {
                leftovers.push(leftover);
            }
        }
        Ok(leftovers)
    }

    pub(crate) fn leftover(&self, task: &TaskRef) -> Result<Option<Leftover>> {
        self.read_json(&self.leftover_path(task))
    }
}

impl Tx<'_> {
    pub(crate) fn keep_leftover(&mut self, leftover: &Leftover) {
        self.store.write_json(&self.store.leftover_path(&leftover.task), leftover);
    }

    pub(crate) fn forget_leftover(&mut self, task: &TaskRef) {
        self.store.remove(&self.store.leftover_path(task));
    }
}
