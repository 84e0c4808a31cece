//! Pausing and resuming claims, and confirming that a stale swarm should go on.

use std::path::PathBuf;

use super::change;
use crate::error::{Error, Result};
use crate::model::ids::{OPERATOR, RoleName};
use crate::store::journal::Event;
use crate::time;
use crate::views::Project;
use crate::views::session::{self, Staleness};

/// Without a role, every role. Returns those that it concerns.
pub(crate) fn set_paused(project: &Project, role: Option<&str>, paused: bool) -> Result<Vec<RoleName>> {
    let seats = role.map_or(Ok(project.roster.seats()), |role| project.seat(role).map(std::slice::from_ref))?;
    change(project, |tx| {
        for seat in seats {
            if std::mem::replace(&mut tx.role(&seat.role)?.paused, paused) != paused {
                tx.log(Event::new(if paused { "paused" } else { "resumed" }, &seat.role));
            }
        }
        Ok(seats.iter().map(|seat| seat.role.clone()).collect())
    })
}

pub(crate) struct Confirmed {
    /// `None` if the swarm was not stale.
    pub(crate) was: Option<Staleness>,
    pub(crate) archive: Option<PathBuf>,
}

pub(crate) fn confirm(project: &Project, acknowledged: bool) -> Result<Confirmed> {
    change(project, |tx| {
        let now = tx.now;
        let was = session::staleness(project, tx.state()?, now);
        let mut archive = None;
        if let Some(stale) = was.filter(|stale| stale.critical) {
            if !acknowledged {
                let cause = format!(
                    "the swarm has been idle for {}, so its tasks and anchors may be out of date",
                    time::age(stale.idle)
                );
                return Err(Error::refused(cause).hint(
                    "Look at `swarmctl status` and `swarmctl anchor list`, then run `swarmctl confirm --acknowledge`.",
                ));
            }
            archive = Some(tx.archive_context()?);
            tx.state()?.roles.values_mut().for_each(|role| role.recent.clear());
        }
        let state = tx.state()?;
        (state.confirmed_at, state.stale_since) = (Some(now), None);
        tx.log(
            Event::new("confirmed", OPERATOR)
                .detail(was.map(|stale| format!("after {}", time::age(stale.idle))).unwrap_or_default()),
        );
        Ok(Confirmed { was, archive })
    })
}
