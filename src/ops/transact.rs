//! Taking the project's lock, and changing its state.

use std::collections::HashSet;

use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::store::config::ConfigText;
use crate::store::mailroom::read::Mailroom;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::{Lock, Tx};
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

/// Takes the lock, after journalling any change to the roster or the settings.
pub(crate) fn lock(project: &Project) -> Result<Lock<'_>> {
    let mut lock = Lock::take(&project.store, project.chain(), project.clock)?;
    if let Some(config) = &project.unrecorded
        && project.is_current()
    {
        lock.change(|tx| {
            if project.team.has_task_branches() {
                tx.require_format(SECOND_FORMAT)?;
            }
            record_config(tx, config);
            Ok(())
        })?;
    }
    Ok(lock)
}

fn record_config(tx: &mut Tx, config: &ConfigText) {
    if let Some(last) = tx.store().last_valid() {
        if last == *config {
            return;
        }
        // The change may be what lets tasks land.
        tx.state.landing.trouble = None;
        let files = [
            (EventKind::RosterChanged, &last.roster, &config.roster),
            (EventKind::SettingsChanged, &last.settings, &config.settings),
        ];
        for (kind, old, new) in files.into_iter().filter(|(_, old, new)| old != new) {
            let changes = [lines_only_in('-', old, new), lines_only_in('+', new, old)].concat();
            tx.log(Event::new(kind, OPERATOR).detail(changes.join("; ")));
        }
    }
    tx.keep_valid(config);
}

fn lines_only_in(sign: char, text: &str, other: &str) -> Vec<String> {
    let others: HashSet<_> = other.lines().collect();
    text.lines().filter(|line| !others.contains(line)).map(|line| format!("{sign} {line}")).collect()
}

/// One transaction, committed if `change` succeeds.
pub(crate) fn change<T>(project: &Project, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
    lock(project)?.change(change)
}

/// A transaction that only journals.
pub(crate) fn log(project: &Project, events: impl IntoIterator<Item = Event>) -> Result<()> {
    change(project, |tx| {
        tx.log_all(events);
        Ok(())
    })
}

/// Reads under the lock, and so sees no change half made, not even one whose process was killed.
pub(crate) fn look<T>(project: &Project, look: impl FnOnce(&Mailroom) -> Result<T>) -> Result<T> {
    let _lock = lock(project)?;
    look(&project.mailroom())
}

pub(crate) fn snapshot(project: &Project) -> Result<Snapshot<'_>> {
    look(project, |mailroom| Snapshot::read(project, mailroom))
}
