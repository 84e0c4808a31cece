//! Waiting for a lock, and saying for whom once that takes long.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{fmt, io};

use crate::error::{IoContext, Result};
use crate::process::{self, Process};
use crate::text;

/// How long a wait is ordinary.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

static LISTENER: OnceLock<fn(&str)> = OnceLock::new();

/// Has this process's long waits reported to `say`.
pub(crate) fn report_to(say: fn(&str)) {
    LISTENER.get_or_init(|| say);
}

/// Whoever has a lock.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LockHolder {
    lock: PathBuf,
    process: Option<Process>,
}

impl LockHolder {
    pub(super) fn of(lock: &Path) -> Self {
        Self { lock: lock.to_owned(), process: process::holder_of(lock) }
    }

    /// The command that lets a suspended holder go on, or else finds it.
    pub(crate) fn way_out(&self) -> String {
        match &self.process {
            Some(process) => format!("kill -CONT {}", process.pid),
            None => format!("lsof {}", text::quote(&self.lock.to_string_lossy())),
        }
    }
}

impl fmt::Display for LockHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.process {
            Some(process) => process.fmt(f),
            None => f.write_str("another process"),
        }
    }
}

/// Waits until this process alone has the lock.
pub(super) fn alone(file: &File, path: &Path) -> Result<()> {
    wait(file.try_lock(), || file.lock(), path)
}

/// Waits until only readers have the lock.
pub(super) fn shared(file: &File, path: &Path) -> Result<()> {
    wait(file.try_lock_shared(), || file.lock_shared(), path)
}

fn wait(first_try: Result<(), TryLockError>, lock: impl FnOnce() -> io::Result<()>, path: &Path) -> Result<()> {
    if first_try.is_ok() {
        return Ok(());
    }
    let (waiting, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if let (Err(mpsc::RecvTimeoutError::Timeout), Some(say)) = (ended.recv_timeout(PATIENCE), LISTENER.get()) {
                let holder = LockHolder::of(path);
                say(&format!(
                    "Waiting for {holder}, which has the lock {}. If it is suspended: {}",
                    path.display(),
                    holder.way_out()
                ));
            }
        });
        let locked = lock().on("lock", path);
        drop(waiting);
        locked
    })
}
