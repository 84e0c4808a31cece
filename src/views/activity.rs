//! What one worker is doing, as its queue and its worktree show it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::authored::AuthoredChanges;
use super::progress;
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use super::{fill, landing, mailbox};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::model::ids::RoleName;
use crate::model::ids::{HostName, TaskName, WorkerName};
use crate::model::mail::Mail;
use crate::model::progress::Progress;
use crate::model::remedy::Remedy;
use crate::model::report::Ingredient;
use crate::model::state::{MergeTrouble, TroubleKind};
use crate::model::team::{Actor, Receive, Worker};
use crate::model::usage::Fill;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub(crate) enum Activity {
    Idle,
    Working,
    /// For the operator.
    Waiting,
    Conflict,
    Stalled,
    /// At its client's usage limit.
    Limited,
    Paused,
    Dead,
    /// Its host has stopped reporting.
    Silent,
}

impl Activity {
    /// Whether an orchestrator may step in with a hotfix.
    pub(crate) fn is_out_of_action(self) -> bool {
        matches!(self, Self::Stalled | Self::Dead | Self::Silent)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct PaneView {
    /// tmux's id for it, unless it is gone.
    pub(crate) id: Option<String>,
    pub(crate) last_lines: Vec<String>,
    /// Whether its client runs our hooks.
    pub(crate) guarded: bool,
    /// What has changed since its agent was started.
    pub(crate) outdated: Vec<Ingredient>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct WorkerView {
    pub(crate) role: RoleName,
    #[serde(skip)]
    pub(crate) worker: WorkerName,
    pub(crate) state: Activity,
    /// The first of `tasks`.
    pub(crate) task: Option<TaskName>,
    pub(crate) tasks: Vec<TaskName>,
    /// Its role's unclaimed messages, delivered or on their way.
    pub(crate) queued: usize,
    /// When it claimed its work, began to wait, or was last active.
    pub(crate) since: Option<Timestamp>,
    pub(crate) progress: Option<Progress>,
    /// Commits that an idle worker has handed to nobody.
    pub(crate) unsent: usize,
    /// Why it is not working.
    pub(crate) reason: Option<String>,
    /// The command that gets it going, unless Attention has it.
    pub(crate) next: Option<Remedy>,
    pub(crate) agent: String,
    /// How full its context is, if its client has said so.
    pub(crate) context: Option<Fill>,
    /// For a remote worker, this has only its mail.
    pub(crate) worktree: PathBuf,
    /// The machine on which it works, if that is another, and when that last reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<HostName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reported_at: Option<Timestamp>,
    /// Present while the swarm is up, for a worker that it started.
    pub(crate) pane: Option<PaneView>,
    #[serde(skip)]
    pub(crate) stalled_since: Option<Timestamp>,
    /// It is surplus and holds nothing, so it is no longer shown.
    #[serde(skip)]
    pub(crate) is_retired: bool,
    /// Why its worktree cannot be read.
    #[serde(skip)]
    pub(crate) fault: Option<String>,
}

impl WorkerView {
    pub(crate) fn of(project: &Project, snapshot: &Snapshot, queue: &Queue) -> Self {
        let Queue { worker, claim, .. } = queue;
        let mailroom = project.mailroom();
        let waits_for_approval = claim.is_empty() && !project.team.has_task_branches();
        let held = if waits_for_approval {
            snapshot.held.iter().find(|mail| mail.message.is_from(&worker.role.name))
        } else {
            None
        };
        let shown = held.into_iter().chain(&claim.items).flat_map(|mail| &mail.message.tasks);
        let mut tasks: Vec<_> = shown.map(|task| task.name.clone()).collect();
        tasks.dedup();
        let coming = snapshot.outbox.iter().filter(|mail| mailroom.is_on_its_way(&worker.role.name, mail));
        let pool = snapshot.queues.iter().filter(|other| other.worker.role.name == worker.role.name);
        let mut view = Self {
            role: worker.role.name.clone(),
            worker: worker.name.clone(),
            state: if claim.is_empty() { Activity::Idle } else { Activity::Working },
            task: tasks.first().cloned(),
            tasks,
            queued: pool.map(|queue| queue.inbox.len()).sum::<usize>() + coming.count(),
            since: claim.since().or(snapshot.state.of(worker).last_active),
            progress: None,
            unsent: 0,
            reason: None,
            next: None,
            agent: worker.role.agent.clone(),
            context: fill::of(project, worker),
            worktree: worker.workspace.path.clone(),
            host: None,
            reported_at: None,
            pane: None,
            stalled_since: None,
            is_retired: worker.is_surplus && claim.is_empty() && !stands_for_nobody(project, worker),
            fault: None,
        };
        if let Err(error) = view.look_at_worktree(project, snapshot, queue) {
            view.fault = Some(error.message());
        }
        view.explain(project, snapshot, queue, held);
        view
    }

    /// The last rows of its pane.
    pub(crate) fn pane_end(&self) -> &[String] {
        self.pane.as_ref().map_or(&[], |pane| &pane.last_lines)
    }

    /// A sentence on it, if its agent runs with something that has changed since.
    pub(crate) fn describe_outdated(&self) -> Option<String> {
        let outdated = &self.pane.as_ref()?.outdated;
        let changed = text::join(outdated, " and ");
        let verb = if outdated.len() > 1 || outdated.contains(&Ingredient::Arguments) { "have" } else { "has" };
        (!outdated.is_empty())
            .then(|| format!("its agent is out of date: the {changed} {verb} changed since it started"))
    }

    /// Says that the worker is in this state, why, and what gets it going.
    pub(crate) fn set(&mut self, state: Activity, reason: impl Into<String>, next: Option<Remedy>) {
        self.state = state;
        self.reason = Some(reason.into());
        self.next = next;
    }

    fn look_at_worktree(&mut self, project: &Project, snapshot: &Snapshot, queue: &Queue) -> Result<()> {
        let Queue { worker, claim, .. } = queue;
        if !claim.is_empty() {
            self.progress = Some(progress::progress(project, worker, &snapshot.state, claim)?);
            return Ok(());
        }
        if !worker.is_here() {
            return Ok(());
        }
        let repo = Repo::at(&worker.workspace.path);
        repo.checkout()?;
        // With no record of `init` there is no telling the worker's commits from the operator's.
        if project.store.baseline()?.is_some() && !worker.workspace.is_shared() {
            let authored =
                AuthoredChanges::gather(project, &repo, Actor::Worker(worker), &snapshot.state, claim, None)?;
            self.unsent = landing::count_wanted(&repo, &authored.commits().collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Finds the first reason why the worker is not simply working or idle.
    fn explain(&mut self, project: &Project, snapshot: &Snapshot, queue: &Queue, held: Option<&Mail>) {
        let Queue { worker, claim, .. } = queue;
        let own = snapshot.state.of(worker);
        let nudge = claim.items.first().map(|item| Remedy::Retry(item.label()));
        let trouble = own.merge.as_ref().filter(|trouble| still_holds(trouble, queue));
        if own.paused {
            return self.set(Activity::Paused, "it claims nothing new", Some(Remedy::Resume(worker.name.clone())));
        }
        if let Some(held) = held {
            self.since = held.since();
            return self.set(Activity::Waiting, "its handoff is held for you", None);
        }
        if let Some(question) = snapshot.questions.iter().find(|question| question.is_from(worker)) {
            let whom = question.to.as_ref().map_or("you", WorkerName::as_str);
            return self.set(Activity::Waiting, format!("it has asked {whom} a question"), None);
        }
        if trouble.is_some_and(|trouble| trouble.kind == TroubleKind::Failed) {
            return self.set(Activity::Waiting, "its merge failed", None);
        }
        if let Some(progress) = &self.progress {
            self.stalled_since = progress::stalled_since(project, own, claim, progress);
        }
        if let Some(MergeTrouble { kind, detail, .. }) = trouble {
            let what =
                if *kind == TroubleKind::Conflict { "it has a merge conflict in" } else { "its merge is blocked by" };
            self.set(Activity::Conflict, format!("{what} {detail}"), nudge);
        } else if self.stalled_since.is_some() {
            self.set(Activity::Stalled, "its worktree shows no progress", None);
        } else if let Some(fault) = self.fault.clone() {
            self.set(self.state, fault, Some(Remedy::Mend));
        } else if worker.role.receive == Receive::Invalid {
            self.set(self.state, "its receive mode in the roster is neither task nor batch", Some(Remedy::Doctor));
        } else if claim.is_empty() && stands_for_nobody(project, worker) {
            self.set(self.state, "the role has no worker until a host joins with one", None);
        } else if worker.is_surplus {
            self.set(self.state, "its pool has shrunk, so it stops after this task", None);
        } else if claim.is_empty() && self.queued > 0 && snapshot.overruns.iter().any(|past| past.task.is_none()) {
            self.set(Activity::Waiting, "today's budget is spent, so it claims nothing new", None);
        } else if self.unsent > 0 {
            let look = format!("{} log -{}", text::git_in(&self.worktree), self.unsent);
            self.set(
                self.state,
                format!("it has {} unsent", text::count(self.unsent, "commit")),
                Some(Remedy::Shell(look)),
            );
        }
    }
}

/// Whether it is shown only so that its role is, which has no worker on any machine.
fn stands_for_nobody(project: &Project, worker: &Worker) -> bool {
    project.team.is_unstaffed(worker) && !project.is_host()
}

/// The record of a conflict outlives it until the next helper runs, so git has the last word, if it can answer.
fn still_holds(trouble: &MergeTrouble, queue: &Queue) -> bool {
    let is_merged = || {
        let repo = Repo::at(&queue.worker.workspace.path);
        Ok::<_, Error>(mailbox::unmerged(&repo, &queue.claim, &repo.require_head()?)?.is_empty())
    };
    !queue.claim.is_empty() && (trouble.kind == TroubleKind::Failed || !matches!(is_merged(), Ok(true)))
}
