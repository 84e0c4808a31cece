//! `swarmctl up` and `restart`: start agents, and see what each comes to.

use std::env;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::agents::client::{Client, Look, Sight};
use crate::agents::tmux;
use crate::agents::tmux::AGENT_VARIABLE;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::git::hooks::Mode;
use crate::model::ids::WorkerName;
use crate::model::team::Worker;
use crate::ops::sink::Sink;
use crate::ops::worktrees;
use crate::ops::{daemon_control, launch, programs};
use crate::ops::{setup, survivors, transact};
use crate::store::files;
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
pub(crate) fn up(project: &Project, say: Sink) -> Result<Up> {
    if project.membership.as_ref().is_some_and(|own| own.workers.is_empty()) {
        return Err(
            Error::refused("this host has left its hub").hint("Come back with `swarmctl join --workers ROLE=N`.")
        );
    }
    let mut workers = Vec::new();
    for worker in project.team.workers().iter().filter(|worker| worker.is_here()) {
        if !worker.is_surplus || !project.mailroom().claim(worker)?.is_empty() {
            workers.push(worker);
        }
    }
    start(project, &workers, IfRunning::Keep, say)
}

/// Starts the role's agent afresh. Its task stays claimed, and it finds it with `ready_for_next`.
pub(crate) fn restart(project: &Project, worker: &Worker, say: Sink) -> Result<Up> {
    let worker = project.team.at_hand(worker);
    if let Some(host) = worker.host() {
        transact::change(project, |tx| {
            tx.state.of_mut(worker).remote.restart = Some(tx.now);
            Ok(())
        })?;
        say(&format!("NOTICE: {host} restarts the agent of {} when it gets its next orders.", worker.name));
        return Ok(Up { agents: Vec::new(), daemon_runs: project.store.daemon_is_running() });
    }
    if !project.store.is_up() {
        return Err(tmux::not_running());
    }
    start(project, &[worker.require_here()?], IfRunning::Replace, say)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IfRunning {
    Keep,
    Replace,
}

fn start(project: &Project, workers: &[&Worker], if_running: IfRunning, say: Sink) -> Result<Up> {
    let store = &project.store;
    let tmux = panes::tmux(store);
    store.refuse_beside_swarmforge()?;
    tmux.check_version()?;
    if !store.bin_dir().is_dir() {
        return Err(Error::failed("this project has no helpers or hooks installed")
            .hint("Run `swarmctl init`, then `swarmctl up`."));
    }
    for worker in workers.iter().filter(|worker| !worker.is_first() && Checkout::at(&worker.workspace.path).is_none()) {
        add_to_pool(project, worker, say)?;
    }
    for worker in workers.iter().filter(|worker| setup::is_pending(project, worker)) {
        // The agent's task may be what mends it.
        if let Err(error) = setup::catch_up(project, worker, say) {
            say(&format!("WARNING {error}"));
        }
    }
    let lock = store.lock_panes()?;
    survivors::reclaim(store, &tmux, say)?;
    // One agent's variables are not for another.
    if env::var_os(AGENT_VARIABLE).is_none() {
        mention_virtualenv(project, workers, say);
        if tmux.is_running()? {
            tmux.take_environment()?;
        }
    }
    programs::shims(project, Mode::Mend)?;
    let kept = if if_running == IfRunning::Keep { tmux.panes()? } else { Vec::new() };
    let running = |worker: &Worker| kept.iter().find(|pane| pane.role == worker.name.as_str() && pane.gone.is_none());
    let start_agent = |worker| {
        launch::clear_last_task(project, worker, say);
        launch::start_agent(project, &tmux, worker, env::var("PATH").ok())
    };
    let launched: Vec<_> = workers
        .iter()
        .map(|worker| running(worker).map_or_else(|| start_agent(worker), |pane| Ok(pane.id.clone())))
        .collect();
    // A hub may have all its workers on hosts.
    if launched.is_empty() || launched.iter().any(Result::is_ok) {
        store.mark_up(tmux.socket())?;
        daemon_control::start(store)?;
    }
    drop(lock);

    let began = Instant::now();
    let agents = std::thread::scope(|scope| {
        let greet = |(worker, pane): (&&Worker, Result<String>)| {
            let was_running = running(worker).is_some();
            let look = pane.and_then(|pane| await_start(project, worker, &pane, (!was_running).then_some(began)));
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

fn add_to_pool(project: &Project, worker: &Worker, say: Sink) -> Result<()> {
    worktrees::create(project, worker, say)?;
    say(&worktrees::created(project, worker));
    if let Err(error) = setup::prepare(project, worker, say) {
        say(&format!("WARNING {error}"));
    }
    worktrees::furnish(project, &worker.workspace.path)
}

/// With an editable install, agents that share the operator's virtualenv would all test the main checkout's code.
fn mention_virtualenv(project: &Project, workers: &[&Worker], say: Sink) {
    for name in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let inherits = |worker: &&Worker| {
            worker.workspace.path != project.root() && !project.settings.role(&worker.role.name).env.contains_key(name)
        };
        if let Some(folder) = env::var_os(name).map(|folder| files::canonical(Path::new(&folder)))
            && folder.starts_with(project.root())
            && workers.iter().any(inherits)
        {
            say(&format!(
                "NOTICE: the agents inherit {name}={}, so their tests may import the main checkout's code. Deactivate it \
                 and run `swarmctl restart ROLE`, and let `setup` make one in each worktree.",
                folder.display()
            ));
        }
    }
}

/// Looks until the client shows what it has come to. `began` is `None` for one that was running already.
fn await_start(project: &Project, worker: &Worker, pane: &str, began: Option<Instant>) -> Result<Look> {
    let client = Client::new(&panes::profile(project, worker));
    let has_hooks = project.store.started(worker).is_some_and(|started| started.unguarded.is_none());
    let mut shown_at = None;
    loop {
        let look = panes::look(project, worker, &client, pane)?;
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
