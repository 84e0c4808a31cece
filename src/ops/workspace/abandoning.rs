//! Abandoning a claim that was taken away or sent back.

use super::OpenWorkspace;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::model::team::{Actor, Worker};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, claims};
use crate::views::mailbox;
use crate::views::project::Project;

impl OpenWorkspace<'_> {
    /// Abandons the merge of mail that was taken away by somebody who could not drop it, or was killed first.
    pub(crate) fn abandon_stale_merge(&self) -> Result<()> {
        if self.repo.checkout().is_err() || self.worker.workspace.is_shared() {
            return Ok(());
        }
        let Some(merging) = self.repo.merge_heads()?.pop() else { return Ok(()) };
        let (state, _) = claims::current(self.project, self.worker)?;
        let came_as_mail = state.of(self.worker).settled.contains(&merging);
        if came_as_mail { abandon_if_unwanted(self.project, self.worker, self.sink) } else { Ok(()) }
    }
}

/// Abandons a claim: drops its unfinished merge, which would otherwise block the next one. Commits and edits stay.
pub(crate) fn abandon(project: &Project, worker: &Worker, sink: Sink) -> Result<()> {
    let repo = Repo::at(&worker.workspace.path);
    if repo.checkout().is_err() || repo.merge_heads()?.is_empty() {
        return Ok(());
    }
    let drop_merge = || {
        let saved = checkpoint::create(project, Actor::Worker(worker), "before dropping an unfinished merge")?;
        repo.abort_merge()?;
        Ok::<_, Error>(saved)
    };
    let name = &worker.name;
    sink(&match drop_merge() {
        Ok(saved) => {
            format!("NOTICE: the unfinished merge of {name} is dropped. Its worktree as it was is saved as {saved}")
        }
        Err(error) => format!("NOTICE: {name} still has an unfinished merge: {}", error.message()),
    });
    Ok(())
}

/// The same, unless the merge is for something that the worker still holds.
pub(crate) fn abandon_if_unwanted(project: &Project, worker: &Worker, sink: Sink) -> Result<()> {
    let repo = Repo::at(&worker.workspace.path);
    if repo.checkout().is_err() {
        return Ok(());
    }
    let merging = repo.merge_heads()?;
    let claim = project.mailroom().claim(worker)?;
    let is_wanted = mailbox::inbound(&repo, &claim)?.iter().any(|(_, commit)| merging.contains(commit));
    if is_wanted { Ok(()) } else { abandon(project, worker, sink) }
}
