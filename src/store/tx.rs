//! A transaction: the one way to change mail, tasks and the live state. It reads its own writes, and its commit makes all
//! of them happen or none.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::disk::Store;
use super::locks::HeldLock;
use super::mailroom::read::Mailroom;
use super::migrations::{FIRST_FORMAT, MIGRATIONS};
use super::steps::Step;
use super::unsaved::Planned;
use super::{files, plan};
use crate::clock::Clock;
use crate::error::Error;
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::flow::Chain;
use crate::model::ids::{RoleName, TaskRef, UnknownFields};
use crate::model::notice::{Alert, AlertKind, Notice};
use crate::model::state::State;
use crate::model::team::Worker;
use crate::time;

/// The right to change a project. No child process may start while it is held, so gather git's facts first.
pub(crate) struct Lock<'p> {
    store: &'p Store,
    chain: Chain<'p>,
    clock: Clock,
    _held: HeldLock,
    /// Steps of earlier transactions that this process may not carry out.
    left: Vec<Step>,
}

impl<'p> Lock<'p> {
    /// Takes the lock, and finishes whatever an earlier process left half done.
    pub(crate) fn take(store: &'p Store, chain: Chain<'p>, clock: Clock) -> Result<Self> {
        store.refuse_beside_swarmforge()?;
        let held = store.lock()?;
        // A later release may have raised the format while this process waited.
        store.check_format()?;
        let left = store.recover()?;
        Ok(Self { store, chain, clock, _held: held, left })
    }

    /// Fails with the cause, if some step of an earlier transaction cannot be carried out.
    pub(crate) fn require_finished(&self) -> Result<()> {
        let Some(step) = self.left.first() else { return Ok(()) };
        if step.paths().iter().all(|path| plan::worktree_of(&self.store.root().join(path)).is_dir()) {
            step.run(self.store.root())?;
        }
        let path = step.paths().pop().unwrap_or(self.store.root()).display();
        Err(Error::failed(format!("its change to {path} is in a worktree that cannot be reached from here"))
            .hint("Run `swarmctl doctor --fix` again, outside any sandbox."))
    }

    pub(crate) fn begin(&mut self) -> Result<Tx<'_>> {
        let state = self.store.read_state()?;
        Ok(Tx {
            store: self.store.clone(),
            chain: self.chain,
            now: self.clock.now(),
            stored_state: state.clone(),
            state,
            events: Vec::new(),
            left: &mut self.left,
        })
    }

    /// One transaction, committed if `change` succeeds.
    pub(crate) fn change<T>(&mut self, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut tx = self.begin()?;
        let outcome = change(&mut tx)?;
        tx.commit()?;
        Ok(outcome)
    }
}

/// Dropping one changes nothing.
pub(crate) struct Tx<'l> {
    /// The files as they will be.
    pub(super) store: Store,
    pub(crate) chain: Chain<'l>,
    /// The one instant of all that this transaction stamps.
    pub(crate) now: Timestamp,
    pub(crate) state: State,
    /// The state as `store` has it, so that only a changed one is written.
    stored_state: State,
    events: Vec<Event>,
    left: &'l mut Vec<Step>,
}

impl Tx<'_> {
    /// Reads through this see all that the transaction has changed so far.
    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn mailroom(&self) -> Mailroom<'_> {
        Mailroom::with_state(&self.store, self.chain, &self.state)
    }

    pub(crate) fn log(&mut self, event: Event) {
        self.events.push(event.in_team(self.chain.team).at(self.now));
    }

    pub(crate) fn log_all(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.log(event);
        }
    }

    pub(crate) fn tell(&mut self, worker: &Worker, notice: Notice) {
        self.state.of_mut(worker).notices.push(notice);
    }

    /// Raises an Attention item that stays until the operator settles it.
    pub(crate) fn alert(&mut self, kind: AlertKind, role: &RoleName, task: Option<&TaskRef>, summary: String) {
        let event = match kind {
            AlertKind::Breach => EventKind::Breach,
            AlertKind::Hotfix => EventKind::Hotfix,
            AlertKind::FailedTask => EventKind::FailedTask,
            AlertKind::Unmeasured => EventKind::UsageUnknown,
            AlertKind::LateResult => EventKind::LateResult,
        };
        let id = self.state.next_id(&kind.to_string());
        self.log(Event::new(event, role).id(&id).tasks(task).detail(&summary));
        let unknown = UnknownFields::new();
        self.state.alerts.push(Alert {
            id,
            kind,
            role: role.clone(),
            task: task.cloned(),
            summary,
            at: self.now,
            unknown,
        });
    }

    /// Keeps a copy of the present context, before a long-idle swarm starts afresh.
    pub(crate) fn archive_context(&mut self) -> PathBuf {
        let path = self.store.path(format!("archive/context-{}.json", time::fine(self.now)));
        self.store.write_json(&path, &self.state);
        path
    }

    /// Removes a worker's draft, unless it has been written anew since it had this digest.
    pub(crate) fn remove_draft(&mut self, path: &Path, digest: &str) {
        self.store.unsaved.set(path, Planned::Removed(Some(digest.to_owned())));
    }

    fn save_state(&mut self) {
        if self.state != self.stored_state {
            self.store.write_json(&self.store.state_path(), &self.state);
            self.stored_state = self.state.clone();
        }
    }

    /// Call this before storing what only a release that knows this format version can read.
    pub(crate) fn require_format(&mut self, version: u32) -> Result<()> {
        self.save_state();
        if self.store.migrate(version, MIGRATIONS)? {
            self.state = self.store.read_state()?;
            self.stored_state = self.state.clone();
        }
        Ok(())
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        self.save_state();
        if self.store.unsaved.is_empty() && self.events.is_empty() {
            return Ok(());
        }
        self.require_format(FIRST_FORMAT)?;
        let id = format!("{}-{}", time::fine(self.now), std::process::id());
        let lines: Vec<u8> = self.events.iter().flat_map(files::to_json).collect();
        let left = plan::carry_out(&self.store, id, String::from_utf8_lossy(&lines).into_owned(), self.left)?;
        self.left.extend(left);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
