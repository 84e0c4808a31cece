//! A task's page: what was wanted, what it would land, what speaks for it, and the decision on it.

use maud::{Markup, html};

use super::cards::{self, Cards};
use super::diff::Changes;
use super::parts::{self, panel};
use super::view::{Content, View};
use super::{attention, decision, evidence, history, landing, plan, usage};
use crate::error::Result;
use crate::git::DiffForm;
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::text;
use crate::views::item::Item;
use crate::views::plan::Wait;
use crate::views::plan_graph::PlanGraph;
use crate::views::revision::Revision;
use crate::views::task_diff::{self, Span};
use crate::views::task_report::TaskReport;
use crate::views::tasks::{self, TaskState, TaskView};
use crate::views::timeline::{self, Subject};
use crate::web::address::Page;

fn header(view: &View, cards: &Cards, report: &TaskReport) -> Markup {
    let card = &report.view;
    html! {
        header.title #title {
            h1 { (card.name) }
            (cards.state(card))
            @if view.project.team.has_task_branches() && report.title != card.name.as_str() { p.subject title="The subject of its commit" { (report.title) } }
            @if let Some(pull) = &card.pull_request { p.subject { (parts::pull_request(pull)) } }
            p.meta {
                @match (&card.wait, &card.bound_for) {
                    (Some(Wait::Start(_)), _) => span { "until you start it" },
                    (Some(wait), _) => span { "for " (text::excerpt(&wait.to_string(), 300)) },
                    (_, Some(lane)) => span { "to " (view.role_link(lane)) },
                    _ if card.is_finished || card.state == TaskState::Cancelled => {},
                    _ => span { "with " (view.role_link(card.holder.as_ref().map_or(&card.lane, |worker| worker.as_str()))) },
                }
                @if let Some(parent) = &card.parent { span { "a part of " (view.task_link(parent.as_str())) } }
                @if let Some(lineage) = tasks::describe_lineage(view.project, &card.lineage) {
                    a href={ (view.links.with(&Page::Board, &[("under", &card.lineage.join("/"))])) "#board" } { (lineage) }
                }
                @if let Some(route) = &card.route { span title=(text::join(&report.roles, " → ")) { "route " (route) } }
                span { "priority " (card.priority) }
                @if let Some(branch) = &card.branch { span { code { (branch) } } }
                @if let Some(url) = card.landing.revert.as_ref().filter(|_| card.landed) { (parts::outside_link(url, "its revert is proposed")) }
                @if let Some(issue) = &card.issue { (parts::outside_link(&issue.url, &format!("issue #{}", issue.number))) }
                @if card.created.is_some() { span { "created " (view.age(card.created)) " ago" } }
            }
        }
    }
}

/// Whether `land` takes it. A subtask lands with its parent, unless its merge into that has been stopped.
fn is_landable_by_name(card: &TaskView) -> bool {
    card.commit.is_some() && !card.landed && (card.parent.is_none() || card.landing.stopped.is_some())
}

fn on_finished(view: &View, task: &Task, report: &TaskReport) -> Markup {
    let card = &report.view;
    let action = |verb, then| view.links.action(verb, &[("id", card.id.as_str())], then);
    let fixer = &view.project.fixer(task).name;
    let recipient = html! {
        @if view.overview.flow.has_returns() {
            p.quiet { "Sending it back gives " (fixer) " this comment and those in the diff." }
        } @else {
            label.beside { "Comments go back to" select name="to" { @for role in &report.roles { option selected[role == fixer] { (role) } } } }
        }
    };
    let land = html! {
        @if (card.state != TaskState::Landing || card.rests_with_github) && !view.is_in_a_run(card) {
            button.good formaction=(action("land", &view.page)) {
                @if card.state == TaskState::Landing { "Ask GitHub now" }
                @else if card.state == TaskState::Reverted || card.rests_with_github { "Land again" }
                @else { "Land" }
            }
        }
    };
    decision::form(&action("reopen", &Page::Board), recipient, land)
}

/// With role branches, a handoff's recipient gets other files than the operator's branch would. So that is approved
/// beside its own diff.
fn on_item(view: &View, item: &Item) -> Markup {
    let button = if attention::is_review(item) && !view.project.team.has_task_branches() {
        html! { a.button.primary href=(view.links.to(&Page::Message(item.id.clone()))) { "Review the handoff" } }
    } else {
        decision::approve_button(view, item)
    };
    decision::on_item(view, item, button)
}

