//! `swarm_hook copilot|grok|opencode`, with payloads as those clients send them, and our plugin for OpenCode.

use std::fs;

use serde_json::{Value, json};

use super::hooks::{RULES, hook, raw, silent, tool};
use crate::fixture::{OP, Ran, Swarm, available};

const CLIENTS: [&str; 3] = ["copilot", "grok", "opencode"];

/// The reason that the client would show its model. Panics if it would not take the reply for a denial.
#[track_caller]
fn reason(client: &str, ran: Ran) -> String {
    let decision = match client {
        "opencode" => return ran.exits(2).all(),
        "grok" => ran.ok().json()["hookSpecificOutput"].take(),
        _ => ran.ok().json(),
    };
    assert_eq!(decision["permissionDecision"], "deny");
    decision["permissionDecisionReason"].as_str().unwrap().to_owned()
}

#[track_caller]
fn note(ran: Ran) -> String {
    let reply = ran.ok().lacks("permissionDecision").json();
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned()
}

fn edits(path: &str) -> Vec<(&'static str, &'static str, Value)> {
    let patch = format!("*** Begin Patch\n*** Update File: docs/guide.md\n*** Move to: {path}\n*** End Patch\n");
    vec![
        ("copilot", "Write", json!({ "path": path, "file_text": "x" })),
        ("copilot", "Edit", json!({ "path": path, "old_str": "x", "new_str": "y" })),
        ("copilot", "Edit", json!({ "command": "insert", "path": path })),
        ("copilot", "Edit", json!(patch)),
        ("grok", "write", json!({ "file_path": path })),
        ("grok", "write", json!({ "file_path": format!(" \"{path}\" ") })),
        ("grok", "write", json!({ "file_path": format!("~/../project/.worktrees/b/{path}") })),
        ("grok", "search_replace", json!({ "file_path": path })),
        ("grok", "hashline_edit", json!({ "file_path": path, "edits": [] })),
        ("grok", "apply_patch", json!({ "patch": patch })),
        ("opencode", "write", json!({ "filePath": path })),
        ("opencode", "edit", json!({ "filePath": path })),
        ("opencode", "apply_patch", json!({ "patchText": patch.replace("to: ", "to:") })),
    ]
}

#[test]
fn every_edit_tool_is_judged() {
    let swarm = Swarm::abc(RULES);
    for (client, name, input) in edits("docs/new.md") {
        silent(tool(&swarm, client, name, input));
    }
    silent(tool(&swarm, "copilot", "Edit", json!({ "command": "view", "path": "src/lib.rs" })));
    silent(tool(&swarm, "opencode", "read", json!({ "filePath": "src/lib.rs" })));
    let whole = tool(&swarm, "claude", "Write", json!({ "file_path": "src/lib.rs" })).exits(2).all();
    for (client, name, input) in edits("src/lib.rs") {
        let reason = reason(client, tool(&swarm, client, name, input));
        assert!(reason.starts_with("BLOCKED writes:") && reason.contains("- src/lib.rs\n"), "{reason}");
        assert!(client == "grok" || reason.trim() == whole.trim(), "{reason}");
    }
}

#[test]
fn commands_and_tools_are_denied_under_each_clients_names() {
    let swarm = Swarm::abc(RULES);
    let shells = [("copilot", "Bash"), ("grok", "run_terminal_command"), ("grok", "monitor"), ("opencode", "bash")];
    for (client, shell) in shells {
        silent(tool(&swarm, client, shell, json!({ "command": "git status" })));
    }
    let agents = [("copilot", "Agent"), ("grok", "spawn_subagent"), ("grok", "workflow"), ("opencode", "task")];
    for (client, name) in shells.into_iter().chain(agents) {
        let ran = tool(&swarm, client, name, json!({ "command": "make && git push" }));
        assert!(reason(client, ran).starts_with("BLOCKED denied:"));
    }
    swarm.settings("[role.b]\ndeny_tools = ['Edit', 'Write']");
    for (client, name, input) in edits("docs/new.md") {
        assert!(reason(client, tool(&swarm, client, name, input)).starts_with("BLOCKED denied:"));
    }
}

#[test]
fn grok_gets_the_whole_of_a_long_denial_with_the_next_hook() {
    let swarm = Swarm::abc(RULES);
    let input = json!({ "file_path": "src/a/path/that/is/long/enough.rs" });
    let whole = tool(&swarm, "claude", "Write", input.clone()).exits(2).all();
    let deny = || reason("grok", tool(&swarm, "grok", "write", input.clone()));
    let read = || tool(&swarm, "grok", "read_file", json!({}));
    assert!(whole.chars().count() > 256 && deny().chars().count() <= 256);
    assert!(deny().ends_with("follows your next tool call."));
    assert_eq!(note(read()).matches(whole.trim()).count(), 1);
    silent(read());

    deny();
    let stop = || hook(&swarm, "grok", "Stop", json!({ "stopHookActive": false }));
    assert!(stop().ok().json()["reason"].as_str().unwrap().contains(whole.trim()));
    silent(stop());
}

