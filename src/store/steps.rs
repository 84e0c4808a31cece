//! The record of a transaction, and carrying it out. Each step can be repeated without harm.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{self, is_absent};
use super::{STATE_DIR, Store};
use crate::error::{IoContext, Result};
use crate::protocol::text;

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

    fn run(&self, root: &Path) -> Result<()> {
        let (result, action, path) = match self {
            Self::Rename { from, to } => {
                let (from, to) = (root.join(from), root.join(to));
                let again = |error: io::Error| match to.parent() {
                    Some(dir) if is_absent(&error) && from.exists() => {
                        fs::create_dir_all(dir).and_then(|()| fs::rename(&from, &to))
                    }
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

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// Lines for the journal, and the offset at which they belong.
    pub(super) journal: Option<(u64, String)>,
    pub(super) steps: Vec<Step>,
    /// The worktrees that the steps touch. Where a sandbox hides one, its files would wrongly look renamed already.
    pub(super) worktrees: BTreeSet<PathBuf>,
}

/// In a debug build, `SWARMFORGE_TEST_CRASH_AT=N` kills the process at its Nth write. Tests sweep N.
pub(super) fn crash_point() {
    use std::sync::atomic::{AtomicUsize, Ordering};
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

pub(super) fn write_synced(path: &Path, contents: &[u8]) -> io::Result<()> {
    crash_point();
    let mut file = File::create(path)?;
    file.write_all(contents)?;
    file.sync_data()
}

impl Store {
    pub(super) fn records_dir(&self) -> PathBuf {
        self.path("state/transactions")
    }

    /// Transactions that were recorded and not finished. Seen without the lock, one may be running now.
    pub(crate) fn unfinished(&self) -> Result<Vec<PathBuf>> {
        files::list_files(&self.records_dir(), "json")
    }

    /// The rename is the moment at which the transaction has happened.
    pub(super) fn write_record(&self, file: &Path, record: &Record) -> Result<()> {
        let draft = self.records_dir().join("draft");
        write_synced(&draft, &files::to_json(record)).on("write", &draft)?;
        crash_point();
        fs::rename(&draft, file).on("write", file)?;
        sync(&self.records_dir())
    }

    pub(super) fn write_journal(&self, offset: u64, lines: &str) -> Result<()> {
        let path = self.journal_path();
        let write = || {
            crash_point();
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            let offset = offset.min(file.metadata()?.len());
            file.write_all_at(lines.as_bytes(), offset)
                .and_then(|()| file.sync_data())
                .inspect_err(|_| drop(file.set_len(offset)))
        };
        write().on("write", &path)?;
        if offset == 0 { sync(&self.path("")) } else { Ok(()) }
    }

    /// Does what this process may, and returns the steps that it must leave to one with more rights.
    pub(super) fn finish(&self, file: &Path, record: Record) -> Result<Vec<Step>> {
        if let Some((offset, lines)) = &record.journal {
            self.write_journal(*offset, lines)?;
        }
        let visible = record.worktrees.iter().all(|worktree| self.root.join(worktree).is_dir());
        let mut left = Vec::new();
        let mut touched = BTreeSet::new();
        for step in &record.steps {
            crash_point();
            if step.paths().iter().all(|path| path.starts_with(STATE_DIR)) {
                step.run(&self.root)?;
            } else if !visible || !left.is_empty() || step.run(&self.root).is_err() {
                left.push(step.clone());
                continue;
            }
            touched.extend(step.paths().into_iter().filter_map(Path::parent).filter(|dir| !dir.ends_with("stage")));
        }
        touched.into_iter().try_for_each(|dir| sync(&self.root.join(dir)))?;
        crash_point();
        if left.is_empty() {
            fs::remove_file(file).on("remove", file)?;
        } else if left.len() < record.steps.len() || record.journal.is_some() {
            // Later transactions may reuse the paths of the finished steps, so those must never run again.
            self.write_record(file, &Record { journal: None, steps: left.clone(), worktrees: record.worktrees })?;
        }
        Ok(left)
    }
}
