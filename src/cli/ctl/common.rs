//! What the commands of `swarmctl` share: finding the project and who acts, and common arguments.

use std::time::Duration;

use crate::cli::exit::Exit;
use crate::cli::out;
use crate::error::{Error, Result, tolerate};
use crate::model::globs::Globs;
use crate::model::team::Actor;
use crate::store::disk::Store;
use crate::views::hosts;
use crate::views::identity;
use crate::views::project::{self, Project};
use crate::{text, time};

/// The flag of every command that reads.
#[derive(clap::Args)]
pub(super) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

/// The project around the current directory. Whatever is wrong with its roster or settings is said first.
pub(super) fn project() -> Result<Project> {
    let project = Project::here()?;
    warn(&project);
    if let Some(fault) = &project.fault {
        out::note(&format!("warning: {}. The last valid copy is in use.", fault.message()));
    }
    Ok(project)
}

pub(super) fn warn(project: &Project) {
    if let Some(deleted) = project.deleted_settings() {
        out::note(&format!("warning: {deleted}."));
    }
    if let Some(advice) = hosts::may_join(project) {
        out::note(&format!("NOTICE: this clone is not set up. {advice}"));
    }
    for warning in &project.roster_warnings {
        out::note(&format!("warning: roles.tsv, {warning}"));
    }
}

/// For a command that is the operator's alone.
pub(super) fn operators_project(command: &str) -> Result<Project> {
    identity::require_operator(command)?;
    project()
}

/// For a command that only the hub may run. Whatever else is wrong here, the command itself says.
pub(super) fn refuse_on_host() -> Result<()> {
    let root = tolerate(Project::current_dir(), "find the project").and_then(|dir| Project::root_around(&dir));
    let Some(membership) = root.map(|root| Store::at(&root).membership()).transpose()?.flatten() else { return Ok(()) };
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let is_group = words.first().is_some_and(|first| ["task", "anchor"].contains(&first.as_str()));
    let command = text::join(words.iter().take(1 + usize::from(is_group)), " ");
    Err(project::only_at_hub(&membership, &format!("swarmctl {command}")))
}

/// The role that is named, or else whoever acts here.
pub(super) fn actor<'p>(project: &'p Project, named: Option<&str>) -> Result<Actor<'p>> {
    match named {
        Some(name) => Ok(Actor::Worker(project.team.at_hand(project.worker(name)?).require_here()?)),
        None => identity::actor(project, &Project::current_dir()?),
    }
}

pub(super) fn globs(patterns: Vec<String>) -> Result<Globs> {
    Globs::try_from(patterns).map_err(|fault| {
        Error::refused(fault).hint("Write it as in .gitignore, such as src/ or '*.md', and run the command again.")
    })
}

pub(super) fn duration(typed: &str) -> Result<Duration, &'static str> {
    time::parse_duration(typed).ok_or("give a length of time, such as 30m, 12h or 7d")
}

/// For arguments that must say something.
pub(super) fn words(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give some words") } else { Ok(text.to_owned()) }
}

/// Prints what a command reported.
pub(super) fn done<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> Exit {
    for line in lines {
        out::say(line.as_ref());
    }
    Ok(0)
}
