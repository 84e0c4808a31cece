//! The steps of a transaction, and the writes that they are made of. Each step can be repeated without harm.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use super::files::is_absent;
use crate::error::{IoContext, Result};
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
        let (result, action, path) = match self {
            Self::Rename { from, to } => {
                let (from, to) = (root.join(from), root.join(to));
                let again = |error: io::Error| match to.parent() {
                    Some(dir) if is_absent(&error) && from.exists() => fs::create_dir_all(dir)
                        .and_then(|()| File::open(dir.parent().unwrap_or(dir))?.sync_all())
                        .and_then(|()| fs::rename(&from, &to)),
                    _ => Err(error),
                };
                // A read-only mount refuses even a rename whose source is gone.
                let result = fs::rename(&from, &to).or_else(again).or_else(|error| match from.symlink_metadata() {
                    Err(gone) if is_absent(&gone) => Ok(()),
                    _ => Err(error),
                });
                (result, "write", to)
            }
            Self::Remove { path, sha256 } => {
                let path = root.join(path);
                let result = match fs::read(&path) {
                    Ok(bytes) if text::digest(&bytes) == *sha256 => fs::remove_file(&path),
                    Err(error) if !is_absent(&error) => Err(error),
                    _ => Ok(()),
                };
                (result, "remove", path)
            }
            Self::RemoveDir { path } => {
                let path = root.join(path);
                let harmless = |error: &io::Error| is_absent(error) || error.kind() == io::ErrorKind::DirectoryNotEmpty;
                (
                    fs::remove_dir(&path).or_else(|error| if harmless(&error) { Ok(()) } else { Err(error) }),
                    "remove",
                    path,
                )
            }
        };
        result.on(action, &path)
    }
}

/// In a debug build, `SWARMFORGE_TEST_CRASH_AT=N` kills the process at its Nth write. Tests sweep N.
pub(super) fn crash_point() {
    static PASSED: AtomicUsize = AtomicUsize::new(1);
    if cfg!(debug_assertions)
        && std::env::var("SWARMFORGE_TEST_CRASH_AT")
            .is_ok_and(|n| n.parse() == Ok(PASSED.fetch_add(1, Ordering::Relaxed)))
    {
        let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}

pub(super) fn sync(path: &Path) -> Result<()> {
    match File::open(path).and_then(|file| file.sync_all()) {
        Err(error) if is_absent(&error) => Ok(()),
        result => result.on("write", path),
    }
}

/// Creates a folder and its parents so that they survive a power cut.
pub(super) fn ensure_dir(dir: &Path) -> Result<()> {
    let Some(parent) = dir.parent().filter(|_| !dir.is_dir()) else { return Ok(()) };
    ensure_dir(parent)?;
    fs::create_dir(dir).or_else(|error| if dir.is_dir() { Ok(()) } else { Err(error) }).on("create", dir)?;
    sync(parent)
}

/// Waits for no disk: writing several files and then calling [`sync`] on each lets the disk take them together.
pub(super) fn write_new(path: &Path, contents: &[u8]) -> Result<()> {
    crash_point();
    fs::write(path, contents).on("write", path)
}
