//! `swarmctl`. Each command has its arguments, whose comments are its help, and one short function.

mod allow;
mod anchor;
mod check;
mod checkpoint;
mod context;
mod dashboard;
mod decide;
mod delegation;
mod doctor;
mod init;
mod land;
mod log;
mod manual;
mod queue;
mod session;
mod status;
mod swarm;
mod task;

use clap::Parser;

use super::{Exit, demo, out};
use crate::error::{Error, Result};
use crate::facts::{Project, identity};
use crate::protocol::globs::Globs;
use crate::protocol::names::OPERATOR;
use crate::protocol::roster::Seat;

/// Set up, start, inspect and steer a swarm of coding agents
#[derive(Parser)]
#[command(
    name = "swarmctl",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  swarmctl demo                              see a whole swarm at work
  swarmctl init --pack two                   set one up in this repository
  swarmctl task new login --text \"Add login\"  give it work
  swarmctl status                            who is stuck, why, and what to type"
)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Init),
    Up(swarm::Up),
    Attach(swarm::Attach),
    Restart(swarm::Restart),
    Down(swarm::Down),
    Status(status::Status),
    Attention(status::Attention),
    #[command(subcommand)]
    Task(task::Command),
    Dashboard(dashboard::Dashboard),
    Queue(queue::Queue),
    Show(queue::Show),
    Log(log::Log),
    Approve(decide::Approve),
    Retry(decide::Retry),
    Skip(decide::Skip),
    Answer(decide::Answer),
    Say(decide::Say),
    Land(land::Land),
    Sync(land::Sync),
    Pause(session::Pause),
    Resume(session::Resume),
    Confirm(session::Confirm),
    Check(check::Check),
    Verify(check::Verify),
    Allow(allow::Allow),
    Recall(delegation::Recall),
    Hotfix(delegation::Hotfix),
    Context(context::Context),
    #[command(subcommand)]
    Anchor(anchor::Command),
    #[command(subcommand)]
    Checkpoint(checkpoint::Command),
    Doctor(doctor::Doctor),
    Uninstall(init::Uninstall),
    Demo(demo::Demo),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// The flag of every command that reads.
#[derive(clap::Args)]
struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn main() -> Exit {
    let command = match Args::try_parse() {
        Ok(args) => args.command,
        Err(error) => return Ok(out::usage(&error, 2)),
    };
    match command {
        Command::Init(args) => args.run(),
        Command::Up(args) => args.run(),
        Command::Attach(args) => args.run(),
        Command::Restart(args) => args.run(),
        Command::Down(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Attention(args) => args.run(),
        Command::Task(args) => args.run(),
        Command::Dashboard(args) => args.run(),
        Command::Queue(args) => args.run(),
        Command::Show(args) => args.run(),
        Command::Log(args) => args.run(),
        Command::Approve(args) => args.run(),
        Command::Retry(args) => args.run(),
        Command::Skip(args) => args.run(),
        Command::Answer(args) => args.run(),
        Command::Say(args) => args.run(),
        Command::Land(args) => args.run(),
        Command::Sync(args) => args.run(),
        Command::Pause(args) => args.run(),
        Command::Resume(args) => args.run(),
        Command::Confirm(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Allow(args) => args.run(),
        Command::Recall(args) => args.run(),
        Command::Hotfix(args) => args.run(),
        Command::Context(args) => args.run(),
        Command::Anchor(args) => args.run(),
        Command::Checkpoint(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Uninstall(args) => args.run(),
        Command::Demo(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Man(args) => args.run(),
    }
}

/// The project around the current directory. Whatever is wrong with its roster or settings is said first.
fn project() -> Result<Project> {
    let project = Project::here()?;
    warn(&project);
    if let Some(fault) = &project.fault {
        out::note(&format!("warning: {}. The last valid copy is in use.", fault.message));
    }
    Ok(project)
}

fn warn(project: &Project) {
    project.roster.warnings.iter().for_each(|warning| out::note(&format!("warning: roles.tsv, {warning}")));
}

/// For a command that is the operator's alone.
fn operators_project(command: &str) -> Result<Project> {
    identity::require_operator(command)?;
    project()
}

/// The role that is named, or else whoever acts here. `None` is the operator.
fn actor<'p>(project: &'p Project, named: Option<&str>) -> Result<Option<&'p Seat>> {
    named.map_or_else(|| identity::actor(project, &Project::current_dir()?), |name| project.seat(name).map(Some))
}

fn actor_name(project: &Project) -> Result<&str> {
    Ok(actor(project, None)?.map_or(OPERATOR, |seat| seat.role.as_str()))
}

fn globs(patterns: Vec<String>) -> Result<Globs> {
    Globs::try_from(patterns).map_err(|fault| {
        Error::refused(fault).hint("Write it as in .gitignore, such as src/ or '*.md', and run the command again.")
    })
}

/// For arguments that must say something.
fn words(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give some words") } else { Ok(text.to_owned()) }
}

/// Prints what a use case reported.
fn done<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> Exit {
    lines.into_iter().for_each(|line| out::say(line.as_ref()));
    Ok(0)
}
