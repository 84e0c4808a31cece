//! A role that has mail is renamed or removed.

use super::{assert_gets_no_task, assert_landed_work, assert_no_attention, finish_from, hand_on};
use crate::fixture::{OP, Swarm};
use crate::remedies::Item;

fn change_roster(swarm: &Swarm, roles: &[&str]) {
    swarm.commit(OP, "roles.tsv", &format!("role\n{}\n", roles.join("\n"))).ok();
    swarm.ctl("init").ok();
}

/// The `stranded` item, which must name the commit that a handed on.
#[track_caller]
fn stranded(swarm: &Swarm) -> Item {
    let item = swarm.item("stranded");
    assert!(item.summary.contains(&swarm.head("a")[..10]), "{item:#?}");
    item
}

#[test]
fn a_renamed_roles_task_goes_on_from_its_commit() {
    for arrival in ["handoffd --once", "ready_for_next"] {
        let swarm = Swarm::abc("");
        hand_on(&swarm, "login");
        swarm.sh("b", arrival).ok();
        change_roster(&swarm, &["a", "builder", "c"]);
        swarm.ctl(&format!("retry {}", stranded(&swarm).id)).ok();

        assert_gets_no_task(&swarm, "a");
        swarm.next("builder").ok().prints("TASK_NAME: login");
        assert!(swarm.has("builder", "login-a.txt"), "after {arrival}");
        assert_no_attention(&swarm);
        finish_from(&swarm, &["builder", "c"], "login");
        swarm.ctl("land").ok();
        assert_landed_work(&swarm, &["login-a.txt", "login-builder.txt", "login-c.txt"]);
    }
}

#[test]
fn a_removed_roles_task_goes_to_the_role_that_now_follows_its_sender() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "login");
    swarm.next("b").ok();
    change_roster(&swarm, &["a", "c"]);
    swarm.ctl(&format!("retry {}", stranded(&swarm).id)).ok();

    swarm.next("c").ok().prints("TASK_NAME: login");
    assert_eq!(swarm.lane("login"), "c");
    finish_from(&swarm, &["c"], "login");
    swarm.ctl("land").ok();
    assert_landed_work(&swarm, &["login-a.txt", "login-c.txt"]);
    assert_no_attention(&swarm);
}

#[test]
fn doctor_sends_a_removed_roles_task_on_once() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "login");
    swarm.deliver();
    change_roster(&swarm, &["a", "c"]);
    for _ in 0..2 {
        swarm.ctl("doctor --fix").ok();
    }
    swarm.next("c").ok().prints("TASK_NAME: login");
    assert!(swarm.has("c", "login-a.txt"));
    assert_eq!(swarm.mail("c", "inbox").len(), 1);
    assert_no_attention(&swarm);
}

#[test]
fn a_removed_roles_mail_for_a_task_with_no_card_is_stranded_too() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "login-a.txt", "work").ok();
    swarm.send("a", "b", "login").ok();
    swarm.deliver();
    change_roster(&swarm, &["a", "c"]);
    swarm.ctl(&format!("retry {}", stranded(&swarm).id)).ok();
    swarm.next("c").ok().prints("TASK_NAME: login");
    assert!(swarm.has("c", "login-a.txt"));
}

#[test]
fn a_removed_roles_note_is_stranded_too() {
    let swarm = Swarm::abc("");
    swarm.note("a", "b", "hello").ok();
    swarm.deliver();
    change_roster(&swarm, &["a", "c"]);
    assert!(!swarm.item("stranded").commands.is_empty());
}

#[test]
fn a_removed_role_whose_mail_is_all_completed_strands_nothing() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    swarm.pass("a", "b", "login");
    swarm.pass("b", "c", "login");
    change_roster(&swarm, &["a", "c"]);
    assert_no_attention(&swarm);
}
