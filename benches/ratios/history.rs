//! Ages a project by 100,000 messages, by multiplying what one real task leaves behind.

use std::fs;
use std::path::Path;

use crate::laps::Lap;
use crate::project::{LEAD, Project};

/// A task takes five messages: one to each of the four roles, and the result.
const TASKS: usize = 20_000;
/// Each role commits once for each task.
pub const COMMITS: usize = 4 * TASKS;

pub fn add(project: &Project) {
    Lap::Handoff.run(project);
    let state = project.dir(LEAD).join(".swarmforge");
    for role in project.kind.roles() {
        let handoffs = project.dir(role).join(".swarmforge/handoffs");
        multiply(&handoffs.join("sent"));
        multiply(&handoffs.join("inbox/completed"));
        multiply(&state.join("state/receipts/closed").join(role));
    }
    multiply(&state.join("state/tasks"));

    let journal = state.join("journal.jsonl");
    fs::write(&journal, fs::read(&journal).unwrap().repeat(TASKS)).unwrap();

    let board = state.join("board/tasks.tsv");
    let card = |n| format!("past-{n}\tdone\t2024-01-01T00:00:00Z\t2024-01-01T00:00:00Z\tpast-{n}\t0\n");
    let cards: String = (1..TASKS).map(card).collect();
    fs::write(&board, cards + &fs::read_to_string(&board).unwrap()).unwrap();
    // The next change to the board puts it in the shape that it would have grown into.
    Lap::Handoff.run(project);
}

/// Gives each file in a folder a name for every past task. Hard links are as good as copies, and far quicker to make.
fn multiply(folder: &Path) {
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()).collect();
    assert!(!files.is_empty(), "a task should leave something in {}", folder.display());
    for file in files {
        for n in 1..TASKS {
            fs::hard_link(file.path(), folder.join(format!("{n}-{}", file.file_name().display()))).unwrap();
        }
    }
}
