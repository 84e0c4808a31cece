//! `handoffd`: deliver on file events, and keep the slower work on other threads.
//!
//! This thread only delivers. Another lists the panes for one watcher a worker, which wakes its agent, the notifier
//! tells the operator, the lander runs the landing queue, the follower asks GitHub, and the link talks to the other
//! machines. So a stuck pane, tmux, notify command, check or network holds up nothing else.
//!
//! Each works from the present state, which makes a lost or repeated signal harmless.

mod bell;
mod events;
mod follower;
mod hub;
mod lander;
mod link;
mod notifier;
mod reload;
mod restart;
mod upgrade;
mod wake;
mod watcher;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use bell::{Bell, Complaints};
use events::Events;
use follower::Follower;
use jiff::Timestamp;
use lander::Lander;
use link::Link;
use notifier::Notifier;
use reload::{SETTLE, reload};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use upgrade::OwnProgram;
use watcher::PaneWatcher;

use crate::agents::panes::Pane;
use crate::error::{Cause, Error, Result, tolerate};
use crate::model::ids::CommitId;
use crate::model::mail::Mail;
use crate::model::team::Role;
use crate::model::team::Worker;
use crate::ops::deliver::{self, Courier, Report};
use crate::ops::exchange::host_side::AgentReports;
use crate::ops::{daemon_control, metering};
use crate::views::host_attention;
use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::{exec, time};

/// A thread's rest after a round. A change that finds it idle is seen at once, and those of a busy team are taken together.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(250);

/// The latest value of something, for all threads.
struct Shared<T>(Mutex<Arc<T>>);

impl<T> Shared<T> {
    fn new(value: T) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Arc::new(value))))
    }

    fn get(&self) -> Arc<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, value: T) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(value);
    }
}

/// What a waiting card or a pool's mail can be moved by: any change of state, a merge into the trunk, and a hand edit.
#[derive(PartialEq)]
struct Occasion {
    journal: u64,
    trunk: Option<CommitId>,
    board: Option<Timestamp>,
}

impl Occasion {
    fn now(project: &Project) -> Result<Self> {
        let store = &project.store;
        Ok(Self { journal: store.journal_len(), trunk: project.trunk_commit()?, board: store.board_changed_at() })
    }
}

/// `seen` is how things stood at the last call.
fn deliver_mail(project: &Project, seen: &mut Option<Occasion>) -> Result<Report> {
    let mailroom = project.mailroom();
    let outbox = mailroom.outbox()?;
    let occasion = Some(Occasion::now(project)?);
    let may_move_more =
        occasion != *seen && (project.team.roles().any(Role::is_pool) || project.store.has_waiting_cards()?);
    *seen = occasion;
    if outbox.is_empty() && !may_move_more && project.unrecorded.is_none() && project.store.unfinished()?.is_empty() {
        deliver::pin(project, &mailroom.held()?);
        return Ok(Report::new());
    }
    // Our helpers rename whole files into place, but a script may write there directly.
    let is_fresh = |mail: &Mail| mail.modified.is_some_and(|at| time::since(at, project.now()) < SETTLE);
    if outbox.iter().any(|mail| deliver::recipients(project, mail).is_err() && is_fresh(mail)) {
        thread::sleep(SETTLE);
    }
    let report = deliver::pass(project, Courier::Daemon)?;
    for line in &report {
        project.log_daemon(line);
    }
    Ok(report)
}

