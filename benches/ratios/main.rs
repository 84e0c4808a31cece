//! Times whole processes, each beside its floor, and prints the ratios as a Markdown table.
//!
//! `cargo bench --bench ratios -- WORD...` runs the rows that contain one of the words.

#[path = "../common/mod.rs"]
mod common;
mod history;
mod laps;
mod project;
mod rows;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};

use common::is_wanted;
use laps::Lap;
use project::{Kind, Project};
use rows::{Measure, Row};

/// A fresh project is replaced after so many rounds, before it has a history of its own.
const FRESH_FOR: usize = 8;

/// Every sample, in milliseconds.
type Samples = BTreeMap<Measure, Vec<f64>>;

fn main() {
    if !common::is_benchmarking() {
        return;
    }
    let mut rows = rows::all();
    rows.retain(|row| is_wanted(&row.work));
    if rows.is_empty() && !is_wanted(rows::MEMORY) {
        eprintln!("No row contains any of those words. Run it without words to see them all.");
        std::process::exit(1);
    }

    let mut plan: BTreeSet<_> = rows.iter().flat_map(Row::laps).collect();
    if is_wanted(rows::MEMORY) {
        plan.extend([Kind::Fresh, Kind::Aged, Kind::Large].map(|kind| (kind, Lap::Handoff)));
    }
    plan.retain(|(kind, _)| kind.missing_program().is_none());
    let (mut samples, mut peak) = (Samples::new(), 0.0);
    // The large project comes last and alone, since it pushes everything else out of the processor's caches.
    let (large, small): (Vec<_>, Vec<_>) = plan.into_iter().partition(|(kind, _)| *kind == Kind::Large);
    for (plan, rounds) in [(small, 64), (large, 15)] {
        let projects = measure(&plan, rounds, &mut samples);
        let (talking, others): (Vec<_>, Vec<_>) =
            projects.values().partition(|project| project.kind.transcript_bytes().is_some());
        for project in talking {
            transcript::check_count(project);
        }
        if is_wanted(rows::MEMORY) {
            let swarms = others.into_iter().filter(|project| project.kind.has_swarm());
            peak = swarms.map(laps::peak_memory).fold(peak, f64::max);
        }
    }

    println!("| Work | Time | Floor | Its time | Ratio |\n|---|--:|---|--:|--:|");
    for row in rows.iter() {
        println!("{}", row.render(&samples));
    }
    if is_wanted(rows::MEMORY) {
        println!("| {} | {peak:.1} MB | | | |", rows::MEMORY);
    }
}

/// Takes every lap once a round, so that a change in the machine's load falls on work and floor alike.
fn measure(plan: &[(Kind, Lap)], rounds: usize, samples: &mut Samples) -> BTreeMap<Kind, Project> {
    let mut projects = BTreeMap::new();
    for round in 0..rounds {
        if round % FRESH_FOR == 0 {
            projects.retain(|kind, _| ![Kind::Fresh, Kind::OtherBuild].contains(kind));
        }
        for (kind, _) in plan {
            projects.entry(*kind).or_insert_with(|| warmed_up(*kind, plan));
        }
        for (kind, lap) in plan {
            for (step, time) in lap.run(&projects[kind]) {
                samples.entry((*kind, step)).or_default().push(time.as_secs_f64() * 1000.0);
            }
        }
    }
    projects
}

/// The first lap creates folders and fills caches, so it does not count.
fn warmed_up(kind: Kind, plan: &[(Kind, Lap)]) -> Project {
    let project = Project::new(kind);
    if kind == Kind::Aged {
        history::add(&project);
    }
    if let Some(bytes) = kind.transcript_bytes() {
        transcript::begin(&project, bytes);
    }
    plan.iter().filter(|(planned, _)| *planned == kind).for_each(|(_, lap)| drop(lap.run(&project)));
    // What the set-up left unwritten would otherwise be charged to the first fsync that meets it.
    rustix::fs::sync();
    project
}
