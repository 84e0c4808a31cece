//! `land` and `sync`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::land::{self, CancelledWork};
use crate::commands::sync;
use crate::text;

/// Merge finished work into the main checkout's branch. Nothing is pushed
///
/// It names every other task whose work a commit brings along, and refuses one that brings cancelled work.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl land\n  swarmctl land login")]
pub(super) struct Land {
    /// One task [default: every finished one]
    task: Option<String>,
    /// Land it even if it brings a cancelled task's changes along
    #[arg(long)]
    force: bool,
}

impl Land {
    pub(super) fn run(self) -> Exit {
        let cancelled = if self.force { CancelledWork::Land } else { CancelledWork::Refuse };
        land::land(&common::operators_project("land")?, self.task.as_deref(), cancelled, &out::say, &out::note)
            .map(|()| 0)
    }
}

/// Give every role a commit to merge, such as your own changes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl sync\n  git fetch && swarmctl sync origin/main")]
pub(super) struct Sync {
    /// A branch, tag or commit [default: the main checkout's HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
}

impl Sync {
    pub(super) fn run(self) -> Exit {
        // What comes as mail is never a role's own change, so a role could otherwise clear its own commits.
        let project = common::operators_project("sync")?;
        let commit = sync::sync(&project, self.revision.as_deref())?;
        common::done([format!(
            "Queued {} for {}, ahead of other mail.",
            commit.short(),
            text::count(project.team.workers().len(), "role")
        )])
    }
}
