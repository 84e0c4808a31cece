//! `task`: the board.

use std::io::Read;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use super::common::{self};
use super::review;
use super::task_list;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::new_task::{self, FromIssue, NewTask};
use crate::commands::set_task::Changes;
use crate::commands::start_task;
use crate::commands::{cancel, reopen, revert, set_task};
use crate::error::{Error, IoContext, Result};
use crate::format::landing;
use crate::model::ids::Priority;
use crate::store::files;
use crate::store::task_texts::MAX_TEXT;
use crate::text;
use crate::views::plan;

/// Make, list, review, change and drop tasks
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  swarmctl task new login --text \"Add a login page\"\n  swarmctl task list")]
pub(super) enum Command {
    /// Put a card on the board. Unless it is to wait, its text is queued for its first role
    #[command(
        after_help = "Examples:\n  swarmctl task new login --text \"Add a login page\"\n  swarmctl task new cache --file plan.md --under v2/beta/speed --scope src/cache/\n  swarmctl task new typo --route quick --text \"Fix the title\"\n  swarmctl task new logout --after login\n  swarmctl task new login-form --parent login\n  swarmctl task new --issue 12"
    )]
    New(New),
    /// List the cards
    #[command(after_help = "Examples:\n  swarmctl task list --tree\n  swarmctl task list --json")]
    List(task_list::List),
    /// Start a waiting card now, even if a task that it comes after has not landed
    #[command(after_help = "Examples:\n  swarmctl task start login")]
    Start {
        /// The card's name or id
        name: String,
    },
    /// Show one task: its text, state, commits by role, checks, overrides and comments
    #[command(after_help = "Examples:\n  swarmctl task show login")]
    Show(review::Show),
    /// Show what a task would change on the branch that it lands on
    #[command(after_help = "Examples:\n  swarmctl task diff login --stat\n  swarmctl task diff login --since-review")]
    Diff(review::Diff),
    /// Change a card's priority, text, title, lineage or scope, or what it comes after
    #[command(
        after_help = "Examples:\n  swarmctl task set login --priority 10\n  swarmctl task set login --under v2/beta/auth"
    )]
    Set(Set),
    /// Send a finished task that has not landed back as rework
    #[command(after_help = "Examples:\n  swarmctl task reopen login --comment \"Cover the empty case\"")]
    Reopen {
        /// The card's name or id
        name: String,
        /// What should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        comment: String,
        /// Who gets it [default: the fixer]
        #[arg(long, value_name = "ROLE")]
        to: Option<String>,
    },
    /// Undo a landed task with one commit, which goes through the landing queue or a pull request. It needs task branches
    #[command(after_help = "Examples:\n  swarmctl task revert login")]
    Revert {
        /// The card's name or id
        name: String,
    },
    /// Take a card that has not landed off the board, with its subtasks, and withdraw its mail. Work on it is saved under refs
    #[command(after_help = "Examples:\n  swarmctl task cancel login")]
    Cancel {
        /// The card's name or id
        name: String,
    },
}

#[derive(clap::Args)]
pub(super) struct New {
    /// A short name, at most 80 characters [default with --issue: its number and the start of its title]
    #[arg(required_unless_present = "issue")]
    name: Option<String>,
    /// Take the name and the text from this issue on GitHub, through `gh`. The task's pull request closes it
    #[arg(long, value_name = "N", conflicts_with_all = ["text", "file"], value_parser = issue_number)]
    issue: Option<u64>,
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
    /// 00 to 99; lower is claimed first [default: 50, or its parent's]
    #[arg(long, value_name = "NN", value_parser = priority)]
    priority: Option<Priority>,
    /// Send it through only the roles of this route of the settings [default: default_route]
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
    /// Let it wait until `swarmctl task start`
    #[arg(long)]
    park: bool,
    /// Let it wait until this task has landed, or with role branches is finished (repeatable)
    #[arg(long, value_name = "TASK")]
    after: Vec<String>,
    /// Make it a subtask of this task, whose route and lineage it has
    #[arg(long, value_name = "TASK", conflicts_with_all = ["route", "under"])]
    parent: Option<String>,
    /// With task branches: the subject of the commit that lands it [default: that of its first commit]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = landing::title)]
    title: Option<String>,
    /// Approve it in advance, so that it is not held for you
    #[arg(long)]
    approved: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub(super) struct Set {
    /// The card's name or id
    name: String,
    /// 00 to 99; its waiting mail is put in this order
    #[arg(long, value_name = "NN", group = "changes", value_parser = priority)]
    priority: Option<Priority>,
    /// What is wanted
    #[arg(long, group = "changes", conflicts_with = "file", allow_hyphen_values = true)]
    text: Option<String>,
    /// Read the text from a file, or from standard input for -
    #[arg(long, group = "changes")]
    file: Option<PathBuf>,
    /// With task branches: the subject of the commit that lands it
    #[arg(long, value_name = "TEXT", group = "changes", allow_hyphen_values = true, value_parser = landing::title)]
    title: Option<String>,
    /// Its lineage, from the top down
    #[arg(long, value_name = "A/B/C", group = "changes")]
    under: Option<String>,
    /// The paths that its next delegations cover (repeatable)
    #[arg(long, value_name = "GLOB", group = "changes")]
    scope: Vec<String>,
    /// The tasks that it waits for, in place of any before (repeatable). Nobody may have claimed it yet
    #[arg(long, value_name = "TASK", group = "changes")]
    after: Vec<String>,
}

fn priority(typed: &str) -> Result<Priority, &'static str> {
    Priority::parse(typed).ok_or("give 00 to 99")
}

