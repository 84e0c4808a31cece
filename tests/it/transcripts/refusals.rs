//! Refusals and warnings.

use insta::assert_snapshot;

use super::{sent_to_b, transcript};
use crate::fixture::{HANDOFFS, OP, Swarm};

#[test]
fn nothing_is_in_process() {
    let swarm = Swarm::with(&["a", "b batch"], "");
    let seen = [swarm.done("a"), swarm.done("b"), swarm.sh(OP, "SWARMFORGE_ROLE=bb ready_for_next")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn invalid_drafts() {
    let swarm = Swarm::abc("");
    let seen = [
        swarm.send_draft("a", "type: letter\nto: bb\npriority: soon\ncolour: red\n", ""),
        swarm.note("a", "a", &"long ".repeat(20)),
        swarm.sh("a", "swarm_handoff ./tmp/missing"),
    ];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn what_the_helper_replaces_in_a_draft() {
    let swarm = Swarm::abc("");
    swarm.start("a", "login");
    let draft = "type: git_handoff\nto: b\npriority: 50\ntask: other\ncommit: 0123456789\n\nPlease review.\n";
    let seen = [swarm.send_draft("a", draft, "")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn blocks_at_send() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']\nrole.a.notes = false");
    swarm.start("a", "login");
    let mut seen = vec![swarm.send("a", "c", "login"), swarm.note("a", "b", "hello")];
    swarm.write("a", "docs/guide.md", "edited");
    seen.push(swarm.send("a", "b", "login"));
    swarm.sneak("a", "src/lib.rs", "not allowed");
    seen.push(swarm.send("a", "b", "login"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_failed_check() {
    let swarm = Swarm::abc("[[check]]\nname = 'tests'\nrun = 'echo one test fails; exit 1'");
    swarm.start("a", "login");
    let seen = [swarm.send("a", "b", "login")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_block_at_done_and_its_override() {
    let swarm = sent_to_b("");
    swarm.next("b").ok();
    let seen = [swarm.done("b"), swarm.sh("b", "done_with_current --force 'not needed'")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_warning() {
    let swarm = Swarm::abc("rules.uncommitted = 'warn'");
    swarm.start("a", "login");
    swarm.write("a", "README.md", "edited");
    let seen = [swarm.send("a", "b", "login")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn work_in_process_that_does_not_fit_the_role() {
    let swarm = Swarm::with(&["a", "b", "c batch"], "");
    for (role, name) in [("a", "one"), ("a", "two"), ("b", "batch_1/one"), ("c", "one")] {
        let note = format!("id: {role}-{name}\nfrom: operator\nto: {role}\ntype: note\n\nhello\n");
        swarm.write(role, &format!("{HANDOFFS}/inbox/in_process/{name}.handoff"), note);
    }
    let mut seen = Vec::new();
    for role in ["a", "b", "c"] {
        seen.push(swarm.next(role));
        seen.push(swarm.done(role));
    }
    assert_snapshot!(transcript(&swarm, &seen));
}
