//! The first page: Attention, then a lane of cards under each role of the chain.

use maud::{Markup, html};

use super::parts::key;
use super::view::{Content, View};
use super::{attention, chain};
use crate::model::ids::DONE;
use crate::model::ids::WAITING;
use crate::text;
use crate::views::activity::WorkerView;
use crate::views::tasks::TaskView;

/// What is happening to a card: a state, for its colour, and a word.
pub(super) fn standing(view: &View, task: &TaskView) -> (String, String) {
    let holder =
        view.overview.workers().find(|role| role.role.as_str() == task.lane && role.tasks.contains(&task.name));
    let (state, word) = match holder {
        _ if task.landed => ("landed", "landed"),
        _ if task.is_finished => ("finished", "finished"),
        _ if view.overview.attention.iter().any(|item| item.task.as_ref() == Some(&task.name)) => {
            ("waiting", "needs you")
        }
        Some(role) => return (role.state.to_string(), role.state.to_string()),
        None if task.wait.is_some() => ("queued", "waiting"),
        None => ("queued", "queued"),
    };
    (state.into(), word.into())
}

fn card(view: &View, task: &TaskView) -> Markup {
    let (state, word) = standing(view, task);
    html! {
        li.card id=(key("card", task.id.as_str())) data-state=(state) {
            h4 { (view.task_link(task.name.as_str())) }
            @if !task.lineage.is_empty() { p.lineage { (task.lineage.join(" / ")) } }
            @if let Some(wait) = &task.wait { p.lineage { "For " (wait) } }
            div.line {
                span.state data-state=(state) { (word) }
                @if !task.can_land() { (view.age(task.updated)) }
                (view.task_action(task, "cross", "×"))
            }
        }
    }
}

fn lane(view: &View, name: &str, head: Markup, cards: &[&TaskView]) -> Markup {
    html! {
        section.lane id=(key("lane", name)) data-lane=(name) aria-label=(name) {
            (head)
            ul.cards { @for task in cards { (card(view, task)) } }
        }
    }
}

fn role_lane(view: &View, role: &WorkerView) -> Markup {
    let mut cards: Vec<_> =
        view.overview.tasks.iter().filter(|task| text::same_name(&task.lane, role.worker.as_str())).collect();
    cards.sort_by_key(|task| !role.tasks.contains(&task.name));
    lane(view, role.worker.as_str(), chain::node(view, role), &cards)
}

fn done_lane(view: &View) -> Markup {
    let mut cards: Vec<_> = view.overview.tasks.iter().filter(|task| task.is_finished).collect();
    cards.sort_by_key(|task| (task.landed, std::cmp::Reverse(task.updated)));
    let due = cards.iter().filter(|task| task.is_due()).count();
    let head = html! {
        header.node.end {
            div.line { h3 { "Done" } }
            p.progress { @if due == 0 { "Nothing to land" } @else { (text::count(due, "task")) " to land" } }
            @if due > 1 { (view.button("land", "", "good", "Land all")) }
        }
    };
    lane(view, DONE, head, &cards)
}

pub(super) fn page(view: &View) -> Content {
    let overview = &view.overview;
    // A role can leave the roster while it has cards.
    let has_no_lane =
        |task: &&TaskView| !task.is_finished && task.wait.is_none() && view.project.worker(&task.lane).is_err();
    let waiting: Vec<_> = overview.tasks.iter().filter(|task| task.wait.is_some()).collect();
    let strays: Vec<_> = overview.tasks.iter().filter(has_no_lane).collect();
    let open = overview.tasks.iter().filter(|task| !task.is_finished).count();
    let paused = view.project.team.workers().iter().filter(|worker| view.snapshot.state.of(worker).paused).count();
    let main = html! {
        h1.unseen { "Board" }
        (attention::section(view))
        section #board aria-labelledby="board-title" {
            div.heading #board-heading {
                h2 #board-title { "Board" }
                p.quiet { (text::count(open, "task")) " under way · " (overview.flow) " · " (overview.level) " rules" }
                @if paused > 0 { (view.button("resume", "", "", "Resume all")) }
                @if paused < view.project.team.workers().len() { (view.button("pause", "", "", "Pause all")) }
            }
            div.scroller #scroller {
                div.chain #chain {
                    (chain::arrows(view, overview.roles.len() + 1 + usize::from(!waiting.is_empty()) + usize::from(!strays.is_empty())))
                    div.lanes.returning[overview.flow.has_returns()] #lanes {
                        @for role in overview.summaries() { (role_lane(view, role)) }
                        (done_lane(view))
                        @if !waiting.is_empty() {
                            (lane(view, WAITING, html! { header.node.end { h3 { "Waiting" } } }, &waiting))
                        }
                        @if !strays.is_empty() {
                            (lane(view, "(no role)", html! { header.node.end { h3 { "Not in the roster" } } }, &strays))
                        }
                    }
                }
            }
            @if overview.tasks.is_empty() {
                div.blank #no-tasks {
                    h3 { "No tasks yet" }
                    p.quiet { "Say what you want. It goes to " (view.project.chain().along(None).first().name) " first, and its card moves along the chain." }
                    button.primary type="button" popovertarget="new-task" { "Create the first task" }
                }
            }
        }
    };
    Content { title: "Board".into(), main }
}
