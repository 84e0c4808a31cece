//! `status` and `attention`.

use std::time::Duration;

use jiff::Timestamp;

use super::common::{self, Format};
use super::usage;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::model::globs;
use crate::model::remedy::Remedy;
use crate::ops::metering;
use crate::text;
use crate::views::activity::Activity;
use crate::views::hosts::{HostState, HostView, HubView};
use crate::views::item::{Item, ItemKind};
use crate::views::overview::Overview;
use crate::views::plan::Wait;
use crate::views::project::Project;
use crate::views::tasks;
use crate::views::tasks::TaskState;
use crate::views::trunk::TrunkView;

/// Show who holds what, who is stuck, why, and what to type
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl status --watch\n  swarmctl status --json")]
pub(super) struct Status {
    /// Keep it up to date until Ctrl-C. With --json, print one object a line for each change
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    format: Format,
}

impl Status {
    pub(super) fn run(self) -> Exit {
        let mut project = Project::here()?;
        common::warn(&project);
        let mut last = String::new();
        loop {
            metering::catch_up(&project, &out::note);
            let overview = Overview::take(&project)?;
            let now = serde_json::to_string(&overview).unwrap_or_default();
            match (self.format.json, self.watch) {
                (true, false) => out::json(&overview),
                (false, false) => print(&overview),
                (false, true) if out::is_terminal() => {
                    out::raw("\x1b[H\x1b[2J");
                    print(&overview);
                }
                _ if now == last => {}
                (true, true) => out::json_line(&overview),
                (false, true) => {
                    print(&overview);
                    out::say("");
                }
            }
            if !self.watch || out::has_no_reader() {
                return Ok(0);
            }
            std::thread::sleep(Duration::from_secs(1));
            last = now;
            project = Project::open(project.root())?;
        }
    }
}

fn style(state: Activity) -> anstyle::Style {
    match state {
        Activity::Idle => out::PLAIN,
        Activity::Working => out::GOOD,
        Activity::Waiting | Activity::Limited | Activity::Paused => out::WARN,
        Activity::Conflict | Activity::Stalled | Activity::Dead | Activity::Silent => out::BAD,
    }
}

fn print_workers(overview: &Overview) {
    let has_context = overview.workers().any(|view| view.context.is_some());
    let context: &[&str] = if has_context { &["CONTEXT"] } else { &[] };
    let mut table = Table::new(&[&["ROLE…", "STATE", "TASK…", "AGE", "QUEUED"], context, &["PROGRESS"]].concat());
    for (place, view) in overview.roles.iter().flat_map(|role| role.workers().enumerate()) {
        let progress = view.progress.as_ref().map(|progress| progress.summary()).unwrap_or_default();
        let cells = [
            view.worker.to_string(),
            view.state.to_string(),
            text::join(&view.tasks, ", "),
            out::age(view.since, overview.now),
            if place == 0 { view.queued.to_string() } else { String::new() },
        ];
        let fill = has_context.then(|| view.context.map(|fill| fill.to_string()).unwrap_or_default());
        table.add(style(view.state), cells.into_iter().chain(fill).chain([progress]));
    }
    table.print();

    let mut reasons = Vec::new();
    for view in overview.workers() {
        reasons.extend(view.reason.clone().map(|reason| (view, reason, view.next.clone())));
        reasons.extend(view.describe_outdated().map(|why| (view, why, Some(Remedy::Restart(view.worker.clone())))));
    }
    if !reasons.is_empty() {
        out::say("");
    }
    for (view, reason, next) in reasons {
        out::wrapped(out::PLAIN, 0, 2, &format!("{}: {reason}.", view.worker));
        if let Some(remedy) = next {
            print_command(remedy);
        }
    }
}

