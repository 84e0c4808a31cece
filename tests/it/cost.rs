//! What the speed rests on, counted and not timed: cost follows live work.

use crate::fixture::{OP, Ran, Swarm};

const COMMIT: &str = "git commit -qm Work";
const MERGE: &str = "ready_for_next.sh";
const SEND: &str = "swarm_handoff tmp/draft";
const BOARD: &str = ".swarmforge/board/tasks.tsv";

/// Takes a task through `b`, whose merge is a true one, and gives `watch` each command of `b` to run.
fn one_task(watch: impl Fn(&Swarm, &str)) {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.commit("a", "a.txt", "a").ok();
    swarm.send("a", "b", "t").ok();
    swarm.write("b", "b.txt", "b");
    swarm.write("b", "tmp/draft", "type: git_handoff\nto: c\npriority: 50\ntask: t\n");
    swarm.git("b", "add b.txt");
    for line in [COMMIT, MERGE, SEND] {
        watch(&swarm, line);
    }
    swarm.note("a", "b", "hello").ok();
    for line in ["ready_for_next", "done_with_current", "swarmctl status"] {
        watch(&swarm, line);
    }
}

/// The calls of these names that a command of `b` makes, with the path of each file.
#[cfg(target_os = "linux")]
fn system_calls(swarm: &Swarm, names: &str, line: &str) -> Vec<String> {
    swarm.sh("b", &format!("strace -y -s 20 -o ~/calls -e trace={names} {line}")).ok();
    std::fs::read_to_string(swarm.home().join("calls")).unwrap().lines().map(String::from).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn no_command_reads_history() {
    if !crate::fixture::available("strace") {
        return;
    }
    one_task(|swarm, line| {
        let calls = system_calls(swarm, "getdents64,read,pread64 -f", line);
        assert!(calls.iter().any(|call| call.contains("/inbox/in_process>")), "{line} is not traced");
        let history = ["/sent", "/completed", "/closed", "/state/tasks>", "/archive>", "/journal.jsonl"];
        let reads = calls.iter().find(|call| history.iter().any(|place| call.contains(place)));
        assert_eq!(reads, None, "{line}");
    });
}

/// No kill shows a missing sync, so this reads the order of the calls.
#[test]
#[cfg(target_os = "linux")]
fn all_that_a_step_relies_on_is_on_the_disk_before_it() {
    if !crate::fixture::available("strace") {
        return;
    }
    let first_file = regex::Regex::new(r"^(\w+)\(\d+<(.*?)>").unwrap();
    let last_name = regex::Regex::new(r#"^(?:rename|unlink).*"(.*\.swarmforge/.*)/.*" *[,)].*= 0$"#).unwrap();
    one_task(|swarm, line| {
        let mut unsynced = std::collections::BTreeSet::new();
        let mut is_recorded = false;
        let mut transactions = 0;
        for call in system_calls(swarm, "write,pwrite64,fsync,fdatasync,/^rename,/^unlink", line) {
            if let Some((_, [folder])) = last_name.captures(&call).map(|found| found.extract()) {
                assert!(is_recorded && !unsynced.iter().any(|path: &String| path.ends_with("/running")), "{call}");
                unsynced.insert(folder.to_owned());
            }
            let Some((_, [name, path])) = first_file.captures(&call).map(|found| found.extract()) else { continue };
            if name.ends_with("sync") {
                unsynced.remove(path);
            } else if path.ends_with("/transactions/running") {
                assert!(unsynced.is_empty(), "{line}: {unsynced:?} at {call}");
                is_recorded = !call.contains("finished");
                transactions += usize::from(is_recorded);
                unsynced.extend(is_recorded.then(|| path.to_owned()));
            } else if let Some((stage, _)) = path.split_once("/stage/") {
                unsynced.extend([path.to_owned(), format!("{stage}/stage")]);
            } else if path.ends_with("/journal.jsonl") {
                unsynced.insert(path.to_owned());
            }
        }
        assert!(unsynced.is_empty(), "{line}: {unsynced:?}");
        assert_eq!(
            transactions > 0,
            line.contains('_'),
            "only the helpers change state, and {line} made {transactions}"
        );
    });
}

#[test]
fn old_finished_cards_leave_the_board_and_are_still_known() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "First");
    swarm.pass("a", "b", "First");
    swarm.pass("b", "a", "First");
    swarm.done("a").ok();
    let later = |n| format!("later-{n}\tdone\t2999-01-01T00:00:00Z\t2999-01-01T00:00:00Z\tid-{n:03}\t0\n");
    swarm.write(OP, BOARD, swarm.read(OP, BOARD) + &(0..150).map(later).collect::<String>());
    swarm.ctl("task new open").ok();

    let board = swarm.read(OP, BOARD);
    assert!(board.lines().count() == 101 && board.starts_with("later-50\t"), "{board}");
    let listed = swarm.ctl("task list --json").ok().json();
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|card| card["name"].as_str().unwrap()).collect();
    let later: Vec<_> = (0..150).map(|n| format!("later-{n}")).collect();
    assert_eq!(names.join(" "), format!("First {} open", later.join(" ")));

    swarm.ctl("task new fIRST").exits(1).warns("Duplicate task name: 'First'");

    swarm.commit("a", "more.txt", "more").ok();
    swarm.send("a", "b", "first").exits(2).warns("is in lane done");
    swarm.ctl("land first").ok().prints("Landed First");
    swarm.ctl("task cancel First").exits(2).warns("has landed");
}

