//! `pack_dashboard_request`.

use std::path::{Path, PathBuf};

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::error::Result;
use crate::ops::{requests, send};
use crate::store::files;
use crate::store::requests::Topic;
use crate::text::{self, MIB};
use crate::views::{Project, identity};

/// Ask the operator a question, or reply to the operator's chat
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
    /// Reply to a chat message with the text in a file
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
    files::read_input(&identity::role(project).map_or(file.to_owned(), |seat| send::locate(seat, file)), what, MIB)
}

pub(crate) fn run(args: Args) -> Exit {
    let project = args.root.map_or_else(common::project, |root| Project::around(&files::canonical(&root)))?;
    match args.command {
        Command::Clarify { file } => {
            out::say(&requests::ask(&project, identity::role(&project)?, &read(&project, &file, "Question")?)?);
            out::note(
                "NOTICE: the operator has your question. End your turn; when you are woken, ready_for_next.sh prints the answer.",
            );
        }
        Command::Answer { id, file } => {
            requests::reply(&project, &id, &read(&project, &file, "Answer")?)?;
            out::say(&format!("ANSWERED: {id}"));
        }
        Command::Create { body } => out::say(&requests::say(&project, &body)?),
        Command::List => {
            for request in
                [project.store.requests(Topic::Chat, false)?, project.store.requests(Topic::Chat, true)?].concat()
            {
                out::say(&format!("{}\t{}\t{}", request.id, request.status(), text::one_line(&request.text)));
            }
        }
    }
    Ok(0)
}
