//! The merge, and its three failures.

use insta::assert_snapshot;

use super::{sent_to_b, transcript};
use crate::fixture::{OP, Swarm};

#[test]
fn a_conflict_until_it_is_resolved() {
    let swarm = sent_to_b("");
    swarm.commit("b", "src/lib.rs", "by b\n").ok();
    let mut seen = vec![swarm.next("b"), swarm.send("b", "c", "login"), swarm.done("b")];
    swarm.sh("b", "echo both > src/lib.rs && git add src").ok();
    seen.push(swarm.next("b"));
    swarm.git("b", "commit -q --no-edit");
    seen.push(swarm.next("b"));
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn local_changes_in_the_way() {
    let swarm = sent_to_b("");
    swarm.write("b", "src/lib.rs", "edited\n");
    let seen = [swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn a_hook_that_refuses() {
    let swarm = sent_to_b("");
    swarm.commit("b", "b.txt", "work").ok();
    swarm.write(OP, ".git/hooks/pre-merge-commit", "#!/bin/sh\necho not today >&2\nexit 1\n");
    swarm.sh(OP, "chmod +x .git/hooks/pre-merge-commit").ok();
    let seen = [swarm.next("b")];
    assert_snapshot!(transcript(&swarm, &seen));
}

#[test]
fn one_commit_by_hand() {
    let swarm = Swarm::abc("");
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    let merge = format!("merge_and_process a {}", &swarm.head("a")[..10]);
    let mut seen = vec![swarm.sh("b", &merge), swarm.sh("b", &merge)];
    swarm.write("c", "src/lib.rs", "by c\n");
    seen.push(swarm.sh("c", &merge));
    swarm.git("c", "commit -qam Mine");
    seen.push(swarm.sh("c", &merge));
    seen.push(swarm.sh("b", "merge_and_process a 0123456789"));
    assert_snapshot!(transcript(&swarm, &seen));
}
