//! Threads that work in rounds, and the bell that starts a round.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::store::disk::Store;
use crate::views::project::Project;

/// Tells a thread to look again. Rings that come while it works count as one.
#[derive(Clone)]
pub(super) struct Bell(SyncSender<()>);

impl Bell {
    pub(super) fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (Self(sender), receiver)
    }

    pub(super) fn ring(&self) {
        // A full channel means that it has been rung already.
        let _rung = self.0.try_send(());
    }

    /// Runs `round` on a thread of its own: at each ring, and when the time that it last returned has passed.
    pub(super) fn spawn(project: &Project, mut round: impl FnMut() -> Result<Duration> + Send + 'static) -> Self {
        let (bell, rings) = Self::new();
        let mut log = Complaints::new(project);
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
pub(super) struct Complaints {
    store: Store,
    clock: Clock,
    last: Option<String>,
}

impl Complaints {
    pub(super) fn new(project: &Project) -> Self {
        Self { store: project.store.clone(), clock: project.clock, last: None }
    }

    pub(super) fn of<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let fault = outcome.as_ref().err().map(Error::message);
        if fault != self.last
            && let Some(fault) = &fault
        {
            self.store.log_daemon(&format!("error {fault}"), self.clock.now());
        }
        self.last = fault;
        outcome.ok()
    }
}
