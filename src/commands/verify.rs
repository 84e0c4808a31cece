//! `swarmctl verify`: run checks now.

use crate::error::{Error, Result};
use crate::model::settings::{Check, Settings};
use crate::model::team::Actor;
use crate::ops::checks::{self, EarlierPass, Run};
use crate::ops::sink::Sink;
use crate::text;
use crate::views::project::Project;

/// Runs the named check, or all that the actor's send would run, or else all that there are.
pub(crate) fn verify(project: &Project, actor: Actor, name: Option<&str>, sink: Sink) -> Result<Vec<Run>> {
    let mut chosen = match (name, actor) {
        (Some(name), _) => vec![find(&project.settings, name)?],
        (None, Actor::Worker(worker)) => project.settings.checks_for(&worker.role),
        (None, Actor::Operator) => Vec::new(),
    };
    if chosen.is_empty() {
        chosen.extend(&project.settings.checks);
    }
    checks::run(project, actor, &chosen, EarlierPass::Ignore, sink)
}

fn find<'s>(settings: &'s Settings, name: &str) -> Result<&'s Check> {
    settings.check(name).ok_or_else(|| {
        let nearest = text::suggest(name, settings.checks.iter().map(Check::name));
        Error::failed(format!("Unknown check '{}'{nearest}", text::excerpt(name, 60)))
            .hint("`swarmctl verify` runs every [[check]] of .swarmforge/config.toml that applies.")
    })
}
