//! Changing which workers a host has, which `join` and `leave` both do. The host's daemon must not run meanwhile.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::host_side::{AgentReports, HostSide};
use super::obey;
use crate::error::{Cause, Error, Result};
use crate::model::hosts::Membership;
use crate::model::team::{Actor, Worker};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, metering, pool, transact};
use crate::views::panes;
use crate::views::project::Project;

/// How long the hub may leave a message without a receipt.
const PATIENCE: Duration = Duration::from_secs(20);

/// A term after this one, and after any that a lost membership of this clone can have had.
pub(crate) fn next(last: u64, now: jiff::Timestamp) -> u64 {
    (last + 1).max(now.as_millisecond().unsigned_abs())
}

/// Ends the agents of workers that the host will no longer have, and saves what they have done.
pub(crate) fn release(project: &Project, workers: &[&Worker], say: Sink) -> Result<()> {
    for worker in workers {
        let pane = if project.store.is_up() { panes::tmux(&project.store).pane(worker.name.as_str())? } else { None };
        pool::retire(project, worker, pane.as_ref())?;
        if let Some(mail) = project.mailroom().claim(worker)?.items.first() {
            let saved = checkpoint::create(project, Actor::Worker(worker), "before handing its task back")?;
            say(&format!("What {} had done for {} is saved here as {saved}", worker.name, mail.message.subject()));
        }
        transact::change(project, |tx| obey::take_away(tx, worker))?;
    }
    metering::catch_up(project, say);
    Ok(())
}

/// Stores the membership, and returns the project as it then is.
pub(crate) fn begin(project: &Project, membership: Membership) -> Result<Project> {
    transact::change(project, |tx| {
        tx.change_membership(|stored| *stored = Membership { letters: stored.letters, ..membership })
    })?;
    Project::open(project.root())
}

/// Returns once the hub has all the host's letters, and has taken over its present term. It fails with a refusal if the
/// hub has said no or was never asked, and otherwise the hub may still take it over.
pub(crate) fn confirm(project: &Project) -> Result<()> {
    let (ring, rings) = mpsc::channel();
    let ring = move || {
        let _nobody_listens = ring.send(());
    };
    let unasked = |error: Error| Error { cause: Cause::Refused(error.message()), ..error };
    let mut side = HostSide::connect(project, ring).map_err(unasked)?;
    let mut progress = (usize::MAX, Instant::now());
    loop {
        match side.round(project, &AgentReports::new()) {
            Ok(true) => return side.sign_off(project),
            Ok(false) => {}
            Err(error) => return Err(if side.has_posted() { error } else { unasked(error) }),
        }
        if let Some(trouble) = side.trouble() {
            return Err(Error::refused(trouble));
        }
        let waiting = project.store.letter_files()?.len();
        if waiting < progress.0 {
            progress = (waiting, Instant::now());
        } else if progress.1.elapsed() > PATIENCE {
            return Err(Error::unreachable("the hub does not answer").hint("See that `swarmctl up` runs at the hub."));
        }
        let _rung_or_timed_out = rings.recv_timeout(Duration::from_millis(200));
    }
}