/// All that can be done to it beside a review's decision.
fn other_actions(view: &View, task: &Task, card: &TaskView) -> Markup {
    let id = card.id.as_str();
    let can_revert = card.landed && task.record().branch.is_some() && card.parent.is_none() && !card.landing.is_empty;
    html! {
        div.buttons #task-actions {
            @match &card.wait {
                Some(wait @ Wait::Start(_)) => (cards::start(view, card, wait, "Start")),
                Some(wait @ Wait::Tasks(_)) => (cards::start(view, card, wait, "Start without them")),
                _ => {},
            }
            @if view.waits_for_delivery(card) { (view.button("deliver", "", "primary", "Deliver to Done")) }
            @if task.card().is_some() && !card.landed {
                (view.sheet_link("edit", id, "", "Edit"))
                @if !card.is_finished && view.project.store.has_waiting_lane() { (view.sheet_link("new", id, "", "Add subtask")) }
                (view.sheet_link("cancel", id, "", "Cancel task"))
            }
            @if can_revert && view.project.team.has_task_branches() && !view.is_in_a_run(card) { (view.sheet_link("revert", id, "", "Revert")) }
        }
    }
}

fn commits(view: &View, report: &TaskReport) -> Markup {
    let body = html! {
        dl {
            @for by_one_role in report.commits.chunk_by(|a, b| a.role == b.role) {
                dt { (view.role_link(&by_one_role[0].role)) }
                dd { (parts::list(by_one_role.iter().map(|made| parts::commit(made.commit.as_str(), Some(&made.subject))))) }
            }
        }
    };
    html! { @if !report.commits.is_empty() { (panel("commits", &text::count(report.commits.len(), "commit"), body)) } }
}

fn changes(view: &View, task: &Task, report: &TaskReport) -> Result<Markup> {
    // Before the diff, so that a commit that comes in between has a decision refused.
    let revision = Revision::of(view.project, task)?;
    let is_offered = matches!(report.view.state, TaskState::Held | TaskState::Finished | TaskState::Failed);
    let is_later_attempt =
        task.record().reviewed.as_ref().is_some_and(|reviewed| is_offered || Some(reviewed) != task.tip())
            && !report.view.landed;
    let diff = |span| task_diff::of(view.project, task, span, DiffForm::Excerpt);
    let changes = Changes {
        whole: diff(Span::Whole)?,
        since_review: is_later_attempt.then(|| diff(Span::SinceReview)).transpose()?,
        review: report.evidence.last_review.as_ref().map_or("", |review| &review.text),
        remarks: &[],
    };
    Ok(html! { (decision::revision(&revision)) (changes.render(view)) })
}

/// A task that never had a card is known by its events alone.
fn without_card(view: &View, typed: &str) -> Result<Option<Content>> {
    let events = timeline::events(view.project, &[Subject::Named(typed)])?;
    let main = html! {
        header.title #title { h1 { (typed) } p.meta { "Not on the board" } }
        (attention::list(view, |item| item.tasks.iter().any(|task| text::same_name(task.as_str(), typed))))
        (history::panels(view, &events)?)
    };
    Ok((!events.is_empty()).then(|| Content { title: typed.to_owned(), main }))
}

pub(super) fn page(view: &View, typed: &str) -> Result<Content> {
    let task = match tasks::find_even_if_cancelled(view.project, typed) {
        Ok(task) => task,
        Err(unknown) => return without_card(view, typed)?.ok_or(unknown),
    };
    let report = TaskReport::of(view.project, view.snapshot, &task)?;
    let card = &report.view;
    let cards = Cards::of(view);
    let concerns = |item: &Item| item.tasks.contains(&card.name);
    let takes_review = |item: &Item| item.remedies.contains(&Remedy::SendBack(item.id.clone()));
    let to_decide = view.overview.attention.iter().find(|item| concerns(item) && takes_review(item));
    let graph = PlanGraph::of(view.project, view.snapshot, &task)?;
    let main = html! {
        (header(view, &cards, &report))
        (decision::outdated(view, &task)?)
        (attention::list(view, |item| concerns(item) && Some(item) != to_decide))
        div.split.review #split {
            aside.stack.sticky #side {
                @if let Some(item) = to_decide { (on_item(view, item)) } @else if is_landable_by_name(card) { (on_finished(view, &task, &report)) }
                (other_actions(view, &task, card))
            }
            div.stack #content {
                @if let Some(item) = to_decide { (panel("why", "Why it waits for you", parts::prose(&parts::sentence(&item.summary)))) }
                @if let Some(why) = card.landing.stopped.as_ref().or(card.failure.as_ref()) { (panel("failure", "Why it did not land", landing::reason(why))) }
                @if let Some(text) = &report.text { (panel("task-text", "Task", parts::prose(text))) }
                @if let Some(graph) = &graph {
                    @let title = card.subtasks.map_or("Its plan".to_owned(), |tally| tally.to_string());
                    (panel("plan", &title, plan::picture(view, &cards, graph, &card.id)))
                }
                (commits(view, &report))
                @if task.tip().is_some() || !report.evidence.checks.is_empty() { (evidence::checks(view, &report.evidence, &[])) }
                (evidence::overrides(view, &report.evidence))
                (evidence::comments(view, &report.evidence))
                div.stack #changes tabindex="-1" data-keep { @if !view.query.has_diff { (changes(view, &task, &report)?) } }
                (usage::of_task(view, &report.usage))
                (history::panels(view, &report.events)?)
            }
        }
    };
    Ok(Content { title: card.name.to_string(), main })
}
