//! Attention: each item with a control for each of its commands.

use std::collections::HashMap;

use maud::{Markup, html};

use super::needs;
use super::parts::{self, key};
use super::view::{Content, View};
use crate::model::remedy::Remedy;
use crate::text;
use crate::views::item::{Item, ItemKind};
use crate::web::address::Page;
use crate::web::form::SEEN_MATTER;
use crate::web::verbs;

/// How many items the board has, and how many one page of all of them.
const ON_BOARD: usize = 5;
const ON_A_PAGE: usize = 50;

/// Whether it is a held handoff, which is decided beside its diff.
pub(super) fn is_review(item: &Item) -> bool {
    [Remedy::Show, Remedy::Approve].iter().all(|remedy| item.remedies.contains(&remedy(item.id.clone())))
}

pub(super) fn badge(item: &Item) -> Markup {
    html! { span.badge data-kind=(item.kind) { (parts::words(&item.kind.to_string())) } }
}

pub(super) fn action(view: &View, item: &Item, verb: &str, then: &Page) -> String {
    view.links.action(verb, &[("id", &item.id), ("kind", &item.kind.to_string())], then)
}

pub(super) fn label(item: &Item, remedy: &Remedy) -> &'static str {
    match (remedy, item.kind) {
        (Remedy::Approve(_), ItemKind::Breach | ItemKind::Hotfix | ItemKind::Unmeasured | ItemKind::LateResult) => {
            "Acknowledge"
        }
        (Remedy::Approve(_), ItemKind::Budget) => "Grant more",
        (Remedy::Approve(_), ItemKind::FailedTask) => "Accept as it is",
        (Remedy::Approve(_), ItemKind::Loop) => "Let it through",
        (Remedy::Approve(_), _) => "Approve",
        (Remedy::SendBack(_), _) => "Send back",
        (Remedy::Retry(_), ItemKind::Stalled) => "Nudge",
        (Remedy::Retry(_), _) => "Retry",
        (Remedy::Reassign(_), _) => "Reassign",
        (Remedy::Start(_), _) => "Start anyway",
        (Remedy::Skip(_), ItemKind::Leftover) => "Dismiss",
        (Remedy::Skip(_), _) => "Skip",
        (Remedy::Answer(_), _) => "Answer",
        (Remedy::Show(_), _) if is_review(item) => "Review",
        (Remedy::Show(_), _) => "Open",
        (Remedy::Cancel(_), _) => "Cancel task",
        (Remedy::Confirm, _) => "Go on",
        (Remedy::Acknowledge, _) => "Archive the old context and go on",
        (Remedy::Mend, _) => "Mend",
        (Remedy::Restart(_), _) => "Restart",
        (Remedy::Up | Remedy::StartDaemon, _) => "Start the daemon",
        (Remedy::LandAll, ItemKind::ToLand | ItemKind::Waiting) => "Land all",
        (Remedy::LandAll | Remedy::Land(_), _) => "Land again",
        (Remedy::Reopen(_), _) => "Review",
        (Remedy::History(_), _) => "History",
        // The others are shown as commands.
        _ => "",
    }
}

/// What follows from a remedy that is hard to undo. A sheet says that, and asks first.
pub(super) fn consequence(item: &Item, remedy: &Remedy) -> Option<&'static str> {
    match remedy {
        Remedy::Cancel(_) => Some(CANCELLING),
        Remedy::Restart(_) if item.kind != ItemKind::Dead => {
            Some("Its conversation ends. It keeps its worktree and its task.")
        }
        Remedy::Skip(_) if item.kind == ItemKind::Leftover => Some("What is left stays in the worktrees."),
        Remedy::Skip(_) => {
            Some("The message is set aside, and a role that had claimed it moves on. Its work is saved under a ref.")
        }
        _ => None,
    }
}

pub(super) const CANCELLING: &str =
    "Its card and its mail are withdrawn, with any subtasks. The work done on it so far is saved under a ref.";

fn control(view: &View, item: &Item, remedy: &Remedy, class: &str) -> Markup {
    let label = label(item, remedy);
    let link = |page| html! { a class={ "button " (class) } href=(view.links.to(&page)) { (label) } };
    match (remedy, verbs::verb(remedy)) {
        (Remedy::Show(_), _) => link(Page::Message(item.id.clone())),
        (Remedy::Reopen(task) | Remedy::History(task), _) => link(Page::Task(task.to_string())),
        (Remedy::Land(task), _) => view.sheet_link("land", task.as_str(), class, label),
        (Remedy::LandAll, _) => view.sheet_link("land", "", class, label),
        (_, None) => parts::command(&remedy.to_string()),
        (_, Some(verb)) if consequence(item, remedy).is_some() => {
            let sheet = view.links.sheet(verb, &[("id", &item.id), ("kind", &item.kind.to_string())], &view.page);
            html! { a.button href=(sheet) data-sheet { (label) } }
        }
        (_, Some(verb)) => html! { button class=(class) formaction=(action(view, item, verb, &view.page)) { (label) } },
    }
}

/// Where to look before deciding on an item, if none of its remedies leads there.
fn page_to_review(view: &View, item: &Item) -> Option<Page> {
    match item.kind {
        ItemKind::ToLand => Some(Page::Landing),
        ItemKind::FailedTask if !is_review(item) && !matches!(view.page, Page::Task(_)) => {
            item.tasks.first().map(|task| Page::Task(task.to_string()))
        }
        _ => None,
    }
}

