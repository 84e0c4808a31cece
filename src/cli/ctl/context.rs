//! `context`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::model::team::Actor;
use crate::views::context;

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
            Actor::Operator => project.team.master(),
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
