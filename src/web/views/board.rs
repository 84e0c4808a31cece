//! The first page: Attention, then a lane of cards under each role of the chain.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::cards::Cards;
use super::parts::{self, key};
use super::view::{Content, View};
use super::{attention, chain, filter};
use crate::error::Result;
use crate::model::ids::{DONE, WAITING};
use crate::text;
use crate::views::tasks::{TaskState, TaskView};
use crate::web::address::Page;

/// The bytes that all cards of a page may take. With the other budgets, this keeps the board under 200 kB.
const CARD_BYTES: usize = 100_000;
/// Up to so many lanes stand side by side. More go on in further rows, and each is shorter.
const LANES_IN_A_ROW: usize = 8;
const CARDS_IN_A_LANE: usize = 12;
const CARDS_IN_A_SHORT_LANE: usize = 4;
const CARDS_ON_A_PAGE: usize = 60;
/// The lane of cards whose role has left the roster.
const NO_ROLE: &str = "(no role)";

struct Lane<'v> {
    name: &'v str,
    head: Markup,
    cards: Vec<&'v TaskView>,
}

fn lane_of<'t>(view: &View, task: &'t TaskView) -> &'t str {
    let lane = task.bound_for.as_ref().unwrap_or(&task.lane);
    if lane == DONE || task.wait.is_some() || view.project.worker(lane).is_ok() { lane } else { NO_ROLE }
}

fn plain_head(title: &str, body: Markup) -> Markup {
    html! { header.node.end { div.line { h3 { (title) } } (body) } }
}

fn done_head(view: &View) -> Markup {
    let due = view.to_land().len();
    let queue = view.landing_queue();
    let testing = queue.testing.len();
    let body = html! {
        p.progress { @if due == 0 { "Nothing to land" } @else { (text::count(due, "task")) " to land" } }
        @if testing > 0 { p.progress { (testing) " being tested" } }
        @if !queue.in_review.is_empty() { p.progress { (queue.in_review.len()) " in review" } }
        @if due > 1 { (view.sheet_link("land", "", "good", "Land all")) }
    };
    plain_head("Done", body)
}

/// Waiting, the roles, and Done. Each has what needs the operator first, then what moves, then what is next.
fn lanes<'v>(view: &'v View, cards: &Cards, tasks: &[&'v TaskView]) -> Vec<Lane<'v>> {
    let lane = |name, head| {
        let mut own: Vec<_> = tasks.iter().copied().filter(|task| text::same_name(lane_of(view, task), name)).collect();
        own.sort_by_cached_key(|task| {
            let moves = matches!(task.state, TaskState::Working | TaskState::Landing) || task.subtasks.is_some();
            let has_ended = matches!(task.state, TaskState::Landed | TaskState::Reverted);
            let place = if has_ended { Err(Reverse(task.since())) } else { Ok((!moves, &task.priority, &task.id)) };
            (!cards.needs_operator(task), place)
        });
        Lane { name, head, cards: own }
    };
    let mut lanes = Vec::new();
    let waiting = || view.overview.tasks.iter().filter(|task| task.wait.is_some());
    let subtasks = waiting().filter(|task| task.parent.is_some()).count();
    if waiting().next().is_some() {
        let counts = [(waiting().count() - subtasks, "task"), (subtasks, "subtask")];
        let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(*count, noun));
        lanes.push(lane(WAITING, plain_head("Waiting", html! { p.progress { (text::join(counts, ", ")) } })));
    }
    lanes.extend(view.overview.roles.iter().map(|role| lane(role.summary.role.as_str(), chain::node(view, role))));
    lanes.push(lane(DONE, done_head(view)));
    lanes.extend(Some(lane(NO_ROLE, plain_head("Not in the roster", html! {}))).filter(|lane| !lane.cards.is_empty()));
    lanes
}

fn section(lane: &Lane, shown: &[Markup], end: Markup) -> Markup {
    html! {
        section.lane id=(key("lane", lane.name)) data-lane=(lane.name) aria-label=(lane.name) {
            (lane.head)
            div.pile { ul.cards { @for card in shown { (card) } } (end) }
        }
    }
}

