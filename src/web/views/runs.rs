//! The landings and reverts that were started from the dashboard.

use std::time::Duration;

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::web::address::Page;
use crate::web::runs::Run;
use crate::{text, time};

/// For how long every page reports a run that went well. One that failed stays until it is dismissed.
const GOOD_NEWS: Duration = Duration::from_secs(10);

fn state(run: &Run) -> Markup {
    let (state, word) = match (run.ended, &run.error) {
        (None, _) => ("working", "running"),
        (_, None) => ("finished", "done"),
        (_, Some(_)) => ("failed", "failed"),
    };
    html! { span.state data-state=(state) { (word) } }
}

/// A line at the top of the page for each run that the operator has yet to see the end of.
pub(super) fn news(view: &View) -> Markup {
    let is_news = |run: &&Run| {
        let is_fresh = |ended| time::since(ended, view.overview.now) < GOOD_NEWS;
        view.page != Page::Landing && !run.is_dismissed && (run.error.is_some() || run.ended.is_none_or(is_fresh))
    };
    html! {
        ul.runs #runs aria-live="polite" {
            @for run in view.runs.iter().filter(is_news).take(3) {
                @let gist = run.error.as_ref().map(|error| error.message()).or(run.lines.last().cloned()).unwrap_or_default();
                li.run id={ "run-" (run.number) } {
                    (state(run))
                    p { strong { (run.title) } @if !gist.is_empty() { span.quiet { " · " (text::excerpt(&gist, 200)) } } }
                    a.button href={ (view.links.to(&Page::Landing)) "#run-" (run.number) } { "Details" }
                    @if run.error.is_some() { (view.button("dismiss", &run.number.to_string(), "", "Dismiss")) }
                }
            }
        }
    }
}

/// All that each has said.
pub(super) fn logs(view: &View) -> Markup {
    html! {
        @for run in &view.runs {
            section.panel.log id={ "run-" (run.number) } {
                div.line { h2 { (run.title) } p.meta { (state(run)) span { "began " (view.age(Some(run.began))) " ago" } } }
                @if !run.lines.is_empty() { (parts::output(&run.lines.join("\n"))) }
                @if let Some(error) = &run.error { (parts::explanation(error)) }
            }
        }
    }
}
