//! Whether a worker's agent is to be replaced: after its task, or since what it was started with has changed.

use std::time::Duration;

use jiff::Timestamp;

use super::project::Project;
use super::{panes, prompts};
use crate::error::{Result, tolerate};
use crate::model::report::Ingredient;
use crate::model::settings::Session;
use crate::model::state::State;
use crate::model::team::Worker;
use crate::store::panes::{Hindrance, Recipe, Stamp};
use crate::{text, time};

/// How long it may take to end one agent and start the next.
pub(crate) const MAX_REPLACEMENT: Duration = Duration::from_secs(20);

/// Whether the worker's last agent was started for one task, and has had it.
pub(crate) fn has_had_its_task(project: &Project, state: &State, worker: &Worker) -> bool {
    let own = state.of(worker);
    let last_task = own.stints.last_task_ended();
    project.settings.role(&worker.role.name).session == Session::Task
        && own.claim.is_empty()
        && last_task.is_some()
        && project.store.started(worker).is_some_and(|started| started.after_task != last_task)
}

/// Whether it still runs, and the daemon is there to start a fresh one. Until then it claims nothing.
pub(crate) fn awaits_restart(project: &Project, state: &State, worker: &Worker) -> bool {
    let store = &project.store;
    has_had_its_task(project, state, worker)
        && store.is_up()
        && store.daemon_is_running()
        && !matches!(store.watch(worker).hindrance, Some((Hindrance::Dead, _)))
}

/// Whether a look at the pane since then may have fallen between one agent and the next.
pub(crate) fn is_being_replaced(project: &Project, worker: &Worker, since: Timestamp) -> bool {
    let until = project.store.stamp(worker, Stamp::Replaced);
    until.is_some_and(|until| until >= since && time::since(project.now(), until) <= MAX_REPLACEMENT)
}

/// What an agent would be started with now.
pub(crate) fn recipe(project: &Project, worker: &Worker) -> Result<Recipe> {
    let own = project.settings.role(&worker.role.name);
    let profile = panes::profile(project, worker);
    let arguments = (&profile.command, &profile.env, &own.args, &own.env, own.permissions.to_string());
    Ok(Recipe {
        prompt: text::digest(prompts::first(project, worker, &profile)?),
        model: own.model.clone(),
        arguments: text::digest(serde_json::json!(arguments).to_string()),
    })
}

/// What has changed since the worker's agent was started.
pub(crate) fn outdated(project: &Project, worker: &Worker) -> Vec<Ingredient> {
    let Some(then) = project.store.started(worker).and_then(|started| started.recipe) else { return Vec::new() };
    let Some(now) = tolerate(recipe(project, worker), "read a role's prompt") else { return Vec::new() };
    let compared = [
        (Ingredient::Prompt, then.prompt == now.prompt),
        (Ingredient::Model, then.model == now.model),
        (Ingredient::Arguments, then.arguments == now.arguments),
    ];
    compared.into_iter().filter(|(_, is_same)| !is_same).map(|(ingredient, _)| ingredient).collect()
}
