//! Delegations and returns.

use insta::assert_snapshot;

use super::transcript;
use crate::fixture::Swarm;

/// The top role has claimed `login`.
fn started() -> Swarm {
    let settings = "flow = 'hierarchy'\nrole.top.orchestrator = true\n\
                    [[check]]\nname = 'tests'\nrun = 'true'\nroles = ['builder']";
    let swarm = Swarm::with(&["top", "middle", "builder"], settings);
    swarm.ctl("anchor add --priority critical 'Never break the API'").ok();
    swarm.ctl("task new login --under v1/auth --scope src/ --text 'Let people log in.'").ok();
    swarm.next("top").ok();
    swarm
}

#[test]
fn down_and_back_up_with_evidence() {
    let swarm = started();
    let mut seen = vec![swarm.next("top"), swarm.send("top", "builder", "login")];
    for (from, to) in [("top", "middle"), ("middle", "builder")] {
        seen.push(swarm.send(from, to, "login"));
        seen.push(swarm.next(to));
    }
    swarm.commit("builder", "src/lib.rs", "built\n").ok();
    seen.push(swarm.done("builder"));
    for (from, to) in [("builder", "middle"), ("middle", "top")] {
        seen.push(swarm.send(from, to, "login"));
        seen.push(swarm.next(to));
    }
    seen.push(swarm.done("top"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_failed_return_and_a_second_attempt() {
    let swarm = started();
    swarm.send("top", "middle", "login").ok();
    swarm.next("middle").ok();
    let seen = [
        swarm.send_with("middle", "top", "login", "--status fail --reason 'there is no database'"),
        swarm.next("top"),
        swarm.send_with("top", "middle", "login", "--scope src/store/"),
        swarm.next("middle"),
    ];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_note_to_a_busy_delegate_and_a_recall() {
    let swarm = started();
    swarm.send("top", "middle", "login").ok();
    swarm.next("middle").ok();
    let mut seen = vec![swarm.note("top", "middle", "mind the cache"), swarm.next("middle")];
    swarm.ctl("recall login").ok();
    seen.push(swarm.next("middle"));
    seen.push(swarm.next("top"));
    assert_snapshot!(transcript(&swarm, &seen));
}
