//! A task's page: where its time went, and all that happened to it.

use std::time::Duration;

use maud::{Markup, html};

use super::parts::{self, panel};
use super::view::{Content, View};
use super::{attention, board};
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitRef, TaskName};
use crate::time;
use crate::views::timeline::{self, Span, Subject};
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
    let now = view.overview.now;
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
            tbody { @for (role, lengths) in timeline::totals(spans, now) {
                tr {
                    th scope="row" { (view.role_link(role)) }
                    td { svg.track height="18" aria-hidden="true" {
                        @for span in spans.iter().filter(|span| span.role == role) {
                            // Even a moment stays visible.
                            @let width = share(span.length(now)).clamp(0.4, 100.0);
                            @let x = share(time::since(start, span.from)).min(100.0 - width);
                            rect data-state=(PHASES[span.phase as usize]) x=(format!("{x:.2}%")) width=(format!("{width:.2}%")) height="18" rx="2" {
                                title { (PHASES[span.phase as usize]) " for " (length(span.length(now))) }
                            }
                        }
                    } }
                    @for total in lengths { td.figure { (length(total)) } }
                }
            } }
        }
    }
}

/// The state whose colour an event has.
fn colour(kind: &EventKind) -> &'static str {
    use EventKind::*;
    match kind {
        Blocked | Failed | Breach | MergeFailed | Cancelled => "failed",
        _ if kind.is_override() => "waiting",
        Warned | Held | Asked | Retried | MergeConflict | MergeBlocked => "waiting",
        Approved | Finished | Landed => "finished",
        Claimed | Sent => "working",
        _ => "idle",
    }
}

/// An event in words, after the role under which the journal files it.
fn phrase(kind: &EventKind) -> String {
    use EventKind::*;
    match kind {
        Approved => "had its handoff approved".into(),
        Retried => "was asked to try again".into(),
        Answered => "got an answer".into(),
        Delivered => "received it".into(),
        Created | Claimed | Finished | Landed | Cancelled => format!("{kind} it"),
        Completed => "closed its part".into(),
        Sent => "handed on".into(),
        Check => "ran a check".into(),
        Held | Blocked | Warned | Allowed => format!("was {kind}"),
        _ => kind.to_string().replace('_', " "),
    }
}

/// A handoff's commit is on each of its events, and is worth showing once.
fn repeats_commit(kind: &EventKind) -> bool {
    use EventKind::*;
    matches!(kind, Delivered | Claimed | Completed | Held | Approved | Retried)
}

fn event(view: &View, event: &Event) -> Result<Markup> {
    let kind = &event.kind;
    let commit = if repeats_commit(kind) { None } else { event.commit.as_ref().map(CommitRef::as_str) };
    Ok(html! {
        li.event data-state=(colour(kind)) data-event=(kind) {
            time datetime=(format!("{:.0}", event.at)) title=(parts::local(event.at, "%Y-%m-%d %Z")) { (parts::local(event.at, "%b %-d %H:%M:%S")) }
            div {
                p {
                    @if let Some(role) = &event.role { strong { (role) } " " }
                    (phrase(kind))
                    @if let Some(rule) = &event.rule { " " span.tag { (rule) } }
                    @if !event.detail.is_empty() && *kind != EventKind::Claimed { span.quiet { " · " (event.detail) } }
                    @if let (EventKind::Sent, Some(id)) = (kind, &event.id) {
                        " · " a href=(view.links.to(&Page::Message(id.clone()))) { "Open" }
                    }
                }
                @if let Some(commit) = commit { p { (parts::commit(commit, messages::subject(view.project, commit)?.as_deref())) } }
                @if let Some(saved) = event.id.as_ref().filter(|id| id.starts_with("refs/")) { p { code { (saved) } } }
            }
        }
    })
}

pub(super) fn page(view: &View, typed: &str) -> Result<Content> {
    let board = view.project.store.whole_board()?;
    let subject = Subject::of(&board, typed);
    let mut events = timeline::events(view.project, subject)?;
    // A cancelled task, or one that never had a card, is known by its events alone.
    if events.is_empty() {
        tasks::find(&board, typed)?;
    }
    let task = match subject {
        Subject::Card(row) => tasks::describe(view.project, view.snapshot, &[view.project.store.task_of(row)?])?.pop(),
        Subject::Named(_) => None,
    };
    let name = task.as_ref().map_or_else(|| TaskName::as_written(typed), |task| task.name.clone());
    let spans = timeline::spans(&events);
    events.retain(|event| !event.kind.is_of_copy());
    let earlier = events.len().saturating_sub(MAX_EVENTS);
    let history = html! {
        @if earlier > 0 { p.cut { (earlier) " earlier events are left out. " code { "swarmctl log --task" } " prints them all." } }
        ol.events { @for happened in &events[earlier..] { (event(view, happened)?) } }
    };
    let main = html! {
        header.title #title {
            h1 { (name) }
            @if let Some(task) = &task {
                @let (state, word) = board::standing(view, task);
                span.state data-state=(state) { (word) }
                p.meta {
                    @if view.project.worker(&task.lane).is_ok() { span { "with " (view.role_link(&task.lane)) } }
                    span { "created " (view.age(task.created)) " ago" }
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
            @if let Some(text) = view.project.store.task_text(&name)? { (panel("task-text", "Task", parts::prose(&text))) }
        }
    };
    Ok(Content { title: name.to_string(), main })
}
