//! The daemon's files, and telling our daemon from SwarmForge's.

use std::fs::{self, File, TryLockError};

use super::Store;
use crate::error::{Error, Result};
use crate::protocol::names::Role;

impl Store {
    fn daemon_pid(&self) -> Option<u32> {
        fs::read_to_string(self.path("daemon/handoffd.pid")).ok()?.trim().parse().ok()
    }

    /// Our daemon holds this lock for as long as it runs. A pid file alone proves nothing.
    pub(crate) fn daemon_is_running(&self) -> bool {
        File::open(self.path("daemon/handoffd.lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Whether `swarmctl up` has started this role's agent, which then has `SWARMFORGE_ROLE` set.
    pub(crate) fn was_started(&self, role: &Role) -> bool {
        self.path("daemon/panes").join(role.as_str()).exists()
    }

    /// SwarmForge's daemon takes no lock, so the two would deliver the same mail twice.
    pub(crate) fn refuse_beside_swarmforge(&self) -> Result<()> {
        let Some(pid) = self.daemon_pid().filter(|_| !self.daemon_is_running()) else { return Ok(()) };
        let command = if cfg!(target_os = "linux") {
            fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default()
        } else {
            let ps = std::process::Command::new("ps").args(["-o", "command=", "-p", &pid.to_string()]).output();
            ps.map(|output| output.stdout).unwrap_or_default()
        };
        if !String::from_utf8_lossy(&command).contains("handoffd.bb") {
            return Ok(());
        }
        Err(Error::refused(format!("SwarmForge's own daemon (handoffd.bb, pid {pid}) is running in this project"))
            .hint(format!(
                "Stop it with `stop_handoff_daemon.bb {}` or `kill {pid}`, then run the command again.",
                self.root.display()
            )))
    }
}
