//! A task's history from the journal, and where its time went.

use jiff::Timestamp;

use super::project::Project;
use crate::error::Result;
use crate::format::board::BoardRow;
use crate::model::event::{Event, EventKind};
use crate::model::ids::TaskRef;
use crate::model::task::Task;
use crate::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Queued,
    Working,
    /// For the operator, or for other tasks.
    Waiting,
}

/// A stretch of time that a task spent with one role.
#[derive(Clone, Debug, PartialEq)]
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
    /// A card that was made at this time, and no earlier task that had its name.
    Card(&'a TaskRef, Option<Timestamp>),
    /// Whatever has had this name or id. A cancelled task, or one that never had a card, is known by its events alone.
    Named(&'a str),
}

impl<'a> Subject<'a> {
    pub(crate) fn of_row(row: &'a BoardRow) -> Self {
        Self::Card(&row.task, row.card().created)
    }

    /// The names and ids that its events may have for it.
    pub(crate) fn names(self) -> Vec<&'a str> {
        match self {
            Self::Card(key, _) => vec![key.id.as_str(), key.name.as_str()],
            Self::Named(typed) => vec![typed],
        }
    }

    pub(crate) fn of_task(task: &'a Task) -> Self {
        task.card().map_or(Self::Named(task.key().id.as_str()), |card| Self::Card(task.key(), card.created))
    }

    pub(crate) fn is_in(self, event: &Event) -> bool {
        event.tasks.iter().any(|task| match self {
            // Mail may have named the card without its id.
            Self::Card(key, created) => {
                task == key || (!task.has_own_id() && task.name == key.name && created <= Some(event.at))
            }
            Self::Named(typed) => task.answers_to(typed),
        })
    }
}

/// The events that concern any of these, oldest first.
pub(crate) fn events(project: &Project, subjects: &[Subject]) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    let names: Vec<_> = subjects.iter().flat_map(|subject| subject.names()).collect();
    project.store.read_journal_of(&names, |event| {
        if subjects.iter().any(|subject| subject.is_in(&event)) {
            events.push(event);
        }
        Ok(())
    })?;
    Ok(events)
}

/// The events of these tasks and of their subtasks, however deep.
pub(crate) fn events_with_subtasks(project: &Project, tasks: &[Task]) -> Result<Vec<Event>> {
    let family = project.store.with_subtasks(tasks)?;
    events(project, &family.iter().map(Subject::of_task).collect::<Vec<_>>())
}

/// Whether the operator sends work back in this event, and does not merely ask a role to carry on.
pub(crate) fn is_send_back(event: &Event, all: &[Event]) -> bool {
    let waited_for_operator = |other: &Event| {
        other.id == event.id && matches!(other.kind, EventKind::Held | EventKind::Failed | EventKind::FailedTask)
    };
    let was_released =
        |other: &Event| other.id == event.id && matches!(other.kind, EventKind::Approved | EventKind::Requeued);
    match event.kind {
        EventKind::Reopened => true,
        EventKind::Retried => {
            event.id.is_some() && all.iter().any(waited_for_operator) && !all.iter().any(was_released)
        }
        _ => false,
    }
}

/// What stands in the place of a role while no role has the task.
const NOT_BEGUN: &str = "(not begun)";
const SUBTASKS: &str = "(subtasks)";
const LANDING: &str = "(landing)";

/// Where a task is if no role has it after this event.
fn between_roles(event: &Event) -> Option<(&str, Phase)> {
    let role = event.role.as_deref().unwrap_or_default();
    match event.kind {
        EventKind::Created | EventKind::Started => Some((NOT_BEGUN, Phase::Queued)),
        EventKind::Sent
        | EventKind::Approved
        | EventKind::Reopened
        | EventKind::LandingFailed
        | EventKind::ChangesRequested => Some((role, Phase::Queued)),
        EventKind::Split => Some((SUBTASKS, Phase::Waiting)),
        EventKind::Finished => Some((LANDING, Phase::Waiting)),
        EventKind::Completed | EventKind::Withdrawn | EventKind::Failed => Some((role, Phase::Waiting)),
        _ => None,
    }
}

/// One task's events as spans, which leave no gap from its first event until it finishes or lands. Merge-only copies
/// have events of their own names, and take none of the task's time.
pub(crate) fn spans(events: &[Event]) -> Vec<Span> {
    use EventKind::*;
    let mut spans: Vec<Span> = Vec::new();
    // The time since the last role had it.
    let mut gap: Option<Span> = None;
    for event in events {
        let role = event.role.as_deref().unwrap_or_default();
        let is_queued =
            spans.iter().any(|span| span.until.is_none() && span.role == role && span.phase == Phase::Queued);
        let (ends_all, begins) = match event.kind {
            // A comment on queued work does not set it going.
            Retried if is_queued => continue,
            Delivered | Requeued | Reassigned => (false, Some(Phase::Queued)),
            Claimed | Retried | Answered => (false, Some(Phase::Working)),
            Held | Asked | MergeFailed | Skipped | FailedTask => (false, Some(Phase::Waiting)),
            Finished | Landed | Cancelled | Recalled => (true, None),
            _ if between_roles(event).is_some() => (false, None),
            _ => continue,
        };
        let mut from = event.at;
        match (gap.take(), &event.kind) {
            // With no daemon, mail stays in the outbox until its recipient asks for it. That is time in the queue too.
            (Some(posted), Delivered) if posted.phase == Phase::Queued => from = posted.from,
            (Some(parked), Started) => spans.push(Span { phase: Phase::Waiting, until: Some(event.at), ..parked }),
            (Some(gap), _) if gap.from < event.at => spans.push(Span { until: Some(event.at), ..gap }),
            _ => {}
        }
        for open in spans.iter_mut().filter(|span| span.until.is_none() && (ends_all || span.role == role)) {
            open.until = Some(event.at);
        }
        spans.extend(begins.map(|phase| Span { role: role.to_owned(), phase, from, until: None }));
        if spans.iter().all(|span| span.until.is_some()) {
            gap = between_roles(event).map(|(role, phase)| Span { role: role.to_owned(), phase, from, until: None });
        }
    }
    // A task may have been merged by hand, of which the journal knows nothing.
    spans.extend(gap.filter(|gap| gap.role != LANDING));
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

    #[test]
    fn every_wait_is_counted() {
        use EventKind::*;
        let story = [
            (0, Created, "operator"),
            (100, Started, "operator"),
            (101, Delivered, "a"),
            (102, Claimed, "a"),
            (110, Completed, "a"),
            (110, Sent, "a"),
            (110, Split, "a"),
            (310, Started, "a"),
            (311, Delivered, "a"),
            (312, Claimed, "a"),
            (320, Completed, "a"),
            (320, FailedTask, "a"),
            (720, Retried, "a"),
            (720, Requeued, "a"),
            (725, Delivered, "a"),
            (730, Claimed, "a"),
            (740, Finished, "a"),
            (1540, Landed, "operator"),
        ];
        let spans = spans(&story.map(|(at, name, role)| Event::new(name, role).at(Timestamp::constant(at, 0))));
        let seconds: Vec<_> =
            totals(&spans, Timestamp::MAX).into_iter().map(|(role, all)| (role, all.map(|d| d.as_secs()))).collect();
        assert_eq!(
            seconds,
            [(NOT_BEGUN, [0, 0, 100]), ("a", [14, 26, 400]), (SUBTASKS, [0, 0, 200]), (LANDING, [0, 0, 800])]
        );
    }
}
