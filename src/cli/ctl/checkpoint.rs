//! `checkpoint`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::restore;
use crate::ops::checkpoint;

/// Save a worktree under a ref, with its uncommitted and untracked files, and bring it back
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  swarmctl checkpoint create\n  swarmctl checkpoint list")]
pub(super) enum Command {
    /// Save a worktree and print the ref. Its index and the stash are not touched
    #[command(after_help = "Examples:\n  swarmctl checkpoint create coder")]
    Create {
        /// Whose worktree [default: this one]
        role: Option<String>,
    },
    /// List the checkpoints, oldest first
    #[command(after_help = "Examples:\n  swarmctl checkpoint list coder --json")]
    List {
        /// Only this role's
        role: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Make a worktree's files those of a checkpoint, after saving them. HEAD and the index stay
    #[command(after_help = "Examples:\n  swarmctl checkpoint restore coder/20260101T120000")]
    Restore {
        /// The ref, its last two parts, or a unique prefix of those
        #[arg(value_name = "REF")]
        name: String,
    },
}

impl Command {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        match self {
            Self::Create { role } => {
                out::say(&checkpoint::create(&project, common::actor(&project, role.as_deref())?, "asked for")?);
            }
            Self::List { role, format } => {
                let worker = role.map(|name| project.worker(&name)).transpose()?;
                let mut all = project.repo().checkpoints()?;
                all.retain(|saved| {
                    worker.is_none_or(|worker| {
                        project.team.meant_by(worker).iter().any(|meant| meant.name.as_str() == saved.role)
                    })
                });
                match (format.json, all.is_empty()) {
                    (true, _) => out::json(&all),
                    (false, true) => out::say("No checkpoints. Take one: swarmctl checkpoint create"),
                    (false, false) => {
                        for saved in &all {
                            out::say(&saved.name);
                            out::wrapped(
                                out::DIM,
                                2,
                                2,
                                &format!("{} ago: {}", out::age(Some(saved.at), project.now()), saved.reason),
                            );
                        }
                    }
                }
            }
            Self::Restore { name } => {
                let wanted = restore::find(&project, &name)?;
                let saved = restore::restore(&project, common::actor(&project, None)?, &wanted)?;
                out::say(&format!("Restored the files of {}\nWhat was there before is saved as {saved}", wanted.name));
            }
        }
        Ok(0)
    }
}
