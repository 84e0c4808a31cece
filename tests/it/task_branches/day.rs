//! A whole day of the team pack.

use std::collections::BTreeSet;
use std::fs;

use crate::fixture::{OP, Ran, Swarm};

const ROLES: [&str; 3] = ["specifier", "coder", "reviewer"];
/// A caller needs the function that it names.
const CHECK: &str =
    r#"for caller in calls/*; do grep -qx "$(cat $caller)" functions || { echo "$caller is broken"; exit 1; }; done"#;

fn project() -> Swarm {
    let swarm = Swarm::repo();
    swarm.write(OP, "check.sh", CHECK);
    swarm.write(OP, "functions", "old\n");
    swarm.write(OP, "calls/first", "old\n");
    swarm.write(OP, "motto", "plain\n");
    swarm.sh(OP, "swarmctl init --pack team --check 'sh check.sh' && git add -A && git commit -qm Swarm").ok();
    swarm
}

/// What the coder does for a task, the first time and when it has come back.
fn code(swarm: &Swarm, task: &str, claim: &Ran) {
    let is_back = claim.value("REASON").is_some();
    let write = |path: &str, contents: &str| swarm.write("coder", path, contents);
    match (task, is_back) {
        ("rename", _) => {
            write("functions", "new\n");
            write("calls/first", "new\n");
        }
        ("call", false) => write("calls/second", "old\n"),
        ("call", true) => write("calls/second", "new\n"),
        ("bold", _) | ("loud", false) => write("motto", &format!("{task}\n")),
        ("loud", true) => write("motto", "bold and loud\n"),
        _ => write(&format!("src/{task}"), if is_back { "better\n" } else { "done\n" }),
    }
}

/// One turn of one role. Returns whether it had a task.
fn turn(swarm: &Swarm, role: &str) -> bool {
    let claim = swarm.next(role);
    let Some(task) = claim.value("TASK_NAME") else { return false };
    assert_eq!(
        claim.err.contains("MERGE_CONFLICT"),
        task == "loud" && role == "coder" && claim.value("REASON").is_some()
    );
    match role {
        "specifier" => swarm.write(role, &format!("specs/{task}"), "spec\n"),
        "coder" => code(swarm, task, &claim),
        _ if task == "sloppy" && swarm.read(role, "src/sloppy") == "done\n" => {
            swarm.sh(role, "swarm_handoff --to coder --status fail --reason 'do better'").ok();
            return true;
        }
        _ => swarm.write(role, &format!("reviews/{task}"), swarm.head(role)),
    }
    swarm.sh(role, &format!("git add -A && git commit -qm 'The {role} does {task}'")).ok();
    if (role, task) == ("reviewer", "dropped") {
        swarm.write(role, "half-written", "x");
        swarm.ctl("task cancel dropped").ok();
        swarm.hand_on(role).exits(2).warns("CANCELLED");
    } else {
        swarm.hand_on(role).ok();
    }
    true
}

fn own_files(task: &str) -> BTreeSet<String> {
    let code = match task {
        "rename" => vec!["functions".to_owned(), "calls/first".to_owned()],
        "call" => vec!["calls/second".to_owned()],
        "bold" | "loud" => vec!["motto".to_owned()],
        _ => vec![format!("src/{task}")],
    };
    code.into_iter().chain([format!("specs/{task}"), format!("reviews/{task}")]).collect()
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn twelve_tasks_at_once_each_land_as_their_own_tested_commit() {
    let swarm = project();
    let start = swarm.head(OP);
    let tasks = ["one", "rename", "bold", "dropped", "sloppy", "call", "loud", "two", "three", "four", "five", "six"];
    for task in tasks {
        swarm.ctl(&format!("task new {task} --text 'Do {task}'")).ok();
    }
    while turn(&swarm, "specifier") {}
    assert!(tasks.iter().all(|task| swarm.state(task) == "held"));
    swarm.ctl(&format!("approve {}", tasks.join(" "))).ok();

    let mut own_commits = 0;
    for round in 1.. {
        assert!(round < 60, "the day does not end");
        let was_busy = ROLES.map(|role| turn(&swarm, role)).contains(&true);
        if round % 4 == 0 {
            own_commits += 1;
            swarm.commit(OP, &format!("notes/{round}"), "the operator's").ok();
        }
        let has_landed_all = (round % 9 == 0 || !was_busy) && swarm.ctl("land").code == Some(0);
        if has_landed_all && !was_busy {
            break;
        }
    }

    let mut landed = BTreeSet::new();
    for commit in swarm.git(OP, &format!("rev-list {start}..main")).lines() {
        let task = swarm.git(OP, &format!("log -1 '--format=%(trailers:key=Task,valueonly)' {commit}"));
        let files: BTreeSet<_> =
            swarm.git(OP, &format!("diff --name-only {commit}^ {commit}")).lines().map(String::from).collect();
        if task.is_empty() {
            assert!(files.iter().all(|file| file.starts_with("notes/")), "{files:?}");
            own_commits -= 1;
            continue;
        }
        assert_eq!(files, own_files(&task));
        assert_eq!(swarm.git(OP, &format!("log -1 --format=%s {commit}")), format!("The coder does {task}"));
        assert!(landed.insert(task), "a task has landed twice");
    }
    assert_eq!(landed, tasks.into_iter().filter(|task| *task != "dropped").map(String::from).collect());
    assert_eq!((own_commits, swarm.git(OP, "rev-list --merges main")), (0, String::new()));
    assert_eq!([swarm.read(OP, "motto"), swarm.read(OP, "src/sloppy")], ["bold and loud\n", "better\n"]);
    let sent_back: Vec<_> =
        swarm.events("landing_failed").iter().map(|event| event["tasks"][0]["name"].clone()).collect();
    assert_eq!(sent_back, ["call", "loud"]);

    swarm.git(OP, "worktree add -q --detach ../past");
    let pointed_at = swarm.git(OP, "log --walk-reflogs --format=%H main");
    for commit in pointed_at.lines().take_while(|commit| *commit != start) {
        swarm.sh(OP, &format!("cd ../past && git checkout -q {commit} && sh check.sh")).ok();
    }
    let all_mail: Vec<_> = ROLES.iter().chain(&[OP]).flat_map(|who| swarm.mail(who, "")).collect();
    assert!(
        all_mail.len() > 60
            && all_mail.iter().all(|file| !fs::read_to_string(file).unwrap().contains("non-forwarding"))
    );
    assert_eq!(swarm.git(OP, "for-each-ref refs/heads/swarm refs/swarmforge/pins"), "");
    assert!(swarm.attention().is_empty());
    swarm.ctl("doctor").ok();
}

#[test]
fn a_turn_is_three_commands_and_eight_green_tasks_take_one_run_of_the_checks() {
    let swarm = Swarm::with_queue("");
    let start = swarm.head(OP);
    for task in 1..=8 {
        swarm.ctl(&format!("task new t{task}")).ok();
    }
    for role in ["a", "b"] {
        for task in 1..=8 {
            swarm.claims(role, &format!("t{task}"));
            swarm.commit(role, &format!("t{task}-{role}"), "work").ok();
            assert!(swarm.hand_on(role).ok().out.ends_with(if task < 8 { "MAIL_WAITING\n" } else { "NO_TASK\n" }));
        }
    }
    swarm.ctl("land").ok();
    assert_eq!(swarm.check_runs(), [swarm.head(OP)]);
    assert_eq!(swarm.subjects(&format!("{start}..")), Vec::from_iter((1..=8).map(|task| format!("Change t{task}-a"))));
}
