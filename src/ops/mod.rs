//! The use cases, one a file. Each gathers facts, decides, commits a transaction and returns an outcome.

pub(crate) mod allow;
pub(crate) mod anchors;
pub(crate) mod cancel;
pub(crate) mod checkpoint;
pub(crate) mod checks;
pub(crate) mod client_hook;
pub(crate) mod commit;
pub(crate) mod daemon;
pub(crate) mod decide;
pub(crate) mod delegation;
pub(crate) mod deliver;
pub(crate) mod doctor;
pub(crate) mod edit;
pub(crate) mod finish;
mod gate;
pub(crate) mod init;
pub(crate) mod land;
pub(crate) mod merge;
mod post;
pub(crate) mod programs;
pub(crate) mod recall;
pub(crate) mod receive;
pub(crate) mod requests;
pub(crate) mod send;
pub(crate) mod session;
pub(crate) mod swarm;
pub(crate) mod tasks;
pub(crate) mod uninstall;
mod withdraw;
mod worktrees;

use crate::error::Result;
use crate::model::ids::OPERATOR;
use crate::store::Tx;
use crate::store::journal::Event;
use crate::views::Project;

/// Takes lines that should be read while a use case runs: notices, warnings and progress.
pub(crate) type Sink<'a> = &'a dyn Fn(&str);

/// Begins a transaction, after journalling any change to the roster or the settings.
pub(crate) fn begin(project: &Project) -> Result<Tx<'_>> {
    let mut tx = project.store.begin()?;
    let Some(sources) = &project.unrecorded else { return Ok(tx) };
    let last = project.store.last_valid();
    if last.as_ref() != Some(sources) {
        let changes = last.iter().flat_map(|last| {
            [("roster_changed", &last.roster, &sources.roster), ("settings_changed", &last.settings, &sources.settings)]
        });
        for (event, old, new) in changes.filter(|(_, old, new)| old != new) {
            let only_in = |sign: char, a: &str, b: &str| -> Vec<_> {
                let others: std::collections::HashSet<_> = b.lines().collect();
                a.lines().filter(|line| !others.contains(line)).map(|line| format!("{sign} {line}")).collect()
            };
            tx.log(
                Event::new(event, OPERATOR)
                    .detail([only_in('-', old, new), only_in('+', new, old)].concat().join("; ")),
            );
        }
        tx.keep_valid(sources);
        tx.commit()?;
    }
    Ok(tx)
}

/// One transaction, committed if `change` succeeds.
pub(crate) fn change<T>(project: &Project, change: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
    let mut tx = begin(project)?;
    let outcome = change(&mut tx)?;
    tx.commit().map(|()| outcome)
}
