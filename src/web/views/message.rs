//! One message with its tasks, evidence and diff. For a held handoff this is the review.

use maud::{Markup, html};

use super::diff::Changes;
use super::parts::{self, panel};
use super::view::{Content, View};
use super::{attention, decision, evidence};
use crate::error::Result;
use crate::format::payload;
use crate::git::DiffForm;
use crate::model::ids::{self, CommitId};
use crate::model::mail::Mail;
use crate::model::message::Status;
use crate::model::task::Task;
use crate::text;
use crate::views::evidence::Evidence;
use crate::views::handoff_diff;
use crate::views::item::{Item, ItemKind};
use crate::views::messages::{self, Detail};
use crate::views::revision::Revision;
use crate::views::task_diff::TaskDiff;

/// What the recipient is asked to do, and for a delegation where it may do that.
fn brief(mail: &Mail, tasks: &[Task]) -> Markup {
    let brief = payload::brief_in(&mail.message.body);
    let Some(terms) = mail.message.handoff().and_then(|handoff| handoff.terms.as_ref()) else {
        return html! { @if let Some(brief) = brief { (panel("brief", "Brief", parts::prose(&brief))) } };
    };
    let scope = tasks.first().map_or(&terms.scope, |task| terms.scope_for(&task.record().scope)).patterns();
    let body = html! {
        @if let Some(brief) = brief { (parts::prose(&brief)) } @else { p.quiet { "It has no brief, so the task's text is all that is asked." } }
        dl { dt { "Scope" } dd { @if scope.is_empty() { "Everything" } @else { (parts::list(scope.iter().map(|glob| html! { code { (glob) } }))) } } }
    };
    panel("brief", "Brief", body)
}

fn result(view: &View, mail: &Mail, detail: &Detail, diff: Option<&TaskDiff>) -> Result<Markup> {
    let Some(handoff) = mail.message.handoff() else { return Ok(html! {}) };
    let repo = view.project.repo();
    let commits = match (diff, handoff.commit.as_ref().map_or(Ok(None), |commit| repo.resolve(commit.as_str()))?) {
        (Some(diff), Some(commit)) => repo.commits_between(&[commit], diff.base.as_slice())?,
        _ => Vec::new(),
    };
    let commit =
        |id: &CommitId| Ok(parts::commit(id.as_str(), messages::subject(view.project, id.as_str())?.as_deref()));
    let commits: Vec<_> = commits.iter().rev().map(commit).collect::<Result<_>>()?;
    let body = html! {
        dl {
            dt { "Reported" }
            dd { span.state data-state=(if handoff.status == Status::Pass { "finished" } else { "failed" }) { (handoff.status) } }
            @if let Some(reason) = &handoff.reason { dt { "Reason" } dd { (reason) } }
            @if !detail.subtasks.is_empty() {
                dt { "Subtasks" }
                dd { ul { @for subtask in &detail.subtasks { li { (parts::prose(subtask)) } } } }
            }
            @if !commits.is_empty() { dt { "Commits" } dd { (parts::list(commits.into_iter())) } }
        }
    };
    Ok(panel("evidence", "Result", body))
}

/// What the sender's helper has noted, other than the runs that the journal has too.
fn other_findings<'d>(detail: &'d Detail, evidence: &Evidence) -> Vec<&'d str> {
    let is_shown =
        |finding: &str| finding == payload::NO_CHECK || evidence.checks.iter().any(|check| check.entry.text == finding);
    payload::findings_in(&detail.body).into_iter().filter(|finding| !is_shown(finding)).collect()
}

