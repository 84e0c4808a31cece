//! The same with task branches: each command that changes state, at a moment when it has the most to do.

use super::jail;
use super::scenes::{ctl, scene, sweeps};
use super::sweep::{self, Scene};
use crate::fixture::{OP, Swarm};

sweeps! {
    claim_first, claim_rework, send, send_last, retry, cancel_finished, cancel_claimed, reopen, set, sync,
    land, land_elsewhere, revert;
    // The first goes on without a spare ref that it cannot write. What the daemon may not write has failed.
    done_alone, land_with_a_culprit
}

/// The last task has left a commit, an edit and an untracked file.
fn claim_first() -> Scene {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.commit("a", "unsent", "x").ok();
    swarm.write("a", "README.md", "edited");
    swarm.write("a", "new/untracked", "x");
    swarm.ctl("task new two").ok();
    scene(swarm, "a", "ready_for_next")
}

fn claim_rework() -> Scene {
    let swarm = Swarm::with_queue("[worktree]\nsetup = 'touch made'\n");
    swarm.finish("bad", "bad", "x");
    swarm.finish("two", "two", "x");
    swarm.commit(OP, "deps.lock", "x").ok();
    swarm.ctl("land").exits(1);
    scene(swarm, "a", "ready_for_next")
}

fn committed(settings: &str) -> Swarm {
    let swarm = Swarm::with_queue(settings);
    swarm.start("a", "one");
    swarm.commit("a", "one", "x").ok();
    swarm
}

fn send() -> Scene {
    scene(committed(""), "a", "swarm_handoff --next --title Titled").then_deliver()
}

fn claimed_by_b() -> Swarm {
    let swarm = committed("");
    swarm.hand_on("a").ok();
    swarm.claims("b", "one");
    swarm.commit("b", "more", "x").ok();
    swarm
}

fn send_last() -> Scene {
    scene(claimed_by_b(), "b", "swarm_handoff --next").then_land()
}

fn done_alone() -> Scene {
    let swarm = Swarm::with(&["a"], "branches = 'task'");
    swarm.start("a", "one");
    swarm.commit("a", "one", "x").ok();
    scene(swarm, "a", "done_with_current").or("NO_CURRENT_TASK").then_land()
}

fn retry() -> Scene {
    let swarm = committed("approve = ['a']\n");
    swarm.hand_on("a").ok();
    ctl(swarm, "retry one --comment Again").or("that message is")
}

fn finished(tasks: &[&str]) -> Swarm {
    let swarm = Swarm::with_queue("");
    for task in tasks {
        swarm.finish(task, task, "x");
    }
    swarm
}

fn cancel_finished() -> Scene {
    ctl(finished(&["one"]), "task cancel one").or("Unknown task")
}

fn cancel_claimed() -> Scene {
    ctl(claimed_by_b(), "task cancel one").or("Unknown task")
}

fn reopen() -> Scene {
    ctl(finished(&["one"]), "task reopen one --comment Again").or("is not finished").then_deliver()
}

fn set() -> Scene {
    let swarm = committed("");
    swarm.ctl("task new two").ok();
    swarm.deliver();
    ctl(swarm, "task set two --priority 10 --text New")
}

fn sync() -> Scene {
    let swarm = committed("");
    swarm.commit(OP, "own", "x").ok();
    ctl(swarm, "sync")
}

/// The queue has yet to make its worktree, and the operator has added to a task.
fn land() -> Scene {
    let swarm = finished(&["one", "two"]);
    swarm
        .sh(
            OP,
            "git switch -q swarm/two && echo x > by-hand && git add -A && git commit -qm Hand && git switch -q main",
        )
        .ok();
    swarm.commit(OP, "own", "x").ok();
    swarm.write(OP, "README.md", "the operator's edit");
    ctl(swarm, "land")
}

fn land_with_a_culprit() -> Scene {
    let swarm = Swarm::with_queue("notify = 'true'\n[land]\nauto = true\n");
    for task in ["bad", "one"] {
        swarm.finish(task, task, "x");
    }
    scene(swarm, OP, "handoffd --once").then_deliver()
}

/// The trunk is not checked out.
fn land_elsewhere() -> Scene {
    let swarm = finished(&["one"]);
    swarm.git(OP, "switch -qc elsewhere");
    ctl(swarm, "land")
}

fn revert() -> Scene {
    let swarm = finished(&["one"]);
    swarm.ctl("land").ok();
    ctl(swarm, "task revert one")
}
