//! All that an agent reads from the four helpers, as snapshots of the whole output, so that one wrong line fails.
//!
//! After a change that is meant, run these tests with `INSTA_UPDATE=always` and read the diff of `snapshots/`.

mod hierarchy;
mod idleness;
mod merging;
mod notices;
mod pipeline;
mod refusals;
mod swarmforge;
mod task_branches;

use crate::fixture::{Ran, Swarm};

/// Each command with its exit code and both streams, in words that are the same on every run.
fn transcript(swarm: &Swarm, seen: &[Ran]) -> String {
    let mut text = String::new();
    for ran in seen {
        text += &format!("=== {}\nexit: {}\n", ran.line.trim_end(), ran.code.expect("no signal ends a helper"));
        if !ran.out.is_empty() {
            text += &format!("--- stdout\n{}", ran.out);
        }
        if !ran.err.is_empty() {
            text += &format!("--- stderr\n{}", ran.err);
        }
        text += "\n";
    }
    let ages = regex::Regex::new(r"\b\d+[sm] ago").unwrap();
    swarm.steady(&ages.replace_all(&text, "AGE ago"))
}

/// The chain a, b, c, in which a has sent a change to `src/lib.rs` for the task `login`, and b has not looked yet.
fn sent_to_b(settings: &str) -> Swarm {
    let swarm = Swarm::abc(settings);
    swarm.start("a", "login");
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    swarm.send("a", "b", "login").ok();
    swarm
}
