//! The coder's transcript, as Claude Code writes it.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use crate::project::{CODER, LEAD, Project, time};

/// Of one reply, with the result of its tool.
const REPLY_BYTES: usize = 10_000;

pub fn path(project: &Project) -> PathBuf {
    project.dir(LEAD).with_file_name("transcript.jsonl")
}

/// Each reply takes one input token.
pub fn add_reply(project: &Project) {
    let message = json!({ "id": project.serial().to_string(), "usage": { "input_tokens": 1, "output_tokens": 0 } });
    let reply = json!({ "type": "assistant", "timestamp": jiff::Timestamp::now(), "message": message });
    let result = json!({ "type": "user", "message": { "content": "x".repeat(REPLY_BYTES) } });
    let mut file = File::options().create(true).append(true).open(path(project)).unwrap();
    file.write_all(format!("{reply}\n{result}\n").as_bytes()).unwrap();
}

/// Gives the coder a task, and a transcript of this size.
pub fn begin(project: &Project, bytes: usize) {
    project.run(LEAD, "swarmctl task new task");
    project.run(LEAD, "ready_for_next");
    project.run(LEAD, &format!("swarm_handoff --to {CODER}"));
    project.run(CODER, "ready_for_next");
    for _ in 0..bytes / REPLY_BYTES {
        add_reply(project);
    }
}

/// Shows that no hook was fast because it lost a reply.
pub fn check_count(project: &Project) {
    time(&mut project.command(LEAD, "swarmctl usage --json"), &format!("\"input\": {},", project.serial()));
}
