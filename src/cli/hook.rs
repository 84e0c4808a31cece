//! `swarm_hook`: telling git's calls from the others.

use std::ffi::OsString;

use clap::Parser;

use super::{Exit, git_hook, out};
use crate::error::Error;

/// Enforce the swarm's rules from a hook. The shims that `swarmctl init` installs call this
#[derive(Parser)]
#[command(name = "swarm_hook", version, after_help = "Examples:\n  swarm_hook prepare-commit-msg .git/COMMIT_EDITMSG")]
pub(super) struct Args {
    /// Do not run the user's own git hook of that name afterwards
    #[arg(long)]
    no_forward: bool,
    /// The name of a git hook, such as pre-commit
    hook: String,
    /// What git passes to that hook
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub(super) fn main() -> Exit {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => return Ok(out::usage(&error, 1)),
    };
    if !git_hook::is_known(&args.hook) {
        return Err(Error::failed(format!("'{}' is not a hook", args.hook)).hint("See `swarm_hook --help`."));
    }
    git_hook::run(&args.hook, &args.args, !args.no_forward)
}
