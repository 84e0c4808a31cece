//! Replacing one file whole, for what lies outside transactions: hooks, pins, prompts and notes on panes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{IoContext, Result};

/// Nobody sees half the file, and a symlink in its place is replaced, not written through. It waits for no disk.
pub(crate) fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(file, contents.as_ref(), 0o666)
}

pub(crate) fn write_script(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(file, contents.as_ref(), 0o777)
}

/// The umask narrows `mode`, as for any new file.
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
