//! What the journal has to show for a piece of work: its checks, its overrides and the comments on it.

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use super::timeline;
use crate::error::Result;
use crate::model::event::{CheckRun, Event, EventKind};
use crate::model::ids::TaskRef;
use crate::model::mail::Mail;
use crate::model::message::Purpose;
use crate::store::check_logs::Output;

/// Of so many of the last runs the output is read, and so much of the end of each.
const MAX_OUTPUTS: usize = 30;
const MAX_OUTPUT: u64 = 20_000;

/// One thing that the journal says.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Entry {
    pub(crate) at: Timestamp,
    pub(crate) by: String,
    pub(crate) text: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Check {
    #[serde(flatten)]
    pub(crate) entry: Entry,
    /// The first release journalled only the text.
    pub(crate) run: Option<CheckRun>,
    #[serde(skip)]
    pub(crate) output: Option<Output>,
}

/// Each list is oldest first.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Evidence {
    pub(crate) checks: Vec<Check>,
    pub(crate) overrides: Vec<Entry>,
    /// Why the work went back or was stopped, and the questions that were asked and answered about it.
    pub(crate) comments: Vec<Entry>,
    /// What the operator said on last sending it back.
    #[serde(skip)]
    pub(crate) last_review: Option<Entry>,
}

impl Check {
    pub(crate) fn has_failed(&self) -> bool {
        self.run.as_ref().is_some_and(|run| !run.passed)
    }
}

/// An event of a task other than the `own` ones is a subtask's, and is named so.
fn entry(event: &Event, own: &[TaskRef], text: String) -> Entry {
    let who = event.by.as_deref().or(event.who()).unwrap_or_default();
    let is_own = |task: &TaskRef| own.iter().any(|own| own.name == task.name);
    let by = match event.tasks.first() {
        Some(subtask) if !event.tasks.iter().any(is_own) => format!("{who}, on {}", subtask.name),
        _ => who.to_owned(),
    };
    Entry { at: event.at, by, text }
}

fn comment(event: &Event, all: &[Event], own: &[TaskRef]) -> Option<Entry> {
    let words = event.words();
    let lead = match event.kind {
        _ if timeline::is_send_back(event, all) => "sent it back",
        EventKind::Retried if !words.is_empty() => "wrote",
        EventKind::Recalled => "recalled it",
        EventKind::Reassigned => "reassigned it",
        EventKind::Asked => "asked",
        EventKind::Answered => "answered",
        EventKind::LandingFailed | EventKind::LandingStopped => {
            return Some(Entry { by: "the landing queue".to_owned(), ..entry(event, own, words.to_owned()) });
        }
        EventKind::ChangesRequested => {
            return Some(Entry { by: "its reviewers".to_owned(), ..entry(event, own, words.to_owned()) });
        }
        EventKind::Sent if event.status.is_some() => return Some(entry(event, own, words.to_owned())),
        _ => return None,
    };
    Some(entry(event, own, if words.is_empty() { lead.to_owned() } else { format!("{lead}: {words}") }))
}

impl Evidence {
    /// Of the tasks `own`. The checks and overrides are those among the `recent` events, and the comments among `all`.
    pub(super) fn of(project: &Project, own: &[TaskRef], all: &[Event], recent: &[&Event]) -> Result<Self> {
        let runs = recent.iter().filter(|event| event.kind == EventKind::Check);
        let check = |event: &&Event| {
            let named_log = event.run.as_ref().filter(|run| !run.passed).and_then(|run| run.log.as_ref());
            let is_gone = named_log.is_some_and(|log| project.store.check_log(log).is_none());
            let text = format!("{}{}", event.detail, if is_gone { ". That log has been removed." } else { "" });
            Check { entry: entry(event, own, text), run: event.run.clone(), output: None }
        };
        let mut checks: Vec<_> = runs.map(check).collect();
        for check in checks.iter_mut().rev().take(MAX_OUTPUTS) {
            if let Some(log) = check.run.as_ref().and_then(|run| project.store.check_log(run.log.as_ref()?)) {
                check.output = Output::of(&log, MAX_OUTPUT)?;
            }
        }
        let described = |event: &&Event| {
            let rule = event.rule.as_ref().map(|rule| format!(" {rule}")).unwrap_or_default();
            entry(event, own, format!("{}{rule}: {}", event.kind.in_words(), event.detail))
        };
        let is_review =
            |event: &&Event| own.iter().any(|task| event.tasks.contains(task)) && timeline::is_send_back(event, all);
        Ok(Self {
            checks,
            overrides: recent.iter().filter(|event| event.kind.is_override()).map(described).collect(),
            comments: all.iter().filter_map(|event| comment(event, all, own)).collect(),
            last_review: all.iter().rfind(is_review).map(|event| entry(event, own, event.words().to_owned())),
        })
    }

    /// What led up to one handoff, and nothing that came after it. A return stands for all that was done below the role
    /// that gets it, and any other handoff for its sender's part.
    pub(crate) fn of_handoff(project: &Project, mail: &Mail) -> Result<Self> {
        let message = &mail.message;
        if message.commit().is_none() {
            return Ok(Self::default());
        }
        let mut events = timeline::events_with_subtasks(project, &project.store.tasks(&message.tasks)?)?;
        let is_its_send = |event: &Event| {
            matches!(event.kind, EventKind::Sent | EventKind::SentCopy)
                && event.id.as_deref() == Some(mail.id().as_str())
        };
        let made = message.stamps.created;
        let end = events.iter().position(is_its_send).or_else(|| events.iter().position(|event| Some(event.at) > made));
        events.truncate(end.unwrap_or(events.len()));

        let is_return = message.purpose() == Some(Purpose::Return);
        let is_senders = |event: &Event| event.role.as_deref() == Some(&message.from.to_string());
        let was_sent_back =
            |sent: &Event| events.iter().any(|event| event.id == sent.id && timeline::is_send_back(event, &events));
        let is_start = |event: &Event| match event.kind {
            _ if !event.tasks.iter().any(|task| message.carries(task)) => false,
            EventKind::Sent if is_return => message.to.iter().any(|to| event.role.as_deref() == Some(to.as_str())),
            // An attempt that was sent back is a part of the next one.
            EventKind::Sent => is_senders(event) && event.commit.is_some() && !was_sent_back(event),
            _ => false,
        };
        let since_start = &events[events.iter().rposition(is_start).unwrap_or(0)..];
        let recent: Vec<_> = since_start.iter().filter(|event| is_return || is_senders(event)).collect();
        Self::of(project, &message.tasks, &events, &recent)
    }
}
