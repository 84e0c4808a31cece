//! Work that goes along a pipeline.

use insta::assert_snapshot;

use super::{sent_to_b, transcript};
use crate::fixture::{OP, Swarm};

#[test]
fn a_task_from_its_card_to_its_end() {
    let swarm = Swarm::abc("");
    let mut seen = vec![swarm.next("a")];
    swarm.ctl("task new login --under v1/auth --text 'Let people log in.\nKeep it short.'").ok();
    seen.push(swarm.next("a"));
    for (from, to) in [("a", "b"), ("b", "c"), ("c", "a")] {
        swarm.commit(from, &format!("{from}.txt"), "work").ok();
        seen.push(swarm.send(from, to, "login"));
        seen.push(swarm.next(to));
    }
    seen.push(swarm.done("a"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_batch_and_its_reverse_copy() {
    let swarm = Swarm::with(&["a", "b batch back-one", "c"], "");
    for task in ["login", "search"] {
        swarm.start("a", task);
        swarm.commit("a", &format!("{task}.txt"), "work").ok();
        swarm.send("a", "b", task).ok();
    }
    let mut seen = vec![swarm.next("b")];
    swarm.commit("b", "both.txt", "work").ok();
    seen.push(swarm.send("b", "c", "login"));
    seen.push(swarm.done("b"));
    seen.push(swarm.next("c"));
    seen.push(swarm.next("a"));
    seen.push(swarm.done("a"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn rework_until_it_is_a_loop() {
    let swarm = sent_to_b("");
    swarm.next("b").ok();
    let mut seen = vec![swarm.send_with("b", "a", "login", "--status fail --reason 'no tests'"), swarm.next("a")];
    swarm.pass("a", "b", "login");
    swarm.send_with("b", "a", "login", "--status fail --reason 'still none'").ok();
    seen.push(swarm.next("a"));
    seen.push(swarm.send("a", "b", "login"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_handoff_that_is_held_sent_back_and_approved() {
    let swarm = Swarm::abc("approve = ['a']");
    swarm.start("a", "login");
    swarm.commit("a", "spec.md", "vague").ok();
    let mut seen = vec![swarm.send("a", "b", "login"), swarm.next("a"), swarm.done("a")];
    swarm.ctl(&format!("retry {} --comment 'Too vague.\nSay when.'", swarm.waiting("approval"))).ok();
    seen.push(swarm.next("a"));
    swarm.commit("a", "spec.md", "exact").ok();
    swarm.send("a", "b", "login").ok();
    swarm.ctl(&format!("approve {}", swarm.waiting("approval"))).ok();
    seen.push(swarm.next("a"));
    seen.push(swarm.next("b"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_partial_result_is_held() {
    let swarm = sent_to_b("");
    swarm.next("b").ok();
    let seen = [swarm.send_with("b", "c", "login", "--status partial --reason 'half of it'"), swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn repeats() {
    let swarm = sent_to_b("");
    let mut seen = vec![swarm.sh("a", "swarm_handoff ./tmp/draft"), swarm.send("a", "b", "login")];
    swarm.ctl("task new search").ok();
    seen.push(swarm.done("a"));
    swarm.next("a").ok();
    seen.push(swarm.sh("a", "swarm_handoff ./tmp/draft"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn the_audit_takes_two_calls() {
    let swarm = Swarm::abc("self_audit = true");
    swarm.start("a", "login");
    swarm.commit("a", "a.txt", "work").ok();
    let seen = [swarm.send("a", "b", "login"), swarm.send("a", "b", "login")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn notes() {
    let swarm = Swarm::with(&["a", "b", "c batch"], "");
    let seen = [
        swarm.note("a", "b,c", "the build is slow today"),
        swarm.note("a", "b", "it is quick again"),
        swarm.next("b"),
        swarm.done("b"),
        swarm.next("c"),
        swarm.done("c"),
    ];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_brief_and_the_evidence_of_a_check() {
    let swarm = Swarm::abc("[[check]]\nname = 'tests'\nrun = 'test -f a.txt'");
    swarm.start("a", "login");
    swarm.commit("a", "a.txt", "work").ok();
    swarm.write("a", "tmp/brief", "Start with the form.\nLeave the styles.\n");
    let seen = [swarm.send_with("a", "b", "login", "--brief tmp/brief"), swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn the_operators_commit() {
    let swarm = Swarm::abc("");
    swarm.commit(OP, "README.md", "new").ok();
    swarm.ctl("sync").ok();
    let seen = [swarm.next("b"), swarm.done("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}
