//! A task's page: where its time went, and all that happened to it.

use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::{self, panel};
use super::{Content, View, attention, board};
use crate::error::Result;
use crate::format::board::Board;
use crate::store::journal::Event;
use crate::time;
use crate::views::timeline::{self, Span};
use crate::views::{messages, tasks};
use crate::web::address::Page;

/// In the order of `timeline::Phase`.
const PHASES: [&str; 3] = ["queued", "working", "waiting"];
const MAX_EVENTS: usize = 500;

fn length(length: Duration) -> String {
    match length.as_secs() {
        _ if length.is_zero() => "–".into(),
        0 => "<1s".into(),
        _ => time::age(length),
    }
}

fn chart(view: &View, spans: &[Span]) -> Markup {
    let now = Timestamp::now();
    let start = spans.iter().map(|span| span.from).min().unwrap_or(now);
    let whole = time::since(start, spans.iter().map(|span| span.until.unwrap_or(now)).max().unwrap_or(now));
    let share = |part: Duration| 100.0 * part.as_secs_f64() / whole.as_secs_f64().max(0.001);
    html! {
        table.timeline {
            thead { tr {
                th scope="col" { "Role" }
                th scope="col" { span.axis { span { (parts::local(start, "%b %-d, %H:%M")) } span { (length(whole)) " in all" } } }
                @for phase in PHASES { th.figure scope="col" { span.state data-state=(phase) { (parts::sentence(phase)) } } }
            } }
            tbody { @for (role, lengths) in timeline::totals(spans) {
                tr {
                    th scope="row" { (view.role_link(role)) }
                    td { svg.track height="18" aria-hidden="true" {
                        @for span in spans.iter().filter(|span| span.role == role) {
                            // Even a moment stays visible.
                            @let width = share(span.length()).clamp(0.4, 100.0);
                            @let x = share(time::since(start, span.from)).min(100.0 - width);
                            rect data-state=(PHASES[span.phase as usize]) x=(format!("{x:.2}%")) width=(format!("{width:.2}%")) height="18" rx="2" {
                                title { (PHASES[span.phase as usize]) " for " (length(span.length())) }
                            }
                        }
                    } }
                    @for total in lengths { td.figure { (length(total)) } }
                }
            } }
        }
    }
}

fn event(view: &View, event: &Event) -> Markup {
    let name = event.event.as_str();
    let state = match name {
        "blocked" | "failed" | "breach" | "merge_failed" | "cancelled" => "failed",
        _ if timeline::is_override(event) => "waiting",
        "warned" | "held" | "asked" | "retried" | "merge_conflict" | "merge_blocked" => "waiting",
        "approved" | "finished" | "landed" => "finished",
        "claimed" | "sent" => "working",
        _ => "idle",
    };
    // The journal files these under the role that they happened to.
    let said = match name {
        "approved" => "had its handoff approved".into(),
        "retried" => "was asked to try again".into(),
        "answered" => "got an answer".into(),
        "delivered" => "received it".into(),
        "created" | "claimed" | "finished" | "landed" | "cancelled" => format!("{name} it"),
        "completed" => "closed its part".into(),
        "sent" => "handed on".into(),
        "check" => "ran a check".into(),
        "held" | "blocked" | "warned" | "allowed" => format!("was {name}"),
        _ => name.replace('_', " "),
    };
    // A handoff's commit is on each of its events, and is worth showing once.
    let commit = event
        .commit
        .as_deref()
        .filter(|_| !["delivered", "claimed", "completed", "held", "approved", "retried"].contains(&name));
    html! {
        li.event data-state=(state) data-event=(name) {
            time datetime=(format!("{:.0}", event.at)) title=(parts::local(event.at, "%Y-%m-%d %Z")) { (parts::local(event.at, "%b %-d %H:%M:%S")) }
            div {
                p {
                    @if let Some(role) = &event.role { strong { (role) } " " }
                    (said)
                    @if let Some(rule) = &event.rule { " " span.tag { (rule) } }
                    @if !event.detail.is_empty() && name != "claimed" { span.quiet { " · " (event.detail) } }
                    @if let Some(id) = event.id.as_ref().filter(|_| name == "sent") {
                        " · " a href=(view.links.to(&Page::Message(id.clone()))) { "Open" }
                    }
                }
                @if let Some(commit) = commit { p { (parts::commit(commit, messages::subject(view.project, commit).as_deref())) } }
                @if let Some(saved) = event.id.as_ref().filter(|id| id.starts_with("refs/")) { p { code { (saved) } } }
            }
        }
    }
}

pub(super) fn page(view: &View, typed: &str) -> Result<Content> {
    let card = tasks::find(&view.project.store.whole_board()?, typed);
    let name = card.as_ref().map_or(typed, |card| &card.task.name).to_owned();
    let mut events = timeline::events(view.project, &name)?;
    // A cancelled task, or one that never had a card, is known by its events alone.
    let task = match card {
        Err(unknown) if events.is_empty() => return Err(unknown),
        Err(_) => None,
        Ok(card) => tasks::views(view.project, &Board { cards: vec![card], ..Board::default() }, usize::MAX)?.pop(),
    };
    let spans = timeline::spans(&events);
    events.retain(|event| !event.event.ends_with("_copy"));
    let earlier = events.len().saturating_sub(MAX_EVENTS);
    let history = html! {
        @if earlier > 0 { p.cut { (earlier) " earlier events are left out. " code { "swarmctl log --task" } " prints them all." } }
        ol.events { @for happened in &events[earlier..] { (event(view, happened)) } }
    };
    let main = html! {
        header.title #title {
            h1 { (name) }
            @if let Some(task) = &task {
                @let (state, word) = board::standing(view, task);
                span.state data-state=(state) { (word) }
                p.meta {
                    @if view.project.roster.find(&task.lane).is_some() { span { "with " (view.role_link(&task.lane)) } }
                    span { "created " (parts::age(task.created)) " ago" }
                    @if let Some(lineage) = tasks::describe_lineage(view.project, &task.lineage) { span { (lineage) } }
                }
                div.buttons #task-actions { (view.task_action(task, "", "Cancel task")) }
            } @else { p.meta { "Not on the board" } }
        }
        (attention::list(view, |item| item.task.as_ref() == Some(&name)))
        (panel("timeline", "Where the time went", html! {
            @if spans.is_empty() { p.quiet { "No role has received it yet." } } @else { div.scroller { (chart(view, &spans)) } }
        }))
        div.split #split {
            (panel("history", "History", history))
            @if let Some(text) = view.project.store.task_text(&name) { (panel("task-text", "Task", parts::prose(&text))) }
        }
    };
    Ok(Content { title: name, main })
}
