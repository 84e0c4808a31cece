//! The store: a project's files as they are on disk, or as a transaction will leave them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::{self, EntryKind};
use super::unsaved::{Planned, Unsaved};
use crate::error::Result;
use crate::model::ids::RoleName;
use crate::model::ids::WAITING;
use crate::model::team::Team;
use crate::text::{self, MIB};

/// The folder that holds state, in the main checkout and in each worktree.
pub(crate) const STATE_DIR: &str = ".swarmforge";

#[derive(Clone, Debug)]
pub(crate) struct Store {
    root: PathBuf,
    /// A role is named `waiting`, so that lane is a role's like any other.
    has_waiting_role: bool,
    /// Empty, except in a transaction's own store.
    pub(super) unsaved: Unsaved,
}

impl Store {
    pub(crate) fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), has_waiting_role: false, unsaved: Unsaved::default() }
    }

    /// The same store, whose board has this team's lanes.
    pub(crate) fn of_team(&self, team: &Team) -> Self {
        Self { has_waiting_role: team.role(&RoleName::as_written(WAITING)).is_some(), ..self.clone() }
    }

    /// Whether there is a lane for cards that wait.
    pub(crate) fn has_waiting_lane(&self) -> bool {
        !self.has_waiting_role
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        self.root.join(STATE_DIR)
    }

    pub(super) fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.state_dir().join(relative)
    }

    /// `None` if the file does not exist.
    pub(super) fn read(&self, path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
        match self.unsaved.get(path) {
            None => files::read(path, limit),
            Some(Planned::Written(bytes)) => Ok(Some(bytes.clone())),
            Some(Planned::MovedFrom(from)) => files::read(from, limit),
            Some(Planned::Removed(_) | Planned::FolderRemoved) => Ok(None),
        }
    }

    pub(super) fn read_text(&self, path: &Path, limit: u64) -> Result<Option<String>> {
        Ok(self.read(path, limit)?.map(|bytes| text::decode(&bytes)))
    }

    pub(super) fn read_json<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        self.read(path, 256 * MIB)?.map(|bytes| files::parse_json(path, &bytes)).transpose()
    }

    pub(super) fn exists(&self, path: &Path) -> bool {
        match self.unsaved.get(path) {
            None => path.symlink_metadata().is_ok() || self.planned_files().any(|file| file.starts_with(path)),
            Some(Planned::Written(_) | Planned::MovedFrom(_)) => true,
            Some(Planned::Removed(_) | Planned::FolderRemoved) => false,
        }
    }

    fn planned_files(&self) -> impl Iterator<Item = &Path> {
        let is_file = |planned: &Planned| matches!(planned, Planned::Written(_) | Planned::MovedFrom(_));
        self.unsaved.iter().filter(move |(_, planned)| is_file(planned)).map(|(path, _)| path)
    }

    /// A folder's entries, sorted by name. A folder that does not exist is empty.
    pub(super) fn list(&self, dir: &Path) -> Result<Vec<(PathBuf, EntryKind)>> {
        // Comparing paths part by part would take longer than listing them.
        let mut entries: BTreeMap<_, _> =
            files::list(dir)?.into_iter().map(|(path, kind)| (path.into_os_string(), kind)).collect();
        for (path, planned) in self.unsaved.iter() {
            if matches!(planned, Planned::Removed(_) | Planned::FolderRemoved) {
                entries.remove(path.as_os_str());
            }
        }
        for file in self.planned_files() {
            if let Some(entry) = file.ancestors().find(|entry| entry.parent() == Some(dir)) {
                entries.insert(entry.into(), if entry == file { EntryKind::File } else { EntryKind::Folder });
            }
        }
        Ok(entries.into_iter().map(|(path, kind)| (path.into(), kind)).collect())
    }

    /// The regular files with this extension, sorted by name.
    pub(super) fn list_files(&self, dir: &Path, extension: &str) -> Result<Vec<PathBuf>> {
        let files = self.list(dir)?.into_iter().filter(|(_, kind)| *kind == EntryKind::File).map(|(path, _)| path);
        Ok(files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect())
    }

    /// The same files, each found only when it is asked for.
    pub(super) fn files_in_any_order(
        &self,
        dir: &Path,
        extension: &'static str,
    ) -> Result<Box<dyn Iterator<Item = Result<PathBuf>>>> {
        if !self.unsaved.is_empty() {
            return Ok(Box::new(self.list_files(dir, extension)?.into_iter().map(Ok)));
        }
        Ok(Box::new(files::entries(dir)?.filter_map(move |entry| match entry {
            Ok((path, kind)) => (kind == EntryKind::File && path.extension()? == extension).then_some(Ok(path)),
            Err(error) => Some(Err(error)),
        })))
    }

    pub(super) fn write(&mut self, path: &Path, contents: impl Into<Vec<u8>>) {
        self.unsaved.set(path, Planned::Written(contents.into()));
    }

    pub(super) fn write_json(&mut self, path: &Path, value: &impl Serialize) {
        self.write(path, files::to_json(value));
    }

    /// Removes a file, if there is one.
    pub(super) fn remove(&mut self, path: &Path) {
        if self.exists(path) {
            self.unsaved.set(path, Planned::Removed(None));
        }
    }

    pub(super) fn remove_folder(&mut self, path: &Path) {
        self.unsaved.set(path, Planned::FolderRemoved);
    }

    /// Moves a file without reading it, so this serves for one that cannot be read.
    pub(super) fn rename(&mut self, from: &Path, to: &Path) {
        let contents = self.unsaved.get(from).cloned().unwrap_or_else(|| Planned::MovedFrom(from.to_owned()));
        self.unsaved.set(to, contents);
        self.unsaved.set(from, Planned::Removed(None));
    }
}
