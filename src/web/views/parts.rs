//! Small pieces that several pages use.

use jiff::Timestamp;
use maud::{Markup, html};

use super::view::View;
use crate::error::Error;
use crate::views::activity::WorkerView;
use crate::views::pull_request::PullView;
use crate::web::address::Page;
use crate::web::form::SEEN;
use crate::{text, time};

/// The most bytes of one text that a page shows.
pub(super) const MAX_TEXT: usize = 100_000;

/// An element's id, from any name.
pub(super) fn key(prefix: &str, name: &str) -> String {
    format!("{prefix}-{}", &text::digest(name)[..12])
}

/// `failed_mail` as `Failed mail`.
pub(super) fn words(name: &str) -> String {
    sentence(&name.replace('_', " "))
}

pub(super) fn sentence(said: &str) -> String {
    let mut chars = said.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

pub(super) fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// Somebody's text, with its line breaks.
pub(super) fn prose(said: &str) -> Markup {
    prose_within(said, MAX_TEXT)
}

pub(super) fn prose_within(said: &str, bytes: usize) -> Markup {
    let shown = &said[..said.floor_char_boundary(bytes)];
    html! {
        div.prose { (shown.trim()) }
        @if shown.len() < said.len() {
            p.cut { "The text is cut here, after " (bytes / 1000) " of its " (said.len().div_ceil(1000)) " kB." }
        }
    }
}

/// The same, where a program has printed some of it.
pub(super) fn output(said: &str) -> Markup {
    html! { div.output tabindex="0" { pre { (said.trim_end()) } } }
}

/// Our own words, in which backticks mark a command.
pub(super) fn with_code(said: &str) -> Markup {
    html! { @for (index, part) in said.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

pub(super) fn explanation(error: &Error) -> Markup {
    html! {
        div.said {
            p { (error.message()) }
            @for hint in &error.hints { p.quiet { (with_code(hint)) } }
        }
    }
}

pub(super) fn command(line: &str) -> Markup {
    html! {
        span.command {
            code { (text::one_line(line)) }
            button.copy.scripted type="button" data-copy=(text::one_line(line)) { "Copy" }
        }
    }
}

pub(super) fn state(role: &WorkerView) -> Markup {
    html! { span.state data-state=(role.state) { (role.state) } }
}

pub(super) fn panel(id: &str, title: &str, body: Markup) -> Markup {
    html! { section.panel id=(id) { h2 { (title) } (body) } }
}

/// The first of a long list, and how many follow.
pub(super) fn list(items: impl ExactSizeIterator<Item = Markup>) -> Markup {
    const MOST: usize = 20;
    let more = items.len().saturating_sub(MOST);
    html! { ul.list { @for item in items.take(MOST) { li { (item) } } @if more > 0 { li.quiet { "and " (more) " more" } } } }
}

pub(super) fn commit(id: &str, subject: Option<&str>) -> Markup {
    html! { span.commit { code { (id.get(..10).unwrap_or(id)) } " " (text::excerpt(subject.unwrap_or_default(), 200)) } }
}

/// The first of these pieces, up to `most` of them and `bytes` together. Names and texts can be of any length, so only a
/// budget in bytes keeps a page small.
pub(super) fn within(most: usize, bytes: usize, pieces: impl Iterator<Item = Markup>) -> Vec<Markup> {
    let mut spent = 0;
    let fits = |piece: &Markup| {
        let is_first = spent == 0;
        spent += piece.0.len();
        is_first || spent <= bytes
    };
    pieces.take(most).take_while(fits).collect()
}

/// Tells a form's action what the operator was shown.
pub(super) fn seen(mark: impl ToString) -> Markup {
    html! { input type="hidden" name=(SEEN) value=(mark.to_string()); }
}

/// The buttons that end a sheet's form, under the place for what goes wrong with it.
pub(super) fn sheet_end(view: &View, way_out: &str, submit: Markup) -> Markup {
    html! {
        div.fault data-keep {}
        div.buttons { a.button href=(view.links.to(&view.page)) data-close { (way_out) } (submit) }
    }
}

impl View<'_> {
    pub(super) fn age(&self, since: Option<Timestamp>) -> Markup {
        html! {
            @if let Some(since) = since {
                time.age datetime=(format!("{since:.0}")) title=(local(since, "%Y-%m-%d %H:%M:%S %Z")) {
                    @let length = time::since(since, self.overview.now);
                    @if length.as_secs() < 3600 { (time::age(length)) } @else { (time::length(length)) }
                }
            }
        }
    }

    pub(super) fn task_link(&self, name: &str) -> Markup {
        html! { a href=(self.links.to(&Page::Task(name.into()))) { (name) } }
    }

    /// Plain text for a name that is not in the roster.
    pub(super) fn role_link(&self, name: &str) -> Markup {
        html! {
            @if self.project.worker(name).is_ok() {
                a href=(self.links.to(&Page::Role(name.into()))) { (name) }
            } @else { span { (name) } }
        }
    }

    /// Opens the sheet that asks about an action on the task with this id.
    pub(super) fn sheet_link(&self, verb: &str, id: &str, class: &str, label: &str) -> Markup {
        html! { a class={ "button " (class) } href=(self.links.sheet(verb, &[("id", id)], &self.page)) data-sheet { (label) } }
    }

    /// Leads through a list of `total`, of which the page has `shown` and would have `step` at most.
    pub(super) fn pager(&self, query: &[(&str, &str)], shown: usize, step: usize, total: usize) -> Markup {
        let from = self.query.from.min(total);
        let place = if self.page == Page::Board { "#board" } else { "" };
        let link = |from: usize| self.links.with(&self.page, &[query, &[("from", &from.to_string())]].concat()) + place;
        html! {
            @if shown < total {
                nav.pager aria-label="More" {
                    @if shown > 0 { span.quiet { (from + 1) " to " (from + shown) " of " (total) } }
                    @if from > 0 { a.button href=(link(from.saturating_sub(step))) { "Previous" } }
                    @if from + shown < total { a.button href=(link(from + shown)) { "Next" } }
                }
            }
        }
    }

    /// A form of one button, which comes back to this page.
    pub(super) fn button(&self, verb: &str, id: &str, class: &str, label: &str) -> Markup {
        html! {
            form.inline id=(key(verb, id)) method="post" action=(self.links.action(verb, &[("id", id)], &self.page)) {
                button class=(class) { (label) }
            }
        }
    }
}

/// A link to GitHub. The page's own address holds its key, so no referrer goes along.
pub(super) fn outside_link(url: &str, label: &str) -> Markup {
    html! { a href=(url) target="_blank" rel="noreferrer" { (label) } }
}

/// Says what a list leaves out, and which command has it all.
pub(super) fn left_out(count: usize, what: &str, command: &str) -> Markup {
    html! { p.cut { (count) " " (what) " are left out. " code { (command) } " prints them all." } }
}

pub(super) fn pull_request(pull: &PullView) -> Markup {
    html! { (outside_link(&pull.url, &format!("Pull request #{}", pull.number))) " " (pull.condition()) }
}