/// No update replaces this. `growing` is the handoff's task, if that can still get commits.
fn handoff(view: &View, mail: &Mail, detail: &Detail, growing: Option<&Task>) -> Result<Markup> {
    // Before the diff, so that a commit that comes in between has a decision refused.
    let revision = growing.map(|task| Revision::of(view.project, task)).transpose()?;
    let evidence = Evidence::of_handoff(view.project, mail)?;
    let whole = handoff_diff::of(view.project, mail, DiffForm::Excerpt)?;
    Ok(html! {
        @if let Some(revision) = &revision { (decision::revision(revision)) }
        (result(view, mail, detail, whole.as_ref())?)
        (evidence::checks(view, &evidence, &other_findings(detail, &evidence)))
        (evidence::overrides(view, &evidence))
        (evidence::comments(view, &evidence))
        @if let Some(whole) = whole {
            @let since_review = handoff_diff::since_review(view.project, mail, DiffForm::Excerpt)?;
            @let review = evidence.last_review.as_ref().map_or("", |review| &review.text);
            (Changes { whole, since_review, review, remarks: &detail.brings_along }.render(view))
        } @else { p.cut.whole { "Its commit is not in the repository, so there is no diff." } }
    })
}

pub(super) fn page(view: &View, id: &str) -> Result<Content> {
    let mail = messages::find(view.project, view.snapshot, id)?;
    let detail = Detail::without_diff(view.project, &mail)?;
    let tasks = view.project.store.tasks(&mail.message.tasks)?;
    let message = &detail.view;
    let concerns = |item: &Item| item.id == message.id;
    let review = view.overview.attention.iter().find(|item| concerns(item) && attention::is_review(item));
    // The operator can add commits to a task's own branch while its handoff is held.
    let growing = tasks.first().filter(|task| review.is_some() && task.record().branch.is_some());
    let is_text_of_task =
        detail.tasks.iter().any(|(_, text)| text.as_deref().map(str::trim) == Some(detail.body.trim()));
    let main = html! {
        header.title #title {
            h1 {
                @if tasks.is_empty() { "Message" }
                @for (index, task) in tasks.iter().enumerate() { @if index > 0 { ", " } (view.task_link(task.name().as_str())) }
            }
            @if let Some(item) = review { (attention::badge(item)) }
            p.meta {
                span { (view.role_link(&message.from)) " → " @for (index, to) in message.to.iter().enumerate() { @if index > 0 { ", " } (view.role_link(to.as_str())) } }
                span { (message.state) " " (view.age(message.since)) }
                @if message.merge_only { span { "merge only" } }
            }
        }
        @if let Some(task) = growing { (decision::outdated(view, task)?) }
        (attention::list(view, |item| concerns(item) && review.is_none()))
        div.split.review #split {
            aside.stack.sticky #side {
                @if let Some(item) = review {
                    (decision::on_item(view, item, decision::approve_button(view, item)))
                } @else if message.commit.is_some() && !view.overview.attention.iter().any(concerns) {
                    p.calm #settled { "Nothing to decide: this handoff is " (message.state) "." }
                }
            }
            div.stack #content {
                @if let Some(item) = review.filter(|item| item.kind != ItemKind::Approval) {
                    (panel("why", "Why it is held", parts::prose(&item.summary)))
                }
                @if let Some(reason) = &message.reason { (panel("failure", "Why it failed", parts::prose(reason))) }
                (brief(&mail, &tasks))
                @for (index, (name, wanted)) in detail.tasks.iter().enumerate() {
                    @let (id, title) = if tasks.len() == 1 { ("task-text".into(), "Task".into()) } else { (format!("task-text-{index}"), format!("Task {name}")) };
                    @if let Some(wanted) = wanted { (panel(&id, &title, parts::prose(wanted))) }
                }
                @if message.commit.is_some() {
                    div.stack #changes tabindex="-1" data-keep { @if !view.query.has_diff { (handoff(view, &mail, &detail, growing)?) } }
                } @else if !is_text_of_task {
                    (panel("body", "Message", parts::prose(&detail.body)))
                }
                details.panel #headers {
                    summary { "Headers and payload" }
                    dl.raw { @for (name, value) in &detail.headers { dt { (name) } dd { (value) } } }
                    div.raw { (parts::prose(&detail.body)) }
                }
            }
        }
    };
    let name =
        if tasks.is_empty() { "Message".into() } else { text::excerpt(&ids::task_names(&mail.message.tasks), 100) };
    Ok(Content { title: if review.is_some() { format!("Review {name}") } else { name }, main })
}
