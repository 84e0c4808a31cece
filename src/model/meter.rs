//! A worker's meter: what lets each request be counted once, and the sums that budgets need.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::TaskId;
use super::stint::Stints;
use super::transcript::{Request, RequestKind, Transcript};
use super::usage::{Amount, Entry, Tokens};
use crate::{text, time};

const KEPT_TRANSCRIPTS: usize = 4;
const KEPT_REQUESTS: usize = 256;
const KEPT_TURNS: usize = 32;
/// A turn that has made this many requests and claimed nothing is about no task.
const MAX_UNDECIDED: usize = 32;
/// Midnight falls on a quarter of an hour in every time zone.
const QUARTER_HOUR: i64 = 900;
/// The longest day, with room to spare.
const KEPT_SECONDS: i64 = 27 * 3600;
/// How long after an event a client may take to write it down.
const LAG: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Meter {
    /// The present one comes last.
    pub(crate) transcripts: Vec<Transcript>,
    /// Entries of the present turn, which has no task so far.
    pub(crate) undecided: Vec<Entry>,
    /// The budgeted tokens of recent tasks.
    pub(crate) by_task: BTreeMap<TaskId, u64>,
    /// The same for the last day, by the second at which each quarter of an hour began.
    by_quarter: BTreeMap<i64, u64>,
    turn_ends: Vec<Timestamp>,
    counted: VecDeque<Counted>,
    /// Earlier steps have been counted, although `counted` no longer has them.
    counted_until: Option<Timestamp>,
    /// Running totals are kept apart, where no number of requests displaces them.
    totals: VecDeque<Counted>,
    /// All that is earlier was in transcripts that the meter no longer follows.
    forgotten_until: Option<Timestamp>,
    /// How many bytes of the ledger count. Any more were left by a kill, and are written again.
    pub(crate) ledger_length: u64,
    /// For a remote worker at the hub: the host's clone, and how many bytes of its ledger have been entered here.
    #[serde(skip_serializing_if = "Option::is_none")]
    relayed: Option<(String, u64)>,
}

/// A digest of a request's id, its tokens so far, and its time if it is a step. It is a tuple since every hook reads many.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Counted(String, Tokens, Option<Timestamp>);

impl Meter {
    /// A meter in place of one that was lost. What the transcripts say of the past must not be counted again.
    pub(crate) fn from_ledger(entries: &[Entry], ledger_length: u64, now: Timestamp) -> Self {
        let mut meter = Self { ledger_length, forgotten_until: Some(now), turn_ends: vec![now], ..Self::default() };
        for entry in entries {
            meter.add_to_sums(entry, now);
        }
        meter
    }

    pub(crate) fn present(&self) -> Option<&Transcript> {
        self.transcripts.last()
    }

    /// Makes this the present transcript. Returns whether it was not.
    pub(crate) fn turn_to(&mut self, named: Transcript) -> bool {
        if self.present().is_some_and(|present| present.path == named.path) {
            return false;
        }
        let known = self.transcripts.extract_if(.., |known| known.path == named.path).next();
        self.transcripts.push(Transcript { named_at: named.named_at, ..known.unwrap_or(named) });
        if self.transcripts.len() > KEPT_TRANSCRIPTS {
            self.forgotten_until = self.forgotten_until.max(self.transcripts.remove(0).cursor.read_at);
        }
        true
    }

    pub(crate) fn end_turn(&mut self, now: Timestamp) {
        self.turn_ends.push(now);
        self.turn_ends.drain(..self.turn_ends.len().saturating_sub(KEPT_TURNS));
    }

    /// When a request was made, as near as can be told.
    pub(crate) fn time_of(&self, request: &Request, now: Timestamp) -> Timestamp {
        let at = request.at.unwrap_or(now).min(now);
        let just_before = self.turn_ends.iter().rfind(|end| **end <= at && time::since(**end, at) < LAG);
        match just_before {
            Some(end) if request.kind == RequestKind::TotalAfterTurn && request.at.is_some() => *end,
            _ => at,
        }
    }

