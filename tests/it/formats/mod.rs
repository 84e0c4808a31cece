//! Projects as each format version stored them, in `tests/fixtures/`. Every later release must open them whole.
//!
//! A fixture holds the project's files, its git history, and what the reading commands said of it at the time. It is
//! written once and never changed.

mod busy;
mod hosts;
mod plans;
mod pulls;
mod usage;
mod version_1;
mod version_2;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fixture::{OP, Swarm, programs};

const ROLES: [&str; 4] = ["a", "b", "c", "d"];
const READINGS: [&str; 7] =
    ["status", "task list", "queue --all", "anchor list", "checkpoint list", "context b", "log --task landed"];

const ON_A_HOST: [&str; 3] = ["status", "queue --all", "anchor list"];

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// For `git fast-import`.
    history: String,
    files: BTreeMap<String, String>,
    readings: BTreeMap<String, String>,
}

fn fixture(version: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{version}.json"))
}

fn places(swarm: &Swarm) -> [(&'static str, &str); 2] {
    [("@PROGRAMS@", programs().to_str().unwrap()), ("@ROOT@", swarm.root.to_str().unwrap())]
}

fn reading(swarm: &Swarm, command: &str) -> Value {
    let said = swarm.ctl(&format!("{command} --json")).ok().out;
    serde_json::Deserializer::from_str(&said).into_iter::<Value>().map(Result::unwrap).collect()
}

fn open(version: &str) -> (Swarm, Stored) {
    let swarm = Swarm::folder("project");
    let text = fs::read_to_string(fixture(version)).unwrap();
    let stored: Stored =
        serde_json::from_str(&places(&swarm).iter().fold(text, |text, (name, path)| text.replace(name, path))).unwrap();
    fs::write(swarm.home().join("history"), &stored.history).unwrap();
    swarm.sh(OP, "git init -q && git fast-import --quiet < ~/history && git reset -q --hard").ok();
    let branches = swarm.git(OP, "branch --list 'swarmforge-*' --format='%(refname:short)'");
    for worker in branches.lines().filter_map(|branch| branch.strip_prefix("swarmforge-")) {
        swarm.git(OP, &format!("worktree add -q .worktrees/{worker} swarmforge-{worker}"));
    }
    if stored.files.keys().any(|path| path.starts_with(".worktrees/.landing/")) {
        swarm.git(OP, "worktree add -q --detach .worktrees/.landing");
    }
    for (path, contents) in &stored.files {
        swarm.write(OP, path, contents);
        if contents.starts_with("#!") {
            fs::set_permissions(swarm.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    (swarm, stored)
}

/// Fields may have been added since. Wording may change, and the times of files are not stored.
fn assert_still_says(now: &Value, then: &Value, place: &str) {
    const LOOSE: [&str; 7] = ["since", "last_at", "edits", "summary", "reason", "permissions", "commands"];
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let now = now.get(key).unwrap_or_else(|| panic!("{place}.{key} is gone"));
                if !LOOSE.contains(&key.as_str()) {
                    assert_still_says(now, then, &format!("{place}.{key}"));
                }
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            // Mail that has no time of its own is listed by that of its file.
            let by_path = |items: &[Value]| {
                let mut items = items.to_vec();
                items.sort_by_key(|item| item["path"].to_string());
                items
            };
            for (now, then) in by_path(now).iter().zip(by_path(then)) {
                assert_still_says(now, &then, place);
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn every_version_reads_as_it_did() {
    for version in ["1", "2", "2-plans", "2-pulls", "2-usage", "2-hub", "2-host"] {
        let (swarm, stored) = open(version);
        for (command, then) in stored.readings {
            assert_still_says(&reading(&swarm, &command), &then.parse().unwrap(), &format!("{version}: {command}"));
        }
    }
}

#[test]
#[ignore = "writes the fixture of a new format version"]
fn store_the_present_version() {
    let mut is_new = false;
    let pair = hosts::pair();
    let projects = [
        (&busy::project(), ""),
        (&plans::project(), "-plans"),
        (&pulls::project(), "-pulls"),
        (&usage::project(), "-usage"),
        (&pair.hub, "-hub"),
        (&pair.host, "-host"),
    ];
    for (swarm, suffix) in projects {
        let file = fixture(&format!("{}{suffix}", swarm.read(OP, ".swarmforge/format").trim()));
        if !file.exists() {
            store(swarm, &file);
            is_new = true;
        }
    }
    assert!(is_new, "this version has its fixtures, and they must stay as they are");
}

fn store(swarm: &Swarm, file: &Path) {
    let list = "find . -name .git -prune -o -type f -print
        find .git/swarmforge .git/hooks .git/config .git/info/exclude .git/worktrees/*/config.worktree -type f";
    let paths = swarm.sh(OP, list).ok().out;
    let paths = paths.lines().filter(|path| !path.ends_with(".sample")).map(|path| path.trim_start_matches("./"));
    let readings = if swarm.has(OP, ".swarmforge/cluster/membership.json") { &ON_A_HOST[..] } else { &READINGS };
    let stored = Stored {
        history: swarm.sh(OP, "git fast-export --all").ok().out,
        files: paths.map(|path| (path.to_owned(), swarm.read(OP, path))).collect(),
        readings: readings.iter().map(|command| ((*command).to_owned(), reading(swarm, command).to_string())).collect(),
    };
    let text = serde_json::to_string_pretty(&stored).unwrap() + "\n";
    fs::write(file, places(swarm).iter().fold(text, |text, (name, path)| text.replace(path, name))).unwrap();
}
