//! What cannot be read is unknown: never zero, never a failed hook, and said once.

use std::fs;

use serde_json::json;

use super::{Conversation, counts};
use crate::fixture::{OP, Swarm};

type Damage = fn(&Swarm, &Conversation);

fn replace_with(swarm: &Swarm, talk: &Conversation, command: &str) {
    swarm.sh(OP, &format!("rm '{0}' && {command} '{0}'", talk.file.display())).ok();
}

#[test]
fn a_damaged_transcript_keeps_what_was_counted_and_gets_one_notice() {
    let damages: [(&str, Damage); 9] = [
        ("is missing", |_, talk| fs::remove_file(&talk.file).unwrap()),
        ("was cut short", |swarm, talk| {
            swarm.sh(OP, &format!("truncate -s -300 '{}'", talk.file.display())).ok();
        }),
        ("was replaced", |_, talk| {
            fs::write(&talk.file, format!("{{}}\n{}", fs::read_to_string(&talk.file).unwrap())).unwrap();
        }),
        ("unknown form", |_, talk| talk.append(b"\xff\x00 not JSON\n")),
        ("unknown form", |_, talk| talk.append("{\"type\":\"assistant\",\"message\":{\"usage\":{\"tokens_in\":5}}}\n")),
        ("unknown form", |_, talk| {
            talk.append("{\"type\":\"assistant\",\"message\":{\"usage\":{\"input_tokens\":-1,\"output_tokens\":1}}}\n");
        }),
        ("is too large", |swarm, talk| drop(swarm.sh(OP, &format!("truncate -s 5G '{}'", talk.file.display())).ok())),
        ("it is not a file", |swarm, talk| replace_with(swarm, talk, "mkfifo")),
        ("it is not a file", |swarm, talk| replace_with(swarm, talk, "ln -s /dev/zero")),
    ];
    for (cause, damage) in damages {
        let swarm = Swarm::abc("");
        swarm.start("a", "t");
        let talk = swarm.converse("a", "1");
        for _ in 0..3 {
            talk.spend([10, 0, 1]);
        }
        talk.stop();
        damage(&swarm, &talk);
        assert_eq!(talk.stop().warns("NOTICE: some usage of a is unknown").warns(cause).out, "");
        assert_eq!([talk.tool().all(), talk.stop().all()], ["", ""], "{cause}");

        let usage = swarm.usage("");
        assert_eq!(
            (counts(&usage["tasks"][0]), &usage["tasks"][0]["complete"]),
            (json!([30, 0, 3]), &json!(false)),
            "{cause}"
        );
        assert_eq!(swarm.ctl("usage").ok().prints("30+").out.matches(cause).count(), 1, "{cause}");
        assert_eq!((swarm.events("usage_unknown").len(), swarm.attention().len()), (1, 0), "{cause}");
    }
}

#[test]
fn counting_goes_on_after_a_huge_line() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    talk.append("x".repeat(17 << 20) + "\n");
    talk.spend([10, 0, 0]);
    talk.tool().warns("is too large");
    assert_eq!(swarm.spent("t"), json!([10, 0, 0]));
}

#[test]
fn half_a_line_that_a_killed_agent_left_is_unknown() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.converse("a", "1").append("{\"type\":\"assis");
    swarm.converse("a", "2").spend([10, 0, 0]);
    swarm.ctl("usage").ok().prints("10+").prints("a-1.jsonl was cut short");
}

#[test]
fn a_task_with_no_counts_is_unknown_and_not_zero() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    assert_eq!(swarm.spent("t"), json!([null, null, null]));
    swarm.ctl("usage").ok().prints("unknown  unknown  unknown").prints("named no transcript");

    // A later version of the client has other names for everything.
    let talk = swarm.converse("a", "1");
    talk.append("{\"kind\":\"reply\",\"spent\":5}\n");
    talk.stop();
    talk.stop().warns("holds no token counts");
    assert_eq!(swarm.spent("t"), json!([null, null, null]));
}

#[test]
fn a_lost_meter_is_made_again_from_the_ledger() {
    let swarm = Swarm::abc("[budget]\ntask_tokens = 100");
    swarm.start("a", "t");
    let talk = swarm.converse("a", "1");
    talk.spend([60, 0, 0]);
    talk.stop();
    swarm.write(OP, ".swarmforge/usage/a/meter.json", "");
    talk.stop().warns("its meter was lost");
    talk.spend([60, 0, 0]);
    assert_eq!(swarm.spent("t"), json!([120, 0, 0]));
    swarm.ctl("attention").prints("120 of 100 tokens");
}

#[test]
fn a_meter_that_cannot_be_written_fails_no_hook() {
    let swarm = Swarm::abc("[role.a]\ndeny_commands = ['ls']");
    swarm.write(OP, ".swarmforge/usage", "a file in the way");
    let talk = swarm.converse("a", "1");
    talk.spend([1, 0, 0]);
    swarm.ctl("task new t").ok();
    talk.stop().prints("Handoff mail is waiting");
    talk.hook("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } })).exits(2);
}

#[test]
fn agents_of_one_turn_each_show_an_unknown_form_too() {
    let swarm = Swarm::abc("[budget]\nday_tokens = 100");
    let talk = swarm.converse("a", "1");
    talk.append("{\"kind\":\"reply\",\"spent\":5}\n");
    talk.stop();
    swarm.converse("a", "2");
    swarm.waiting("unmeasured");
    swarm.ctl("status").ok().prints("The budget cannot be measured for a: its transcript");
}

#[test]
fn a_turn_that_is_killed_after_its_transcript_has_gone_is_unknown() {
    let swarm = Swarm::abc("");
    let talk = swarm.converse("a", "1");
    talk.spend([10, 0, 0]);
    talk.tool();
    fs::remove_file(&talk.file).unwrap();
    swarm.ctl("usage").ok().prints("10+").prints("a-1.jsonl is missing");
    swarm.converse("a", "2");
    assert_eq!(swarm.events("usage_unknown").len(), 1);
}

#[test]
fn a_ledger_that_is_cut_or_cannot_be_written_says_so() {
    let swarm = Swarm::abc("[budget]\nday_tokens = 100");
    let talk = swarm.converse("a", "1");
    talk.spend([1, 0, 0]);
    talk.spend([10, 0, 0]);
    talk.stop();
    swarm.sh(OP, "truncate -s -30 .swarmforge/usage/a/ledger.jsonl").ok();
    swarm.ctl("usage").ok().prints(" 1+").prints("its ledger was cut short");
    assert_eq!(swarm.status()["budget"]["today"]["spent"], 11);
    swarm.ctl(&format!("approve {}", swarm.waiting("unmeasured"))).ok();

    swarm.sh(OP, "cd .swarmforge/usage/a && rm lock && mkdir lock").ok();
    talk.stop().warns("its counts cannot be stored");
    assert_eq!(talk.stop().all(), "");
    swarm.waiting("unmeasured");
}
