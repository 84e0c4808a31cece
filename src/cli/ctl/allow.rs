//! `allow`.

use super::common;
use crate::cli::exit::Exit;
use crate::commands::allow;
use crate::text;

/// Lift a hard or soft rule for one role, until its task ends or you revoke it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  swarmctl allow coder writes --path Cargo.toml --reason \"needs a new crate\"
  swarmctl allow coder writes --revoke")]
pub(super) struct Allow {
    /// The role
    role: String,
    /// The rule, as the block names it
    rule: String,
    /// Only while it works on this task
    #[arg(long)]
    task: Option<String>,
    /// Only for these paths (repeatable)
    #[arg(long, value_name = "GLOB")]
    path: Vec<String>,
    /// Why, for the journal
    #[arg(long, value_name = "TEXT", required_unless_present = "revoke", allow_hyphen_values = true, value_parser = common::words)]
    reason: Option<String>,
    /// End the role's allowances for this rule
    #[arg(long, conflicts_with_all = ["task", "path"])]
    revoke: bool,
}

impl Allow {
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("allow")?;
        if self.revoke {
            let ended = allow::revoke(&project, &self.role, &self.rule)?;
            return common::done([format!("Revoked {}.", text::count(ended, "allowance"))]);
        }
        // clap demands a reason unless `--revoke` is given.
        let reason = self.reason.unwrap_or_default();
        let given =
            allow::allow(&project, &self.role, &self.rule, self.task.as_deref(), common::globs(self.path)?, &reason)?;
        common::done([
            format!("Lifted {given}."),
            format!("To end it: swarmctl allow {} {} --revoke", given.role, given.rule),
        ])
    }
}
