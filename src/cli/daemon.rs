//! `handoffd`.

use std::path::PathBuf;

use super::exit::Exit;
use super::out;
use crate::daemon;
use crate::store::files;
use crate::views::project::Project;

/// Deliver mail as it is queued, wake the agents and watch for stalls. `swarmctl up` starts this
#[derive(clap::Parser)]
#[command(name = "handoffd", version, after_help = "Examples:\n  handoffd\n  handoffd --once")]
pub(super) struct Args {
    /// Make one round, and exit
    #[arg(long)]
    once: bool,
    /// The project's main checkout [default: the project around the current directory]
    root: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Exit {
    let project = args.root.map_or_else(Project::here, |root| Project::around(&files::canonical(&root)))?;
    if args.once {
        for line in daemon::once(&project)? {
            out::say(&line);
        }
    } else if !daemon::run(project)? {
        out::note("handoffd is already running in this project, and one is enough. `swarmctl down` stops it.");
    }
    Ok(0)
}
