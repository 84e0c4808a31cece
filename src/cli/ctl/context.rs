//! `context` and `prompt`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::model::team::Actor;
use crate::views::context;
use crate::views::identity;
use crate::views::prompts;

/// Print where a role stands: its place, permissions, tasks, delegations, anchors and last actions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl context\n  swarmctl context coder --json")]
pub(super) struct Context {
    /// The role [default: whoever acts here; for the operator, the master]
    role: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Context {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let worker = match common::actor(&project, self.role.as_deref())? {
            Actor::Worker(worker) => worker,
            Actor::Operator => project.team.some_local_worker(),
        };
        let context = context::Context::of(&project, worker)?;
        if self.format.json {
            out::json(&context);
        } else {
            out::say(context.render().trim_end());
        }
        Ok(0)
    }
}

/// Print a role's constitution and prompt, as the main checkout has them now
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl prompt\n  swarmctl prompt coder")]
pub(super) struct Prompt {
    /// Whose [default: the role of this worktree]
    role: Option<String>,
}

impl Prompt {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let worker = self.role.map_or_else(|| identity::worker(&project), |name| project.worker(&name))?;
        common::done([prompts::of(&project, &worker.role)?])
    }
}
