//! `swarmctl pause` and `resume`: stop and restart new claims.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::remedy::Remedy;
use crate::model::team::{Actor, Worker};
use crate::ops::transact;
use crate::views::project::Project;

/// The named role's workers, or the named worker, or else all of them.
fn chosen<'p>(project: &'p Project, name: Option<&str>) -> Result<&'p [Worker]> {
    name.map_or(Ok(project.team.workers()), |name| project.worker(name).map(|worker| project.team.meant_by(worker)))
}

/// Returns the workers that it concerns.
pub(crate) fn pause<'p>(project: &'p Project, actor: Actor, name: Option<&str>) -> Result<&'p [Worker]> {
    let workers = chosen(project, name)?;
    transact::change(project, |tx| {
        for worker in workers {
            if !tx.state.of(worker).paused {
                tx.state.of_mut(worker).paused = true;
                tx.log(Event::new(EventKind::Paused, &worker.name).by(actor));
            }
        }
        Ok(workers)
    })
}

/// Returns the workers that it concerns. No worker ends its own pause.
pub(crate) fn resume<'p>(project: &'p Project, actor: Actor, name: Option<&str>) -> Result<&'p [Worker]> {
    let workers = chosen(project, name)?;
    transact::change(project, |tx| {
        for worker in workers {
            if !tx.state.of(worker).paused {
                continue;
            }
            if actor == Actor::Worker(worker) {
                return Err(Error::refused(format!("{actor} is paused, and cannot resume itself")).hint(format!(
                    "End your turn; you will be woken once the operator has run `{}` in the main checkout.",
                    Remedy::Resume(worker.name.clone())
                )));
            }
            tx.state.of_mut(worker).paused = false;
            tx.log(Event::new(EventKind::Resumed, &worker.name).by(actor));
        }
        Ok(workers)
    })
}
