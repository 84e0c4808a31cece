//! Creating a role's worktree.

use std::fs;
use std::path::Path;

use super::transact;
use crate::error::{Error, IoContext, Result};
use crate::git::{Checkout, Repo};
use crate::model::team::Worker;
use crate::store::disk::STATE_DIR;
use crate::store::files;
use crate::text::{self};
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
