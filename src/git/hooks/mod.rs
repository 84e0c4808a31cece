//! Our git hooks, beside the user's.
//!
//! A role's worktree gets its own `core.hooksPath`, which points at shims that also run the user's hooks. The main
//! checkout gets that only when it must, since pre-commit and lefthook refuse to install under a `core.hooksPath`. While
//! the few names that it needs are free in git's default folder, shims stand there instead. No user's file is moved.

mod config;
pub(crate) mod forward;
mod installer;
mod uninstall;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use config::keep_on;
pub(crate) use forward::Theirs;
pub(crate) use installer::Installer;
pub(crate) use uninstall::uninstall;

use super::locate::Checkout;
use crate::atomic;
use crate::error::{IoContext, Result};

const MARK: &str = "# A swarm-handoff shim.";
/// The last two are needed only where a role works.
const IN_PLACE: [&str; 6] =
    ["prepare-commit-msg", "post-commit", "post-merge", "post-applypatch", "commit-msg", "post-rewrite"];
pub(crate) const ALWAYS: [&str; 14] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
    "sendemail-validate",
];
/// These run very often, or change what git does by being there, so they get a shim only if the user has one.
pub(crate) const ON_DEMAND: [&str; 9] = [
    // `prepare-commit-msg` always runs before it, and puts its shim in place for the first commit that needs one.
    "commit-msg",
    "reference-transaction",
    "post-index-change",
    "push-to-checkout",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
];
const PREVIOUS: &str = "swarmforge.previousHooksPath";
/// With per-worktree configuration switched on, these would apply to every worktree unless they move.
const MAIN_ONLY: [&str; 2] = ["core.worktree", "core.bare"];

/// What `uninstall` must know.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    program: PathBuf,
    enabled_worktree_config: bool,
}

fn home(checkout: &Checkout) -> PathBuf {
    checkout.common.join("swarmforge")
}

fn adopted_folder(checkout: &Checkout) -> PathBuf {
    home(checkout).join("adopted")
}

fn is_our_folder(path: &Path) -> bool {
    path.ends_with("swarmforge/hooks")
}

fn is_shim(script: &[u8]) -> bool {
    script.split(|byte| *byte == b'\n').nth(1).is_some_and(|line| line.starts_with(MARK.as_bytes()))
}

fn read_record(checkout: &Checkout) -> Option<Record> {
    Some(serde_json::from_slice(&fs::read(home(checkout).join("install.json")).ok()?).unwrap_or_default())
}

fn write_record(checkout: &Checkout, record: &Record) -> Result<()> {
    atomic::write(&home(checkout).join("install.json"), serde_json::to_vec(record).unwrap_or_default())
}

pub(crate) fn is_installed(checkout: &Checkout) -> bool {
    home(checkout).join("install.json").exists()
}

fn relocate(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(from, to)).on("move", from)
}

/// A hook manager renames what it finds in its way; a shim under such a name is of no use.
fn remove_shims(folder: &Path, name: &str, suffixes: &[&str]) -> Result<()> {
    for file in suffixes.iter().map(|suffix| folder.join(format!("{name}{suffix}"))) {
        if fs::read(&file).is_ok_and(|script| is_shim(&script)) {
            fs::remove_file(&file).on("remove", &file)?;
        }
    }
    Ok(())
}

/// Installs the shims for `program`. A `commit-msg` hook of SwarmForge's is retired.
pub(crate) fn install(checkout: &Checkout, program: &Path) -> Result<()> {
    let old = checkout.common.join("hooks/commit-msg");
    let script = String::from_utf8_lossy(&fs::read(&old).unwrap_or_default()).into_owned();
    if script.contains("commit_msg_hook") {
        relocate(&old, &home(checkout).join("retired/commit-msg"))?;
    }
    write_record(checkout, &Record { program: program.to_owned(), ..read_record(checkout).unwrap_or_default() })
}
