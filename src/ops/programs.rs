//! Our own programs as the project sees them: the shims in `.swarmforge/bin/`, and the git hooks.

use std::path::{Path, PathBuf};

use super::{Sink, commit};
use crate::error::Result;
use crate::format::roster::Seat;
use crate::git::Checkout;
use crate::git::hooks::{self, Installer, Theirs};
use crate::model::ids::HELPERS;
use crate::views::Project;
use crate::{atomic, text};

const SHIM: &str = include_str!("../../hooks/helper-shim.sh");

/// Another of our programs. They are installed side by side.
pub(crate) fn path(name: &str) -> PathBuf {
    let beside = std::env::current_exe().map(|own| own.with_file_name(name)).unwrap_or_default();
    let on_path = || {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .filter(|dir| !dir.ends_with(".swarmforge/bin"))
            .map(|dir| dir.join(name))
            .find(|file| file.is_file())
    };
    if beside.is_file() { beside } else { on_path().unwrap_or(beside) }
}

/// Makes every program answer from `.swarmforge/bin/`, and the helpers as `NAME.sh` too. Returns whether any did not.
pub(super) fn mend_shims(project: &Project, only_look: bool) -> Result<bool> {
    let plain = HELPERS.iter().chain(&["swarm_hook", "handoffd", "swarmctl"]).map(|name| (name.to_string(), *name));
    let mut was_wrong = false;
    for (name, program) in plain.chain(HELPERS.map(|name| (format!("{name}.sh"), name))) {
        let (file, script) = (
            project.store.bin_dir().join(name),
            SHIM.replace("@PROGRAM@", &text::quote(&path(program).to_string_lossy())),
        );
        if !std::fs::read(&file).is_ok_and(|found| found == script.as_bytes()) {
            was_wrong = true;
            if !only_look {
                atomic::write_script(&file, script)?;
            }
        }
    }
    Ok(was_wrong)
}

/// What is, or was, wrong with the hooks of one worktree. Nothing is where they were never installed.
pub(crate) fn hooks_in(project: &Project, worktree: &Path, only_look: bool) -> Result<Vec<String>> {
    let Some(checkout) = Checkout::at(worktree).filter(hooks::is_installed) else { return Ok(Vec::new()) };
    let has_role = project.roster.seats().iter().any(|seat| seat.path == worktree);
    let installer = Installer::of(&checkout, &path("swarm_hook"), only_look);
    installer.map_or(Ok(Vec::new()), |installer| installer.run(worktree == project.root(), has_role))
}

/// From `prepare-commit-msg`: sees to it that git finds a `commit-msg` shim, if this commit has a use for one.
pub(crate) fn provide_commit_msg(checkout: &Checkout, theirs: &Theirs) -> Result<()> {
    const NAME: &str = "commit-msg";
    if commit::can_skip(NAME) && !theirs.has(NAME) {
        return Ok(());
    }
    Installer::of(checkout, &path("swarm_hook"), false).map_or(Ok(()), |mut installer| installer.provide(NAME))
}

/// Puts our hooks back if another manager has displaced them. The send gate holds without them, so this never fails.
pub(super) fn mend_hooks(project: &Project, seat: &Seat, sink: Sink) {
    for worktree in project.worktrees().filter(|worktree| *worktree == seat.path || *worktree == project.root()) {
        match hooks_in(project, worktree, false) {
            Ok(faults) if faults.is_empty() => {}
            Ok(_) => sink(&format!(
                "NOTICE: the git hooks of {} were displaced and are mended. Other hooks still run.",
                worktree.display()
            )),
            Err(error) => sink(&format!(
                "NOTICE: the git hooks need `swarmctl doctor --fix` from the operator: {}",
                error.message()
            )),
        }
    }
}
