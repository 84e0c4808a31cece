//! Each request counts once, and for the right task.

use std::fs;

use jiff::Timestamp;
use serde_json::json;

use super::{counts, reply};
use crate::fixture::{OP, Swarm};

#[test]
fn a_turn_counts_for_the_task_that_it_claims_and_for_the_one_that_it_hands_on() {
    let swarm = Swarm::abc("");
    let talk = swarm.converse("a", "1");
    talk.spend([1, 0, 0]);
    talk.stop();

    talk.spend([10, 0, 0]);
    talk.tool();
    swarm.start("a", "first");
    talk.spend([100, 7, 3]);
    swarm.commit("a", "first", "first").ok();
    swarm.send("a", "b", "first").ok();
    talk.spend([1000, 0, 0]);
    swarm.start("a", "second");
    talk.spend([10_000, 0, 0]);
    swarm.commit("a", "second", "second").ok();
    swarm.send("a", "b", "second").ok();
    let last_reply = Timestamp::now();
    talk.stop();
    // The client writes the turn's last reply after its hook has run.
    talk.spend_at([100_000, 0, 0], last_reply);
    talk.spend([2, 0, 0]);
    talk.stop();

    assert_eq!([swarm.spent("first"), swarm.spent("second")], [json!([1110, 7, 3]), json!([110_000, 0, 0])]);
    let usage = swarm.usage("");
    assert_eq!([counts(&usage["no_task"]), counts(&usage["total"])], [json!([3, 0, 0]), json!([111_113, 7, 3])]);
}

#[test]
fn a_batch_shares_its_tokens_evenly() {
    let swarm = Swarm::with(&["a", "b batch"], "");
    for task in ["x", "y"] {
        swarm.start("a", task);
        swarm.commit("a", task, task).ok();
        swarm.send("a", "b", task).ok();
    }
    let talk = swarm.converse("b", "1");
    swarm.next("b").ok().prints("COUNT: 2");
    talk.spend([101, 10, 0]);
    assert_eq!([swarm.spent("x"), swarm.spent("y")], [json!([51, 5, 0]), json!([50, 5, 0])]);
}

#[test]
fn a_killed_agent_loses_nothing_and_a_resumed_one_repeats_nothing() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let killed = swarm.converse("a", "1");
    killed.append(reply("growing", [10, 0, 1], Timestamp::now()));
    killed.tool();
    killed.append(reply("growing", [10, 0, 5], Timestamp::now()));
    killed.spend([100, 0, 0]);

    let resumed = swarm.converse("a", "2");
    resumed.append(fs::read(&killed.file).unwrap());
    resumed.spend([1000, 0, 0]);
    resumed.stop();
    fs::remove_file(&killed.file).unwrap();
    assert_eq!(resumed.stop().all(), "");
    assert_eq!((swarm.spent("t"), &swarm.usage("")["total"]["complete"]), (json!([1110, 0, 5]), &json!(true)));
}

#[test]
fn a_hook_that_is_killed_at_any_write_counts_nothing_twice() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    let payload = json!({ "hook_event_name": "Stop", "transcript_path": talk.file });
    swarm.write(OP, "../home/payload", payload.to_string());
    for write in 1..=3 {
        talk.spend([10, 0, 0]);
        let ran =
            swarm.sh("a", &format!("SWARMFORGE_TEST_CRASH_AT={write} swarm_hook claude < ~/payload || echo killed"));
        assert_eq!(ran.out.contains("killed"), write < 3);
        assert_eq!(swarm.spent("t"), json!([10 * write, 0, 0]));
    }
}

#[test]
fn hooks_at_once_count_once() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    for _ in 0..400 {
        talk.spend([1, 0, 0]);
    }
    swarm.write(OP, "../home/payload", json!({ "hook_event_name": "Stop", "transcript_path": talk.file }).to_string());
    swarm.sh("a", "for _ in 1 2 3 4 5 6; do swarm_hook claude < ~/payload & swarmctl usage & done; wait").ok();
    assert_eq!(swarm.spent("t"), json!([400, 0, 0]));
}

#[test]
fn half_a_line_waits_for_its_rest_and_no_word_is_kept() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    talk.spend([1, 0, 0]);
    // A client that cuts a text between the halves of an emoji writes such an escape.
    let line =
        reply("late", [10, 0, 0], Timestamp::now()).replace("A secret", "A secret \\ud83d").replace('\n', "\r\n\n");
    talk.append(&line[..50]);
    assert_eq!((talk.stop().all(), swarm.spent("t")), (String::new(), json!([1, 0, 0])));
    talk.append(&line[50..]);
    assert_eq!((talk.stop().all(), swarm.spent("t")), (String::new(), json!([11, 0, 0])));
    swarm.sh(OP, "grep -r 'A secret' .swarmforge").exits(1);
    assert_eq!(swarm.git(OP, "status --porcelain -- .swarmforge"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn the_end_of_a_turn_reads_only_what_is_new_and_leaves_a_great_backlog() {
    if !crate::fixture::available("strace") {
        return;
    }
    let swarm = Swarm::abc("[budget]\ntask_tokens = 1000\nday_tokens = 1000");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    talk.append(format!("{}\n", json!({ "type": "user", "text": "x".repeat(100_000) })).repeat(60));
    swarm.write(OP, "../home/payload", json!({ "hook_event_name": "Stop", "transcript_path": talk.file }).to_string());
    for turn in 1..=2 {
        talk.spend([1, 0, 0]);
        swarm.sh("a", "strace -y -s 0 -o ~/calls -e trace=read,pread64 swarm_hook claude < ~/payload").ok();
        let calls = swarm.read(OP, "../home/calls");
        let reads = calls.lines().filter(|call| call.contains("a-1.jsonl>"));
        let bytes: usize = reads.map(|call| call.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum();
        assert!(bytes < 2000 && (bytes > 0) == (turn == 2) && !calls.contains("ledger"), "{calls}");
        assert_eq!(swarm.spent("t"), json!([turn, 0, 0]));
    }
}
