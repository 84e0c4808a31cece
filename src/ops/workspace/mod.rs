//! What a claim means to a workspace: beginning it, giving its result, and abandoning it. `views::progress` reports on one
//! that is under way.

mod abandoning;
mod beginning;
mod result;

use std::path::{Path, PathBuf};

pub(crate) use abandoning::{abandon, abandon_if_unwanted};
pub(crate) use result::{ClaimResult, contributions};

use super::dropped;
use super::sink::Sink;
use crate::error::{Result, tolerate};
use crate::git::Repo;
use crate::model::ids::CommitId;
use crate::model::team::{Worker, Workspace};
use crate::store::files;
use crate::store::locks::WorktreeLock;
use crate::views::project::Project;

/// A workspace in which no other helper runs.
pub(crate) struct OpenWorkspace<'p> {
    project: &'p Project,
    worker: &'p Worker,
    pub(crate) repo: Repo,
    lock: WorktreeLock,
    sink: Sink<'p>,
}

impl<'p> OpenWorkspace<'p> {
    /// Waits for any other helper there, so that the second of two calls at once finds the first one's result.
    pub(crate) fn open(project: &'p Project, worker: &'p Worker, sink: Sink<'p>) -> Result<Self> {
        let lock = WorktreeLock::take(&worker.workspace.path)?;
        let repo = Repo::at(&worker.workspace.path);
        tolerate(project.repo().share_keys(repo.dir()), "share git-crypt's keys");
        dropped::save(project, worker, &repo, sink);
        Ok(Self { project, worker, repo, lock, sink })
    }

    /// At the hub: a remote worker's workspace, as it was when its result came to this commit.
    pub(crate) fn of_remote(
        project: &'p Project,
        worker: &'p Worker,
        head: Option<CommitId>,
        sink: Sink<'p>,
    ) -> Result<Self> {
        let desk = &worker.workspace.path;
        let repo = head.map_or_else(|| Repo::at(desk), |head| Repo::as_of(project.root(), head));
        Ok(Self { project, worker, repo, lock: WorktreeLock::take(desk)?, sink })
    }

    /// `None` where there is no worktree or no commit yet. Notes flow without either.
    pub(crate) fn head(&self) -> Result<Option<CommitId>> {
        head_of(&self.repo)
    }
}

/// The workspace's HEAD, for a caller that has not opened it.
pub(crate) fn head(worker: &Worker) -> Result<Option<CommitId>> {
    head_of(&Repo::at(&worker.workspace.path))
}

fn head_of(repo: &Repo) -> Result<Option<CommitId>> {
    if repo.checkout().is_ok() { repo.head() } else { Ok(None) }
}

/// The file that a worker means. Agents write `./tmp/draft` wherever in the worktree they happen to be.
pub(crate) fn locate(workspace: &Workspace, typed: &Path) -> PathBuf {
    let here = files::canonical(typed);
    let from_top = files::canonical(&workspace.path.join(typed));
    let is_in_tmp = typed.components().find(|c| c.as_os_str() != ".").is_some_and(|c| c.as_os_str() == "tmp");
    if here.exists() {
        here
    } else if typed.exists() {
        // A pipe or a here-document, as behind `/dev/stdin`, has no other name.
        typed.to_owned()
    } else if from_top.exists() || is_in_tmp {
        from_top
    } else {
        here
    }
}
