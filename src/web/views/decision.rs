//! The form in which a review ends, and what ties it to the commits that the page shows.

use maud::{Markup, html};

use super::attention;
use super::view::View;
use crate::error::Result;
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::text;
use crate::views::item::Item;
use crate::views::revision::Revision;
use crate::web::address::Page;
use crate::web::form::SEEN;

/// Sending back is the form's own action, so Ctrl-Enter in any comment does that.
pub(super) fn form(send_back: &str, fields: Markup, other_button: Markup) -> Markup {
    html! {
        form.panel #decision method="post" action=(send_back) {
            div.line { h2 { "Your decision" } a.more href="#changes" { "Go to the changes" } }
            textarea name="text" rows="2" aria-label="Comment on the whole change" placeholder="Comment on the whole change" data-key="d" aria-keyshortcuts="d" {}
            (fields)
            div.buttons { button { "Send back" } (other_button) }
        }
    }
}

pub(super) fn approve_button(view: &View, item: &Item) -> Markup {
    let label = attention::label(item, &Remedy::Approve(item.id.clone()));
    html! { button.good formaction=(attention::action(view, item, "approve", &Page::Board)) { (label) } }
}

/// For a held handoff or a failed task.
pub(super) fn on_item(view: &View, item: &Item, other_button: Markup) -> Markup {
    let note = html! {
        @if item.tasks.len() > 1 { p { "This is one handoff for " (text::excerpt(&text::join(&item.tasks, ", "), 300)) ", and your decision is on all of them." } }
        p.quiet { "Sending it back gives " (item.role.as_deref().unwrap_or("its role")) " this comment and those in the diff." }
    };
    form(&attention::action(view, item, "retry", &Page::Board), note, other_button)
}

/// Goes with the diff, which no update replaces. So a decision is on the commits that the operator has before them.
pub(super) fn revision(revision: &Revision) -> Markup {
    html! { input #seen type="hidden" form="decision" name=(SEEN) value=(revision); }
}

/// Says so if the page that is being updated has the diff of an earlier revision.
pub(super) fn outdated(view: &View, task: &Task) -> Result<Markup> {
    let shown = view.query.shown.as_deref().map(Revision::parse);
    let change = shown.map_or(Ok(None), |shown| shown.change_in(view.project, task))?;
    Ok(html! {
        @if let Some(change) = change {
            div.cut.whole.line #outdated role="status" {
                p { (change) " The diff below is the earlier one." }
                a.button href=(view.links.to(&view.page)) data-changes { "Show the new diff" }
            }
        }
    })
}
