//! A role's page: its work, its queue and its pane; and for the master, the chat.

use maud::{Markup, html};

use super::parts::{self, key, panel};
use super::{Content, View, attention};
use crate::error::{Error, Result};
use crate::text;
use crate::views::messages::{self, Located};
use crate::views::overview::RoleView;
use crate::views::panes;
use crate::web::address::Page;

const PANE_LINES: usize = 40;
const CHAT_MESSAGES: usize = 50;

fn queue(view: &View, role: &str) -> Markup {
    let live: Vec<_> = messages::live(view.snapshot).into_iter().filter(|located| located.concerns(role)).collect();
    let row = |located: &Located| {
        let message = located.view();
        let name = message.task.as_deref().or(located.mail.message.get("message")).unwrap_or(&message.kind);
        let id = located.names().into_iter().next().unwrap_or_default();
        let state = match message.state {
            "held" => "waiting",
            "claimed" => "working",
            "failed" => "failed",
            _ => "queued",
        };
        html! {
            tr {
                td { a href=(view.links.to(&Page::Message(id))) { (text::excerpt(name, 80)) } @if message.merge_only { " " span.tag { "merge only" } } }
                td { span.state data-state=(state) { (message.state) } }
                td { (message.from) " → " (message.to.join(", ")) }
                td.figure { (message.priority) }
                td.figure { (parts::age(message.since)) }
            }
        }
    };
    html! {
        @if live.is_empty() { p.quiet { "No mail." } } @else {
            div.scroller { table.queue {
                thead { tr { th { "Message" } th { "State" } th { "Route" } th.figure { "Priority" } th.figure { "Age" } } }
                tbody { @for located in &live { (row(located)) } }
            } }
        }
    }
}

fn work(view: &View, role: &RoleView) -> Markup {
    let progress = role.progress.clone().unwrap_or_default();
    let delegations: Vec<_> =
        view.overview.delegations.iter().filter(|open| open.from == role.role || open.to == role.role).collect();
    let commit =
        |line: &String| line.split_once(' ').map_or(html! { (line) }, |(id, subject)| parts::commit(id, Some(subject)));
    html! {
        dl {
            dt { "Task" }
            dd { @if role.tasks.is_empty() { span.quiet { "None" } } @else { (parts::list(role.tasks.iter().map(|task| view.task_link(task)))) } }
            @if let Some(reason) = &role.reason {
                dt { "Note" }
                dd { p { (parts::sentence(reason)) "." } @if let Some(next) = &role.next { (parts::command(next)) } }
            }
            @if let Some(why) = role.pane.as_ref().and_then(|_| panes::unguarded(view.project, &role.role)) {
                dt { "Unguarded" }
                dd { "Until it commits: " (parts::with_code(&why)) "." }
            }
            @if !progress.commits.is_empty() { dt { "Commits" } dd { (parts::list(progress.commits.iter().rev().map(commit))) } }
            @if !progress.edits.is_empty() { dt { "Edits" } dd { (parts::list(progress.edits.iter().map(|path| html! { code { (path) } }))) } }
            @if !delegations.is_empty() {
                dt { "Delegated" }
                dd { (parts::list(delegations.iter().map(|open| html! {
                    (view.task_link(&open.task)) ": " (open.from) " → " (open.to) @if open.returned { ", returned" }
                    span.quiet { " · " @if open.scope.is_empty() { "everything" } @else { (open.scope.join(", ")) } }
                }))) }
            }
        }
    }
}

fn chat(view: &View, master: &str) -> Result<Markup> {
    Ok(html! {
        section.panel #chat tabindex="-1" {
            h2 { "Chat with " (master) }
            // The stylesheet reverses the order, which keeps the newest in view without a script.
            ol.talk #talk tabindex="0" aria-label="Messages, newest first" {
                @for request in messages::chat(view.project, CHAT_MESSAGES)?.iter().rev() {
                    li id=(key("chat", &request.id)) {
                        div.bubble.mine { (parts::prose(&request.text)) p.meta { span { "you" } (parts::age(request.created_at)) } }
                        @if let Some(reply) = &request.response {
                            div.bubble { (parts::prose(reply)) p.meta { span { (master) } (parts::age(request.updated_at)) } }
                        } @else { p.quiet { "No reply yet." } }
                    }
                }
            }
            form.controls #say method="post" action=(view.links.action("say", &[], &view.page)) {
                textarea name="text" rows="2" required aria-label={ "Message to " (master) } placeholder={ "Write to " (master) } {}
                button.primary { "Send" }
            }
        }
    })
}

pub(super) fn page(view: &View, typed: &str) -> Result<Content> {
    let seat = view.project.seat(typed)?;
    let (name, is_master) = (seat.role.as_str(), seat.role == view.project.roster.master().role);
    let role = view.overview.roles.iter().find(|role| role.role == seat.role);
    let role =
        role.ok_or_else(|| Error::failed(format!("{name} is not in the overview")).hint("Run `swarmctl doctor`."))?;
    let pane = html! {
        @match panes::last_lines(view.project, seat, PANE_LINES) {
            Some(lines) => div.pane tabindex="0" role="log" aria-live="off" aria-label="The last lines of its pane" { pre { (lines) } },
            None => p.quiet { "It has no pane. " code { "swarmctl up" } " starts the agents." },
        }
    };
    let main = html! {
        header.title #title {
            h1 { (name) }
            (parts::state(role))
            p.meta { (parts::age(role.since)) span { (role.agent) } span { "worktree " (seat.worktree) } @if is_master { span { "master" } } }
            div.buttons #role-actions {
                @let (verb, class, label) = if view.snapshot.state.role(&seat.role).paused { ("resume", "primary", "Resume") } else { ("pause", "", "Pause") };
                // One form for both, so that the keyboard's focus stays on it.
                form.inline #pausing method="post" action=(view.links.action(verb, &[("id", name)], &view.page)) { button class=(class) { (label) } }
            }
        }
        (attention::list(view, |item| item.role.as_deref() == Some(name)))
        div.split.even #split {
            div.stack #content {
                (panel("work", "Work", work(view, role)))
                (panel("queue", "Queue", queue(view, name)))
            }
            div.stack #side { @if is_master { (chat(view, name)?) } (panel("pane", "Pane", pane)) }
        }
    };
    Ok(Content { title: name.into(), main })
}
