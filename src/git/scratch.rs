//! A folder for git to work in. Its owner holds a lock on it, so the next one can tell what a killed process left.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use crate::error::tolerate;

const PREFIX: &str = "swarmforge-scratch-";

/// A locked folder that is removed when this is dropped.
pub(super) struct Scratch {
    // Dropped in this order: the lock must outlast the folder.
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub(super) fn new_in(parent: &Path) -> io::Result<Self> {
        tolerate(remove_abandoned(parent), "look for abandoned scratch folders");
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            let lock = lock_folder(folder.path());
            // Until it was locked, another process could take it for abandoned.
            if folder.path().try_exists()? {
                return Ok(Self { folder, _lock: lock? });
            }
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn lock_folder(folder: &Path) -> io::Result<File> {
    let lock = File::open(folder)?;
    lock.lock()?;
    Ok(lock)
}

/// Removes the scratch folders that nobody holds. One that stays is in nobody's way, and is tried again the next time.
fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let entry = entry?;
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) && entry.file_type()?.is_dir() {
            tolerate(remove_unless_held(&entry.path()), "remove an abandoned scratch folder");
        }
    }
    Ok(())
}

fn remove_unless_held(folder: &Path) -> io::Result<()> {
    let lock = File::open(folder)?;
    match lock.try_lock() {
        Ok(()) => fs::remove_dir_all(folder),
        Err(TryLockError::WouldBlock) => Ok(()),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_scratch_folder_without_an_owner_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = Scratch::new_in(parent.path()).unwrap();
        let abandoned = parent.path().join(format!("{PREFIX}left"));
        let other = parent.path().join("swarmforge-hooks");
        for folder in [&abandoned, &other] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("index.lock"), "").unwrap();
        }
        drop(Scratch::new_in(parent.path()).unwrap());
        assert_eq!([in_use.path(), &abandoned, &other].map(Path::exists), [true, false, true]);
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 2);
    }

    #[test]
    fn folders_made_at_the_same_time_all_last() {
        let parent = tempfile::tempdir().unwrap();
        let work = || {
            for _ in 0..300 {
                let scratch = Scratch::new_in(parent.path()).unwrap();
                fs::write(scratch.path().join("index"), "").unwrap();
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(work);
            }
        });
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }
}
