//! How full a context is, and what is done when it is nearly so.

use serde_json::json;

use crate::fixture::{OP, Swarm};

const WORD: &str = "Commit your work now, and write down where you stand";

fn checkpoints(swarm: &Swarm) -> Vec<String> {
    swarm.events("checkpoint").iter().map(|event| event["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn at_eighty_percent_the_worktree_is_saved_and_the_agent_is_told_once() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.ctl("status").ok().lacks("CONTEXT");
    swarm.write("a", "unsaved.txt", "half");
    let talk = swarm.converse("a", "1");
    talk.spend([999, 159_000, 0]);
    assert_eq!((talk.tool().all(), checkpoints(&swarm).len()), (String::new(), 0));
    swarm.ctl("status").ok().prints("CONTEXT").prints("79%");

    talk.spend([1000, 159_000, 0]);
    let told = talk.tool().json();
    assert!(told["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains(WORD), "{told}");
    assert_eq!(swarm.git(OP, &format!("show {}:unsaved.txt", checkpoints(&swarm)[0])), "half");
    for tokens in [158_000, 180_000] {
        talk.spend([0, tokens, 0]);
        assert_eq!([talk.tool().all(), talk.stop().all()], ["", ""]);
    }
    assert_eq!(checkpoints(&swarm).len(), 1);

    // After a compaction it can fill again.
    talk.append(format!("{}\n", json!({ "type": "system", "compactMetadata": { "postTokens": 20_000 } })));
    assert_eq!(swarm.role("a")["context"], json!({ "tokens": 20_000, "window": 200_000, "percent": 10 }));
    talk.spend([0, 170_000, 0]);
    assert_eq!(talk.stop().prints(WORD).json()["decision"], "block");
    assert_eq!(checkpoints(&swarm).len(), 2);
}

#[test]
fn the_word_waits_until_the_agent_can_hear_it_and_has_a_task() {
    let swarm = Swarm::abc("[role.a]\ncontext_window = 1000\ndeny_commands = ['rm']");
    let talk = swarm.converse("a", "1");
    talk.spend([900, 0, 0]);
    assert_eq!((talk.stop().all(), checkpoints(&swarm).len()), (String::new(), 1));
    swarm.start("a", "t");
    talk.hook("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "rm x" } })).exits(2).lacks(WORD);
    talk.hook("PreToolUse", json!({ "tool_name": "Read", "agent_id": "helper" })).ok().lacks(WORD);
    talk.hook("Stop", json!({ "stop_hook_active": true })).ok().lacks(WORD);
    talk.tool().prints("90% full").prints(WORD);
    assert_eq!(checkpoints(&swarm).len(), 1);
}

#[test]
fn gemini_is_told_at_the_end_of_its_turn() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let file = swarm.home().join("chat.jsonl");
    std::fs::write(
        &file,
        json!({ "type": "gemini", "id": "1", "tokens": { "input": 900_000, "output": 0 } }).to_string(),
    )
    .unwrap();
    let hook = |event| {
        swarm
            .client_hook(
                "a",
                "gemini",
                &json!({ "hook_event_name": event, "tool_name": "glob", "transcript_path": file }),
            )
            .ok()
    };
    assert_eq!((hook("BeforeTool").all(), checkpoints(&swarm).len()), (String::new(), 1));
    hook("AfterAgent").prints("85% full").prints(WORD);
}

#[test]
fn a_context_beyond_claudes_usual_window_shows_that_it_has_the_large_one() {
    let swarm = Swarm::abc("");
    let talk = swarm.converse("a", "1");
    talk.spend([0, 250_000, 0]);
    talk.spend([0, 170_000, 0]);
    assert_eq!(swarm.role("a")["context"]["percent"], 17);
}