/// One round of everything. Beside a running daemon it only delivers.
pub(crate) fn once(project: &Project) -> Result<Report> {
    project.store.refuse_beside_swarmforge()?;
    let duty = project.store.try_duty()?;
    let mut notifier = Notifier::new(project);
    let mut report = deliver_mail(project, &mut None)?;
    if duty.is_none() {
        return Ok(report);
    }
    let mut log = Complaints::new(project);
    if let Some(panes) = log.of(watcher::panes(project)).flatten() {
        thread::scope(|scope| {
            for worker in started(project) {
                let watch = || PaneWatcher::new(project, worker).only_round(project, &panes);
                scope.spawn(move || Complaints::new(project).of(watch()));
            }
        });
    }
    log.of(Follower::default().round(project));
    log.of(Lander::default().round(project));
    // What has just landed may be what a card waits for, and a pull request may have sent a task back.
    if project.lands_by_pull_request() || (project.settings.land.auto && project.store.has_waiting_cards()?) {
        report.extend(deliver_mail(project, &mut None)?);
    }
    metering::catch_up(project, &|line| project.log_daemon(line));
    log.of(notifier.only_round(project));
    Ok(report)
}

fn started(project: &Project) -> impl Iterator<Item = &Worker> {
    project.team.workers().iter().filter(|worker| project.store.was_started(worker))
}

/// Runs until it is signalled or asked to stop. Returns false at once if the project has a daemon already.
pub(crate) fn run(project: Project) -> Result<bool> {
    let store = project.store.clone();
    store.refuse_beside_swarmforge()?;
    let program = OwnProgram::now()?;
    let (bell, rings) = Bell::new();
    let signalled = on_signal(bell.clone())?;
    let Some(_lock) = store.become_daemon()? else { return Ok(false) };
    let _duty = store.take_duty()?;
    project.log_daemon(&format!("started pid {}", std::process::id()));

    let mut reading = Complaints::new(&project);
    let mut watching = Complaints::new(&project);
    let mut delivering = Complaints::new(&project);
    let current = Shared::new(project);
    let mut seen = None;
    let mut events = Events::new(bell);
    let notifier = start_notifier(current.clone());
    let watchers = start_watchers(current.clone(), notifier.clone());
    let mut landing = Lander::default();
    let lander = start_rounds(current.clone(), move |project| landing.round(project));
    let mut following = Follower::default();
    let follower = start_rounds(current.clone(), move |project| following.round(project));
    let link = Arc::new(Mutex::new(Link::default()));
    let linker = start_link(current.clone(), link.clone());
    while !signalled.load(Ordering::Relaxed) && !store.daemon_should_stop() {
        // A check that is under way would be left to run with nobody waiting for it.
        if program.is_replaced() && !store.queue_is_running() {
            current.get().log_daemon("restarting as the release that has been installed");
            return Err(program.restart(store.root()));
        }
        match reload(&current.get()) {
            // The pid file stays, so that the later release reports a dead daemon and offers to start its own.
            Err(error) if matches!(error.cause, Cause::NewerFormat { .. }) => {
                notifier::announce_end(&current.get(), &error);
                return Err(error);
            }
            reloaded => {
                reading.of(reloaded.map(|project| current.set(project)));
            }
        }
        let project = current.get();
        if project.settings.budget.day_tokens.is_some() {
            tolerate(store.keep_daemons_midnight(time::midnight(project.now())), "note when the day began");
        }
        // Watch first: whatever arrives after that rings, and whatever came before is found now.
        let is_watching = watching.of(events.watch(store.watched(project.worktrees()))).is_some();
        delivering.of(deliver_mail(&project, &mut seen));
        linker.ring();
        watchers.ring();
        lander.ring();
        follower.ring();
        notifier.ring();
        let pause = if is_watching { wake::rescan(&project.settings.timing) } else { Duration::from_millis(200) };
        let _rung_or_timed_out = rings.recv_timeout(pause);
    }
    // A round that hangs on a lost server must not keep the daemon from stopping.
    let has_signed_off = || link.try_lock().map(|mut link| link.sign_off(&current.get())).is_ok();
    daemon_control::within(Duration::from_secs(1), has_signed_off);
    current.get().log_daemon("stopped");
    store.clear_daemon()?;
    Ok(true)
}

