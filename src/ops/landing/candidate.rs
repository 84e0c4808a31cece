//! Building a candidate: the trunk, and one squashed commit for each task of a batch.

use super::bench::{Bench, Committed};
use crate::error::Result;
use crate::format::landing::{self, Squashed};
use crate::model::ids::{CommitId, TaskRef};
use crate::model::task::Task;
use crate::text;
use crate::views::project::Project;
use crate::views::task_report;
use crate::views::trunk::Trunk;

pub(super) struct Candidate {
    pub(super) head: CommitId,
    /// Each task as it was when it went in, with its commit.
    pub(super) tasks: Vec<(Task, CommitId)>,
}

/// Why a task of the batch is not in the candidate.
pub(super) enum LeftOut {
    /// It changes nothing on the trunk.
    Empty,
    /// It clashes with another of the batch, or changes nothing on top of one.
    Later,
    /// A role must resolve what this says.
    Conflict(String),
    /// No role can mend what this says.
    Stopped(String),
}

impl Candidate {
    pub(super) fn on(bench: &Bench, trunk: &Trunk) -> Result<Self> {
        bench.reset(&trunk.commit)?;
        Ok(Self { head: trunk.commit.clone(), tasks: Vec::new() })
    }

    pub(super) fn keys(&self) -> Vec<TaskRef> {
        self.tasks.iter().map(|(task, _)| task.key().clone()).collect()
    }

    pub(super) fn add(
        &mut self,
        project: &Project,
        bench: &Bench,
        trunk: &Trunk,
        task: &Task,
    ) -> Result<Option<LeftOut>> {
        let repo = &bench.repo;
        let branch = match &task.record().branch {
            Some(branch) if repo.has_object(&branch.tip)? => branch,
            _ => return Ok(Some(LeftOut::Stopped("its commits are no longer in this repository".into()))),
        };
        let merge_onto = |onto: &CommitId| repo.merge_trees(&repo.continuing(&branch.base, onto)?, &branch.tip);
        let merged = merge_onto(&self.head)?;
        if let Some(conflict) = merged.conflict() {
            let with_trunk = if self.tasks.is_empty() { Some(conflict) } else { merge_onto(&trunk.commit)?.conflict() };
            let reason = |conflict| LeftOut::Conflict(format!("it conflicts with {} in {conflict}", trunk.name));
            return Ok(Some(with_trunk.map_or(LeftOut::Later, reason)));
        }
        if merged.tree == repo.commit(&self.head)?.tree {
            return Ok(Some(if self.tasks.is_empty() { LeftOut::Empty } else { LeftOut::Later }));
        }

        let commits = task_report::commits(project, task)?;
        let listed: Vec<_> =
            commits.iter().map(|made| Squashed { author: &made.role, subject: &made.subject }).collect();
        let message = landing::landing_message(task.key(), &task_report::title(project, task, &commits), &listed);
        match bench.commit(&self.head, &merged.tree, &message)? {
            Committed::As(commit) => {
                self.head = commit.clone();
                self.tasks.push((task.clone(), commit));
                Ok(None)
            }
            Committed::Refused(said) => Ok(Some(LeftOut::Stopped(format!(
                "a hook refused its landing commit. If that is for the subject, `swarmctl task set {} --title TEXT` gives another. It said:\n{}",
                text::quote(task.name().as_str()),
                said.chars().take(4000).collect::<String>()
            )))),
        }
    }
}
