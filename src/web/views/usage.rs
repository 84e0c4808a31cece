//! The usage page, and a task's own part of it: tokens, what they delivered, and where tasks waited.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use maud::{Markup, html};

use super::parts::{self, panel};
use super::view::{Content, View};
use super::{attention, history};
use crate::error::{Error, Result};
use crate::model::usage::Tokens;
use crate::views::item::ItemKind;
use crate::views::sum::Sum;
use crate::views::usage::{DayUsage, RoleUsage, TaskCost, Usage};
use crate::web::address::Page;
use crate::{text, time};

/// Each with its value of `since`.
const PERIODS: [(&str, &str); 4] = [("24 hours", "24h"), ("7 days", "7d"), ("30 days", "30d"), ("All", ALL)];
const USUAL_PERIOD: &str = "7d";
const ALL: &str = "all";
const TASKS_ON_A_PAGE: usize = 50;
/// The chart and its table have the latest days.
const MAX_DAYS: usize = 31;
const CHART_HEIGHT: f64 = 160.0;

/// The headings over a [`Sum`]. Dollars have a column only if the total has any.
fn sum_headings(total: &Sum) -> Markup {
    html! {
        @for heading in ["Input", "Cached", "Output"] { th.figure scope="col" { (heading) } }
        @if total.has_dollars() { th.figure scope="col" { "Dollars" } }
    }
}

fn sum_cells(sum: &Sum, total: &Sum) -> Markup {
    html! {
        @for figure in sum.figures() { td.figure.quiet[sum.tokens().is_none()] { (figure) } }
        @if total.has_dollars() { td.figure { (sum.cost()) } }
    }
}

fn tiles(usage: &Usage) -> Markup {
    let [input, cached, output] = usage.total.figures();
    let tile = |label: &str, value: &str| html! { div.tile { dt { (label) } dd { (value) } } };
    html! {
        dl.tiles #tiles {
            (tile("Input", &input)) (tile("Cached", &cached)) (tile("Output", &output))
            @if usage.total.has_dollars() { (tile("Dollars", &usage.total.cost())) }
            (tile("Tasks landed", &usage.delivered.landed.to_string()))
            (tile("Rework", &usage.delivered.rework.to_string()))
        }
    }
}

/// Every day up to today, so that an idle one shows as a gap.
fn calendar(days: &[DayUsage], today: Date) -> Vec<(Date, Sum)> {
    let first = days.first().map_or(today, |first| first.day);
    let dates = std::iter::successors(Some(today), |day| day.yesterday().ok()).enumerate();
    let sum_of = |date| days.iter().find(|day| day.day == date).map(|day| day.sum).unwrap_or_default();
    let shown = dates.take_while(|(back, date)| *back < 7 || (*back < MAX_DAYS && *date >= first));
    let mut calendar: Vec<_> = shown.map(|(_, date)| (date, sum_of(date))).collect();
    calendar.reverse();
    calendar
}

