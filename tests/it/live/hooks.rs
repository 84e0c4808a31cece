//! `swarm_hook claude|codex|gemini`, with payloads as the clients send them.

use serde_json::{Value, json};

use crate::fixture::{OP, Ran, Swarm};

pub const RULES: &str = "[role.b]\nwrites = ['docs/']\ndeny_commands = ['git push']\ndeny_tools = ['Agent']";

pub fn raw(swarm: &Swarm, who: &str, args: &str, payload: impl AsRef<[u8]>) -> Ran {
    std::fs::write(swarm.home().join("payload"), payload).unwrap();
    swarm.sh(who, &format!("swarm_hook {args} < ~/payload"))
}

pub fn hook(swarm: &Swarm, client: &str, event: &str, mut payload: Value) -> Ran {
    payload["hook_event_name"] = event.into();
    payload["cwd"] = json!(swarm.dir("b"));
    raw(swarm, "b", client, payload.to_string())
}

pub fn tool(swarm: &Swarm, client: &str, name: &str, input: Value) -> Ran {
    let event = if client == "gemini" { "BeforeTool" } else { "PreToolUse" };
    hook(swarm, client, event, json!({ "tool_name": name, "tool_input": input }))
}

#[track_caller]
fn denied(ran: Ran, rule: &str) {
    assert_eq!(ran.exits(2).blocked(rule).out, "");
}

#[track_caller]
pub fn silent(ran: Ran) {
    assert_eq!(ran.ok().all(), "");
}

#[test]
fn a_forbidden_edit_is_denied_in_every_clients_words() {
    let swarm = Swarm::abc(RULES);
    let patch =
        |path: &str| format!("*** Begin Patch\n*** Update File: docs/guide.md\n*** Move to: {path}\n*** End Patch\n");
    let edits = |path: &str| {
        [
            ("claude", "Edit", json!({ "file_path": swarm.dir("b").join(path) })),
            ("claude", "NotebookEdit", json!({ "notebook_path": swarm.dir("b").join(path) })),
            ("codex", "apply_patch", json!({ "command": patch(path) })),
            ("codex", "Bash", json!({ "command": format!("apply_patch <<'EOF'\n{}EOF", patch(path)) })),
            ("gemini", "write_file", json!({ "file_path": path })),
            ("gemini", "replace", json!({ "file_path": format!("docs/../{path}") })),
        ]
        .map(|(client, name, input)| tool(&swarm, client, name, input))
    };
    edits("docs/new.md").into_iter().for_each(silent);
    for ran in edits("src/lib.rs") {
        denied(ran, "writes");
    }
    for ran in edits("../a/docs/guide.md") {
        denied(ran, "foreign-worktree");
    }
    silent(tool(&swarm, "claude", "Read", json!({ "file_path": swarm.dir("b").join("src/lib.rs") })));
}

#[test]
fn tools_and_commands_are_denied() {
    let swarm = Swarm::abc(RULES);
    for (client, shell, agent) in
        [("claude", "Bash", "Agent"), ("codex", "Bash", "spawn_agent"), ("gemini", "run_shell_command", "invoke_agent")]
    {
        denied(tool(&swarm, client, shell, json!({ "command": "cargo test && git push" })), "denied");
        denied(tool(&swarm, client, agent, json!({})), "denied");
        silent(tool(&swarm, client, shell, json!({ "command": "git status" })));
    }
}

#[test]
fn a_denied_tool_is_denied_under_every_name_that_does_as_much() {
    let own = "[agent.claude.tools]\nWeb = { also = ['WebFetch'] }";
    let swarm = Swarm::abc(&format!("[role.b]\ndeny_tools = ['Agent', 'Bash', 'Edit', 'Web']\n{own}"));
    let input = json!({ "command": "make", "notebook_path": "x.ipynb" });
    for name in ["Workflow", "Monitor", "PowerShell", "NotebookEdit", "WebFetch"] {
        denied(tool(&swarm, "claude", name, input.clone()), "denied");
    }
    denied(tool(&swarm, "codex", "collaborationspawn_agent", json!({})), "denied");

    swarm.settings("[role.b]\ndeny_tools = ['Monitor', 'spawn_agent']");
    denied(tool(&swarm, "claude", "Workflow", json!({})), "denied");
    silent(tool(&swarm, "claude", "Bash", input));
}

#[test]
fn a_subagents_worktree_is_judged_as_its_roles_own() {
    let swarm = Swarm::abc(RULES);
    for place in [OP, "b"] {
        swarm.git(place, "worktree add -q --detach .claude/worktrees/helper");
        let edit = |path: &str| {
            let file = swarm.dir(place).join(".claude/worktrees/helper").join(path);
            tool(&swarm, "claude", "Write", json!({ "file_path": file }))
        };
        silent(edit("docs/new.md"));
        denied(edit("src/lib.rs"), "writes");
        let commit = |path: &str| {
            let line =
                format!("cd .claude/worktrees/helper && echo x >> {path} && SWARMFORGE_ROLE=b git commit -qam Work");
            swarm.sh(place, &line)
        };
        commit("docs/guide.md").ok();
        commit("src/lib.rs").blocked("writes");
    }
}

