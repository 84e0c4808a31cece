//! `task`: the board.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::cli::table::Table;
use crate::commands::new_task::{self, MAX_TEXT, NewTask};
use crate::commands::{cancel, set_task};
use crate::error::{Error, IoContext, Result};
use crate::model::ids::Priority;
use crate::store::files;
use crate::text;
use crate::views::project::Project;
use crate::views::tasks;

/// Make, list, describe and cancel tasks
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  swarmctl task new login --text \"Add a login page\"\n  swarmctl task list")]
pub(super) enum Command {
    /// Put a card on the board, and queue its text for the master
    #[command(
        after_help = "Examples:\n  swarmctl task new login --text \"Add a login page\"\n  swarmctl task new cache --file plan.md --under v2/beta/speed --scope src/cache/"
    )]
    New(New),
    /// List the cards
    #[command(after_help = "Examples:\n  swarmctl task list --json")]
    List(Format),
    /// Change a card's lineage or scope
    #[command(after_help = "Examples:\n  swarmctl task set login --under v2/beta/auth")]
    Set {
        /// The card's name or id
        name: String,
        /// Its lineage, from the top down
        #[arg(long, value_name = "A/B/C", required_unless_present = "scope")]
        under: Option<String>,
        /// The paths that its next delegations cover (repeatable)
        #[arg(long, value_name = "GLOB")]
        scope: Vec<String>,
    },
    /// Take a card off the board and withdraw its mail. Work on it is saved under refs
    #[command(after_help = "Examples:\n  swarmctl task cancel login")]
    Cancel {
        /// The card's name or id
        name: String,
    },
}

#[derive(clap::Args)]
pub(super) struct New {
    /// A short name, at most 80 characters
    name: String,
    /// What is wanted
    #[arg(long, conflicts_with = "file", allow_hyphen_values = true)]
    text: Option<String>,
    /// Read the text from a file, or from standard input for -
    #[arg(long)]
    file: Option<PathBuf>,
    /// Its lineage, from the top down
    #[arg(long, value_name = "A/B/C")]
    under: Option<String>,
    /// The paths that its delegations cover (repeatable) [default: everything]
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// 00 to 99; lower is claimed first
    #[arg(long, value_name = "NN", default_value = "50", value_parser = |text: &str| Priority::parse(text).ok_or("give 00 to 99"))]
    priority: Priority,
}

fn read_text(file: &Path) -> Result<String> {
    if file != "-" {
        return files::read_input(file, "Task", MAX_TEXT);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_TEXT + 1).read_to_end(&mut bytes).on("read", Path::new("standard input"))?;
    if bytes.len() as u64 > MAX_TEXT {
        return Err(Error::refused("the task's text is over the limit of 4 MiB")
            .hint("Commit the material, and name its file in --text."));
    }
    Ok(text::decode(&bytes))
}

impl Command {
    pub(super) fn run(self) -> Exit {
        match self {
            Self::New(new) => {
                let project = common::project()?;
                let text = new.file.as_deref().map(read_text).transpose()?.or(new.text).unwrap_or_default();
                let task = NewTask {
                    name: &new.name,
                    text: &text,
                    under: new.under.as_deref(),
                    scope: common::globs(new.scope)?,
                    priority: new.priority,
                };
                let task = new_task::create(&project, common::actor(&project, None)?, task, &out::note)?;
                common::done([format!(
                    "Created {} for {}.\nid: {}",
                    task.name(),
                    project.chain().first().name,
                    task.key().id
                )])
            }
            Self::List(format) => list(&common::project()?, &format),
            Self::Set { name, under, scope } => {
                let project = common::project()?;
                let task = set_task::set(
                    &project,
                    common::actor(&project, None)?,
                    &name,
                    under.as_deref(),
                    common::globs(scope)?,
                )?;
                common::done([format!("Updated {}.", task.name())])
            }
            Self::Cancel { name } => {
                common::done(cancel::cancel(&common::operators_project("task cancel")?, &name, &out::say)?)
            }
        }
    }
}

fn list(project: &Project, format: &Format) -> Exit {
    let views = tasks::of_board(project, &project.store.whole_board()?, usize::MAX)?;
    if format.json {
        out::json(&views);
    } else if views.is_empty() {
        out::say("No tasks yet. Make one: swarmctl task new NAME --text \"what you want\"");
    } else {
        let mut table = Table::new(&["TASK…", "LANE", "AGE", "LANDED", "LINEAGE…"]);
        for view in &views {
            let landed = if !view.is_finished {
                ""
            } else if view.landed {
                "yes"
            } else {
                "no"
            };
            let style = if view.landed {
                out::DIM
            } else if view.is_finished {
                out::GOOD
            } else {
                out::PLAIN
            };
            table.add(
                style,
                [
                    view.name.as_str(),
                    &view.lane,
                    &out::age(view.updated, project.now()),
                    landed,
                    &view.lineage.join("/"),
                ],
            );
        }
        table.print();
    }
    Ok(0)
}
