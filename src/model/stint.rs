//! A worker's last claims, and which of them a request to the model was made for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::TaskRef;
use super::message::Message;

/// Requests are counted within a turn or two, so older claims are not asked about.
const KEPT: usize = 8;

/// One claim of tasks, from its start to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stint {
    tasks: Vec<TaskRef>,
    is_merge_only: bool,
    from: Timestamp,
    until: Option<Timestamp>,
}

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Stints(Vec<Stint>);

impl Stints {
    /// Notes that this message is claimed, alone or as one of a batch.
    pub(crate) fn claim(&mut self, message: &Message, now: Timestamp) {
        match self.0.last_mut() {
            _ if message.tasks.is_empty() => {}
            Some(open) if open.until.is_none() => {
                open.tasks.retain(|task| !message.carries(task));
                open.tasks.extend_from_slice(&message.tasks);
                open.is_merge_only &= message.is_merge_only;
            }
            _ => {
                let tasks = message.tasks.clone();
                self.0.push(Stint { tasks, is_merge_only: message.is_merge_only, from: now, until: None });
                self.0.drain(..self.0.len().saturating_sub(KEPT));
            }
        }
    }

    pub(crate) fn end(&mut self, now: Timestamp) {
        if let Some(last) = self.0.last_mut() {
            last.until.get_or_insert(now);
        }
    }

    /// When the worker last parted with a task that it had worked on, and not only merged.
    pub(crate) fn last_task_ended(&self) -> Option<Timestamp> {
        self.0.iter().rfind(|stint| !stint.is_merge_only)?.until
    }

    /// The tasks that a request at this time counts for: those that the worker held, or had handed on in the same turn,
    /// or else those that it went on to claim in that turn. `None` while the turn lasts and may still bring a claim.
    pub(crate) fn tasks_at(&self, at: Timestamp, turn_ends: &[Timestamp]) -> Option<&[TaskRef]> {
        let turn_began = turn_ends.iter().copied().filter(|end| *end < at).max();
        let turn_ended = turn_ends.iter().copied().filter(|end| *end >= at).min();
        let is_in_turn = |stint: &&Stint| {
            stint.until.is_none_or(|until| Some(until) > turn_began) && turn_ended.is_none_or(|end| stint.from <= end)
        };
        let mut in_turn = self.0.iter().filter(is_in_turn);
        match in_turn.clone().rfind(|stint| stint.from <= at).or_else(|| in_turn.next()) {
            Some(stint) => Some(&stint.tasks),
            None => turn_ended.map(|_| &[][..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ids;

    #[test]
    fn a_request_counts_for_the_task_of_its_turn() {
        let second = |second| Timestamp::constant(second, 0);
        let mut stints = Stints::default();
        for (name, from, until) in [("a", 12, 16), ("b", 18, 32)] {
            stints.claim(&Message { tasks: vec![TaskRef::named(name)], ..Message::default() }, second(from));
            stints.end(second(until));
        }
        let turn_ends = [10, 20, 30, 40, 50].map(second);
        for (at, tasks, why) in [
            (5, Some(""), "the turn found no task"),
            (11, Some("a"), "the turn goes on to claim it"),
            (17, Some("a"), "it was handed on in this turn"),
            (19, Some("b"), "it is held"),
            (25, Some("b"), "it is held for the whole turn"),
            (40, Some("b"), "it was handed on in this turn"),
            (45, Some(""), "it was handed on in an earlier turn"),
            (55, None, "the turn may still claim one"),
        ] {
            assert_eq!(stints.tasks_at(second(at), &turn_ends).map(ids::task_names).as_deref(), tasks, "{at}: {why}");
        }
    }
}
