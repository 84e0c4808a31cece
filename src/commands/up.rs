//! `swarmctl up` and `restart`: start agents, and see what each comes to.

use std::time::{Duration, Instant};

use crate::agents::client::{Client, Look, Sight};
use crate::agents::launch::{Launch, Places};
use crate::agents::tmux::{self, Tmux};
use crate::error::{Error, Result};
use crate::format::packs;
use crate::git::Repo;
use crate::git::hooks::{self, Mode};
use crate::model::event::{Event, EventKind};
use crate::model::ids::WorkerName;
use crate::model::profile::{Hooks, Profile};
use crate::model::team::Worker;
use crate::ops::{daemon_control, programs, swarm, transact};
use crate::store::config;
use crate::store::panes::Started;
use crate::text;
use crate::views::panes;
use crate::views::project::Project;

/// How long a client is given to draw its input box. The big ones take seconds each, and they start all at once.
const START_LIMIT: Duration = Duration::from_secs(30);
/// The same for a client with no hooks, whose box we may not know at all.
const PLAIN_START_LIMIT: Duration = Duration::from_secs(5);
/// How long after that it is given to run our start hook.
const HOOK_LIMIT: Duration = Duration::from_secs(4);

/// How one role's agent stands after `up` or `restart`.
pub(crate) struct Agent {
    pub(crate) worker: WorkerName,
    pub(crate) client: String,
    pub(crate) was_running: bool,
    pub(crate) look: Result<Look>,
    pub(crate) unguarded: Option<String>,
}

pub(crate) struct Up {
    pub(crate) agents: Vec<Agent>,
    pub(crate) daemon_runs: bool,
}

/// Starts every agent that is not running, then the daemon.
pub(crate) fn up(project: &Project) -> Result<Up> {
    start(project, &Vec::from_iter(project.team.workers()), IfRunning::Keep)
}