fn side_by_side(view: &View, cards: &Cards, lanes: &[Lane]) -> Markup {
    let most = if lanes.len() > LANES_IN_A_ROW { CARDS_IN_A_SHORT_LANE } else { CARDS_IN_A_LANE };
    let bytes = CARD_BYTES / lanes.iter().filter(|lane| !lane.cards.is_empty()).count().max(1);
    let flow = view.overview.flow;
    let has_arrows = filter::of(view.query).is_empty()
        && lanes.len() <= LANES_IN_A_ROW
        && (flow.has_returns() || !view.overview.delegations.is_empty());
    html! {
        div.scroller #scroller {
            div.chain.row[has_arrows] #chain {
                @if has_arrows { (chain::arrows(view, &lanes.iter().map(|lane| lane.name).collect::<Vec<_>>())) }
                div.lanes.returning[flow.has_returns()] #lanes {
                    @for lane in lanes {
                        @let shown = parts::within(most, bytes, lane.cards.iter().map(|task| cards.card(task)));
                        @let all = view.links.with(&Page::Board, &[&filter::pairs(view.query)[..], &[("lane", lane.name)]].concat());
                        @let rest = lane.cards.len() - shown.len();
                        (section(lane, &shown, html! { @if rest > 0 { a.more href={ (all) "#board" } { (rest) " more" } } }))
                    }
                }
            }
        }
    }
}

fn alone(view: &View, cards: &Cards, lane: &Lane) -> Markup {
    let shown = parts::within(
        CARDS_ON_A_PAGE,
        CARD_BYTES,
        lane.cards.iter().skip(view.query.from).map(|task| cards.card(task)),
    );
    let query = [&filter::pairs(view.query)[..], &[("lane", lane.name)]].concat();
    html! { div.alone #alone { (section(lane, &shown, view.pager(&query, shown.len(), CARDS_ON_A_PAGE, lane.cards.len()))) } }
}

fn pausing(view: &View) -> Markup {
    let states = || view.project.team.workers().iter().map(|worker| view.snapshot.state.of(worker));
    html! {
        @if states().any(|own| own.paused && !own.is_paused_by_name) { (view.button("resume", "", "", "Resume all")) }
        @if states().any(|own| !own.paused) { (view.button("pause", "", "", "Pause all")) }
    }
}

pub(super) fn page(view: &View) -> Result<Content> {
    let overview = &view.overview;
    let filter = filter::of(view.query);
    let is_whole = filter.is_empty() && view.query.lane.is_empty();
    let found = if is_whole { Vec::new() } else { filter.cards(view.project, view.snapshot)? };
    let cards = Cards::of(view);
    let has_own_card = |task: &&TaskView| !Cards::is_only_under_parent(task) || cards.needs_operator(task);
    let tasks: Vec<_> =
        if is_whole { overview.tasks.iter().filter(has_own_card).collect() } else { found.iter().collect() };
    let mut lanes = lanes(view, &cards, &tasks);
    lanes.retain(|lane| filter.is_empty() || !lane.cards.is_empty() || lane.name == view.query.lane);
    let open = overview.tasks.iter().filter(|task| !task.is_finished && task.wait.is_none()).count();
    let main = html! {
        h1.unseen { "Board" }
        (attention::section(view))
        section #board aria-labelledby="board-title" {
            div.heading #board-heading {
                h2 #board-title { "Board" }
                p.quiet #matches role="status" {
                    @if filter.is_empty() { (text::count(open, "task")) " under way · " (overview.flow) " · " (overview.level) " rules" }
                    @else { (text::count(tasks.len(), "card")) " found" }
                }
                (filter::form(view))
                (pausing(view))
            }
            @match lanes.iter().find(|lane| lane.name == view.query.lane) {
                Some(lane) => (alone(view, &cards, lane)),
                None => (side_by_side(view, &cards, &lanes)),
            }
            @if overview.tasks.is_empty() {
                div.blank #no-tasks {
                    h3 { "No tasks yet" }
                    p.quiet { "Say what you want. It goes to " (view.project.chain().along(None).first().name) " first, and its card moves along the chain." }
                    a.button.primary href=(view.links.sheet("new", &[], &view.page)) data-sheet="new-task" { "Create the first task" }
                }
            }
        }
    };
    Ok(Content { title: "Board".into(), main })
}
