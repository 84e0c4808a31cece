//! `log`: the journal, and a task's timeline.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;

use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::views::tasks;
use crate::views::timeline::{self, Subject};
use crate::{text, time};

/// Print the journal: every handoff, verdict, override and decision
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl log --task login\n  swarmctl log --role coder --follow --json")]
pub(super) struct Log {
    /// One task's timeline, with its commits, verdicts and waiting times
    #[arg(long)]
    task: Option<String>,
    /// Only this role's or worker's events
    #[arg(long)]
    role: Option<String>,
    /// Keep printing new events until Ctrl-C
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

impl Log {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        if let Some(role) = &self.role
            && role != OPERATOR
        {
            project.worker(role)?;
        }
        let card = self.task.as_deref().map(|typed| tasks::look_up(&project.store, typed));
        let subject = match &card {
            Some(Ok(row)) => Some(Subject::of_row(row)),
            _ => self.task.as_deref().map(Subject::Named),
        };
        let admits = |event: &Event| {
            let is_by = |role: &String| event.role.iter().chain(&event.worker).any(|own| text::same_name(own, role));
            subject.is_none_or(|subject| subject.is_in(event)) && self.role.as_ref().is_none_or(is_by)
        };
        let mut printer =
            Printer { zone: TimeZone::system(), day: String::new(), timeline: self.task.as_ref().map(|_| Vec::new()) };
        let mut show = |event: Event| {
            if admits(&event) && !out::is_closed() {
                if self.format.json {
                    out::json_line(&event);
                } else {
                    printer.print(&event);
                }
                if let Some(timeline) = &mut printer.timeline {
                    timeline.push(event);
                }
            }
            Ok(())
        };
        let mut offset = match subject {
            Some(subject) => project.store.read_journal_of(&subject.names(), &mut show)?,
            None => project.store.read_journal(0, &mut show)?,
        };
        while self.follow && !out::has_no_reader() {
            std::thread::sleep(Duration::from_millis(200));
            offset = project.store.read_journal(offset, &mut show)?;
        }
        // A cancelled task, or one that never had a card, is known by its events alone.
        if let Some(subject @ Subject::Named(_)) = subject
            && timeline::events(&project, &[subject])?.is_empty()
        {
            card.transpose()?;
        }
        if let Some(events) = printer.timeline
            && !self.format.json
        {
            print_totals(&events, project.now());
        }
        Ok(0)
    }
}

struct Printer {
    zone: TimeZone,
    day: String,
    /// The events so far, when one task is shown.
    timeline: Option<Vec<Event>>,
}

impl Printer {
    fn print(&mut self, event: &Event) {
        let at = event.at.to_zoned_datetime(self.zone.clone());
        let day = at.strftime("%Y-%m-%d %Z").to_string();
        if day != self.day {
            out::styled(out::BOLD, &day);
            self.day = day;
        }
        let gap = self.timeline.as_ref().and_then(|events| events.last()).map(|last| time::since(last.at, event.at));
        let parts = [
            event.who().map(|who| format!("{who}:")),
            Some(event.kind.in_words()),
            event.rule.as_ref().map(|rule| format!("[{rule}]")),
            self.timeline.is_none().then(|| text::join(event.tasks.iter().map(|task| &task.name), ", ")),
            event.commit.as_ref().map(|commit| commit.short().to_owned()),
            (!event.detail.is_empty()).then(|| format!("({})", event.detail)),
            event.id.clone().filter(|id| id.starts_with("refs/") || id.starts_with("req-") || id.starts_with("clar-")),
            event
                .by
                .as_ref()
                .filter(|by| event.kind != EventKind::Approved && event.who() != Some(by))
                .map(|by| format!("by {by}")),
            gap.filter(|gap| gap.as_secs() > 0).map(|gap| format!("+{}", time::length(gap))),
        ];

        out::wrapped(
            style(&event.kind),
            0,
            9,
            &format!("{} {}", at.strftime("%H:%M:%S"), text::join(parts.into_iter().flatten(), " ")),
        );
    }
}

fn style(kind: &EventKind) -> anstyle::Style {
    match kind {
        EventKind::Blocked
        | EventKind::Failed
        | EventKind::Breach
        | EventKind::LandingStopped
        | EventKind::LandingBlocked
        | EventKind::MergeFailed => out::BAD,
        EventKind::Warned
        | EventKind::Forced
        | EventKind::Allowed
        | EventKind::Held
        | EventKind::Hotfix
        | EventKind::LandingFailed
        | EventKind::ChangesRequested
        | EventKind::PullRequestClosed
        | EventKind::MergeConflict
        | EventKind::MergeBlocked => out::WARN,
        EventKind::Finished | EventKind::Landed => out::GOOD,
        copy if copy.is_of_copy() => out::DIM,
        _ => out::PLAIN,
    }
}

fn print_totals(events: &[Event], now: Timestamp) {
    let spans = timeline::spans(events);
    if spans.is_empty() {
        return;
    }
    out::say("");
    let mut table = Table::new(&["ROLE…", "QUEUED", "WORKING", "WAITING"]);
    for (role, lengths) in timeline::totals(&spans, now) {
        table.add(
            out::PLAIN,
            [role.to_owned()]
                .into_iter()
                .chain(lengths.map(|length| if length.is_zero() { "-".into() } else { time::length(length) })),
        );
    }
    table.print();
}
