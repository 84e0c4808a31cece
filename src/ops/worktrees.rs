//! Creating a role's worktree and making it ready to build.

use std::fs;
use std::path::{Component, Path};
use std::process::{Command, Stdio};

use super::{Sink, change};
use crate::error::{Error, IoContext, Result};
use crate::format::roster::Seat;
use crate::git::{Checkout, Repo, clear_git_variables};
use crate::store::{STATE_DIR, Store};
use crate::views::Project;
use crate::{atomic, text};

/// Creates the worktree if it is missing. Returns whether it was.
pub(super) fn create(project: &Project, seat: &Seat) -> Result<bool> {
    let (repo, path) = (project.repo(), &seat.path);
    if let Some(entry) = repo.entry_of_copy(path) {
        return Repo::reconnect_copy(path, &entry).map(|()| true);
    }
    if path.join(".git").is_file() && Checkout::at(path).is_none() {
        return repo.repair_worktree(path).map(|()| true);
    }
    // Mail may have been delivered before there was a worktree, and git wants an empty folder.
    let parked = path.with_added_extension("queue");
    let is_missing = Checkout::at(path).is_none();
    if is_missing {
        let others = fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name() != STATE_DIR && entry.file_name() != "tasks");
        if others.count() > 0 {
            let shown = text::quote(&path.to_string_lossy());
            return Err(Error::failed(format!("{shown} holds files and is not a git worktree"))
                .hint(format!("Move it aside with `mv {shown} {shown}.old`, then run the command again.")));
        }
        let _paused = project.store.pause_writers();
        for name in [STATE_DIR, "tasks"].into_iter().filter(|name| path.join(name).exists()) {
            merge_folder(&path.join(name), &parked.join(name)).on("move", path)?;
        }
    }
    let added = if is_missing { repo.add_worktree(path, &seat.branch()) } else { Ok(()) };
    if parked.is_dir() {
        merge_folder(&parked, path).on("move", &parked)?;
    }
    added?;
    if is_missing && let Some(mut baseline) = project.store.baseline()? {
        // Its branch may start at a commit that no hook saw being made.
        baseline.extend(repo.head()?.filter(|head| !baseline.contains(head)));
        change(project, |tx| {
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
            merge_folder(&entry.path(), &target)?
        } else {
            fs::rename(entry.path(), target)?
        }
    }
    fs::remove_dir(from)
}

/// Copies what is missing, and replaces nothing.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let meta = from.symlink_metadata()?;
    if meta.is_dir() {
        return fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))));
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
pub(super) fn prepare(project: &Project, seat: &Seat, say: Sink) -> Result<()> {
    let (root, wanted) = (project.root(), &project.settings.worktree);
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
                seat.worktree
            ));
        }
        names.iter().try_for_each(|name| copy(&root.join(name), &seat.path.join(name)).on("copy", &root.join(name)))?;
    }
    let mark = Store::setup_mark(&seat.path);
    let Some(setup) =
        wanted.setup.as_ref().filter(|setup| !fs::read_to_string(&mark).is_ok_and(|done| done == **setup))
    else {
        return Ok(());
    };
    say(&format!("Setting up {}: {setup}", seat.worktree));
    let mut command = Command::new("sh");
    clear_git_variables(&mut command)
        .args(["-c", setup])
        .current_dir(&seat.path)
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    let status = command.status().on("run the set-up in", &seat.path)?;
    if !status.success() {
        return Err(Error::failed(format!(
            "the set-up command `{setup}` failed in {} ({status})",
            seat.path.display()
        ))
        .hint("Correct it, or `setup` in .swarmforge/config.toml, then run `swarmctl init` again."));
    }
    atomic::write(&mark, setup)
}

/// Keeps the queue inside a sparse worktree's cone. Returns whether it was outside.
pub(super) fn mend_cone(worktree: &Path, only_look: bool) -> Result<bool> {
    let repo = Repo::at(worktree);
    let is_outside = Checkout::at(worktree).is_some() && repo.queue_is_outside_cone()?;
    if is_outside && !only_look { repo.add_queue_to_cone().map(|()| true) } else { Ok(is_outside) }
}
