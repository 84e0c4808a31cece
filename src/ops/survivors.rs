//! Agents that run on where tmux can no longer reach or end them, and what they have left running.

use std::time::Duration;

use rustix::process::Signal;

use crate::agents::tmux::{AGENT_VARIABLE, Tmux};
use crate::error::Result;
use crate::ops::daemon_control;
use crate::ops::sink::Sink;
use crate::process::{self, Process};
use crate::store::disk::Store;
use crate::{exec, text};

/// Gets hold again of a tmux server that has lost its socket. Where that cannot be, as after the project has moved, its
/// agents are ended: no second one may join them.
pub(crate) fn reclaim(store: &Store, tmux: &Tmux, say: Sink) -> Result<()> {
    let mut servers: Vec<_> = store.started_processes()?.into_iter().map(|(_, found)| found.server).collect();
    servers.retain(Process::is_alive);
    let Some(server) = servers.first() else { return Ok(()) };
    if tmux.is_running()? {
        return Ok(());
    }
    if store.tmux_socket().as_deref() == Some(tmux.socket()) {
        tmux.ask_for_socket(server)?;
        if daemon_control::within(Duration::from_secs(3), || tmux.is_running().unwrap_or(false)) {
            say("NOTICE: the tmux socket had been removed, and is back.");
            return Ok(());
        }
    }
    end(&agents(store, |_| true)?);
    exec::send_signal(server.pid, Signal::TERM, "end a process");
    daemon_control::stop(store)?;
    say("NOTICE: ended the agents that still ran from before the project or its tmux socket moved.");
    Ok(())
}

/// The running agents of the workers whose names are `chosen`.
pub(crate) fn agents(store: &Store, chosen: impl Fn(&str) -> bool) -> Result<Vec<Process>> {
    let recorded = store.started_processes()?.into_iter().filter(|(worker, _)| chosen(worker));
    Ok(recorded.map(|(_, found)| found.agent).filter(Process::is_alive).collect())
}

/// Ends agents together with their process groups, even if they ignore a hang-up. The one that runs us is left to tmux.
pub(crate) fn end(agents: &[Process]) {
    let own_group = rustix::process::getpgrp().as_raw_pid().unsigned_abs();
    exec::hang_up(agents.iter().map(|agent| agent.pid).filter(|pid| *pid != own_group));
}

/// Names what agents have started outside their own process groups. It may be something that other work shares, such as
/// a build server, so it is the operator's to end.
pub(crate) fn name_the_rest(store: &Store, say: Sink) {
    let rest = process::with_variable(&format!("{AGENT_VARIABLE}={}/", store.sessions_dir().display()));
    if !rest.is_empty() {
        say(&format!(
            "NOTICE: the agents have started processes that still run: {}.\nTo end them: kill {}",
            text::join(&rest, ", "),
            text::join(rest.iter().map(|process| process.pid), " ")
        ));
    }
}
