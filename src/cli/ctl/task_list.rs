//! `task list`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::text;
use crate::views::snapshot::Snapshot;
use crate::views::task_filter::TaskFilter;
use crate::views::tasks::{TaskState, TaskView};

#[derive(clap::Args)]
pub(super) struct List {
    /// Show subtasks under their parents, with counts, and what each waiting card waits for
    #[arg(long)]
    tree: bool,
    /// Only the cards whose name holds this
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Only the cards in this state, such as waiting, held or finished
    #[arg(long, value_parser = state)]
    state: Option<TaskState>,
    /// Only the cards with these steps in their lineage, and the card of that name
    #[arg(long, value_name = "A/B")]
    under: Option<String>,
    #[command(flatten)]
    format: Format,
}

fn state(typed: &str) -> Result<TaskState, String> {
    typed.to_lowercase().parse().map_err(|_| format!("give one of: {}", text::join(TaskState::of_cards(), ", ")))
}

impl List {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let filter = TaskFilter {
            name: self.name.unwrap_or_default(),
            state: self.state,
            under: self.under.unwrap_or_default(),
        };
        let views = filter.cards(&project, &Snapshot::take(&project)?)?;
        if self.format.json {
            out::json(&views);
        } else if views.is_empty() && !filter.is_empty() {
            out::say("No card matches. `swarmctl task list` shows them all.");
        } else if views.is_empty() {
            out::say("No tasks yet. Make one: swarmctl task new NAME --text \"what you want\"");
        } else if self.tree {
            let is_top = |view: &&TaskView| !views.iter().any(|other| view.parent.as_ref() == Some(&other.name));
            for top in views.iter().filter(is_top) {
                print_tree(&views, top, 0);
            }
        } else {
            print_table(&views, project.now());
        }
        Ok(0)
    }
}

fn style(view: &TaskView) -> anstyle::Style {
    if view.landed {
        out::DIM
    } else if view.is_finished {
        out::GOOD
    } else {
        out::PLAIN
    }
}

fn print_table(views: &[TaskView], now: jiff::Timestamp) {
    let mut table = Table::new(&["TASK…", "LANE", "AGE", "LANDED", "STATE", "LINEAGE…"]);
    for view in views {
        let landed = if !view.is_finished {
            ""
        } else if view.landed {
            "yes"
        } else {
            "no"
        };
        table.add(
            style(view),
            [
                view.name.as_str(),
                &view.lane,
                &out::age(view.updated, now),
                landed,
                &view.state.to_string(),
                &view.lineage.join("/"),
            ],
        );
    }
    table.print();
}

fn print_tree(all: &[TaskView], view: &TaskView, depth: usize) {
    let level = view.level.as_ref().map(|level| format!(" ({level})")).unwrap_or_default();
    let tally = view.subtasks.map(|tally| format!(" [{}/{}]", tally.done, tally.total)).unwrap_or_default();
    out::wrapped(style(view), 2 * depth, 2 * depth + 4, &format!("{}{level}{tally}: {}", view.name, view.standing()));
    for subtask in all.iter().filter(|other| other.parent.as_ref() == Some(&view.name)) {
        print_tree(all, subtask, depth + 1);
    }
}
