//! Where a task's time went, and all that happened to it.

use std::time::Duration;

use maud::{Markup, html};

use super::parts::{self, panel};
use super::view::View;
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitRef, OPERATOR};
use crate::time;
use crate::views::messages;
use crate::views::timeline::{self, Span};
use crate::web::address::Page;

/// In the order of `timeline::Phase`.
const PHASES: [&str; 3] = ["queued", "working", "waiting"];
const MAX_EVENTS: usize = 500;

pub(super) fn length(length: Duration) -> String {
    match length.as_secs() {
        _ if length.is_zero() => "–".into(),
        0 => "<1s".into(),
        _ => time::length(length),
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
        Blocked | Failed | Breach | MergeFailed | Cancelled | FailedTask | LandingFailed | LandingStopped => "failed",
        _ if kind.is_override() => "waiting",
        Warned | Held | Asked | Retried | Reopened | Recalled | MergeConflict | MergeBlocked => "waiting",
        ChangesRequested | PullRequestClosed => "waiting",
        Approved | Finished | Landed => "finished",
        Claimed | Sent => "working",
        _ => "idle",
    }
}

/// Who acted in an event, and what they did. The journal files some events under the role that they happened to.
fn deed<'e>(event: &'e Event, all: &[Event]) -> (&'e str, String) {
    use EventKind::*;
    let role = event.who().unwrap_or_default();
    let by = event.by.as_deref().unwrap_or(OPERATOR);
    let kind = &event.kind;
    match kind {
        _ if timeline::is_send_back(event, all) => (by, format!("sent it back to {role}")),
        Retried => (by, format!("wrote to {role}")),
        Approved => (by, format!("approved the handoff of {role}")),
        Answered => (by, format!("answered {role}")),
        Recalled if by == role => (by, "recalled it".into()),
        Recalled => (by, format!("recalled it for {role}")),
        Reassigned => (by, format!("took it from {role}")),
        Skipped => (by, format!("skipped it for {role}")),
        Allowance => (by, format!("gave {role} an allowance")),
        LandingFailed => ("The landing queue", format!("sent it back to {role}")),
        LandingStopped => ("The landing queue", "stopped it".into()),
        LandingBlocked => ("", "Its landing was held up".into()),
        ChangesRequested => ("Its reviewers", format!("sent it back to {role}")),
        PullRequestOpened => ("", "Its pull request was opened".into()),
        PullRequestUpdated => ("", "Its pull request was updated".into()),
        PullRequestClosed => ("", "Its pull request was closed".into()),
        PullRequestMerged => ("", "Its pull request was merged".into()),
        Requeued => ("", format!("It was queued for {role} again")),
        Withdrawn => ("", "Its mail was withdrawn".into()),
        Started | Landed => ("", format!("It {kind}")),
        Reverted => ("", "It was reverted".into()),
        Created | Claimed | Finished | Cancelled | Delegated => (role, format!("{kind} it")),
        Delivered => (role, "received it".into()),
        Completed => (role, "closed its part".into()),
        Described => (role, "changed its card".into()),
        Dismissed => (role, "dismissed a report on it".into()),
        FailedTask => (role, "ended it as failed".into()),
        Split => (role, "sent its subtasks out".into()),
        Sent => (role, "handed on".into()),
        Check => (role, "ran a check".into()),
        Blocked | Warned if event.rule.is_some() => (role, format!("was {kind} by the rule")),
        Held | Blocked | Warned | Allowed => (role, format!("was {kind}")),
        _ => (role, kind.in_words()),
    }
}

/// A handoff's commit is on each of its events, and is worth showing once.
fn repeats_commit(kind: &EventKind) -> bool {
    use EventKind::*;
    matches!(kind, Delivered | Claimed | Completed | Held | Approved | Retried)
}

fn event(view: &View, event: &Event, all: &[Event]) -> Result<Markup> {
    let (actor, did) = deed(event, all);
    let kind = &event.kind;
    let commit = if repeats_commit(kind) { None } else { event.commit.as_ref().map(CommitRef::as_str) };
    Ok(html! {
        li.event data-state=(colour(kind)) data-event=(kind) {
            time datetime=(format!("{:.0}", event.at)) title=(parts::local(event.at, "%Y-%m-%d %Z")) { (parts::local(event.at, "%b %-d %H:%M:%S")) }
            div {
                p {
                    @if !actor.is_empty() { strong { (actor) } " " }
                    (did)
                    @if let Some(rule) = &event.rule { " " span.tag { (rule) } }
                    @if !event.detail.is_empty() && !matches!(kind, EventKind::Claimed | EventKind::Approved) { span.quiet { " · " (event.detail) } }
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

/// `events` are one task's, oldest first.
pub(super) fn panels(view: &View, events: &[Event]) -> Result<Markup> {
    let spans = timeline::spans(events);
    // A recall is journalled with a retry that adds nothing to it.
    let is_echo = |event: &Event| event.kind == EventKind::Retried && event.id.is_none() && event.detail.is_empty();
    let told: Vec<_> = events.iter().filter(|event| !event.kind.is_of_copy() && !is_echo(event)).collect();
    let earlier = told.len().saturating_sub(MAX_EVENTS);
    let history = html! {
        @if earlier > 0 { (parts::left_out(earlier, "earlier events", "swarmctl log --task")) }
        ol.events { @for happened in &told[earlier..] { (event(view, happened, events)?) } }
    };
    Ok(html! {
        (panel("timeline", "Where the time went", html! {
            @if spans.is_empty() { p.quiet { "No role has received it yet." } } @else { div.scroller { (chart(view, &spans)) } }
        }))
        (panel("history", "History", history))
    })
}
