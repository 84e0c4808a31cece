//! Noticing that a new release has been installed over the running daemon.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, IoContext, Result};
use crate::exec::{self, Program};

/// The daemon's program, as it was when the daemon started.
pub(super) struct OwnProgram {
    path: PathBuf,
    started_from: Option<Identity>,
}

#[derive(PartialEq, Eq)]
struct Identity {
    inode: u64,
    size: u64,
    modified: i64,
}

/// `None` while an installer has the file away.
fn identity(path: &Path) -> Option<Identity> {
    let found = path.metadata().ok()?;
    Some(Identity { inode: found.ino(), size: found.size(), modified: found.mtime() })
}

impl OwnProgram {
    pub(super) fn now() -> Result<Self> {
        let path = std::env::current_exe().on("find", Path::new("this program"))?;
        Ok(Self { started_from: identity(&path), path })
    }

    /// Whether another program has taken its place, and runs. One that is half copied does not.
    pub(super) fn is_replaced(&self) -> bool {
        let present = identity(&self.path);
        let runs = || Program::new(&self.path).arg("--version").timeout(Duration::from_secs(10)).output();
        present.is_some() && present != self.started_from && runs().is_ok_and(|output| output.status.success())
    }

    /// Becomes that program, with the same process id, and so returns only on failure.
    pub(super) fn restart(&self, root: &Path) -> Error {
        exec::end_children();
        Error::io("run", &self.path, &Program::daemon(&self.path).arg(root).replace_process())
    }
}
