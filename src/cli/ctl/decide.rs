//! `approve`, `retry`, `skip`, `answer` and `say`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::reassign;
use crate::commands::{answer, approve, retry, say, skip};
use crate::error::Error;
use crate::model::ids::WorkerName;
use crate::text;
use crate::views::identity;

/// Release a held handoff, grant more tokens, or accept what an Attention item reports
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl approve login search\n  swarmctl approve 50_20260101T120000Z_000007")]
pub(super) struct Approve {
    /// An item's id, a unique prefix of one, or a task's name
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

impl Approve {
    /// One that fails keeps no other waiting.
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("approve")?;
        let mut code = 0;
        for id in &self.ids {
            match approve::approve(&project, id) {
                Ok(said) => out::say(&said),
                Err(error) => code = code.max(out::report(&error)),
            }
        }
        Ok(code)
    }
}

/// Send a held handoff back, requeue failed mail or a stranded card, or tell a stuck role to carry on
///
/// No branch moves. The role reads the comment from `ready_for_next`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  swarmctl retry 50_20260101T120000Z_000007 --comment \"Cover the empty case\"\n  swarmctl retry login --reassign"
)]
pub(super) struct Retry {
    /// An item's or a message's id, a unique prefix of one, or a task's name
    id: String,
    /// What the role should do differently
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    /// Take a claimed task from its worker, save that one's work, and queue the task for another. It needs task branches
    #[arg(long)]
    reassign: bool,
}

impl Retry {
    pub(super) fn run(self) -> Exit {
        let project = common::operators_project("retry")?;
        if self.reassign {
            return common::done(reassign::reassign(&project, &self.id, self.comment.as_deref(), &out::say)?);
        }
        common::done([retry::retry(&project, &self.id, self.comment.as_deref())?])
    }
}

/// Move a claimed or waiting message to failed/, or failed mail to withdrawn/
///
/// The worktree of a role that had claimed it is saved under a ref first.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl skip 50_20260101T120000Z_000007")]
pub(super) struct Skip {
    /// An item's or a message's id, a unique prefix of one, or a task's name
    id: String,
}

impl Skip {
    pub(super) fn run(self) -> Exit {
        common::done([skip::skip(&common::operators_project("skip")?, &self.id, &out::say)?])
    }
}

/// Answer an agent's question
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl answer clar-2026 \"Use UTC\"")]
pub(super) struct Answer {
    /// The question's id, a unique prefix of it, or the name of the task that it is about
    id: String,
    /// The answer
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}

impl Answer {
    pub(super) fn run(self) -> Exit {
        let request = answer::answer(&common::operators_project("answer")?, &self.id, &self.text.join(" "))?;
        common::done([format!(
            "Answered {}; {} reads it next.",
            request.id,
            request.worker.as_ref().map_or("the master", WorkerName::as_str)
        )])
    }
}

/// Write to the master, or to another role
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  swarmctl say \"Keep the old flag working\"\n  swarmctl say --to coder \"Use UTC\""
)]
pub(super) struct Say {
    /// Who gets it [default: the master]
    #[arg(long, value_name = "ROLE")]
    to: Option<String>,
    /// The message. Flags count only before it
    #[arg(required = true, allow_hyphen_values = true)]
    text: Vec<String>,
}

impl Say {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        if let [first, _, ..] = self.text.as_slice()
            && is_flag(first)
        {
            return Err(Error::refused(format!("unknown flag '{}', so nothing was sent", text::excerpt(first, 40)))
                .hint("Put the whole message in quotes: swarmctl say [--to ROLE] \"your message\""));
        }
        let to = self.to.map_or(Ok(project.team.master()), |name| project.worker(&name))?;
        let id = say::say(&project, identity::caller(&project)?, to, &self.text.join(" "))?;
        common::done([format!("Sent to {}. To read its reply: swarmctl show {id}", project.team.at_hand(to).name)])
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic) && !word.contains(' ')
}