/// Starts the role's agent afresh. Its task stays claimed, and it finds it with `ready_for_next`.
pub(crate) fn restart(project: &Project, worker: &Worker) -> Result<Up> {
    if !project.store.is_up() {
        return Err(tmux::not_running());
    }
    start(project, &[worker], IfRunning::Replace)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfRunning {
    Keep,
    Replace,
}

fn start(project: &Project, workers: &[&Worker], if_running: IfRunning) -> Result<Up> {
    let store = &project.store;
    let tmux = panes::tmux(store);
    store.refuse_beside_swarmforge()?;
    tmux.check_version()?;
    if !store.bin_dir().is_dir() {
        return Err(Error::failed("this project has no helpers or hooks installed")
            .hint("Run `swarmctl init`, then `swarmctl up`."));
    }
    let lock = store.lock_panes()?;
    programs::shims(project, Mode::Mend)?;
    let kept = if if_running == IfRunning::Keep { tmux.panes()? } else { Vec::new() };
    let running = |worker: &Worker| kept.iter().find(|pane| pane.role == worker.name.as_str() && pane.gone.is_none());
    let launched: Vec<_> = workers
        .iter()
        .map(|worker| running(worker).map_or_else(|| launch(project, &tmux, worker), |pane| Ok(pane.id.clone())))
        .collect();
    if launched.iter().any(Result::is_ok) {
        store.mark_up(tmux.socket())?;
        daemon_control::start(store)?;
    }
    drop(lock);

    let began = Instant::now();
    let agents = std::thread::scope(|scope| {
        let greet = |(worker, pane): (&&Worker, Result<String>)| {
            let was_running = running(worker).is_some();
            let look =
                pane.and_then(|pane| await_start(project, &tmux, worker, &pane, (!was_running).then_some(began)));
            Agent {
                worker: worker.name.clone(),
                client: worker.role.agent.clone(),
                was_running,
                look,
                unguarded: panes::unguarded(project, worker),
            }
        };
        let threads: Vec<_> = workers.iter().zip(launched).map(|started| scope.spawn(move || greet(started))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    Ok(Up { agents, daemon_runs: store.daemon_is_running() })
}

/// Returns the pane's id.
fn launch(project: &Project, tmux: &Tmux, worker: &Worker) -> Result<String> {
    let store = &project.store;
    let own = project.settings.role(&worker.role.name);
    let repo = Repo::at(&worker.workspace.path);
    let checkout = repo.checkout()?;
    let profile = panes::profile(project, worker);
    let launch = Launch {
        role: &worker.role.name,
        git_hooks: hooks::keep_on(&checkout, &store.session_dir(worker).join("hooks.gitconfig"))?,
        gemini_settings_tracked: profile.hooks == Some(Hooks::Gemini) && swarm::tracks_gemini_settings(&repo)?,
        prompt: prompt(project, worker, &profile)?,
        profile,
        args: &own.args,
        env: &own.env,
        permissions: own.permissions,
        places: Places {
            root: project.root().to_owned(),
            worktree: worker.workspace.path.clone(),
            git_dir: checkout.git_dir,
            git_common_dir: checkout.common,
            state: store.state_dir(),
            session: store.session_dir(worker),
            helpers: store.bin_dir(),
            hook_program: programs::path("swarm_hook"),
        },
    };
    let prepared = launch.prepare()?;
    let at = project.now();
    let pane = tmux.start(project.root(), worker.name.as_str(), &worker.role.agent, &prepared.script)?;
    store.mark_started(worker, &Started { at, unguarded: prepared.unguarded })?;
    transact::log(project, [Event::new(EventKind::AgentStarted, &worker.name).detail(&worker.role.agent)])?;
    Ok(pane)
}

/// The texts are passed whole: they may be in no commit yet, and a client asks before it reads outside its worktree.
fn prompt(project: &Project, worker: &Worker, profile: &Profile) -> Result<String> {
    let store = &project.store;
    let role = &worker.role.name;
    let constitution =
        store.source(config::CONSTITUTION)?.unwrap_or_else(|| packs::constitution(project.settings.branches()).into());
    let duties = store
        .source(&config::prompt(role.as_str()))?
        .unwrap_or_else(|| packs::prompt(role.as_str(), project.settings.branches()));
    let introduction = format!("You are the {role} of this team. Your constitution and your role follow.");
    let parts = [
        Some(introduction),
        Some(constitution),
        Some(duties),
        profile.advice.clone(),
        Some("Begin now: run ready_for_next.sh.".into()),
    ];
    Ok(text::join(parts.iter().flatten().map(|part| part.trim()), "\n\n"))
}

/// Looks until the client shows what it has come to. `began` is `None` for one that was running already.
fn await_start(project: &Project, tmux: &Tmux, worker: &Worker, pane: &str, began: Option<Instant>) -> Result<Look> {
    let client = Client::new(&panes::profile(project, worker));
    let has_hooks = project.store.started(worker).is_some_and(|started| started.unguarded.is_none());
    let mut shown_at = None;
    loop {
        let mut look = client.look(tmux, pane)?;
        if let Sight::Gone(_) = look.sight {
            // tmux scrolls a dead pane, which takes a short complaint off the screen.
            let said = panes::last_lines(project, worker, 8).unwrap_or_default();
            look.last_words = said.lines().filter(|row| !row.starts_with("Pane is dead")).map(String::from).collect();
        }
        let is_settled = match look.sight {
            Sight::Gone(_) | Sight::Dialog => true,
            Sight::Unknown => false,
            _ => {
                !has_hooks
                    || panes::unguarded(project, worker).is_none()
                    || shown_at.get_or_insert_with(Instant::now).elapsed() > HOOK_LIMIT
            }
        };
        if is_settled
            || began.is_none_or(|began| began.elapsed() > if has_hooks { START_LIMIT } else { PLAIN_START_LIMIT })
        {
            return Ok(look);
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
