//! The chain as a picture: a node for each role, and an arrow for each open delegation.

use maud::{Markup, html};

use super::parts;
use super::view::View;
use crate::model::ids::{HostName, RoleName};
use crate::text;
use crate::views::activity::WorkerView;
use crate::views::overview::DelegationView;
use crate::views::roles::RoleView;

/// The height of one row of arrows, in pixels.
const ROW: usize = 26;

/// Where a remote worker is, and how old the word on it.
pub(super) fn reported(view: &View, host: &HostName, worker: &WorkerView) -> Markup {
    html! {
        "On " (host)
        @if worker.reported_at.is_some() { ", reported " (view.age(worker.reported_at)) " ago" } @else { ", no report yet" }
    }
}

/// What a worker holds, how far it has come, why it stands still, and how its pane ends.
fn doing(view: &View, worker: &WorkerView) -> Markup {
    let progress = worker.progress.as_ref().map(|progress| progress.summary());
    let paused_by_name =
        view.project.team.worker(&worker.worker).filter(|own| view.snapshot.state.of(own).is_paused_by_name);
    let resume = |own| if view.project.team.meant_by(own).len() > 1 { "Resume the pool" } else { "Resume" };
    html! {
        p.doing {
            @if let Some(task) = &worker.task { (view.task_link(task.as_str())) } @else { span.quiet { "No task" } }
            @if worker.tasks.len() > 1 { span.quiet { " +" (worker.tasks.len() - 1) } }
        }
        @if let Some(progress) = progress {
            p.progress { @if progress.is_empty() { "No changes yet" } @else { (progress) } }
        }
        @if let Some(host) = &worker.host { p.progress.host { (reported(view, host, worker)) } }
        @if let Some(fill) = worker.context { p.progress.nearly-full[fill.is_nearly_full()] { "Context " (fill) } }
        @if let Some(reason) = &worker.reason { p.reason { (parts::sentence(&text::excerpt(reason, 200))) } }
        @if let Some(row) = worker.pane_end().last() { p.pane-end title="The last line of its pane" { (text::excerpt(row, 80)) } }
        @if let Some(own) = paused_by_name { (view.button("resume", own.name.as_str(), "", resume(own))) }
    }
}

pub(super) fn node(view: &View, role: &RoleView) -> Markup {
    let whole = &role.summary;
    let workers: Vec<_> = role.workers().collect();
    let delegations = view.overview.delegations.iter().filter(|open| open.from == whole.role);
    html! {
        header.node data-state=(whole.state) {
            div.line {
                h3 { (view.role_link(whole.role.as_str())) }
                span.queued.some[whole.queued > 0] { (whole.queued) " queued" }
            }
            @if let [only] = workers[..] {
                div.line { (parts::state(only)) (view.age(only.since)) }
                (doing(view, only))
            } @else {
                ul.workers {
                    @for worker in workers {
                        li id=(parts::key("worker", worker.worker.as_str())) data-worker=(worker.worker) {
                            div.line { (view.role_link(worker.worker.as_str())) (parts::state(worker)) }
                            (doing(view, worker))
                        }
                    }
                }
            }
            @for open in delegations.take(5) {
                p.delegates { "→ " (open.to) ": " (open.task) @if open.returned { " (returned)" } }
            }
        }
    }
}

struct Arrow<'a> {
    from: usize,
    to: usize,
    row: usize,
    delegations: Vec<&'a DelegationView>,
}

/// One arrow for each pair of columns, in the lowest row in which it crosses no other.
fn arrange<'a>(open: impl Iterator<Item = (usize, usize, &'a DelegationView)>) -> Vec<Arrow<'a>> {
    let mut open: Vec<_> = open.collect();
    open.sort_by_key(|(from, to, _)| (from.abs_diff(*to), *from, *to));
    let mut arrows: Vec<Arrow> = Vec::new();
    for same in open.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (from, to, _) = same[0];
        let below = arrows
            .iter()
            .filter(|other| other.from.min(other.to) < from.max(to) && from.min(to) < other.from.max(other.to));
        let row = below.map(|other| other.row + 1).max().unwrap_or(0);
        arrows.push(Arrow { from, to, row, delegations: same.iter().map(|(_, _, open)| *open).collect() });
    }
    arrows
}

/// Drawn above equal columns, one for each of these lanes.
pub(super) fn arrows(view: &View, lanes: &[&str]) -> Markup {
    let column = |role: &RoleName| lanes.iter().position(|lane| text::same_name(lane, role.as_str()));
    let arrows = arrange(
        view.overview.delegations.iter().filter_map(|open| Some((column(&open.from)?, column(&open.to)?, open))),
    );
    let Some(rows) = arrows.iter().map(|arrow| arrow.row + 1).max() else { return html! {} };
    let height = rows * ROW + 14;
    let x = |column: f64| format!("{:.3}%", 100.0 * (column + 0.5) / lanes.len() as f64);
    html! {
        svg.arrows #arrows height=(height) role="img" aria-label="Open delegations" {
            defs { marker #tip viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto" { path d="M0 0 8 4 0 8z" {} } }
            @for arrow in &arrows {
                // An arrow leaves and arrives off centre, so that those of one role stay apart.
                @let aside = (0.2 / (arrow.row + 1) as f64).copysign(arrow.to as f64 - arrow.from as f64);
                @let start = arrow.from as f64 + aside;
                @let end = arrow.to as f64 - aside;
                @let y = height - 20 - arrow.row * ROW;
                @let tasks = text::excerpt(&text::join(arrow.delegations.iter().map(|open| &open.task), ", "), 200);
                g.arrow.returned[arrow.delegations.iter().all(|open| open.returned)] {
                    title { (arrow.delegations[0].from) " delegated to " (arrow.delegations[0].to) ": " (tasks) }
                    line x1=(x(start)) y1=(height) x2=(x(start)) y2=(y) {}
                    line x1=(x(start)) y1=(y) x2=(x(end)) y2=(y) {}
                    line x1=(x(end)) y1=(y) x2=(x(end)) y2=(height - 1) marker-end="url(#tip)" {}
                    text x=(x(start.midpoint(end))) y=(y - 6) {
                        @if arrow.delegations.len() == 1 { (text::excerpt(&tasks, 24)) } @else { (arrow.delegations.len()) " tasks" }
                    }
                }
            }
        }
    }
}