fn issue_number(typed: &str) -> Result<u64, &'static str> {
    let number = typed.trim().trim_start_matches('#').parse::<NonZeroU64>();
    number.map(u64::from).map_err(|_| "give the issue's number, such as 12")
}

fn read_text(file: &Path) -> Result<String> {
    if file != "-" {
        return files::read_input(file, "Task", MAX_TEXT, &out::note);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_TEXT + 1).read_to_end(&mut bytes).on("read", Path::new("standard input"))?;
    if bytes.len() as u64 > MAX_TEXT {
        return Err(Error::refused("the task's text is over the limit of 4 MiB")
            .hint("Commit the material, and name its file in --text."));
    }
    Ok(text::decode_input(&bytes, "the task's text", &out::note))
}

impl New {
    fn run(self) -> Exit {
        let project = match self.issue {
            Some(_) => common::operators_project("task new --issue")?,
            None if self.approved => common::operators_project("task new --approved")?,
            None => common::project()?,
        };
        let (name, text, issue) = match self.issue {
            Some(number) => {
                let FromIssue { name, text, issue } = new_task::read_issue(&project, number, &out::note)?;
                (self.name.or(Some(name)), Some(text), Some(issue))
            }
            None => (self.name, self.file.as_deref().map(read_text).transpose()?.or(self.text), None),
        };
        let task = NewTask {
            name: &name.unwrap_or_default(),
            text: &text.unwrap_or_default(),
            issue,
            under: self.under.as_deref(),
            scope: common::globs(self.scope)?,
            priority: self.priority,
            title: self.title,
            is_approved: self.approved,
            route: self.route.as_deref(),
            parent: self.parent.as_deref(),
            after: &self.after,
            is_parked: self.park,
        };
        let task = new_task::create(&project, common::actor(&project, None)?, task, &out::note)?;
        common::done([format!(
            "Created {}{}.\nid: {}",
            task.name(),
            plan::describe_place(&project, &task)?,
            task.key().id
        )])
    }
}

impl Set {
    fn run(self) -> Exit {
        // What is wanted, and how soon, is the operator's to say.
        let is_operators = self.text.is_some() || self.file.is_some() || self.priority.is_some();
        let project = if is_operators { common::operators_project("task set")? } else { common::project()? };
        let text = self.file.as_deref().map(read_text).transpose()?.or(self.text);
        let changes = Changes {
            under: self.under.as_deref(),
            scope: common::globs(self.scope)?,
            priority: self.priority,
            title: self.title,
            text: text.as_deref(),
            after: &self.after,
        };
        let task = set_task::set(&project, common::actor(&project, None)?, &self.name, changes)?;
        let place = if self.after.is_empty() { String::new() } else { plan::describe_place(&project, &task)? };
        common::done([format!("Updated {}{place}.", task.name())])
    }
}

impl Command {
    pub(super) fn run(self) -> Exit {
        match self {
            Self::New(new) => new.run(),
            Self::List(list) => list.run(),
            Self::Start { name } => {
                common::done([start_task::start(&common::operators_project("task start")?, &name, &out::note)?])
            }
            Self::Show(show) => show.run(),
            Self::Diff(diff) => diff.run(),
            Self::Set(set) => set.run(),
            Self::Reopen { name, comment, to } => common::done([reopen::reopen(
                &common::operators_project("task reopen")?,
                &name,
                &comment,
                to.as_deref(),
                &out::say,
            )?]),
            Self::Revert { name } => {
                revert::revert(&common::operators_project("task revert")?, &name, &out::say).map(|()| 0)
            }
            Self::Cancel { name } => {
                common::done(cancel::cancel(&common::operators_project("task cancel")?, &name, &out::say)?)
            }
        }
    }
}