#[test]
fn a_malformed_call_is_denied_and_a_fault_of_ours_is_not() {
    let swarm = Swarm::abc("");
    for (client, name) in [("copilot", "Write"), ("grok", "write"), ("opencode", "write")] {
        assert!(reason(client, tool(&swarm, client, name, json!({}))).contains("has no tool_input."));
    }
    let cut = |name: &str| {
        let input = r#"{"file_path":"a.txt","content":"xx [truncated]"#;
        hook(
            &swarm,
            "grok",
            "PreToolUse",
            json!({ "tool_name": name, "tool_input": input, "toolInputTruncated": true }),
        )
    };
    for name in ["write", "apply_patch", "run_terminal_command"] {
        assert!(reason("grok", cut(name)).contains("cut the tool's input short"));
    }
    silent(cut("todo_write"));

    let edit = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "ls" } });
    for (client, code) in [("copilot", 0), ("grok", 1), ("opencode", 1)] {
        for args in ["--role nobody", "--no-such-flag"] {
            let ran = raw(&swarm, "b", &format!("{client} {args}"), edit.to_string());
            assert_eq!(ran.exits(code).warns("error:").out, "");
        }
    }
}

#[test]
fn a_turn_is_kept_going_once_and_never_a_subagents() {
    let swarm = Swarm::abc("");
    swarm.note("a", "b", "one").ok();
    for (client, key) in CLIENTS.into_iter().zip(["stop_hook_active", "stopHookActive", "stop_hook_active"]) {
        assert_eq!(hook(&swarm, client, "Stop", json!({ key: false })).ok().json()["decision"], "block");
        silent(hook(&swarm, client, "Stop", json!({ key: true })));
    }
    silent(hook(&swarm, "copilot", "Stop", json!({ "stop_hook_active": false, "parent_agent_id": "f8cf" })));
}

#[test]
fn context_goes_with_a_tool_where_the_client_takes_it_no_other_way() {
    let swarm = Swarm::abc("");
    swarm.ctl("anchor add --priority critical 'Never touch billing'").ok();
    let read = |client| tool(&swarm, client, "Read", json!({}));
    let start = hook(&swarm, "copilot", "SessionStart", json!({})).ok().json();
    assert!(start["additionalContext"].as_str().unwrap().contains("Never touch billing"));
    silent(read("copilot"));

    for (client, event) in [("grok", "SessionStart"), ("grok", "PreCompact"), ("copilot", "PreCompact")] {
        hook(&swarm, client, event, json!({})).ok();
        let subagent = json!({ "tool_name": "Read", "subagentType": "explore", "parent_agent_id": "f8cf" });
        silent(hook(&swarm, client, "PreToolUse", subagent));
        silent(read("claude"));
        assert!(note(read(client)).contains("Never touch billing"));
        silent(read(client));
    }
}

/// Runs JavaScript in b's worktree with the plugin loaded as `plugin`, and returns what it has put in `seen`.
fn with_plugin(swarm: &Swarm, variables: &str, script: &str) -> Value {
    let start = format!(
        r#"import load from "{}/hooks/clients/opencode/swarm-handoff.mjs";
        const seen = {{ prompts: [] }};
        const client = {{ session: {{ promptAsync: async ({{ body }}) => seen.prompts.push(body) }} }};
        const permissions = {{ edit: "ask", bash: {{ "*": "ask", "git *": "allow" }} }};
        const plugin = await load({{ client, directory: process.cwd() }}, {{ permissions }});
        const publish = (type, properties) => plugin.event({{ event: {{ type, properties }} }});
        const answer = (id, sessionID, more) => publish("message.updated", {{ info: {{
            id, sessionID, role: "assistant", agent: "build", providerID: "p", modelID: "m", finish: "stop",
            time: {{ created: 1000, completed: 2000 }},
            tokens: {{ input: 1, output: 20, reasoning: 300, cache: {{ read: 4000, write: 50000 }} }}, ...more }} }});
        "#,
        env!("CARGO_MANIFEST_DIR")
    );
    fs::write(swarm.home().join("drive.mjs"), format!("{start}{script}\nconsole.log(JSON.stringify(seen));")).unwrap();
    swarm.sh("b", &format!("{variables} node ~/drive.mjs")).ok().json()
}

