//! `swarmctl`. Each command has its arguments, whose comments are its help, and one short function.

mod allow;
mod anchor;
mod check;
mod checkpoint;
mod common;
mod context;
mod dashboard;
mod decide;
mod delegation;
mod doctor;
mod evidence;
mod help;
mod hosts;
mod init;
mod land;
mod log;
mod manual;
mod prune;
mod queue;
mod review;
mod session;
mod status;
mod swarm;
mod task;
mod task_list;
mod usage;

use clap::{CommandFactory, FromArgMatches, Parser};

use super::exit::Exit;
use super::{demo, out};

/// Set up, start, inspect and steer a swarm of coding agents
#[derive(Parser)]
#[command(
    name = "swarmctl",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  swarmctl demo --pack team                    see a whole swarm at work
  swarmctl init --pack team                    set one up in this repository
  swarmctl task new login --text \"Add login\"   give it work
  swarmctl status                              who is stuck, why, and what to type
  swarmctl help land                           more on one command"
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
    Join(hosts::Join),
    Leave(hosts::Leave),
    Status(status::Status),
    Attention(status::Attention),
    #[command(subcommand)]
    Task(task::Command),
    Dashboard(dashboard::Dashboard),
    Queue(queue::Queue),
    Show(queue::Show),
    Log(log::Log),
    Usage(usage::Usage),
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
    Prompt(context::Prompt),
    #[command(subcommand)]
    Anchor(anchor::Command),
    #[command(subcommand)]
    Checkpoint(checkpoint::Command),
    Prune(prune::Prune),
    Doctor(doctor::Doctor),
    Uninstall(init::Uninstall),
    Demo(demo::Demo),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Command {
    /// The others change or show what only the hub has. A new command is one of those until it is named here.
    fn works_on_a_host(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Up(_)
                | Attach(_)
                | Restart(_)
                | Down(_)
                | Join(_)
                | Leave(_)
                | Status(_)
                | Attention(_)
                | Queue(_)
                | Show(_)
                | Log(_)
                | Check(_)
                | Verify(_)
                | Context(_)
                | Prompt(_)
                | Anchor(anchor::Command::List(_))
                | Checkpoint(_)
                | Prune(_)
                | Doctor(_)
                | Uninstall(_)
                | Demo(_)
                | Completions(_)
                | Man(_)
        )
    }
}

/// `programs` gives the help of every program, for the man pages.
pub(super) fn main(programs: fn() -> Vec<clap::Command>) -> Exit {
    let parsed = help::grouped(Args::command()).try_get_matches().and_then(|matches| Args::from_arg_matches(&matches));
    let command = match parsed {
        Ok(args) => args.command,
        Err(error) => return Ok(out::usage(&error, 2)),
    };
    if !command.works_on_a_host() {
        common::refuse_on_host()?;
    }
    match command {
        Command::Init(args) => args.run(),
        Command::Up(args) => args.run(),
        Command::Attach(args) => args.run(),
        Command::Restart(args) => args.run(),
        Command::Down(args) => args.run(),
        Command::Join(args) => args.run(),
        Command::Leave(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Attention(args) => args.run(),
        Command::Task(args) => args.run(),
        Command::Dashboard(args) => args.run(),
        Command::Queue(args) => args.run(),
        Command::Show(args) => args.run(),
        Command::Log(args) => args.run(),
        Command::Usage(args) => args.run(),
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
        Command::Prompt(args) => args.run(),
        Command::Anchor(args) => args.run(),
        Command::Checkpoint(args) => args.run(),
        Command::Prune(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Uninstall(args) => args.run(),
        Command::Demo(args) => args.run(),
        Command::Completions(args) => args.run(Args::command()),
        Command::Man(args) => args.run(Args::command(), programs()),
    }
}
