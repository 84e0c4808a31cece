//! `doctor`.

use super::common::Format;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::doctor;
use crate::commands::doctor::examination::{Diagnosis, Health};
use crate::git::hooks::Mode;
use crate::views::project::Project;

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
        let findings = doctor::examine(&Project::here()?, if self.fix { Mode::Mend } else { Mode::Look }, &out::note);
        if self.format.json {
            out::json(&findings);
        } else {
            for finding in &findings {
                print(finding);
            }
        }
        Ok(u8::from(findings.iter().any(|finding| finding.health == Health::Fault)))
    }
}

fn print(finding: &Diagnosis) {
    let (style, mark) = match finding.health {
        Health::Ok => (out::PLAIN, "ok"),
        Health::Note => (out::WARN, "note"),
        Health::Fixed => (out::GOOD, "fixed"),
        Health::Fault => (out::BAD, "FAULT"),
    };
    out::wrapped(style, 5 - mark.len(), 6, &format!("{mark} {}: {}", finding.area, finding.detail));
    if let Some(next) = &finding.next {
        out::styled(out::COMMAND, &format!("      {next}"));
    }
}
