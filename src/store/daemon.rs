//! The daemon's files, and telling our daemon from SwarmForge's.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::mailroom::folders;
use super::{files, locks, steps};
use crate::error::{Error, IoContext, Result, tolerate};
use crate::model::mail::MailState;
use crate::on_disk;
use crate::{atomic, process, text, time};

/// The log is moved aside at this size, so that it and its predecessor never pass twice as much.
const MAX_LOG: u64 = text::MIB / 2;

/// What the operator has been told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Told {
    /// The Attention items that are still open, each as its kind and id.
    pub(crate) items: BTreeSet<String>,
    /// How far the journal has been searched for finished cards.
    pub(crate) journal: u64,
}

/// The right to be the project's daemon.
pub(crate) struct DaemonLock {
    _file: File,
}

/// Whether a change to this file, in a watched folder, can give the daemon work. Its own notes cannot.
pub(crate) fn is_news(file: &Path) -> bool {
    let name = files::name_of(file);
    name.ends_with(".handoff") || ["journal.jsonl", "config.toml", "roles.tsv", "stop", "up"].contains(&name.as_str())
}

fn open_lock(path: &Path) -> Result<File> {
    steps::ensure_dir(path.parent().unwrap_or(path))?;
    File::options().create(true).append(true).open(path).on("write", path)
}

fn wait_for(path: &Path) -> Result<File> {
    let file = open_lock(path)?;
    super::waiting::alone(&file, path)?;
    Ok(file)
}

impl Store {
    /// `None` if another daemon has it.
    pub(crate) fn become_daemon(&self) -> Result<Option<DaemonLock>> {
        let path = self.path("daemon/handoffd.lock");
        let file = open_lock(&path)?;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if self.daemon_is_running() => return Ok(None),
                // It was only somebody who asked whether a daemon runs.
                Err(TryLockError::WouldBlock) => std::thread::yield_now(),
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", &path, &cause)),
            }
        }
        on_disk::remove(&self.path("daemon/stop"))?;
        self.keep_contact(None)?;
        atomic::write(&self.path("daemon/handoffd.pid"), format!("{}\n", std::process::id()))?;
        Ok(Some(DaemonLock { _file: file }))
    }

    /// The right to wake and to notify. The daemon waits for it.
    pub(crate) fn take_duty(&self) -> Result<File> {
        wait_for(&self.path("daemon/duty.lock"))
    }

    /// The same for `handoffd --once`, which takes it only when nobody has it.
    pub(crate) fn try_duty(&self) -> Result<Option<File>> {
        let path = self.path("daemon/duty.lock");
        let file = open_lock(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path, &cause)),
        }
    }

    /// Held while panes are started or stopped.
    pub(crate) fn lock_panes(&self) -> Result<File> {
        wait_for(&self.path("daemon/panes.lock"))
    }

    /// It should be running and is not: the swarm is up, or it ended without removing its pid file.
    pub(crate) fn daemon_is_dead(&self) -> bool {
        let left_its_pid = || self.daemon_pid().is_some() && self.path("daemon/handoffd.lock").exists();
        (self.is_up() || left_its_pid()) && !self.daemon_is_running()
    }

    pub(crate) fn ask_daemon_to_stop(&self) -> Result<()> {
        atomic::write(&self.path("daemon/stop"), "")
    }

    pub(crate) fn daemon_should_stop(&self) -> bool {
        // With the lock file goes the only thing that keeps a second daemon out.
        self.path("daemon/stop").exists() || !self.path("daemon/handoffd.lock").exists()
    }

    /// Removes what would make a daemon that was stopped look like one that died.
    pub(crate) fn clear_daemon(&self) -> Result<()> {
        on_disk::remove(&self.path("daemon/handoffd.pid"))?;
        on_disk::remove(&self.path("daemon/stop"))
    }

    pub(crate) fn daemon_log(&self) -> PathBuf {
        self.path("daemon/handoffd.log")
    }

    /// A log that cannot be written stops nothing.
    pub(crate) fn log_daemon(&self, line: &str, now: Timestamp) {
        static WRITER: Mutex<()> = Mutex::new(());
        let _alone = WRITER.lock();
        let path = self.daemon_log();
        if path.metadata().is_ok_and(|found| found.len() > MAX_LOG) {
            tolerate(fs::rename(&path, path.with_extension("log.1")), "move the daemon's log aside");
        }
        let line = format!("{} {}\n", time::iso(now), text::excerpt(line, 1000));
        let log = File::options().create(true).append(true).open(&path);
        tolerate(log.and_then(|mut log| log.write_all(line.as_bytes())), "write the daemon's log");
    }

    /// When the day began in the daemon's time zone.
    pub(crate) fn daemons_midnight(&self) -> Option<Timestamp> {
        files::read_note(&self.path("daemon/midnight.json"))
    }

    pub(crate) fn keep_daemons_midnight(&self, midnight: Timestamp) -> Result<()> {
        if self.daemons_midnight() == Some(midnight) {
            return Ok(());
        }
        atomic::write(&self.path("daemon/midnight.json"), files::to_json(&midnight))
    }

    pub(crate) fn told(&self) -> Option<Told> {
        files::read_note(&self.path("daemon/told.json"))
    }

    pub(crate) fn keep_told(&self, told: &Told) -> Result<()> {
        atomic::write(&self.path("daemon/told.json"), files::to_json(told))
    }

    /// The folders in which a change can give the daemon work.
    pub(crate) fn watched<'w>(&self, worktrees: impl Iterator<Item = &'w Path>) -> Vec<PathBuf> {
        tolerate(steps::ensure_dir(&folders::of(MailState::Queued, self.root())), "create the outbox to watch it");
        let queues = worktrees.flat_map(|worktree| {
            [folders::of(MailState::Queued, worktree), folders::of(MailState::Delivered, worktree)]
        });
        [self.state_dir(), self.path("daemon")].into_iter().chain(queues).collect()
    }

    pub(crate) fn daemon_pid(&self) -> Option<u32> {
        files::read_note(&self.path("daemon/handoffd.pid"))
    }

    /// Our daemon holds this lock for as long as it runs. A pid file alone proves nothing.
    pub(crate) fn daemon_is_running(&self) -> bool {
        locks::is_held(&self.path("daemon/handoffd.lock"))
    }

    /// SwarmForge's daemon takes no lock, so the two would deliver the same mail twice.
    pub(crate) fn refuse_beside_swarmforge(&self) -> Result<()> {
        let Some(pid) = self.daemon_pid() else { return Ok(()) };
        if self.daemon_is_running() || !process::arguments(pid).iter().any(|word| word.contains("handoffd.bb")) {
            return Ok(());
        }
        Err(Error::refused(format!("SwarmForge's own daemon (handoffd.bb, pid {pid}) is running in this project"))
            .hint(format!(
                "Stop it with `stop_handoff_daemon.bb {}` or `kill {pid}`, then run the command again.",
                self.root().display()
            )))
    }
}