/// It has what budgets count. Cached tokens are often fifty times as many, and would hide the rest.
fn chart(view: &View, usage: &Usage) -> Markup {
    let days = calendar(&usage.days, time::local_date(view.overview.now));
    let most = days.iter().filter_map(|(_, sum)| sum.tokens()).map(Tokens::budgeted).max().unwrap_or_default();
    let height = |tokens: u64| CHART_HEIGHT * tokens as f64 / most.max(1) as f64;
    let slot = 100.0 / days.len() as f64;
    let percent = |slots: f64| format!("{:.2}%", slots * slot);
    let labelled_every = days.len().div_ceil(4);
    html! {
        p.legend {
            span data-series="input" { "Input" } span data-series="output" { "Output" }
            @if most > 0 { span.quiet { "Highest day: " (text::grouped(most)) } }
        }
        svg.bars #chart height=(CHART_HEIGHT + 22.0) role="img" aria-label="Input and output tokens by day. The table below has the figures." {
            line x1="0" x2="100%" y1=(CHART_HEIGHT) y2=(CHART_HEIGHT) {}
            @for (index, (date, sum)) in days.iter().enumerate() {
                @let Tokens { input, output, .. } = sum.tokens().unwrap_or_default();
                @let [input_shown, _, output_shown] = sum.figures();
                @let middle = percent(index as f64 + 0.5);
                g data-day=(date) {
                    title { (date.strftime("%b %-d")) ": " (input_shown) " input, " (output_shown) " output" }
                    @for (series, top, length) in [("input", height(input), height(input)), ("output", height(input) + height(output), height(output))] {
                        rect data-series=(series) x=(percent(index as f64 + 0.18)) width=(percent(0.64))
                            y=(format!("{:.1}", CHART_HEIGHT - top)) height=(format!("{length:.1}")) {}
                    }
                    @if sum.tokens().is_none() { text x=(middle) y=(CHART_HEIGHT - 6.0) { "?" } }
                    @if (days.len() - 1 - index).is_multiple_of(labelled_every) { text x=(middle) y=(CHART_HEIGHT + 17.0) { (date.strftime("%b %-d")) } }
                }
            }
        }
    }
}

fn by_day(usage: &Usage) -> Markup {
    html! {
        div.scroller { table.sums {
            thead { tr { th scope="col" { "Day" } (sum_headings(&usage.total)) } }
            tbody { @for day in usage.days.iter().rev().take(MAX_DAYS) {
                tr { th scope="row" { (day.day.strftime("%a, %b %-d")) } (sum_cells(&day.sum, &usage.total)) }
            } }
        } }
        @if usage.days.len() > MAX_DAYS { p.quiet { code { "swarmctl usage" } " prints the earlier days too." } }
    }
}

/// How long tasks were queued for the role and how long it worked on them, on one scale for all roles.
fn time_bar(role: &RoleUsage, longest: Duration) -> Markup {
    let share = |part: Duration| format!("{:.2}%", 100.0 * part.as_secs_f64() / longest.as_secs_f64().max(0.001));
    html! {
        svg.track height="12" aria-hidden="true" {
            rect data-state="queued" width=(share(role.time.queued)) height="12" {}
            rect data-state="working" x=(share(role.time.queued)) width=(share(role.time.working)) height="12" {}
        }
    }
}

fn by_role(view: &View, usage: &Usage) -> Markup {
    let longest = usage.roles.iter().map(|role| role.time.queued + role.time.working).max().unwrap_or_default();
    html! {
        p { (usage.describe_delivery()) }
        div.scroller { table.sums {
            thead { tr {
                th scope="col" { "Role" } (sum_headings(&usage.total))
                @for phase in ["queued", "working"] { th.figure scope="col" { span.state data-state=(phase) { (parts::sentence(phase)) } } }
                td {}
            } }
            tbody { @for role in &usage.roles {
                tr {
                    th scope="row" {
                        (view.role_link(role.role.as_str()))
                        @if usage.bottleneck.as_ref() == Some(&role.role) { " " span.tag { "bottleneck" } }
                    }
                    (sum_cells(&role.sum, &usage.total))
                    @for length in [role.time.queued, role.time.working] { td.figure { (history::length(length)) } }
                    td.share { (time_bar(role, longest)) }
                }
            } }
        } }
    }
}

fn by_task(view: &View, usage: &Usage, period: &str) -> Markup {
    let shown: Vec<_> = usage.tasks.iter().skip(view.query.from).take(TASKS_ON_A_PAGE).collect();
    html! {
        div.scroller { table.sums {
            thead { tr { th scope="col" { "Task" } (sum_headings(&usage.total)) th.figure scope="col" { "Rework" } } }
            tbody {
                @for task in &shown {
                    tr {
                        th scope="row" { a href=(view.links.to(&Page::Task(task.id.to_string()))) { (task.label()) } }
                        (sum_cells(&task.sum, &usage.total)) td.figure { (task.rework) }
                    }
                }
                @if !usage.no_task.is_empty() {
                    tr.quiet { th scope="row" { "Turns with no task" } (sum_cells(&usage.no_task, &usage.total)) td {} }
                }
            }
        } }
        (view.pager(&[("since", period)], shown.len(), TASKS_ON_A_PAGE, usage.tasks.len()))
    }
}

