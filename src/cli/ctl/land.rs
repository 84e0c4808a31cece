//! `land` and `sync`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::ops::land;
use crate::text;

/// Merge finished work into the main checkout's branch. Nothing is pushed
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl land\n  swarmctl land login")]
pub(super) struct Land {
    /// One task [default: every finished one]
    task: Option<String>,
}

impl Land {
    pub(super) fn run(self) -> Exit {
        land::land(&common::operators_project("land")?, self.task.as_deref(), &out::say, &out::note).map(|()| 0)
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
        let commit = land::sync(&project, self.revision.as_deref())?;
        common::done([format!(
            "Queued {} for {}, ahead of other mail.",
            commit.short(),
            text::count(project.roster.seats().len(), "role")
        )])
    }
}
