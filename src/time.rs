//! Instants and durations, in the spellings that the files and the settings use.

use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

/// `2026-08-26T22:45:36.178441Z`
pub(crate) fn iso(at: Timestamp) -> String {
    format!("{at:.6}")
}

/// `20260826T224536Z`
pub(crate) fn stamp(at: Timestamp) -> String {
    without_punctuation(&format!("{at:.0}"))
}

/// `20260826T224536178441Z`
pub(crate) fn fine(at: Timestamp) -> String {
    without_punctuation(&iso(at))
}

fn without_punctuation(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// The time from `then` to `now`; zero if the clock went back.
pub(crate) fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

/// Whether something that is done `every` so often is to be done now. If so, this counts as its `last` time.
pub(crate) fn is_due(last: &mut Option<Instant>, every: Duration) -> bool {
    let is_due = last.is_none_or(|at| at.elapsed() >= every);
    if is_due {
        *last = Some(Instant::now());
    }
    is_due
}

/// A day is 24 hours.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    let typed = text.trim().to_lowercase();
    let in_days = || typed.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    typed.parse::<SignedDuration>().ok().or_else(in_days)?.try_into().ok()
}

/// The date on the user's wall.
pub(crate) fn local_date(at: Timestamp) -> Date {
    TimeZone::system().to_datetime(at).date()
}

/// The local midnight before this instant.
pub(crate) fn midnight(at: Timestamp) -> Timestamp {
    at.to_zoned_datetime(TimeZone::system()).start_of_day().map_or(at, |start| start.timestamp())
}

/// A duration in its largest unit: `45s`, `12m`, `3h`, `9d`.
pub(crate) fn age(duration: Duration) -> String {
    match duration.as_secs() {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m", s / 60),
        s @ 3600..172_800 => format!("{}h", s / 3600),
        s => format!("{}d", s / 86_400),
    }
}

/// A duration in its two largest units: `45s`, `12m5s`, `1h57m`, `9d3h`.
pub(crate) fn length(duration: Duration) -> String {
    match duration.as_secs() {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m{}s", s / 60, s % 60),
        s @ 3600..86_400 => format!("{}h{}m", s / 3600, s % 3600 / 60),
        s => format!("{}d{}h", s / 86_400, s % 86_400 / 3600),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let at: Timestamp = "2026-08-26T22:45:36.178441999Z".parse().unwrap();
        assert_eq!(iso(at), "2026-08-26T22:45:36.178441Z");
        assert_eq!(stamp(at), "20260826T224536Z");
        assert_eq!(fine(at), "20260826T224536178441Z");
        assert_eq!(parse_duration("1h30m"), Some(Duration::from_secs(5400)));
        assert_eq!([59, 61, 7020, 90_000].map(Duration::from_secs).map(length), ["59s", "1m1s", "1h57m", "1d1h"]);
        assert_eq!(["168h", "7d", "1w"].map(|typed| parse_duration(typed).map(age).unwrap()), ["7d"; 3]);
        assert_eq!([parse_duration("10"), parse_duration("-1s"), parse_duration("soon")], [None; 3]);
    }
}
