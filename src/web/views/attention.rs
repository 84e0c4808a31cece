//! Attention: each item with a control for each of its commands.

use maud::{Markup, html};

use super::parts::{self, key};
use super::view::View;
use crate::model::remedy::Remedy;
use crate::views::item::{Item, ItemKind};
use crate::web::address::Page;
use crate::web::verbs;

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
        (Remedy::Approve(_), ItemKind::Breach | ItemKind::Hotfix) => "Acknowledge",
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
        // The others are shown as commands.
        _ => "",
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
    let prompt = remedies.iter().find_map(|remedy| match remedy {
        Remedy::Answer(_) => Some("Your answer"),
        Remedy::SendBack(_) => Some("What should change?"),
        _ => None,
    });
    let address = |remedy: &Remedy| verbs::verb(remedy).map(|verb| action(view, item, verb, &view.page));
    let consequence = |remedy: &Remedy| match remedy {
        Remedy::Cancel(_) => Some(parts::CANCELLING),
        Remedy::Restart(_) if item.kind != ItemKind::Dead => {
            Some("Its conversation ends. It keeps its worktree and its task.")
        }
        Remedy::Skip(_) if item.kind == ItemKind::Leftover => Some("What is left stays in the worktrees."),
        Remedy::Skip(_) => {
            Some("The message is set aside, and a role that had claimed it moves on. Its work is saved under a ref.")
        }
        _ => None,
    };
    let sheet = |remedy: &Remedy| format!("{id}-{}", verbs::verb(remedy).unwrap_or_default());
    html! {
        form.controls id={ (id) "-form" } method="post" action=[remedies.iter().find_map(address)] {
            @if let Some(prompt) = prompt {
                textarea name="text" rows="1" required[takes_answer] aria-label=(prompt) placeholder=(prompt) {}
            }
            @for (index, remedy) in remedies.iter().enumerate() {
                @let label = label(item, remedy);
                @match remedy {
                    Remedy::Show(_) => a.button.primary[index == 0] href=(view.links.to(&Page::Message(item.id.clone()))) { (label) },
                    _ if address(remedy).is_none() => (parts::command(&remedy.to_string())),
                    _ if consequence(remedy).is_some() => button type="button" popovertarget=(sheet(remedy)) { (label) },
                    _ => button.primary[index == 0] formaction=[address(remedy)] { (label) },
                }
            }
        }
        @for remedy in &remedies {
            @if let (Some(consequence), Some(address)) = (consequence(remedy), address(remedy)) {
                @let label = label(item, remedy);
                (parts::confirmation(&sheet(remedy), &format!("{label}?"), consequence, &address, label))
            }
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
                (parts::prose(question.map_or(&item.matter, |question| &question.text)))
                @if !item.pane_end.is_empty() { pre.tail { (item.pane_end.join("\n")) } }
                p.meta {
                    @if let Some(role) = &item.role { (view.role_link(role)) }
                    @if let Some(task) = &item.task { (view.task_link(task.as_str())) }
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

pub(super) fn section(view: &View) -> Markup {
    let count = view.overview.attention.len();
    html! {
        section #attention tabindex="-1" aria-labelledby="attention-title" {
            div.heading { h2 #attention-title { "Attention" } @if count > 0 { span.count.hot { (count) } } }
            (list(view, |_| true))
            @if count == 0 { p.calm { "Nothing needs you." } }
        }
    }
}
