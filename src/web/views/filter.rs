//! The board's filter.

use maud::{Markup, html};

use super::view::View;
use crate::views::task_filter::TaskFilter;
use crate::views::tasks::TaskState;
use crate::web::address::{Page, Query};

pub(super) fn of(query: &Query) -> TaskFilter {
    TaskFilter { name: query.name.clone(), state: query.state.parse().ok(), under: query.under.clone() }
}

/// The filter as a part of an address.
pub(super) fn pairs(query: &Query) -> [(&str, &str); 3] {
    [("name", &query.name), ("state", &query.state), ("under", &query.under)]
}

pub(super) fn form(view: &View) -> Markup {
    let query = view.query;
    html! {
        form.filter #filter method="get" role="search" data-keep {
            input type="hidden" name="token" value=(view.links.token);
            input type="search" name="name" value=(query.name) aria-label="Filter by name" placeholder="Filter by name" autocomplete="off" data-key="/" aria-keyshortcuts="/";
            select name="state" aria-label="Filter by state" {
                option value="" { "Any state" }
                @for state in TaskState::of_cards() { option selected[query.state == state.to_string()] { (state) } }
            }
            input type="search" name="under" value=(query.under) aria-label="Filter by lineage" placeholder="Lineage" autocomplete="off";
            button.unscripted { "Filter" }
        }
        @if !of(query).is_empty() || !query.lane.is_empty() { a.button #whole-board href=(view.links.to(&Page::Board)) { "Show all" } }
    }
}
