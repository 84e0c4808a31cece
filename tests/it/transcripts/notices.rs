//! Word from the operator, which prints above the task. `NOTE` is with the hierarchy's scenes.

use insta::assert_snapshot;

use super::{sent_to_b, transcript};
use crate::fixture::Swarm;

#[test]
fn an_answer() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    let question = swarm.sh("a", "echo 'Which colour?' > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    swarm.ctl(&format!("answer {} 'Blue.\nA dark one.'", question.out.trim())).ok();
    let seen = [swarm.next("a")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn chat_with_no_task() {
    let swarm = Swarm::abc("");
    swarm.ctl("say 'How is it going?'").ok();
    let seen = [swarm.next("a"), swarm.next("a")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_cancel() {
    let swarm = sent_to_b("");
    swarm.next("b").ok();
    swarm.ctl("task cancel login").ok();
    let seen = [swarm.send("b", "c", "login"), swarm.done("b"), swarm.next("b"), swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_skip_and_after_it_a_retry() {
    let swarm = sent_to_b("");
    swarm.next("b").ok();
    swarm.ctl(&format!("skip {}", swarm.claimed_id("b"))).ok();
    let mut seen = vec![swarm.next("b")];
    swarm.ctl(&format!("retry {} --comment 'Try once more.'", swarm.waiting("failed_mail"))).ok();
    seen.push(swarm.next("b"));
    assert_snapshot!(transcript(&swarm, &seen));
}
