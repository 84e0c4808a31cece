//! `recall` and `hotfix`.

use std::path::PathBuf;

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::hotfix;
use crate::commands::recall::{self, IfBegun};

/// Take a delegated task back. The delegates' work is saved under refs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl recall login\n  swarmctl recall login --force")]
pub(super) struct Recall {
    /// The task's name or id
    task: String,
    /// Recall it although work has begun
    #[arg(long)]
    force: bool,
}

impl Recall {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let if_begun = if self.force { IfBegun::Recall } else { IfBegun::Refuse };
        common::done(recall::recall(&project, common::actor(&project, None)?, &self.task, if_begun, &out::say)?)
    }
}

/// Let an orchestrator commit delegated files once, and raise Attention
///
/// A role may do this only while the delegate is stalled or dead.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl hotfix --reason \"production is down\" src/server.rs")]
pub(super) struct Hotfix {
    /// Why it cannot wait
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = common::words)]
    reason: String,
    /// The files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Hotfix {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let (worker, paths) = hotfix::hotfix(&project, common::actor(&project, None)?, &self.paths, &self.reason)?;
        common::done([format!(
            "{} may change {} in its next commit of them. The operator is told.",
            worker.name,
            paths.join(", ")
        )])
    }
}
