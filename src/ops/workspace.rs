//! What a claim means to a workspace: beginning it, giving its result, and abandoning it. With a branch for each role,
//! a claim begins with a merge and its result is that branch's HEAD. `views::progress` reports on one that is under way.

use std::path::{Path, PathBuf};

use super::merge::attempt;
use super::merge::merger::Merger;
use super::merge::trouble::{Inbound, Trouble};
use super::sink::Sink;
use super::{checkpoint, claims, transact};
use crate::error::{Error, Result, tolerate};
use crate::git::{Change, Repo};
use crate::model::claim::Claim;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, UnknownFields};
use crate::model::message::Message;
use crate::model::state::{MergeTrouble, TroubleKind};
use crate::model::task::Contribution;
use crate::model::team::{Actor, Worker, Workspace};
use crate::store::files;
use crate::store::locks::WorktreeLock;
use crate::views::authored::AuthoredChanges;
use crate::views::mailbox;
use crate::views::project::Project;

/// A workspace in which no other helper runs.
pub(crate) struct OpenWorkspace<'p> {
    project: &'p Project,
    worker: &'p Worker,
    pub(crate) repo: Repo,
    lock: WorktreeLock,
    sink: Sink<'p>,
}

/// What a worker has made of its claim.
pub(crate) struct Yield {
    pub(crate) head: CommitId,
    /// Where the work began. `None` if HEAD is a root commit and nothing is claimed.
    pub(crate) base: Option<CommitId>,
    pub(crate) changes: Vec<Change>,
}

impl<'p> OpenWorkspace<'p> {
    /// Waits for any other helper there, so that the second of two calls at once finds the first one's result.
    pub(crate) fn open(project: &'p Project, worker: &'p Worker, sink: Sink<'p>) -> Result<Self> {
        let lock = WorktreeLock::take(&worker.workspace.path)?;
        Ok(Self { project, worker, repo: Repo::at(&worker.workspace.path), lock, sink })
    }

    /// `None` where there is no worktree or no commit yet. Notes flow without either.
    pub(crate) fn head(&self) -> Result<Option<CommitId>> {
        head_of(&self.repo)
    }

    /// Begins a claim, or carries on with its beginning: merges each item in turn, and stops at the first that cannot
    /// be. Returns what the worker must see to.
    pub(crate) fn begin(&self, claim: &Claim) -> Option<Error> {
        let mut missing = None;
        for message in claim.messages() {
            let Some(commit) = message.commit() else { continue };
            let what = format!("{} {}", message.from, commit.short());
            let merged = self.merge(commit.as_str(), &what);
            if missing.is_none() || merged.is_err() {
                // The merge has happened or not, whether or not this can be written down.
                tolerate(self.note_merge(message, &merged), "record how a merge went");
            }
            let Err(trouble) = merged else { continue };
            let error = trouble.explain(&self.repo, &what, Inbound::of(message));
            // A commit that no longer exists can never be merged, so it must not hold up the rest of a batch.
            if !matches!(self.repo.resolve(commit.as_str()), Ok(None)) {
                return Some(error);
            }
            missing = Some(Error::new(error.cause).hint(
                "It cannot be recovered from here. Send the task back with --status fail, or end your turn: the operator \
                 has been told.",
            ));
        }
        missing
    }

    /// Merges one commit. `what` names it in the merge's message.
    pub(crate) fn merge(&self, commit: &str, what: &str) -> Result<CommitId, Trouble> {
        let Self { project, worker, repo, lock, sink } = self;
        let merger = Merger { repo, within: Some((project, lock)), actor: Actor::Worker(worker), sink };
        attempt::merge(&merger, commit, &format!("Merge {what}"))
    }

    /// Records how the merge of a message's commit went, for `status`, and lets go of its pin once it is done.
    pub(crate) fn note_merge(&self, message: &Message, merged: &Result<CommitId, Trouble>) -> Result<()> {
        if let Ok(commit) = merged {
            tolerate(self.repo.unpin(commit, [&self.worker.role.name]), "remove the pin of a merged commit");
        }
        let commit = message.commit().map_or("", CommitRef::short);
        let known =
            self.project.store.read_state()?.of(self.worker).merge.clone().filter(|known| known.commit == commit);
        let found = merged.as_ref().err().map(Trouble::summary);
        if known.as_ref().map(|known| (known.kind, known.detail.clone())) == found {
            return Ok(());
        }
        transact::change(self.project, |tx| {
            let (event, detail) = match &found {
                None => (EventKind::Merged, ""),
                Some((TroubleKind::Conflict, detail)) => (EventKind::MergeConflict, detail.as_str()),
                Some((TroubleKind::Blocked, detail)) => (EventKind::MergeBlocked, detail.as_str()),
                Some((TroubleKind::Failed, detail)) => (EventKind::MergeFailed, detail.as_str()),
            };
            tx.log(Event::new(event, &self.worker.name).message(message).detail(detail));
            let trouble = found.map(|(kind, detail)| {
                let at = known.filter(|known| known.kind == kind).map_or(tx.now, |known| known.at);
                MergeTrouble { kind, commit: commit.to_owned(), detail, at, unknown: UnknownFields::new() }
            });
            tx.state.of_mut(self.worker).merge = trouble;
            Ok(())
        })
    }

    /// The claim's result, which is what a handoff carries.
    pub(crate) fn result(&self, claim: &Claim) -> Result<Yield> {
        let repo = &self.repo;
        repo.checkout()?;
        let head = repo.require_head()?;
        let base = match mailbox::resolve(repo, claim.base())? {
            Some(base) if repo.is_ancestor(&base, &head)? => Some(base),
            Some(rewritten) => repo.merge_base(&rewritten, &head)?,
            None => repo.first_parent(&head)?,
        };
        Ok(Yield { changes: repo.diff(base.as_ref(), &head)?, head, base })
    }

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

/// The workspace's HEAD, for a caller that has not opened it.
pub(crate) fn head(worker: &Worker) -> Result<Option<CommitId>> {
    head_of(&Repo::at(&worker.workspace.path))
}

fn head_of(repo: &Repo) -> Result<Option<CommitId>> {
    if repo.checkout().is_ok() { repo.head() } else { Ok(None) }
}

/// The commits that a worker has made during its claim, for the records of the tasks that it holds.
pub(crate) fn contributions(project: &Project, worker: &Worker) -> Result<Vec<Contribution>> {
    let repo = Repo::at(&worker.workspace.path);
    let mailroom = project.mailroom();
    let claim = mailroom.claim(worker)?;
    let authored = AuthoredChanges::gather(project, &repo, Actor::Worker(worker), mailroom.state()?, &claim, None)?;
    let commits = authored.plain_commits_since(mailbox::resolve(&repo, claim.base())?.as_ref())?;
    Ok(Contribution::each(&worker.role.name, &commits, &claim.tasks()))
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
