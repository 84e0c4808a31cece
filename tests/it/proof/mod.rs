//! Evidence for the promises: kills, full disks, sandboxes, races, odd repositories and oversized input.

mod chaos;
pub mod dice;
mod image;
mod invariants;
mod jail;
mod limits;
mod merges;
mod model;
mod pins;
mod pull_scenes;
mod races;
mod repositories;
mod sandbox;
mod scenes;
mod soak;
mod sweep;
mod switches;
mod task_scenes;
mod team_scenes;
mod team_soak;
mod walks;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::fixture::{Ran, Swarm};

/// Runs a command that kills itself at its Nth write. `None` if it did.
fn killed_at(swarm: &Swarm, who: &str, line: &str, write: usize) -> Option<Ran> {
    Some(swarm.sh(who, &format!("SWARMFORGE_TEST_CRASH_AT={write} exec {line}"))).filter(|ran| ran.code.is_some())
}

fn script(file: &Path, body: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

fn draft(swarm: &Swarm, who: &str, to: &str, task: &str) {
    swarm.write(who, "tmp/draft", format!("type: git_handoff\nto: {to}\npriority: 50\ntask: {task}\n"));
}

/// Nothing waits for the operator, and `doctor` finds no fault.
#[track_caller]
fn assert_healthy(swarm: &Swarm) {
    assert_eq!(swarm.attention(), [serde_json::Value::Null; 0]);
    swarm.ctl("doctor").ok();
}

/// A header of a message file, or nothing.
fn header(file: &Path, name: &str) -> String {
    let text = fs::read_to_string(file).unwrap();
    let mut headers = text.lines().take_while(|line| !line.is_empty());
    headers.find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default().to_owned()
}

pub fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |number| number.parse().expect(variable))
}
