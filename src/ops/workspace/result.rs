//! A claim's result, which is HEAD: what it holds, what it must not hold, and what it does to its task.

use std::collections::HashSet;

use super::OpenWorkspace;
use crate::error::{Error, Result, tolerate};
use crate::git::{Change, Operation, Repo};
use crate::model::claim::Claim;
use crate::model::ids::CommitId;
use crate::model::letter::Work;
use crate::model::task_record::Contribution;
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::text;
use crate::views::authored::AuthoredChanges;
use crate::views::mailbox;
use crate::views::project::Project;
use crate::views::task_refs::KEEPERS;

/// What a worker has made of its claim.
pub(crate) struct ClaimResult {
    pub(crate) head: CommitId,
    /// Where the work began. `None` if HEAD is a root commit and nothing is claimed.
    pub(crate) base: Option<CommitId>,
    pub(crate) changes: Vec<Change>,
}

impl OpenWorkspace<'_> {
    /// Refuses to take HEAD for a result while a git command has stopped halfway. The merge of a claimed commit is
    /// left to the `unmerged` rule.
    pub(crate) fn refuse_unfinished(&self, claim: &Claim) -> Result<()> {
        let unfinished = if self.worker.is_here() { self.repo.unfinished()? } else { None };
        let Some(operation) = unfinished else { return Ok(()) };
        let merging = self.repo.merge_heads()?;
        if operation == Operation::Merge
            && mailbox::inbound(&self.repo, claim)?.iter().any(|(_, commit)| merging.contains(commit))
        {
            return Ok(());
        }
        Err(Error::refused(format!(
            "a `git {operation}` is under way in your worktree, so HEAD may hold only part of your work"
        ))
        .hint(format!("{} Then run this command again.", operation.ways_out(&self.repo))))
    }

    /// The claim's result, which is what a handoff carries.
    pub(crate) fn result(&self, claim: &Claim) -> Result<ClaimResult> {
        let repo = &self.repo;
        repo.checkout()?;
        let head = repo.require_head()?;
        let base = match mailbox::resolve(repo, claim.base())? {
            Some(base) if repo.is_ancestor(&base, &head)? => Some(base),
            Some(rewritten) => repo.merge_base(&rewritten, &head)?,
            None => repo.first_parent(&head)?,
        };
        Ok(ClaimResult { changes: repo.diff(base.as_ref(), &head)?, head, base })
    }

    /// Refuses a commit that would bring another task's work into the claimed one.
    pub(crate) fn refuse_other_tasks(&self, claim: &Claim, commit: &CommitId) -> Result<()> {
        let Some(start) = claim.start() else { return Ok(()) };
        let mut known: Vec<_> = start.commits().cloned().chain(self.project.trunk_commit()?).collect();
        for task in claim.tasks() {
            known.extend(self.project.store.record_of(&task)?.synced);
        }
        let added = self.repo.commits_between(std::slice::from_ref(commit), &known)?;
        // The look at every task's ref takes longer with each task that there has been, and is seldom needed.
        if self.has_made_all(&added, claim)? {
            return Ok(());
        }
        let alone = self.repo.not_under(KEEPERS, commit, &known)?;
        let Some(foreign) = added.into_iter().find(|commit| !alone.contains(commit)) else { return Ok(()) };
        let cause = format!("the commit {} is another task's, and each task travels alone", foreign.short());
        let head = self.repo.require_head()?;
        let way_out = if self.repo.is_ancestor(&foreign, &head)? {
            let tip = start.tip.short();
            let head = head.short();
            format!(
                "Nothing was sent. Go back with `git reset --keep {tip}`, \
                 and `git cherry-pick` your own commits, which `git log {head}` lists."
            )
        } else {
            "Nothing was merged. If your task needs that work, \
             ask the operator to land it first: pack_dashboard_request.sh clarify FILE"
                .to_owned()
        };
        Err(Error::refused(cause).hint(way_out))
    }

    /// Whether the hooks saw each of the commits being made in this worktree, during the claim.
    fn has_made_all(&self, commits: &[CommitId], claim: &Claim) -> Result<bool> {
        let (true, Some(claimed)) = (self.worker.is_here(), claim.since()) else { return Ok(commits.is_empty()) };
        let unsent: HashSet<_> = self.repo.unsent()?.into_iter().collect();
        let is_new = |commit| self.project.store.made_at(commit).is_some_and(|made| made >= claimed);
        Ok(commits.iter().all(|commit| unsent.contains(commit) && is_new(commit)))
    }

    /// The commits that a claim has come with, and the trunk.
    fn given_commits(&self, claim: &Claim) -> Result<Vec<CommitId>> {
        let inbound = mailbox::inbound(&self.repo, claim)?.into_iter().map(|(_, commit)| commit);
        Ok(inbound.chain(self.project.trunk_commit()?).collect())
    }

    /// Refuses a remote worker's result that no bundle could bring to the hub whole.
    pub(crate) fn refuse_outside_objects(&self, claim: &Claim, head: &CommitId) -> Result<()> {
        let (Some(host), Some(start)) = (self.worker.name.host(), claim.start()) else { return Ok(()) };
        let Some(path) = self.repo.first_outside_object(head, &self.given_commits(claim)?)? else { return Ok(()) };
        Err(Error::refused(format!(
            "{} needs a new LFS or submodule object, and those cannot travel from the host {host} to the hub",
            text::quote(&path)
        ))
        .hint(format!(
            "Nothing was sent. If the task can do without that change, run `git reset --soft {}`, and commit again without \
             it. If not, ask the operator to give the task to a worker at the hub: pack_dashboard_request.sh clarify FILE",
            start.tip.short()
        )))
    }

    /// On a host: a result's commits, kept under a ref while its letter waits.
    pub(crate) fn work_for_hub(&self, claim: &Claim, head: &CommitId) -> Result<Work> {
        tolerate(self.repo.keep(&format!("results/{}", self.worker.name), head), "keep a result's commit");
        Ok(Work { head: head.clone(), known: self.given_commits(claim)? })
    }

    /// Notes that all that has been committed here is sent.
    pub(crate) fn forget_unsent(&self) {
        if self.worker.is_here() {
            tolerate(self.repo.unsent().and_then(|sent| self.repo.forget_unsent(&sent)), "note that commits are sent");
        }
    }

    pub(crate) fn contributions(&self) -> Result<Vec<Contribution>> {
        contributions_in(self.project, self.worker, &self.repo)
    }

    /// What an accepted send or done at `head` does to the claimed task, if that has a branch of its own.
    pub(crate) fn advance(&self, claim: &Claim, head: &CommitId) -> Result<Option<Transition<'static>>> {
        let Some(start) = claim.start() else { return Ok(None) };
        // A failed task may go back with its merges undone.
        let lacking: Vec<_> =
            mailbox::unmerged(&self.repo, claim, head)?.into_iter().map(|(_, commit)| commit).collect();
        let mut merged = start.clone();
        merged.others.retain(|commit| !lacking.contains(commit));
        merged.parent.take_if(|commit| lacking.contains(commit));
        if let Some(trunk) = &start.trunk
            && (lacking.contains(trunk) || !self.repo.has_object(trunk)?)
        {
            merged.trunk = None;
        }
        let Some(branch) = claim
            .tasks()
            .first()
            .map(|task| self.project.store.record_of(task))
            .transpose()?
            .and_then(|record| record.branch)
        else {
            return Ok(None);
        };
        // The trunk may have moved on between a sync and the claim that has merged it.
        if let Some(wanted) = branch.wants_trunk
            && (!self.repo.has_object(&wanted)? || self.repo.is_ancestor(&wanted, head)?)
        {
            merged.others.push(wanted);
        }
        let mut base = merged.trunk.clone().unwrap_or(branch.base);
        // More of the trunk may have come with the operator's commits, or with the worker's own `merge_and_process`.
        if let Some(trunk) = self.project.trunk_commit()?.filter(|trunk| *trunk != base)
            && let Some(taken_in) = self.repo.merge_base(head, &trunk)?
            && self.repo.is_ancestor(&base, &taken_in)?
        {
            base = taken_in;
        }
        Ok(Some(Transition::Advance { tip: head.clone(), merged, base }))
    }
}

/// The commits that a worker has made during its claim, for the records of the tasks that it holds.
pub(crate) fn contributions(project: &Project, worker: &Worker) -> Result<Vec<Contribution>> {
    if worker.is_here() { contributions_in(project, worker, &Repo::at(&worker.workspace.path)) } else { Ok(Vec::new()) }
}

fn contributions_in(project: &Project, worker: &Worker, repo: &Repo) -> Result<Vec<Contribution>> {
    let mailroom = project.mailroom();
    let claim = mailroom.claim(worker)?;
    let authored = AuthoredChanges::gather(project, repo, Actor::Worker(worker), mailroom.state()?, &claim, None)?;
    let commits = authored.plain_commits_since(mailbox::resolve(repo, claim.base())?.as_ref())?;
    Ok(Contribution::each(&worker.role.name, &commits, &claim.tasks()))
}
