//! `anchor`.

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::ops::anchors;
use crate::store::state::Weight;

/// Keep project-wide facts that must outlive an agent's compaction
#[derive(clap::Subcommand)]
#[command(
    after_help = "Examples:\n  swarmctl anchor add --priority critical \"Never change the public API\"\n  swarmctl anchor list"
)]
pub(super) enum Command {
    /// Add a fact
    #[command(after_help = "Examples:\n  swarmctl anchor add --priority high \"Times are UTC\"")]
    Add {
        /// Critical ones go into every context and delegation, high ones into every context
        #[arg(long, default_value = "normal", value_parser = Weight::ALL.map(Weight::name))]
        priority: String,
        /// The fact
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// List the facts, the weightiest first
    #[command(after_help = "Examples:\n  swarmctl anchor list --json")]
    List(Format),
    /// Remove a fact
    #[command(after_help = "Examples:\n  swarmctl anchor remove anchor-3")]
    Remove {
        /// Its id, or a unique prefix
        id: String,
    },
}

impl Command {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        match self {
            Self::Add { priority, text } => {
                let priority =
                    Weight::ALL.into_iter().find(|weight| weight.name() == priority).unwrap_or(Weight::Normal);
                out::say(&format!(
                    "Added {}",
                    anchors::add(&project, common::actor_name(&project)?, priority, &text)?.id
                ));
            }
            Self::Remove { id } => {
                out::say(&format!("Removed {}", anchors::remove(&project, common::actor_name(&project)?, &id)?.id))
            }
            Self::List(format) => {
                let mut anchors = project.store.state()?.anchors;
                anchors.sort_by_key(|anchor| anchor.priority);
                match (format.json, anchors.is_empty()) {
                    (true, _) => out::json(&anchors),
                    (false, true) => out::say("No anchors. Add one: swarmctl anchor add --priority high \"a fact\""),
                    (false, false) => anchors.iter().for_each(|a| {
                        out::wrapped(out::PLAIN, 0, 2, &format!("{} [{}] {}", a.id, a.priority.name(), a.text))
                    }),
                }
            }
        }
        Ok(0)
    }
}
