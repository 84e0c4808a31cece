//! `handoffd`: deliver on file events, and keep the slower work on other threads.
//!
//! This thread only delivers. A foreman lists the panes for one minder a role, which wakes its agent, and a herald
//! tells the operator. So a stuck pane, tmux or notifier holds up nothing else. Each works from the present state,
//! which makes a lost or repeated signal harmless.

pub(crate) mod control;
mod events;
mod notifier;
mod wake;
mod watcher;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::deliver::{self, Courier, Report};
use crate::error::{Error, Result};
use crate::store::{Store, files};
use crate::time;
use crate::views::{Project, mailbox};
use notifier::Notifier;
use watcher::PaneWatcher;

/// How long a file that looks cut short is given to be written to its end.
const SETTLE: Duration = Duration::from_millis(200);

/// Tells a thread to look again. Rings that come while it works count as one.
#[derive(Clone)]
struct Bell(SyncSender<()>);

impl Bell {
    fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (Self(sender), receiver)
    }

    fn ring(&self) {
        let _ = self.0.try_send(());
    }

    /// Runs `round` on a thread of its own: at each ring, and when the time that it last returned has passed.
    fn spawn(store: &Store, mut round: impl FnMut() -> Result<Duration> + Send + 'static) -> Self {
        let (bell, rings) = Self::new();
        let mut log = Complaints::new(store);
        thread::spawn(move || {
            loop {
                // A fault in one round must not end the thread while the daemon seems alive.
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut round));
                let outcome = outcome.unwrap_or_else(|_| Err(Error::failed("an internal fault; please report it")));
                if rings.recv_timeout(log.of(outcome).unwrap_or(Duration::from_secs(1)))
                    == Err(RecvTimeoutError::Disconnected)
                {
                    return;
                }
            }
        });
        bell
    }
}

/// Logs a fault once, however long it lasts.
struct Complaints {
    store: Store,
    last: Option<String>,
}

impl Complaints {
    fn new(store: &Store) -> Self {
        Self { store: store.clone(), last: None }
    }

    fn of<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let fault = outcome.as_ref().err().map(|error| error.message().clone());
        if let Some(fault) = fault.as_ref().filter(|_| fault != self.last) {
            self.store.log_daemon(&format!("error {fault}"));
        }
        self.last = fault;
        outcome.ok()
    }
}

/// The project as last read, for all threads.
#[derive(Clone)]
struct Current(Arc<Mutex<Arc<Project>>>);

impl Current {
    fn get(&self) -> Arc<Project> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone()
    }

    fn reload(&self) -> Result<()> {
        let mut project = Project::open(self.get().root())?;
        // Saving a file empties it first. Empty settings are valid, and must not become the last valid copy.
        if project.unrecorded.is_some() {
            thread::sleep(SETTLE);
            project = Project::open(project.root())?;
        }
        *self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Arc::new(project);
        Ok(())
    }
}

/// The slow rescan behind the file events.
fn rescan(project: &Project) -> Duration {
    project.settings.timing.rewake_after.clamp(Duration::from_millis(200), Duration::from_secs(5))
}

impl Report {
    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        let delivered = self.delivered.iter().map(|(name, role)| format!("delivered {name} to {role}"));
        let failed = self.failed.iter().map(|(name, why)| format!("failed {name}: {why}"));
        delivered.chain(self.held.iter().map(|name| format!("held {name}"))).chain(failed)
    }
}

fn deliver(project: &Project) -> Result<Report> {
    let outbox = mailbox::outbox(project)?;
    if outbox.is_empty() && project.unrecorded.is_none() && project.store.unfinished()?.is_empty() {
        deliver::pin(project, mailbox::held(project)?.iter());
        return Ok(Report::default());
    }
    // Our helpers rename whole files into place, but a script may write there directly.
    let is_fresh = |path| files::modified(path).is_some_and(|at| time::since(at, Timestamp::now()) < SETTLE);
    if outbox.iter().any(|mail| deliver::recipients(project, mail).is_err() && is_fresh(&mail.path)) {
        thread::sleep(SETTLE);
    }
    let report = deliver::pass(project, Courier::Daemon)?;
    report.lines().for_each(|line| project.store.log_daemon(&line));
    Ok(report)
}

