//! What must hold of every task at every moment, judged from the board, the mail and the journal alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::header;
use crate::fixture::{OP, Swarm};

/// The ids of the tasks that a message carries.
pub fn task_ids(file: &Path) -> BTreeSet<String> {
    let ids = format!("{},{}", header(file, "task_id"), header(file, "task_ids"));
    ids.split_terminator(',').map(String::from).collect()
}

pub fn is_merge_only(file: &Path) -> bool {
    header(file, "non-forwarding") == "true"
}

/// Each card's lane, by its id.
pub fn lanes(swarm: &Swarm) -> BTreeMap<String, String> {
    let mut lanes = BTreeMap::new();
    for row in swarm.read(OP, ".swarmforge/board/tasks.tsv").lines() {
        let cells: Vec<_> = row.split('\t').collect();
        lanes.insert(cells[4].to_owned(), cells[1].to_owned());
    }
    lanes
}

/// The journal's word that a task was finished or cancelled.
#[derive(Debug)]
struct Ending {
    event: String,
    task: String,
    role: String,
}

fn endings(swarm: &Swarm) -> Vec<Ending> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut endings = Vec::new();
    for line in swarm.read(OP, ".swarmforge/journal.jsonl").lines() {
        let event: Value = serde_json::from_str(line).expect(line);
        if event["event"] == "finished" || event["event"] == "cancelled" {
            for task in event["tasks"].as_array().unwrap() {
                endings.push(Ending {
                    event: text(&event["event"]),
                    task: text(&task["id"]),
                    role: text(&event["role"]),
                });
            }
        }
    }
    endings
}

fn carries(file: &Path, task: &str) -> bool {
    task_ids(file).contains(task)
}

/// No task is lost, revived, or finished by any role but `finisher`.
pub fn check(swarm: &Swarm, roles: &[String], finisher: &str) {
    let undelivered = [swarm.mail(OP, "outbox"), swarm.mail(OP, "pending_approval")].concat();
    let mut work: Vec<PathBuf> = undelivered.clone();
    for role in roles {
        work.extend(swarm.mail(role, "inbox/new"));
        work.extend(swarm.mail(role, "inbox/in_process"));
    }
    work.retain(|file| !is_merge_only(file));
    let lanes = lanes(swarm);
    let endings = endings(swarm);

    for (task, lane) in &lanes {
        if lane == "done" {
            assert!(endings.iter().any(|ending| ending.task == *task), "{task} is done, and nobody finished it");
            continue;
        }
        // The last role's handoff is merge-only, and finishes the card when it is delivered.
        let is_ending = undelivered.iter().any(|file| header(file, "route") == "terminal" && carries(file, task));
        let is_worked_on = work.iter().any(|file| carries(file, task));
        assert!(is_ending || is_worked_on, "{task} is lost: it is with {lane}, and no mail carries it");
    }

    for Ending { event, task, role } in &endings {
        let count = endings.iter().filter(|other| other.task == *task).count();
        assert_eq!(count, 1, "{task} has ended more than once: {endings:#?}");
        let lane = lanes.get(task).map(String::as_str);
        if event == "finished" {
            assert_eq!(role, finisher, "{task} is finished by the wrong role");
            assert_eq!(lane, Some("done"), "the finished {task} is revived");
        } else {
            assert_eq!(lane, None, "the cancelled {task} is revived");
        }
        assert_eq!(work.iter().find(|file| carries(file, task)), None, "mail has revived the {event} {task}");
    }
}
