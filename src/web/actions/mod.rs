//! From a posted form to the command that the command line would run.

mod cards;
mod items;
mod landing;
pub(super) mod order;

use std::cell::RefCell;

use crate::commands::pause::{self, Whom};
use crate::commands::say;
use crate::error::{Cause, Error, Result};
use crate::ops::deliver::{self, Courier};
use crate::ops::sink::Sink;
use crate::text;
use order::Order;

/// Returns all that the command said. If it fails half-way, the error starts with that.
pub(super) fn perform(order: &Order) -> Result<Vec<String>> {
    let said = RefCell::new(Vec::new());
    let say = |line: &str| said.borrow_mut().push(line.to_owned());
    let outcome = if order.kind.is_empty() { command(order, &say) } else { items::settle(order, &say) };
    let said = said.into_inner();
    match outcome {
        Ok(first) => Ok(first.into_iter().chain(said).collect()),
        Err(mut error) => {
            error.cause = Cause::Failed(text::join(said.iter().chain([&error.message()]), "\n"));
            Err(error)
        }
    }
}

fn command(order: &Order, say: Sink) -> Result<Vec<String>> {
    let project = order.project;
    let named = Some(order.id).filter(|id| !id.is_empty());
    match order.verb {
        "new" => cards::create(order, say),
        "edit" => cards::edit(order),
        "start" => cards::start(order, say),
        "cancel" => cards::cancel(order, say),
        "reopen" => cards::reopen(order, say),
        "land" => landing::land(order, say),
        "revert" => landing::revert(order),
        "dismiss" => Ok(landing::dismiss(order)),
        "deliver" => deliver::pass(project, Courier::Operator),
        "pause" => {
            let paused = pause::pause(project, order.actor()?, named)?;
            Ok(vec![format!("Paused {}.", text::join(paused.iter().map(|worker| &worker.name), ", "))])
        }
        "resume" => pause::resume(project, order.actor()?, named.map_or(Whom::AllButNamed, Whom::Named)),
        "say" => {
            let to = named.map_or(Ok(project.team.master()), |name| project.worker(name))?;
            say::say(project, order.actor()?, to, &order.words("message")?)?;
            Ok(vec![format!("Sent to {}.", to.name)])
        }
        verb => {
            Err(Error::failed(format!("there is no action '{}'", text::excerpt(verb, 40))).hint("Reload the page."))
        }
    }
}
