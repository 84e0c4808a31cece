//! The time of day. A program makes one clock when it starts, and all other code is given the clock or its reading.

use std::time::Duration;

use jiff::Timestamp;

use crate::time;

/// In a debug build, a duration such as `2h` by which the clock runs ahead. It lets a test see a stall without waiting.
const AHEAD_VARIABLE: &str = "SWARMFORGE_TEST_CLOCK_AHEAD";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    ahead: Duration,
}

impl Clock {
    pub(crate) fn system() -> Self {
        match std::env::var(AHEAD_VARIABLE) {
            Ok(ahead) if cfg!(debug_assertions) => Self { ahead: time::parse_duration(&ahead).unwrap_or_default() },
            _ => Self::default(),
        }
    }

    #[cfg_attr(
        not(test),
        expect(clippy::disallowed_methods, reason = "this is the one place that reads the system's time")
    )]
    pub(crate) fn now(self) -> Timestamp {
        Timestamp::now().checked_add(self.ahead).unwrap_or(Timestamp::MAX)
    }
}
