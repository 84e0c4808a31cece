//! A wake lands, and never does harm.

use std::time::Duration;

use super::{BRISK, Live, MAIL};
use crate::fixture::{OP, Swarm, eventually};

/// No test here is about reminders.
const FINISH: &str = "ready_for_next.sh && done_with_current.sh";

/// Mail for b waits behind an obstacle: b gets no byte, the operator is told, and the wake follows once it is gone.
fn waits_for(obstacle: &str, raise: impl FnOnce(&Live), lift: impl FnOnce(&Live)) {
    let Some(live) = Live::start(BRISK) else { return };
    live.agent("b").mind().reaction = FINISH.into();
    raise(&live);
    let before = live.agent("b").mind().bytes.clone();
    live.note("a", "b", "hello").ok();
    assert!(live.alerts("missed_wake").contains(obstacle), "{}", live.log());
    assert_eq!(live.agent("b").mind().bytes, before);
    lift(&live);
    eventually("b has handled its mail", || live.mail("b", "inbox/completed").len() == 1);
    assert_eq!(live.agent("b").prompts(), [MAIL]);
    assert!(live.attention().is_empty());
}

#[test]
fn one_pasted_line_and_one_enter_are_all_that_is_sent() {
    let Some(live) = Live::start("") else { return };
    live.note("a", "b", "$(words of the sender)").ok();
    live.claims("b");
    live.let_time_pass();
    assert_eq!(String::from_utf8_lossy(&live.agent("b").mind().bytes), format!("\x1b[200~{MAIL}\x1b[201~\r"));
}

#[test]
fn a_discarded_wake_is_repeated_across_a_restart_and_then_reported() {
    let Some(live) = Live::start(BRISK) else { return };
    live.agent("b").mind().discards = usize::MAX;
    live.note("a", "b", "hello").ok();
    live.logs("woke b for mail (try 1)");
    live.kill_daemon();
    live.up().ok();
    assert!(live.alerts("missed_wake").contains("has not acted on"));
    assert!(live.agent("b").prompts().len() >= 3);
    assert_eq!(live.log().matches("(try 1)").count(), 1, "the count outlives the daemon");
    live.agent("b").mind().discards = 0;
    live.claims("b");
    assert!(live.attention().iter().all(|item| item["kind"] != "missed_wake"));
}

#[test]
fn a_new_daemon_does_not_wake_for_mail_that_was_handled() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().busy = true;
    live.titled("b", "Working");
    live.note("a", "b", "hello").ok();
    live.logs("deferred b");
    live.kill_daemon();
    live.sh("b", FINISH).ok();
    live.agent("b").mind().busy = false;
    live.up().ok();
    live.let_time_pass();
    assert!(live.agent("b").mind().bytes.is_empty() && live.mail("b", "inbox/new").is_empty());
}

#[test]
fn an_approval_wakes_the_receiver_and_the_sender() {
    let Some(live) = Live::start("approve = ['a']") else { return };
    live.ctl("task new first --text One").ok();
    live.claims("a");
    live.commit("a", "one.txt", "1").ok();
    live.send("a", "b", "first").ok().prints("HELD");
    live.ctl("task new second --text Two").ok();
    live.alerts("approval");
    assert_eq!(live.agent("a").prompts().len(), 1, "a held role is not woken");
    live.ctl(&format!("approve {}", live.waiting("approval"))).ok();
    live.claims("a");
    live.claims("b");
}

#[test]
fn an_agent_that_freezes_during_the_wake_gets_one_prompt() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().freezes_on_paste = Duration::from_secs(1);
    live.note("a", "b", "hello").ok();
    live.claims("b");
    assert_eq!((live.agent("b").prompts(), live.agent("b").pastes()), (vec![MAIL.to_owned()], 1));
}

#[test]
fn a_frozen_agent_is_pasted_to_once_and_delays_no_other() {
    let Some(live) = Live::start(BRISK) else { return };
    live.agent("b").mind().reaction = FINISH.into();
    live.agent("b").mind().frozen = true;
    live.note("a", "b", "hello").ok();
    live.let_time_pass();
    assert!(live.alerts("missed_wake").contains("frozen"));
    live.kill_daemon();
    live.up().ok();
    live.let_time_pass();
    live.agent("b").mind().frozen = false;
    eventually("b has handled its mail", || live.mail("b", "inbox/completed").len() == 1);
    assert_eq!((live.agent("b").prompts(), live.agent("b").pastes()), (vec![MAIL.to_owned()], 1));
}

