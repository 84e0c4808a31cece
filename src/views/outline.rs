//! A claimed task's place in its plan, and what its holder must see to before the next step.

use super::project::Project;
use super::required;
use crate::error::Result;
use crate::git::Repo;
use crate::model::flow::Directions;
use crate::model::ids::{RoleName, TaskName};
use crate::model::message::Message;
use crate::model::rule::Rule;
use crate::model::settings::Before;
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::Role;
use crate::model::team::Worker;

#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) parent: Option<TaskName>,
    pub(crate) level: Option<String>,
    /// Each with what has become of it.
    pub(crate) subtasks: Vec<(TaskName, String)>,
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

fn standing(subtask: &Task, taker: Option<&Role>) -> String {
    match &subtask.ties().maker {
        _ if subtask.is_cancelled() => "cancelled".into(),
        _ if subtask.is_in() => if subtask.record().branch.is_some() { "landed" } else { "finished" }.into(),
        Some(maker) if taker.is_some_and(|taker| taker.name == *maker) => {
            format!("waits until {maker} hands this task on")
        }
        _ => "goes out in this task's place when you hand it on".into(),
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
        let taker = chain.taker_of_subtasks(&role.name, state.owed(&role.name, task.key()));
        let mut outline = Self {
            parent: task.parent().map(|parent| parent.name.clone()),
            subtasks: subtasks.iter().map(|subtask| (subtask.name().clone(), standing(subtask, taker))).collect(),
            ..Self::default()
        };
        let goes_down = chain.goes_down(role, directions);
        // With role branches a claim prints what it always has, and the rules name what is missing.
        if project.team.has_task_branches() && task.card().is_some() {
            let lineage = &task.record().lineage;
            outline.level = settings.level_of(lineage).map(String::from);
            let is_whole = subtasks.iter().all(Task::is_cancelled);
            let is_required = is_whole
                && outline.level.is_some()
                && !task.is_at_home_with(&role.name)
                && settings.is_on(Rule::Traceable);
            // What has come back from a landing or a merge needs one worker to mend it.
            let is_new_work = project.store.failed_to_land(task)?.is_none();
            if let Some(taker) = taker
                && (is_required || (taker.is_pool() && is_new_work))
                && goes_down
                && project.store.has_waiting_lane()
                && !project.is_host()
            {
                let level = if is_required { settings.lineage.get(lineage.len() + 1).cloned() } else { None };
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
