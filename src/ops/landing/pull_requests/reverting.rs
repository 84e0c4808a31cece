//! Offering the revert of a task as a pull request. It is not followed: its commit's trailer shows once it is merged.

use super::standing;
use crate::error::Result;
use crate::format::pull_request::revert_branch_name;
use crate::model::ids::CommitId;
use crate::model::pull_facts::{Description, Pull, PullState};
use crate::model::task::Task;
use crate::model::transition::PullStep;
use crate::ops::landing::bench::Bench;
use crate::ops::remote;
use crate::views::project::Project;

const KEEP_THE_TRAILER: &str = "A squash must keep the `Reverts-Task` line, by which the swarm learns of the revert.";

pub(crate) struct RevertRequest<'a> {
    project: &'a Project,
    task: &'a Task,
    branch: String,
}

impl<'a> RevertRequest<'a> {
    pub(crate) fn of(project: &'a Project, task: &'a Task, landed_as: &CommitId) -> Self {
        Self { project, task, branch: revert_branch_name(task.key(), landed_as.short()) }
    }

    /// A sentence on the one that an earlier run has opened, if that is still open.
    pub(crate) fn existing(&self) -> Result<Option<String>> {
        let latest = remote::ask(self.project, |github| github.latest_pull_from(&self.branch))?;
        let open = latest.filter(|pull| pull.state == PullState::Open);
        open.map(|pull| self.record(pull)).transpose()
    }

    /// Pushes the commit, which the bench has checked out, and opens the pull request. Returns a sentence on that.
    pub(crate) fn open(&self, bench: &Bench, commit: &CommitId) -> Result<String> {
        let Self { project, branch, .. } = self;
        // A branch that an earlier run has left holds the same revert, and could be replaced only by force.
        if remote::fetch(project, Some(branch))?.is_none() {
            bench.repo.push(project.settings.land.remote(), commit, branch)?;
        }
        let message = bench.repo.commit(commit)?.message;
        let (title, body) = message.split_once("\n\n").unwrap_or((&message, ""));
        let description = Description { title: title.to_owned(), body: format!("{KEEP_THE_TRAILER}\n\n{body}") };
        let trunk = project.require_trunk_name()?;
        let pull = remote::ask(project, |github| github.open_pull(branch, trunk, &description))?;
        self.record(pull)
    }

    fn record(&self, Pull { number, url, .. }: Pull) -> Result<String> {
        let said = format!("{} is reverted once pull request #{number} is merged: {url}", self.task.name());
        standing::record(self.project, self.task, PullStep::OfferRevert(url))?;
        Ok(format!("{said}\n{KEEP_THE_TRAILER}"))
    }
}
