//! Merging one commit into a worktree without losing anything.

mod obstacles;
pub(crate) mod trouble;
mod unfinished;

pub(super) use unfinished::{give_up, give_up_if_orphaned, give_up_orphan};

use super::{Sink, receive};
use crate::error::{Error, Result};
use crate::git::{Change, Checkout, Repo, hooks};
use crate::model::ids::{CommitId, OPERATOR, RoleName};
use crate::store::commits::CommitRecord;
use crate::store::{Store, WorktreeLock};
use crate::text;
use crate::views::{Project, identity, mailbox};
use trouble::{Inbound, Trouble};

/// Merges in one worktree.
pub(super) struct Merger<'a> {
    pub(super) repo: &'a Repo,
    /// `None` outside a project, where we keep no files.
    pub(super) state: Option<(&'a Store, &'a WorktreeLock)>,
    /// `None` is the operator.
    pub(super) role: Option<&'a RoleName>,
    pub(super) sink: Sink<'a>,
}

impl Merger<'_> {
    fn actor(&self) -> &str {
        self.role.map_or(OPERATOR, RoleName::as_str)
    }

    /// Makes the commit an ancestor of HEAD. Calling it again carries on from wherever it stopped.
    pub(super) fn merge(&self, name: &str, subject: &str) -> Result<CommitId, Trouble> {
        let commit = self
            .repo
            .checkout()
            .and_then(|_| self.repo.resolve(name))
            .map_err(|error| Trouble::Failed(error.message()))?;
        let commit = commit
            .ok_or_else(|| Trouble::Failed(format!("this repository has no commit {}", text::excerpt(name, 80))))?;
        match self.attempt(&commit, subject) {
            Ok(None) => Ok(commit),
            Ok(Some(trouble)) => Err(trouble),
            Err(error) => Err(Trouble::Failed(error.message())),
        }
    }

    fn attempt(&self, commit: &CommitId, subject: &str) -> Result<Option<Trouble>> {
        let repo = self.repo;
        self.recover()?;
        let head = repo.require_head()?;
        if repo.is_ancestor(commit, &head)? {
            return Ok(None);
        }
        if let Some(other) = repo.merge_heads()?.pop() {
            return Ok(Some(if other == *commit { Trouble::Conflict(self.unmerged()?) } else { Trouble::Busy(other) }));
        }
        let fast_forward = repo.is_ancestor(&head, commit)?;
        let obstacles = self.obstacles(&head, commit, fast_forward)?;
        if !obstacles.is_empty() {
            return Ok(Some(Trouble::Blocked(obstacles)));
        }

        let signed = self.role.filter(|_| repo.checkout().is_ok_and(|checkout| hooks::is_installed(&checkout)));
        let message = signed.map_or(subject.to_owned(), |role| format!("{subject}\n\nBy {role}."));
        let lock = self.state.map(|(_, lock)| lock);
        lock.map_or(Ok(()), |lock| lock.mark_merge(&head, commit))?;
        let said = repo.merge(commit, &message, self.actor(), lock.and_then(WorktreeLock::share))?;
        let now = repo.require_head()?;
        let trouble = if repo.is_ancestor(commit, &now)? {
            if let Some((store, _)) = self.state.filter(|_| !fast_forward) {
                let _ = store.record_commit(
                    &now,
                    &CommitRecord {
                        by: self.actor().into(),
                        judged: true,
                        clean_merge: true,
                        ..CommitRecord::default()
                    },
                );
            }
            // A git that fails after it has made the commit was killed.
            said.map_or(Ok(()), |_| self.recover())?;
            None
        } else {
            let unmerged = self.unmerged()?;
            if unmerged.is_empty() || !repo.merge_heads()?.contains(commit) {
                let said = said.unwrap_or_else(|| "git reported success, yet HEAD does not have the commit".into());
                if self.back_out(&head, commit).unwrap_or(false) {
                    lock.inspect(|lock| lock.clear_merge());
                }
                return Ok(Some(Trouble::Failed(said)));
            }
            Some(Trouble::Conflict(unmerged))
        };
        lock.inspect(|lock| lock.clear_merge());
        Ok(trouble)
    }

    fn unmerged(&self) -> Result<Vec<String>> {
        Ok(self.repo.modified()?.into_iter().filter(|file| file.unmerged).map(|file| file.path).collect())
    }

    /// What the merge would change in the worktree.
    fn effect(&self, head: &CommitId, commit: &CommitId) -> Result<Vec<Change>> {
        if self.repo.is_ancestor(head, commit)? {
            self.repo.diff(Some(head), commit)
        } else {
            Ok(self.repo.auto_merge(head, commit)?.changes)
        }
    }
}

/// `merge_and_process`, which also works outside a project.
pub(crate) fn one(sender: &str, name: &str, sink: Sink) -> Result<()> {
    let dir = Project::current_dir()?;
    let project = Project::root_around(&dir).map(|root| Project::open(&root)).transpose()?;
    let seat = project.as_ref().and_then(|project| identity::role(project).ok());
    let top = Checkout::around(&dir).next().map(|checkout| checkout.top).ok_or_else(|| {
        Error::failed(format!("{} is not in a git repository", dir.display()))
            .hint("Change to your worktree, then run the command again.")
    })?;
    let repo = Repo::at(seat.map_or(&top, |seat| &seat.path));
    project.as_ref().map_or(Ok(()), |project| project.store.refuse_beside_swarmforge())?;
    let lock = project.as_ref().map(|_| WorktreeLock::take(repo.dir())).transpose()?;
    let state = project.as_ref().map(|project| &project.store).zip(lock.as_ref());
    let what = format!("{} {}", text::one_line(sender), text::one_line(name));
    let merged =
        Merger { repo: &repo, state, role: seat.map(|seat| &seat.role), sink }.merge(name, &format!("Merge {what}"));

    let mut merge_only = false;
    if let Some((project, seat)) = project.as_ref().zip(seat) {
        let work = mailbox::work(project, seat)?;
        if let Some(item) =
            work.items.iter().find(|item| item.message.commit().is_some_and(|commit| commit.starts_with(name)))
        {
            merge_only = item.message.is_merge_only();
            receive::note_merge(project, seat, &repo, item, &merged)?;
        }
    }
    merged
        .map(drop)
        .map_err(|trouble| trouble.explain(&repo, &what, if merge_only { Inbound::MergeOnly } else { Inbound::Work }))
}
