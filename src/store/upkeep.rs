//! The store as a whole: where its parts are, finding damaged records, and removing it.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::config;
use super::disk::{STATE_DIR, Store};
use super::files::{self, EntryKind};
use super::leftovers::Leftover;
use super::record::Record;
use super::tasks::TaskFile;
use crate::atomic;
use crate::error::{IoContext, Result};
use crate::model::hosts::Roll;
use crate::model::ids::CommitId;
use crate::model::letter::Letter;
use crate::model::state::State;
use crate::on_disk;
use crate::text::MIB;
use crate::time;

/// Those of the files that exist and do not parse as a `T`.
fn damaged<T: DeserializeOwned>(candidates: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for file in candidates {
        if files::read(&file, 256 * MIB)?.is_some_and(|bytes| serde_json::from_slice::<T>(&bytes).is_err()) {
            found.push(file);
        }
    }
    Ok(found)
}

fn aside(file: &Path, now: Timestamp) -> PathBuf {
    file.with_extension(format!("damaged-{}", time::fine(now)))
}

impl Store {
    /// Where the helpers answer to their `.sh` names.
    pub(crate) fn bin_dir(&self) -> PathBuf {
        self.path("bin")
    }

    /// Whether this is that folder, of any project.
    pub(crate) fn is_bin_dir(folder: &Path) -> bool {
        folder.ends_with(Path::new(STATE_DIR).join("bin"))
    }

    /// Holds the set-up command that has run to its end in a worktree.
    pub(crate) fn setup_mark(worktree: &Path) -> PathBuf {
        worktree.join(STATE_DIR).join("setup-done")
    }

    /// The file of the live state, if it no longer parses, such as after a hand edit.
    pub(crate) fn damaged_state(&self) -> Result<Option<PathBuf>> {
        Ok(damaged::<State>(vec![self.state_path()])?.pop())
    }

    /// Keeps a copy of the damaged state, and returns where. No transaction could begin beside it.
    pub(crate) fn replace_damaged_state(&self, state: &State, now: Timestamp) -> Result<PathBuf> {
        let _held = self.lock()?;
        let file = self.state_path();
        let copy = aside(&file, now);
        fs::copy(&file, &copy).on("copy", &file)?;
        atomic::write(&file, files::to_json(state))?;
        Ok(copy)
    }

    /// The files of tasks, however old, that no longer parse. Its cost grows with history.
    pub(crate) fn damaged_tasks(&self) -> Result<Vec<PathBuf>> {
        damaged::<TaskFile>(self.task_files()?)
    }

    /// Our other records of live work that no longer parse.
    pub(crate) fn damaged_records(&self) -> Result<Vec<PathBuf>> {
        Ok([
            damaged::<Record>(self.remainders()?)?,
            damaged::<TaskFile>(self.board()?.rows().iter().map(|row| self.task_path(&row.task.id)).collect())?,
            damaged::<Leftover>(self.leftover_files()?)?,
            damaged::<Roll>(vec![self.roll_path()])?,
            damaged::<Letter>(self.letter_files()?)?,
            damaged::<Vec<CommitId>>(vec![self.baseline_path()])?,
        ]
        .concat())
    }

    /// Renames a damaged record. No transaction could begin beside it.
    pub(crate) fn set_aside(&self, file: &Path, now: Timestamp) -> Result<()> {
        let _held = self.lock()?;
        fs::rename(file, aside(file, now)).on("move", file)
    }

    /// Deletes all runtime state of the main checkout. The settings stay.
    pub(crate) fn purge(&self) -> Result<()> {
        for (path, kind) in files::list(&self.state_dir())? {
            match kind {
                _ if path.ends_with(config::SETTINGS) => {}
                EntryKind::Folder => fs::remove_dir_all(&path).on("remove", &path)?,
                EntryKind::File | EntryKind::Other => fs::remove_file(&path).on("remove", &path)?,
            }
        }
        on_disk::remove_if_empty(&self.state_dir())
    }
}
