//! Starting one worker's agent in its pane, in place of any that runs there.

use std::env;

use super::sink::Sink;
use super::workspace::OpenWorkspace;
use super::{environment, programs, survivors, swarm, transact};
use crate::agents::launch::{Launch, Places};
use crate::agents::tmux::{AGENT_VARIABLE, Tmux};
use crate::agents::wiring::GEMINI_SETTINGS;
use crate::agents::wiring::grok::GROK_HOOKS;
use crate::error::{Result, tolerate};
use crate::git::{Repo, hooks};
use crate::model::event::{Event, EventKind};
use crate::model::profile::Hooks;
use crate::model::team::{Actor, Worker};
use crate::store::config;
use crate::store::panes::{Stamp, Started};
use crate::views::identity::SUBAGENT_WORKTREES;
use crate::views::project::Project;
use crate::views::{fresh, panes, prompts};

/// Before an agent that has had its one task is replaced: sets its worktree to the trunk. A client shows its model the
/// files, the instructions and the last commits that it finds at its start.
pub(crate) fn clear_last_task(project: &Project, worker: &Worker, sink: Sink) {
    let clear = || {
        if !project.team.has_task_branches() || !fresh::has_had_its_task(project, &project.store.read_state()?, worker)
        {
            return Ok(());
        }
        OpenWorkspace::open(project, worker, sink)?.return_to_trunk()
    };
    tolerate(clear(), "set a worktree to the trunk, which its next claim tries again");
}

/// Call it under the lock of the panes. `path` is the PATH that the agent inherits. Returns the pane's id.
pub(crate) fn start_agent(project: &Project, tmux: &Tmux, worker: &Worker, path: Option<String>) -> Result<String> {
    let store = &project.store;
    let own = project.settings.role(&worker.role.name);
    let repo = Repo::at(&worker.workspace.path);
    let checkout = repo.checkout()?;
    let profile = panes::profile(project, worker);
    let gemini_settings_tracked = profile.hooks == Some(Hooks::Gemini) && swarm::tracks_gemini_settings(&repo)?;
    checkout.exclude(match profile.hooks {
        Some(Hooks::Claude) => Some(SUBAGENT_WORKTREES),
        Some(Hooks::Gemini) if !gemini_settings_tracked => Some(GEMINI_SETTINGS),
        Some(Hooks::Grok) => Some(GROK_HOOKS),
        _ => None,
    })?;
    let launch = Launch {
        role: &worker.role.name,
        git_hooks: hooks::keep_on(&checkout, &store.hooks_config(worker))?,
        gemini_settings_tracked,
        prompt: prompts::first(project, worker, &profile)?,
        profile,
        model: own.model.as_deref(),
        args: &own.args,
        inherited_path: path.as_deref().unwrap_or_default(),
        env: &environment::of(project, Actor::Worker(worker), &worker.workspace.path)?,
        permissions: own.permissions,
        places: Places {
            root: project.root().to_owned(),
            worktree: worker.workspace.path.clone(),
            git_dir: checkout.git_dir,
            git_common_dir: checkout.common,
            state: store.state_dir(),
            session: store.session_dir(worker),
            helpers: store.bin_dir(),
            scripts: [&worker.workspace.path, project.root()]
                .map(|top| top.join(config::SCRIPTS))
                .into_iter()
                .find(|folder| folder.is_dir()),
            hook_program: programs::path("swarm_hook"),
        },
    };
    let recipe = Some(fresh::recipe(project, worker)?);
    let prepared = launch.prepare()?;
    store.set_stamp(worker, Stamp::Replaced, project.now().checked_add(fresh::MAX_REPLACEMENT).unwrap_or_default())?;
    // An agent that restarts itself would not live to see its successor start.
    if env::var_os(AGENT_VARIABLE).is_none_or(|caller| caller != launch.places.session) {
        survivors::end(&survivors::agents(store, |name| name == worker.name.as_str())?);
    }
    let at = project.now();
    let after_task = store.read_state()?.of(worker).stints.last_task_ended();
    let pane = tmux.start(project.root(), worker.name.as_str(), &worker.role.agent, &prepared.script)?;
    store.set_stamp(worker, Stamp::Replaced, project.now())?;
    let [server, agent] = tmux.processes(&pane)?;
    let processes = server.zip(agent).map(|(server, agent)| store.processes(server, agent));
    store.mark_started(worker, &Started { at, unguarded: prepared.unguarded, processes, recipe, after_task, path })?;
    transact::log(project, [Event::new(EventKind::AgentStarted, &worker.name).detail(&worker.role.agent)])?;
    Ok(pane)
}

/// The same for the daemon, which passes on the PATH with which the worker's last agent was started.
pub(crate) fn start_again(project: &Project, tmux: &Tmux, worker: &Worker) -> Result<()> {
    let path = project.store.started(worker).and_then(|started| started.path).or_else(|| env::var("PATH").ok());
    start_agent(project, tmux, worker, path).map(drop)
}
