//! The table: what is compared with what.

use crate::Samples;
use crate::common::median;
use crate::laps::{Lap, Step};
use crate::project;
use crate::project::Kind::{
    self, Aged, Fresh, Large, Lefthook, LongTranscript, OtherBuild, Prek, ShortTranscript, UnreadTranscript,
};

pub const MEMORY: &str = "a helper's peak memory";

/// A step in one kind of project.
pub type Measure = (Kind, Step);

pub struct Row {
    pub work: String,
    measure: Measure,
    floor_name: &'static str,
    floor: Measure,
}

/// Each step with its name and its floor.
const STEPS: [(&str, Step, Step); 8] = [
    ("`ready_for_next`, no task", Step::NoTask, Step::RevParse),
    ("`ready_for_next`, a note in the inbox", Step::ClaimNote, Step::RevParse),
    ("`ready_for_next`, a note that it delivers first", Step::DeliverAndClaimNote, Step::RevParse),
    ("`done_with_current`", Step::Done, Step::RevParse),
    ("`swarm_handoff` of a commit", Step::Send, Step::RevParse),
    ("`swarm_hook` on an edit", Step::EditHook, Step::RevParse),
    ("`ready_for_next`, a true merge", Step::Merge, Step::BareMerge),
    ("a commit with our hooks", Step::Commit, Step::BareCommit),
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
    Row { work, measure: (kind, Step::IdleHooksCommit), floor_name: floor_name(floor.1), floor }
}

pub fn all() -> Vec<Row> {
    let row = |work: String, measure, floor_name, floor| Row { work, measure, floor_name, floor };
    let mut rows = Vec::new();
    for (name, step, floor) in STEPS {
        rows.push(row(name.into(), (Fresh, step), floor_name(floor), (Fresh, floor)));
    }
    rows.push(idle_hooks("", Fresh));
    if project::other_build().is_some() {
        for (name, step, _) in STEPS {
            rows.push(row(format!("another build: {name}"), (Fresh, step), "that build", (OtherBuild, step)));
        }
    }
    for (kind, name) in [(Prek, "prek"), (Lefthook, "lefthook")] {
        let work = format!("a commit, beside {name}");
        rows.push(row(work, (Fresh, Step::Commit), "its one no-op hook", (kind, Step::Commit)));
    }
    for (name, step, floor) in STEPS.into_iter().filter(|(_, _, floor)| *floor != Step::RevParse) {
        rows.push(row(format!("50,000 files: {name}"), (Large, step), floor_name(floor), (Large, floor)));
    }
    rows.push(idle_hooks("50,000 files: ", Large));
    for (name, step) in STEPS.map(|(name, step, ..)| (name, step)).into_iter().chain([("`status`", Step::Status)]) {
        rows.push(row(format!("100,000 messages: {name}"), (Aged, step), "a fresh project", (Fresh, step)));
    }
    let work = "`swarm_hook` on an edit, with a transcript to count".into();
    let floor = (ShortTranscript, Step::RevParse);
    rows.push(row(work, (ShortTranscript, Step::CountingEditHook), floor_name(floor.1), floor));
    for (kind, name) in [(LongTranscript, "100 MB transcript"), (UnreadTranscript, "100 MB transcript, all unread")] {
        let work = format!("{name}: the end-of-turn hook");
        rows.push(row(work, (kind, Step::TurnEndHook), "a small transcript", (ShortTranscript, Step::TurnEndHook)));
    }
    rows
}

impl Row {
    pub fn laps(&self) -> [(Kind, Lap); 2] {
        [self.measure, self.floor].map(|(kind, step)| (kind, step.lap(kind)))
    }

    pub fn render(&self, samples: &Samples) -> String {
        let Self { work, floor_name, .. } = self;
        if let Some(program) = self.floor.0.missing_program() {
            return format!("| {work} | | not measured: {program} is not on PATH | | |");
        }
        let [time, floor] = [self.measure, self.floor].map(|measure| median(samples[&measure].iter().copied()));
        format!("| {work} | {time:.2} ms | {floor_name} | {floor:.2} ms | {:.2} |", time / floor)
    }
}
