//! What a claim means to a workspace: beginning it, giving its result, and abandoning it. With role branches a claim
//! begins with a merge, and with task branches a switch comes first. Its result is HEAD either way. `views::progress`
//! reports on one that is under way.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::merge::merger::Merger;
use super::merge::trouble::{Inbound, Trouble};
use super::merge::{attempt, trouble};
use super::setup::Site;
use super::sink::Sink;
use super::switch::{Switch, Switching};
use super::{checkpoint, claims, dropped, setup, task_branch, transact};
use crate::error::{Cause, Error, Result, tolerate};
use crate::git::{Change, Operation, Repo};
use crate::model::branches::ClaimStart;
use crate::model::claim::Claim;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, TaskRef, UnknownFields};
use crate::model::letter::Work;
use crate::model::message::Message;
use crate::model::state::{MergeTrouble, State, TroubleKind};
use crate::model::task_record::Contribution;
use crate::model::team::{Actor, Worker, Workspace};
use crate::model::transition::Transition;
use crate::store::disk::Store;
use crate::store::files;
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::authored::AuthoredChanges;
use crate::views::mailbox;
use crate::views::project::Project;
use crate::views::task_refs::KEEPERS;

/// A workspace in which no other helper runs.
pub(crate) struct OpenWorkspace<'p> {
    project: &'p Project,
    worker: &'p Worker,
    pub(crate) repo: Repo,
    lock: WorktreeLock,
    sink: Sink<'p>,
}

/// What a worker has made of its claim.
pub(crate) struct ClaimResult {
    pub(crate) head: CommitId,
    /// Where the work began. `None` if HEAD is a root commit and nothing is claimed.
    pub(crate) base: Option<CommitId>,
    pub(crate) changes: Vec<Change>,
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

    /// Sets the worktree to the tip of a task that is about to be claimed. If that fails, the operator is told.
    pub(crate) fn switch_to(&self, task: &TaskRef, message: &Message, state: &State) -> Result<Switch> {
        let Self { project, worker, repo, lock, sink } = self;
        let planned = match &message.start {
            Some(start) if project.is_host() => Switch::as_given(project, task, start),
            _ => Switch::plan(project, worker, task),
        };
        let switch = planned.map_err(|error| {
            error.hint("Nothing was claimed. End your turn: `swarmctl status` shows the operator why.")
        })?;
        // Its host switches when the agent comes for the task.
        if !worker.is_here() {
            return Ok(switch);
        }
        let switching = Switching { project, worker, repo, lock, sink, goal: task.name.as_str(), start: &switch.start };
        let Err(error) = self.merger().recover().and_then(|()| switching.carry_out(state)) else {
            return Ok(switch);
        };
        let said = error.message();
        let noted = transact::change(project, |tx| {
            let why = text::excerpt(&said, 1000);
            if tx.state.of_mut(worker).switch_failure.replace(why.clone()).is_none() {
                tx.log(Event::new(EventKind::MergeFailed, &worker.name).tasks([task]).detail(why));
            }
            Ok(())
        });
        tolerate(noted, "record that a switch failed");
        let cause =
            format!("the worktree could not be set to {}, so nothing was claimed:\n  {}", task.name, text::hang(&said));
        Err(Error::new(Cause::MergeFailed(cause)).hint(trouble::way_out_of_failure(repo, "ready_for_next.sh")))
    }

    /// For a project that has gone back to role branches: the worktree is still at some task's tip, which would travel
    /// with all later work. It starts again from the main checkout's HEAD.
    pub(crate) fn leave_task_branches(&self) -> Result<()> {
        let Self { project, worker, repo, .. } = self;
        if project.team.has_task_branches()
            || !Store::has_switched(repo.dir())
            || worker.workspace.path == project.root()
        {
            return Ok(());
        }
        self.switch_to_commit(project.repo().require_head()?, "role branches")?;
        Store::forget_switch(repo.dir())
    }

    /// Takes the last task's files and commits out of an idle worktree.
    pub(crate) fn return_to_trunk(&self) -> Result<()> {
        let (_, claim) = claims::current(self.project, self.worker)?;
        if !claim.is_empty() {
            return Ok(());
        }
        self.merger().recover()?;
        self.switch_to_commit(self.project.trunk()?.commit, "the trunk")
    }

    fn switch_to_commit(&self, tip: CommitId, goal: &str) -> Result<()> {
        let Self { project, worker, repo, lock, sink } = self;
        let start = ClaimStart { tip, trunk: None, parent: None, others: Vec::new() };
        Switching { project, worker, repo, lock, sink, goal, start: &start }.carry_out(&project.store.read_state()?)
    }

