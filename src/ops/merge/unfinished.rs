//! Clearing up after a merge that failed or was killed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::merger::Merger;
use crate::error::Result;
use crate::git::Change;
use crate::model::ids::CommitId;
use crate::store::files;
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
        Ok(self.repo.lock_files()?.into_iter().filter(|file| files::modified(file) >= Some(began)).collect())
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
        remove_stale_locks(self.locks_since(began)?)?;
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
        lock.clear_merge()
    }
}

/// Removes the lock files that a killed git left. One might belong to a git that is running right now, so each is given
/// a second to go or to change.
fn remove_stale_locks(locks: Vec<PathBuf>) -> Result<()> {
    let mut stale: Vec<_> = locks.into_iter().map(|file| (files::modified(&file), file)).collect();
    for _ in 0..20 {
        if !stale.is_empty() {
            std::thread::sleep(Duration::from_millis(50));
        }
        stale.retain(|(made, file)| made.is_some() && files::modified(file) == *made);
    }
    for (_, file) in stale {
        files::remove(&file)?;
    }
    Ok(())
}
