//! How the product holds up as a project grows, and how fast a backlog becomes commits. It needs Linux and tmux.
//!
//! `cargo bench --bench scale -- WORD...` runs the parts whose names contain one of the words.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../../tests/it/fixture.rs"]
mod fixture;

mod backlog;
mod cards;
mod growth;
mod measure;
mod past;
mod task_branches;

const PARTS: [(&str, fn()); 15] = [
    ("switch", task_branches::switch),
    ("landing", task_branches::landing),
    ("cards", cards::ten_times),
    ("board", cards::board),
    ("workers", cards::thirty_workers),
    ("commits", growth::commits),
    ("paths", growth::paths),
    ("refs", growth::refs),
    ("output", growth::check_output),
    ("journal", past::journal),
    ("completed", past::completed),
    ("landed", past::landed),
    ("backlog-16", || backlog::run(16)),
    ("backlog-4", || backlog::run(4)),
    ("backlog-one", || backlog::run(1)),
];

fn main() {
    if !common::is_benchmarking() {
        return;
    }
    if !PARTS.iter().any(|(name, _)| common::is_wanted(name)) {
        eprintln!("There is no such part. They are: {}", PARTS.map(|(name, _)| name).join(", "));
        std::process::exit(1);
    }
    println!("| Work | Measured | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|");
    for (_, part) in PARTS.iter().filter(|(name, _)| common::is_wanted(name)) {
        part();
    }
}
