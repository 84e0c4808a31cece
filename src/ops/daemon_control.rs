//! Starting and stopping the daemon from outside.

use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::programs;
use crate::error::{Error, IoContext, Result, tolerate};
use crate::exec::{self, Program};
use crate::store::disk::Store;
use crate::text;
use crate::views::identity::ROLE_VARIABLE;
use crate::views::identity::WORKER_VARIABLE;

/// Whether the condition came true in time.
pub(crate) fn within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Starts it unless it is running.
pub(crate) fn start(store: &Store) -> Result<()> {
    if store.daemon_is_running() {
        return Ok(());
    }
    store.clear_daemon()?;
    let program = programs::path("handoffd");
    let mut command = Program::daemon(&program);
    command.arg(store.root()).current_dir(store.root()).env_remove(ROLE_VARIABLE).env_remove(WORKER_VARIABLE).detach();
    let mut daemon = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().on("run", &program)?;
    let is_ready = || store.daemon_is_running() && store.daemon_pid().is_some();
    within(Duration::from_secs(30), || is_ready() || daemon.has_ended());
    if store.daemon_is_running() {
        return Ok(());
    }
    tolerate(daemon.kill(), "end a daemon that did not start");
    let mut said = String::new();
    if let Some(mut stderr) = daemon.take_stderr() {
        stderr.read_to_string(&mut said).on("read the output of", &program)?;
    }
    Err(Error::failed(format!("handoffd did not start: {}", text::excerpt(&said, 400)))
        .hint("Run `handoffd` to see it start in this terminal."))
}

/// Returns false if it was not running.
pub(crate) fn stop(store: &Store) -> Result<bool> {
    let was_running = store.daemon_is_running();
    if was_running {
        store.ask_daemon_to_stop()?;
    }
    for signal in [Signal::TERM, Signal::KILL] {
        // The pid is trusted only while the lock shows that its writer lives.
        if !within(Duration::from_secs(3), || !store.daemon_is_running())
            && let Some(pid) = store.daemon_pid()
        {
            exec::send_signal(pid, signal, "signal the daemon");
        }
    }
    if !within(Duration::from_secs(3), || !store.daemon_is_running()) {
        return Err(Error::failed("handoffd does not stop")
            .hint("End the process in .swarmforge/daemon/handoffd.pid, then run the command again."));
    }
    store.clear_daemon()?;
    Ok(was_running)
}