fn on_signal(bell: Bell) -> Result<Arc<AtomicBool>> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]).map_err(|cause| {
        Error::failed(format!("could not listen for signals: {cause}")).hint("Run `handoffd` again.")
    })?;
    exec::leave_signals_to_caller(&[SIGTERM, SIGINT, SIGHUP]);
    let signalled = Arc::new(AtomicBool::new(false));
    let flag = signalled.clone();
    thread::spawn(move || {
        for _ in signals.forever() {
            flag.store(true, Ordering::Relaxed);
            bell.ring();
        }
    });
    Ok(signalled)
}

fn start_notifier(current: Arc<Shared<Project>>) -> Bell {
    let project = current.get();
    let mut notifier = Notifier::new(&project);
    let mut rested_at = Instant::now();
    Bell::spawn(&project, move || {
        // An overview runs git in every worktree. The pause lets a burst of mail go first, and count as one change.
        thread::sleep(rested_at.saturating_duration_since(Instant::now()).max(Duration::from_millis(200)));
        let began = Instant::now();
        let project = current.get();
        metering::catch_up(&project, &|line| project.log_daemon(line));
        notifier.round(&project)?;
        // In a large, busy team it would otherwise never pause, and take a core from the agents.
        rested_at = Instant::now() + (began.elapsed() * 9).min(Duration::from_secs(5));
        Ok(Duration::MAX)
    })
}

/// On a host another thread looks at the workers, since that runs git in every worktree and must not hold up their mail.
fn start_link(current: Arc<Shared<Project>>, link: Arc<Mutex<Link>>) -> Bell {
    let project = current.get();
    let agents = Shared::new(AgentReports::new());
    let observer = project.is_host().then(|| {
        let (current, agents) = (current.clone(), agents.clone());
        Bell::spawn(&project, move || {
            let project = current.get();
            let snapshot = Snapshot::take(&project)?;
            let overview = Overview::of(&project, &snapshot)?;
            agents.set(host_attention::reports(&project, &snapshot, overview.workers(), &overview.attention));
            Ok(project.settings.beat())
        })
    });
    let own_bell = link.lock().unwrap_or_else(PoisonError::into_inner).bell.clone();
    let bell = Bell::spawn(&project, move || {
        let _lives_as_long = &observer;
        link.lock().unwrap_or_else(PoisonError::into_inner).round(&current.get(), &agents.get())
    });
    own_bell.get_or_init(|| bell).clone()
}

/// A thread that does a round at each ring.
fn start_rounds(current: Arc<Shared<Project>>, mut round: impl FnMut(&Project) -> Result<()> + Send + 'static) -> Bell {
    Bell::spawn(&current.get(), move || {
        round(&current.get())?;
        thread::sleep(BETWEEN_ROUNDS);
        Ok(Duration::MAX)
    })
}

/// Lists the panes once for all watchers, since an idle daemon's cost is mostly the starting of tmux.
fn start_watchers(current: Arc<Shared<Project>>, notifier: Bell) -> Bell {
    let listing = Shared::new(Vec::new());
    let mut watchers = BTreeMap::new();
    Bell::spawn(&current.get(), move || {
        let project = current.get();
        let Some(panes) = watcher::panes(&project)? else {
            watchers.clear();
            return Ok(Duration::MAX);
        };
        listing.set(panes);
        for worker in started(&project) {
            let start = || start_watcher(worker, current.clone(), listing.clone(), notifier.clone());
            watchers.entry(worker.name.clone()).and_modify(|bell: &mut Bell| bell.ring()).or_insert_with(start);
        }
        thread::sleep(BETWEEN_ROUNDS);
        Ok(Duration::MAX)
    })
}

fn start_watcher(
    worker: &Worker,
    current: Arc<Shared<Project>>,
    listing: Arc<Shared<Vec<Pane>>>,
    notifier: Bell,
) -> Bell {
    let project = current.get();
    let mut watcher = PaneWatcher::new(&project, worker);
    Bell::spawn(&project, move || {
        let again_in = watcher.round(&current.get(), &listing.get())?;
        notifier.ring();
        Ok(again_in)
    })
}
