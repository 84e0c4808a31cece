//! Each way that a swarm can stop: `status` gives the reason and a command, and after that command the card finishes.

use crate::fixture::{HANDOFFS, OP, Swarm, eventually};

/// Finds the stop in `status`, and runs the first command that is printed after its reason.
#[track_caller]
fn obey(swarm: &Swarm, reason: &str) {
    let status = swarm.sh(OP, "COLUMNS=400 swarmctl status").ok().prints(reason).out;
    let after = status[status.rfind(reason).unwrap()..]
        .lines()
        .skip(1)
        .map(str::trim)
        .find(|line| line.starts_with("swarmctl "));
    swarm.sh(OP, after.unwrap_or_else(|| panic!("no command in {status}"))).ok();
}

/// Agents carry on from whatever they are told, until `t` has landed.
#[track_caller]
fn finishes(swarm: &Swarm) {
    for (role, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        let ready = swarm.next(role).ok();
        if ready.value("TASK_NAME") == Some("t") && ready.value("MERGE_ONLY").is_none() {
            swarm.commit(role, &format!("{role}.txt"), &swarm.head(role)).ok();
            swarm.send(role, next, "t").ok();
        }
    }
    swarm.next("a").ok();
    swarm.done("a").ok();
    obey(swarm, "Finished and not landed: t");
    assert!(swarm.lane("t") == "done" && swarm.has(OP, "c.txt"));
    assert_eq!(swarm.attention(), Vec::<serde_json::Value>::new());
}

/// `a` has sent `t` to `b`.
fn under_way(settings: &str) -> Swarm {
    let swarm = Swarm::abc(settings);
    swarm.start("a", "t");
    swarm.commit("a", "src/lib.rs", "by a\n").ok();
    swarm.send("a", "b", "t").ok();
    swarm
}

#[test]
fn approval() {
    let swarm = under_way("approve = ['a']");
    assert_eq!(swarm.role("a")["state"], "waiting");
    obey(&swarm, "a wants to hand t to b");
    finishes(&swarm);
}

#[test]
fn question() {
    let swarm = under_way("timing.stalled_after = '0s'");
    swarm.next("b").ok();
    swarm.sh("b", "echo 'Which database?' > tmp/q && pack_dashboard_request.sh clarify tmp/q").ok();
    assert_eq!(swarm.role("b")["state"], "waiting", "a role that awaits the operator is not stalled");
    obey(&swarm, "Which database?");
    swarm.next("b").ok().prints("ANSWER: ");
    finishes(&swarm);
}

#[test]
fn conflict() {
    let swarm = under_way("");
    swarm.commit("b", "src/lib.rs", "by b\n").ok();
    swarm.next("b").exits(1);
    assert_eq!(swarm.role("b")["state"], "conflict");
    obey(&swarm, "merge conflict in src/lib.rs");
    swarm.next("b").exits(1).prints("FEEDBACK: ").warns("MERGE_CONFLICT");
    swarm.commit("b", "src/lib.rs", "both\n").ok();
    assert_eq!(swarm.role("b")["state"], "working");
    finishes(&swarm);
}

#[test]
fn failed_merge() {
    let swarm = under_way("");
    swarm.write(OP, ".git/worktrees/b/index.lock", "");
    swarm.next("b").exits(1);
    swarm.sh(OP, "rm .git/worktrees/b/index.lock").ok();
    obey(&swarm, "index.lock");
    finishes(&swarm);
}

#[test]
fn failed_mail() {
    let swarm = under_way("");
    swarm.sh(OP, &format!("sed -i.bak 's/^to: b/to: gone/' {HANDOFFS}/outbox/*.handoff && handoffd --once")).ok();
    obey(&swarm, "Unknown role 'gone'");
    swarm.next("a").ok().prints("FEEDBACK: The handoff could not be delivered");
    finishes(&swarm);
}

#[test]
fn skipped_mail() {
    let swarm = under_way("");
    let id = swarm.next("b").ok().value("TASK").unwrap().rsplit('/').next().unwrap().to_owned();
    swarm.ctl(&format!("skip {id}")).ok();
    swarm.next("b").ok().prints("CANCELLED: t").prints("\nNO_TASK\n");
    obey(&swarm, "skipped by the operator");
    finishes(&swarm);
}

#[test]
fn a_loop() {
    let swarm = under_way("");
    for _ in 0..2 {
        swarm.next("b").ok();
        swarm.send_with("b", "a", "t", "--status fail --reason no").ok();
        swarm.next("a").ok();
        swarm.send("a", "b", "t").ok();
    }
    obey(&swarm, "t is in a loop");
    finishes(&swarm);
}

#[test]
fn stall() {
    let swarm = under_way("timing.stalled_after = '1s'");
    swarm.next("b").ok();
    eventually("b is stalled", || swarm.role("b")["state"] == "stalled");
    obey(&swarm, "b has no commit or edit");
    swarm.next("b").ok().prints("FEEDBACK: ");
    finishes(&swarm);
}

#[test]
fn stranded_card() {
    let swarm = under_way("");
    swarm.next("b").ok();
    swarm.commit("b", "unsent.txt", "x").ok();
    swarm.sh("b", "done_with_current --force 'I forgot'").ok();
    obey(&swarm, "t is stranded in the lane of b");
    finishes(&swarm);
    assert!(swarm.has(OP, "unsent.txt"));
}

#[test]
fn stale_swarm() {
    let swarm = under_way("");
    swarm.settings("timing.stale_after = '0s'");
    swarm.next("b").exits(2).prints("SESSION_STALE\nEnd your turn");
    obey(&swarm, "the swarm is stale");
    swarm.settings("");
    assert_eq!(swarm.events("confirmed").len(), 1);
    finishes(&swarm);
}

#[test]
fn paused_role() {
    let swarm = under_way("");
    swarm.ctl("pause b").ok();
    assert_eq!(swarm.role("b")["state"], "paused");
    obey(&swarm, "b: it claims nothing new");
    finishes(&swarm);
}

#[test]
fn invalid_settings() {
    let swarm = under_way("");
    swarm.settings("\nlevle = 'strict'");
    let status =
        swarm.sh(OP, "COLUMNS=400 swarmctl status").ok().prints("line 2: unknown key 'levle' (nearest: 'level')");
    swarm.sh(OP, &status.commands("swarmctl ")[0]).exits(1).prints("Correct ");
    swarm.settings("\nlevel = 'strict'");
    finishes(&swarm);
}

#[test]
fn an_idle_role_with_unsent_commits_is_flagged() {
    let swarm = Swarm::abc("");
    swarm.commit("b", "x", "x").ok();
    swarm.ctl("status").ok().prints("b: it has 1 commit unsent");
}
