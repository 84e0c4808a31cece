//! `swarm_handoff`.

use std::path::PathBuf;

use clap::{CommandFactory, Parser};

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::send;
use crate::commands::send::sending::{Address, Options, Sent};
use crate::error::Error;
use crate::format::landing;
use crate::model::globs::Globs;
use crate::views::identity;
use crate::views::live::DEAD_DAEMON;

const DRAFTS: &str = "\
A draft lies under ./tmp/ in your worktree and holds only these lines. Commit
first: the helper adds the commit and the evidence.

type: git_handoff
to: <role>[,<role>...]
priority: NN
task: <short-stable-task-name>

or:

type: note
to: <role>[,<role>...]
priority: NN
message: <one line, max 80 chars>";

const EXAMPLES: &str = "\
Examples:
  swarm_handoff.sh --next
  swarm_handoff.sh ./tmp/handoff.txt
  swarm_handoff.sh --to coder --status fail --reason \"the build breaks\"";

/// Validate, audit and queue a handoff, and finish the current work with it
#[derive(Parser)]
#[command(name = "swarm_handoff", version, after_help = format!("{DRAFTS}\n\n{EXAMPLES}"))]
pub(crate) struct Args {
    /// The draft file, under ./tmp/
    #[arg(required_unless_present_any = ["next", "to"], conflicts_with_all = ["next", "to"])]
    draft: Option<PathBuf>,
    /// With no draft: send the claimed task to its NEXT_ROLE
    #[arg(long)]
    next: bool,
    /// With no draft: send the claimed task to this role
    #[arg(long, value_name = "ROLE")]
    to: Option<String>,
    /// With task branches: the subject of the commit that lands the task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = landing::title)]
    title: Option<String>,
    /// The result. `fail` to an earlier role sends the task back for rework
    #[arg(long, default_value = "pass", ignore_case = true, value_parser = ["pass", "fail", "partial"])]
    status: String,
    /// Why the result is `fail` or `partial`
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// A file of instructions for the recipient
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    /// Narrow a delegation to these paths (repeatable)
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// Override soft rules, for this reason
    #[arg(long, value_name = "REASON", allow_hyphen_values = true)]
    force: Option<String>,
}

pub(crate) fn main() -> Exit {
    if std::env::args_os().skip(1).any(|arg| arg == "--help" || arg == "-h") {
        out::note(Args::command().render_help().to_string().trim_end());
        return Ok(0);
    }
    Args::try_parse().map_or_else(|error| Ok(out::usage(&error, 1)), run)
}

fn run(args: Args) -> Exit {
    let project = common::project()?;
    let worker = identity::worker(&project)?;
    let scope = Globs::try_from(args.scope)
        .map_err(|fault| Error::refused(format!("--scope: {fault}")).hint("Write it as in .gitignore: --scope src/"))?;
    let status = args.status.to_lowercase().parse().unwrap_or_default();
    let address = match (args.draft, args.to) {
        (Some(file), _) => Address::Draft(file),
        (None, Some(roles)) => Address::To(roles),
        (None, None) => Address::Next,
    };
    let options = Options {
        address,
        title: args.title,
        status,
        reason: args.reason,
        brief: args.brief,
        scope,
        force: args.force,
    };
    match send::send(&project, worker, &options, &out::note)? {
        Sent::Invalid(faults) => {
            let errors: String = faults.iter().map(|fault| format!("- {fault}\n")).collect();
            let usage = match options.address {
                Address::Draft(_) => format!(
                    "Usage: swarm_handoff.sh <draft-file>\n\n{DRAFTS}\n\nNext: correct the draft and run the same command again."
                ),
                Address::Next | Address::To(_) => "Next: correct that, and run the command again.".to_owned(),
            };
            out::note(&format!("HANDOFF INVALID: {}\n\nErrors:\n{errors}\n{usage}", options.address));
            return Ok(2);
        }
        Sent::AuditRequired { task, commit } => out::say(&format!(
            "AUDIT_REQUIRED\nHANDOFF_NOT_QUEUED\nTASK_ID: {}\nCOMMIT: {}\n\n\
             Nothing is sent yet. Check your work against every requirement of the task, and fix and commit what is missing. \
             Then run the same command again.",
            task.id,
            commit.short()
        )),
        Sent::AlreadyQueued { id, holds_work } => {
            let instruction = if holds_work {
                "That was your earlier work. To hand on your current task, write the draft anew and run this again."
            } else {
                "This was sent before and is not sent twice. Run ready_for_next.sh."
            };
            out::say(&format!("ALREADY_QUEUED: {id}\n{instruction}"));
        }
        Sent::Queued { files, held, closed } => {
            for file in &files {
                out::say(&format!("HANDOFF QUEUED: {}", file.display()));
            }
            if let Some((hold, why)) = held {
                let instruction = if project.team.has_task_branches() {
                    "The task waits for the operator, and you need not. Follow the last line."
                } else {
                    "End your turn; you will be woken once the operator has decided."
                };
                out::say(&format!("HELD {hold}: {why}\n{instruction}"));
            }
            if project.store.daemon_is_dead() {
                out::note(&format!(
                    "WARNING daemon: {DEAD_DAEMON}. The handoff is safe; the operator must run `swarmctl doctor --fix`."
                ));
            }
            if let Some(closed) = &closed {
                common::print_closed(&project, worker, closed);
            }
        }
    }
    Ok(0)
}
