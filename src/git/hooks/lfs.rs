//! Running the hooks of Git LFS where our shims have kept it from installing its own.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::forward::read_start;
use super::record::home;
use crate::atomic;
use crate::error::Result;
use crate::git::Checkout;

const HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];

/// Without git-lfs nothing has been stored with it, so there is nothing to do.
const STAND_IN: &str = "#!/bin/sh\ncommand -v git-lfs >/dev/null || exit 0\nexec git lfs \"${0##*/}\" \"$@\"\n";

/// The script that does what LFS's hook of this name would. `None` if there is no need, as when one of the user's
/// `hooks` sees to it.
pub(crate) fn stand_in(checkout: &Checkout, name: &str, hooks: &[PathBuf]) -> Result<Option<PathBuf>> {
    let mentions = |file: &PathBuf, words: &str| read_start(file).is_ok_and(|start| start.contains_str(words));
    let is_in_use =
        || checkout.common.join("lfs").is_dir() || mentions(&checkout.top.join(".gitattributes"), "filter=lfs");
    if !HOOKS.contains(&name) || !is_in_use() || hooks.iter().any(|hook| mentions(hook, &format!("lfs {name}"))) {
        return Ok(None);
    }
    let script = home(checkout).join("lfs").join(name);
    if !script.exists() {
        atomic::write_script(&script, STAND_IN)?;
    }
    Ok(Some(script))
}
