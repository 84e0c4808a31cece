//! Starting and stopping the agents and the daemon.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::daemon::control;
use super::{change, programs};
use crate::agents::client::{Client, Look, Sight};
use crate::agents::launch::{Launch, Places};
use crate::agents::tmux::{self, Tmux};
use crate::agents::wiring::{self, GEMINI_SETTINGS};
use crate::error::{Error, Result};
use crate::format::packs;
use crate::format::roster::Seat;
use crate::git::{Repo, hooks};
use crate::model::ids::{OPERATOR, RoleName};
use crate::model::profile::{Hooks, Profile};
use crate::store::journal::Event;
use crate::store::panes::Started;
use crate::store::{Store, sources};
use crate::text;
use crate::views::{Project, panes};

/// How long a client is given to draw its input box. The big ones take seconds each, and they start all at once.
const START_LIMIT: Duration = Duration::from_secs(30);
/// The same for a client with no hooks, whose box we may not know at all.
const PLAIN_START_LIMIT: Duration = Duration::from_secs(5);
/// How long after that it is given to run our start hook.
const HOOK_LIMIT: Duration = Duration::from_secs(4);

/// As many as tmux keeps.
const SAVED_ROWS: usize = 20_000;

/// How one role's agent stands after `up` or `restart`.
pub(crate) struct Agent {
    pub(crate) role: RoleName,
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
    start(project, &Vec::from_iter(project.roster.seats()), false)
}

/// Starts the role's agent afresh. Its task stays claimed, and it finds it with `ready_for_next`.
pub(crate) fn restart(project: &Project, seat: &Seat) -> Result<Up> {
    if !project.store.is_up() {
        return Err(tmux::not_running());
    }
    start(project, &[seat], true)
}

