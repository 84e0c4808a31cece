//! `prune`.

use std::time::Duration;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::prune::{self, Order, Pruning};
use crate::store::check_logs::LogFile;
use crate::text;
use crate::views::prunable::OldRef;

/// Show old logs, checkpoints and refs of tasks, and with --yes remove them
///
/// Without --unlanded, a ref goes only if its work has landed. Nothing of a task that is unfinished or waits to land is ever removed. The journal, the cards and the mail stay.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl prune\n  swarmctl prune --older-than 30d --yes")]
pub(super) struct Prune {
    /// Only what is older than this, such as 12h or 30d
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = age)]
    older_than: (String, Duration),
    /// Also work that has not landed: cancelled tasks, and saved commits and checkpoints that the trunk lacks
    #[arg(long)]
    unlanded: bool,
    /// Remove it. Without this, it is only shown
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

/// With the words in which it was typed, for the next command.
fn age(typed: &str) -> Result<(String, Duration), &'static str> {
    Ok((typed.to_owned(), common::duration(typed)?))
}

impl Prune {
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("prune")?;
        let order = Order { older_than: self.older_than.1, takes_unlanded: self.unlanded, removes: self.yes };
        let pruning = prune::prune(&project, &order)?;
        if self.format.json {
            out::json(&pruning);
        } else {
            self.print(&pruning);
        }
        Ok(0)
    }

    fn print(&self, pruning: &Pruning) {
        let age = text::quote(&self.older_than.0);
        if pruning.is_empty() {
            out::say(&format!("Nothing to remove that is older than {age}."));
        } else {
            let verb = if pruning.removed { "Removed" } else { "Would remove" };
            out::styled(out::BOLD, &format!("{verb} {}, older than {age}:", pruning.summary()));
            print_logs(&pruning.logs);
            print_refs(&pruning.refs);
        }
        if !pruning.kept.is_empty() {
            out::styled(out::BOLD, "\nKept, since this work has not landed. To take it too, add --unlanded:");
            print_refs(&pruning.kept);
        }
        if pruning.removed && !pruning.refs.is_empty() {
            out::say(
                "\nThe commits stay until `git gc` drops them. Until then, `git branch NAME COMMIT` gets one back.",
            );
        } else if !pruning.removed && !pruning.is_empty() {
            let unlanded = if self.unlanded { " --unlanded" } else { "" };
            out::say(&format!("\nNothing is removed yet. Next: swarmctl prune --older-than {age}{unlanded} --yes"));
        }
    }
}

/// A line for each folder.
fn print_logs(logs: &[LogFile]) {
    for together in logs.chunk_by(|a, b| a.path.parent() == b.path.parent()) {
        let folder = together[0].path.parent().unwrap_or(&together[0].path).display();
        let kilobytes = together.iter().map(|log| log.bytes).sum::<u64>().div_ceil(1000);
        out::say(&format!("  {} in {folder} ({} kB)", text::count(together.len(), "log"), text::grouped(kilobytes)));
    }
}

fn print_refs(refs: &[OldRef]) {
    for OldRef { name, commit, about } in refs {
        out::say(&format!("  {} {name} ({about})", commit.short()));
    }
}
