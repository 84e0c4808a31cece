//! Projects as each format version stored them, in `tests/fixtures/`. Every later release must open them whole.
//!
//! A fixture holds the project's files, its git history, and what the reading commands said of it at the time. It is
//! written once and never changed.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fixture::{HANDOFFS, OP, Swarm, programs};

const ROLES: [&str; 4] = ["a", "b", "c", "d"];
const READINGS: [&str; 7] =
    ["status", "task list", "queue --all", "anchor list", "checkpoint list", "context b", "log --task landed"];

/// The limits are a century, so that the fixture reads the same at any age.
const SETTINGS: &str = "approve = ['a']
[role.a]
orchestrator = true
[role.b]
writes = ['src/', '*.txt']
[[check]]
name = 'tests'
run = 'true'
[timing]
stalled_after = '876000h'
resumed_after = '876000h'
stale_after = '876000h'
critical_after = '876000h'
";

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
    for role in ROLES {
        swarm.git(OP, &format!("worktree add -q .worktrees/{role} swarmforge-{role}"));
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
fn version_1_reads_as_it_did() {
    let (swarm, stored) = open("1");
    for (command, then) in stored.readings {
        assert_still_says(&reading(&swarm, &command), &then.parse().unwrap(), &command);
    }
}

#[test]
fn version_1_carries_on_until_every_card_has_landed() {
    let (swarm, _) = open("1");
    swarm.ctl("task new old-000").exits(1).warns("Duplicate");
    swarm.ctl("resume").ok();
    swarm.next("a").exits(2).prints("WAITING_FOR_APPROVAL").prints("CHAT: How is it going?");
    swarm.next("b").ok().prints("TASK_NAME: claimed").prints("ANSWER: Blue").prints("LINEAGE: v1/login");
    swarm.sh("b", "swarmctl check docs/guide.md").ok();
    swarm.write("b", "README.md", "not b's\n");
    swarm.sh("b", "git commit -qam Stray").blocked("writes");
    swarm.git("b", "checkout README.md");
    swarm.next("c").exits(1).warns("MERGE_BLOCKED:").prints("COUNT: 2");
    swarm.sh("c", "rm batched-1-b.txt").ok();
    let saved = swarm.ctl("checkpoint list --json").ok().json()[0]["ref"].as_str().unwrap().to_owned();
    assert_eq!(swarm.git(OP, &format!("show {saved}:unsaved.txt")), "unsaved");

    for _ in 0..12 {
        for item in swarm.attention() {
            swarm.sh(OP, item["commands"][0].as_str().unwrap()).ok();
        }
        for (role, next) in ROLES.iter().zip(ROLES.iter().cycle().skip(1)) {
            let claim = swarm.next(role).ok();
            match claim.value("NEXT_ROLE").and(claim.value("TASK_NAME")) {
                Some(task) => drop(swarm.send(role, next, task).ok()),
                None if claim.out.contains("PAYLOAD:") => drop(swarm.done(role).ok()),
                None => {}
            }
        }
    }
    swarm.ctl("land").ok();
    for task in ["landed", "finished", "batched-1", "batched-2", "claimed", "skipped", "delivered", "held", "new"] {
        assert_eq!(swarm.lane(task), "done", "{task}");
        assert!(task == "new" || swarm.has(OP, &format!("{task}-a.txt")), "{task}");
    }
    assert_eq!(swarm.events("sent").iter().filter(|event| event["detail"] == "note to c: cut short").count(), 1);
    assert!(
        swarm.mail("c", "inbox/completed").iter().any(|file| fs::read_to_string(file).unwrap().contains("cut short"))
    );
    assert!(swarm.attention().is_empty() && swarm.status()["delegations"][0].is_null());
    swarm.ctl("doctor").ok();
    swarm.ctl("uninstall").ok();
    assert_eq!(
        swarm.sh(OP, "cat .git/config .git/info/exclude; ls .git .git/hooks").out.matches("swarmforge").count(),
        0
    );
}

/// A project with state of every kind.
fn busy_project() -> Swarm {
    let swarm = Swarm::with(&["a", "b task back-one", "c batch", "d"], SETTINGS);
    let hand_in = |task: &str| {
        swarm.ctl(&format!("task new {task} --text 'Do {task}' --under v1/login --scope /src/{task}/")).ok();
        while swarm.next("a").ok().value("MERGE_ONLY").is_some() {
            swarm.done("a").ok();
        }
        swarm.commit("a", &format!("{task}-a.txt"), task).ok();
        swarm.send("a", "b", task).ok().prints("HELD");
    };
    let approved = |task: &str| {
        hand_in(task);
        let held = swarm.mail(OP, "pending_approval").pop().unwrap();
        swarm.ctl(&format!("approve {}", held.file_stem().unwrap().display())).ok();
    };
    let through_b = |task: &str| {
        approved(task);
        swarm.next("b").ok();
        swarm.commit("b", &format!("{task}-b.txt"), task).ok();
        swarm.send("b", "c", task).ok();
    };
    for task in ["landed", "finished"] {
        through_b(task);
        swarm.next("c").ok();
        swarm.pass("c", "d", task);
        swarm.pass("d", "a", task);
        swarm.done("a").ok();
    }
    swarm.ctl("land landed").ok();
    swarm.sh("d", "echo unsaved > unsaved.txt && swarmctl checkpoint create && rm unsaved.txt").ok();
    hand_in("cancelled");
    swarm.ctl("task cancel cancelled").ok();

    ["batched-1", "batched-2"].into_iter().for_each(through_b);
    swarm.write("c", "batched-1-b.txt", "in the way\n");
    swarm.next("c").exits(1).warns("MERGE_BLOCKED:");
    approved("skipped");
    swarm.next("b").ok();
    swarm.ctl(&format!("skip {}", swarm.mail("b", "inbox/in_process")[0].file_stem().unwrap().display())).ok();
    approved("claimed");
    swarm.next("b").ok();
    swarm.commit("b", "claimed-b.txt", "under way").ok();
    approved("delivered");
    hand_in("held");
    swarm.deliver();

    swarm.write("b", "tmp/question", "Which colour?");
    swarm
        .ctl(&format!("answer {} Blue", swarm.sh("b", "pack_dashboard_request clarify tmp/question").ok().out.trim()))
        .ok();
    swarm.sh("d", "echo 'May I?' > tmp/question && pack_dashboard_request clarify tmp/question").ok();
    swarm.write(OP, &format!("{HANDOFFS}/outbox/50_broken.handoff"), "no message");
    swarm.deliver();
    let old = |n| format!("old-{n:03}\tdone\t2020-01-01T00:00:00Z\t2020-01-01T00:00:00Z\told-{n:03}\t0\n");
    let board = ".swarmforge/board/tasks.tsv";
    swarm.write(OP, board, (0..100).map(old).collect::<String>() + &swarm.read(OP, board));
    for command in [
        "say 'How is it going?'",
        "anchor add --priority critical 'Times are UTC'",
        "allow b writes --path docs/ --reason 'keeps the guide true'",
        "hotfix --reason urgent src/lib.rs",
        "pause d",
        "task new new --text 'Do new' --priority 60",
    ] {
        swarm.ctl(command).ok();
    }

    // A send that is killed just after its record.
    swarm.write("d", "tmp/draft", "type: note\nto: c\nmessage: cut short\n");
    for write in 1.. {
        assert_eq!(swarm.sh("d", &format!("SWARMFORGE_TEST_CRASH_AT={write} exec swarm_handoff tmp/draft")).code, None);
        if !swarm.read(OP, ".swarmforge/state/transactions/running").starts_with("finished") {
            break;
        }
    }
    swarm
}

#[test]
#[ignore = "writes the fixture of a new format version"]
fn store_the_present_version() {
    let swarm = busy_project();
    let file = fixture(swarm.read(OP, ".swarmforge/format").trim());
    assert!(!file.exists(), "{} is what a release stored, and must stay as it is", file.display());
    let list = "find . -name .git -prune -o -type f -print
        find .git/swarmforge .git/hooks .git/config .git/info/exclude .git/worktrees/*/config.worktree -type f";
    let paths = swarm.sh(OP, list).ok().out;
    let paths = paths.lines().filter(|path| !path.ends_with(".sample")).map(|path| path.trim_start_matches("./"));
    let stored = Stored {
        history: swarm.sh(OP, "git fast-export --all").ok().out,
        files: paths.map(|path| (path.to_owned(), swarm.read(OP, path))).collect(),
        readings: READINGS.map(|command| (command.to_owned(), reading(&swarm, command).to_string())).into(),
    };
    let text = serde_json::to_string_pretty(&stored).unwrap() + "\n";
    fs::write(file, places(&swarm).iter().fold(text, |text, (name, path)| text.replace(path, name))).unwrap();
}
