//! The landing queue: what is being tested, what waits, what went back and why, and what has landed.

use maud::{Markup, html};

use super::cards::Cards;
use super::parts::{self, key};
use super::view::{Content, View};
use super::{attention, runs};
use crate::error::Result;
use crate::text;
use crate::views::item::ItemKind;
use crate::views::landing_queue;
use crate::views::tasks::TaskView;
use crate::views::trunk::TrunkView;
use crate::web::address::Page;

const ON_A_PAGE: usize = 50;
const RECENTLY_LANDED: usize = 10;

fn group(id: &str, title: &str, count: usize, control: Markup, rows: Markup) -> Markup {
    html! {
        section.panel id=(id) {
            div.line { h2 { (title) " " span.quiet { (count) } } (control) }
            @if count == 0 { p.quiet { "None." } } @else { (rows) }
        }
    }
}

/// A reason's first line is its gist, and the rest is the end of a check's output.
pub(super) fn reason(said: &str) -> Markup {
    let (gist, output) = said.split_once('\n').unwrap_or((said, ""));
    html! { p { (parts::with_code(&parts::sentence(gist))) } @if !output.is_empty() { (parts::output(output)) } }
}

pub(super) fn page(view: &View) -> Result<Content> {
    let queue = view.landing_queue();
    let cards = Cards::of(view);
    let row = |task: &TaskView, more: Markup| {
        html! {
            li id=(key("landing", task.id.as_str())) {
                div.line {
                    h3 { (view.task_link(task.name.as_str())) }
                    p.meta { (cards.state(task)) @if !task.is_finished { span { "with " (view.role_link(&task.lane)) } } (view.age(task.since())) }
                    @if task.is_finished && !task.landed { a.button href=(view.links.to(&Page::Task(task.name.to_string()))) aria-label={ "Review " (task.name) } { "Review" } }
                }
                @if let Some(pull) = &task.pull_request { p { (parts::pull_request(pull)) } }
                (more)
            }
        }
    };
    let rows = |tasks: &[&TaskView]| html! { ol.rows { @for task in tasks { (row(task, html! {})) } } };
    let waiting: Vec<_> = queue.waiting.iter().copied().skip(view.query.from).take(ON_A_PAGE).collect();
    let turned_away = &queue.turned_away[..queue.turned_away.len().min(ON_A_PAGE)];
    let reasons = landing_queue::reasons(view.project, turned_away)?;
    let in_review = &queue.in_review[..queue.in_review.len().min(ON_A_PAGE)];
    let landed = &queue.landed[..queue.landed.len().min(RECENTLY_LANDED)];
    let has_queue = view.project.team.has_task_branches();
    let to_land = view.to_land().len();
    let land_all = html! { @if to_land > 0 { (view.sheet_link("land", "", "good", &format!("Land {}", text::count(to_land, "task")))) } };
    let holds_it_up = |kind| {
        use ItemKind::*;
        matches!(
            kind,
            UnfinishedLanding | RedTrunk | NoTrunk | LandingBlocked | LeftTrunk | PullRequestClosed | PullRequestStuck
        )
    };
    let main = html! {
        header.title #title {
            h1 { "Landing" }
            p.meta {
                @if let Some(branch) = view.project.landing_branch()? { span { "on " code { (branch) } } }
                @if !has_queue { span { "each task is merged, and no check runs" } }
                @else if view.project.lands_by_pull_request() { span { "each task becomes a pull request" } }
                @else if view.project.settings.checks.is_empty() { span { "no check is set, so tasks land untested" } }
                @else if view.project.settings.land.auto { span { "the daemon lands each finished task" } }
                @else { span { "each task becomes one tested commit" } }
            }
        }
        @for remark in view.overview.trunk.iter().flat_map(TrunkView::remarks) { p.quiet { (remark) } }
        (attention::list(view, |item| holds_it_up(item.kind)))
        div.split.even #split {
            div.stack #content {
                @if !queue.testing.is_empty() { (group("testing", "Being tested", queue.testing.len(), html! {}, rows(&queue.testing))) }
                @if view.project.lands_by_pull_request() {
                    (group("in-review", "In review", queue.in_review.len(), html! {}, rows(in_review)))
                }
                (group("waiting", "Waiting to land", queue.waiting.len(), land_all, html! {
                    (rows(&waiting)) (view.pager(&[], waiting.len(), ON_A_PAGE, queue.waiting.len()))
                }))
                @if has_queue {
                    (group("turned-away", "Went back", queue.turned_away.len(), html! {}, html! {
                        ol.rows { @for (task, why) in turned_away.iter().zip(&reasons) { (row(task, reason(why))) } }
                    }))
                }
            }
            div.stack #side {
                (runs::logs(view))
                (group("landed", "Recently landed", landed.len(), html! {}, rows(landed)))
            }
        }
    };
    Ok(Content { title: "Landing".into(), main })
}
