//! All that needs the operator, counted in one line that fits the first screen however large the team is.

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::text;
use crate::views::activity::{Activity, WorkerView};
use crate::views::item::ItemKind;
use crate::web::address::Page;

/// Each kind of Attention item with its count, in the order of their first items.
fn kinds(view: &View) -> Vec<(ItemKind, usize)> {
    let mut kinds: Vec<(ItemKind, usize)> = Vec::new();
    for item in &view.overview.attention {
        match kinds.iter_mut().find(|(kind, _)| *kind == item.kind) {
            Some((_, count)) => *count += 1,
            None => kinds.push((item.kind, 1)),
        }
    }
    kinds
}

/// A link for each kind of item, and for what Attention does not list: a conflict, a reply, tasks to land.
pub(super) fn chips(view: &View) -> Vec<Markup> {
    let links = view.links;
    let mut chips = Vec::new();
    for (kind, count) in kinds(view).into_iter().filter(|(kind, _)| *kind != ItemKind::ToLand) {
        let address = links.with(&Page::Attention, &[("kind", &kind.to_string())]);
        chips.push(html! { a.chip href=(address) data-kind=(kind) { (parts::words(&kind.to_string())) " " strong { (count) } } });
    }
    let is_in_conflict = |worker: &&WorkerView| worker.state == Activity::Conflict;
    for worker in view.overview.workers().filter(is_in_conflict) {
        let address = links.to(&Page::Role(worker.worker.to_string()));
        chips.push(html! { a.chip href=(address) data-state="conflict" title=[&worker.reason] { (worker.worker) " has a conflict" } });
    }
    let to_land = view.to_land().len();
    if to_land > 0 {
        chips.push(html! { a.chip href=(links.to(&Page::Landing)) data-state="finished" { (text::count(to_land, "task")) " to land" } });
    }
    let undelivered = view.overview.tasks.iter().filter(|task| view.waits_for_delivery(task)).count();
    if undelivered > 0 {
        chips.push(view.button("deliver", "", "", &format!("Deliver {} to Done", text::count(undelivered, "task"))));
    }
    if let Some(worker) = view.unread.first() {
        let address = format!("{}#chat", links.to(&Page::Role(worker.to_string())));
        let replies = if view.unread.len() == 1 { "reply" } else { "replies" };
        chips.push(html! { a.chip href=(address) data-state="working" { (view.unread.len()) " new " (replies) } });
    }
    chips
}