#[test]
fn a_path_is_resolved_as_gemini_resolves_it() {
    let swarm = Swarm::abc("[role.a]\nowns = ['src/']\n[role.b]\nwrites = ['docs/', '*.rs']");
    let replace = |path: &str| tool(&swarm, "gemini", "replace", json!({ "file_path": path, "old_string": "x" }));
    let write = |path: &str| tool(&swarm, "gemini", "write_file", json!({ "file_path": path }));
    for ran in [replace("lib.rs"), replace("@src/lib.rs"), write("@/src/new.rs")] {
        denied(ran, "owned");
    }
    [replace("guide.md"), write("@docs/new.md"), write("lib.rs")].into_iter().for_each(silent);
}

#[test]
fn the_tools_that_cannot_be_judged_are_listed_and_their_edits_stop_at_the_commit() {
    let swarm = Swarm::abc(RULES);
    silent(tool(&swarm, "claude", "mcp__files__write_file", json!({ "path": "src/lib.rs" })));
    silent(tool(&swarm, "codex", "write_stdin", json!({ "chars": "git push\n" })));
    swarm.commit("b", "src/lib.rs", "by such a tool").blocked("writes");
    let manual = include_str!("../../../docs/rules.md");
    assert!(manual.contains("MCP") && manual.contains("`write_stdin`"));
}

#[test]
fn a_warning_reaches_the_model_and_grants_nothing() {
    let swarm = Swarm::abc(&format!("{RULES}\n[rules]\nwrites = 'warn'"));
    let reply =
        tool(&swarm, "claude", "Write", json!({ "file_path": "src/lib.rs" })).ok().lacks("permissionDecision").json();
    assert!(reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().starts_with("WARNING writes:"));
}

#[test]
fn the_role_is_found_wherever_the_client_has_wandered() {
    let swarm = Swarm::abc(RULES);
    let edit = json!({ "hook_event_name": "PreToolUse", "cwd": "/", "tool_name": "Write", "tool_input": { "file_path": swarm.dir("b").join("x") } });
    denied(raw(&swarm, OP, "claude --role b", edit.to_string()), "writes");
    denied(swarm.sh("b", "export CLAUDE_PROJECT_DIR=$PWD; cd /; swarm_hook claude < ~/payload"), "writes");
    silent(swarm.sh("b", "cd /; swarm_hook claude < ~/payload"));
}

#[test]
fn a_turn_is_kept_going_once_and_only_for_mail_that_can_be_claimed() {
    let swarm = Swarm::abc("");
    let stops = |active: bool| {
        [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")]
            .map(|(client, event)| hook(&swarm, client, event, json!({ "stop_hook_active": active })))
    };
    stops(false).into_iter().for_each(silent);
    swarm.note("a", "b", "one").ok();
    swarm.note("a", "b", "two").ok();
    for ran in stops(false) {
        assert_eq!(
            ran.ok().json(),
            json!({ "decision": "block", "reason": "Handoff mail is waiting for you. Run ready_for_next.sh." })
        );
    }
    stops(true).into_iter().for_each(silent);
    swarm.next("b").ok();
    stops(false).into_iter().for_each(silent);
}

#[test]
fn a_checkpoint_comes_before_compaction_and_context_after() {
    let swarm = Swarm::abc("");
    swarm.ctl("anchor add --priority critical 'Never touch billing'").ok();
    swarm.write("b", "unsaved.txt", "work");
    let checkpoints = || swarm.git(OP, "for-each-ref --format='%(refname)' refs/swarmforge/checkpoints");
    // Gemini CLI sends this before every request.
    for _ in 0..3 {
        silent(hook(&swarm, "gemini", "PreCompress", json!({ "trigger": "auto" })));
    }
    assert_eq!(swarm.git(OP, &format!("show {}:unsaved.txt", checkpoints())), "work");
    silent(hook(&swarm, "claude", "PreCompact", json!({ "trigger": "auto" })));
    assert_eq!(checkpoints().lines().count(), 2);
    for (client, event) in
        [("claude", "SessionStart"), ("codex", "SessionStart"), ("gemini", "SessionStart"), ("gemini", "BeforeAgent")]
    {
        let reply =
            hook(&swarm, client, event, json!({ "source": "compact" })).ok().prints("Never touch billing").json();
        assert_eq!(reply["hookSpecificOutput"]["hookEventName"], event);
    }
}

#[test]
fn a_malformed_payload_is_explained_and_never_keeps_a_turn_going() {
    let swarm = Swarm::abc("");
    for payload in ["", "not json", "[1]", "{}", r#"{"hook_event_name":"Stop","stop_hook_"#] {
        assert_eq!(
            raw(&swarm, "b", "claude", payload).exits(1).warns("cannot use this payload").warns("Next:").out,
            ""
        );
    }
    raw(&swarm, "b", "codex --no-such-flag", "{}").exits(1);
    raw(&swarm, "b", "codex --role nobody", r#"{"hook_event_name":"Stop"}"#).exits(1).warns("Unknown role");
    tool(&swarm, "claude", "Write", json!({})).exits(2).warns("file_path");
    raw(&swarm, "b", "gemini", vec![b' '; (64 << 20) + 1]).exits(2).warns("64 MiB");
    silent(hook(&swarm, "claude", "AnEventOfNextYear", json!({})));
}
