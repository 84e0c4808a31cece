//! Merging one commit into a worktree without losing anything, and saying exactly why when it cannot be done.

use std::collections::HashSet;
use std::time::Duration;

use super::{Sink, checkpoint};
use crate::error::{Error, IoContext, Result};
use crate::facts::{Project, identity};
use crate::git::{Change, Checkout, Dirty, Repo, hooks};
use crate::protocol::names::{CommitId, OPERATOR, Role};
use crate::protocol::roster::Seat;
use crate::protocol::{payload, text};
use crate::store::commits::Made;
use crate::store::state::TroubleKind;
use crate::store::{Store, WorktreeLock, files};

const MAX_LISTED: usize = 50;

/// Why a commit is not merged.
#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// The merge is under way. With no files, all are resolved and only the commit is missing.
    Conflict(Vec<String>),
    /// Nothing was touched.
    Blocked(Vec<String>),
    /// Another merge is under way.
    Busy(CommitId),
    Failed(String),
}

impl Trouble {
    pub(super) fn summary(&self) -> (TroubleKind, String) {
        let list = |paths: &[String]| text::excerpt(&paths.join(", "), 200);
        match self {
            Self::Conflict(paths) if paths.is_empty() => {
                (TroubleKind::Conflict, "files that are resolved and not committed".into())
            }
            Self::Conflict(paths) => (TroubleKind::Conflict, list(paths)),
            Self::Blocked(paths) => (TroubleKind::Blocked, list(paths)),
            Self::Busy(other) => (TroubleKind::Blocked, format!("an unfinished merge of {}", other.short())),
            Self::Failed(said) => (TroubleKind::Failed, text::excerpt(said, 1000)),
        }
    }

    /// `again` is the command that carries on. `merge_only` says whose structure wins, where a handoff decides that.
    pub(crate) fn explain(&self, repo: &Repo, what: &str, merge_only: Option<bool>, again: &str) -> Error {
        let git = format!("git -C {}", text::quote(&repo.dir().to_string_lossy()));
        let list = |paths: &[String]| {
            let more =
                (paths.len() > MAX_LISTED).then(|| format!("and {} more (see `git status`)", paths.len() - MAX_LISTED));
            text::join(
                paths
                    .iter()
                    .take(MAX_LISTED)
                    .cloned()
                    .chain(more)
                    .map(|path| format!("\n  - {}", text::one_line(&path))),
                "",
            )
        };
        match self {
            Self::Conflict(paths) if paths.is_empty() => {
                Error::failed(format!("MERGE_CONFLICT: the conflicts with {what} are resolved, and the merge is not committed."))
                    .hint(format!("Run `{git} commit --no-edit`, then {again} again."))
            }
            Self::Conflict(paths) => {
                let structure = merge_only.map(|merge_only| format!("\n{}", payload::structure(merge_only))).unwrap_or_default();
                Error::failed(format!("MERGE_CONFLICT: {what} conflicts with this worktree in:{}{structure}", list(paths))).hint(format!(
                    "Edit each file until no conflict marker is left, `git add` it, run `git commit --no-edit`, then {again} again. \
                     Start no merge of your own."
                ))
            }
            Self::Blocked(paths) => {
                Error::failed(format!("MERGE_BLOCKED: {what} is not merged, and nothing was touched. These are in its way:{}", list(paths)))
                    .hint(format!("Commit the changes that you want to keep, and move other files aside (to ./tmp/, say). Do not stash. Then run {again} again."))
            }
            Self::Busy(other) => Error::failed(format!("MERGE_BLOCKED: {what} is not merged, since a merge of {} is under way.", other.short()))
                .hint(format!("Finish that with `{git} commit`, or drop it with `{git} merge --abort`. Then run {again} again.")),
            Self::Failed(said) => {
                let error = Error::failed(format!("MERGE_FAILED: {what} could not be merged:\n  {}", text::hang(said)));
                let denied = ["Permission denied", "Read-only file system", "insufficient permission"].iter().any(|words| said.contains(words));
                match repo.checkout().ok().filter(|_| denied) {
                    Some(Checkout { git_dir, common, .. }) => error.hint(format!(
                        "Git must be able to write {} and {}. Have both granted in the sandbox, then run {again} again.",
                        git_dir.display(),
                        common.display()
                    )),
                    None => error.hint(format!("Put right what is reported above, then run {again} again.")),
                }
            }
        }
    }
}

/// Merges in one worktree.
pub(super) struct Merger<'a> {
    pub(super) repo: &'a Repo,
    /// `None` outside a project, where we keep no files.
    pub(super) state: Option<(&'a Store, &'a WorktreeLock)>,
    /// `None` is the operator.
    pub(super) role: Option<&'a Role>,
    pub(super) sink: Sink<'a>,
}