#[test]
fn a_lost_enter_is_pressed_again_without_another_paste() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().loses_enters = 2;
    live.note("a", "b", "hello").ok();
    live.claims("b");
    assert_eq!((live.agent("b").prompts(), live.agent("b").pastes()), (vec![MAIL.to_owned()], 1));
}

#[test]
fn a_dialog_gets_nothing_and_the_operator_is_told() {
    let Some(live) = Live::start(BRISK) else { return };
    live.agent("b").mind().dialog = true;
    live.titled("b", "Action Required");
    live.note("a", "b", "hello").ok();
    assert!(live.alerts("dialog").contains("Allow `rm -r build`?"));
    live.logs("deferred b: its pane shows a dialog");
    live.let_time_pass();
    assert_eq!(live.role("b")["state"], "waiting");
    assert!(live.agent("b").mind().bytes.is_empty());
    live.agent("b").mind().dialog = false;
    live.claims("b");
}

#[test]
fn a_dialog_that_opens_after_the_paste_is_not_answered() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().asks_on_paste = true;
    live.note("a", "b", "hello").ok();
    live.logs("deferred b: its pane shows a dialog");
    live.let_time_pass();
    assert_eq!(live.agent("b").mind().dialogs_answered, 0);
    live.agent("b").mind().dialog = false;
    live.claims("b");
    assert_eq!(live.agent("b").pastes(), 1, "the line that was left in the box is submitted");
}

#[test]
fn a_draft_is_left_alone() {
    let raise = |live: &Live| {
        live.tmux(&format!("send-keys -t {} -l 'half a sen'", live.pane("b")));
        live.shows("b", "> half a sen");
    };
    waits_for("has a draft", raise, |live| assert_eq!(std::mem::take(&mut live.agent("b").mind().draft), "half a sen"));
}

#[test]
fn copy_mode_is_never_left_for_the_user() {
    // `cancel` fails outside a mode, so this proves that the pane is still in it.
    let lift = |live: &Live| drop(live.tmux(&format!("send-keys -t {} -X cancel", live.pane("b"))));
    waits_for("copy mode", |live| drop(live.tmux(&format!("copy-mode -t {}", live.pane("b")))), lift);
}

#[test]
fn a_pane_whose_input_is_off_waits() {
    let input = |flag| move |live: &Live| drop(live.tmux(&format!("select-pane {flag} -t {}", live.pane("b"))));
    waits_for("input turned off", input("-d"), input("-e"));
}

#[test]
fn synchronized_panes_wait() {
    let set =
        |to| move |live: &Live| drop(live.tmux(&format!("set-option -w -t {} synchronize-panes {to}", live.pane("b"))));
    waits_for("synchronized", set("on"), set("off"));
}

#[test]
fn three_handoffs_in_a_long_turn_make_one_wake_at_its_end() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().spinning = true;
    live.titled("b", "Working");
    for message in ["one", "two", "three"] {
        live.note("a", "b", message).ok();
    }
    live.logs("deferred b: its pane shows a running turn");
    live.let_time_pass();
    assert!(live.agent("b").mind().bytes.is_empty());
    live.agent("b").mind().spinning = false;
    live.claims("b");
    live.let_time_pass();
    assert_eq!(live.agent("b").prompts(), [MAIL]);
}

#[test]
fn a_dim_suggestion_is_no_draft() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().suggestion = "run the tests".into();
    live.shows("b", "> run the tests");
    live.note("a", "b", "hello").ok();
    live.claims("b");
    assert_eq!(live.agent("b").prompts(), [MAIL]);
}

#[test]
fn the_line_lands_however_a_narrow_pane_wraps_it() {
    let Some(live) = Live::start("") else { return };
    live.agent("b").mind().reaction = FINISH.into();
    // With its prompt the line has 60 columns, so 20 and 30 end it at the very edge.
    for (index, width) in [17, 20, 30, 59].into_iter().enumerate() {
        live.tmux(&format!("resize-window -t {} -x {width} -y 30", live.pane("b")));
        live.note("a", "b", &format!("width {width}")).ok();
        eventually("b has handled its mail", || live.mail("b", "inbox/completed").len() > index);
    }
    assert_eq!(live.agent("b").prompts(), [MAIL; 4]);
}

