//! Recognising, moving and removing the scripts in a hooks folder.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::names::FOR_WORKER;
use super::record::default_folder;
use crate::atomic;
use crate::error::{IoContext, Result};
use crate::git::locate::Checkout;

/// How the second line of every shim starts.
pub(super) const MARK: &str = "# A swarm-handoff shim.";

pub(super) fn is_shim(script: &[u8]) -> bool {
    script.lines().nth(1).is_some_and(|line| line.starts_with_str(MARK))
}

/// The contents of a hook, or `None` if no file is there.
pub(super) fn read_script(file: &Path) -> Result<Option<Vec<u8>>> {
    if file.is_file() { atomic::read(file) } else { Ok(None) }
}

pub(super) fn holds_shim(file: &Path) -> Result<bool> {
    Ok(read_script(file)?.is_some_and(|script| is_shim(&script)))
}

/// Moves a hook, into a folder that need not exist yet.
pub(super) fn relocate(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to)).on("move", from)?;
    fs::rename(from, to).on("move", from)
}

fn remove_if_shim(file: &Path) -> Result<()> {
    if holds_shim(file)? {
        fs::remove_file(file).on("remove", file)?;
    }
    Ok(())
}

/// Removes a shim that a hook manager found in its way and renamed. Under such a name it is of no use.
pub(super) fn remove_renamed_shims(folder: &Path, name: &str) -> Result<()> {
    for suffix in ["old", "legacy"] {
        remove_if_shim(&folder.join(format!("{name}.{suffix}")))?;
    }
    Ok(())
}

/// Removes all our shims from git's default folder.
pub(super) fn clear_default_folder(checkout: &Checkout) -> Result<()> {
    let folder = default_folder(checkout);
    for name in FOR_WORKER {
        remove_if_shim(&folder.join(name))?;
        remove_renamed_shims(&folder, name)?;
    }
    Ok(())
}

/// Whether a script is this shim up to the line that starts the program. The rest counts only once that is gone.
pub(crate) fn runs_the_same(found: &[u8], shim: &str) -> bool {
    shim.split_once(" \"$@\"\n").is_some_and(|(start, _)| found.starts_with_str(format!("{start} \"$@\"\n")))
}
