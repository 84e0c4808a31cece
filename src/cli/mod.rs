//! Arguments in, text out. Each program's entry point is here, and one place turns an error into an exit code.

mod client_hook;
mod ctl;
mod daemon;
mod demo;
mod exit;
mod git_hook;
mod helpers;
mod hook;
mod out;
mod table;

use std::process::ExitCode;

use clap::CommandFactory;

use crate::exec;
use crate::store::waiting;
use exit::Exit;

fn run(program: impl FnOnce() -> Exit) -> ExitCode {
    exec::start_trace();
    waiting::report_to(out::note);
    std::panic::set_hook(Box::new(|panic| {
        out::note(&format!("error: a fault in swarm-handoff stopped this command: {panic}"));
        out::note(
            "Next: run it again; every change is made whole or not at all. If it persists, run `swarmctl doctor` and report it.",
        );
    }));
    let code = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(program)) {
        Ok(Ok(code)) => code,
        Ok(Err(error)) => out::report(&error),
        Err(_) => 1,
    };
    exec::end_children();
    ExitCode::from(if code == 0 && out::has_failed() { 1 } else { code })
}

/// Parses a program's arguments and runs it. A usage error exits 1, since 2 tells an agent that it was refused.
fn run_with<A: clap::Parser>(program: impl FnOnce(A) -> Exit) -> ExitCode {
    run(|| A::try_parse().map_or_else(|error| Ok(out::usage(&error, 1)), program))
}

/// Validates, audits and queues a handoff.
pub fn swarm_handoff() -> ExitCode {
    run(helpers::send::main)
}

/// Claims or resumes work, merges it and prints it.
pub fn ready_for_next() -> ExitCode {
    run_with(helpers::ready::run)
}

/// Merges one commit.
pub fn merge_and_process() -> ExitCode {
    run_with(helpers::merge::run)
}

/// Finishes the current work.
pub fn done_with_current() -> ExitCode {
    run_with(helpers::done::run)
}

/// Asks the operator, or replies to the operator.
pub fn pack_dashboard_request() -> ExitCode {
    run_with(helpers::request::run)
}

/// Enforces the rules for git and for agent clients.
pub fn swarm_hook() -> ExitCode {
    run(hook::main)
}

/// Delivers mail, wakes agents and watches for stalls.
pub fn handoffd() -> ExitCode {
    run_with(daemon::run)
}

/// The operator's command line.
pub fn swarmctl() -> ExitCode {
    run(|| ctl::main(programs))
}

/// Every program's help, for man pages and the command reference.
fn programs() -> Vec<clap::Command> {
    vec![
        helpers::send::Args::command(),
        helpers::ready::Args::command(),
        helpers::merge::Args::command(),
        helpers::done::Args::command(),
        helpers::request::Args::command(),
        hook::Args::command(),
        daemon::Args::command(),
        ctl::Args::command(),
    ]
}
