//! Attention: each item with a control for each of its commands.

use maud::{Markup, html};

use super::View;
use super::parts::{self, key};
use crate::views::attention::{Item, ItemKind};
use crate::views::messages;
use crate::web::address::Page;
use crate::web::offer::Offer;

/// Whether it is a held handoff, which is decided beside its diff.
pub(super) fn is_review(item: &Item) -> bool {
    let offers = Offer::all(item);
    offers.contains(&Offer::Show) && offers.contains(&Offer::Approve)
}

pub(super) fn badge(item: &Item) -> Markup {
    html! { span.badge data-kind=(item.kind.name()) { (parts::words(&item.kind.name())) } }
}

pub(super) fn action(view: &View, item: &Item, verb: &str, then: &Page) -> String {
    view.links.action(verb, &[("id", &item.id), ("kind", &item.kind.name())], then)
}

pub(super) fn label(item: &Item, offer: &Offer) -> &'static str {
    match (offer, item.kind) {
        (Offer::Approve, ItemKind::Breach | ItemKind::Hotfix) => "Acknowledge",
        (Offer::Approve, ItemKind::FailedTask) => "Accept as it is",
        (Offer::Approve, ItemKind::Loop) => "Let it through",
        (Offer::Approve, _) => "Approve",
        (Offer::Retry { takes_comment: true }, _) => "Send back",
        (Offer::Retry { .. }, ItemKind::Stalled) => "Nudge",
        (Offer::Retry { .. }, _) => "Retry",
        (Offer::Skip, _) => "Skip",
        (Offer::Answer, _) => "Answer",
        (Offer::Show, _) if is_review(item) => "Review",
        (Offer::Show, _) => "Open",
        (Offer::Cancel(_), _) => "Cancel task",
        (Offer::Confirm { acknowledge: false }, _) => "Go on",
        (Offer::Confirm { acknowledge: true }, _) => "Archive the old context and go on",
        (Offer::Mend, _) => "Mend",
        (Offer::Restart(_), _) => "Restart",
        (Offer::Up | Offer::StartDaemon, _) => "Start the daemon",
        (Offer::Command(_), _) => "",
    }
}

fn controls(view: &View, item: &Item, id: &str) -> Markup {
    let mut offers = Offer::all(item);
    if is_review(item) {
        offers = vec![Offer::Show, Offer::Approve];
    } else if offers.contains(&Offer::Answer) || view.page == Page::Message(item.id.clone()) {
        offers.retain(|offer| *offer != Offer::Show);
    }
    let prompt = offers.iter().find_map(|offer| match offer {
        Offer::Answer => Some("Your answer"),
        Offer::Retry { takes_comment: true } => Some("What should change?"),
        _ => None,
    });
    let address = |offer: &Offer| offer.verb().map(|verb| action(view, item, verb, &view.page));
    let consequence = |offer: &Offer| match offer {
        Offer::Cancel(_) => Some(parts::CANCELLING),
        Offer::Restart(_) if item.kind != ItemKind::Dead => {
            Some("Its conversation ends. It keeps its worktree and its task.")
        }
        Offer::Skip => {
            Some("The message is set aside, and a role that had claimed it moves on. Its work is saved under a ref.")
        }
        _ => None,
    };
    let sheet = |offer: &Offer| format!("{id}-{}", offer.verb().unwrap_or_default());
    html! {
        form.controls id={ (id) "-form" } method="post" action=[offers.iter().find_map(address)] {
            @if let Some(prompt) = prompt {
                textarea name="text" rows="1" required[offers.contains(&Offer::Answer)] aria-label=(prompt) placeholder=(prompt) {}
            }
            @for (index, offer) in offers.iter().enumerate() {
                @let label = label(item, offer);
                @match offer {
                    Offer::Command(line) => (parts::command(line)),
                    Offer::Show => a.button.primary[index == 0] href=(view.links.to(&Page::Message(item.id.clone()))) { (label) },
                    _ if consequence(offer).is_some() => button type="button" popovertarget=(sheet(offer)) { (label) },
                    _ => button.primary[index == 0] formaction=[address(offer)] { (label) },
                }
            }
        }
        @for offer in &offers {
            @if let (Some(consequence), Some(address)) = (consequence(offer), address(offer)) {
                @let label = label(item, offer);
                (parts::confirmation(&sheet(offer), &format!("{label}?"), consequence, &address, label))
            }
        }
    }
}

fn row(view: &View, item: &Item) -> Markup {
    let id = key("item", &format!("{} {}", item.kind.name(), item.id));
    let question = (item.kind == ItemKind::Question).then(|| messages::question(view.project, &item.id)).flatten();
    // A summary may end with the role's pane on one line, which reads better as it was.
    let role = view.overview.roles.iter().find(|role| item.role.as_deref() == Some(role.role.as_str()));
    let with_pane = role.and_then(|role| {
        let rows = &role.pane.as_ref().filter(|pane| !pane.last_lines.is_empty())?.last_lines;
        Some((item.summary.strip_suffix(&role.last_lines())?, rows.join("\n")))
    });
    html! {
        li.item id=(id) data-kind=(item.kind.name()) {
            (badge(item))
            div.what {
                @if let Some((summary, rows)) = &with_pane { (parts::prose(summary)) pre.tail { (rows) } }
                @else { (parts::prose(question.as_ref().map_or(&item.summary, |question| &question.text))) }
                p.meta {
                    @if let Some(role) = &item.role { (view.role_link(role)) }
                    @if let Some(task) = &item.task { (view.task_link(task)) }
                    (parts::age(item.since))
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