fn controls(view: &View, item: &Item, id: &str) -> Markup {
    let mut remedies = item.remedies.clone();
    let takes_answer = remedies.iter().any(|remedy| matches!(remedy, Remedy::Answer(_)));
    if is_review(item) {
        remedies = vec![Remedy::Show(item.id.clone()), Remedy::Approve(item.id.clone())];
    } else if takes_answer || view.page == Page::Message(item.id.clone()) {
        remedies.retain(|remedy| !matches!(remedy, Remedy::Show(_)));
    }
    if matches!(view.page, Page::Task(_)) {
        remedies.retain(|remedy| !matches!(remedy, Remedy::Reopen(_) | Remedy::Land(_)));
    }
    let prompt = remedies.iter().find_map(|remedy| match remedy {
        Remedy::Answer(_) => Some("Your answer"),
        Remedy::SendBack(_) => Some("What should change?"),
        _ => None,
    });
    let first_action = remedies.iter().filter(|remedy| consequence(item, remedy).is_none()).find_map(verbs::verb);
    html! {
        form.controls id={ (id) "-form" } method="post" action=[first_action.map(|verb| action(view, item, verb, &view.page))] {
            @if let Some(prompt) = prompt {
                textarea name="text" rows="1" required[takes_answer] aria-label=(prompt) placeholder=(prompt) {}
            }
            @if item.kind == ItemKind::Waiting { input type="hidden" name=(SEEN_MATTER) value=(text::digest(&item.matter)); }
            @if let Some(page) = page_to_review(view, item) { a.button href=(view.links.to(&page)) { "Review" } }
            @for (index, remedy) in remedies.iter().enumerate() { (control(view, item, remedy, if index == 0 { "primary" } else { "" })) }
        }
    }
}

fn row(view: &View, item: &Item) -> Markup {
    let id = key("item", &format!("{} {}", item.kind, item.id));
    let question = view.snapshot.questions.iter().find(|question| question.id == item.id);
    html! {
        li.item id=(id) data-kind=(item.kind) {
            (badge(item))
            div.what {
                @let most = if view.page == Page::Board { 4000 } else { parts::MAX_TEXT };
                (parts::prose_within(question.map_or(&item.matter, |question| &question.text), most))
                @if !item.pane_end.is_empty() { pre.tail { (item.pane_end.join("\n")) } }
                p.meta {
                    @if let Some(role) = &item.role { (view.role_link(role)) }
                    @for task in item.tasks.iter().take(20) { (view.task_link(task.as_str())) }
                    (view.age(item.since))
                }
            }
            (controls(view, item, &id))
        }
    }
}

/// The items that concern a page. The list is there even when empty, to hold a draft whose item was settled elsewhere.
pub(super) fn list(view: &View, concerns: impl Fn(&Item) -> bool) -> Markup {
    html! { ul.items #items { @for item in view.overview.attention.iter().filter(|item| concerns(item)) { (row(view, item)) } } }
}

fn heading(view: &View, title: Markup) -> Markup {
    let chips = needs::chips(view);
    html! {
        div.heading.needs #needs { (title) @for chip in &chips { (chip) } }
        @if chips.is_empty() && view.overview.attention.is_empty() { p.calm { "Nothing needs you." } }
    }
}

/// The top of the board. Of many items it has the first of each kind, then the second, and so on.
pub(super) fn section(view: &View) -> Markup {
    let all = &view.overview.attention;
    let mut counts: HashMap<String, usize> = HashMap::new();
    let mut chosen: Vec<_> = all.iter().enumerate().collect();
    chosen.sort_by_cached_key(|(_, item)| {
        *counts.entry(item.kind.to_string()).and_modify(|count| *count += 1).or_default()
    });
    chosen.truncate(ON_BOARD);
    chosen.sort_by_key(|(place, _)| *place);
    let rows = parts::within(ON_BOARD, 30_000, chosen.iter().map(|(_, item)| row(view, item)));
    html! {
        section #attention tabindex="-1" aria-labelledby="attention-title" {
            (heading(view, html! { h2 #attention-title { "Attention" } }))
            ul.items #items { @for row in &rows { (row) } }
            @if rows.len() < all.len() { a.more #all-items href=(view.links.to(&Page::Attention)) { "Show all " (all.len()) } }
        }
    }
}

/// All items, or those of one kind.
pub(super) fn page(view: &View) -> Content {
    let kind = &view.query.kind;
    let items: Vec<_> =
        view.overview.attention.iter().filter(|item| kind.is_empty() || item.kind.to_string() == *kind).collect();
    let rows = parts::within(ON_A_PAGE, 150_000, items.iter().skip(view.query.from).map(|item| row(view, item)));
    let main = html! {
        section #attention tabindex="-1" {
            (heading(view, html! { h1 { "Attention" } }))
            ul.items #items { @for row in &rows { (row) } }
            (view.pager(&[("kind", kind)], rows.len(), ON_A_PAGE, items.len()))
            @if items.len() < view.overview.attention.len() {
                a.more #all-items href=(view.links.to(&Page::Attention)) { "Show all " (view.overview.attention.len()) }
            }
        }
    };
    Content { title: "Attention".into(), main }
}
