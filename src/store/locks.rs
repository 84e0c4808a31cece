//! Locks. They are the kernel's, so one is free the moment its holder dies.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::disk::{STATE_DIR, Store};
use super::files;
use super::steps::{self, ensure_dir, sync, write_new};
use super::waiting::{self, LockHolder};
use crate::crash::crash_point;
use crate::error::{IoContext, Result, tolerate};
use crate::exec::NoChildren;
use crate::model::ids::CommitId;
use crate::on_disk;

pub(super) fn lock(path: &Path) -> Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    let opened = match open() {
        Err(error) if on_disk::is_absent(&error) => {
            ensure_dir(path.parent().unwrap_or(path))?;
            open()
        }
        opened => opened,
    };
    let file = opened.on("write", path)?;
    waiting::alone(&file, path)?;
    Ok(file)
}

pub(super) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The project's lock, held alone or shared. While it lives, this thread may start no child process.
pub(crate) struct HeldLock {
    _file: Option<File>,
    _no_children: NoChildren,
}

impl Store {
    pub(super) fn lock(&self) -> Result<HeldLock> {
        Ok(HeldLock { _file: Some(lock(&self.path("lock"))?), _no_children: NoChildren::enter() })
    }

    /// `None` if nothing has ever been changed here. A reader leaves no file behind.
    fn lock_to_read(&self) -> Result<Option<File>> {
        let path = self.path("lock");
        match File::open(&path) {
            Err(error) if on_disk::is_absent(&error) => Ok(None),
            opened => opened.map(Some).on("read", &path),
        }
    }

    /// Keeps transactions out while several files are read. Drop it before starting one.
    pub(crate) fn pause_writers(&self) -> Result<HeldLock> {
        let file = self.lock_to_read()?;
        if let Some(file) = &file {
            waiting::shared(file, &self.path("lock"))?;
        }
        Ok(HeldLock { _file: file, _no_children: NoChildren::enter() })
    }

    /// The same for a reader that must not hang. It gets the holder instead, if one process keeps the lock for long.
    pub(crate) fn try_pause_writers(&self) -> Result<Result<HeldLock, LockHolder>> {
        let file = self.lock_to_read()?;
        let mut seen: Option<(LockHolder, Instant)> = None;
        while file.as_ref().is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))) {
            let holder = LockHolder::of(&self.path("lock"));
            seen.take_if(|(earlier, _)| *earlier != holder);
            if seen.get_or_insert((holder.clone(), Instant::now())).1.elapsed() > waiting::PATIENCE {
                return Ok(Err(holder));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Ok(HeldLock { _file: file, _no_children: NoChildren::enter() }))
    }
}

/// The right to run the landing queue. A mark stands beside it while it is held.
pub(crate) struct QueueLock {
    file: File,
    marker: PathBuf,
    /// When a run began that was killed, and whose git may have left locks.
    pub(crate) interrupted: Option<jiff::Timestamp>,
}

impl QueueLock {
    /// A second handle, for a child process to keep the lock alive with.
    pub(crate) fn share(&self) -> Result<File> {
        self.file.try_clone().on("share the lock beside", &self.marker)
    }
}

impl Drop for QueueLock {
    /// A daemon that git started may still have the shared handle.
    fn drop(&mut self) {
        tolerate(on_disk::remove(&self.marker), "remove the landing queue's mark");
        tolerate(self.file.unlock(), "unlock the landing queue");
    }
}

impl Store {
    fn queue_lock_path(&self) -> PathBuf {
        self.path("landing/queue.lock")
    }

    /// Waits for its turn. Take it before any other lock.
    pub(crate) fn lock_queue(&self) -> Result<QueueLock> {
        let file = lock(&self.queue_lock_path())?;
        let marker = self.path("landing/running");
        let interrupted = on_disk::modified(&marker);
        if interrupted.is_none() {
            write_new(&marker, b"")?;
        }
        Ok(QueueLock { file, marker, interrupted })
    }

    pub(crate) fn queue_is_running(&self) -> bool {
        is_held(&self.queue_lock_path())
    }

    /// Held while a subtask is merged into its parent, or cancelled. Only the project's lock is taken under it.
    pub(crate) fn lock_subtasks(&self) -> Result<File> {
        lock(&self.path("landing/subtasks.lock"))
    }

    /// Held while the fate of a finished task is decided: while it lands, is reopened or is cancelled. No check runs
    /// under it. Take it before a worktree's lock.
    pub(crate) fn lock_finished_tasks(&self) -> Result<File> {
        lock(&self.path("landing/finished.lock"))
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
    pub(crate) fn share(&self) -> Result<File> {
        self.file.try_clone().on("share the lock beside", &self.marker)
    }

    pub(crate) fn mark_merge(&self, head: &CommitId, commit: &CommitId) -> Result<()> {
        let merging = Merging { head: head.clone(), commit: commit.clone() };
        write_new(&self.marker, &files::to_json(&merging))?;
        sync(&self.marker)?;
        steps::flush(&self.marker)
    }

    /// The merge that was cut short, and when it began.
    pub(crate) fn interrupted_merge(&self) -> Option<(Merging, jiff::Timestamp)> {
        Some((files::read_note(&self.marker)?, on_disk::modified(&self.marker)?))
    }

    fn switch_marker(&self) -> PathBuf {
        self.marker.with_file_name("switching")
    }

    /// Notes that git is about to set the worktree to another task.
    pub(crate) fn mark_switch(&self) -> Result<()> {
        write_new(&self.switch_marker(), b"")
    }

    /// When a switch began that was cut short.
    pub(crate) fn interrupted_switch(&self) -> Option<jiff::Timestamp> {
        on_disk::modified(&self.switch_marker())
    }

    pub(crate) fn clear_switch(&self) -> Result<()> {
        crash_point();
        on_disk::remove(&self.switch_marker())
    }

    pub(crate) fn clear_merge(&self) -> Result<()> {
        crash_point();
        on_disk::remove(&self.marker)
    }
}

impl Drop for WorktreeLock {
    /// A daemon that git started, such as `git gc`, may still have the shared handle.
    fn drop(&mut self) {
        tolerate(self.file.unlock(), "unlock a worktree");
    }
}

/// A worker's first call on waiting mail, while it sets its worktree to that task. The others of its pool go for other
/// mail meanwhile. It only saves them a switch in vain: the transaction decides who gets a task.
pub(crate) struct Reservation {
    pub(crate) path: PathBuf,
    _file: File,
}

impl Reservation {
    /// `None` if another worker has it.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = File::open(path).on("read", path)?;
        Ok(match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            Ok(()) | Err(TryLockError::Error(_)) => Some(Self { path: path.to_owned(), _file: file }),
        })
    }
}