fn print(overview: &Overview) {
    print_workers(overview);
    print_hosts(overview);
    if !overview.delegations.is_empty() {
        out::styled(out::BOLD, "\nDelegated");
    }
    for open in &overview.delegations {
        let scope = globs::describe_scope(&open.scope);
        let state = if open.returned { "returned" } else { "open" };
        out::wrapped(
            out::PLAIN,
            2,
            4,
            &format!(
                "{}: {} > {}, {state}, {}; scope: {scope}",
                open.task,
                open.from,
                open.to,
                out::age(Some(open.since), overview.now)
            ),
        );
    }
    print_waiting(overview);
    print_pull_requests(overview);
    if !overview.allowances.is_empty() {
        out::styled(out::BOLD, "\nAllowed");
    }
    for given in &overview.allowances {
        out::wrapped(out::PLAIN, 2, 4, &format!("{given}: {}", given.reason));
    }
    if !overview.attention.is_empty() {
        out::styled(out::BOLD, &format!("\nAttention ({})", overview.attention.len()));
    }
    for item in &overview.attention {
        print_heading(item, &text::excerpt(&item.summary, 300), overview.now);
        print_remedies(item);
    }
    match &overview.hub {
        Some(hub) => print_hub(overview, hub),
        None => print_tasks(overview),
    }
}

fn print_hosts(overview: &Overview) {
    if !overview.hosts.is_empty() {
        out::say("");
        let mut table = Table::new(&["HOST…", "STATE", "REPORTED", "WORKERS"]);
        for HostView { name, state, reported_at, workers, .. } in &overview.hosts {
            let style = match state {
                HostState::Connected => out::PLAIN,
                HostState::Unheard => out::WARN,
                HostState::Silent => out::BAD,
            };
            let cells =
                [name.to_string(), state.to_string(), out::age(*reported_at, overview.now), workers.len().to_string()];
            table.add(style, cells);
        }
        table.print();
    }
    let is_in_attention = overview.attention.iter().any(|item| item.kind == ItemKind::LostServer);
    if let Some(why) = overview.server.as_ref().and_then(|contact| contact.trouble.as_ref())
        && !is_in_attention
    {
        out::say("");
        out::wrapped(out::WARN, 0, 2, &format!("The daemon has no server: {why}"));
    }
}

fn print_hub(overview: &Overview, hub: &HubView) {
    let HubView { host, has_workers, heard_at, waiting, .. } = hub;
    let standing = match heard_at {
        _ if !has_workers => "It has no workers until it joins again.".to_owned(),
        _ if !overview.daemon.running => "No daemon is running, so nothing passes to or from the hub.".to_owned(),
        Some(_) => format!("The hub was last heard {} ago.", out::age(*heard_at, overview.now)),
        None => "The hub has not been heard yet.".to_owned(),
    };
    out::say("");
    out::wrapped(out::DIM, 0, 0, &format!("This is the host {host}. {standing}"));
    if *waiting > 0 {
        out::wrapped(out::WARN, 0, 0, &format!("Not yet with the hub: {}.", text::count(*waiting, "letter")));
    }
}

fn print_waiting(overview: &Overview) {
    let waiting: Vec<_> = overview.tasks.iter().filter_map(|task| Some((&task.name, task.wait.as_ref()?))).collect();
    if !waiting.is_empty() {
        out::styled(out::BOLD, &format!("\nWaiting ({})", waiting.len()));
    }
    for (name, wait) in waiting {
        if let Wait::Start(_) = wait {
            out::wrapped(out::PLAIN, 2, 4, &format!("{name} is parked, and waits for you:"));
            print_command(Remedy::Start(name.clone()));
        } else {
            out::wrapped(out::PLAIN, 2, 4, &format!("{name} waits for {wait}"));
        }
    }
}

