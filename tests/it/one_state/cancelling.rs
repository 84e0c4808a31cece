//! A cancel takes all of a task with it, and a withdrawal that is undone leaves no word behind.

use serde_json::Value;

use super::{assert_gets_no_task, assert_no_attention, hand_on};
use crate::fixture::Swarm;

#[test]
fn the_sender_of_a_held_handoff_is_told_once() {
    let swarm = Swarm::abc("approve = ['a']");
    hand_on(&swarm, "login");
    swarm.ctl("task cancel login").ok();
    swarm.next("a").ok().prints("CANCELLED: login").prints("\nNO_TASK\n");
    assert_eq!(swarm.next("a").out, "NO_TASK\n");
}

#[test]
fn an_open_question_goes_with_its_task() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.asks("a");
    swarm.ctl("task cancel login").ok();
    assert_no_attention(&swarm);
    swarm.start("a", "search").lacks("Which colour?");
    assert_eq!(swarm.role("a")["state"], "working");
}

#[test]
fn an_unread_answer_goes_with_its_task() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.ctl(&format!("answer {} Blue", swarm.asks("a"))).ok();
    swarm.ctl("task cancel login").ok();
    swarm.start("a", "search").lacks("ANSWER:");
}

#[test]
fn a_question_about_another_task_stays() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "login");
    swarm.start("a", "search");
    let question = swarm.asks("a");
    swarm.ctl("task cancel login").ok();
    assert_eq!(swarm.item("question").id, question);
}

#[test]
fn mail_that_git_clean_removed_does_not_come_back_for_a_new_task_of_the_same_name() {
    for arrival in ["handoffd --once", "ready_for_next"] {
        let swarm = Swarm::abc("");
        hand_on(&swarm, "login");
        swarm.sh("b", arrival).ok();
        swarm.git("b", "clean -qxdf");
        swarm.ctl("task cancel login").ok();
        swarm.ctl("task new login").ok();
        swarm.ctl("doctor --fix").ok();
        assert_gets_no_task(&swarm, "b");
        assert_eq!(swarm.lane("login"), "a", "after {arrival}");
    }
}

#[test]
fn a_new_task_of_the_same_name_has_its_own_history() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "login");
    swarm.ctl("task cancel login").ok();
    swarm.start("a", "login");
    let log = swarm.ctl("log --task login --json").ok().prints("\"created\"").lacks("\"cancelled\"");
    let id = &swarm.card("login")["id"];
    for line in log.out.lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        assert_eq!(&event["tasks"][0]["id"], id, "{line}");
    }
}

#[test]
fn a_skip_that_is_retried_before_the_agent_looks_shows_the_task_alone() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.ctl(&format!("skip {}", swarm.claimed_id("b"))).ok();
    swarm.ctl(&format!("retry {}", swarm.waiting("failed_mail"))).ok();
    swarm.next("b").ok().prints("TASK_NAME: login").lacks("CANCELLED");
    swarm.pass("b", "c", "login").prints("TASK_NAME: login");
}

#[test]
fn a_recall_that_is_delegated_again_before_the_agent_looks_shows_the_task_alone() {
    let swarm = Swarm::with(&["top", "below"], "flow = 'hierarchy'\nrole.top.orchestrator = true");
    swarm.start("top", "login");
    swarm.send("top", "below", "login").ok();
    swarm.next("below").ok();
    swarm.ctl("recall login").ok();
    swarm.next("top").ok().prints("TASK_NAME: login");
    swarm.send("top", "below", "login").ok();
    swarm.next("below").ok().prints("TASK_NAME: login").lacks("CANCELLED");
}

#[test]
fn word_of_one_tasks_cancel_still_prints_above_another_task() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.ctl("task cancel login").ok();
    swarm.start("a", "search").prints("CANCELLED: login");
}

#[test]
fn the_order_to_stop_is_told_apart_from_a_new_task_of_the_same_name() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.ctl("task cancel login").ok();
    swarm.start("a", "login").prints("CANCELLED: login").prints("a new one with the same name: do that one");
    swarm.next("a").ok().prints("TASK_NAME: login");
}
