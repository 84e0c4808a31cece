//! `status` and `attention`.

use std::time::Duration;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::model::ids::DONE;
use crate::text;
use crate::views::Project;
use crate::views::attention::Item;
use crate::views::overview::{Overview, RoleState};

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
            (last, project) = (now, Project::open(project.root())?);
        }
    }
}

fn style(state: RoleState) -> anstyle::Style {
    match state {
        RoleState::Idle => out::PLAIN,
        RoleState::Working => out::GOOD,
        RoleState::Waiting | RoleState::Limited | RoleState::Paused => out::WARN,
        RoleState::Conflict | RoleState::Stalled | RoleState::Dead => out::BAD,
    }
}

fn print(overview: &Overview) {
    let mut table = Table::new(&["ROLE…", "STATE", "TASK…", "AGE", "QUEUED", "PROGRESS"]);
    for view in &overview.roles {
        let progress = view.progress.as_ref().map(|progress| progress.summary()).unwrap_or_default();
        let cells = [
            view.role.to_string(),
            view.state.name(),
            view.tasks.join(", "),
            out::age(view.since),
            view.queued.to_string(),
            progress,
        ];
        table.add(style(view.state), cells);
    }
    table.print();

    let reasons: Vec<_> = overview.roles.iter().filter_map(|view| Some((view, view.reason.as_ref()?))).collect();
    if !reasons.is_empty() {
        out::say("");
    }
    for (view, reason) in reasons {
        out::wrapped(out::PLAIN, 0, 2, &format!("{}: {reason}.", view.role));
        view.next.iter().for_each(|command| print_command(command));
    }
    if !overview.delegations.is_empty() {
        out::styled(out::BOLD, "\nDelegated");
    }
    for open in &overview.delegations {
        let scope = if open.scope.is_empty() { "everything".into() } else { open.scope.join(", ") };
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
                out::age(Some(open.since))
            ),
        );
    }
    if !overview.allowances.is_empty() {
        out::styled(out::BOLD, "\nAllowed");
    }
    overview.allowances.iter().for_each(|given| out::wrapped(out::PLAIN, 2, 4, &format!("{given}: {}", given.reason)));
    if !overview.attention.is_empty() {
        out::styled(out::BOLD, &format!("\nAttention ({})", overview.attention.len()));
    }
    overview.attention.iter().for_each(|item| print_item(item, false));

    let open = overview.tasks.iter().filter(|task| task.lane != DONE).count();
    let landable: Vec<_> =
        overview.tasks.iter().filter(|task| task.can_land()).map(|task| task.name.as_str()).collect();
    let daemon =
        if overview.daemon.running { "The daemon is running." } else { "No daemon is running, so no agent is woken." };
    out::say("");
    out::wrapped(out::DIM, 0, 0, &format!("{} under way. {daemon}", text::count(open, "task")));
    if !landable.is_empty() {
        out::wrapped(out::GOOD, 0, 2, &format!("Finished and not landed: {}", landable.join(", ")));
        print_command("swarmctl land");
    } else if overview.tasks.is_empty()
        && overview.roles.iter().all(|view| view.state == RoleState::Idle && view.queued == 0)
    {
        print_command("swarmctl task new NAME --text \"what you want\"");
    }
}

/// Never wrapped, so that it can be copied.
fn print_command(command: &str) {
    out::styled(out::COMMAND, &format!("    {}", text::one_line(command)));
}

fn print_item(item: &Item, in_full: bool) {
    let about = [item.role.clone(), Some(out::age(item.since)).filter(|age| !age.is_empty())];
    let about = Some(text::join(about.into_iter().flatten(), ", "))
        .filter(|about| !about.is_empty())
        .map(|about| format!(" ({about})"));
    let summary = if in_full { item.summary.clone() } else { text::excerpt(&item.summary, 300) };
    out::wrapped(out::WARN, 2, 4, &format!("{}{}: {summary}", item.kind.name(), about.unwrap_or_default()));
    if in_full {
        out::styled(out::DIM, &format!("    id: {}", text::one_line(&item.id)));
    }
    item.commands.iter().for_each(|command| print_command(command));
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
        let items = Overview::take(&Project::here()?)?.attention;
        match (self.format.json, items.is_empty()) {
            (true, _) => out::json(&items),
            (false, true) => out::say("Nothing needs you."),
            (false, false) => items.iter().for_each(|item| print_item(item, true)),
        }
        Ok(0)
    }
}
