//! Clearing up after a merge that failed, was killed, or is no longer wanted.

use std::collections::HashSet;
use std::time::Duration;

use super::Merger;
use crate::error::{IoContext, Result};
use crate::format::roster::Seat;
use crate::git::{Change, Repo};
use crate::model::ids::CommitId;
use crate::ops::{Sink, begin, checkpoint};
use crate::store::files;
use crate::views::{Project, mailbox};

impl Merger<'_> {
    /// Undoes a merge that a hook, a signature or a full disk stopped, so that the next call starts it afresh. Returns
    /// whether nothing of it is left; otherwise its mark must stay, for that call to clean up.
    pub(super) fn back_out(&self, head: &CommitId, commit: &CommitId) -> Result<bool> {
        let leftovers = self.leftovers(head, commit)?;
        if !leftovers.is_empty() || !self.repo.merge_heads()?.is_empty() {
            self.repo.undo_merge(&leftovers)?;
        }
        let mark = self.state.and_then(|(_, lock)| lock.interrupted_merge());
        mark.map_or(Ok(true), |(_, began)| Ok(self.locks_since(began)?.is_empty()))
    }

    fn locks_since(&self, began: jiff::Timestamp) -> Result<Vec<std::path::PathBuf>> {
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
    pub(super) fn recover(&self) -> Result<()> {
        let Some((lock, (merging, began))) = self.state.and_then(|(_, lock)| Some((lock, lock.interrupted_merge()?)))
        else {
            return Ok(());
        };
        let repo = self.repo;
        // A lock file might belong to a git command that is running right now, so give that time to end.
        let mut stale: Vec<_> =
            self.locks_since(began)?.into_iter().map(|file| (files::modified(&file), file)).collect();
        for _ in 0..20 {
            if !stale.is_empty() {
                std::thread::sleep(Duration::from_millis(50));
            }
            stale.retain(|(made, file)| made.is_some() && files::modified(file) == *made);
        }
        for (_, file) in stale {
            // Another role's recovery may have removed a shared one just now.
            std::fs::remove_file(&file)
                .or_else(|error| if file.exists() { Err(error) } else { Ok(()) })
                .on("remove", &file)?;
        }
        let head = repo.require_head()?;
        let under_way = repo.merge_heads()?.contains(&merging.commit);
        let stopped_at_conflict = under_way && !repo.auto_merge(&head, &merging.commit)?.conflicted.is_empty();
        if head == merging.head && !stopped_at_conflict {
            let leftovers = self.leftovers(&head, &merging.commit)?;
            if !leftovers.is_empty() {
                let saved = repo.checkpoint(self.actor(), "before cleaning up an interrupted merge", None)?;
                (self.sink)(&format!(
                    "NOTICE: an interrupted merge is started again. The worktree as it was is saved as {saved}"
                ));
            }
            repo.undo_merge(&leftovers)?;
        } else if under_way && repo.is_ancestor(&merging.commit, &head)? {
            repo.undo_merge(&[])?;
        }
        lock.clear_merge();
        Ok(())
    }
}

/// Whether the merge that is under way in the role's worktree is for work that it no longer has.
fn is_orphaned(project: &Project, seat: &Seat) -> bool {
    let repo = Repo::at(&seat.path);
    let is_wanted = || {
        let (heads, work) = (repo.merge_heads()?, mailbox::work(project, seat)?);
        work.inbound(&repo).map(|inbound| inbound.iter().any(|(_, commit)| heads.contains(commit)))
    };
    is_wanted().is_ok_and(|wanted| !wanted)
}

/// Drops the merge of work that the role no longer has, which would otherwise block its next one.
pub(crate) fn give_up(project: &Project, seat: &Seat, sink: Sink) {
    let repo = Repo::at(&seat.path);
    if repo.merge_heads().is_ok_and(|heads| !heads.is_empty()) {
        let dropped = checkpoint::create(project, Some(seat), "before dropping an unfinished merge")
            .and_then(|saved| repo.abort_merge().map(|()| saved));
        match dropped {
            Ok(saved) => sink(&format!(
                "NOTICE: the unfinished merge of {} is dropped. Its worktree as it was is saved as {saved}",
                seat.role
            )),
            Err(error) => sink(&format!("NOTICE: {} still has an unfinished merge: {}", seat.role, error.message())),
        }
    }
}

/// Does that if the role no longer has the work that the merge is for.
pub(crate) fn give_up_if_orphaned(project: &Project, seat: &Seat, sink: Sink) {
    if is_orphaned(project, seat) {
        give_up(project, seat, sink);
    }
}

/// Does that for a merge of mail, where whoever took the mail away could not or was killed first.
pub(crate) fn give_up_orphan(project: &Project, seat: &Seat, sink: Sink) -> Result<()> {
    let Some(merging) = Repo::at(&seat.path).merge_heads().unwrap_or_default().pop() else { return Ok(()) };
    let came_as_mail = begin(project)?.role(&seat.role)?.settled.contains(&merging);
    if came_as_mail && !project.roster.shares_worktree(seat) {
        give_up_if_orphaned(project, seat, sink);
    }
    Ok(())
}
