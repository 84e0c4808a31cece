//! Passing signals on to the children that have a process group of their own, so that none outlives us.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::error::tolerate;

const FORWARDED: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
/// How long a group has to clean up after a signal, before it is killed.
const GRACE: Duration = Duration::from_secs(2);

struct Forwarding {
    is_listening: bool,
    /// The signals that the program handles by itself.
    left_to_caller: Vec<i32>,
    groups: Vec<Pid>,
}

static FORWARDING: Mutex<Forwarding> =
    Mutex::new(Forwarding { is_listening: false, left_to_caller: Vec::new(), groups: Vec::new() });

fn forwarding() -> MutexGuard<'static, Forwarding> {
    FORWARDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Declares that the program handles these signals. They are then not passed on, and do not end it.
pub(crate) fn leave_signals_to_caller(signals: &[i32]) {
    forwarding().left_to_caller.extend(signals);
}

/// Ends the children that other threads still wait for. Only for a program that is about to exit.
pub(crate) fn end_children() {
    let state = forwarding();
    end_groups(&state.groups, Signal::TERM);
    // The lock stays taken, so that no thread starts another child, or takes this end for its child's own failure.
    std::mem::forget(state);
}

/// Starts a command that leads a new group, and passes signals on to that group until `release`.
pub(super) fn spawn_group(command: &mut Command) -> io::Result<Child> {
    let mut state = forwarding();
    if !state.is_listening {
        listen()?;
        state.is_listening = true;
    }
    let child = command.spawn()?;
    state.groups.push(Pid::from_child(&child));
    Ok(child)
}

/// Stops passing signals to a group. If a signal is ending the program, this never returns.
pub(super) fn release(group: Pid) {
    forwarding().groups.retain(|other| *other != group);
}

/// Signals a group. One that has ended already is no error.
pub(super) fn signal_group(group: Pid, signal: Signal) -> io::Result<()> {
    match kill_process_group(group, signal) {
        // macOS answers with EPERM for a group of zombies.
        Ok(()) | Err(Errno::SRCH | Errno::PERM) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn listen() -> io::Result<()> {
    let ignored = ignored_signals();
    let mut signals = Signals::new(FORWARDED.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0))?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            on_signal(signal);
        }
    })?;
    Ok(())
}

/// The mask of the signals that we were started to ignore, as under `nohup`. Only Linux tells.
fn ignored_signals() -> u64 {
    let Some(status) = tolerate(std::fs::read_to_string("/proc/self/status"), "read the ignored signals") else {
        return 0;
    };
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

fn on_signal(number: i32) {
    // The lock is held to the end, so that no thread takes the signal for its child's own failure.
    let state = forwarding();
    if state.left_to_caller.contains(&number) {
        return;
    }
    end_groups(&state.groups, Signal::from_named_raw(number).unwrap_or(Signal::TERM));
    tolerate(signal_hook::low_level::emulate_default_handler(number), "end by the signal");
}

/// Signals the groups, and kills what is left after the grace. A shell's background job, for one, ignores SIGINT.
fn end_groups(groups: &[Pid], signal: Signal) {
    for group in groups {
        tolerate(signal_group(*group, signal), "pass a signal on");
    }
    await_end(groups);
    for group in groups {
        tolerate(signal_group(*group, Signal::KILL), "kill a child's group");
    }
}

/// Waits until the groups are empty, or the grace is over.
fn await_end(groups: &[Pid]) {
    let deadline = Instant::now() + GRACE;
    while groups.iter().any(|group| test_kill_process_group(*group).is_ok()) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Ends the groups that these processes lead, which are not our children, as a terminal that closes would.
pub(crate) fn hang_up(leaders: impl Iterator<Item = u32>) {
    let groups: Vec<_> = leaders.filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)).collect();
    end_groups(&groups, Signal::HUP);
    // What has just been killed is still listed for a moment.
    await_end(&groups);
}

/// Signals a process that is not our child.
pub(crate) fn send_signal(pid: u32, signal: Signal, purpose: &str) {
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        tolerate(rustix::process::kill_process(pid, signal), purpose);
    }
}
