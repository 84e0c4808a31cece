//! `swarm_hook`: telling git's calls from the others.

use std::ffi::OsString;

use clap::Parser;

use super::exit::Exit;
use super::git_hook::{self, UsersHook};
use super::{client_hook, out};
use crate::error::Error;

/// Enforce the swarm's rules from a hook. Git's hooks and the agent clients call this
#[derive(Parser)]
#[command(
    name = "swarm_hook",
    version,
    after_help = "Examples:\n  swarm_hook prepare-commit-msg .git/COMMIT_EDITMSG\n  swarm_hook claude --role coder < payload.json"
)]
pub(super) struct Args {
    /// Do not run the user's own git hook of that name afterwards
    #[arg(long)]
    no_forward: bool,
    /// The name of a git hook, such as pre-commit; or a client whose payload is read from stdin: claude, codex, gemini,
    /// copilot, grok or opencode
    hook: String,
    /// What git passes to that hook. For a client: --role ROLE, if not SWARMFORGE_ROLE or the role of the worktree
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub(super) fn main() -> Exit {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => return Ok(out::usage(&error, 1)),
    };
    if let Ok(client) = args.hook.parse() {
        return client_hook::run(client, &args.args);
    }
    if !git_hook::is_known(&args.hook) {
        return Err(Error::failed(format!("'{}' is not a hook", args.hook)).hint("See `swarm_hook --help`."));
    }
    git_hook::run(&args.hook, &args.args, if args.no_forward { UsersHook::Skip } else { UsersHook::Run })
}
