//! The time of day. A program makes one clock when it starts, and all other code is given the clock or its reading.

use std::time::Duration;

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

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

    /// The time of day at which the machine's steady clock read zero. It moves back only when the time is set back.
    pub(crate) fn origin(self) -> Timestamp {
        let steady = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        self.now().checked_sub(steady).unwrap_or_default()
    }
}
