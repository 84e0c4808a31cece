//! The commits of a task that the operator has seen, so that a decision on them takes in no later one.

use std::collections::BTreeMap;
use std::fmt;

use super::landing::Cargo;
use super::project::Project;
use super::task_refs::HandEdit;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::model::ids::{CommitId, TaskId, TaskRef};
use crate::model::task::Task;
use crate::text;

/// What a task has come to, and where it would land.
#[derive(Clone, Debug)]
pub(crate) struct Revision {
    tip: Option<CommitId>,
    /// What the operator has added to its branch, and the tip lacks.
    added: Option<CommitId>,
    /// With role branches, how much of the tip's history the operator's branch has. A diff leaves that out, and a
    /// landing brings it back if the branch has dropped it.
    shared: Option<CommitId>,
    /// With role branches, a mark for each unfinished task whose work would land with it.
    unfinished: Vec<String>,
    onto: String,
}

/// What the operator has seen of each of some tasks.
pub(crate) type Reviewed = BTreeMap<TaskId, Revision>;

/// [`Revision::parse`] reads it back.
impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [tip, added, shared] =
            [&self.tip, &self.added, &self.shared].map(|commit| commit.as_ref().map_or("", CommitId::as_str));
        write!(f, "{tip}:{added}:{shared}:{}:{}", self.unfinished.join(" "), self.onto)
    }
}

/// With role branches: the unfinished tasks whose work would land with this finished one.
fn unfinished_cargo(project: &Project, task: &Task) -> Result<Vec<TaskRef>> {
    let repo = project.repo();
    let (Some(commit), None, Some(head)) = (task.finished_commit(), &task.record().branch, repo.head()?) else {
        return Ok(Vec::new());
    };
    if !repo.has_object(commit)? {
        return Ok(Vec::new());
    }
    let board = project.store.board()?;
    let unfinished = board.rows().iter().filter(|row| row.lane.is_some()).map(|row| project.store.task_of(row));
    let unfinished = unfinished.collect::<Result<Vec<_>>>()?;
    let cargo = Cargo::of(&repo, commit, &head, std::slice::from_ref(task.key()), &unfinished)?;
    Ok(cargo.others.iter().map(|other| other.key().clone()).collect())
}

/// An id from another tool may hold any character.
fn mark(task: &TaskRef) -> String {
    text::digest(task.id.as_str())[..12].to_owned()
}

impl Revision {
    pub(crate) fn of(project: &Project, task: &Task) -> Result<Self> {
        let repo = project.repo();
        let added = HandEdit::of(&repo, task)?.added();
        let shared = match (task.tip(), &task.record().branch, repo.head()?) {
            (Some(tip), None, Some(head)) if repo.has_object(tip)? => repo.merge_base(tip, &head)?,
            _ => None,
        };
        let unfinished = unfinished_cargo(project, task)?.iter().map(mark).collect();
        Ok(Self {
            tip: task.tip().cloned(),
            added,
            shared,
            unfinished,
            onto: project.landing_branch()?.unwrap_or_default(),
        })
    }

    /// Text that is no revision gives one that no task with a commit has.
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.splitn(5, ':');
        let [tip, added, shared] = std::array::from_fn(|_| parts.next().and_then(CommitId::parse));
        let unfinished = parts.next().unwrap_or_default().split_whitespace().map(String::from).collect();
        Self { tip, added, shared, unfinished, onto: parts.next().unwrap_or_default().to_owned() }
    }

    /// Whether `tip` is only these commits joined, as a landing joins them.
    fn is_joined_in(&self, repo: &Repo, tip: Option<&CommitId>) -> Result<bool> {
        let (Some(own), Some(added), Some(tip)) = (&self.tip, &self.added, tip) else { return Ok(false) };
        Ok(tip == added || repo.commit(tip)?.parents == [own.clone(), added.clone()])
    }

    /// Whether the operator's branch has dropped commits that the task holds too.
    fn has_lost_history(&self, repo: &Repo) -> Result<bool> {
        let (Some(shared), Some(head)) = (&self.shared, repo.head()?) else { return Ok(false) };
        Ok(!repo.has_object(shared)? || !repo.is_ancestor(shared, &head)?)
    }

    /// A sentence on how the task differs from this revision now, if it does.
    pub(crate) fn change_in(&self, project: &Project, task: &Task) -> Result<Option<String>> {
        let repo = project.repo();
        let tip = task.tip();
        let added = HandEdit::of(&repo, task)?.added();
        let onto = project.landing_branch()?.unwrap_or_default();
        let has_same_commits =
            (tip, &added) == (self.tip.as_ref(), &self.added) || (added.is_none() && self.is_joined_in(&repo, tip)?);
        let change = if onto != self.onto {
            format!("it would land on '{onto}' now, and not on '{}'", self.onto)
        } else if !has_same_commits {
            let [then, now] = [self.added.as_ref().or(self.tip.as_ref()), added.as_ref().or(tip)]
                .map(|newest| newest.map_or("no commit", CommitId::short));
            format!("it was at {then}, and is at {now} now")
        } else if self.has_lost_history(&repo)? {
            format!("it would bring back commits that '{onto}' has dropped")
        } else if let Some(other) =
            unfinished_cargo(project, task)?.iter().find(|other| !self.unfinished.contains(&mark(other)))
        {
            format!("it brings along work on {}, which is no longer finished", other.name)
        } else {
            return Ok(None);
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
