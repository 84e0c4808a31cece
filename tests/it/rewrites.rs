//! Commits that are amended or rebased, and conflicts that are resolved late.

use crate::fixture::{OP, Swarm};

/// `b` is in conflict with `a`'s commit, in a file that `a` owns.
fn in_conflict() -> Swarm {
    let swarm = Swarm::abc("role.a.owns = ['src/']");
    swarm.sh("b", "echo b > src/lib.rs && SWARMFORGE_ROLE=operator git commit -qam Diverge").ok();
    swarm.commit("a", "src/lib.rs", "a\n").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").exits(1).warns("MERGE_CONFLICT:");
    swarm
}

#[test]
fn markers_that_a_merge_left_may_be_removed_whoever_owns_the_file() {
    let swarm = in_conflict();
    swarm.git("b", "-c core.hooksPath=/dev/null commit -qa --no-edit");
    swarm.send("b", "c", "t").blocked("conflict-markers");
    swarm.sh("b", "swarmctl check src/lib.rs").ok();
    swarm.commit("b", "src/lib.rs", "both\n").ok();
    swarm.sh("b", "swarmctl check src/lib.rs").blocked("owned");
    swarm.follow("b", &swarm.commit("b", "src/lib.rs", "more\n").blocked("owned"));
    swarm.send("b", "c", "t").ok();
}

#[test]
fn a_resolution_may_be_corrected_by_amending_the_merge_and_in_no_later_commit() {
    let swarm = in_conflict();
    swarm.commit("b", "src/lib.rs", "first try\n").ok();
    swarm.commit("b", "src/lib.rs", "second try\n").blocked("owned");
    swarm.git("b", "commit -q --amend -m Merge");
    swarm.sh("b", "echo x > src/other.rs && git add -A && git commit -q --amend --no-edit").blocked("owned");
    swarm.git("b", "reset -q --hard");
    swarm.send("b", "c", "t").ok();
}

#[test]
fn markers_from_a_rebase_are_stopped_at_the_send_even_after_an_amend() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.commit("a", "src/lib.rs", "a\n").ok();
    swarm.commit(OP, "src/lib.rs", "operator\n").ok();
    swarm.sh("a", "git rebase main; git add src && GIT_EDITOR=true git rebase --continue").ok();
    swarm.send("a", "b", "t").blocked("conflict-markers");
    swarm.git("a", "commit -q --amend -m Reworded");
    swarm.send("a", "b", "t").blocked("conflict-markers");
    swarm.commit("a", "src/lib.rs", "both\n").ok();
    swarm.send("a", "b", "t").ok();
}

#[test]
fn an_override_outlives_a_rewording() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']\nrules.writes = 'soft'");
    swarm.start("a", "t");
    swarm.sh("a", "echo x > src/lib.rs && SWARMFORGE_FORCE=needed git commit -qam Forced").ok();
    swarm.sh("a", "git commit -q --amend -m Better && git commit -q --amend -m Best").ok();
    swarm.send("a", "b", "t").ok();
    assert!(swarm.events("forced").last().unwrap()["detail"].as_str().unwrap().contains("needed; at send"));
}

#[test]
fn a_hotfix_outlives_a_rewording_and_a_rebase_and_lifts_nothing_further() {
    let swarm = Swarm::abc("[role.a]\norchestrator = true\nwrites = ['tasks/']");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").ok();
    swarm.deliver();
    swarm.ctl("hotfix --reason urgent src/lib.rs").ok();
    swarm.commit("a", "src/lib.rs", "fixed\n").ok();
    swarm.commit(OP, "docs/guide.md", "newer\n").ok();
    swarm.sh("a", "git commit -q --amend -m Better && git rebase -q main").ok();
    swarm.sh("a", "echo more > src/lib.rs && git commit -qa --amend --no-edit").blocked("writes");
    swarm.git("a", "reset -q --hard");
    swarm.start("a", "u");
    swarm.send("a", "b", "u").ok();
}

#[test]
fn a_template_that_was_not_edited_still_aborts_the_commit() {
    let swarm = Swarm::abc("");
    swarm.sh("a", "echo 'Say why' > ~/template && echo x > src/lib.rs").ok();
    swarm.sh("a", "GIT_EDITOR=true git commit -qa -t ~/template").exits(1).warns("did not edit");
    swarm.sh("a", "GIT_EDITOR='echo Done >' git commit -qa -t ~/template").ok();
    assert_eq!(swarm.git("a", "log -1 --format=%B"), "Done\n\nBy a.");
}
