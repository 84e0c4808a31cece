//! Whether a wake is due: the backoff, the reminders and the probes of a usage limit. Facts in, a decision out.

use std::time::Duration;

use jiff::Timestamp;

use crate::agents::wake::Call;
use crate::model::settings::Timing;
use crate::store::panes::{Hindrance, Watch};
use crate::time;
use crate::views::pending_wake;

/// The backoff stops doubling here: at 32 minutes, by default.
const MAX_DOUBLINGS: u32 = 6;
/// By default the last probe comes 16 hours into the limit.
const MAX_PROBES: u32 = 6;

/// The slow rescan behind the file events.
pub(super) fn rescan(timing: &Timing) -> Duration {
    timing.rewake_after.clamp(Duration::from_millis(200), Duration::from_secs(5))
}

/// How long until the agent may be woken: zero for now, `None` for not until something changes.
/// `idle_since` is when its present spell at an empty input box began.
pub(super) fn due_in(
    timing: &Timing,
    watch: &Watch,
    call: Call,
    idle_since: Option<Timestamp>,
    now: Timestamp,
) -> Option<Duration> {
    let tries = &watch.tries;
    let after = |wait: Duration, from: Option<Timestamp>| {
        from.map_or(Duration::ZERO, |from| wait.saturating_sub(time::since(from, now)))
    };
    let doubled = |wait: Duration, times: u32| wait.saturating_mul(1 << times.min(MAX_DOUBLINGS));
    match (watch.hindrance, call) {
        (Some((Hindrance::Dead, _)), _) => None,
        // The message stays on screen after the limit has lifted, so only a try can tell.
        (Some((Hindrance::Limited, since)), _) => {
            let wait = timing.stalled_after.max(timing.rewake_after.saturating_mul(30));
            (tries.probes < MAX_PROBES).then(|| after(doubled(wait, tries.probes), tries.woken_at.max(Some(since))))
        }
        // A reminder would scroll the question away before the operator has had a chance to answer it.
        (Some((Hindrance::Question, since)), Call::Reminder) => Some(after(
            pending_wake::patience(timing).max(timing.rewake_after.saturating_mul(10)),
            tries.woken_at.max(Some(since)),
        )),
        (_, Call::Reminder) => {
            let wait = timing.rewake_after.saturating_mul(tries.wakes.clamp(1, pending_wake::MAX_REMINDERS));
            Some(after(wait, Some(idle_since?).max(tries.woken_at)))
        }
        _ if tries.wakes == 0 => Some(Duration::ZERO),
        _ => Some(after(doubled(timing.rewake_after, tries.wakes - 1), tries.woken_at)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::panes::Tries;

    fn waits(hindrance: Option<Hindrance>, call: Call) -> Vec<Option<u64>> {
        let now = Timestamp::UNIX_EPOCH;
        let wait = |count| {
            let tries = Tries { wakes: count, probes: count, woken_at: (count > 0).then_some(now), ..Tries::default() };
            let watch = Watch { hindrance: hindrance.map(|kind| (kind, now)), tries, ..Watch::default() };
            due_in(&Timing::default(), &watch, call, Some(now), now).map(|wait| wait.as_secs())
        };
        [0, 1, 2, 3, 5, 6, 1000].map(wait).into()
    }

    #[test]
    fn the_default_schedule() {
        assert_eq!(waits(None, Call::Mail), [0, 30, 60, 120, 480, 960, 1920].map(Some));
        assert_eq!(waits(None, Call::Reminder), [30, 30, 60, 90, 150, 150, 150].map(Some));
        assert_eq!(waits(Some(Hindrance::Question), Call::Reminder), [Some(300); 7]);
        assert_eq!(
            waits(Some(Hindrance::Limited), Call::Mail),
            [Some(900), Some(1800), Some(3600), Some(7200), Some(28_800), None, None]
        );
        assert_eq!(waits(Some(Hindrance::Dead), Call::Mail), [None; 7]);
    }
}
