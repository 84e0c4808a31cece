//! The output of checks, a file for each run.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::disk::Store;
use super::files::{self, EntryKind};
use crate::error::{IoContext, Result};
use crate::{atomic, on_disk, text};

/// So much of its start, and as much of its end, is kept of a longer log.
const KEPT: u64 = 4 * text::MIB;

/// The log of a check that is running.
///
/// The check writes to the file itself and not through us, so that a server which it leaves behind can go on writing.
pub(crate) struct OpenLog {
    pub(crate) path: PathBuf,
    file: File,
}

impl OpenLog {
    pub(crate) fn create(path: PathBuf) -> Result<Self> {
        let open = |()| File::options().read(true).write(true).create(true).truncate(true).open(&path);
        let file = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(open).on("write", &path)?;
        Ok(Self { path, file })
    }

    pub(crate) fn stream(&self) -> Result<File> {
        self.file.try_clone().on("write", &self.path)
    }

    /// How many bytes lie between the start and the end that are kept.
    fn excess(&self) -> Result<u64> {
        Ok(self.file.metadata().on("read", &self.path)?.len().saturating_sub(2 * KEPT))
    }

    /// Gives the disk back what will not be kept. Only Linux can do that to a file that is being written.
    pub(crate) fn free_middle(&self) -> Result<()> {
        #[cfg(target_os = "linux")]
        if let excess @ 1.. = self.excess()? {
            use rustix::fs::{FallocateFlags, fallocate};
            let freed = fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, KEPT, excess);
            freed.map_err(std::io::Error::from).on("write", &self.path)?;
        }
        Ok(())
    }

    /// Cuts the middle out of a long log, once its check has ended.
    pub(crate) fn cut_middle(&self) -> Result<()> {
        let excess = self.excess()?;
        if excess == 0 {
            return Ok(());
        }
        let part = |offset| {
            let mut bytes = vec![0; KEPT as usize];
            self.file.read_exact_at(&mut bytes, offset).on("read", &self.path).map(|()| bytes)
        };
        let gap = format!("\n[{} bytes of output are left out here]\n", text::grouped(excess));
        atomic::write(&self.path, [part(0)?, gap.into_bytes(), part(KEPT + excess)?].concat())
    }
}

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

#[derive(Clone, Debug, Serialize)]
pub(crate) struct LogFile {
    pub(crate) path: PathBuf,
    pub(crate) bytes: u64,
    pub(crate) modified: Timestamp,
}

impl Store {
    /// Every log, by whose it is and then by age.
    pub(crate) fn check_log_files(&self) -> Result<Vec<LogFile>> {
        let mut logs = Vec::new();
        for (folder, _) in self.list(&self.check_logs())?.into_iter().filter(|(_, kind)| *kind == EntryKind::Folder) {
            for path in self.list_files(&folder, "log")? {
                let bytes = path.metadata().on("read", &path)?.len();
                logs.extend(on_disk::modified(&path).map(|modified| LogFile { path, bytes, modified }));
            }
        }
        Ok(logs)
    }

    /// Where the output of checks is kept.
    pub(crate) fn check_logs(&self) -> PathBuf {
        self.path("checks")
    }

    /// How the journal names a log, so that the name outlasts a move of the project.
    pub(crate) fn check_log_name<'p>(&self, log: &'p Path) -> &'p Path {
        log.strip_prefix(self.check_logs()).unwrap_or(log)
    }

    /// The log that the journal names so, unless it is gone. A name that leads out of their folder is no log.
    pub(crate) fn check_log(&self, name: &Path) -> Option<PathBuf> {
        let path = self.check_logs().join(name);
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        (is_inside && path.is_file() && !path.is_symlink()).then_some(path)
    }
}
