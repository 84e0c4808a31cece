//! The table: what is compared with what, and the target for each.

use crate::Samples;
use crate::laps::{Lap, Step};
use crate::project::Kind::{
    self, Aged, Fresh, Large, Lefthook, LongTranscript, Prek, ShortTranscript, UnreadTranscript,
};

pub const MEMORY: &str = "a helper's peak memory";
const MOST_MEGABYTES: f64 = 20.0;

/// A step in one kind of project.
pub type Measure = (Kind, Step);

pub struct Row {
    pub work: String,
    measure: Measure,
    floor_name: &'static str,
    floor: Measure,
    /// The highest ratio that meets the target. A row without one explains another.
    most: Option<f64>,
}

/// Each step with its name, its floor, and its target in a fresh project.
const STEPS: [(&str, Step, Step, f64); 8] = [
    ("`ready_for_next`, no task", Step::NoTask, Step::RevParse, 2.5),
    ("`ready_for_next`, a note in the inbox", Step::ClaimNote, Step::RevParse, 2.5),
    ("`ready_for_next`, a note that it delivers first", Step::DeliverAndClaimNote, Step::RevParse, 2.5),
    ("`done_with_current`", Step::Done, Step::RevParse, 2.5),
    ("`swarm_handoff` of a commit", Step::Send, Step::RevParse, 6.5),
    ("`swarm_hook` on an edit", Step::EditHook, Step::RevParse, 2.5),
    ("`ready_for_next`, a true merge", Step::Merge, Step::BareMerge, 1.8),
    ("a commit with our hooks", Step::Commit, Step::BareCommit, 2.3),
];

fn floor_name(floor: Step) -> &'static str {
    match floor {
        Step::BareMerge => "`git merge`",
        Step::BareCommit => "a bare commit",
        _ => "`git rev-parse HEAD`",
    }
}

/// What git itself spends on running as many hooks as ours.
fn idle_hooks(prefix: &str, kind: Kind) -> Row {
    let (work, floor) = (format!("{prefix}a commit with three empty hooks"), (kind, Step::BareCommit));
    Row { work, measure: (kind, Step::IdleHooksCommit), floor_name: floor_name(floor.1), floor, most: None }
}

pub fn all() -> Vec<Row> {
    let row =
        |work: String, measure, floor_name, floor, most| Row { work, measure, floor_name, floor, most: Some(most) };
    let mut rows = Vec::new();
    for (name, step, floor, most) in STEPS {
        rows.push(row(name.into(), (Fresh, step), floor_name(floor), (Fresh, floor), most));
    }
    rows.push(idle_hooks("", Fresh));
    for (kind, name) in [(Prek, "prek"), (Lefthook, "lefthook")] {
        let work = format!("a commit, beside {name}");
        rows.push(row(work, (Fresh, Step::Commit), "its one no-op hook", (kind, Step::Commit), 1.0));
    }
    for (name, step, floor, _) in STEPS.into_iter().filter(|(_, _, floor, _)| *floor != Step::RevParse) {
        rows.push(row(format!("50,000 files: {name}"), (Large, step), floor_name(floor), (Large, floor), 1.3));
    }
    rows.push(idle_hooks("50,000 files: ", Large));
    for (name, step) in STEPS.map(|(name, step, ..)| (name, step)).into_iter().chain([("`status`", Step::Status)]) {
        rows.push(row(format!("100,000 messages: {name}"), (Aged, step), "a fresh project", (Fresh, step), 1.3));
    }
    let work = "`swarm_hook` on an edit, with a transcript to count".into();
    let floor = (ShortTranscript, Step::RevParse);
    rows.push(row(work, (ShortTranscript, Step::CountingEditHook), floor_name(floor.1), floor, 2.5));
    for (kind, name) in [(LongTranscript, "100 MB transcript"), (UnreadTranscript, "100 MB transcript, all unread")] {
        let work = format!("{name}: the end-of-turn hook");
        rows.push(row(
            work,
            (kind, Step::TurnEndHook),
            "a small transcript",
            (ShortTranscript, Step::TurnEndHook),
            1.3,
        ));
    }
    rows
}

fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

fn verdict(found: f64, most: f64) -> &'static str {
    if found <= most { "met" } else { "**missed**" }
}

impl Row {
    pub fn laps(&self) -> [(Kind, Lap); 2] {
        [self.measure, self.floor].map(|(kind, step)| (kind, step.lap(kind)))
    }

    pub fn render(&self, samples: &Samples) -> String {
        let Self { work, floor_name, most, .. } = self;
        if let Some(program) = self.floor.0.missing_program() {
            return format!("| {work} | | not measured: {program} is not on PATH | | | |");
        }
        let (time, floor) = (median(&samples[&self.measure]), median(&samples[&self.floor]));
        let ratio = time / floor;
        let target = most.map(|most| format!("{most:.1}: {}", verdict(ratio, most))).unwrap_or_default();
        format!("| {work} | {time:.2} ms | {floor_name} | {floor:.2} ms | {ratio:.2} | {target} |")
    }
}

pub fn render_memory(kilobytes: Option<u64>) -> String {
    let Some(megabytes) = kilobytes.map(|kilobytes| kilobytes as f64 * 1024.0 / 1e6) else {
        return format!("| {MEMORY} | | not measured: it needs Linux's /proc | | | |");
    };
    format!("| {MEMORY} | {megabytes:.1} MB | | | | {MOST_MEGABYTES} MB: {} |", verdict(megabytes, MOST_MEGABYTES))
}