fn start(project: &Project, seats: &[&Seat], afresh: bool) -> Result<Up> {
    let (store, tmux) = (&project.store, panes::tmux(&project.store));
    store.refuse_beside_swarmforge()?;
    tmux.check_version()?;
    if !store.bin_dir().is_dir() {
        return Err(Error::failed("this project has no helpers or hooks installed")
            .hint("Run `swarmctl init`, then `swarmctl up`."));
    }
    let lock = store.lock_panes()?;
    programs::mend_shims(project, false)?;
    let panes = tmux.panes()?;
    let running =
        |seat: &Seat| panes.iter().find(|pane| pane.role == seat.role.as_str() && pane.gone.is_none() && !afresh);
    let launched: Vec<_> = seats
        .iter()
        .map(|seat| running(seat).map_or_else(|| launch(project, &tmux, seat), |pane| Ok(pane.id.clone())))
        .collect();
    if launched.iter().any(Result::is_ok) {
        store.mark_up(tmux.socket())?;
        control::start(store)?;
    }
    drop(lock);

    let began = Instant::now();
    let agents = std::thread::scope(|scope| {
        let greet = |(seat, pane): (&&Seat, Result<String>)| {
            let was_running = running(seat).is_some();
            let look =
                pane.and_then(|pane| await_start(project, &tmux, seat, &pane, Some(began).filter(|_| !was_running)));
            Agent {
                role: seat.role.clone(),
                client: seat.agent.clone(),
                was_running,
                look,
                unguarded: panes::unguarded(project, &seat.role),
            }
        };
        let threads: Vec<_> = seats.iter().zip(launched).map(|started| scope.spawn(move || greet(started))).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    Ok(Up { agents, daemon_runs: store.daemon_is_running() })
}

/// Returns the pane's id.
fn launch(project: &Project, tmux: &Tmux, seat: &Seat) -> Result<String> {
    let (store, own, repo) = (&project.store, project.settings.role(&seat.role), Repo::at(&seat.path));
    let (checkout, profile) = (repo.checkout()?, panes::profile(project, seat));
    let launch = Launch {
        role: &seat.role,
        git_hooks: hooks::keep_on(&checkout, &store.session_dir(&seat.role).join("hooks.gitconfig"))?,
        gemini_settings_tracked: profile.hooks == Some(Hooks::Gemini) && tracks_gemini_settings(&repo)?,
        prompt: prompt(project, seat, &profile)?,
        profile,
        args: &own.args,
        env: &own.env,
        permissions: own.permissions,
        places: Places {
            root: project.root().to_owned(),
            worktree: seat.path.clone(),
            git_dir: checkout.git_dir,
            git_common_dir: checkout.common,
            state: store.state_dir(),
            session: store.session_dir(&seat.role),
            helpers: store.bin_dir(),
            hook_program: programs::path("swarm_hook"),
        },
    };
    let (prepared, at) = (launch.prepare()?, Timestamp::now());
    let pane = tmux.start(project.root(), seat.role.as_str(), &seat.agent, &prepared.script)?;
    store.mark_started(&seat.role, &Started { at, unguarded: prepared.unguarded })?;
    change(project, |tx| {
        tx.log(Event::new("agent_started", &seat.role).detail(&seat.agent));
        Ok(pane)
    })
}

fn tracks_gemini_settings(repo: &Repo) -> Result<bool> {
    Ok(repo.head()?.map(|head| repo.version(&head, GEMINI_SETTINGS)).transpose()?.flatten().is_some())
}

/// The texts are passed whole: they may be in no commit yet, and a client asks before it reads outside its worktree.
fn prompt(project: &Project, seat: &Seat, profile: &Profile) -> Result<String> {
    let (store, role) = (&project.store, &seat.role);
    let constitution = store.source(sources::CONSTITUTION)?.unwrap_or_else(|| packs::CONSTITUTION.into());
    let duties = store.source(&sources::prompt(role.as_str()))?.unwrap_or_else(|| packs::prompt(role.as_str()));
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
fn await_start(project: &Project, tmux: &Tmux, seat: &Seat, pane: &str, began: Option<Instant>) -> Result<Look> {
    let client = Client::new(&panes::profile(project, seat));
    let has_hooks = project.store.started(&seat.role).is_some_and(|started| started.unguarded.is_none());
    let mut shown_at = None;
    loop {
        let mut look = client.look(tmux, pane)?;
        if let Sight::Gone(_) = look.sight {
            // tmux scrolls a dead pane, which takes a short complaint off the screen.
            let said = panes::last_lines(project, seat, 8).unwrap_or_default();
            look.last_words = said.lines().filter(|row| !row.starts_with("Pane is dead")).map(String::from).collect();
        }
        let is_settled = match look.sight {
            Sight::Gone(_) | Sight::Dialog => true,
            Sight::Unknown => false,
            _ => {
                !has_hooks
                    || panes::unguarded(project, &seat.role).is_none()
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

/// Becomes a tmux client, and so returns only on failure.
pub(crate) fn attach(project: &Project, seat: Option<&Seat>, has_terminal: bool) -> Error {
    let tmux = panes::tmux(&project.store);
    let lacks = |seat: &Seat| Error::failed(format!("{} has no pane", seat.role)).hint("Start it with `swarmctl up`.");
    let pane = tmux.is_running().and_then(|running| match running {
        true => seat.map(|seat| tmux.pane(seat.role.as_str())?.ok_or_else(|| lacks(seat))).transpose(),
        false => Err(tmux::not_running()),
    });
    match pane {
        Ok(pane) if has_terminal => tmux.attach(pane.as_ref()),
        Ok(_) => Error::failed("attaching needs a terminal")
            .hint("Run it in one, or follow the swarm with `swarmctl status`."),
        Err(error) => error,
    }
}

/// Stops the daemon and every agent. Queues and worktrees stay as they are. Returns whether anything was running.
/// `project` is `None` when the roster cannot be read, which must not keep a swarm from being stopped.
pub(crate) fn down(store: &Store, project: Option<&Project>) -> Result<bool> {
    let tmux = panes::tmux(store);
    if !(tmux.is_running()? || store.is_up() || store.daemon_is_running() || store.daemon_is_dead()) {
        return Ok(false);
    }
    let _lock = store.lock_panes()?;
    let had_daemon = control::stop(store)?;
    if let Some(project) = project.filter(|_| store.is_up()) {
        for seat in project.roster.seats().iter().filter(|seat| store.was_started(&seat.role)) {
            save_pane(project, seat);
            if tracks_gemini_settings(&Repo::at(&seat.path)).is_ok_and(|tracked| !tracked) {
                wiring::remove(&seat.path)?;
            }
        }
        // A full disk is a reason to stop a swarm, and no reason not to.
        let _ = change(project, |tx| {
            tx.log(Event::new("swarm_stopped", OPERATOR));
            Ok(())
        });
    }
    store.mark_down()?;
    // Last, since this process may be in one of the panes.
    Ok(tmux.stop()? || had_daemon)
}

/// Keeps the role's pane as `sessions/ROLE/pane.txt`, where it can be had. Nothing depends on it.
pub(crate) fn save_pane(project: &Project, seat: &Seat) {
    let scrollback = || panes::last_lines(project, seat, SAVED_ROWS);
    if let Some(text) = std::env::var("SWARMFORGE_PANE_STUB").ok().or_else(scrollback) {
        let _ = project.store.keep_pane(&seat.role, &text);
    }
}
