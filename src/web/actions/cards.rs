//! Making, changing, starting and dropping a card, and sending a finished one back.

use super::order::Order;
use crate::commands::new_task::{self, NewTask};
use crate::commands::set_task::{self, Changes};
use crate::commands::{cancel, reopen, start_task};
use crate::error::{Cause, Error, Result};
use crate::format::landing;
use crate::model::globs::Globs;
use crate::model::ids::Priority;
use crate::ops::sink::Sink;
use crate::views::{identity, plan};
use crate::web::card::{self, CardFields};
use crate::web::form::{Fields, SEEN};

const CORRECT_IT: &str = "Correct that in the form, and send it again.";

/// A command's way out names its flags, and a form has fields in their place.
fn for_the_form(mut error: Error) -> Error {
    if matches!(error.cause, Cause::Failed(_) | Cause::Refused(_)) {
        error.hints = vec![CORRECT_IT.to_owned()];
    }
    error
}

fn priority(fields: &Fields) -> Result<Option<Priority>> {
    let parse = |typed: String| {
        Priority::parse(typed.trim()).ok_or_else(|| Error::refused("that is not a priority").hint("Give 00 to 99."))
    };
    fields.get("priority").map(parse).transpose()
}

fn scope(fields: &Fields) -> Result<Globs> {
    Globs::try_from(fields.lines("scope"))
        .map_err(|fault| Error::refused(fault).hint("Write the scope as in .gitignore, such as src/ or *.md."))
}

fn title(fields: &Fields) -> Result<Option<String>> {
    let parse = |typed: String| {
        landing::title(&typed).map_err(|fault| Error::refused(format!("the title: {fault}")).hint(CORRECT_IT))
    };
    fields.get("title").map(parse).transpose()
}

pub(super) fn create(order: &Order, say: Sink) -> Result<Vec<String>> {
    let Order { project, fields, .. } = order;
    let [name, text, under, route, parent] =
        ["name", "text", "under", "route", "parent"].map(|field| fields.get(field));
    if parent.is_some() && (route.is_some() || under.is_some()) {
        return Err(
            Error::refused("a subtask has its parent's route and lineage").hint("Leave those two as they were.")
        );
    }
    let is_approved = fields.has("approved");
    if is_approved {
        identity::require_operator("task new --approved")?;
    }
    let task = NewTask {
        issue: None,
        name: name.as_deref().unwrap_or_default(),
        text: text.as_deref().unwrap_or_default(),
        under: under.as_deref(),
        scope: scope(fields)?,
        priority: priority(fields)?,
        route: route.as_deref(),
        parent: parent.as_deref(),
        after: &fields.lines("after"),
        is_parked: fields.has("park"),
        title: title(fields)?,
        is_approved,
    };
    let task = new_task::create(project, order.actor()?, task, say).map_err(for_the_form)?;
    let is_parked = matches!(plan::wait_of(project, &task)?, Some(plan::Wait::Start(_)));
    let place = if is_parked { ", which is parked".to_owned() } else { plan::describe_place(project, &task)? };
    Ok(vec![format!("Created {}{place}.", task.name())])
}

pub(super) fn edit(order: &Order) -> Result<Vec<String>> {
    let Order { project, fields, .. } = order;
    identity::require_operator("task set")?;
    let task = order.task()?;
    let name = task.name();
    let was = CardFields::of(project, &task)?;
    if fields.get(SEEN).is_some_and(|seen| seen != was.mark()) {
        return Err(Error::refused(format!(
            "{name} has been edited since you opened this form, so nothing was changed."
        ))
        .hint("Copy what you have typed, close the form, and open it again."));
    }
    let is_changed = |field: &str, was: &str| {
        let lines = |text: &str| text.trim().lines().map(str::trim_end).map(String::from).collect::<Vec<_>>();
        let typed = if field == "text" { lines(&fields.get(field).unwrap_or_default()) } else { fields.lines(field) };
        match field {
            _ if !fields.has(field) || typed == lines(was) => Ok(false),
            "after" if typed.is_empty() => Err(Error::refused(format!("{name} cannot be made to wait for nothing"))
                .hint("To let it go without those tasks, open its page and press Start without them.")),
            _ if typed.is_empty() => {
                Err(Error::refused("a field that is set can be changed, but not emptied").hint(CORRECT_IT))
            }
            _ => Ok(true),
        }
    };
    let text = if is_changed("text", &was.text)? { fields.get("text") } else { None };
    let under = if is_changed("under", &was.under)? { fields.get("under") } else { None };
    let after = if is_changed("after", &was.after)? { fields.lines("after") } else { Vec::new() };
    let changes = Changes {
        under: under.as_deref(),
        scope: if is_changed("scope", &was.scope)? { scope(fields)? } else { Globs::default() },
        priority: priority(fields)?.filter(|priority| *priority != task.priority()),
        title: if is_changed("title", &was.title)? { title(fields)? } else { None },
        text: text.as_deref(),
        after: &after,
    };
    let task = set_task::set(project, order.actor()?, order.id, changes).map_err(for_the_form)?;
    let place = if after.is_empty() { String::new() } else { plan::describe_place(project, &task)? };
    Ok(vec![format!("Updated {name}{place}.")])
}

pub(super) fn start(order: &Order, say: Sink) -> Result<Vec<String>> {
    identity::require_operator("task start")?;
    let task = order.task()?;
    if let (Some(seen), Some(wait)) = (order.fields.get(SEEN), plan::wait_of(order.project, &task)?)
        && seen != card::mark_of_wait(&wait)
    {
        return Err(Error::refused(format!("{} has changed since you saw it: it waits for {wait} now.", task.name()))
            .hint("Nothing was done. Look at it again first."));
    }
    Ok(vec![start_task::start(order.project, order.id, say)?])
}

pub(super) fn cancel(order: &Order, say: Sink) -> Result<Vec<String>> {
    identity::require_operator("task cancel")?;
    order.require_seen(&order.task()?)?;
    cancel::cancel(order.project, order.id, say)
}

pub(super) fn reopen(order: &Order, say: Sink) -> Result<Vec<String>> {
    identity::require_operator("task reopen")?;
    order.require_seen(&order.task()?)?;
    Ok(vec![reopen::reopen(order.project, order.id, &order.words("comment")?, order.fields.get("to").as_deref(), say)?])
}
