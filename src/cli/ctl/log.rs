//! `log`: the journal, and a task's timeline.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::model::ids::OPERATOR;
use crate::store::journal::Event;
use crate::views::timeline::{self, Filter};
use crate::views::{self, Project};
use crate::{text, time};

/// Print the journal: every handoff, verdict, override and decision
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl log --task login\n  swarmctl log --role coder --follow --json")]
pub(super) struct Log {
    /// One task's timeline, with its commits, verdicts and waiting times
    #[arg(long)]
    task: Option<String>,
    /// Only this role's events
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
        self.role.iter().filter(|role| *role != OPERATOR).try_for_each(|role| project.seat(role).map(drop))?;
        let card = self
            .task
            .as_ref()
            .map(|name| project.store.whole_board().and_then(|board| views::tasks::find(&board, name)));
        let name = card.as_ref().and_then(|card| card.as_ref().ok()).map(|card| card.task.name.as_str());
        let filter = Filter { task: name.or(self.task.as_deref()), role: self.role.as_deref() };
        let mut printer =
            Printer { zone: TimeZone::system(), day: String::new(), timeline: self.task.as_ref().map(|_| Vec::new()) };
        let mut offset = 0;
        loop {
            offset = project.store.read_journal(offset, |event| {
                if filter.admits(&event) && !out::is_closed() {
                    if self.format.json {
                        out::json_line(&event)
                    } else {
                        printer.print(&event)
                    }
                    printer.timeline.iter_mut().for_each(|timeline| timeline.push(event.clone()));
                }
                Ok(())
            })?;
            if !self.follow || out::has_no_reader() {
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        // A cancelled task, or one that never had a card, is known by its events alone.
        match (printer.timeline, card) {
            (Some(events), Some(Err(unknown))) if events.is_empty() && !is_known(&project, &self) => {
                return Err(unknown);
            }
            (Some(events), _) if !self.format.json => print_totals(&events),
            _ => {}
        }
        Ok(0)
    }
}

fn is_known(project: &Project, log: &Log) -> bool {
    log.task.as_ref().is_some_and(|task| timeline::events(project, task).is_ok_and(|events| !events.is_empty()))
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
            event.role.as_ref().map(|role| format!("{role}:")),
            Some(event.event.replace('_', " ")),
            event.rule.as_ref().map(|rule| format!("[{rule}]")),
            self.timeline.is_none().then(|| text::join(event.tasks.iter().map(|task| &task.name), ", ")),
            event.commit.as_ref().map(|commit| commit.chars().take(10).collect()),
            Some(format!("({})", event.detail)).filter(|_| !event.detail.is_empty()),
            event.id.clone().filter(|id| id.starts_with("refs/") || id.starts_with("req-") || id.starts_with("clar-")),
            gap.filter(|gap| gap.as_secs() > 0).map(|gap| format!("+{}", time::age(gap))),
        ];
        let style = match event.event.as_str() {
            "blocked" | "failed" | "breach" | "merge_failed" => out::BAD,
            "warned" | "forced" | "allowed" | "held" | "hotfix" | "merge_conflict" | "merge_blocked" => out::WARN,
            "finished" | "landed" => out::GOOD,
            name if name.ends_with("_copy") => out::DIM,
            _ => out::PLAIN,
        };
        out::wrapped(
            style,
            0,
            9,
            &format!("{} {}", at.strftime("%H:%M:%S"), text::join(parts.into_iter().flatten(), " ")),
        );
    }
}

fn print_totals(events: &[Event]) {
    let spans = timeline::spans(events);
    if spans.is_empty() {
        return;
    }
    out::say("");
    let mut table = Table::new(&["ROLE…", "QUEUED", "WORKING", "WAITING"]);
    for (role, lengths) in timeline::totals(&spans) {
        table.add(
            out::PLAIN,
            [role.to_owned()]
                .into_iter()
                .chain(lengths.map(|length| if length.is_zero() { "-".into() } else { time::age(length) })),
        );
    }
    table.print();
}
