//! `anchor`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::anchor;
use crate::model::notice::Weight;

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
        #[arg(long, default_value = "normal", value_parser = PossibleValuesParser::new(Weight::VARIANTS).try_map(|name| name.parse::<Weight>()))]
        priority: Weight,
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
                out::say(&format!(
                    "Added {}",
                    anchor::add(&project, common::actor(&project, None)?, priority, &text)?.id
                ));
            }
            Self::Remove { id } => {
                out::say(&format!("Removed {}", anchor::remove(&project, common::actor(&project, None)?, &id)?.id));
            }
            Self::List(format) => {
                let mut anchors = project.store.read_state()?.anchors;
                anchors.sort_by_key(|anchor| anchor.priority);
                match (format.json, anchors.is_empty()) {
                    (true, _) => out::json(&anchors),
                    (false, true) => out::say("No anchors. Add one: swarmctl anchor add --priority high \"a fact\""),
                    (false, false) => {
                        for a in &anchors {
                            out::wrapped(out::PLAIN, 0, 2, &format!("{} [{}] {}", a.id, a.priority, a.text));
                        }
                    }
                }
            }
        }
        Ok(0)
    }
}
