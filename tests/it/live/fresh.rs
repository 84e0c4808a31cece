//! A fresh agent for each task, a role's model, and an agent that is out of date.

use serde_json::json;

use super::{BRISK, Live};
use crate::fixture::{OP, Swarm, eventually};

const FRESH: &str = "branches = 'task'\n[role.a]\nsession = 'task'\n";

/// The agent of a has handed on `first` in a turn that has not ended, and `second` waits.
fn after_a_task(timing: &str) -> Option<Live> {
    let live = Live::start(&format!("{FRESH}{timing}"))?;
    live.ctl("task new first").ok();
    live.claims("a");
    live.ctl("task new second").ok();
    live.agent("a").mind().spinning = true;
    live.titled("a", "Working");
    live.commit("a", "first", "first").ok();
    live.hand_on("a").ok().prints("NO_TASK").lacks("MAIL_WAITING").warns("a fresh agent takes the next task");
    Some(live)
}

fn starts(live: &Live) -> usize {
    live.agent("a").mind().starts
}

#[track_caller]
fn a_fresh_agent_takes_the_second(live: &Live) {
    eventually("a is restarted", || starts(live) == 2);
    live.claims("a");
    assert_eq!(live.role("a")["task"], "second");
}

#[test]
fn the_old_agent_gets_nothing_and_is_replaced_when_its_turn_ends() {
    let Some(live) = after_a_task(BRISK) else { return };
    live.ctl("say --to a 'For whoever comes next'").ok();
    live.next("a").ok().prints("NO_TASK").lacks("CHAT");
    assert_eq!(live.client_hook("a", "claude", &json!({ "hook_event_name": "Stop" })).ok().all(), "");
    live.logs("deferred the restart of a: its pane shows a running turn");
    assert_eq!((starts(&live), live.agent("a").pastes()), (1, 1));

    live.agent("a").mind().spinning = false;
    a_fresh_agent_takes_the_second(&live);
    eventually("it reads the chat", || live.agent("a").mind().outputs.concat().contains("For whoever comes next"));
    assert_eq!((live.notifications("dead"), live.attention()), (vec![], vec![]));

    // A role without the setting keeps its agent, and a task under way keeps its own.
    live.claims("b");
    live.hand_on("b").ok();
    live.agent("b").mind().reaction = "ready_for_next.sh && done_with_current.sh".into();
    live.write(OP, ".swarmforge/handoffs/outbox/tick.handoff", "to: b\ntype: note\n\ntick\n");
    eventually("b has handled a note", || live.mail("b", "inbox/completed").len() == 2);
    assert_eq!((starts(&live), live.agent("b").mind().starts), (2, 1));
}

#[test]
fn a_fresh_agent_finds_no_trace_of_the_last_task() {
    let Some(live) = after_a_task(BRISK) else { return };
    live.write("a", "scribble", "left behind");
    live.ctl("pause a").ok();
    live.agent("a").mind().spinning = false;
    live.logs("restarted a");
    assert_eq!((live.head("a"), live.git("a", "status --porcelain")), (live.head(OP), String::new()));
    assert_eq!(live.git(OP, &format!("show {}:scribble", live.events("checkpoint")[0]["id"])), "left behind");
    live.client_hook("a", "claude", &json!({ "hook_event_name": "SessionStart" }))
        .ok()
        .prints("Role: a")
        .lacks("first")
        .lacks("second");
    live.sh("a", "swarmctl context").ok().prints("first");
}

#[test]
fn a_dialog_or_a_draft_is_left_alone_and_goes_to_attention() {
    let Some(live) = after_a_task("[timing]\nrewake_after = '300ms'\nstalled_after = '4s'") else { return };
    live.agent("a").mind().dialog = true;
    live.logs("deferred the restart of a: its pane shows a dialog");
    live.alerts("dialog");
    {
        let mut mind = live.agent("a").mind();
        (mind.dialog, mind.spinning, mind.draft) = (false, false, "half a thought".into());
    }
    assert!(live.alerts("missed_restart").contains("its pane has a draft"));
    assert_eq!((starts(&live), live.agent("a").mind().dialogs_answered), (1, 0));

    live.agent("a").mind().draft.clear();
    a_fresh_agent_takes_the_second(&live);
    assert!(live.attention().iter().all(|item| item["kind"] != "missed_restart"));
}

#[test]
fn a_turn_that_begins_at_the_last_moment_is_not_cut_off() {
    let Some(live) = after_a_task(BRISK) else { return };
    let panes = std::fs::File::open(live.root.join(".swarmforge/daemon/panes.lock")).unwrap();
    panes.lock().unwrap();
    live.agent("a").mind().spinning = false;
    eventually("the daemon has got as far as the lock", || !live.has("a", "first"));
    live.agent("a").mind().spinning = true;
    live.titled("a", "Working");
    drop(panes);
    live.ctl("say --to b 'Time passes'").ok();
    eventually("b has read that", || live.agent("b").mind().outputs.concat().contains("Time passes"));
    assert_eq!(starts(&live), 1);
    live.agent("a").mind().spinning = false;
    a_fresh_agent_takes_the_second(&live);
}