    /// The tokens of this request that have not been counted before. `None` if there is nothing new about it.
    pub(crate) fn count(&mut self, request: &Request) -> Option<Tokens> {
        let key = text::digest(&request.id)[..16].to_owned();
        let is_before = |limit| request.at.is_some() && request.at < limit;
        // Side files are read out of order, so only the times of steps say what has been counted.
        let is_step = request.kind == RequestKind::Step;
        let is_old = is_before(self.forgotten_until) || (is_step && is_before(self.counted_until));
        let is_total = matches!(request.kind, RequestKind::Total | RequestKind::TotalAfterTurn);
        if is_old && !is_total {
            return None;
        }
        let list = if is_total { &mut self.totals } else { &mut self.counted };
        let known = list.iter().rposition(|Counted(other, ..)| *other == key);
        let earlier = known.and_then(|index| list.remove(index)).map(|Counted(_, tokens, _)| tokens);
        let new = request.tokens.unwrap_or_default().beyond(earlier.unwrap_or_default());
        let mut sum = earlier.unwrap_or_default();
        sum += new;
        list.push_back(Counted(key, sum, if is_step { request.at } else { None }));
        if list.len() > KEPT_REQUESTS
            && let Some(Counted(_, _, Some(at))) = list.pop_front()
        {
            let oldest_kept = list.iter().filter_map(|Counted(_, _, at)| *at).min();
            self.counted_until = self.counted_until.max(oldest_kept.or(Some(at)));
        }
        let is_new = if request.tokens.is_some() { new.all() > 0 } else { earlier.is_none() };
        (is_new && !is_old).then_some(new)
    }

    /// Gives each entry its task, where that is known by now, and returns those for the ledger. `last_look` is when the
    /// transcript had last been read to its end: whatever a new entry's date, it was made since.
    pub(crate) fn settle(
        &mut self,
        new: Vec<Entry>,
        stints: &Stints,
        last_look: Option<Timestamp>,
        now: Timestamp,
    ) -> Vec<Entry> {
        let made_at = |entry: &Entry| match last_look {
            Some(look) if time::since(entry.at, look) > LAG => now,
            _ => entry.at,
        };
        let waiting = std::mem::take(&mut self.undecided).into_iter().map(|entry| (entry.at, entry));
        let mut settled = Vec::new();
        for (at, entry) in waiting.chain(new.into_iter().map(|entry| (made_at(&entry), entry))) {
            match stints.tasks_at(at, &self.turn_ends) {
                None => self.undecided.push(entry),
                Some([]) => settled.push(entry),
                Some(tasks) => settled.extend(tasks.iter().enumerate().map(|(index, task)| Entry {
                    task: Some(task.clone()),
                    amount: entry.amount.share(index, tasks.len()),
                    ..entry.clone()
                })),
            }
        }
        settled.extend(self.undecided.drain(..self.undecided.len().saturating_sub(MAX_UNDECIDED)));
        for entry in &settled {
            self.add_to_sums(entry, now);
        }
        settled
    }

    pub(crate) fn relayed_from(&self, clone: &str) -> u64 {
        self.relayed.as_ref().filter(|(known, _)| known == clone).map_or(0, |(_, length)| *length)
    }

    /// Counts the entries that a host's ledger has up to this length.
    pub(crate) fn take_relayed(&mut self, clone: &str, length: u64, entries: &[Entry], now: Timestamp) {
        self.relayed = Some((clone.to_owned(), length));
        for entry in entries {
            self.add_to_sums(entry, now);
        }
    }

    fn add_to_sums(&mut self, entry: &Entry, now: Timestamp) {
        let add = |sum: &mut u64| *sum = sum.saturating_add(budgeted(entry));
        if let Some(task) = &entry.task {
            add(self.by_task.entry(task.id.clone()).or_default());
        }
        add(self.by_quarter.entry(entry.at.as_second() / QUARTER_HOUR * QUARTER_HOUR).or_default());
        self.by_quarter.retain(|began, _| now.as_second() - began < KEPT_SECONDS);
    }

    /// The budgeted tokens since a midnight.
    pub(crate) fn spent_since(&self, midnight: Timestamp) -> u64 {
        let settled = self.by_quarter.range(midnight.as_second()..).map(|(_, tokens)| *tokens);
        settled
            .chain(self.undecided.iter().filter(|entry| entry.at >= midnight).map(budgeted))
            .fold(0, u64::saturating_add)
    }
}

fn budgeted(entry: &Entry) -> u64 {
    match entry.amount {
        Amount::Counted { tokens, .. } => tokens.budgeted(),
        Amount::Unknown { .. } => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(number: i64, output: u64) -> Request {
        let tokens = Some(Tokens { input: 10, cached: 0, output });
        let at = Some(Timestamp::constant(number, 0));
        Request { id: number.to_string(), at, model: None, tokens, kind: RequestKind::Step }
    }

    #[test]
    fn a_request_that_is_told_again_adds_only_what_it_has_gained() {
        let mut meter = Meter::default();
        let counted = [step(1, 1), step(2, 5), step(1, 7), step(1, 7), step(1, 2)].map(|step| meter.count(&step));
        assert_eq!(counted.map(|new| new.map(Tokens::budgeted)), [Some(11), Some(15), Some(6), None, None]);
    }

    #[test]
    fn a_conversation_longer_than_the_memory_for_ids_counts_once() {
        let mut meter = Meter::default();
        let mut read = |steps| (0..steps).filter_map(|number| meter.count(&step(number, 1))).count();
        assert_eq!([read(1000), read(1000), read(1003)], [1000, 0, 3]);
    }
}
