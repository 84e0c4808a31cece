//! An agent that stops is reminded, and the operator is told why.

use super::{BRISK, Live};
use crate::fixture::{OP, eventually};

fn reminders(live: &Live) -> usize {
    live.agent("b").prompts().iter().filter(|prompt| prompt.contains("You still hold a task")).count()
}

/// b holds a task, which it took without a wake.
fn holding(settings: &str, mood: impl FnOnce(&mut super::agent::Mind)) -> Option<Live> {
    let live = Live::start(settings)?;
    live.tmux(&format!("copy-mode -t {}", live.pane("b")));
    live.note("a", "b", "hello").ok();
    live.next("b").ok().prints("TASK:");
    live.agent("b").mind().transcript.push("mood".into());
    mood(&mut live.agent("b").mind());
    live.agent("b").mind().suggestion = "drawn".into();
    live.shows("b", "drawn");
    live.tmux(&format!("send-keys -t {} -X cancel", live.pane("b")));
    Some(live)
}

#[test]
fn five_turns_without_progress_are_a_stall_and_progress_ends_it() {
    let Some(live) = holding(BRISK, |_| {}) else { return };
    live.alerts("stalled");
    assert_eq!(live.role("b")["state"], "stalled");
    live.let_time_pass();
    assert_eq!(reminders(&live), 5);
    live.ctl("checkpoint list").ok().prints("stalled");
    live.write("b", "progress.txt", "some");
    assert_eq!(live.role("b")["state"], "working");
    eventually("the reminders begin again", || reminders(&live) > 5);
}

#[test]
fn a_role_that_awaits_the_operator_is_neither_reminded_nor_stalled() {
    let Some(live) = holding(&format!("{BRISK}stalled_after = '1s'"), |mind| mind.spinning = true) else { return };
    live.sh("b", "mkdir -p tmp && echo 'Which one?' > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    live.agent("b").mind().spinning = false;
    for _ in 0..3 {
        live.let_time_pass();
    }
    assert_eq!((live.role("b")["state"].as_str(), reminders(&live)), (Some("waiting"), 0));
}

#[test]
fn a_question_in_the_pane_reaches_the_operator() {
    let Some(live) = holding("", |mind| mind.transcript.push("Shall I use Postgres or SQLite?".into())) else { return };
    assert!(live.alerts("dialog").contains("Shall I use Postgres or SQLite?"));
    let role = live.role("b");
    assert!(role["state"] == "waiting" && role["since"].is_string(), "{role}");
    live.ctl("status").ok().prints("asked a question in its pane").prints("Postgres").prints("swarmctl attach b");
}

#[test]
fn a_busy_marker_on_a_silent_screen_expires() {
    let mood = |mind: &mut super::agent::Mind| (mind.busy, mind.discards) = (true, usize::MAX);
    let Some(live) = holding(&format!("{BRISK}stalled_after = '2s'"), mood) else { return };
    eventually("b is reminded", || reminders(&live) == 1);
    live.alerts("stalled");
    for _ in 0..5 {
        live.let_time_pass();
    }
    assert_eq!(reminders(&live), 1);
}

#[test]
fn a_turn_that_keeps_moving_is_never_interrupted() {
    let Some(live) = holding(&format!("{BRISK}stalled_after = '5s'"), |mind| mind.spinning = true) else { return };
    live.alerts("stalled");
    for _ in 0..3 {
        live.let_time_pass();
    }
    assert!(live.agent("b").mind().bytes.is_empty());
}

#[test]
fn a_usage_limit_has_its_own_state_and_is_tried_again_much_later() {
    let limit = |mind: &mut super::agent::Mind| mind.transcript.push("You've hit your usage limit.".into());
    let Some(live) = holding("[timing]\nrewake_after = '1h'\nstalled_after = '1s'", limit) else { return };
    let pid = live.agent("b").pid();
    assert!(live.alerts("limited").contains("You've hit your usage limit."));
    for _ in 0..3 {
        live.let_time_pass();
    }
    assert_eq!(live.role("b")["state"], "limited");
    live.waiting("limited");
    assert!(live.agent("b").mind().bytes.is_empty());

    let settings = live.read(OP, ".swarmforge/config.toml");
    live.settings(&settings.replace("'1h'", "'100ms'"));
    eventually("the limit is tried", || reminders(&live) > 0);
    eventually("b is no longer limited", || live.role("b")["state"] != "limited");
    assert_eq!(live.agent("b").pid(), pid, "the agent is never ended");
}

#[test]
fn an_orchestrator_may_hotfix_once_its_delegate_is_dead() {
    let Some(live) = Live::start("flow = 'hierarchy'\n[role.a]\norchestrator = true") else { return };
    live.ctl("task new job --text Job").ok();
    live.claims("a");
    live.commit("a", "MASTER-PLAN.md", "plan").ok();
    live.send("a", "b", "job").ok();
    live.claims("b");
    live.sh("a", "swarmctl hotfix --reason urgent src/lib.rs").exits(2);
    live.sh(OP, &format!("kill {}", live.agent("b").pid())).ok();
    live.becomes("b", "dead");
    live.sh("a", "swarmctl hotfix --reason urgent src/lib.rs").ok();
    assert_eq!(live.status()["delegations"].as_array().unwrap().len(), 1, "a dead pane closes nothing");
}
