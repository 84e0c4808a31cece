//! One message with its task, evidence and diff. For a held handoff this is the review.

use maud::{Markup, html};

use super::attention;
use super::diff::{self, Comments};
use super::parts::{self, panel};
use super::view::{Content, View};
use crate::error::Result;
use crate::format::payload;
use crate::model::ids::{CommitId, TaskName, TaskRef};
use crate::model::mail::Mail;
use crate::model::message::Status;
use crate::model::remedy::Remedy;
use crate::views::item::{Item, ItemKind};
use crate::views::messages::{self, Detail, Range};
use crate::views::timeline::{self, Subject};
use crate::web::address::Page;

fn decision(view: &View, item: &Item, sender: &str) -> Markup {
    let address = |verb| attention::action(view, item, verb, &Page::Board);
    html! {
        form.panel #decision method="post" action=(address("retry")) {
            h2 { "Your decision" }
            textarea name="text" rows="3" aria-label="Comment on the whole change" placeholder="Comment on the whole change" {}
            p.quiet { "Sending it back gives " (sender) " this comment and those on the files." }
            div.buttons {
                button { "Send back" }
                button.good formaction=(address("approve")) { (attention::label(item, &Remedy::Approve(item.id.clone()))) }
            }
        }
    }
}

fn evidence(view: &View, mail: &Mail, detail: &Detail, range: Option<&Range>) -> Result<Markup> {
    let findings = payload::findings_in(&detail.body);
    let board = &view.snapshot.board;
    let events_of = |task: &TaskRef| timeline::events(view.project, Subject::of(board, task.id.as_str()));
    let mut overrides = mail.message.tasks.first().map(events_of).transpose()?.unwrap_or_default();
    overrides.retain(|event| event.kind.is_override() && event.role.as_ref() == Some(&detail.view.from));
    let status = mail.message.handoff().map_or(Status::Pass, |handoff| handoff.status);
    let commits = range.map(|range| range.commits(view.project)).transpose()?.unwrap_or_default();
    let commit =
        |id: &CommitId| Ok(parts::commit(id.as_str(), messages::subject(view.project, id.as_str())?.as_deref()));
    let commits: Vec<_> = commits.iter().map(commit).collect::<Result<_>>()?;
    Ok(html! {
        dl {
            dt { "Reported" }
            dd { span.state data-state=(if status == Status::Pass { "finished" } else { "failed" }) { (status) } }
            dt { "Findings" }
            dd {
                @if findings.is_empty() { span.quiet { "No check ran." } }
                @else { (parts::list(findings.iter().map(|finding| html! { (finding) }))) }
            }
            @if !overrides.is_empty() {
                dt { "Overrides" }
                dd { (parts::list(overrides.iter().map(|event| html! { @if let Some(rule) = &event.rule { span.tag { (rule) } " " } (event.detail) }))) }
            }
            @if !detail.subtasks.is_empty() {
                dt { "Subtasks" }
                dd { (parts::list(detail.subtasks.iter().map(|subtask| html! { (subtask) }))) }
            }
            @if !detail.brings_along.is_empty() {
                dt { "Other tasks" }
                dd { (parts::list(detail.brings_along.iter().map(|sentence| html! { (sentence) }))) }
            }
            @if !commits.is_empty() {
                dt { "Commits" }
                dd { (parts::list(commits.into_iter())) }
            }
        }
    })
}

pub(super) fn page(view: &View, id: &str) -> Result<Content> {
    let mail = messages::find(view.project, view.snapshot, id)?;
    let detail = Detail::without_diff(view.project, &mail)?;
    let range = Range::of(view.project, &mail.message)?;
    let message = &detail.view;
    let concerns = |item: &Item| item.id == message.id;
    let review = view.overview.attention.iter().find(|item| concerns(item) && attention::is_review(item));
    let name = message.task.as_ref().map_or("Message", TaskName::as_str);
    let main = html! {
        header.title #title {
            h1 { @if let Some(task) = &message.task { (view.task_link(task.as_str())) } @else { (name) } }
            @if let Some(item) = review { (attention::badge(item)) }
            p.meta {
                span { (view.role_link(&message.from)) " → " @for (index, to) in message.to.iter().enumerate() { @if index > 0 { ", " } (view.role_link(to.as_str())) } }
                span { (message.state) " " (view.age(message.since)) }
                @if message.merge_only { span { "merge only" } }
            }
        }
        (attention::list(view, |item| concerns(item) && review.is_none()))
        div.split.review #split {
            div.stack #content {
                @if let Some(item) = review.filter(|item| item.kind != ItemKind::Approval) {
                    (panel("why", "Why it is held", parts::prose(&item.summary)))
                }
                @if let Some(reason) = &message.reason { (panel("failure", "Why it failed", parts::prose(reason))) }
                @if let Some(text) = &detail.task_text { (panel("task-text", "Task", parts::prose(text))) }
                @if message.commit.is_some() {
                    (panel("evidence", "Evidence", evidence(view, &mail, &detail, range.as_ref())?))
                } @else if detail.task_text.as_deref().map(str::trim) != Some(detail.body.trim()) {
                    (panel("body", "Message", parts::prose(&detail.body)))
                }
                div.stack #changes data-keep {
                    @match &range {
                        _ if view.is_live => {},
                        Some(range) => (diff::changes(view, range, if review.is_some() { Comments::Taken } else { Comments::None })?),
                        None if message.commit.is_some() => p.cut.whole { "Its commit is not in the repository, so there is no diff." },
                        None => {},
                    }
                }
            }
            aside.stack.sticky #side {
                @if let Some(item) = review {
                    (decision(view, item, &message.from))
                } @else if message.commit.is_some() && !view.overview.attention.iter().any(concerns) {
                    p.calm #settled { "Nothing to decide: this handoff is " (message.state) "." }
                }
                details.panel #headers {
                    summary { "Headers and payload" }
                    dl.raw { @for (name, value) in &detail.headers { dt { (name) } dd { (value) } } }
                    div.raw { (parts::prose(&detail.body)) }
                }
            }
        }
    };
    Ok(Content { title: if review.is_some() { format!("Review {name}") } else { name.into() }, main })
}
