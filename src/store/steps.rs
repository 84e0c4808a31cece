//! The steps of a transaction, and the writes that they are made of. Each step can be repeated without harm.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::crash::crash_point;
use crate::error::{IoContext, Result};
use crate::on_disk::{self, is_absent};
use crate::text;

/// Paths are relative to ROOT where they lie under it, so a project can be moved or copied.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// A source that is gone has been renamed already.
    Rename { from: PathBuf, to: PathBuf },
    /// Spares a file whose contents have changed since.
    Remove { path: PathBuf, sha256: String },
    /// Spares a folder that is not empty.
    RemoveDir { path: PathBuf },
}

impl Step {
    pub(super) fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Rename { from, to } => vec![from, to],
            Self::Remove { path, .. } | Self::RemoveDir { path } => vec![path],
        }
    }

    pub(super) fn run(&self, root: &Path) -> Result<()> {
        match self {
            Self::Rename { from, to } => {
                let to = root.join(to);
                rename(&root.join(from), &to).on("write", &to)
            }
            Self::Remove { path, sha256 } => {
                let path = root.join(path);
                remove_if_unchanged(&path, sha256).on("remove", &path)
            }
            Self::RemoveDir { path } => on_disk::remove_if_empty(&root.join(path)),
        }
    }
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let Err(error) = fs::rename(from, to) else { return Ok(()) };
    // The error does not tell: a read-only mount refuses even a rename whose source is gone.
    if from.symlink_metadata().is_err_and(|gone| is_absent(&gone)) {
        return Ok(());
    }
    match to.parent() {
        Some(dir) if is_absent(&error) => {
            fs::create_dir_all(dir)?;
            write_out(dir.parent().unwrap_or(dir))?;
            fs::rename(from, to)
        }
        _ => Err(error),
    }
}

fn remove_if_unchanged(path: &Path, sha256: &str) -> io::Result<()> {
    match fs::read(path) {
        Ok(bytes) if text::digest(&bytes) == sha256 => fs::remove_file(path),
        Err(error) if !is_absent(&error) => Err(error),
        _ => Ok(()),
    }
}

/// Hands a file or a folder to the disk. Only [`flush`] makes sure of the order.
pub(super) fn sync(path: &Path) -> Result<()> {
    match write_out(path) {
        Err(error) if is_absent(&error) => Ok(()),
        result => result.on("write", path),
    }
}

/// Not `sync_all`, which on macOS empties the whole disk's cache each time.
fn write_out(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::fsync(File::open(path)?)?)
}

/// Sees to it that all that was synced reaches the disk before anything later. Only macOS needs a call for that.
pub(super) fn flush(path: &Path) -> Result<()> {
    tracing::debug!(path = %path.display(), "flush");
    #[cfg(target_os = "macos")]
    match File::open(path).map(rustix::fs::fcntl_fullfsync).on("write", path)? {
        // A network share cannot do it.
        Ok(()) | Err(rustix::io::Errno::NOTSUP | rustix::io::Errno::INVAL | rustix::io::Errno::NOTTY) => {}
        Err(error) => return Err(io::Error::from(error)).on("write", path),
    }
    Ok(())
}

/// Creates a folder and its parents so that they survive a power cut.
pub(super) fn ensure_dir(dir: &Path) -> Result<()> {
    if dir.is_dir() {
        return Ok(());
    }
    let Some(parent) = dir.parent() else { return Ok(()) };
    ensure_dir(parent)?;
    fs::create_dir_all(dir).on("create", dir)?;
    sync(parent)
}

/// Waits for no disk: writing several files and then calling [`sync`] on each lets the disk take them together.
pub(super) fn write_new(path: &Path, contents: &[u8]) -> Result<()> {
    crash_point();
    fs::write(path, contents).on("write", path)
}