/// One round of everything. Beside a running daemon it only delivers.
pub(crate) fn once(project: &Project) -> Result<Report> {
    project.store.refuse_beside_swarmforge()?;
    let duty = project.store.take_duty(false)?;
    let mut notifier = Notifier::new(project);
    let report = deliver(project)?;
    if duty.is_some() {
        let mut log = Complaints::new(&project.store);
        if let Some(panes) = log.of(watcher::panes(project)).flatten() {
            thread::scope(|scope| {
                for seat in project.roster.seats().iter().filter(|seat| project.store.was_started(&seat.role)) {
                    let mind = || PaneWatcher::new(project, &seat.role).only_round(project, &panes);
                    scope.spawn(move || Complaints::new(&project.store).of(mind()));
                }
            });
        }
        if notifier::may_have_work(project) {
            log.of(notifier.round(project, true));
        }
    }
    Ok(report)
}

/// Runs until it is signalled or asked to stop. Returns false at once if the project has a daemon already.
pub(crate) fn run(project: Project) -> Result<bool> {
    let store = project.store.clone();
    store.refuse_beside_swarmforge()?;
    let (bell, rings) = Bell::new();
    let signalled = on_signal(bell.clone())?;
    let Some(_lock) = store.become_daemon()? else { return Ok(false) };
    let _duty = store.take_duty(true)?;
    store.log_daemon(&format!("started pid {}", std::process::id()));

    let current = Current(Arc::new(Mutex::new(Arc::new(project))));
    let mut events = events::Events::new(bell);
    let notifier = start_notifier(&current);
    let foreman = start_foreman(&current, notifier.clone());
    let [mut reading, mut watching, mut delivering] = [(); 3].map(|()| Complaints::new(&store));
    while !signalled.load(Ordering::Relaxed) && !store.daemon_should_stop() {
        reading.of(current.reload());
        let project = current.get();
        // Watch first: whatever arrives after that rings, and whatever came before is found now.
        let is_watching = watching.of(events.watch(store.watched(project.worktrees()))).is_some();
        delivering.of(deliver(&project));
        foreman.ring();
        notifier.ring();
        let _ = rings.recv_timeout(if is_watching { rescan(&project) } else { Duration::from_millis(200) });
    }
    store.log_daemon("stopped");
    store.clear_daemon().map(|()| true)
}

fn on_signal(bell: Bell) -> Result<Arc<AtomicBool>> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]).map_err(|cause| {
        Error::failed(format!("could not listen for signals: {cause}")).hint("Run `handoffd` again.")
    })?;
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

fn start_notifier(current: &Current) -> Bell {
    let (current, project) = (current.clone(), current.get());
    let mut notifier = Notifier::new(&project);
    Bell::spawn(&project.store, move || {
        // An overview runs git in every worktree. The pause lets a burst of mail go first, and count as one change.
        thread::sleep(Duration::from_millis(200));
        notifier.round(&current.get(), false).map(|()| Duration::MAX)
    })
}

/// Lists the panes once for all minders, since an idle daemon's cost is mostly the starting of tmux.
fn start_foreman(current: &Current, notifier: Bell) -> Bell {
    let (current, store) = (current.clone(), current.get().store.clone());
    let (listing, mut watchers) = (Arc::new(Mutex::new(Arc::new(Vec::new()))), BTreeMap::new());
    Bell::spawn(&store, move || {
        let project = current.get();
        let Some(panes) = watcher::panes(&project)? else {
            watchers.clear();
            return Ok(Duration::MAX);
        };
        *listing.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Arc::new(panes);
        for role in project.roster.seats().iter().map(|seat| &seat.role).filter(|role| project.store.was_started(role))
        {
            let start = || {
                let (current, listing, notifier) = (current.clone(), listing.clone(), notifier.clone());
                let mut watcher = PaneWatcher::new(&project, role);
                Bell::spawn(&project.store, move || {
                    let panes = listing.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone();
                    watcher.round(&current.get(), &panes).inspect(|_| notifier.ring())
                })
            };
            watchers.entry(role.clone()).and_modify(|bell: &mut Bell| bell.ring()).or_insert_with(start);
        }
        thread::sleep(Duration::from_millis(50));
        Ok(Duration::MAX)
    })
}
