//! The board: one card a line, `name lane created updated task_id audit_count route`.

use std::collections::{HashMap, HashSet};

use super::table;
use crate::model::ids::RouteName;
use crate::model::ids::{DONE, RoleName, TaskId, TaskName, TaskRef};
use crate::model::task::{Card, Task};
use crate::{text, time};

/// One card as its line has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BoardRow {
    pub(crate) task: TaskRef,
    /// `None` is the lane of finished cards.
    pub(crate) lane: Option<RoleName>,
    pub(crate) created: String,
    updated: String,
    audits: u32,
    pub(crate) route: Option<RouteName>,
    /// The cells after the seventh, which a later release or SwarmForge may have added.
    unknown: Vec<String>,
}

impl BoardRow {
    pub(crate) fn card(&self) -> Card {
        Card {
            created: self.created.parse().ok(),
            updated: self.updated.parse().ok(),
            audits: self.audits,
            route: self.route.clone(),
        }
    }

    fn lane_name(&self) -> &str {
        self.lane.as_ref().map_or(DONE, RoleName::as_str)
    }

    fn parse(line: &str) -> Option<Self> {
        // We write tabs and no quotes, and a name may hold either of a spreadsheet's marks.
        let is_resaved = !line.contains('\t') || line.ends_with('"');
        let cells = if is_resaved {
            table::delimited(line)?
        } else {
            line.split('\t').map(|cell| cell.trim().to_owned()).collect()
        };
        let [name, lane, created, updated, rest @ ..] = cells.as_slice() else { return None };
        if name.is_empty() || lane.is_empty() {
            return None;
        }
        let id = rest.first().filter(|id| !id.is_empty()).unwrap_or(name);
        Some(Self {
            task: TaskRef { id: TaskId::as_written(id), name: TaskName::as_written(name) },
            lane: (lane != DONE).then(|| RoleName::as_written(lane)),
            created: created.clone(),
            updated: updated.clone(),
            audits: rest.get(1).and_then(|count| count.parse().ok()).unwrap_or(0),
            route: rest.get(2).filter(|route| !route.is_empty()).map(|route| RouteName::as_written(route)),
            unknown: rest.iter().skip(3).cloned().collect(),
        })
    }

    fn render(&self) -> String {
        let Self { task: TaskRef { id, name }, created, updated, audits, route, unknown, .. } = self;
        let route = match route {
            None if unknown.is_empty() => String::new(),
            route => format!("\t{}", route.as_ref().map_or("", RouteName::as_str)),
        };
        let unknown = text::join(unknown.iter().map(|cell| format!("\t{cell}")), "");
        format!("{name}\t{}\t{created}\t{updated}\t{id}\t{audits}{route}{unknown}\n", self.lane_name())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Board {
    rows: Vec<BoardRow>,
    /// Where in `rows` each id first stands.
    places: HashMap<TaskId, usize>,
    /// Lines that are no card. They are written back as they were, so that a hand edit loses nothing.
    pub(crate) damaged: Vec<String>,
}

impl Board {
    pub(crate) fn parse(source: &str) -> Self {
        let mut board = Self::default();
        for line in source.lines().filter(|line| !line.trim().is_empty()) {
            match BoardRow::parse(line) {
                Some(row) => board.extend([row]),
                None => board.damaged.push(line.to_owned()),
            }
        }
        board
    }

    pub(crate) fn render(&self) -> String {
        self.rows.iter().map(BoardRow::render).chain(self.damaged.iter().map(|line| format!("{line}\n"))).collect()
    }

    pub(crate) fn rows(&self) -> &[BoardRow] {
        &self.rows
    }

    pub(crate) fn extend(&mut self, rows: impl IntoIterator<Item = BoardRow>) {
        for row in rows {
            self.places.entry(row.task.id.clone()).or_insert(self.rows.len());
            self.rows.push(row);
        }
    }

    pub(crate) fn take_out(&mut self, is_meant: impl Fn(&BoardRow) -> bool) -> Vec<BoardRow> {
        let (taken, kept): (Vec<_>, Vec<_>) = std::mem::take(&mut self.rows).into_iter().partition(is_meant);
        self.places.clear();
        self.extend(kept);
        taken
    }

    /// The same board, with these rows before its own.
    pub(crate) fn behind(self, earlier: impl Iterator<Item = BoardRow>) -> Self {
        let mut whole = Self { damaged: self.damaged, ..Self::default() };
        whole.extend(earlier.chain(self.rows));
        whole
    }

    pub(crate) fn with_id(&self, id: &TaskId) -> Option<&BoardRow> {
        self.places.get(id).map(|place| &self.rows[*place])
    }

    pub(crate) fn named(&self, name: &TaskName) -> Option<&BoardRow> {
        self.rows.iter().find(|row| row.task.name == *name)
    }

    /// Makes the board show the task as it is: adds, changes or removes its row.
    pub(crate) fn show(&mut self, task: &Task) {
        let Some(card) = task.card() else {
            self.take_out(|row| row.task == *task.key());
            return;
        };
        let spelled = |at: Option<jiff::Timestamp>| at.map(time::iso).unwrap_or_default();
        let Some(row) = self.rows.iter_mut().find(|row| row.task == *task.key()) else {
            self.extend([BoardRow {
                task: task.key().clone(),
                lane: task.lane().cloned(),
                created: spelled(card.created),
                updated: spelled(card.updated),
                audits: card.audits,
                route: card.route.clone(),
                unknown: Vec::new(),
            }]);
            return;
        };
        if row.card().updated != card.updated {
            row.updated = spelled(card.updated);
        }
        row.lane = task.lane().cloned();
        row.audits = card.audits;
    }

    /// The finished cards, but for the last `kept` to finish.
    pub(crate) fn older_finished(&self, kept: usize) -> HashSet<TaskId> {
        let mut finished: Vec<_> = self.rows.iter().filter(|row| row.lane.is_none()).collect();
        finished.sort_by_key(|row| &row.updated);
        finished.truncate(finished.len().saturating_sub(kept));
        finished.into_iter().map(|row| row.task.id.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_rows_fill_in_and_damaged_rows_are_kept() {
        let board = Board::parse("a\tcoder\tc\tu\n\nnot a card\nb\tdone\tc\tu\tid-b\t3\n");
        assert_eq!(board.render(), "a\tcoder\tc\tu\ta\t0\nb\tdone\tc\tu\tid-b\t3\nnot a card\n");
        assert_eq!(Board::parse("\"a\"\t\"coder\"\t\"c\"\t\"u\"\nb;done;c;u;id-b;3\n").rows, board.rows);
        assert_eq!(board.named(&TaskName::as_written("B")).unwrap().task.id.as_str(), "id-b");
    }
}
