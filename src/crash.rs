//! Killing this process on purpose, so that tests can show that no kill loses anything.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Signal, getpid, kill_process};

use crate::error::tolerate;

/// In a debug build, `SWARMFORGE_TEST_CRASH_AT=N` kills the process at its Nth write to the disk or the server. Tests sweep N.
pub(crate) fn crash_point() {
    static PASSED: AtomicUsize = AtomicUsize::new(1);
    if cfg!(debug_assertions)
        && std::env::var("SWARMFORGE_TEST_CRASH_AT")
            .is_ok_and(|n| n.parse() == Ok(PASSED.fetch_add(1, Ordering::Relaxed)))
    {
        tolerate(kill_process(getpid(), Signal::KILL), "crash");
    }
}
