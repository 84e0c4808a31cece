//! Small pieces that several pages use.

use jiff::Timestamp;
use maud::{Markup, html};

use super::view::View;
use crate::views::activity::WorkerView;
use crate::views::tasks::TaskView;
use crate::web::address::Page;
use crate::{text, time};

/// The most bytes of one text that a page shows.
const MAX_TEXT: usize = 100_000;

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
    let shown = &said[..said.floor_char_boundary(MAX_TEXT)];
    html! {
        div.prose { (shown.trim()) }
        @if shown.len() < said.len() {
            p.cut { "The text is cut here, after " (MAX_TEXT / 1000) " of its " (said.len() / 1000) " kB." }
        }
    }
}

/// Our own words, in which backticks mark a command.
pub(super) fn with_code(said: &str) -> Markup {
    html! { @for (index, part) in said.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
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

/// Asks before an action that is hard to undo. A button opens it with `popovertarget`, which needs no script.
pub(super) fn confirmation(id: &str, question: &str, consequence: &str, action: &str, label: &str) -> Markup {
    html! {
        dialog.sheet.small id=(id) popover aria-label=(question) {
            form id={ (id) "-form" } method="post" action=(action) {
                h2 { (question) }
                p.quiet { (consequence) }
                div.fault data-keep {}
                div.buttons {
                    button type="button" popovertarget=(id) popovertargetaction="hide" autofocus { "Go back" }
                    button.danger { (label) }
                }
            }
        }
    }
}

pub(super) const CANCELLING: &str =
    "Its card and its mail are withdrawn. The work done on it so far is saved under a ref.";

impl View<'_> {
    pub(super) fn age(&self, since: Option<Timestamp>) -> Markup {
        html! {
            @if let Some(since) = since {
                time.age datetime=(format!("{since:.0}")) title=(local(since, "%Y-%m-%d %H:%M:%S %Z")) {
                    (time::age(time::since(since, self.overview.now)))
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

    /// A form of one button, which comes back to this page.
    pub(super) fn button(&self, verb: &str, id: &str, class: &str, label: &str) -> Markup {
        html! {
            form.inline id=(key(verb, id)) method="post" action=(self.links.action(verb, &[("id", id)], &self.page)) {
                button class=(class) { (label) }
            }
        }
    }

    /// Land or cancel, whichever applies. `label` is what the cancel button shows.
    pub(super) fn task_action(&self, task: &TaskView, class: &str, label: &str) -> Markup {
        let id = key("cancel", task.id.as_str());
        let name = &task.name;
        html! {
            @if task.can_land() {
                (self.button("land", task.id.as_str(), "good", "Land"))
            } @else if !task.is_finished {
                button class=(class) type="button" popovertarget=(id) aria-label={ "Cancel " (name) } title="Cancel this task" { (label) }
                @let action = self.links.action("cancel", &[("id", task.id.as_str())], &self.page);
                (confirmation(&id, &format!("Cancel {name}?"), CANCELLING, &action, "Cancel task"))
            }
        }
    }
}
