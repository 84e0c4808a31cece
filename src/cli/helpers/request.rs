//! `pack_dashboard_request`.

use std::path::{Path, PathBuf};

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::{ask, reply, say};
use crate::error::Result;
use crate::model::ids::WorkerName;
use crate::model::request::Topic;
use crate::ops::workspace;
use crate::store::files;
use crate::text::{self, MIB};
use crate::views::identity;
use crate::views::project::Project;

/// Ask a question, or reply to the operator's chat or a delegate's question
#[derive(clap::Parser)]
#[command(
    name = "pack_dashboard_request",
    version,
    after_help = "\
Examples:
  pack_dashboard_request.sh clarify ./tmp/question.txt
  pack_dashboard_request.sh answer req-20260101T120000000000Z ./tmp/reply.txt"
)]
pub(crate) struct Args {
    /// The project's main checkout
    #[arg(long, global = true, value_name = "DIR")]
    root: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Ask the question in a file, and print its id. `ready_for_next` brings the answer
    Clarify {
        /// The question
        file: PathBuf,
    },
    /// Reply to a chat message or a question with the text in a file
    Answer {
        /// The message's id
        id: String,
        /// The reply
        file: PathBuf,
    },
    /// Write a chat message to the master, and print its id
    Create {
        /// The message
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        body: String,
    },
    /// List the chat: id, status and text, the pending ones first
    List,
}

fn read(project: &Project, file: &Path, what: &str) -> Result<String> {
    files::read_input(
        &identity::worker(project).map_or(file.to_owned(), |worker| workspace::locate(&worker.workspace, file)),
        what,
        MIB,
        &out::note,
    )
}

pub(crate) fn run(args: Args) -> Exit {
    let project = args.root.map_or_else(common::project, |root| Project::around(&files::canonical(&root)))?;
    match args.command {
        Command::Clarify { file } => {
            let question = ask::ask(&project, identity::worker(&project)?, &read(&project, &file, "Question")?)?;
            out::say(&question.id);
            let whom = question.to.as_ref().map_or("the operator", WorkerName::as_str);
            out::note(&format!(
                "NOTICE: {whom} has your question. End your turn; when you are woken, ready_for_next.sh prints the answer."
            ));
        }
        Command::Answer { id, file } => {
            reply::reply(&project, identity::caller(&project)?, &id, &read(&project, &file, "Answer")?)?;
            out::say(&format!("ANSWERED: {id}"));
        }
        Command::Create { body } => {
            out::say(&say::say(&project, identity::caller(&project)?, project.team.master(), &body)?);
        }
        Command::List => {
            for request in project.store.all_requests(Topic::Chat)? {
                out::say(&format!("{}\t{}\t{}", request.id, request.status(), text::one_line(&request.text)));
            }
        }
    }
    Ok(0)
}
