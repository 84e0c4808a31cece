//! The first page: Attention, then a lane of cards under each role of the chain.

use maud::{Markup, html};

use super::parts::{self, key};
use super::{Content, View, attention, chain};
use crate::format::settings::Flow;
use crate::model::ids::DONE;
use crate::text;
use crate::views::overview::RoleView;
use crate::views::tasks::TaskView;

/// What is happening to a card: a state, for its colour, and a word.
pub(super) fn standing(view: &View, task: &TaskView) -> (String, String) {
    let holder =
        view.overview.roles.iter().find(|role| role.role.as_str() == task.lane && role.tasks.contains(&task.name));
    let (state, word) = match holder {
        _ if task.landed => ("landed", "landed"),
        _ if task.lane == DONE => ("finished", "finished"),
        _ if view.overview.attention.iter().any(|item| item.task.as_ref() == Some(&task.name)) => {
            ("waiting", "needs you")
        }
        Some(role) => return (role.state.name(), role.state.name()),
        None => ("queued", "queued"),
    };
    (state.into(), word.into())
}

fn card(view: &View, task: &TaskView) -> Markup {
    let (state, word) = standing(view, task);
    html! {
        li.card id=(key("card", &task.id)) data-state=(state) {
            h4 { (view.task_link(&task.name)) }
            @if !task.lineage.is_empty() { p.lineage { (task.lineage.join(" / ")) } }
            div.line {
                span.state data-state=(state) { (word) }
                @if !task.can_land() { (parts::age(task.updated)) }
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

fn role_lane(view: &View, role: &RoleView) -> Markup {
    let mut cards: Vec<_> =
        view.overview.tasks.iter().filter(|task| text::same_name(&task.lane, role.role.as_str())).collect();
    cards.sort_by_key(|task| !role.tasks.contains(&task.name));
    lane(view, role.role.as_str(), chain::node(view, role), &cards)
}

fn done_lane(view: &View) -> Markup {
    let mut cards: Vec<_> = view.overview.tasks.iter().filter(|task| task.lane == DONE).collect();
    cards.sort_by_key(|task| (task.landed, std::cmp::Reverse(task.updated)));
    let due = cards.iter().filter(|task| task.can_land()).count();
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
    let has_no_lane = |task: &&TaskView| task.lane != DONE && view.project.roster.find(&task.lane).is_none();
    let strays: Vec<_> = overview.tasks.iter().filter(has_no_lane).collect();
    let open = overview.tasks.iter().filter(|task| task.lane != DONE).count();
    let paused = overview.roles.iter().filter(|role| view.snapshot.state.role(&role.role).paused).count();
    let main = html! {
        h1.unseen { "Board" }
        (attention::section(view))
        section #board aria-labelledby="board-title" {
            div.heading #board-heading {
                h2 #board-title { "Board" }
                p.quiet { (text::count(open, "task")) " under way · " (format!("{:?} · {:?} rules", overview.flow, overview.level).to_lowercase()) }
                @if paused > 0 { (view.button("resume", "", "", "Resume all")) }
                @if paused < overview.roles.len() { (view.button("pause", "", "", "Pause all")) }
            }
            div.scroller #scroller {
                div.chain #chain {
                    (chain::arrows(view, overview.roles.len() + 1 + usize::from(!strays.is_empty())))
                    div.lanes.returning[overview.flow == Flow::Hierarchy] #lanes {
                        @for role in &overview.roles { (role_lane(view, role)) }
                        (done_lane(view))
                        @if !strays.is_empty() {
                            (lane(view, "(no role)", html! { header.node.end { h3 { "Not in the roster" } } }, &strays))
                        }
                    }
                }
            }
            @if overview.tasks.is_empty() {
                div.blank #no-tasks {
                    h3 { "No tasks yet" }
                    p.quiet { "Say what you want. It goes to " (view.project.roster.master().role) " first, and its card moves along the chain." }
                    button.primary type="button" popovertarget="new-task" { "Create the first task" }
                }
            }
        }
    };
    Content { title: "Board".into(), main }
}
