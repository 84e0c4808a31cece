//! `task show` and `task diff`.

use jiff::Timestamp;

use super::common::{self, Format};
use super::{evidence, usage};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::git::DiffForm;
use crate::ops::metering;
use crate::text;
use crate::views::snapshot::Snapshot;
use crate::views::task_diff::{self, Span};
use crate::views::task_report::TaskReport;
use crate::views::tasks;

#[derive(clap::Args)]
pub(super) struct Show {
    /// The task's name or id
    name: String,
    #[command(flatten)]
    format: Format,
}

impl Show {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        metering::catch_up(&project, &|_| {});
        let report = TaskReport::of(
            &project,
            &Snapshot::take(&project)?,
            &tasks::find_even_if_cancelled(&project, &self.name)?,
        )?;
        if self.format.json {
            out::json(&report);
        } else {
            print(&report, project.now());
        }
        Ok(0)
    }
}

fn print(report: &TaskReport, now: Timestamp) {
    let view = &report.view;
    out::styled(out::BOLD, view.name.as_str());
    let route = view.route.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let facts = [
        ("state", Some(view.standing())),
        ("id", Some(view.id.to_string())),
        ("title", Some(report.title.clone())),
        ("priority", Some(view.priority.clone())),
        ("route", (!report.roles.is_empty()).then(|| text::join(&report.roles, " > ") + &route)),
        ("parent", view.parent.as_ref().map(ToString::to_string)),
        ("after", (!view.after.is_empty()).then(|| text::join(&view.after, ", "))),
        ("level", view.level.clone()),
        ("branch", view.branch.clone()),
        ("lineage", (!view.lineage.is_empty()).then(|| view.lineage.join("/"))),
    ];
    for (name, value) in facts {
        if let Some(value) = value {
            out::wrapped(out::PLAIN, 0, 2, &format!("{name}: {value}"));
        }
    }
    // Never wrapped, so that the address can be copied.
    if let Some(issue) = &view.issue {
        out::say(&format!("issue: {}", issue.url));
    }
    if let Some(pull) = &view.pull_request {
        out::say(&format!("pull request: {}", pull.url));
        out::wrapped(out::PLAIN, 2, 2, &format!("#{} {}", pull.number, pull.condition()));
    }
    if let Some(url) = &view.landing.revert
        && view.landed
    {
        out::say(&format!("revert, once merged: {url}"));
    }
    if let Some(setback) = &view.setback {
        out::wrapped(out::WARN, 0, 2, &format!("held up: {}", setback.summary));
    }
    if let Some(text) = &report.text {
        out::section("Text", text);
    }

    if !report.parts.is_empty() {
        out::section(
            "Subtasks",
            &text::join(report.parts.iter().map(|part| format!("{}: {}", part.name, part.standing())), "\n"),
        );
    }
    let mut commits = Vec::new();
    for by_one_role in report.commits.chunk_by(|a, b| a.role == b.role) {
        commits.push(by_one_role[0].role.clone());
        commits.extend(by_one_role.iter().map(|made| format!("  {} {}", made.commit.short(), made.subject)));
    }
    if !commits.is_empty() {
        out::section("Commits", &commits.join("\n"));
    }
    evidence::print(&report.evidence, now);
    usage::print_cost(&report.usage);
}

#[derive(clap::Args)]
pub(super) struct Diff {
    /// The task's name or id
    name: String,
    /// Only the files, and how much each changes
    #[arg(long)]
    stat: bool,
    /// Only what has changed since you last sent it back
    #[arg(long)]
    since_review: bool,
}

impl Diff {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let span = if self.since_review { Span::SinceReview } else { Span::Whole };
        let form = if self.stat { DiffForm::Stat } else { DiffForm::Patch };
        let found = task_diff::of(&project, &tasks::find_even_if_cancelled(&project, &self.name)?, span, form)?;
        // They go beside the diff, so that it can be piped.
        for remark in &found.remarks {
            out::note(remark);
        }
        if found.patch.text.is_empty() && found.remarks.is_empty() {
            out::note("No changes.");
        }
        out::diff(&found.patch.text);
        Ok(0)
    }
}