#[test]
fn the_plugin_denies_warns_and_keeps_a_finished_turn_going_once() {
    if !available("node") {
        return;
    }
    let swarm = Swarm::abc(&format!("{RULES}\n[rules]\ndenied = 'warn'"));
    swarm.ctl("anchor add --priority critical 'Never touch billing'").ok();
    swarm.note("a", "b", "one").ok();
    let script = r#"
        const call = (tool, args) => plugin["tool.execute.before"]({ tool, sessionID: "top", callID: "1" }, { args });
        seen.denial = await call("write", { filePath: "src/lib.rs" }).catch((error) => error.message);
        await call("bash", { command: "git push" });
        await plugin["tool.execute.after"]({ callID: "1" }, (seen.result = { output: "pushed" }));
        await plugin["experimental.chat.system.transform"]({ sessionID: "top" }, { system: (seen.system = []) });
        await publish("session.created", { info: { id: "sub", parentID: "top" } });
        seen.counts = [];
        for (const [session, more] of [["sub"], ["top", { error: {} }], ["top", { finish: "tool-calls" }], ["top"], ["top"]]) {
            await answer("id", session, more);
            await publish("session.idle", { sessionID: session });
            seen.counts.push(seen.prompts.length);
        }
        const config = { permission: { bash: { "git push": "deny" }, edit: "allow" } };
        await plugin.config(config);
        seen.rules = JSON.stringify(config.permission);"#;
    let seen = with_plugin(&swarm, "", script);
    let whole = tool(&swarm, "claude", "Write", json!({ "file_path": "src/lib.rs" })).exits(2).all();
    assert_eq!(seen["denial"], whole.trim());
    assert!(seen["result"]["output"].as_str().unwrap().starts_with("pushed\n\nWARNING denied:"));
    assert!(seen["system"][0].as_str().unwrap().contains("Never touch billing"));
    assert_eq!(seen["counts"], json!([0, 0, 0, 1, 1]));
    assert_eq!(seen["prompts"][0]["model"], json!({ "providerID": "p", "modelID": "m" }));
    assert_eq!(seen["rules"], r#"{"bash":{"*":"ask","git *":"allow","git push":"deny"},"edit":"allow"}"#);
}

#[test]
fn the_plugin_counts_each_request_once_in_the_file_that_it_names_to_every_hook() {
    if !available("node") {
        return;
    }
    let swarm = Swarm::abc("");
    // It stands in for the hook, and finds the file there already.
    swarm.write(
        OP,
        "../home/spy/swarm_hook",
        "#!/bin/sh\n{ cat; echo; } >> ~/payloads; ls ~/worker/opencode >> ~/found; true\n",
    );
    swarm.sh(OP, "chmod +x ~/spy/swarm_hook").ok();
    let script = r#"
        await plugin["experimental.chat.system.transform"]({}, { system: [] });
        await plugin["chat.params"]({ model: { id: "m", providerID: "p", limit: { context: 9000 } } });
        await publish("session.created", { info: { id: "sub", parentID: "top" } });
        await answer("one", "top", { time: { created: 1000 }, tokens: undefined });
        await answer("one", "top");
        await answer("one", "top");
        await answer("two", "sub", { modelID: "other" });
        await plugin["tool.execute.before"]({ tool: "read", sessionID: "top", callID: "1" }, { args: {} });
        await plugin["experimental.session.compacting"]({ sessionID: "top" });
        await publish("session.idle", { sessionID: "top" });"#;
    let lines = |text: String| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let read = |name: &str| fs::read_to_string(swarm.home().join(name)).unwrap();

    with_plugin(&swarm, "PATH=~/spy:$PATH", script);
    assert!(!read("payloads").contains("transcript_path") && !swarm.home().join("worker").exists());
    fs::remove_file(swarm.home().join("payloads")).unwrap();

    with_plugin(&swarm, "PATH=~/spy:$PATH SWARMFORGE_SESSION=~/worker", script);
    let payloads = lines(read("payloads"));
    let file = payloads[0]["transcript_path"].as_str().unwrap();
    assert!(payloads.iter().all(|payload| payload["transcript_path"] == file));
    assert_eq!([payloads.len(), read("found").lines().count()], [4, 4]);
    let counts = |id, model, window: Value, is_subagent| {
        json!({
            "id": id, "at": "1970-01-01T00:00:01.000Z", "model": model, "input": 50_001, "cached": 4000, "output": 320,
            "window": window, "is_subagent": is_subagent,
        })
    };
    assert_eq!(
        lines(fs::read_to_string(file).unwrap()),
        [counts("one", "m", json!(9000), false), counts("two", "other", Value::Null, true)]
    );
}
