//! Only the role that holds a task moves it, and its hold does not depend on a file that git can remove.

use super::{assert_gets_no_task, assert_no_attention, finish, hand_on};
use crate::fixture::{HANDOFFS, OP, Swarm};

/// A role that has claimed nothing commits, and sends `login`. It is refused, and the card stays in its lane.
#[track_caller]
fn assert_cannot_send(swarm: &Swarm, from: &str, to: &str) {
    let lane = swarm.lane("login");
    swarm.commit(from, "unasked.txt", "nobody asked for this").ok();
    swarm.send(from, to, "login").exits(2);
    swarm.deliver();
    assert_eq!(swarm.lane("login"), lane);
    assert_eq!(swarm.card("login")["landed"], false);
    assert!(swarm.events("finished").is_empty());
}

#[test]
fn the_idle_last_role_cannot_finish_a_task_that_another_holds() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    assert_cannot_send(&swarm, "c", "a");
    swarm.pass("b", "c", "login").prints("TASK_NAME: login");
}

#[test]
fn an_idle_middle_role_cannot_forward_a_task_that_it_never_had() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    assert_cannot_send(&swarm, "b", "c");
    assert_gets_no_task(&swarm, "c");
}

#[test]
fn an_idle_role_of_a_hierarchy_cannot_delegate_a_task_that_it_never_had() {
    let swarm = Swarm::abc("flow = 'hierarchy'");
    swarm.start("a", "login");
    assert_cannot_send(&swarm, "b", "c");
}

#[test]
fn a_send_that_names_a_finished_task_changes_nothing_of_it() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    for (from, to) in [("b", "c"), ("c", "a")] {
        swarm.commit(from, &format!("late-{from}.txt"), "too late").ok();
        swarm.send(from, to, "login").exits(2);
    }
    swarm.ctl("land login").ok();
    assert_eq!(swarm.events("finished").len(), 1);
    assert!(!swarm.has(OP, "late-c.txt"));
}

#[test]
fn a_name_with_no_card_gets_a_warning_only_where_the_board_has_cards() {
    let swarm = Swarm::abc("");
    swarm.commit("b", "one.txt", "work").ok();
    swarm.send("b", "c", "early").ok().lacks("WARNING");

    swarm.ctl("task new login").ok();
    swarm.commit("b", "two.txt", "work").ok();
    let sent = swarm.send("b", "c", "logni").ok().prints("HANDOFF QUEUED");
    assert!(sent.err.lines().any(|line| line.starts_with("WARNING task:")), "{sent:#?}");
    assert_eq!(swarm.lane("login"), "a");
}

/// b met a conflict when it claimed `login`, and threw away the merge together with its queue.
fn wiped_in_a_conflict() -> Swarm {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "login");
    swarm.commit("b", "login-a.txt", "b's own").ok();
    swarm.next("b").exits(1).warns("MERGE_CONFLICT");
    swarm.sh("b", "git reset -q --hard && git clean -qfdx").ok();
    swarm
}

#[test]
fn a_claim_whose_file_is_gone_is_still_unmerged() {
    let swarm = wiped_in_a_conflict();
    swarm.send("b", "c", "login").exits(2).blocked("unmerged");
    swarm.sh("b", "done_with_current --force really").exits(2).blocked("unmerged");
    assert_gets_no_task(&swarm, "c");
    assert_eq!(swarm.lane("login"), "b");
}

#[test]
fn a_claim_whose_file_is_gone_is_served_again_and_goes_on_with_the_inbound_work() {
    let swarm = wiped_in_a_conflict();
    swarm.next("b").exits(1).prints("TASK_NAME: login").warns("MERGE_CONFLICT");
    swarm.commit("b", "login-a.txt", "both").ok();
    swarm.pass("b", "c", "login").prints("TASK_NAME: login");
    swarm.git("c", "merge-base --is-ancestor swarmforge-a HEAD");
    assert_gets_no_task(&swarm, "b");
    assert_no_attention(&swarm);
}

#[test]
fn a_claim_that_comes_back_from_the_stash_is_not_served_or_forwarded_again() {
    for mending in ["swarmctl doctor --fix", "swarmctl doctor --fix && ready_for_next"] {
        let swarm = Swarm::abc("");
        swarm.start("a", "login");
        swarm.pass("a", "b", "login");
        swarm.commit("b", "login-b.txt", "work").ok();
        swarm.git("b", "stash -q --all");
        swarm.sh("b", mending).ok();
        swarm.send("b", "c", "login").ok();
        // Git may complain of files that exist again. It restores the others.
        swarm.sh("b", "git stash pop");

        assert_gets_no_task(&swarm, "b");
        swarm.send("b", "c", "login").lacks("HANDOFF QUEUED");
        swarm.deliver();
        assert_eq!(swarm.mail("c", "inbox").len(), 1, "after {mending}");
    }
}

#[test]
fn a_claim_that_comes_back_from_the_stash_is_not_forwarded_again_by_a_send_that_comes_first() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.git("b", "stash -q --all");
    swarm.sh("b", "swarmctl doctor --fix && ready_for_next").ok();
    swarm.pass("b", "c", "login");
    swarm.sh("b", "git stash pop");
    swarm.send("b", "c", "login").lacks("HANDOFF QUEUED");
    swarm.deliver();
    assert_eq!(swarm.mail("c", "inbox").len(), 1);
}

#[test]
fn mail_with_a_commit_and_no_sender_is_merged() {
    for folder in ["inbox/new", "outbox"] {
        let swarm = Swarm::abc("");
        swarm.commit("a", "login-a.txt", "work").ok();
        let message = format!("to: b\ntype: git_handoff\ntask: login\ncommit: {}\n\nMerge this.\n", swarm.head("a"));
        swarm.write("b", &format!("{HANDOFFS}/{folder}/50_login.handoff"), message);
        swarm.next("b").ok().prints("TASK_NAME: login");
        assert!(swarm.has("b", "login-a.txt"), "from {folder}");
        swarm.send("b", "c", "login").ok();
    }
}

#[test]
fn a_role_that_was_asked_for_help_may_send_its_commit_to_the_role_that_has_the_task() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.commit("b", "help.txt", "help").ok();
    swarm.send("b", "a", "login").exits(2).warns("BLOCKED chain");
    swarm.send_with("b", "a", "login", "--force asked").ok().prints("HANDOFF QUEUED");
    assert_eq!(swarm.lane("login"), "a");
}