/// The commands that agents type for one task, if each works only when mail waits for it and does what is printed.
/// `send` gives the commands that hand a claim on.
fn agent_commands(pack: &str, send: fn(&Ran) -> Vec<String>) -> usize {
    let swarm = Swarm::pack(pack);
    swarm.ctl("task new t --approved").ok();
    let mut typed = 0;
    loop {
        swarm.deliver();
        let status = swarm.status();
        let Some(role) = status["roles"].as_array().unwrap().iter().find(|role| role["queued"] != 0) else { break };
        let who = role["role"].as_str().unwrap();
        let claim = swarm.next(who).ok();
        let lines = if claim.value("NEXT_ROLE").is_some() {
            swarm.write(who, &format!("{who}.txt"), who);
            [vec!["git add -A && git commit -qm Work".to_owned()], send(&claim)].concat()
        } else {
            vec!["done_with_current".to_owned()]
        };
        for line in &lines {
            swarm.sh(who, line).ok();
        }
        typed += 1 + lines.len();
    }
    swarm.ctl("land").ok().prints("Landed t");
    typed
}

#[test]
fn a_task_takes_nine_agent_commands_with_the_team_pack() {
    let by_draft = |claim: &Ran| {
        let draft = format!("type: git_handoff\nto: {}\npriority: 50\ntask: t\n", claim.value("NEXT_ROLE").unwrap());
        vec![format!("mkdir -p tmp && printf '{draft}' > tmp/draft"), SEND.to_owned()]
    };
    let at_once = |_: &Ran| vec!["swarm_handoff --next".to_owned()];
    let counts = [agent_commands("team", at_once), agent_commands("four", by_draft), agent_commands("four", at_once)];
    assert_eq!(counts, [9, 26, 22]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_pools_backlog_is_read_no_more_often_for_more_workers() {
    if !crate::fixture::available("strace") {
        return;
    }
    let reads = |workers: &str| {
        let swarm = Swarm::team(&[&format!("b {workers}"), "c 1"], "");
        swarm.sh(OP, "for n in 1 2 3 4 5; do swarmctl task new t$n; done").ok();
        swarm.deliver();
        ["swarmctl status", "swarmctl doctor"].map(|line| {
            system_calls(&swarm, "/^open", line)
                .iter()
                .filter(|call| call.contains(".handoff\"") || call.contains(".handoff>"))
                .count()
        })
    };
    let few = reads("2");
    assert!(few[0] >= 5 && reads("6") == few, "{few:?}");
}

#[test]
fn a_send_that_carries_only_its_own_commits_asks_nothing_about_other_tasks_refs() {
    let swarm = Swarm::with_queue("");
    swarm.finish("earlier", "earlier.txt", "x");
    swarm.start("a", "t");
    swarm.commit("a", "t.txt", "x").ok();
    let traced = swarm.sh("a", "SWARMFORGE_LOG=debug swarm_handoff --next").ok().warns("rev-list");
    traced.lacks("--glob").lacks("for-each-ref");
}
