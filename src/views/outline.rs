//! A claimed task's place in its plan, and what its holder must see to before the next step.

use super::project::Project;
use super::required;
use crate::error::Result;
use crate::git::Repo;
use crate::model::flow::Directions;
use crate::model::ids::{RoleName, TaskName};
use crate::model::message::Message;
use crate::model::rule::{Rule, Severity};
use crate::model::settings::Before;
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::Worker;

#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) parent: Option<TaskName>,
    pub(crate) level: Option<String>,
    /// Each with what has become of it.
    pub(crate) subtasks: Vec<(TaskName, &'static str)>,
    pub(crate) split: Option<Split>,
    /// The files that must be committed first.
    pub(crate) missing_files: Vec<String>,
    /// The checks that must have passed first.
    pub(crate) checks: Vec<String>,
}

/// An invitation to split a task, or the need to.
pub(crate) struct Split {
    /// The `traceable` rule would stop the task as it is.
    pub(crate) is_required: bool,
    pub(crate) taker: RoleName,
    /// The level that the subtasks would have.
    pub(crate) level: Option<String>,
}

fn standing(subtask: &Task) -> &'static str {
    if subtask.is_cancelled() {
        "cancelled"
    } else if subtask.is_outstanding() {
        "goes out in this task's place when you hand it on"
    } else if subtask.record().branch.is_some() {
        "landed"
    } else {
        "finished"
    }
}

impl Outline {
    pub(crate) fn of(
        project: &Project,
        worker: &Worker,
        state: &State,
        task: &Task,
        message: &Message,
        directions: &Directions,
    ) -> Result<Self> {
        let settings = &project.settings;
        let role = &worker.role;
        let chain = project.chain().of(task);
        let subtasks = project.store.subtasks(task)?;
        let mut outline = Self {
            parent: task.parent().map(|parent| parent.name.clone()),
            subtasks: subtasks.iter().map(|subtask| (subtask.name().clone(), standing(subtask))).collect(),
            ..Self::default()
        };
        let goes_down = chain.goes_down(role, directions);
        // With role branches a claim prints what it always has, and the rules name what is missing.
        if project.team.has_task_branches() && task.card().is_some() {
            let lineage = &task.record().lineage;
            outline.level = settings.level_of(lineage).map(String::from);
            let is_whole = subtasks.iter().all(Task::is_cancelled);
            let is_required =
                is_whole && outline.level.is_some() && settings.severity(Rule::Traceable) != Some(Severity::Off);
            if let Some(taker) = chain.taker_of_subtasks(&role.name, state.owed(&role.name, task.key()))
                && (is_required || taker.is_pool())
                && goes_down
                && project.store.has_waiting_lane()
            {
                let level = settings.lineage.get(lineage.len() + 1).cloned();
                outline.split = Some(Split { is_required, taker: taker.name.clone(), level });
            }
        }
        let moment = match goes_down {
            false if message.returns_failure() && directions.next.is_none() => return Ok(outline),
            false => Before::Finish,
            true if chain.delegates_downward(role) => Before::Delegate,
            true => return Ok(outline),
        };
        for binding in required::bindings(project, &role.name, moment, std::slice::from_ref(task.key()))? {
            outline.missing_files.extend(binding.missing_files(&Repo::at(&worker.workspace.path))?);
            outline.checks.extend(binding.require.passed.clone());
        }
        Ok(outline)
    }
}
