//! A task's history in a long journal: the index gives what a full reading would, whatever has happened to either.

use std::fs;

use serde_json::Value;

use crate::fixture::{OP, Swarm};

const JOURNAL: &str = ".swarmforge/journal.jsonl";
const INDEX: &str = ".swarmforge/journal.index";

/// Adds the events of so many other tasks.
fn let_others_pass(swarm: &Swarm, tasks: usize) {
    let event = |n| {
        let task = format!(r#"{{"id":"other-{n}","name":"other-{n}"}}"#);
        format!(r#"{{"at":"2020-01-01T00:00:00Z","event":"created","tasks":[{task}],"detail":"{:x<400}"}}"#, "") + "\n"
    };
    swarm.write(OP, JOURNAL, swarm.read(OP, JOURNAL) + &(0..tasks).map(event).collect::<String>());
}

/// The task `Long` has events at the journal's start, in its middle and at its end.
fn with_a_long_journal() -> Swarm {
    let swarm = Swarm::abc("");
    swarm.start("a", "Long");
    let_others_pass(&swarm, 2500);
    swarm.pass("a", "b", "Long");
    let_others_pass(&swarm, 2500);
    swarm.pass("b", "c", "Long");
    swarm
}

#[track_caller]
fn assert_whole_history(swarm: &Swarm) {
    let is_its = |line: &&str| line.contains(r#""name":"Long""#);
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let all: Vec<_> = swarm.ctl("log --json").ok().out.lines().filter(is_its).map(parse).collect();
    let found: Vec<_> = swarm.ctl("log --task lONG --json").ok().out.lines().map(parse).collect();
    assert!(all.len() > 5);
    assert_eq!(found, all);
}

#[test]
fn the_index_follows_the_journal_and_survives_any_damage() {
    let swarm = with_a_long_journal();
    assert_whole_history(&swarm);
    let index = swarm.read(OP, INDEX);
    assert!(index.lines().count() > 20);

    let half = index.len() / 2;
    let without_a_line = index.replacen(index.split_inclusive('\n').next().unwrap(), "", 1);
    let with_zeros = format!("{}{}{}", &index[..30], "\0".repeat(200), &index[230..]);
    for damaged in ["", "nonsense\n", &index[..half], &without_a_line, &with_zeros, &index.replace('\n', "\r\n")] {
        swarm.write(OP, INDEX, damaged);
        assert_whole_history(&swarm);
    }

    let_others_pass(&swarm, 500);
    assert_whole_history(&swarm);
    let journal = swarm.read(OP, JOURNAL);
    for edited in [journal.replace("other-1", "o-1"), journal.replace("other-2", "another-2")] {
        swarm.write(OP, JOURNAL, edited);
        assert_whole_history(&swarm);
    }

    fs::remove_file(swarm.root.join(INDEX)).and_then(|()| fs::create_dir(swarm.root.join(INDEX))).unwrap();
    assert_whole_history(&swarm);
}

#[test]
#[cfg(target_os = "linux")]
fn a_tasks_history_reads_little_of_the_journal() {
    if !crate::fixture::available("strace") {
        return;
    }
    let swarm = with_a_long_journal();
    swarm.ctl("log --task long").ok();
    swarm.sh(OP, "strace -y -s 0 -o ~/calls -e trace=read swarmctl log --task long").ok();
    let calls = fs::read_to_string(swarm.home().join("calls")).unwrap();
    let bytes = |call: &str| call.rsplit(' ').next().unwrap().parse::<usize>().unwrap();
    let read: usize = calls.lines().filter(|call| call.contains("/journal.jsonl>")).map(bytes).sum();
    assert!(read > 0 && read < swarm.read(OP, JOURNAL).len() / 5, "{read}");
}
