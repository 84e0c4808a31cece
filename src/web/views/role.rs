//! A worker's page: its work, its queue, its chat and its pane.

use maud::{Markup, html};

use super::parts::{self, panel};
use super::view::{Content, View};
use super::{attention, chain, chat};
use crate::error::{Error, Result};
use crate::model::globs;
use crate::model::mail::{Mail, MailState};
use crate::model::message::MessageKind;
use crate::model::remedy::Remedy;
use crate::model::team::Worker;
use crate::text;
use crate::views::activity::{PaneView, WorkerView};
use crate::views::messages::MessageView;
use crate::views::panes;
use crate::web::address::Page;

const PANE_LINES: usize = 40;
const MAX_QUEUED: usize = 100;

fn queue(view: &View, worker: &Worker) -> Result<Markup> {
    let live: Vec<_> = view.snapshot.live().filter(|mail| mail.concerns(worker)).collect();
    let row = |mail: &Mail| -> Result<Markup> {
        let message = MessageView::of(view.project, mail)?;
        let name = match (&message.task, &mail.message.kind) {
            (Some(task), _) => task.as_str(),
            (None, MessageKind::Note { line: Some(line) }) => line,
            (None, _) => &message.kind,
        };
        let id = mail.label();
        let state = match message.state {
            MailState::Held => "waiting",
            MailState::Claimed => "working",
            MailState::Failed => "failed",
            _ => "queued",
        };
        Ok(html! {
            tr {
                td { a href=(view.links.to(&Page::Message(id))) { (text::excerpt(name, 80)) } @if message.merge_only { " " span.tag { "merge only" } } }
                td { span.state data-state=(state) { (message.state) } }
                td { (message.from) " → " (text::join(&message.to, ", ")) }
                td.figure { (message.priority) }
                td.figure { (view.age(message.since)) }
            }
        })
    };
    Ok(html! {
        @if live.is_empty() { p.quiet { "No mail." } } @else {
            div.scroller { table.queue {
                thead { tr { th { "Message" } th { "State" } th { "Route" } th.figure { "Priority" } th.figure { "Age" } } }
                tbody { @for mail in live.iter().take(MAX_QUEUED) { (row(mail)?) } }
            } }
            @if live.len() > MAX_QUEUED { (parts::left_out(live.len() - MAX_QUEUED, "more", "swarmctl queue")) }
        }
    })
}

fn unguarded(view: &View, worker: &Worker, pane: &PaneView) -> Option<String> {
    if worker.is_here() {
        return panes::unguarded(view.project, worker);
    }
    (!pane.guarded).then(|| "`swarmctl doctor` on its host says why".to_owned())
}

fn work(view: &View, worker: &Worker, role: &WorkerView) -> Markup {
    let progress = role.progress.clone().unwrap_or_default();
    let pool: Vec<_> = view.overview.workers().filter(|other| other.role == role.role).collect();
    let delegations: Vec<_> = view
        .overview
        .delegations
        .iter()
        .filter(|open| open.from == worker.role.name || open.to == worker.role.name)
        .collect();
    let commit =
        |line: &String| line.split_once(' ').map_or(html! { (line) }, |(id, subject)| parts::commit(id, Some(subject)));
    html! {
        dl {
            @if pool.len() > 1 {
                dt { "Pool" }
                dd { (parts::list(pool.iter().map(|other| html! {
                    (view.role_link(other.worker.as_str())) " " (parts::state(other)) " " span.quiet { (text::join(&other.tasks, ", ")) }
                }))) }
            }
            @if let Some(host) = &role.host { dt { "Host" } dd { (chain::reported(view, host, role)) } }
            dt { "Task" }
            dd { @if role.tasks.is_empty() { span.quiet { "None" } } @else { (parts::list(role.tasks.iter().map(|task| view.task_link(task.as_str())))) } }
            @if let Some(reason) = &role.reason {
                dt { "Note" }
                dd { p { (parts::sentence(reason)) "." } @if let Some(next) = &role.next { (parts::command(&next.to_string())) } }
            }
            @if let Some(fill) = role.context {
                dt { "Context" }
                dd { (text::grouped(fill.tokens)) " tokens" @if let Some(window) = fill.window { ", " (fill) " of " (text::grouped(window.get())) } }
            }
            @if let Some(why) = role.describe_outdated() {
                dt { "Out of date" }
                dd { p { (parts::sentence(&why)) "." } (parts::command(&Remedy::Restart(worker.name.clone()).to_string())) }
            }
            @if let Some(why) = role.pane.as_ref().and_then(|pane| unguarded(view, worker, pane)) {
                dt { "Unguarded" }
                dd { "Until it commits: " (parts::with_code(&why)) "." }
            }
            @if !progress.commits.is_empty() { dt { "Commits" } dd { (parts::list(progress.commits.iter().rev().map(commit))) } }
            @if !progress.edits.is_empty() { dt { "Edits" } dd { (parts::list(progress.edits.iter().map(|path| html! { code { (path) } }))) } }
            @if !delegations.is_empty() {
                dt { "Delegated" }
                dd { (parts::list(delegations.iter().map(|open| html! {
                    (view.task_link(open.task.as_str())) ": " (open.from) " → " (open.to) @if open.returned { ", returned" }
                    span.quiet { " · " (globs::describe_scope(&open.scope)) }
                }))) }
            }
        }
    }
}

pub(super) fn page(view: &View, typed: &str) -> Result<Content> {
    let team = &view.project.team;
    let named = view.project.worker(typed)?;
    let worker = team.at_hand(named);
    let name = worker.name.as_str();
    let is_master = worker == team.at_hand(team.master());
    let role = view.overview.workers().find(|role| role.worker == worker.name);
    let role =
        role.ok_or_else(|| Error::failed(format!("{name} is not in the overview")).hint("Run `swarmctl doctor`."))?;
    let reported = || role.pane.as_ref().map(|pane| pane.last_lines.join("\n"));
    let lines = if worker.is_here() { panes::last_lines(view.project, worker, PANE_LINES) } else { reported() };
    let pane = html! {
        @match lines {
            Some(lines) => div.pane tabindex="0" role="log" aria-live="off" aria-label="The last lines of its pane" { pre { (lines) } },
            None => p.quiet { "It has no pane. " code { "swarmctl up" } " starts the agents" @if let Some(host) = &role.host { ", on " (host) } "." },
        }
    };
    let main = html! {
        header.title #title {
            h1 { (name) }
            (parts::state(role))
            p.meta { (view.age(role.since)) span { (role.agent) } span { "worktree " (worker.workspace.name) } @if is_master { span { "master" } } }
            div.buttons #role-actions {
                @let (verb, class, label) = if view.snapshot.state.of(worker).paused { ("resume", "primary", "Resume") } else { ("pause", "", "Pause") };
                // One form for both, so that the keyboard's focus stays on it.
                form.inline #pausing method="post" action=(view.links.action(verb, &[("id", named.name.as_str())], &view.page)) {
                    button class=(class) { (label) @if team.meant_by(named).len() > 1 { " the pool" } }
                }
            }
        }
        (attention::list(view, |item| item.role.as_deref() == Some(name)))
        div.split.even #split {
            div.stack #content {
                (panel("work", "Work", work(view, worker, role)))
                (panel("queue", "Queue", queue(view, worker)?))
            }
            div.stack #side { (chat::panel(view, &worker.name)) (panel("pane", "Pane", pane)) }
        }
    };
    Ok(Content { title: name.into(), main })
}
