//! Creating a role's worktree and making it ready to build.

use std::fs;
use std::path::{Component, Path};

use super::sink::Sink;
use super::transact;
use crate::atomic;
use crate::error::{Error, IoContext, Result};
use crate::exec::Program;
use crate::git::{Checkout, Repo};
use crate::model::team::Worker;
use crate::store::disk::{STATE_DIR, Store};
use crate::store::files;
use crate::text::{self, MIB};
use crate::views::project::Project;

/// Creates the worktree if it is missing. Returns whether it was.
pub(crate) fn create(project: &Project, worker: &Worker) -> Result<bool> {
    let repo = project.repo();
    let path = &worker.workspace.path;
    if let Some(entry) = repo.entry_of_copy(path) {
        Repo::reconnect_copy(path, &entry)?;
        return Ok(true);
    }
    if path.join(".git").is_file() && Checkout::at(path).is_none() {
        repo.repair_worktree(path)?;
        return Ok(true);
    }
    // Mail may have been delivered before there was a worktree, and git wants an empty folder.
    let parked = path.with_added_extension("queue");
    let is_missing = Checkout::at(path).is_none();
    if is_missing {
        if files::list(path)?.iter().any(|(entry, _)| !entry.ends_with(STATE_DIR) && !entry.ends_with("tasks")) {
            let shown = text::quote(&path.to_string_lossy());
            return Err(Error::failed(format!("{shown} holds files and is not a git worktree"))
                .hint(format!("Move it aside with `mv {shown} {shown}.old`, then run the command again.")));
        }
        let _paused = project.store.pause_writers()?;
        for name in [STATE_DIR, "tasks"].into_iter().filter(|name| path.join(name).exists()) {
            merge_folder(&path.join(name), &parked.join(name)).on("move", path)?;
        }
    }
    let added = if is_missing { repo.add_worktree(path, &worker.workspace.branch()) } else { Ok(()) };
    if parked.is_dir() {
        merge_folder(&parked, path).on("move", &parked)?;
    }
    added?;
    if is_missing && let Some(mut baseline) = project.store.baseline()? {
        // Its branch may start at a commit that no hook saw being made.
        baseline.extend(repo.head()?.filter(|head| !baseline.contains(head)));
        transact::change(project, |tx| {
            tx.write_baseline(&baseline);
            Ok(())
        })?;
    }
    Ok(is_missing)
}

/// Moves all files of one folder into another.
fn merge_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            merge_folder(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    fs::remove_dir(from)
}

/// Copies what is missing, and replaces nothing.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let meta = from.symlink_metadata()?;
    if meta.is_dir() {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
        return Ok(());
    }
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if meta.is_symlink() && !from.is_file() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)
    } else {
        fs::copy(from, to).map(drop)
    }
}

/// Copies the `[worktree] copy` files, and runs `setup` unless it has run to its end here before.
pub(crate) fn prepare(project: &Project, worker: &Worker, say: Sink) -> Result<()> {
    let root = project.root();
    let wanted = &project.settings.worktree;
    for entry in &wanted.copy {
        let relative = entry.trim_start_matches('/');
        let mut names = if root.join(relative).exists() {
            vec![relative.to_owned()]
        } else {
            project.repo().untracked_matching(entry)?
        };
        let is_inside = |name: &String| {
            let mut parts = Path::new(name).components().filter(|part| *part != Component::CurDir).peekable();
            let is_ours = parts
                .peek()
                .is_none_or(|top| [".git", ".worktrees", STATE_DIR].iter().any(|ours| top.as_os_str() == *ours));
            !is_ours && parts.all(|part| matches!(part, Component::Normal(_)))
        };
        names.retain(is_inside);
        if names.is_empty() {
            say(&format!(
                "NOTICE: `copy` names {entry}, which is no file of the main checkout; {} goes without.",
                worker.workspace.name
            ));
        }
        for name in &names {
            let original = root.join(name);
            copy(&original, &worker.workspace.path.join(name)).on("copy", &original)?;
        }
    }
    let mark = Store::setup_mark(&worker.workspace.path);
    let Some(setup) = &wanted.setup else { return Ok(()) };
    if files::read(&mark, MIB)?.is_some_and(|done| done == setup.as_bytes()) {
        return Ok(());
    }
    say(&format!("Setting up {}: {setup}", worker.workspace.name));
    let status = Program::shell(setup).current_dir(&worker.workspace.path).stdout(std::io::stderr()).status();
    let status = status.on("run the set-up in", &worker.workspace.path)?;
    if !status.success() {
        return Err(Error::failed(format!(
            "the set-up command `{setup}` failed in {} ({status})",
            worker.workspace.path.display()
        ))
        .hint("Correct it, or `setup` in .swarmforge/config.toml, then run `swarmctl init` again."));
    }
    atomic::write(&mark, setup)
}

/// Whether the worktree is sparse and leaves out its queue, which git may then delete.
pub(crate) fn leaves_out_queue(worktree: &Path) -> Result<bool> {
    Ok(Checkout::at(worktree).is_some() && Repo::at(worktree).queue_is_outside_cone()?)
}

/// Brings the queue into a sparse worktree's cone.
pub(crate) fn take_in_queue(worktree: &Path) -> Result<()> {
    if leaves_out_queue(worktree)? {
        Repo::at(worktree).add_queue_to_cone()?;
    }
    Ok(())
}