fn by_host(view: &View, usage: &Usage) -> Markup {
    html! {
        div.scroller { table.sums {
            thead { tr { th scope="col" { "Host" } (sum_headings(&usage.total)) th.figure scope="col" { "Last report" } } }
            tbody {
                @for host in &usage.hosts {
                    tr { th scope="row" { (host.host) } (sum_cells(&host.sum, &usage.total)) td.figure { (view.age(host.reported_at)) } }
                }
            }
        } }
    }
}

fn remarks(sentences: Vec<String>) -> Markup {
    html! { @if !sentences.is_empty() { div.remarks { (parts::list(sentences.iter().map(|said| parts::with_code(said)))) } } }
}

pub(super) fn page(view: &View) -> Result<Content> {
    let period = if view.query.since.is_empty() { USUAL_PERIOD } else { &view.query.since };
    let since = match time::parse_duration(period) {
        Some(length) => Some(view.overview.now.checked_sub(length).unwrap_or(Timestamp::MIN)),
        None if period == ALL => None,
        None => {
            return Err(
                Error::failed(format!("'{}' is no period", text::excerpt(period, 40))).hint("Give one such as `7d`.")
            );
        }
    };
    let usage = Usage::of(view.project, None, since)?;
    let unmeasured = usage.budget.iter().flat_map(|budget| &budget.unmeasured);
    let caveats = unmeasured.map(ToString::to_string).chain(usage.notices.clone()).map(|said| said + ".");
    let main = html! {
        header.title #title {
            h1 { "Usage" }
            p.meta { @if let Some(today) = usage.budget.as_ref().and_then(|budget| budget.describe_today()) { span { (today) } } }
            div.buttons #periods role="group" aria-label="Period" {
                @for (label, value) in PERIODS {
                    a.button href=(view.links.with(&Page::Usage, &[("since", value)])) aria-current=[(value == period).then_some("true")] { (label) }
                }
            }
        }
        (attention::list(view, |item| matches!(item.kind, ItemKind::Budget | ItemKind::Unmeasured)))
        div.stack #content {
            @if usage.total.is_empty() && usage.roles.is_empty() {
                p.quiet #no-usage { "No tokens are on record for this period. Agents that " code { "swarmctl up" } " starts are counted as they work." }
            } @else {
                (tiles(&usage))
                (remarks(caveats.chain(usage.describe_unpriced()).collect()))
                (panel("by-role", "By role", by_role(view, &usage)))
                @if !usage.hosts.is_empty() { (panel("by-host", "By host", by_host(view, &usage))) }
                div.split.even #split {
                    (panel("by-day", "By day", html! { (chart(view, &usage)) (by_day(&usage)) }))
                    (panel("by-task", "By task", by_task(view, &usage, period)))
                }
            }
        }
    };
    Ok(Content { title: "Usage".into(), main })
}

/// The panel on a task's page.
pub(super) fn of_task(view: &View, cost: &TaskCost) -> Markup {
    let total = &cost.total;
    let body = html! {
        div.scroller { table.sums {
            thead { tr { th scope="col" { "Role" } (sum_headings(total)) } }
            tbody {
                @for role in cost.roles.iter().filter(|role| !role.sum.is_empty()) {
                    tr { th scope="row" { (view.role_link(role.role.as_str())) } (sum_cells(&role.sum, total)) }
                }
                tr.total { th scope="row" { "Total" } (sum_cells(total, total)) }
            }
        } }
        (remarks(cost.describe_budget().into_iter().chain(cost.notices.iter().map(|said| format!("{said}."))).collect()))
    };
    html! { @if !total.is_empty() { (panel("usage", "Tokens", body)) } }
}
