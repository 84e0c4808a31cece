//! Checks with their output, overrides and comments.

use maud::{Markup, html};

use super::parts::{self, key, panel};
use super::view::View;
use crate::text;
use crate::views::evidence::{Check, Entry, Evidence};

/// The most of the last entries that a list shows.
const MOST: usize = 100;

fn last<T>(all: &[T], entry: impl Fn(&T) -> Markup) -> Markup {
    let earlier = all.len().saturating_sub(MOST);
    html! {
        @if earlier > 0 { (parts::left_out(earlier, "earlier ones", "swarmctl task show")) }
        ol.rows { @for one in &all[earlier..] { (entry(one)) } }
    }
}

fn byline(view: &View, entry: &Entry) -> Markup {
    html! { p.meta { span { (entry.by) } (view.age(Some(entry.at))) } }
}

/// A failure is open, unless `all` has a later run of that check by the same role.
fn check(view: &View, check: &Check, all: &[Check]) -> Markup {
    let name = |check: &Check| check.run.as_ref().map(|run| run.name.clone());
    let is_open = check.has_failed()
        && !all.iter().any(|later| {
            name(later) == name(check) && later.entry.by == check.entry.by && later.entry.at > check.entry.at
        });
    let head = html! {
        @match &check.run {
            Some(run) => {
                span.state data-state=(if run.passed { "finished" } else { "failed" }) { (run.name) ": " (run.result) }
                span.quiet { (format!("{:.1}s", run.millis as f64 / 1000.0)) }
            }
            None => span { (check.entry.text) },
        }
        (byline(view, &check.entry))
    };
    html! {
        li.check id=(key("check", &format!("{} {}", check.entry.at, check.entry.text))) {
            @match &check.output {
                Some(output) => details open[is_open] {
                    summary { (head) }
                    @if output.end.trim().is_empty() { p.quiet { "It printed nothing." } } @else { (parts::output(&output.end)) }
                    @if output.is_cut { p.quiet { "This is the end of it. All of it is in " code { (output.path.display()) } } }
                },
                None => div.summary { (head) },
            }
        }
    }
}

pub(super) fn checks(view: &View, evidence: &Evidence, remarks: &[&str]) -> Markup {
    let all = &evidence.checks;
    let body = html! {
        @if all.is_empty() && remarks.is_empty() { p.quiet { "No check has run." } }
        @if !all.is_empty() { (last(all, |own| check(view, own, all))) }
        @if !remarks.is_empty() { (parts::list(remarks.iter().map(|remark| html! { (parts::sentence(remark)) }))) }
    };
    panel("checks", "Checks", body)
}

fn entries(view: &View, id: &str, title: &str, all: &[Entry]) -> Markup {
    let entry = |entry: &Entry| html! { li { (byline(view, entry)) (parts::prose(&parts::sentence(&entry.text))) } };
    html! { @if !all.is_empty() { (panel(id, title, last(all, entry))) } }
}

pub(super) fn overrides(view: &View, evidence: &Evidence) -> Markup {
    entries(view, "overrides", &text::count(evidence.overrides.len(), "override"), &evidence.overrides)
}

pub(super) fn comments(view: &View, evidence: &Evidence) -> Markup {
    entries(view, "comments", "Comments", &evidence.comments)
}
