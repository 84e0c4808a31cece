//! The board: one card a line, `name lane created updated task_id audit_count`.

use jiff::Timestamp;

use super::table;
use crate::model::ids::{self, DONE, Task, TaskName};
use crate::{text, time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Card {
    pub(crate) task: Task,
    pub(crate) lane: String,
    pub(crate) created: String,
    pub(crate) updated: String,
    pub(crate) audits: u32,
}

impl Card {
    pub(crate) fn new(name: &TaskName, lane: &str, now: Timestamp) -> Self {
        let id = format!("{}-{}", time::fine(now), ids::slug(name.as_str()));
        let task = Task { id, name: name.to_string() };
        Self { task, lane: lane.to_owned(), created: time::iso(now), updated: time::iso(now), audits: 0 }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.lane == DONE
    }

    pub(crate) fn move_to(&mut self, lane: &str, now: Timestamp) {
        (self.lane, self.updated) = (lane.to_owned(), time::iso(now));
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
        let id = rest.first().filter(|id| !id.is_empty()).unwrap_or(name);
        (!name.is_empty() && !lane.is_empty()).then(|| Self {
            task: Task { id: id.to_string(), name: name.to_string() },
            lane: lane.to_string(),
            created: created.to_string(),
            updated: updated.to_string(),
            audits: rest.get(1).and_then(|count| count.parse().ok()).unwrap_or(0),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Board {
    pub(crate) cards: Vec<Card>,
    /// Lines that are no card. They are written back as they were, so that a hand edit loses nothing.
    pub(crate) damaged: Vec<String>,
}

impl Board {
    pub(crate) fn parse(source: &str) -> Self {
        let mut board = Self::default();
        for line in source.lines().filter(|line| !line.trim().is_empty()) {
            match Card::parse(line) {
                Some(card) => board.cards.push(card),
                None => board.damaged.push(line.to_owned()),
            }
        }
        board
    }

    pub(crate) fn render(&self) -> String {
        let row = |Card { task, lane, created, updated, audits }: &Card| {
            format!("{}\t{lane}\t{created}\t{updated}\t{}\t{audits}\n", task.name, task.id)
        };
        self.cards.iter().map(row).chain(self.damaged.iter().map(|line| format!("{line}\n"))).collect()
    }

    fn position(&self, task: &Task) -> Option<usize> {
        let by_id = self.cards.iter().position(|card| card.task.id == task.id);
        by_id.or_else(|| self.cards.iter().position(|card| text::same_name(&card.task.name, &task.name)))
    }

    /// By id, or else by name in any letter case.
    pub(crate) fn find(&self, task: &Task) -> Option<&Card> {
        self.position(task).map(|index| &self.cards[index])
    }

    pub(crate) fn find_mut(&mut self, task: &Task) -> Option<&mut Card> {
        self.position(task).map(|index| &mut self.cards[index])
    }

    /// Takes off all finished cards but the last `kept` to finish.
    pub(crate) fn take_finished(&mut self, kept: usize) -> Vec<Card> {
        let mut finished: Vec<_> = (0..self.cards.len()).filter(|index| self.cards[*index].is_done()).collect();
        finished.sort_by_key(|index| &self.cards[*index].updated);
        finished.truncate(finished.len().saturating_sub(kept));
        finished.sort_unstable();
        let mut indices = 0..;
        self.cards
            .extract_if(.., |_| indices.next().is_some_and(|index| finished.binary_search(&index).is_ok()))
            .collect()
    }

    /// The task as its card names it, so that mail with only a name meets the same records.
    pub(crate) fn identify(&self, task: &Task) -> Task {
        self.find(task).map_or(task, |card| &card.task).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_rows_fill_in_and_damaged_rows_are_kept() {
        let board = Board::parse("a\tcoder\tc\tu\n\nnot a card\nb\tdone\tc\tu\tid-b\t3\n");
        assert_eq!(board.render(), "a\tcoder\tc\tu\ta\t0\nb\tdone\tc\tu\tid-b\t3\nnot a card\n");
        assert_eq!(Board::parse("\"a\"\t\"coder\"\t\"c\"\t\"u\"\nb;done;c;u;id-b;3\n").cards, board.cards);
        assert_eq!(board.identify(&Task::named("B")).id, "id-b");
    }
}
