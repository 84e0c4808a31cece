//! Printing checks, overrides and comments, for `task show` and `show`.

use jiff::Timestamp;

use crate::cli::out;
use crate::text;
use crate::views::evidence::{Check, Entry, Evidence};

pub(super) fn print(evidence: &Evidence, now: Timestamp) {
    let line =
        |entry: &Entry| format!("{} ago, {}: {}", out::age(Some(entry.at), now), entry.by, text::hang(&entry.text));
    let check = |check: &Check| match &check.output {
        Some(output) if check.has_failed() => text::hang(&format!("{}\n{}", line(&check.entry), output.quoted())),
        _ => line(&check.entry),
    };
    let sections = [
        ("Checks", text::join(evidence.checks.iter().map(check), "\n")),
        ("Overrides", text::join(evidence.overrides.iter().map(line), "\n")),
        ("Comments", text::join(evidence.comments.iter().map(line), "\n")),
    ];
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        out::section(title, lines);
    }
}
