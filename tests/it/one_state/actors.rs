//! A role that runs one of the operator's commands acts as itself.

use serde_json::Value;

use crate::fixture::{OP, Swarm};

/// One field of each of the journal's events of this name.
fn fields(swarm: &Swarm, event: &str, field: &str) -> Vec<Value> {
    swarm.events(event).iter().map(|event| event[field].clone()).collect()
}

#[test]
fn a_paused_role_cannot_resume_itself() {
    let swarm = Swarm::abc("");
    swarm.ctl("pause b").ok();
    for command in ["swarmctl resume b", "swarmctl resume"] {
        swarm.sh("b", command).exits(2);
        swarm.sh(OP, &format!("SWARMFORGE_ROLE=b {command}")).exits(2);
    }
    assert_eq!(swarm.role("b")["state"], "paused");
    assert!(swarm.events("resumed").is_empty());

    swarm.sh("b", "SWARMFORGE_ROLE=operator swarmctl resume b").ok();
    assert_eq!(swarm.role("b")["state"], "idle");
}

#[test]
fn the_journal_names_who_paused_and_who_resumed() {
    let swarm = Swarm::abc("");
    for who in [OP, "a"] {
        swarm.sh(who, "swarmctl pause b && swarmctl resume b").ok();
    }
    for event in ["paused", "resumed"] {
        assert_eq!(fields(&swarm, event, "role"), ["b", "b"], "{event}");
        assert_eq!(fields(&swarm, event, "by"), ["operator", "a"], "{event}");
    }
}

#[test]
fn the_journal_names_who_spoke() {
    let swarm = Swarm::abc("");
    swarm.ctl("say one").ok();
    swarm.sh("b", "swarmctl say two").ok();
    swarm.sh(OP, "SWARMFORGE_ROLE=c swarmctl say three").ok();
    assert_eq!(fields(&swarm, "chat", "role"), ["operator", "b", "c"]);
}
