//! `handoffd`.

use std::path::PathBuf;

use super::{Exit, out};
use crate::facts::Project;
use crate::store::files;
use crate::workflow::deliver::{self, Courier};

/// Deliver the mail that is queued
#[derive(clap::Parser)]
#[command(name = "handoffd", version, after_help = "Examples:\n  handoffd --once")]
pub(super) struct Args {
    /// Make one delivery pass, and exit
    #[arg(long, required = true)]
    once: bool,
    /// The project's main checkout [default: the project around the current directory]
    root: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Exit {
    let project = args.root.map_or_else(Project::here, |root| Project::around(&files::canonical(&root)))?;
    let report = deliver::pass(&project, Courier::Daemon)?;
    report.delivered.iter().for_each(|(name, role)| out::say(&format!("delivered {name} to {role}")));
    report.held.iter().for_each(|name| out::say(&format!("held {name}")));
    report.failed.iter().for_each(|(name, why)| out::say(&format!("failed {name}: {why}")));
    Ok(0)
}
