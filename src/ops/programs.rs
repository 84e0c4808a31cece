//! Our own programs as the project sees them: the shims in `.swarmforge/bin/`, and the git hooks.

use std::path::{Path, PathBuf};

use super::sink::Sink;
use crate::error::Result;
use crate::git::Checkout;
use crate::git::hooks::{self, Installer, Mode, Place};
use crate::model::ids::HELPERS;
use crate::model::team::Worker;
use crate::store::disk::Store;
use crate::views::project::Project;
use crate::{atomic, text};

const SHIM: &str = include_str!("../../hooks/helper-shim.sh");

/// Another of our programs. They are installed side by side.
pub(crate) fn path(name: &str) -> PathBuf {
    let beside = std::env::current_exe().map(|own| own.with_file_name(name)).unwrap_or_default();
    let on_path = || {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .filter(|dir| !Store::is_bin_dir(dir))
            .map(|dir| dir.join(name))
            .find(|file| file.is_file())
    };
    if beside.is_file() { beside } else { on_path().unwrap_or(beside) }
}

/// Sees whether every program answers from `.swarmforge/bin/`, and the helpers as `NAME.sh` too. Returns whether any
/// did not.
pub(crate) fn shims(project: &Project, mode: Mode) -> Result<bool> {
    let plain = HELPERS.iter().chain(&["swarm_hook", "handoffd", "swarmctl"]).map(|name| (name.to_string(), *name));
    let mut was_wrong = false;
    for (name, program) in plain.chain(HELPERS.map(|name| (format!("{name}.sh"), name))) {
        let file = project.store.bin_dir().join(name);
        let script = SHIM.replace("@PROGRAM@", &text::quote(&path(program).to_string_lossy()));
        let found = std::fs::read(&file).unwrap_or_default();
        was_wrong |= !hooks::runs_the_same(&found, &script);
        if found != script.as_bytes() && mode == Mode::Mend {
            atomic::write_script(&file, script)?;
        }
    }
    Ok(was_wrong)
}

/// What is, or was, wrong with the hooks of one worktree. Nothing is where they were never installed.
pub(crate) fn hooks_in(project: &Project, worktree: &Path, mode: Mode) -> Result<Vec<String>> {
    let Some(checkout) = Checkout::at(worktree).filter(hooks::is_installed) else { return Ok(Vec::new()) };
    let has_role = project.team.workers().iter().any(|worker| worker.workspace.path == worktree);
    let place = match (worktree == project.root(), has_role) {
        (true, true) => Place::RootWithWorker,
        (true, false) => Place::Root,
        (false, _) => Place::Linked,
    };
    let installer = Installer::of(&checkout, &path("swarm_hook"), mode);
    installer.map_or(Ok(Vec::new()), |installer| installer.run(place))
}

/// Puts our hooks back if another manager has displaced them. The send gate holds without them, so this never fails.
pub(crate) fn mend_hooks(project: &Project, worker: &Worker, sink: Sink) {
    for worktree in
        project.worktrees().filter(|worktree| *worktree == worker.workspace.path || *worktree == project.root())
    {
        match hooks_in(project, worktree, Mode::Mend) {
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
