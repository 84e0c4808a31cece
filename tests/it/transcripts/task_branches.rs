//! Work that travels on a branch of its own.

use insta::assert_snapshot;

use super::transcript;
use crate::fixture::{OP, Swarm};

#[test]
fn a_task_that_is_sent_back_by_the_operator_a_role_and_the_queue() {
    let swarm = Swarm::with_queue("approve = ['a']\n[[check]]\nname = 'built'\nrun = 'true'\n");
    swarm.ctl("task new login --text 'Let people log in.\nKeep it short.'").ok();
    let mut seen = vec![swarm.next("a")];
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    seen.push(swarm.hand_on("a"));
    swarm.ctl("retry login --comment 'Cover the empty password'").ok();
    swarm.write("a", "scribble", "x");
    seen.push(swarm.next("a"));
    swarm.write("a", "tmp/brief", "Start with the form.");
    swarm.sh("a", "swarm_handoff --next --brief tmp/brief").ok();
    swarm.ctl("approve login").ok();
    seen.push(swarm.next("b"));
    seen.push(swarm.done("b"));
    swarm.write("b", "src/form.rs", "x");
    seen.push(swarm.hand_on("b"));
    swarm.commit("b", "src/form.rs", "x").ok();
    seen.push(swarm.sh("b", "swarm_handoff --to a --status fail --reason 'No form is specified'"));
    seen.push(swarm.next("a"));
    swarm.hand_on("a").ok();
    swarm.ctl("approve login").ok();
    swarm.next("b").ok();
    seen.push(swarm.hand_on("b"));
    swarm.commit(OP, "src/lib.rs", "by the operator\n").ok();
    seen.push(swarm.ctl("land"));
    seen.push(swarm.next("b"));
    assert_snapshot!(transcript(&swarm, &seen));
}
