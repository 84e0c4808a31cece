//! `doctor`.

use super::common::Format;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::ops::doctor::{self, Health};
use crate::views::Project;

/// Check the settings, worktrees, hooks and queues. Exits 1 while a fault remains
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl doctor\n  swarmctl doctor --fix")]
pub(super) struct Doctor {
    /// Mend what can be mended. No message is deleted
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    format: Format,
}

impl Doctor {
    pub(super) fn run(self) -> Exit {
        let findings = doctor::examine(&Project::here()?, self.fix, &out::note);
        if self.format.json {
            out::json(&findings);
        }
        for finding in findings.iter().filter(|_| !self.format.json) {
            let (style, mark) = match finding.health {
                Health::Ok => (out::PLAIN, "ok"),
                Health::Note => (out::WARN, "note"),
                Health::Fixed => (out::GOOD, "fixed"),
                Health::Fault => (out::BAD, "FAULT"),
            };
            out::wrapped(style, 5 - mark.len(), 6, &format!("{mark} {}: {}", finding.area, finding.detail));
            finding.next.iter().for_each(|next| out::styled(out::COMMAND, &format!("      {next}")));
        }
        Ok(u8::from(findings.iter().any(|finding| finding.health == Health::Fault)))
    }
}
