//! The forms that make a card and change one.

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::error::Result;
use crate::model::ids::MAX_LINE;
use crate::model::task::Task;
use crate::text;
use crate::web::card::CardFields;

/// The id of the list of names that the fields for a task suggest.
const NAMES: &str = "task-names";

/// The newest cards that have not landed. Any other name can be typed.
pub(super) fn suggestions(view: &View) -> Markup {
    let names =
        view.overview.tasks.iter().rev().filter(|task| !task.landed).map(|task| html! { option value=(task.name) {} });
    html! { datalist id=(NAMES) { @for name in parts::within(300, 12_000, names) { (name) } } }
}

/// A field for each task, and one more. The script adds another whenever all are filled.
fn after(names: &str) -> Markup {
    html! {
        div.field role="group" aria-label="Waits for" {
            "Waits for"
            div.several data-keep {
                @for name in names.lines().chain([""]) {
                    input name="after" value=(name) list=(NAMES) autocomplete="off" aria-label="A task that it waits for" placeholder="A task's name";
                }
            }
        }
    }
}

fn priority(value: &str) -> Markup {
    html! { label { "Priority (lower is first)" input name="priority" type="number" min="0" max="99" placeholder="50" value=(value); } }
}

fn lineage(view: &View, value: &str) -> Markup {
    let levels = view.project.settings.lineage.join("/");
    let example = if levels.is_empty() { "v2/beta/login" } else { &levels };
    html! { label { "Lineage" input name="under" value=(value) autocomplete="off" placeholder=(example); } }
}

fn title_and_scope(view: &View, title: &str, scope: &str) -> Markup {
    html! {
        @if view.project.team.has_task_branches() {
            label { "Subject of its commit" input name="title" value=(title) autocomplete="off" placeholder="That of its first commit"; }
        }
        label { "Scope of its delegations, a glob on each line" textarea name="scope" rows="2" placeholder="src/" { (scope) } }
    }
}

fn route(view: &View) -> Markup {
    let routes = &view.project.team.routes;
    let roles = |route| text::join(view.project.chain().along(route).roles().map(|role| &role.name), " → ");
    html! {
        @if !routes.all.is_empty() {
            label {
                "Route"
                select name="route" {
                    option value="" { @if let Some(name) = &routes.default { (name) ": " } (roles(routes.default.as_ref())) }
                    @for route in routes.all.iter().filter(|route| routes.default.as_ref() != Some(&route.name)) {
                        option value=(route.name) { (route.name) ": " (roles(Some(&route.name))) }
                    }
                }
            }
        }
    }
}

/// `parent` is empty, or the name of the task that it splits.
pub(super) fn new_task(view: &View, id: &str, parent: &str) -> Markup {
    html! {
        form id=(id) method="post" action=(view.links.action("new", &[], &view.page)) {
            h2 id={ (id) "-title" } { @if parent.is_empty() { "New Task" } @else { "New subtask of " (parent) } }
            label { "Name" input name="name" required autofocus autocomplete="off" maxlength=(MAX_LINE) placeholder="fix-login"; }
            label { "What is wanted" textarea name="text" rows="5" placeholder="The outcome, and how to tell that it is reached." {} }
            div.pair { @if parent.is_empty() { (route(view)) } (priority("")) }
            @if view.project.store.has_waiting_lane() {
                div.pair {
                    (after(""))
                    label { "Subtask of" input name="parent" value=(parent) list=(NAMES) autocomplete="off" placeholder="A task's name"; }
                }
                label.choice { input type="checkbox" name="park"; "Park it until I start it" }
            }
            @if view.project.team.roles().any(|role| role.needs_approval) {
                label.choice { input type="checkbox" name="approved"; "Approve its handoffs in advance" }
            }
            details open[!view.project.settings.lineage.is_empty()] {
                summary { "More" }
                div.stack { @if parent.is_empty() { (lineage(view, "")) } (title_and_scope(view, "", "")) }
            }
            (parts::sheet_end(view, "Close", html! { button.primary { "Create task" } }))
        }
    }
}

pub(super) fn edit(view: &View, id: &str, task: &Task) -> Result<Markup> {
    let card = CardFields::of(view.project, task)?;
    let may_wait = view.project.store.has_waiting_lane() && (task.is_unstarted() || task.tip().is_none());
    Ok(html! {
        form id=(id) method="post" action=(view.links.action("edit", &[("id", task.key().id.as_str())], &view.page)) {
            h2 id={ (id) "-title" } { "Edit " (task.name()) }
            (parts::seen(card.mark()))
            div.pair { (priority(&card.priority)) @if may_wait { (after(&card.after)) } }
            label { "What is wanted" textarea name="text" rows="8" { (card.text) } }
            details {
                summary { "More" }
                div.stack { @if task.parent().is_none() { (lineage(view, &card.under)) } (title_and_scope(view, &card.title, &card.scope)) }
            }
            (parts::sheet_end(view, "Close", html! { button.primary { "Save" } }))
        }
    })
}
