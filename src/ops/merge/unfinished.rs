//! Clearing up after a merge that failed or was killed.

use std::collections::HashSet;
use std::path::PathBuf;

use super::merger::Merger;
use crate::error::Result;
use crate::git::{Change, locks};
use crate::model::ids::CommitId;
use crate::store::locks::WorktreeLock;

impl Merger<'_> {
    /// Undoes a merge that a hook, a signature or a full disk stopped, so that the next call starts it afresh. If git
    /// has left a lock file, the mark stays, and that call cleans up.
    pub(super) fn back_out(&self, head: &CommitId, commit: &CommitId) -> Result<()> {
        let leftovers = self.leftovers(head, commit)?;
        if !leftovers.is_empty() || !self.repo.merge_heads()?.is_empty() {
            self.repo.undo_merge(&leftovers)?;
        }
        if let Some((_, began)) = self.lock().and_then(WorktreeLock::interrupted_merge)
            && !self.locks_since(began)?.is_empty()
        {
            return Ok(());
        }
        self.clear_mark()
    }

    fn locks_since(&self, began: jiff::Timestamp) -> Result<Vec<PathBuf>> {
        Ok(locks::made_since(began, self.repo.lock_files()?))
    }

    /// What an unfinished merge has left changed. All of it was clean before, or the merge would not have begun.
    fn leftovers(&self, head: &CommitId, commit: &CommitId) -> Result<Vec<String>> {
        let dirty: HashSet<_> = self.repo.modified()?.into_iter().map(|file| file.path).collect();
        let is_left = |change: &Change| {
            dirty.contains(&change.path)
                || (change.old.is_none() && self.repo.file(&change.path).symlink_metadata().is_ok())
        };
        Ok(self.effect(head, commit)?.into_iter().filter(is_left).map(|change| change.path).collect())
    }

    /// Cleans up after a merge whose process was killed. Its git is dead too, or it would still hold our lock.
    pub(crate) fn recover(&self) -> Result<()> {
        let Some((project, lock)) = self.within else { return Ok(()) };
        let Some((merging, began)) = lock.interrupted_merge() else { return Ok(()) };
        let repo = self.repo;
        locks::remove_stale(self.locks_since(began)?)?;
        let head = repo.require_head()?;
        let under_way = repo.merge_heads()?.contains(&merging.commit);
        let stopped_at_conflict = under_way && !repo.auto_merge(&head, &merging.commit)?.conflicted.is_empty();
        if head == merging.head && !stopped_at_conflict {
            let leftovers = self.leftovers(&head, &merging.commit)?;
            if !leftovers.is_empty() {
                let saved =
                    repo.checkpoint(self.actor.name(), "before cleaning up an interrupted merge", None, project.now())?;
                (self.sink)(&format!(
                    "NOTICE: an interrupted merge is started again. The worktree as it was is saved as {saved}"
                ));
            }
            repo.undo_merge(&leftovers)?;
        } else if under_way && repo.is_ancestor(&merging.commit, &head)? {
            repo.undo_merge(&[])?;
        }
        self.follow_submodules(&merging.head);
        lock.clear_merge()
    }
}
