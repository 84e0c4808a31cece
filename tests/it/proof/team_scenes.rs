//! The same for pools, waiting cards and subtasks.

use super::jail;
use super::scenes::{ctl, scene, sweeps};
use super::sweep::{self, Scene};
use crate::fixture::{OP, Swarm};

sweeps! {
    claim_from_a_pool, reassign, split, depend, cancel_a_parent, ask_the_delegator, answer_a_delegate;
    // These leave what they may not write to the next delivery pass, or to the operator.
    start, send_a_parent, send_the_last_subtask
}

fn queued() -> Swarm {
    let swarm = Swarm::team(&["a 2", "b"], "");
    swarm.sh(OP, "swarmctl task new one && swarmctl task new two && handoffd --once").ok();
    swarm
}

fn claim_from_a_pool() -> Scene {
    scene(queued(), "a_2", "ready_for_next")
}

fn held_by_the_second() -> Swarm {
    let swarm = queued();
    swarm.claims("a_2", "one");
    swarm.commit("a_2", "one", "x").ok();
    swarm
}

fn reassign() -> Scene {
    ctl(held_by_the_second(), "retry one --reassign").or("that message is")
}

fn split() -> Scene {
    scene(held_by_the_second(), "a_2", "swarmctl task new part --parent one").or("Duplicate")
}

fn depend() -> Scene {
    ctl(queued(), "task set two --after one")
}

fn start() -> Scene {
    let swarm = queued();
    swarm.ctl("task new later --park").ok();
    swarm.splits(OP, "later", &["left", "right"]);
    ctl(swarm, "task start later").or("goes on by itself").then_deliver()
}

fn with_subtasks() -> Swarm {
    let swarm = held_by_the_second();
    swarm.splits("a_2", "one", &["left", "right"]);
    swarm
}

fn send_a_parent() -> Scene {
    scene(with_subtasks(), "a_2", "swarm_handoff --next").then_deliver()
}

fn one_subtask_in() -> Swarm {
    let swarm = with_subtasks();
    swarm.hand_on("a_2").ok();
    swarm.claims("b", "left");
    swarm.commit("b", "left", "x").ok();
    swarm.hand_on("b").ok();
    swarm.claims("b", "right");
    swarm.commit("b", "right", "x").ok();
    swarm
}

fn send_the_last_subtask() -> Scene {
    scene(one_subtask_in(), "b", "swarm_handoff --next").then_deliver()
}

fn cancel_a_parent() -> Scene {
    ctl(one_subtask_in(), "task cancel one").or("Unknown task")
}

fn delegated() -> Swarm {
    let swarm = Swarm::team(&["a", "b"], "flow = 'hierarchy'\nrole.b.questions = 'delegator'\n");
    swarm.ctl("task new one").ok();
    swarm.passes("a", "one");
    swarm.claims("b", "one");
    swarm.write("b", "tmp/q", "Which?");
    swarm
}

fn ask_the_delegator() -> Scene {
    scene(delegated(), "b", "pack_dashboard_request clarify tmp/q")
}

fn answer_a_delegate() -> Scene {
    let swarm = delegated();
    let id = swarm.sh("b", "pack_dashboard_request clarify tmp/q").ok().out;
    swarm.write("a", "tmp/a", "This");
    scene(swarm, "a", format!("pack_dashboard_request answer {} tmp/a", id.trim()))
}
