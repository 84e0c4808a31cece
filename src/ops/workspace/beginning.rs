//! Beginning a claim. With role branches that is a merge, and with task branches a switch comes first.

use super::OpenWorkspace;
use crate::error::{Cause, Error, Result, tolerate};
use crate::model::branches::ClaimStart;
use crate::model::claim::Claim;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, TaskRef, UnknownFields};
use crate::model::message::Message;
use crate::model::state::{MergeTrouble, State, TroubleKind};
use crate::model::team::Actor;
use crate::ops::merge::merger::Merger;
use crate::ops::merge::trouble::{Inbound, Trouble};
use crate::ops::merge::{attempt, trouble};
use crate::ops::setup::Site;
use crate::ops::switch::{Switch, Switching};
use crate::ops::{claims, setup, task_branch, transact};
use crate::store::disk::Store;
use crate::text;

impl OpenWorkspace<'_> {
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
}
