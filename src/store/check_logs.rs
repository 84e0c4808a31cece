//! The output of checks, a file for each run.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use super::disk::Store;
use super::files;
use crate::error::{IoContext, Result};
use crate::text;

/// The end of what a check has printed, without its terminal codes.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) path: PathBuf,
    pub(crate) end: String,
    pub(crate) is_cut: bool,
}

impl Output {
    /// At most the last `bytes` of a log. `None` if that is gone.
    pub(crate) fn of(path: &Path, bytes: u64) -> Result<Option<Self>> {
        let Some(mut log) = files::open(path)? else { return Ok(None) };
        let start = log.metadata().on("read", path)?.len().saturating_sub(bytes);
        log.seek(SeekFrom::Start(start)).on("read", path)?;
        let mut end = Vec::new();
        log.take(bytes).read_to_end(&mut end).on("read", path)?;
        Ok(Some(Self { path: path.to_owned(), end: text::plain(&end), is_cut: start > 0 }))
    }

    /// The last lines, each marked so that none can pass for a token.
    pub(crate) fn quoted(&self) -> String {
        let lines: Vec<_> = self.end.lines().map(|line| format!("| {line}")).collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }
}

impl Store {
    /// Where the full output of checks is kept.
    pub(crate) fn check_logs(&self) -> PathBuf {
        self.path("checks")
    }

    /// How the journal names a log, so that the name outlasts a move of the project.
    pub(crate) fn check_log_name<'p>(&self, log: &'p Path) -> &'p Path {
        log.strip_prefix(self.check_logs()).unwrap_or(log)
    }

    /// The end of the log that the journal names so. A name that leads out of their folder is no log.
    pub(crate) fn check_output(&self, name: &Path, bytes: u64) -> Result<Option<Output>> {
        let path = self.check_logs().join(name);
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        if is_inside && path.is_file() && !path.is_symlink() { Output::of(&path, bytes) } else { Ok(None) }
    }
}
