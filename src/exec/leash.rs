//! Ending a child that has outlived a `kill -9` of the process that ran it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal};

use super::running::Running;
use super::signals;
use crate::on_disk::is_absent;

/// A locked file that a child inherits, and beside it the id of the child's process group. While somebody has the lock,
/// that group lives, so its id cannot have gone to a stranger.
pub(crate) struct Leash {
    lock: File,
    group_file: PathBuf,
}

impl Leash {
    /// Kills the group that the last leash at this path has left running, if any.
    pub(crate) fn take(path: &Path) -> io::Result<Self> {
        let group_file = path.with_added_extension("group");
        match fs::read_to_string(&group_file) {
            Ok(group) => {
                let is_alive = matches!(File::open(path)?.try_lock(), Err(TryLockError::WouldBlock));
                if let (true, Some(group)) = (is_alive, group.parse().ok().and_then(Pid::from_raw)) {
                    signals::signal_group(group, Signal::KILL)?;
                }
                fs::remove_file(&group_file)?;
            }
            Err(error) if is_absent(&error) => {}
            Err(error) => return Err(error),
        }
        // A new file, since a server that an earlier child has started may keep the old one locked.
        let lock = tempfile::NamedTempFile::new_in(path.with_file_name(""))?.persist(path)?;
        lock.lock()?;
        Ok(Self { lock, group_file })
    }

    /// What the child gets for its input, which is empty.
    pub(crate) fn handle(&self) -> io::Result<File> {
        self.lock.try_clone()
    }

    /// The child must have a time limit, so that it leads a group.
    pub(crate) fn attach(&self, child: &Running) -> io::Result<()> {
        fs::write(&self.group_file, child.id().to_string())
    }

    /// For when the child has ended by itself. What it has left running is then its own affair.
    pub(crate) fn release(self) -> io::Result<()> {
        fs::remove_file(&self.group_file)
    }
}
