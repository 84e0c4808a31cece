//! Coming back after a pause or a compaction: context, anchors, checkpoints and the idle tiers.

use crate::fixture::{OP, Swarm};

#[test]
fn context_is_whole_for_the_top_role_and_cut_to_the_task_for_the_others() {
    let swarm = Swarm::pack("hierarchy");
    for (priority, text) in
        [("normal", "Tabs are fine"), ("high", "Times are UTC"), ("critical", "Never break the API")]
    {
        swarm.ctl(&format!("anchor add --priority {priority} '{text}'")).ok();
    }
    swarm.ctl("task new login --under v2/auth --scope src/").ok();
    swarm.next("coordinator").ok();
    swarm.send("coordinator", "governance", "login").ok();
    swarm.next("governance").ok();
    swarm.ctl("task new search").ok();
    let ages = regex::Regex::new(r"\d+[sm] ago").unwrap();
    insta::assert_snapshot!(ages.replace_all(&swarm.steady(&swarm.sh("coordinator", "swarmctl context").ok().out), "AGE ago"), @r"
    Role: coordinator, 1 of 4 in coordinator > governance > validator > builder
    Delegates to: governance
    Anchors:
      [critical] Never break the API
      [high] Times are UTC
    Permissions:
      may change: SESSION-STATE.md, MASTER-PLAN.md, tasks/
      never changes what it has delegated, except: SESSION-STATE.md, MASTER-PLAN.md, tasks/
      sends no notes
      may not use: git push
    Tasks:
      login; with governance; lineage v2/auth; scope src/
      search; with coordinator
    Open delegations:
      DELEGATION: login from coordinator to governance; scope src/
    Waiting work:
      search from (New Task)
    Last actions:
      AGE ago: claimed login from (New Task)
      AGE ago: sent login to governance at SHA
    ");
    swarm
        .sh("governance", "swarmctl context")
        .ok()
        .prints("login; in process here")
        .prints("Never break")
        .lacks("search");
}

#[test]
fn a_critical_anchor_is_never_dropped() {
    let swarm = Swarm::abc("");
    for n in 0..4 {
        for priority in ["high", "critical"] {
            swarm.ctl(&format!("anchor add --priority {priority} '{priority}-{n} {}'", "x".repeat(1500))).ok();
        }
    }
    let context = swarm.ctl("context a").ok().prints("4 more: swarmctl anchor list");
    assert_eq!(context.out.matches("[critical]").count(), 4);
    let first = swarm.ctl("anchor list --json").ok().json()[0].clone();
    assert_eq!(first["priority"], "critical");
    swarm.ctl(&format!("anchor remove {}", first["id"])).ok();
    swarm.ctl("context a").ok().lacks("critical-0");
}

#[test]
fn the_idle_tiers() {
    let swarm = Swarm::abc("");
    swarm.ctl("anchor add --priority high 'Times are UTC'").ok();
    swarm.start("a", "t").lacks("SESSION");
    swarm.let_hours_pass(2);
    let resumed = swarm.next("a").ok().prints("SESSION: resumed\n").out;
    assert!(resumed.find("Times are UTC") < resumed.find("PAYLOAD:"));
    swarm.next("a").ok().lacks("SESSION");

    swarm.send("a", "b", "t").ok();
    swarm.let_hours_pass(50);
    assert_eq!(swarm.next("c").ok().out, "NO_TASK\n", "no work waits for c");
    swarm.next("b").exits(2).prints("SESSION_STALE");
    swarm.note("c", "a", "activity does not stand in for the operator").ok();
    swarm.next("b").exits(2);
    swarm.ctl("confirm").ok().prints("Finished: nothing").prints("Waiting: t (with b)");
    swarm.next("b").ok().prints("TASK_NAME: t");
    swarm.next("a").ok();

    swarm.let_hours_pass(200);
    swarm.next("b").exits(2).prints("swarmctl confirm --acknowledge");
    swarm.ctl("confirm").exits(2).warns("--acknowledge").warns("swarmctl anchor list");
    let archive = swarm
        .ctl("confirm --acknowledge")
        .ok()
        .out
        .split("archived in ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .to_owned();
    assert!(std::fs::read_to_string(archive).unwrap().contains("claimed t from a"));
    swarm.next("b").ok().prints("SESSION: resumed").prints("Times are UTC").lacks("claimed t from a");
}

#[test]
fn at_minimal_idleness_is_only_logged() {
    let swarm = Swarm::abc("level = 'minimal'");
    swarm.start("a", "t");
    swarm.let_hours_pass(200);
    swarm.next("a").ok().lacks("SESSION");
    assert_eq!((swarm.events("session_stale").len(), swarm.events("session_resumed").len()), (1, 1));
}

#[test]
fn a_checkpoint_touches_nothing_and_a_restore_loses_nothing() {
    let swarm = Swarm::abc("");
    swarm.sh("a", "echo staged > README.md && git add -A && echo edited > README.md && echo new > untracked && rm docs/guide.md").ok();
    let looks = || swarm.sh("a", "git rev-parse HEAD; git stash list; cksum $(git rev-parse --git-path index)").out;
    let before = looks();
    let first = swarm.sh("a", "swarmctl checkpoint create").ok().out.trim().to_owned();
    assert_eq!(looks(), before);
    assert_eq!(swarm.git(OP, &format!("show {first}:README.md {first}^2:README.md")), "edited\nstaged");

    swarm.commit("a", "committed", "1").ok();
    swarm.sh("a", "printf 2 > README.md && printf 3 > later && rm untracked").ok();
    let head = swarm.head("a");
    swarm.sh("b", &format!("swarmctl checkpoint restore {first}")).exits(2).warns("another worktree");
    let second =
        swarm.ctl(&format!("checkpoint restore {first}")).ok().out.split("saved as ").nth(1).unwrap().trim().to_owned();
    assert_eq!(
        swarm.sh("a", "cat README.md untracked; ls later committed docs/guide.md 2>/dev/null").out,
        "edited\nnew\n"
    );
    assert_eq!(
        (
            swarm.git(OP, &format!("show {second}:committed {second}:README.md {second}:later")).as_str(),
            swarm.head("a")
        ),
        ("123", head)
    );
    swarm.sh("a", &format!("swarmctl checkpoint restore {second}")).ok();
    assert_eq!(swarm.sh("a", "cat committed README.md later").out, "123");
    assert_eq!(swarm.ctl("checkpoint list a --json").ok().json().as_array().unwrap().len(), 3);
}

#[test]
fn checkpoints_are_taken_on_a_change_of_lineage_and_every_tenth_handoff() {
    let swarm = Swarm::abc("rules.loop = 'off'");
    let reasons = || {
        swarm
            .ctl("checkpoint list --json")
            .ok()
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|c| c["reason"].to_string())
            .collect::<Vec<_>>()
    };
    for (task, under) in [("one", "v1/x"), ("two", "v1/x"), ("three", "v2/x")] {
        assert!(reasons().is_empty());
        swarm.ctl(&format!("task new {task} --under {under}")).ok();
        swarm.next("a").ok();
        if task != "three" {
            swarm.sh("a", "done_with_current --force 'nothing to do'").ok();
        }
    }
    assert_eq!(reasons(), ["\"a task of another lineage begins\""]);
    for _ in 0..5 {
        assert_eq!(reasons().len(), 1);
        swarm.send("a", "b", "three").ok();
        swarm.next("b").ok();
        swarm.send_with("b", "a", "three", "--status fail --reason again").ok();
        swarm.next("a").ok();
    }
    assert_eq!(reasons()[1], "\"another 10 handoffs of three\"");
}

#[test]
fn a_restore_first_saves_the_ignored_files_that_it_replaces() {
    let swarm = Swarm::abc("");
    let first = swarm.sh("a", "echo 1 > config && mkdir out && echo 1 > out/x && swarmctl checkpoint create").ok().out;
    swarm.sh("a", "printf 'config\\nout\\nother\\n' > .gitignore && rm -r out && echo 2 | tee config out other").ok();
    let said = swarm.sh("a", &format!("swarmctl checkpoint restore {first}")).ok().out;
    let saved = said.split_whitespace().rfind(|word| word.starts_with("refs/")).unwrap();
    assert_eq!(swarm.git("a", &format!("show {saved}:config {saved}:out")), "2\n2");
    assert_eq!(swarm.sh("a", "cat config out/x other").out, "1\n1\n2\n");
}

#[test]
fn the_context_has_the_last_five_actions() {
    let swarm = Swarm::abc("");
    for task in ["one", "two", "three"] {
        swarm.start("a", task);
        swarm.send("a", "b", task).ok();
    }
    let recent = swarm.ctl("context a --json").ok().json()["recent"].clone();
    assert_eq!(recent.as_array().unwrap().len(), 5, "{recent}");
    assert!(!recent.to_string().contains("claimed one") && recent.to_string().contains("claimed two"), "{recent}");
}
