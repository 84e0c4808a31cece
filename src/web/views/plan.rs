//! A plan as a picture: a box for each task, and an arrow to it from each task that it waits for.

use maud::{Markup, html};

use super::cards::Cards;
use super::parts;
use super::view::View;
use crate::model::ids::TaskId;
use crate::text;
use crate::views::plan_graph::{Node, PlanGraph};
use crate::web::address::Page;

const MAX_NODES: usize = 100;
/// A box's size and the room between two, in pixels.
const WIDTH: usize = 176;
const HEIGHT: usize = 48;
const COLUMN_GAP: usize = 48;
const ROW_GAP: usize = 12;

/// A column and a row.
type Cell = (usize, usize);

struct Layout {
    boxes: Vec<Cell>,
    /// From a box to a later one. An arrow has a cell of its own in each column between, so it passes behind no box.
    arrows: Vec<Vec<Cell>>,
    /// For each column, its first free row.
    free: Vec<usize>,
}

impl Layout {
    fn of(nodes: &[Node]) -> Self {
        let columns = nodes.iter().map(|node| node.step + 1).max().unwrap_or(0);
        let mut layout = Self { boxes: Vec::new(), arrows: Vec::new(), free: vec![0; columns] };
        for node in nodes {
            let level = node.after.iter().map(|earlier| layout.boxes[*earlier].1).min().unwrap_or(0);
            let cell = layout.take(node.step, level);
            layout.boxes.push(cell);
        }
        for (node, end) in nodes.iter().zip(layout.boxes.clone()) {
            for earlier in &node.after {
                let start = layout.boxes[*earlier];
                let between: Vec<_> = (start.0 + 1..end.0).map(|column| layout.take(column, 0)).collect();
                layout.arrows.push([&[start], &between[..], &[end]].concat());
            }
        }
        layout
    }

    /// The first free cell of a column, from this row on.
    fn take(&mut self, column: usize, row: usize) -> Cell {
        let row = row.max(self.free[column]);
        self.free[column] = row + 1;
        (column, row)
    }
}

fn corner((column, row): Cell) -> (usize, usize) {
    (2 + column * (WIDTH + COLUMN_GAP), 2 + row * (HEIGHT + ROW_GAP))
}

fn path(cells: &[Cell]) -> String {
    let mut path = String::new();
    for pair in cells.windows(2) {
        let [(from_x, from_y), (to_x, to_y)] = [pair[0], pair[1]].map(corner);
        let start = from_x + WIDTH;
        let middle = start + COLUMN_GAP / 2;
        let [from_y, to_y] = [from_y, to_y].map(|top| top + HEIGHT / 2);
        let lead = if path.is_empty() { 'M' } else { 'L' };
        path += &format!("{lead}{start} {from_y}C{middle} {from_y} {middle} {to_y} {to_x} {to_y}");
    }
    path
}

fn node(view: &View, cards: &Cards, node: &Node, cell: Cell, own: &TaskId) -> Markup {
    let task = &node.task;
    let (x, y) = corner(cell);
    let (state, word) = cards.standing(task);
    let after =
        if task.after.is_empty() { String::new() } else { format!(", after {}", text::join(&task.after, ", ")) };
    html! {
        a href=(view.links.to(&Page::Task(task.name.to_string()))) data-state=(state) aria-current=[(task.id == *own).then_some("true")] {
            title { (task.name) ": " (word) (after) }
            rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="7" {}
            // An inner picture cuts off what is too wide for it.
            svg x=(x + 10) y=(y) width=(WIDTH - 20) height=(HEIGHT) {
                text.name y="20" { (text::excerpt(task.name.as_str(), 22)) }
                text.word y="37" { (word) @if let Some(tally) = task.subtasks { " · " (tally.done) " of " (tally.total) " in" } }
            }
        }
    }
}

/// `own` is the task whose page it is.
pub(super) fn picture(view: &View, cards: &Cards, graph: &PlanGraph, own: &TaskId) -> Markup {
    let nodes = &graph.nodes[..graph.nodes.len().min(MAX_NODES)];
    let layout = Layout::of(nodes);
    let (right, bottom) = corner((layout.free.len(), layout.free.iter().copied().max().unwrap_or(0)));
    html! {
        div.scroller {
            svg.plan width=(right + 2 - COLUMN_GAP) height=(bottom + 2 - ROW_GAP) role="group" aria-label="Which task waits for which" {
                defs { marker #plan-tip viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto" { path d="M0 0 8 4 0 8z" {} } }
                @for arrow in &layout.arrows { path.edge d=(path(arrow)) marker-end="url(#plan-tip)" {} }
                @for (shown, cell) in nodes.iter().zip(&layout.boxes) { (node(view, cards, shown, *cell, own)) }
            }
        }
        @if nodes.len() < graph.nodes.len() {
            (parts::left_out(graph.nodes.len() - nodes.len(), "more", "swarmctl task list --tree"))
        }
    }
}
