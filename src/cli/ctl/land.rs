//! `land` and `sync`.

use super::common;
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::land::order::Order;
use crate::commands::{land, sync};
use crate::model::landing::UnwantedCommits;
use crate::views::revision::Reviewed;

/// Land finished tasks, or open their pull requests
///
/// With task branches, each task becomes one commit on the trunk, and the trunk moves only to what has passed the checks. A task that conflicts or fails goes back to the team. It exits 0 only if all that was asked for has landed.
///
/// With `method = "pr"` under `[land]`, it tests and pushes each task, opens its pull request, and asks how the open ones stand. It exits 0 once each is open or merged. A closed one is taken up again only for a task that is named. With any other method nothing is pushed.
///
/// With role branches, it merges into the main checkout's branch. It names every other task whose work a commit brings along, and refuses one that brings cancelled work.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl land\n  swarmctl land login search --dry-run")]
pub(super) struct Land {
    /// The tasks [default: every finished one]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Say what would land and what would conflict. It runs no check, and lands nothing
    #[arg(long)]
    dry_run: bool,
    /// Land it even if it brings along a cancelled task's changes (role branches), or commits that the remote lacks or has dropped (pull requests). No push is ever forced
    #[arg(long)]
    force: bool,
}

impl Land {
    pub(super) fn run(self) -> Exit {
        let unwanted = if self.force { UnwantedCommits::Land } else { UnwantedCommits::Refuse };
        let order = Order { names: &self.tasks, reviewed: &Reviewed::new(), unwanted, is_dry_run: self.dry_run };
        land::land(&common::operators_project("land")?, &order, &out::say, &out::note).map(|()| 0)
    }
}

/// Give every role a commit to merge, such as your own changes
///
/// With task branches, each unfinished task merges it at its next claim.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl sync\n  git fetch && swarmctl sync origin/main")]
pub(super) struct Sync {
    /// A branch, tag or commit [default: the trunk, or with role branches the main checkout's HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
}

impl Sync {
    pub(super) fn run(self) -> Exit {
        // What comes as mail is never a role's own change, so a role could otherwise clear its own commits.
        let project = common::operators_project("sync")?;
        common::done([sync::sync(&project, self.revision.as_deref())?])
    }
}
