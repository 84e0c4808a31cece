//! Running the hooks of Git LFS where our shims have kept it from installing its own.

use std::path::Path;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::forward::read_start;
use super::record::default_folder;
use super::record::home;
use crate::atomic;
use crate::error::Result;
use crate::git::Checkout;

const HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];

/// Without git-lfs nothing has been stored with it, so there is nothing to do.
fn script(name: &str) -> String {
    format!("#!/bin/sh\ncommand -v git-lfs >/dev/null || exit 0\nexec git lfs {name} \"$@\"\n")
}

fn mentions(file: &Path, words: &str) -> bool {
    read_start(file).is_ok_and(|start| start.contains_str(words))
}

fn is_in_use(checkout: &Checkout) -> bool {
    checkout.common.join("lfs").is_dir() || mentions(&checkout.top.join(".gitattributes"), "filter=lfs")
}

/// The script that does what LFS's hook of this name would. `None` if there is no need, as when one of the user's
/// `hooks` sees to it.
pub(crate) fn stand_in(checkout: &Checkout, name: &str, hooks: &[PathBuf]) -> Result<Option<PathBuf>> {
    if !HOOKS.contains(&name) || !is_in_use(checkout) || hooks.iter().any(|hook| mentions(hook, &format!("lfs {name}")))
    {
        return Ok(None);
    }
    let file = home(checkout).join("lfs").join(name);
    if !file.exists() {
        atomic::write_script(&file, script(name))?;
    }
    Ok(Some(file))
}

/// Sees to it that a push from a checkout on git's default folder uploads objects that an agent has stored. LFS has then
/// tried to install its hook only where the agent's worktree looks.
pub(super) fn provide_upload(checkout: &Checkout) -> Result<()> {
    let file = default_folder(checkout).join("pre-push");
    if is_in_use(checkout) && file.symlink_metadata().is_err() {
        atomic::write_script(&file, script("pre-push"))?;
    }
    Ok(())
}