#[test]
fn in_a_split_window_only_the_agents_pane_gets_the_wake() {
    let Some(live) = Live::start("") else { return };
    let typed = live.home().join("typed");
    live.tmux(&format!("select-window -t {0} \\; split-window -b -t {0} 'cat > {1}'", live.pane("b"), typed.display()));
    live.note("a", "b", "hello").ok();
    live.claims("b");
    assert_eq!(std::fs::read(typed).unwrap_or_default(), b"");
}

#[test]
fn a_shell_that_took_the_agents_place_gets_nothing() {
    let Some(live) = Live::start(BRISK) else { return };
    live.tmux(&format!("respawn-pane -k -t {} 'env PS1=\"shell> \" sh'", live.pane("b")));
    live.shows("b", "shell>");
    live.tmux(&format!("send-keys -t {} \"PS1='> '; clear\" Enter", live.pane("b")));
    live.note("a", "b", "hello").ok();
    live.becomes("b", "dead");
    live.alerts("dead");
    live.let_time_pass();
    assert!(!live.screen("b").contains("handoff mail"));
}

#[test]
fn an_answer_has_a_wake_line_of_its_own() {
    let Some(live) = Live::start("") else { return };
    live.note("a", "b", "hello").ok();
    live.claims("b");
    live.sh("b", "mkdir -p tmp && echo 'Which colour?' > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    assert_eq!(live.alerts("question"), "Which colour?");
    live.sh(OP, &format!("swarmctl answer {} Green", live.waiting("question"))).ok();
    eventually("b has read the answer", || live.agent("b").mind().outputs.iter().any(|out| out.contains("Green")));
    let prompts = live.agent("b").prompts();
    assert!(prompts.len() == 2 && prompts[1] != MAIL && !prompts[1].contains("Green"), "{prompts:?}");
}

#[test]
fn mail_that_waits_at_a_start_is_announced_only_once_the_agent_is_there() {
    let Some(live) = Live::cast(Swarm::repo(), "") else { return };
    live.note("a", "b", "hello").ok();
    live.agent("b").mind().frozen = true;
    live.up().ok().prints("b (scripted): started, but");
    live.logs("deferred b: its pane shows no input box");
    live.agent("b").mind().frozen = false;
    live.claims("b");
    assert_eq!((live.agent("b").prompts(), live.agent("b").pastes()), (vec![MAIL.to_owned()], 1));
}

#[test]
fn the_successor_of_a_frozen_agent_is_woken_though_its_screen_is_the_same() {
    let Some(live) = Live::start(BRISK) else { return };
    let watch = ".swarmforge/sessions/b/watch.json";
    live.agent("b").mind().frozen = true;
    live.note("a", "b", "hello").ok();
    live.logs("as if it were frozen");
    live.ctl("pause b && swarmctl down").ok();
    let of_frozen = live.read(OP, watch);
    live.agent("b").mind().frozen = false;
    live.up().ok();
    live.shows("b", ">");
    // As if the daemon had not looked while the pane was blank.
    live.kill_daemon();
    live.write(OP, watch, of_frozen);
    live.ctl("resume b").ok();
    live.up().ok();
    live.claims("b");
}

#[test]
fn a_recipient_without_a_pane_keeps_nothing_from_the_other() {
    let Some(live) = Live::start("") else { return };
    live.tmux(&format!("kill-pane -t {}", live.pane("a")));
    live.write(OP, ".swarmforge/handoffs/outbox/both.handoff", "to: a,b\ntype: note\n\nhello\n");
    live.claims("b");
    assert_eq!((live.mail("a", "inbox/new").len(), live.mail(OP, "failed").len()), (1, 0));
}

#[test]
fn one_round_by_hand_wakes_too() {
    let Some(live) = Live::start("") else { return };
    live.kill_daemon();
    live.note("a", "b", "hello").ok();
    live.deliver();
    live.claims("b");
}

#[test]
fn a_tmux_that_hangs_delays_no_mail() {
    let Some(live) = Live::start("") else { return };
    let server = live.tmux("display-message -p '#{pid}'");
    live.sh(OP, &format!("kill -STOP {server}")).ok();
    live.note("a", "b", "hello").ok();
    eventually("the mail arrives", || live.mail("b", "inbox/new").len() == 1);
    live.logs("tmux gave no answer");
    live.sh(OP, &format!("kill -CONT {server}")).ok();
    live.claims("b");
    assert!(live.notifications("dead").is_empty());
}
