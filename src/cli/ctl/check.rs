//! `check` and `verify`.

use std::path::PathBuf;

use super::common::{self, Format};
use crate::cli::exit::Exit;
use crate::cli::out;
use crate::commands::verify;
use crate::error::Error;
use crate::model::team::Actor;
use crate::ops::edit::{self, Intent};
use crate::text;

/// Ask whether files may be edited. Exits 2, with the remedies, if a rule blocks it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl check src/main.rs\n  swarmctl check --role coordinator src/")]
pub(super) struct Check {
    /// The files; they need not exist
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Ask for this role [default: whoever acts here]
    #[arg(long)]
    role: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Check {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let actor = common::actor(&project, self.role.as_deref())?;
        let count = self.paths.len();
        let result = edit::check(&project, actor, &Intent { paths: self.paths, ..Intent::default() }, &out::note);
        if self.format.json {
            out::json(
                &serde_json::json!({ "allowed": result.is_ok(), "reason": result.as_ref().err().map(Error::message) }),
            );
        } else if result.is_ok() {
            out::say(&format!(
                "OK: {} may edit {}.",
                if actor == Actor::Operator { "the operator" } else { actor.name() },
                text::count(count, "path")
            ));
        }
        result.map(|()| 0)
    }
}

/// Run the checks of the settings here. A send reuses a pass on the same files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  swarmctl verify\n  swarmctl verify tests")]
pub(super) struct Verify {
    /// One check [default: all that apply]
    name: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Verify {
    pub(super) fn run(self) -> Exit {
        let project = common::project()?;
        let runs = verify::verify(&project, common::actor(&project, None)?, self.name.as_deref(), &out::note)?;
        if self.format.json {
            out::json(&runs);
        } else if runs.is_empty() {
            out::say("No checks are set. Add a [[check]] to .swarmforge/config.toml.");
        } else {
            for run in &runs {
                out::styled(if run.passed { out::GOOD } else { out::BAD }, &run.summary());
                let tail = if run.passed { String::new() } else { run.tail()? };
                if !tail.is_empty() {
                    out::say(&tail);
                }
            }
        }
        Ok(u8::from(runs.iter().any(|run| !run.passed)))
    }
}
