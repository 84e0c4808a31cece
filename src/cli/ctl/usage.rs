//! `usage`, and the part of `task show` that has a task's tokens.

use std::time::Duration;

use jiff::Timestamp;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::ops::metering;
use crate::views::budget::BudgetView;
use crate::views::sum::Sum;
use crate::views::tasks;
use crate::views::usage::{HostUsage, RoleUsage, TaskCost, Usage as Report};
use crate::{text, time};

/// Show the tokens spent by task, role and day, what they delivered, and where tasks waited
///
/// Input leaves out cached tokens. A count with + has unknown usage beside it. Dollars show for the models in [prices].
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl usage --since 12h\n  swarmctl usage --task login --json")]
pub(super) struct Usage {
    /// Only this task, with its subtasks
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Only the last so long, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = common::duration)]
    since: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

impl Usage {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        // The report has every cause of unknown usage.
        metering::catch_up(&project, &|_| {});
        let task = self.task.as_ref().map(|typed| tasks::find_even_if_cancelled(&project, typed)).transpose()?;
        let since = self.since.map(|length| project.now().checked_sub(length).unwrap_or(Timestamp::MIN));
        let report = Report::of(&project, task.as_ref(), since)?;
        if self.format.json {
            out::json(&report);
        } else {
            print(&report, project.now());
        }
        Ok(0)
    }
}

/// A table whose rows have a name, a sum and further figures. Dollars have a column only if there are any.
struct SumTable {
    table: Table,
    has_dollars: bool,
}

impl SumTable {
    fn new(total: &Sum, name: &str, more: &[&str]) -> Self {
        let has_dollars = total.has_dollars();
        let dollars: &[&str] = if has_dollars { &["DOLLARS"] } else { &[] };
        let table = Table::new(&[&[name, "INPUT", "CACHED", "OUTPUT"], dollars, more].concat()).with_figures_from(1);
        Self { table, has_dollars }
    }

    fn add(&mut self, style: anstyle::Style, name: impl ToString, sum: &Sum, more: impl IntoIterator<Item = String>) {
        let dollars = self.has_dollars.then(|| sum.cost());
        self.table.add(style, [name.to_string()].into_iter().chain(sum.figures()).chain(dollars).chain(more));
    }

    fn of_roles(total: &Sum, roles: &[RoleUsage]) -> Self {
        let mut table = Self::new(total, "ROLE…", &["QUEUED", "WORKING"]);
        for RoleUsage { role, sum, time } in roles {
            table.add(out::PLAIN, role, sum, [time.queued, time.working].map(time::length));
        }
        table
    }
}

fn print(report: &Report, now: Timestamp) {
    let total = &report.total;
    if total.is_empty() {
        out::say("No tokens are on record for this. Agents that `swarmctl up` starts are counted as they work.");
    } else {
        let mut tasks = SumTable::new(total, "TASK…", &["REWORK"]);
        for task in &report.tasks {
            tasks.add(out::PLAIN, task.label(), &task.sum, [task.rework.to_string()]);
        }
        if !report.no_task.is_empty() {
            tasks.add(out::DIM, "(no task)", &report.no_task, []);
        }
        tasks.add(out::BOLD, "(total)", total, []);
        tasks.table.print();

        out::say("");
        let mut days = SumTable::new(total, "DAY", &[]);
        for day in &report.days {
            days.add(out::PLAIN, day.day, &day.sum, []);
        }
        days.table.print();
    }
    if !report.roles.is_empty() {
        out::say("");
        SumTable::of_roles(total, &report.roles).table.print();
    }
    if !report.hosts.is_empty() {
        out::say("");
        let mut hosts = SumTable::new(total, "HOST…", &["REPORTED"]);
        for HostUsage { host, sum, reported_at } in &report.hosts {
            hosts.add(out::PLAIN, host, sum, [out::age(*reported_at, now)]);
        }
        hosts.table.print();
    }
    out::say("");
    for sentence in [Some(report.describe_delivery()), report.describe_unpriced()].into_iter().flatten() {
        out::wrapped(out::PLAIN, 0, 2, &sentence);
    }
    print_notices(&report.notices);
    if let Some(budget) = &report.budget {
        print_budget(budget);
    }
}

fn print_notices<'n>(notices: impl IntoIterator<Item = &'n String>) {
    const MOST: usize = 10;
    let notices = Vec::from_iter(notices);
    for notice in notices.iter().take(MOST) {
        out::styled(out::WARN, &format!("{}.", text::one_line(notice)));
    }
    if notices.len() > MOST {
        out::styled(out::WARN, &format!("--json has {} more of these.", notices.len() - MOST));
    }
}

pub(super) fn print_budget(budget: &BudgetView) {
    if let Some(today) = budget.describe_today() {
        out::wrapped(out::PLAIN, 0, 2, &today);
    }
    for unmeasured in &budget.unmeasured {
        out::styled(out::WARN, &format!("{}.", text::one_line(&unmeasured.to_string())));
    }
}

pub(super) fn print_cost(cost: &TaskCost) {
    if cost.total.is_empty() {
        return;
    }
    out::styled(out::BOLD, "\nUsage");
    let mut roles = SumTable::of_roles(&cost.total, &cost.roles);
    roles.add(out::BOLD, "(total)", &cost.total, []);
    roles.table.print();
    if let Some(budget) = cost.describe_budget() {
        out::wrapped(out::PLAIN, 0, 2, &budget);
    }
    print_notices(&cost.notices);
}
