//! Creating a role's worktree.

use std::fs;
use std::path::Path;

use super::programs;
use super::sink::Sink;
use super::{dropped, setup, transact};
use crate::error::{Error, IoContext, Result};
use crate::git::hooks::{self, Mode};
use crate::git::{Checkout, Repo};
use crate::model::event::Event;
use crate::model::event::EventKind;
use crate::model::team::Worker;
use crate::store::disk::STATE_DIR;
use crate::store::disk::Store;
use crate::store::files;
use crate::text::{self};
use crate::views::project::Project;

/// Makes the worktrees, and gives each its hooks and its queue. Returns the failure of a set-up, if one has failed.
pub(crate) fn install(project: &Project, say: Sink) -> Result<Option<Error>> {
    let checkout = &project.repo().checkout()?;
    let root = project.root();
    let was_installed = hooks::is_installed(checkout);
    let linked =
        || project.team.workspace_owners().filter(|worker| worker.workspace.path != root && !worker.is_surplus);
    for worker in linked() {
        if create(project, worker, say)? {
            say(&created(project, worker));
        }
    }
    // A set-up command often installs hooks of its own, so ours come after it. They go in even if it fails.
    let prepared = linked().try_for_each(|worker| setup::prepare(project, worker, say));
    if let Some(retired) = hooks::install(checkout, &programs::path("swarm_hook"))? {
        say(&format!("Moved SwarmForge's commit-msg hook to {}; ours adds the byline", retired.display()));
    }
    programs::shims(project, Mode::Mend)?;
    for worktree in project.worktrees() {
        furnish(project, worktree)?;
    }
    if !was_installed {
        say("Installed the git hooks; hooks of your own keep running");
    }
    Ok(prepared.err())
}

/// Creates the worktree if it is missing. Returns whether it was.
pub(crate) fn create(project: &Project, worker: &Worker, say: Sink) -> Result<bool> {
    let repo = project.repo();
    let path = &worker.workspace.path;
    if let Some(entry) = repo.entry_of_copy(path) {
        Repo::reconnect(path, &entry)?;
        return Ok(true);
    }
    if path.join(".git").is_file() && Checkout::at(path).is_none() {
        if repo.has_entry_for(path)? {
            repo.repair_worktree(path)?;
        } else {
            repo.register_again(path, &worker.workspace.branch())?;
            Repo::at(path).clear_broken_submodules(say)?;
            project.follow_submodules(&Repo::at(path), None)?;
        }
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
    let added = if is_missing { add(project, worker, say) } else { Ok(()) };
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
    if is_missing && !worker.is_first() && !project.is_host() {
        join_pause(project, worker)?;
    }
    Ok(is_missing)
}

/// A new worker of a paused role is paused too.
fn join_pause(project: &Project, worker: &Worker) -> Result<()> {
    transact::change(project, |tx| {
        if project.team.worker_of(&worker.role.name).is_some_and(|first| tx.state.of(first).paused) {
            tx.state.of_mut(worker).paused = true;
            tx.log(Event::new(EventKind::Paused, &worker.name));
        }
        Ok(())
    })
}

/// Gives a worktree what an agent needs there beside the set-up: the hooks, a queue, and a folder for drafts.
pub(crate) fn furnish(project: &Project, worktree: &Path) -> Result<()> {
    programs::hooks_in(project, worktree, Mode::Mend)?;
    take_in_queue(worktree)?;
    if project.team.workers().iter().any(|worker| worker.workspace.path == worktree) {
        Store::create_inbox(worktree)?;
        fs::create_dir_all(worktree.join("tmp")).on("create a folder in", worktree)?;
    }
    Ok(())
}

/// What `init` and `up` say of a worktree that they have made.
pub(crate) fn created(project: &Project, worker: &Worker) -> String {
    let path = worker.workspace.path.strip_prefix(project.root()).unwrap_or(&worker.workspace.path);
    format!("Created the worktree {} on the branch {}", path.display(), worker.workspace.branch())
}

fn add(project: &Project, worker: &Worker, say: Sink) -> Result<()> {
    let repo = project.repo();
    let path = &worker.workspace.path;
    let branch = worker.workspace.branch();
    let kept = Vec::from_iter(repo.branch_tip(&branch)?.into_iter().chain(repo.head()?));
    if let Some(head) = repo.detached_head_of(path)?
        && !repo.commits_between(std::slice::from_ref(&head), &kept)?.is_empty()
    {
        dropped::keep(project, worker, &repo, &head, say)?;
    }
    repo.add_worktree(path, &branch, say)?;
    if let Err(error) = project.follow_submodules(&Repo::at(path), None) {
        say(&format!("WARNING {error}"));
    }
    Ok(())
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
