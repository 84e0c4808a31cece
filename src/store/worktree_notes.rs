//! What a worktree that changes tasks keeps beside its queue. Only the holder of its lock writes these files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{STATE_DIR, Store};
use super::{files, steps};
use crate::crash::crash_point;
use crate::error::Result;
use crate::{atomic, on_disk};

/// How the `[worktree]` settings have been carried out there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SetupRecord {
    /// The command that has run since its inputs last changed.
    pub(crate) ran: Option<String>,
    /// How that run failed.
    pub(crate) failure: Option<String>,
    /// The untracked files that were copied or set up there. They belong to no task.
    pub(crate) provided: BTreeSet<String>,
    /// The files and folders that `copy` stood for.
    pub(crate) copied: Vec<String>,
    /// While it runs: what was untracked before. A run that is killed must not leave its output for the agent's work.
    pub(crate) before: Option<BTreeSet<String>>,
}

impl SetupRecord {
    pub(crate) fn is_copied(&self, path: &str) -> bool {
        self.copied.iter().any(|name| Path::new(path).starts_with(name.trim_start_matches("./")))
    }
}

fn setup_path(worktree: &Path) -> PathBuf {
    worktree.join(STATE_DIR).join("setup.json")
}

fn switched_path(worktree: &Path) -> PathBuf {
    worktree.join(STATE_DIR).join("task-branches")
}

impl Store {
    /// Whether a worktree without a queue was made to its end.
    pub(crate) fn has_worktree_state(worktree: &Path) -> bool {
        worktree.join(STATE_DIR).is_dir()
    }

    pub(crate) fn create_worktree_state(worktree: &Path) -> Result<()> {
        steps::ensure_dir(&worktree.join(STATE_DIR))
    }

    pub(crate) fn setup_record(worktree: &Path) -> SetupRecord {
        files::read_note(&setup_path(worktree)).unwrap_or_default()
    }

    pub(crate) fn keep_setup_record(worktree: &Path, record: &SetupRecord) -> Result<()> {
        if *record == Self::setup_record(worktree) {
            return Ok(());
        }
        crash_point();
        atomic::write(&setup_path(worktree), files::to_json(record))
    }

    /// Whether the worktree is at a task's tip, or has been. Its branch then has commits that have not landed as they are.
    pub(crate) fn has_switched(worktree: &Path) -> bool {
        switched_path(worktree).exists()
    }

    pub(crate) fn note_switch(worktree: &Path) -> Result<()> {
        if Self::has_switched(worktree) { Ok(()) } else { atomic::write(&switched_path(worktree), "") }
    }

    pub(crate) fn forget_switch(worktree: &Path) -> Result<()> {
        on_disk::remove(&switched_path(worktree))
    }

    /// The file by which a check that outlives its process there is found.
    pub(crate) fn leash_path(worktree: &Path) -> PathBuf {
        worktree.join(STATE_DIR).join("check.lock")
    }

    /// Stores a payload that is too long to print, where the agent's sandbox lets it read. Returns the file.
    pub(crate) fn keep_payload(worktree: &Path, payload: &str) -> Result<PathBuf> {
        let file = worktree.join(STATE_DIR).join("payload.txt");
        atomic::write(&file, payload)?;
        Ok(file)
    }
}
