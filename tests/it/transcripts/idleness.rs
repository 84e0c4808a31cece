//! Coming back after a long time.

use insta::assert_snapshot;

use super::{sent_to_b, transcript};

#[test]
fn a_role_that_has_been_away() {
    let swarm = sent_to_b("");
    swarm.ctl("anchor add --priority high 'Times are UTC'").ok();
    swarm.next("b").ok();
    swarm.let_hours_pass(2);
    let seen = [swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_stale_swarm() {
    let swarm = sent_to_b("");
    swarm.let_hours_pass(50);
    let seen = [swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}
