//! GitHub's side of a push: finding the pull request that it is for, and opening or updating that.

use std::collections::BTreeSet;

use super::{closing, description, standing};
use crate::error::{Result, tolerate};
use crate::model::ids::{CommitId, UnknownFields};
use crate::model::pull_facts::{Pull, PullState};
use crate::model::pull_request::{Awaited, PullRequest, Standing};
use crate::model::task::Task;
use crate::model::transition::PullStep;
use crate::ops::remote;
use crate::ops::sink::Sink;
use crate::views::project::Project;
use crate::views::trunk::Trunk;

/// Which pull request a push is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    New,
    /// The one in the task's record.
    Open,
}

pub(super) struct Publisher<'p> {
    pub(super) project: &'p Project,
    pub(super) say: Sink<'p>,
}

impl Publisher<'_> {
    /// `None` if GitHub has news that ends the matter: the pull request has been merged, or closed.
    pub(super) fn target(&self, task: &Task, branch: &str, head: Option<&CommitId>) -> Result<Option<Target>> {
        let project = self.project;
        let mut task = task.clone();
        if task.open_pull_request().is_none() {
            // A run that was killed may have opened one.
            let is_new = |pull: &Pull| task.pull_request().is_none_or(|known| known.number != pull.number);
            if let Some(pull) = remote::ask(project, |github| github.latest_pull_from(branch))?.filter(is_new) {
                task = self.record_opening(&task, &pull, branch)?;
            }
        }
        let Some(known) = task.unmerged_pull_request() else {
            return Ok(Some(Target::New));
        };
        let pull = match standing::ask_about(project, known)? {
            Some(pull) => pull,
            None if known.is_halted() => return Ok(Some(Target::New)),
            None => return standing::record_loss(project, &task, head, self.say).map(|()| None),
        };
        Ok(match (&pull.state, head) {
            (PullState::Open, _) if head.is_some() || known.is_halted() => Some(Target::Open),
            (PullState::Closed, Some(_)) if known.is_halted() => {
                if remote::ask(project, |github| github.reopen_pull(pull.number))?.is_none() {
                    return Ok(Some(Target::New));
                }
                standing::stand(project, &task, Standing::Open(Awaited::Verdict))?;
                (self.say)(&format!("Reopened pull request #{} for {}: {}", pull.number, task.name(), pull.url));
                Some(Target::Open)
            }
            (PullState::Closed, None) if known.is_halted() => Some(Target::New),
            _ => {
                standing::record_end(project, &task, &pull, head, self.say)?;
                self.has_more_after_merge(&task)?.then_some(Target::New)
            }
        })
    }

    /// Whether its pull request has been merged, and it has commits for another.
    pub(super) fn has_more_after_merge(&self, task: &Task) -> Result<bool> {
        let now = self.project.store.task(task.key())?;
        Ok(now.awaits_push() && now.partial_merge().is_some())
    }

    pub(super) fn open(&self, task: &Task, tip: &CommitId, branch: &str, trunk: &Trunk) -> Result<()> {
        let project = self.project;
        let description = description::of(project, task)?;
        let pull = remote::ask(project, |github| github.open_pull(branch, &trunk.name, &description))?;
        let recorded = self.record_opening(task, &Pull { head: tip.clone(), ..pull }, branch);
        let now = project.store.task(task.key())?;
        if recorded.is_err() && now.is_cancelled() {
            if let Some(sentence) = closing::close(project, &now)? {
                (self.say)(&sentence);
            }
            return Ok(());
        }
        recorded.map(drop)
    }

    /// Records a push to the open pull request, and brings its description up to date unless somebody has edited that.
    pub(super) fn update(&self, task: &Task, tip: &CommitId) -> Result<()> {
        let project = self.project;
        if task.is_proposed() {
            return Ok(());
        }
        let Some(known) = task.pull_request() else { return Ok(()) };
        // It may have been merged or closed during the checks, and then the push has not reached it.
        let Some(pull) = standing::ask_about(project, known)? else {
            return standing::record_loss(project, task, Some(tip), self.say);
        };
        if pull.state != PullState::Open {
            return standing::record_end(project, task, &pull, Some(tip), self.say);
        }
        let wanted = description::of(project, task)?;
        let is_ours = [&known.description, &wanted.digest()].contains(&&pull.description);
        let mut description = if is_ours { pull.description } else { known.description.clone() };
        if is_ours && description != wanted.digest() {
            let edited = remote::ask(project, |github| github.describe_pull(pull.number, &wanted));
            description = tolerate(edited, "edit a pull request").map_or(description, |pull| pull.description);
        }
        (self.say)(&format!("Updated pull request #{} for {}: {}", pull.number, task.name(), pull.url));
        standing::record(self.project, task, PullStep::Push { tip: tip.clone(), description }).map(drop)
    }

    fn record_opening(&self, task: &Task, pull: &Pull, branch: &str) -> Result<Task> {
        let repo = self.project.repo();
        repo.fetch_from(self.project.settings.land.remote(), &pull.head)?;
        // Others may have added to one that a killed run has opened.
        let pushed = match task.tip() {
            Some(tip) if repo.is_ancestor(tip, &pull.head)? => tip,
            _ => &pull.head,
        };
        let record = PullRequest {
            number: pull.number,
            url: pull.url.clone(),
            branch: branch.to_owned(),
            pushed: pushed.clone(),
            standing: Standing::Open(Awaited::Verdict),
            since: self.project.now(),
            heard: BTreeSet::new(),
            description: pull.description.clone(),
            follows: None,
            unknown: UnknownFields::new(),
        };
        (self.say)(&format!("Opened pull request #{} for {}: {}", pull.number, task.name(), pull.url));
        standing::record(self.project, task, PullStep::Open(record))
    }
}
