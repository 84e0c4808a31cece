//! A task's history from the journal, and where its time went.

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use crate::error::Result;
use crate::store::journal::Event;
use crate::{text, time};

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
    pub(crate) fn length(&self) -> std::time::Duration {
        time::since(self.from, self.until.unwrap_or_else(Timestamp::now))
    }
}

/// Which events are wanted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Filter<'a> {
    /// A name or an id.
    pub(crate) task: Option<&'a str>,
    pub(crate) role: Option<&'a str>,
}

impl Filter<'_> {
    pub(crate) fn admits(&self, event: &Event) -> bool {
        self.task.is_none_or(|key| event.tasks.iter().any(|task| task.answers_to(key)))
            && self.role.is_none_or(|role| event.role.as_deref().is_some_and(|actor| text::same_name(actor, role)))
    }
}

pub(crate) fn events(project: &Project, task: &str) -> Result<Vec<Event>> {
    let (filter, mut events) = (Filter { task: Some(task), role: None }, Vec::new());
    project.store.read_journal(0, |event| {
        events.extend(filter.admits(&event).then_some(event));
        Ok(())
    })?;
    Ok(events)
}

/// Whether a role went past a rule, by its own force or by leave.
pub(crate) fn is_override(event: &Event) -> bool {
    ["forced", "allowed", "hotfix", "hotfix_used"].contains(&event.event.as_str())
}

/// One task's events as spans. Merge-only copies have events of their own names, and take none of the task's time.
pub(crate) fn spans(events: &[Event]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    // With no daemon, mail stays in the outbox until its recipient asks for it. That is time in the queue too.
    let mut posted = None;
    for event in events {
        let role = event.role.as_deref().unwrap_or_default();
        let from = match event.event.as_str() {
            "delivered" => posted.take().unwrap_or(event.at),
            "created" | "sent" | "approved" => *posted.insert(event.at),
            "requeued" | "retried" | "recalled" => {
                posted = None;
                event.at
            }
            _ => event.at,
        };
        let (ends_all, begins) = match event.event.as_str() {
            "delivered" | "requeued" => (false, Some(Phase::Queued)),
            "claimed" | "retried" | "answered" => (false, Some(Phase::Working)),
            "held" | "asked" | "merge_failed" | "skipped" => (false, Some(Phase::Waiting)),
            "sent" | "completed" | "approved" => (false, None),
            "finished" | "cancelled" | "recalled" => (true, None),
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
pub(crate) fn totals(spans: &[Span]) -> Vec<(&str, [std::time::Duration; 3])> {
    let mut totals: Vec<(&str, [std::time::Duration; 3])> = Vec::new();
    for span in spans {
        let index = totals.iter().position(|(role, _)| *role == span.role).unwrap_or_else(|| {
            totals.push((&span.role, Default::default()));
            totals.len() - 1
        });
        totals[index].1[span.phase as usize] += span.length();
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_the_outbox_counts_as_queued() {
        let story = [
            (0, "created", "operator"),
            (10, "delivered", "a"),
            (11, "claimed", "a"),
            (31, "sent", "a"),
            (31, "held", "a"),
            (61, "approved", "a"),
            (100, "delivered", "b"),
            (101, "claimed", "b"),
            (106, "finished", "b"),
        ];
        let events = story.map(|(at, name, role)| Event { at: Timestamp::constant(at, 0), ..Event::new(name, role) });
        let spans = spans(&events);
        let seconds: Vec<_> = totals(&spans).into_iter().map(|(role, all)| (role, all.map(|d| d.as_secs()))).collect();
        assert_eq!(seconds, [("a", [11, 20, 30]), ("b", [40, 5, 0])]);
    }
}
