//! `swarm_hook CLIENT`. To most clients, exit 2 denies a tool but means "go on" at the end of a turn, and exit 1 is a
//! warning. So a fault exits 2 only when the payload is known to be about a tool.

use std::ffi::OsString;
use std::io::Read;

use super::exit::Exit;
use super::out;
use crate::agents::hook::{self, HookEvent, Malformed, Payload};
use crate::commands::client_hook;
use crate::error::{Cause, Error, Result};
use crate::model::profile::Hooks;
use crate::text::MIB;

const LIMIT: u64 = 64 * MIB;

#[derive(clap::Parser)]
#[command(name = "swarm_hook claude|codex|gemini|copilot|grok|opencode", no_binary_name = true)]
struct Args {
    /// Judge as this role [default: SWARMFORGE_ROLE, else the role of the worktree]
    #[arg(long)]
    role: Option<String>,
}

pub(super) fn run(client: Hooks, args: &[OsString]) -> Exit {
    // Copilot CLI denies a tool on any exit code but 0.
    let warning = u8::from(client != Hooks::Copilot);
    let args: Args = match clap::Parser::try_parse_from(args) {
        Ok(args) => args,
        Err(error) => return Ok(out::usage(&error, warning)),
    };
    let Err(error) = answer(client, &args) else { return Ok(0) };
    if !matches!(error.cause, Cause::Blocked { .. } | Cause::Refused(_)) {
        out::report(&error);
        return Ok(warning);
    }
    let Some(denial) = hook::denial(client, &error.to_string()) else { return Err(error) };
    out::json_line(&denial);
    Ok(0)
}

/// Prints the reply, if there is one. A refusal or a block is a denial, and any other error is a fault of ours.
fn answer(client: Hooks, args: &Args) -> Result<()> {
    let payload = read(client).map_err(|Malformed { why, is_tool }| {
        let message = format!("swarm_hook cannot use this payload: {why}");
        if is_tool {
            Error::refused(message)
                .hint("Make the call again, smaller or complete. If that fails too, tell the operator.")
        } else {
            Error::failed(message).hint("It takes an agent client's hook payload on stdin; see `swarm_hook --help`.")
        }
    })?;
    // A project that cannot be read blocks no tool: the agent could not even mend it, and the later gates still hold.
    let reply = client_hook::handle(&payload, args.role.as_deref(), &out::note).map_err(|mut error| {
        let is_denial = matches!((&payload.event, &error.cause), (HookEvent::Tool(_), Cause::Blocked { .. }));
        if !is_denial {
            error.cause = Cause::Failed(error.message());
        }
        error
    })?;
    if let Some(reply) = reply {
        out::json_line(&reply);
    }
    Ok(())
}

fn read(client: Hooks) -> Result<Payload, Malformed> {
    let mut bytes = Vec::new();
    match std::io::stdin().take(LIMIT + 1).read_to_end(&mut bytes) {
        Err(cause) => Err(Malformed::unread(format!("it cannot be read ({cause})"), &bytes)),
        Ok(size) if size as u64 > LIMIT => {
            Err(Malformed::oversized(format!("it is over the limit of {} MiB", LIMIT / MIB), &bytes))
        }
        Ok(_) => Payload::parse(client, &bytes),
    }
}
