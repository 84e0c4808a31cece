//! Asking about and removing a file or folder that may not be there.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::error::{IoContext, Result};

/// Whether the error says that there is no such file.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// When a file was last changed, if there is one.
pub(crate) fn modified(path: &Path) -> Option<jiff::Timestamp> {
    path.symlink_metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Removes a file, if there is one.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if is_absent(&error) => Ok(()),
        removed => removed.on("remove", path),
    }
}

/// Removes a folder, unless it holds something, is a symlink or is gone.
pub(crate) fn remove_if_empty(dir: &Path) -> Result<()> {
    match fs::remove_dir(dir) {
        Err(error) if is_absent(&error) || error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        removed => removed.on("remove", dir),
    }
}
