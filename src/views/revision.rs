//! The commits of a task that the operator has seen, so that a decision on them takes in no later one.

use std::collections::BTreeMap;
use std::fmt;

use super::project::Project;
use super::task_refs::HandEdit;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::model::ids::{CommitId, TaskId};
use crate::model::task::Task;

/// What a task has come to, and where it would land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Revision {
    tip: Option<CommitId>,
    /// What the operator has added to its branch, and the tip lacks.
    added: Option<CommitId>,
    onto: String,
}

/// What the operator has seen of each of some tasks.
pub(crate) type Reviewed = BTreeMap<TaskId, Revision>;

/// [`Revision::parse`] reads it back.
impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [tip, added] = [&self.tip, &self.added].map(|commit| commit.as_ref().map_or("", CommitId::as_str));
        write!(f, "{tip}:{added}:{}", self.onto)
    }
}

impl Revision {
    pub(crate) fn of(project: &Project, task: &Task) -> Result<Self> {
        let added = HandEdit::of(&project.repo(), task)?.added();
        Ok(Self { tip: task.tip().cloned(), added, onto: project.landing_branch()?.unwrap_or_default() })
    }

    /// Text that is no revision gives one that no task with a commit has.
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.splitn(3, ':');
        let tip = parts.next().and_then(CommitId::parse);
        let added = parts.next().and_then(CommitId::parse);
        Self { tip, added, onto: parts.next().unwrap_or_default().to_owned() }
    }

    /// Whether `tip` is only these commits joined, as a landing joins them.
    fn is_joined_in(&self, repo: &Repo, tip: Option<&CommitId>) -> Result<bool> {
        let (Some(own), Some(added), Some(tip)) = (&self.tip, &self.added, tip) else { return Ok(false) };
        Ok(tip == added || repo.commit(tip)?.parents == [own.clone(), added.clone()])
    }

    /// A sentence on how the task differs from this revision now, if it does.
    pub(crate) fn change_in(&self, project: &Project, task: &Task) -> Result<Option<String>> {
        let now = Self::of(project, task)?;
        let change = if now.onto != self.onto {
            format!("it would land on '{}' now, and not on '{}'", now.onto, self.onto)
        } else if now == *self || (now.added.is_none() && self.is_joined_in(&project.repo(), task.tip())?) {
            return Ok(None);
        } else {
            let newest = |revision: &Self| {
                revision.added.as_ref().or(revision.tip.as_ref()).map_or("no commit", CommitId::short).to_owned()
            };
            format!("it was at {}, and is at {} now", newest(self), newest(&now))
        };
        Ok(Some(format!("{} has changed since you saw it: {change}.", task.name())))
    }

    pub(crate) fn require_unchanged(&self, project: &Project, task: &Task) -> Result<()> {
        match self.change_in(project, task)? {
            Some(change) => Err(Error::refused(change).hint("Nothing was done. Review it again first.")),
            None => Ok(()),
        }
    }
}

/// Refuses if one of these tasks has changed since it was reviewed.
pub(crate) fn require_reviewed<'t>(
    project: &Project,
    reviewed: &Reviewed,
    tasks: impl IntoIterator<Item = &'t Task>,
) -> Result<()> {
    for task in tasks {
        if let Some(seen) = reviewed.get(&task.key().id) {
            seen.require_unchanged(project, task)?;
        }
    }
    Ok(())
}
