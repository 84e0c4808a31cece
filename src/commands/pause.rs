//! `swarmctl pause` and `resume`: stop and restart new claims.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::remedy::Remedy;
use crate::model::team::{Actor, Worker};
use crate::ops::transact;
use crate::text;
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
            tx.state.of_mut(worker).is_paused_by_name |= name.is_some();
            if !tx.state.of(worker).paused {
                tx.state.of_mut(worker).paused = true;
                tx.log(Event::new(EventKind::Paused, &worker.name).by(actor));
            }
        }
        Ok(workers)
    })
}

/// Whose pause ends.
#[derive(Clone, Copy)]
pub(crate) enum Whom<'a> {
    Named(&'a str),
    All,
    /// Those that were paused by name stay so.
    AllButNamed,
}

/// Returns a sentence on whom it has resumed, and one on whom it has not. No worker ends its own pause.
pub(crate) fn resume(project: &Project, actor: Actor, whom: Whom) -> Result<Vec<String>> {
    let workers = chosen(project, if let Whom::Named(name) = whom { Some(name) } else { None })?;
    transact::change(project, |tx| {
        let stays = |worker: &&Worker| matches!(whom, Whom::AllButNamed) && tx.state.of(worker).is_paused_by_name;
        let (kept, resumed): (Vec<_>, Vec<_>) = workers.iter().partition(stays);
        for &worker in &resumed {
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
            tx.state.of_mut(worker).is_paused_by_name = false;
            tx.log(Event::new(EventKind::Resumed, &worker.name).by(actor));
        }
        let sentence = |(lead, workers): &(&str, Vec<&Worker>)| {
            format!("{lead} {}.", text::join(workers.iter().map(|worker| &worker.name), ", "))
        };
        let outcomes = [("Resumed", resumed), ("Still paused by name:", kept)];
        Ok(outcomes.iter().filter(|(_, workers)| !workers.is_empty()).map(sentence).collect())
    })
}
