//! Reading and replacing one file whole, for what lies outside transactions: hooks, prompts and notes on panes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{Error, IoContext, Result};
use crate::on_disk;

/// The contents of a file, or `None` if there is no such file.
pub(crate) fn read(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if on_disk::is_absent(&error) => Ok(None),
        Err(error) => Err(Error::io("read", file, &error)),
    }
}

/// Replaces a file, so that nobody sees half of it. A symlink is replaced, not written through. It waits for no disk.
pub(crate) fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(file, contents.as_ref(), 0o666)
}

/// Like `write`, for a file that is to be run.
pub(crate) fn write_script(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(file, contents.as_ref(), 0o777)
}

/// Writes beside the file, and renames. The umask narrows `mode`, as for any new file.
fn replace(file: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        staged.write_all(contents)?;
        staged.into_temp_path().persist(file).map_err(|failed| failed.error)
    };
    write().on("write", file)
}
