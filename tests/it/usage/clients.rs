//! Each client's format. The samples are what the real clients wrote for a scripted model in four turns with a compaction,
//! without the words. The model gave its Nth reply 1000 + N input, 200 + N cached and 30 + N output tokens.

use std::fs;

use serde_json::{Value, json};

use super::counts;
use crate::fixture::{OP, Ran, Swarm};

fn transcript(swarm: &Swarm, client: &str) -> std::path::PathBuf {
    swarm.home().join(client).join("transcript.jsonl")
}

fn stop(swarm: &Swarm, client: &str) -> Ran {
    let file = transcript(swarm, client);
    let payload = json!({ "hook_event_name": "Stop", "session_id": "s", "transcript_path": file });
    swarm.client_hook("a", client, &payload).ok()
}

fn write_lines(swarm: &Swarm, file: &str, lines: &[Value]) {
    swarm.write(OP, &format!("../home/{file}"), lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn what_the_real_clients_wrote_adds_up_to_the_models_replies() {
    // The numbers that are left out are titles, and the compactions of Gemini CLI and Grok. No client records those.
    let samples: [(&str, &[u64], Value, bool); 5] = [
        ("claude", &[1, 2, 4, 5, 7, 8, 9, 10, 11], json!([1263, 200_000]), true),
        ("codex", &[1, 3, 4, 5, 6], json!([1248, 258_400]), true),
        ("gemini", &[1, 2, 3, 4, 5, 8, 9], json!([1257, 1_048_576]), false),
        ("copilot", &[1, 2, 3, 4, 5, 6, 7, 8], json!([1254, 128_000]), true),
        ("grok", &[1, 2, 4, 5, 8, 11, 12], json!([1265, 100_000]), false),
    ];
    for (client, replies, context, has_compaction) in samples {
        let swarm = Swarm::abc("");
        swarm.sh(OP, &format!("cp -R '{}/tests/it/usage/samples/{client}' ~", env!("CARGO_MANIFEST_DIR"))).ok();

        swarm
            .client_hook(
                "a",
                client,
                &json!({ "hook_event_name": "SessionStart", "transcript_path": transcript(&swarm, client) }),
            )
            .ok();
        swarm.client_hook("a", client, &json!({ "hook_event_name": "PreCompact" })).ok();
        for _ in 0..2 {
            assert_eq!(stop(&swarm, client).all(), "", "{client}");
        }
        let total = &swarm.usage("")["total"];
        let sum = |base: u64| replies.iter().map(|number| base + number).sum::<u64>();
        assert_eq!(counts(total), json!([sum(1000), sum(200), sum(30)]), "{client}");
        assert_eq!(total["complete"], has_compaction, "{client}");
        let fill = &swarm.role("a")["context"];
        assert_eq!(json!([fill["tokens"], fill["window"]]), context, "{client}");
    }
}

#[test]
fn codexs_totals_may_begin_again_and_its_subagents_and_forks_copy_them() {
    let swarm = Swarm::abc("");
    let usage = |input: u64| json!({ "input_tokens": input, "cached_input_tokens": 10, "output_tokens": 5 });
    let total = |input| json!({ "type": "event_msg", "payload": { "type": "token_count", "info": { "total_token_usage": usage(input) } } });
    let response = |thread: &str, input| json!({ "type": "token_usage_record", "payload": { "thread_id": thread, "response_id": thread, "usage": usage(input) } });
    let no_info = json!({ "type": "event_msg", "payload": { "type": "token_count", "info": null } });
    write_lines(
        &swarm,
        "codex/transcript.jsonl",
        &[no_info, total(110), response("parent", 110), total(310), total(310), total(50)],
    );
    write_lines(
        &swarm,
        "codex/child.jsonl",
        &[total(110), response("parent", 110), response("child", 1010), total(1120)],
    );
    swarm.start("a", "t");
    stop(&swarm, "codex");
    assert_eq!(swarm.spent("t"), json!([340, 20, 10]));

    let file = swarm.home().join("codex/child.jsonl");
    let tool =
        json!({ "hook_event_name": "PreToolUse", "tool_name": "Read", "agent_id": "child", "transcript_path": file });
    swarm.client_hook("a", "codex", &tool).ok();
    assert_eq!(swarm.spent("t"), json!([1340, 30, 15]));

    let forked = json!({ "type": "session_meta", "payload": { "forked_from_id": "parent" } });
    write_lines(&swarm, "codex/fork.jsonl", &[forked, total(310), response("fork", 20), total(330)]);
    let file = swarm.home().join("codex/fork.jsonl");
    swarm.client_hook("a", "codex", &json!({ "hook_event_name": "Stop", "transcript_path": file })).ok();
    assert_eq!(swarm.spent("t"), json!([1350, 40, 20]));
}

#[test]
fn subagents_count_for_the_task_and_not_for_the_context() {
    let claude = |id: &str, input: u64| json!({ "type": "assistant", "message": { "id": id, "usage": { "input_tokens": input, "output_tokens": 1 } } });
    let gemini =
        |id: &str, input: u64| json!({ "type": "gemini", "id": id, "tokens": { "input": input, "output": 1 } });
    for (client, own, side_file, side) in [
        ("claude", claude("own", 100), "transcript/subagents/agent-1.jsonl", claude("side", 9000)),
        ("gemini", gemini("own", 100), "s/agent-1.jsonl", gemini("side", 9000)),
    ] {
        let swarm = Swarm::abc("");
        swarm.start("a", "t");
        write_lines(&swarm, &format!("{client}/transcript.jsonl"), &[own]);
        write_lines(&swarm, &format!("{client}/{side_file}"), &[side]);
        stop(&swarm, client);
        assert_eq!((swarm.spent("t"), &swarm.role("a")["context"]["tokens"]), (json!([9100, 0, 2]), &json!(101)));
    }
}

#[test]
fn copilots_transcript_is_found_before_it_names_it() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let usage = json!({ "inputTokens": 30, "cacheReadTokens": 10, "outputTokens": 5 });
    let record = json!({ "type": "session.usage_record", "id": "1", "data": { "usage": usage } });
    write_lines(&swarm, ".copilot/session-state/s/events.jsonl", &[record]);
    swarm
        .client_hook(
            "a",
            "copilot",
            &json!({ "hook_event_name": "PreToolUse", "tool_name": "Read", "session_id": "s" }),
        )
        .ok();
    assert_eq!(swarm.spent("t"), json!([20, 10, 5]));
}

#[test]
fn what_grok_writes_after_a_turn_counts_for_that_turn() {
    let swarm = Swarm::abc("");
    write_lines(&swarm, "grok/transcript.jsonl", &[]);
    for (task, total) in [("first", 100), ("second", 130)] {
        swarm.start("a", task);
        swarm.commit("a", task, task).ok();
        swarm.send("a", "b", task).ok();
        assert_eq!(stop(&swarm, "grok").all(), "");
        let session = json!({ "inputTokens": total, "cachedReadTokens": 0, "outputTokens": 0 });
        let usage = json!({ "updatedAt": jiff::Timestamp::now(), "session": session });
        fs::write(swarm.home().join("grok/usage.json"), usage.to_string()).unwrap();
    }
    assert_eq!([swarm.spent("first"), swarm.spent("second")], [json!([100, 0, 0]), json!([30, 0, 0])]);

    // It is killed in its third turn.
    for file in [transcript(&swarm, "grok"), swarm.home().join("next/updates.jsonl")] {
        let tool = json!({ "hook_event_name": "PreToolUse", "tool_name": "read_file", "transcript_path": file });
        swarm.client_hook("a", "grok", &tool).ok();
    }
    swarm.ctl("usage").ok().prints("has no counts for a turn that was cut off");
}

#[test]
fn opencodes_counts_are_those_of_our_plugin() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let line = |id: &str, input: u64| json!({ "id": id, "model": "m", "input": input, "cached": 20, "output": 30, "window": 1000, "is_subagent": id == "side" });
    write_lines(&swarm, "opencode/transcript.jsonl", &[line("own", 50), line("own", 50), line("side", 700)]);
    stop(&swarm, "opencode");
    assert_eq!((swarm.spent("t"), &swarm.role("a")["context"]["percent"]), (json!([750, 40, 60]), &json!(10)));
}
