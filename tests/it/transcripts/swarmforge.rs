//! Mail as SwarmForge writes it, with no `route` header.

use insta::assert_snapshot;

use super::transcript;
use crate::fixture::{HANDOFFS, OP, Swarm};

/// The chain a, b, c, with a card `login` in this lane.
fn with_card_in(lane: &str) -> Swarm {
    let swarm = Swarm::abc("");
    let card = format!("login\t{lane}\t2026-08-26T22:45:36Z\t2026-08-26T22:45:36.178Z\tid-login\n");
    swarm.write(OP, ".swarmforge/board/tasks.tsv", card);
    swarm
}

/// Commits some work, and puts a handoff of it into the sender's outbox.
fn post(swarm: &Swarm, from: &str, to: &str, more_headers: &str) {
    swarm.commit(from, "work.txt", from).ok();
    let commit = swarm.git(from, "rev-parse --short=10 HEAD");
    let message = format!(
        "id: 20260826T224536Z_000007_from_{from}\nfrom: {from}\nto: {to}\npriority: 50\ntype: git_handoff\n\
         role: {from}\ntask_id: id-login\ntask: login\ncommit: {commit}\nartifacts: work.txt\n\
         created_at: 2026-08-26T22:45:36.178441Z\n{more_headers}\n\
         Re-read your role and constitution.\n\nmerge_and_process.sh {from} {commit}\n"
    );
    swarm.write(from, &format!("{HANDOFFS}/outbox/50_20260826T224536Z_000007_from_{from}_to_{to}.handoff"), message);
}

#[test]
fn a_forward() {
    let swarm = with_card_in("a");
    post(&swarm, "a", "b", "");
    let seen = [swarm.next("b"), swarm.done("b"), swarm.send("b", "c", "login"), swarm.next("c")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn the_last_roles_handoff() {
    let swarm = with_card_in("c");
    post(&swarm, "c", "a", "non-forwarding: true\n");
    let seen = [swarm.next("a"), swarm.send("a", "b", "login"), swarm.done("a")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn mail_with_hardly_a_header_and_mail_that_cannot_be_read() {
    let swarm = Swarm::abc("");
    swarm.write("b", &format!("{HANDOFFS}/inbox/new/1.handoff"), [0xff, 0, 0, 1]);
    swarm.write("b", &format!("{HANDOFFS}/inbox/new/2.handoff"), "type: note\n\nfor anyone\n");
    let seen = [swarm.next("b"), swarm.done("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}
