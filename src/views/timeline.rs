//! A task's history from the journal, and where its time went.

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use super::tasks;
use crate::error::Result;
use crate::format::board::{Board, BoardRow};
use crate::model::event::{Event, EventKind};
use crate::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Queued,
    Working,
    /// For the operator.
    Waiting,
}

/// A stretch of time that a task spent with one role.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Span {
    pub(crate) role: String,
    pub(crate) phase: Phase,
    pub(crate) from: Timestamp,
    /// `None` while it lasts.
    pub(crate) until: Option<Timestamp>,
}

impl Span {
    pub(crate) fn length(&self, now: Timestamp) -> std::time::Duration {
        time::since(self.from, self.until.unwrap_or(now))
    }
}

/// Whose history is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// A card, and no earlier task that had its name.
    Card(&'a BoardRow),
    /// Whatever has had this name or id. A cancelled task, or one that never had a card, is known by its events alone.
    Named(&'a str),
}

impl<'a> Subject<'a> {
    pub(crate) fn of(board: &'a Board, typed: &'a str) -> Self {
        tasks::find(board, typed).map_or(Self::Named(typed), Self::Card)
    }

    pub(crate) fn is_in(self, event: &Event) -> bool {
        event.tasks.iter().any(|task| match self {
            // Mail may have named the card without its id.
            Self::Card(row) => {
                *task == row.task
                    || (!task.has_own_id() && task.name == row.task.name && row.card().created <= Some(event.at))
            }
            Self::Named(typed) => task.answers_to(typed),
        })
    }
}

pub(crate) fn events(project: &Project, subject: Subject) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    project.store.read_journal(0, |event| {
        if subject.is_in(&event) {
            events.push(event);
        }
        Ok(())
    })?;
    Ok(events)
}

/// One task's events as spans. Merge-only copies have events of their own names, and take none of the task's time.
pub(crate) fn spans(events: &[Event]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    // With no daemon, mail stays in the outbox until its recipient asks for it. That is time in the queue too.
    let mut posted = None;
    for event in events {
        let role = event.role.as_deref().unwrap_or_default();
        let from = match event.kind {
            EventKind::Delivered => posted.take().unwrap_or(event.at),
            EventKind::Created
            | EventKind::Started
            | EventKind::Sent
            | EventKind::Approved
            | EventKind::Reopened
            | EventKind::LandingFailed => *posted.insert(event.at),
            EventKind::Requeued | EventKind::Reassigned | EventKind::Retried | EventKind::Recalled => {
                posted = None;
                event.at
            }
            _ => event.at,
        };
        let (ends_all, begins) = match event.kind {
            EventKind::Delivered | EventKind::Requeued | EventKind::Reassigned => (false, Some(Phase::Queued)),
            EventKind::Claimed | EventKind::Retried | EventKind::Answered => (false, Some(Phase::Working)),
            EventKind::Held | EventKind::Asked | EventKind::MergeFailed | EventKind::Skipped => {
                (false, Some(Phase::Waiting))
            }
            EventKind::Sent | EventKind::Completed | EventKind::Approved => (false, None),
            EventKind::Finished | EventKind::Cancelled | EventKind::Recalled => (true, None),
            _ => continue,
        };
        for open in spans.iter_mut().filter(|span| span.until.is_none() && (ends_all || span.role == role)) {
            open.until = Some(event.at);
        }
        spans.extend(begins.map(|phase| Span { role: role.to_owned(), phase, from, until: None }));
    }
    spans
}

/// For each role in order of appearance, the time queued, working and waiting.
pub(crate) fn totals(spans: &[Span], now: Timestamp) -> Vec<(&str, [std::time::Duration; 3])> {
    let mut totals: Vec<(&str, [std::time::Duration; 3])> = Vec::new();
    for span in spans {
        let index = totals.iter().position(|(role, _)| *role == span.role).unwrap_or_else(|| {
            totals.push((&span.role, Default::default()));
            totals.len() - 1
        });
        totals[index].1[span.phase as usize] += span.length(now);
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_the_outbox_counts_as_queued() {
        let story = [
            (0, EventKind::Created, "operator"),
            (10, EventKind::Delivered, "a"),
            (11, EventKind::Claimed, "a"),
            (31, EventKind::Sent, "a"),
            (31, EventKind::Held, "a"),
            (61, EventKind::Approved, "a"),
            (100, EventKind::Delivered, "b"),
            (101, EventKind::Claimed, "b"),
            (106, EventKind::Finished, "b"),
        ];
        let events = story.map(|(at, name, role)| Event::new(name, role).at(Timestamp::constant(at, 0)));
        let spans = spans(&events);
        let seconds: Vec<_> =
            totals(&spans, Timestamp::MAX).into_iter().map(|(role, all)| (role, all.map(|d| d.as_secs()))).collect();
        assert_eq!(seconds, [("a", [11, 20, 30]), ("b", [40, 5, 0])]);
    }
}