impl Merger<'_> {
    fn actor(&self) -> &str {
        self.role.map_or(OPERATOR, Role::as_str)
    }

    /// Makes the commit an ancestor of HEAD. Calling it again carries on from wherever it stopped.
    pub(super) fn merge(&self, name: &str, subject: &str) -> Result<CommitId, Trouble> {
        let commit = self
            .repo
            .checkout()
            .and_then(|_| self.repo.resolve(name))
            .map_err(|error| Trouble::Failed(error.message))?;
        let commit = commit
            .ok_or_else(|| Trouble::Failed(format!("this repository has no commit {}", text::excerpt(name, 80))))?;
        match self.attempt(&commit, subject) {
            Ok(None) => Ok(commit),
            Ok(Some(trouble)) => Err(trouble),
            Err(error) => Err(Trouble::Failed(error.message)),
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
                    &Made { by: self.actor().into(), judged: true, clean_merge: true, ..Made::default() },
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

    /// Undoes a merge that a hook, a signature or a full disk stopped, so that the next call starts it afresh. Returns
    /// whether nothing of it is left; otherwise its mark must stay, for that call to clean up.
    fn back_out(&self, head: &CommitId, commit: &CommitId) -> Result<bool> {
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

    /// Local changes and files in the merge's way. Git itself would overwrite an ignored file without a word.
    fn obstacles(&self, head: &CommitId, commit: &CommitId, fast_forward: bool) -> Result<Vec<String>> {
        // The two trees' difference is cheap and holds all that the merge can touch, renames aside.
        let difference = self.repo.diff(Some(head), commit)?;
        let paths: Vec<_> = difference.iter().map(|change| change.path.as_str()).collect();
        let dirty = match fast_forward {
            _ if self.repo.is_untouched_at(&paths) => Vec::new(),
            true => self.repo.modified_among(&paths)?,
            false => self.repo.modified()?,
        };
        let in_the_way = |changes: &[Change], dirty: &[Dirty]| {
            let touched: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
            let edited = dirty
                .iter()
                .filter(|file| touched.contains(file.path.as_str()) || file.unmerged || (file.staged && !fast_forward));
            let added = changes.iter().filter(|change| change.old.is_none());
            let mut paths: Vec<_> = edited
                .map(|file| file.path.clone())
                .chain(added.filter_map(|new| self.occupant(&new.path, &touched)))
                .collect();
            paths.sort();
            paths.dedup();
            paths
        };
        let suspects = in_the_way(&difference, &dirty);
        if suspects.is_empty() || fast_forward {
            return Ok(suspects);
        }
        // With renames followed, the merge may touch files that were not looked at.
        let dirty = self.repo.modified()?;
        // A tracked file where the other side has a folder is a conflict for git to report, not an obstacle.
        let mut paths = in_the_way(&self.effect(head, commit)?, &dirty);
        paths.retain(|path| {
            dirty.iter().any(|file| file.path == *path)
                || self.repo.version(head, path).is_ok_and(|known| known.is_none())
        });
        Ok(paths)
    }

    /// The file that stands where the merge would create `path` or a folder above it, unless the merge removes it.
    fn occupant(&self, path: &str, touched: &HashSet<&str>) -> Option<String> {
        let is_file = |path: &&str| self.repo.file(path).symlink_metadata().is_ok_and(|meta| !meta.is_dir());
        let above = path.match_indices('/').map(|(end, _)| &path[..end]).find(is_file);
        match above {
            Some(file) => (!touched.contains(file)).then(|| file.to_owned()),
            None if is_file(&path) => Some(path.to_owned()),
            None => {
                let inside = std::fs::read_dir(self.repo.file(path)).ok()?.flatten();
                let mut inside = inside.map(|entry| format!("{path}/{}", entry.file_name().to_string_lossy()));
                inside.find_map(|inner| self.occupant(&inner, touched).filter(|file| !touched.contains(file.as_str())))
            }
        }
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
    fn recover(&self) -> Result<()> {
        let Some((lock, (merging, began))) = self.state.and_then(|(_, lock)| Some((lock, lock.interrupted_merge()?)))
        else {
            return Ok(());
        };
        let repo = self.repo;
        // A lock file might belong to a git command that the agent is running right now, so give that time to end.
        for _ in 0..20 {
            if repo.lock_files()?.is_empty() {
                break;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        for stale in &self.locks_since(began)? {
            std::fs::remove_file(stale).on("remove", stale)?;
        }
        let head = repo.require_head()?;
        let under_way = repo.merge_heads()?.contains(&merging.commit);
        let stopped_at_conflict = under_way && !repo.auto_merge(&head, &merging.commit)?.conflicted.is_empty();
        if head == merging.head && !stopped_at_conflict {
            let leftovers = self.leftovers(&head, &merging.commit)?;
            if !leftovers.is_empty() {
                let saved = repo.checkpoint(self.actor(), "before cleaning up an interrupted merge")?;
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

/// Drops the merge of work that the role no longer has, which would otherwise block its next one.
pub(super) fn give_up(project: &Project, seat: &Seat, sink: Sink) {
    let repo = Repo::at(&seat.path);
    if repo.merge_heads().is_ok_and(|heads| !heads.is_empty()) {
        let dropped = checkpoint::create(project, Some(seat), "before dropping an unfinished merge")
            .and_then(|saved| repo.abort_merge().map(|()| saved));
        match dropped {
            Ok(saved) => sink(&format!(
                "NOTICE: the unfinished merge of {} is dropped. Its worktree as it was is saved as {saved}",
                seat.role
            )),
            Err(error) => sink(&format!("NOTICE: {} still has an unfinished merge: {}", seat.role, error.message)),
        }
    }
}

/// Does that for a merge of mail, where whoever took the mail away could not or was killed first.
pub(super) fn give_up_orphan(project: &Project, seat: &Seat, sink: Sink) -> Result<()> {
    let Some(merging) = Repo::at(&seat.path).merge_heads().unwrap_or_default().pop() else { return Ok(()) };
    let came_as_mail = super::begin(project)?.role(&seat.role)?.settled.contains(&merging);
    if came_as_mail && !project.roster.shares_worktree(seat) && super::withdraw::is_merge_orphaned(project, seat) {
        give_up(project, seat, sink);
    }
    Ok(())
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
        let work = crate::facts::mailbox::work(project, seat)?;
        if let Some(item) =
            work.items.iter().find(|item| item.message.commit().is_some_and(|commit| commit.starts_with(name)))
        {
            merge_only = item.message.is_merge_only();
            super::receive::note_merge(project, seat, &repo, item, &merged)?;
        }
    }
    merged.map(drop).map_err(|trouble| trouble.explain(&repo, &what, Some(merge_only), "ready_for_next.sh"))
}