    /// Begins a claim, or carries on with its beginning. Returns what the worker must see to.
    pub(crate) fn begin(&self, claim: &Claim) -> Option<Error> {
        if claim.start().is_none() {
            // The main checkout may have set up a submodule since the last claim.
            if let Ok(Some(head)) = self.head() {
                self.merger().follow_submodules(&head);
            }
            return self.merge_all(claim);
        }
        for task in claim.tasks() {
            task_branch::try_to_show_tip(self.project, &task, self.sink);
        }
        self.merge_all(claim).or_else(|| self.set_up().err())
    }

    /// A set-up that fails is the worker's to look into, since its task may be what mends it.
    fn set_up(&self) -> Result<()> {
        if setup::is_due(self.project, self.repo.dir()) {
            setup::run(self.project, self.repo.dir(), Site::Worker(self.worker), self.sink)?;
        }
        if let (Some(failure), Some(command)) =
            (Store::setup_record(self.repo.dir()).failure, &self.project.settings.worktree.setup)
        {
            (self.sink)(&format!(
                "WARNING {}\nThe task is yours all the same. If your work needs the set-up, mend what is wrong and run: {command}",
                text::hang(&failure)
            ));
        }
        Ok(())
    }

    /// What a claimed message's inbound commit is called in a merge, and whose layout wins a conflict with it.
    pub(crate) fn describe(message: &Message, commit: &CommitRef) -> (String, Inbound) {
        let is = |other: &CommitId| commit.id().as_ref() == Some(other);
        let (whose, inbound) = match &message.start {
            Some(start) if start.trunk.iter().any(is) => ("the trunk at".to_owned(), Inbound::MergeOnly),
            Some(start) if start.parent.iter().any(is) => ("its parent task at".to_owned(), Inbound::MergeOnly),
            Some(start) if start.others.iter().any(is) => ("the operator's commit".to_owned(), Inbound::MergeOnly),
            Some(start) if is(&start.tip) => ("the task's tip".to_owned(), Inbound::MergeOnly),
            _ => (message.from.to_string(), Inbound::of(message)),
        };
        (format!("{whose} {}", commit.short()), inbound)
    }

    /// Merges each inbound commit in turn, and stops at the first that cannot be.
    fn merge_all(&self, claim: &Claim) -> Option<Error> {
        let mut missing = None;
        for (message, commit) in
            claim.messages().flat_map(|message| message.inbound().into_iter().map(move |commit| (message, commit)))
        {
            let (what, inbound) = Self::describe(message, &commit);
            let merged = self.merge(commit.as_str(), &what);
            if missing.is_none() || merged.is_err() {
                // The merge has happened or not, whether or not this can be written down.
                tolerate(self.note_merge(message, &commit, &merged), "record how a merge went");
            }
            let Err(trouble) = merged else { continue };
            let error = trouble.explain(&self.repo, &what, inbound);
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

    fn merger(&self) -> Merger<'_> {
        let Self { project, worker, repo, lock, sink } = self;
        Merger { repo, within: Some((project, lock)), actor: Actor::Worker(worker), sink }
    }

    /// Merges one commit. `what` names it in the merge's message.
    pub(crate) fn merge(&self, commit: &str, what: &str) -> Result<CommitId, Trouble> {
        attempt::merge(&self.merger(), commit, what)
    }

    /// Records how the merge of a message's commit went, for `status`, and lets go of its pin once it is done.
    pub(crate) fn note_merge(
        &self,
        message: &Message,
        commit: &CommitRef,
        merged: &Result<CommitId, Trouble>,
    ) -> Result<()> {
        if let Ok(commit) = merged {
            tolerate(self.repo.unpin(commit, [&self.worker.role.name]), "remove the pin of a merged commit");
        }
        let commit = commit.short();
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
    if worker.is_here() { contributions_in(project, worker, &Repo::at(&worker.workspace.path)) } else { Ok(Vec::new()) }
}

fn contributions_in(project: &Project, worker: &Worker, repo: &Repo) -> Result<Vec<Contribution>> {
    let mailroom = project.mailroom();
    let claim = mailroom.claim(worker)?;
    let authored = AuthoredChanges::gather(project, repo, Actor::Worker(worker), mailroom.state()?, &claim, None)?;
    let commits = authored.plain_commits_since(mailbox::resolve(repo, claim.base())?.as_ref())?;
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
