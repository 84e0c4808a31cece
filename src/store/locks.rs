//! Locks. They are the kernel's, so one is free the moment its holder dies.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::steps::{self, ensure_dir, sync, write_new};
use super::{STATE_DIR, Store, files};
use crate::error::{IoContext, Result};
use crate::model::ids::CommitId;

fn lock(path: &Path) -> Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    let file = match open() {
        Err(error) if files::is_absent(&error) => {
            ensure_dir(path.parent().unwrap_or(path)).and_then(|()| open().on("write", path))
        }
        file => file.on("write", path),
    }?;
    file.lock().on("lock", path).map(|()| file)
}

impl Store {
    pub(super) fn lock(&self) -> Result<File> {
        lock(&self.path("lock"))
    }

    /// Keeps transactions out while several files are read. Drop it before starting one, or git.
    pub(crate) fn pause_writers(&self) -> Option<File> {
        File::open(self.path("lock")).ok().filter(|file| file.lock_shared().is_ok())
    }
}

/// One helper at a time sends, merges or finishes in a worktree. Take it before the project's lock.
pub(crate) struct WorktreeLock {
    file: File,
    marker: PathBuf,
}

/// A merge that was started. Finding one under the lock means that its process was killed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Merging {
    pub(crate) head: CommitId,
    pub(crate) commit: CommitId,
}

impl WorktreeLock {
    pub(crate) fn take(worktree: &Path) -> Result<Self> {
        let state = worktree.join(STATE_DIR);
        Ok(Self { file: lock(&state.join("worktree.lock"))?, marker: state.join("merging.json") })
    }

    /// A second handle, for a child process to keep the lock alive with.
    pub(crate) fn share(&self) -> Option<File> {
        self.file.try_clone().ok()
    }

    pub(crate) fn mark_merge(&self, head: &CommitId, commit: &CommitId) -> Result<()> {
        let merging = Merging { head: head.clone(), commit: commit.clone() };
        write_new(&self.marker, &files::to_json(&merging)).and_then(|()| sync(&self.marker))
    }

    /// The merge that was cut short, and when it began.
    pub(crate) fn interrupted_merge(&self) -> Option<(Merging, jiff::Timestamp)> {
        Some((files::read_json(&self.marker).ok()??, files::modified(&self.marker)?))
    }

    pub(crate) fn clear_merge(&self) {
        steps::crash_point();
        let _ = fs::remove_file(&self.marker);
    }
}

impl Drop for WorktreeLock {
    /// A daemon that git started, such as `git gc`, may still have the shared handle.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