#[test]
fn a_fresh_agent_keeps_the_operators_path_and_outlives_a_clock_that_was_ahead() {
    let Some(live) = Live::start(&format!("{FRESH}{BRISK}")) else { return };
    live.sh(OP, "PATH=$PATH:/own/tools swarmctl restart a").ok();
    live.ctl("task new first").ok();
    live.claims("a");
    live.sh("a", "SWARMFORGE_TEST_CLOCK_AHEAD=1h swarm_handoff --next").ok();
    live.ctl("task new second").ok();
    live.claims("a");
    assert_eq!(starts(&live), 3);
    assert!(live.agent("a").shell("printenv PATH").stdout.ends_with(b":/own/tools\n"));
}

#[test]
fn a_client_that_cannot_be_started_again_leaves_the_old_agent_and_says_why() {
    let Some(live) = after_a_task("[timing]\nrewake_after = '300ms'\nstalled_after = '4s'") else { return };
    let settings = live.read(OP, ".swarmforge/config.toml");
    live.settings(&settings.replace("['sh',", "['no-such-client',"));
    live.agent("a").mind().spinning = false;
    eventually("Attention has the cause", || json!(live.attention()).to_string().contains("is not installed"));
    live.settings(&settings);
    a_fresh_agent_takes_the_second(&live);
}

#[test]
fn a_fresh_agent_that_exits_at_once_is_reported_with_its_complaint() {
    let Some(live) = after_a_task(BRISK) else { return };
    // It waits only until tmux has read its words, which a very busy machine can still lose otherwise.
    let complaint = "echo 'unknown model'; until tmux capture-pane -p | grep -q unknown; do :; done; exit 1";
    live.write(OP, "../home/stub.sh", complaint);
    live.agent("a").mind().spinning = false;
    assert!(live.alerts("dead").contains("unknown model"));
    // Another worker's restart does not hide that.
    let panes = std::fs::File::open(live.root.join(".swarmforge/daemon/panes.lock")).unwrap();
    panes.lock().unwrap();
    assert_eq!(live.role("a")["state"], "dead");
}

#[test]
fn with_no_daemon_or_no_pane_the_setting_has_no_effect() {
    let swarm = Swarm::with(&["a", "b"], FRESH);
    swarm.start("a", "first");
    swarm.ctl("task new second").ok();
    swarm.commit("a", "first", "first").ok();
    swarm.hand_on("a").ok().prints("MAIL_WAITING");

    let Some(live) = after_a_task(BRISK) else { return };
    live.kill_daemon();
    Swarm::claims(&live, "a", "second");

    let Some(live) = after_a_task(BRISK) else { return };
    live.tmux(&format!("kill-pane -t {}", live.pane("a")));
    live.logs("pane a dead");
    Swarm::claims(&live, "a", "second");
}

#[test]
fn a_roles_model_is_passed_in_its_clients_way() {
    let Some(live) = Live::start("[role.'*']\nmodel = 'big one'\n[role.b]\nargs = ['--model=own']") else { return };
    assert_eq!(live.agent("a").args()[1..], ["--model", "big one"]);
    assert_eq!(live.agent("b").args()[1..], ["--model=own"]);

    let settings = live.read(OP, ".swarmforge/config.toml");
    for (start, profile, args) in
        [(2, "model = ['--llm={model}']", &["--llm=big one"][..]), (3, "env = { LLM = '{model}' }", &[])]
    {
        live.settings(&format!("{settings}{profile}\n"));
        live.ctl("restart a").ok();
        eventually("a is restarted", || starts(&live) == start);
        assert_eq!(live.agent("a").args()[1..], *args);
    }
    assert_eq!(live.agent("a").shell("printenv LLM").stdout, b"big one\n");
}

#[test]
fn status_says_what_an_agent_is_out_of_date_in_until_it_is_restarted() {
    let Some(live) = Live::start("") else { return };
    let outdated = |role| live.role(role)["pane"]["outdated"].clone();
    let settings = live.read(OP, ".swarmforge/config.toml");
    live.settings(&format!("{settings}[role.a]\nwrites = ['docs/']\n"));
    live.ctl("status").ok().lacks("out of date");

    live.write(OP, "swarmforge/roles/a.prompt", "Be brief.");
    live.ctl("status").ok().prints("a: its agent is out of date: the prompt has changed").prints("swarmctl restart a");
    live.settings(&format!("{settings}[role.a]\nmodel = 'big'\nargs = ['-v']\n"));
    assert_eq!([outdated("a"), outdated("b")], [json!(["prompt", "model", "arguments"]), json!([])]);
    live.ctl("restart a").ok();
    assert_eq!(outdated("a"), json!([]));
}

#[test]
fn the_daemon_tells_of_a_budget_in_mid_turn_and_wakes_after_a_grant() {
    let Some(live) = Live::start(&format!("[budget]\nday_tokens = 100\n{BRISK}")) else { return };
    live.converse("b", "1").spend([101, 0, 0]);
    assert!(live.alerts("budget").contains("nothing new is claimed"));
    live.ctl("task new t").ok();
    live.becomes("a", "waiting");
    assert_eq!(live.agent("a").pastes(), 0);
    // The operator's terminal and the agents may be in different time zones.
    live.sh(OP, "TZ=ZZZ-7:30 swarmctl approve budget-today").ok();
    live.claims("a");

    live.ctl("restart b").ok();
    live.sh("a", "swarm_handoff --next").ok();
    live.claims("b");
    live.ctl("status").ok().prints("The budget cannot be measured for b");
}
