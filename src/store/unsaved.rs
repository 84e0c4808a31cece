//! The changes that a transaction has made and not yet committed.

use std::path::{Path, PathBuf};

/// What a path will hold.
#[derive(Clone, Debug)]
pub(super) enum Planned {
    Written(Vec<u8>),
    /// The file that the disk has at this other path.
    MovedFrom(PathBuf),
    /// With the digest that the file must still have, or else with the one that it has at the commit.
    Removed(Option<String>),
    /// A folder, which goes only if it is empty.
    FolderRemoved,
}

/// Each path once, in the order of first change. Only the net effect is kept, so that no step of a commit undoes another
/// and all of them can be repeated.
#[derive(Clone, Debug, Default)]
pub(super) struct Unsaved(Vec<(PathBuf, Planned)>);

impl Unsaved {
    pub(super) fn get(&self, path: &Path) -> Option<&Planned> {
        self.0.iter().find(|(known, _)| known == path).map(|(_, planned)| planned)
    }

    pub(super) fn set(&mut self, path: &Path, planned: Planned) {
        match self.0.iter_mut().find(|(known, _)| known == path) {
            Some(entry) => entry.1 = planned,
            None => self.0.push((path.to_owned(), planned)),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Planned)> {
        self.0.iter().map(|(path, planned)| (path.as_path(), planned))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
