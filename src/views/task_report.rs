//! All that there is to know of one task before it is approved or landed.

use serde::Serialize;

use super::evidence::Evidence;
use super::project::Project;
use super::snapshot::Snapshot;
use super::task_refs::HandEdit;
use super::tasks::{self, TaskView};
use super::timeline::{self, Subject};
use super::usage::TaskCost;
use crate::error::Result;
use crate::model::event::Event;
use crate::model::ids::{CommitId, OPERATOR, RoleName};
use crate::model::task::Task;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskReport {
    #[serde(flatten)]
    pub(crate) view: TaskView,
    pub(crate) title: String,
    pub(crate) text: Option<String>,
    /// The roles that it passes, in order. A cancelled task has none, since its route has gone with its card.
    pub(crate) roles: Vec<RoleName>,
    /// Its subtasks.
    pub(crate) parts: Vec<TaskView>,
    pub(crate) commits: Vec<TaskCommit>,
    /// Its subtasks' too.
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
    pub(crate) usage: TaskCost,
    /// Its own history.
    #[serde(skip)]
    pub(crate) events: Vec<Event>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskCommit {
    pub(crate) commit: CommitId,
    /// Or the operator.
    pub(crate) role: String,
    pub(crate) subject: String,
}

/// The task's own commits, oldest first and without merges.
pub(crate) fn commits(project: &Project, task: &Task) -> Result<Vec<TaskCommit>> {
    let repo = project.repo();
    let record = task.record();
    let ids = match &record.branch {
        // They have been pruned.
        Some(branch) if !repo.has_object(&branch.tip)? => Vec::new(),
        Some(branch) => {
            let mut hidden = vec![branch.base.clone(), branch.origin().clone()];
            // A trunk that has the task's own commits would hide them.
            if let Some(trunk) = project.trunk_commit()?
                && !repo.is_ancestor(&branch.tip, &trunk)?
            {
                hidden.push(trunk);
            }
            let heads: Vec<_> = [branch.tip.clone()].into_iter().chain(HandEdit::of(&repo, task)?.added()).collect();
            repo.commits_between(&heads, &hidden)?
        }
        None => record.commits.iter().map(|made| made.commit.clone()).collect(),
    };
    let mut commits = Vec::new();
    for id in ids {
        if !repo.has_object(&id)? {
            continue;
        }
        let commit = repo.commit(&id)?;
        let role = record.commits.iter().find(|made| made.commit == id).map_or(OPERATOR, |made| made.role.as_str());
        if commit.parents.len() < 2 {
            commits.push(TaskCommit { role: role.to_owned(), subject: commit.subject().to_owned(), commit: id });
        }
    }
    Ok(commits)
}

/// The subject of its landing commit. A role in `approve` writes about the work, so its subjects come last.
pub(crate) fn title(project: &Project, task: &Task, commits: &[TaskCommit]) -> String {
    let does_the_work = |commit: &&TaskCommit| {
        project.team.role(&RoleName::as_written(&commit.role)).is_some_and(|role| !role.needs_approval)
    };
    let first = commits.iter().find(does_the_work).or(commits.first()).map(|commit| &commit.subject);
    let title = task.record().title.as_ref().or(first).filter(|title| !title.trim().is_empty());
    title.cloned().unwrap_or_else(|| task.name().to_string())
}

/// Once a task's own commits are pruned, only the commit that has landed it still has their title.
fn title_if_pruned(project: &Project, task: &Task) -> Result<Option<String>> {
    let repo = project.repo();
    if let Some(tip) = task.tip()
        && !repo.has_object(tip)?
        && let Some(landing) = project.last_landing(task)?
    {
        return Ok(Some(repo.commit(&landing)?.subject().to_owned()));
    }
    Ok(None)
}

impl TaskReport {
    pub(crate) fn of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Self> {
        let mut events = timeline::events_with_subtasks(project, std::slice::from_ref(task))?;
        let evidence = Evidence::of(project, std::slice::from_ref(task.key()), &events, &Vec::from_iter(&events))?;
        events.retain(|event| Subject::of_task(task).is_in(event));
        let commits = commits(project, task)?;
        let roles = project.chain().of(task).roles().map(|role| role.name.clone()).collect();
        Ok(Self {
            view: tasks::describe(project, snapshot, std::slice::from_ref(task))?.remove(0),
            title: title_if_pruned(project, task)?.unwrap_or_else(|| title(project, task, &commits)),
            // A later task may have a cancelled one's name, and with it the file.
            text: if task.is_cancelled() { None } else { project.store.task_text(task.name())? },
            roles: if task.is_cancelled() { Vec::new() } else { roles },
            parts: tasks::describe(project, snapshot, &project.store.subtasks(task)?)?,
            commits,
            evidence,
            usage: TaskCost::of(project, task)?,
            events,
        })
    }
}