fn print_pull_requests(overview: &Overview) {
    let live: Vec<_> = overview.tasks.iter().filter_map(|task| Some((&task.name, task.live_pull_request()?))).collect();
    if live.is_empty() {
        return;
    }
    out::styled(out::BOLD, &format!("\nPull requests ({})", live.len()));
    for (name, pull) in live {
        out::wrapped(out::PLAIN, 2, 4, &format!("{name}: #{} {}", pull.number, pull.condition()));
        print_command(&pull.url);
    }
    if overview.trunk.as_ref().is_none_or(|view| view.trunk.remote.is_none()) {
        out::wrapped(out::WARN, 2, 4, "They are not followed, since the method is no longer \"pr\".");
    } else if !overview.daemon.running {
        out::wrapped(out::DIM, 2, 4, "No daemon follows them. To ask GitHub now:");
        print_command(Remedy::LandAll);
    }
}

fn print_tasks(overview: &Overview) {
    let open = overview.tasks.iter().filter(|task| !task.is_finished && task.wait.is_none()).count();
    let landable: Vec<_> = overview.tasks.iter().filter(|task| task.is_due()).map(|task| task.name.as_str()).collect();
    let daemon =
        if overview.daemon.running { "The daemon is running." } else { "No daemon is running, so no agent is woken." };
    out::say("");
    out::wrapped(out::DIM, 0, 0, &format!("{} under way. {daemon}", text::count(open, "task")));
    if let Some(budget) = &overview.budget {
        usage::print_budget(budget);
    }
    for sentence in overview.trunk.iter().flat_map(TrunkView::remarks) {
        out::wrapped(out::WARN, 0, 2, &sentence);
    }
    // With a trunk, Attention has said all that there is to say about finished tasks.
    if overview.trunk.is_some() {
        let landing = text::join(
            overview
                .tasks
                .iter()
                .filter(|task| task.state == TaskState::Landing && !task.rests_with_github)
                .map(|task| &task.name),
            ", ",
        );
        if !landing.is_empty() {
            out::wrapped(out::GOOD, 0, 2, &format!("Being tested for landing: {landing}"));
        }
    } else if let Some(sentence) = tasks::name_those_that_left(&overview.tasks, "this branch") {
        out::wrapped(out::DIM, 0, 2, &sentence);
    }
    if !landable.is_empty() && overview.trunk.is_none() {
        out::wrapped(out::GOOD, 0, 2, &format!("Finished and not landed: {}", landable.join(", ")));
        print_command("swarmctl land");
    } else if overview.tasks.is_empty()
        && overview.workers().all(|view| view.state == Activity::Idle && view.queued == 0)
    {
        print_command("swarmctl task new NAME --text \"what you want\"");
    }
}

/// Never wrapped, so that it can be copied.
fn print_command(command: impl ToString) {
    out::styled(out::COMMAND, &format!("    {}", text::one_line(&command.to_string())));
}

fn print_heading(item: &Item, summary: &str, now: Timestamp) {
    let about = [item.role.clone(), Some(out::age(item.since, now)).filter(|age| !age.is_empty())];
    let about = Some(text::join(about.into_iter().flatten(), ", "))
        .filter(|about| !about.is_empty())
        .map(|about| format!(" ({about})"));

    out::wrapped(out::WARN, 2, 4, &format!("{}{}: {summary}", item.kind, about.unwrap_or_default()));
}

fn print_remedies(item: &Item) {
    for remedy in &item.remedies {
        print_command(remedy);
    }
}

/// List all that needs a person, each with the commands that settle it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl attention --json")]
pub(super) struct Attention {
    #[command(flatten)]
    format: Format,
}

impl Attention {
    pub(super) fn run(self) -> Exit {
        let project = Project::here()?;
        metering::catch_up_for_budget(&project, &out::note);
        let Overview { attention: items, now, .. } = Overview::take(&project)?;
        match (self.format.json, items.is_empty()) {
            (true, _) => out::json(&items),
            (false, true) => out::say("Nothing needs you."),
            (false, false) => {
                for item in &items {
                    print_heading(item, &item.summary, now);
                    out::styled(out::DIM, &format!("    id: {}", text::one_line(&item.id)));
                    print_remedies(item);
                }
            }
        }
        Ok(0)
    }
}
