//! Delegations and the chain of command.

use crate::fixture::{OP, Swarm, eventually};

/// `boss` has delegated `t` to `hand`, which has claimed it. The boss may write anything that is not delegated.
fn delegated(settings: &str, options: &str) -> Swarm {
    let swarm =
        Swarm::with(&["boss", "hand"], &format!("flow = 'hierarchy'\nrole.boss.orchestrator = true\n{settings}"));
    swarm.start("boss", "t");
    swarm.send_with("boss", "hand", "t", options).ok();
    swarm.sh("boss", "swarmctl check src/lib.rs").lacks("BLOCKED delegated");
    swarm.next("hand").ok();
    swarm
}

fn may_edit(swarm: &Swarm, who: &str, path: &str) -> bool {
    let ran = swarm.sh(who, &format!("swarmctl check {path}"));
    let may = ran.code == Some(0);
    if !may {
        ran.exits(2).blocked("delegated");
    }
    may
}

#[test]
fn the_scope_is_what_was_declared_and_what_the_delegate_has_changed() {
    let everything = delegated("", "");
    assert_eq!(
        ["README.md", "MASTER-PLAN.md", "tasks/x.md"].map(|path| may_edit(&everything, "boss", path)),
        [false, true, true]
    );

    let swarm = delegated("", "--scope src/");
    let editable =
        || ["src/new.rs", "README.md", "docs/guide.md", "other.txt"].map(|path| may_edit(&swarm, "boss", path));
    assert_eq!(editable(), [false, true, true, true]);
    swarm.commit("boss", "docs/guide.md", "guide\nbefore the delegate came to it\n").ok();
    swarm.commit("hand", "README.md", "committed").ok();
    swarm.sh("hand", "sleep 0.05; printf 'not committed\\nguide\\n' > docs/guide.md").ok();
    assert_eq!(editable(), [false, false, false, true]);
    let block = swarm.commit("boss", "README.md", "mine").blocked("delegated");
    swarm.follow(
        "boss",
        &block.warns("hand is working: 1 commit, 1 edit").warns("Change README.md").warns("edited docs/guide.md"),
    );

    swarm.sh("hand", "git commit -qam Rest").ok();
    swarm.send("hand", "boss", "t").ok();
    swarm.deliver();
    assert_eq!(editable(), [false, false, false, true], "it closes only when the return is claimed");
    swarm.next("boss").ok();
    assert_eq!(editable(), [true; 4]);
    assert!(swarm.attention().is_empty(), "a commit that the hook passed is no breach");
    swarm.done("boss").ok();
    assert_eq!(swarm.lane("t"), "done");
}

#[test]
fn commits_that_no_hook_saw_are_judged_at_the_next_send_or_at_the_close() {
    let swarm = delegated("", "--scope src/");
    swarm.sneak("boss", "src/sneaked.rs", "x");
    swarm.start("boss", "other");
    swarm.send("boss", "hand", "other").exits(2).blocked("delegated");
    swarm.ctl("task cancel other").ok();
    swarm.send("hand", "boss", "t").ok();
    swarm.next("boss").ok();
    let id = swarm.waiting("breach");
    assert!(swarm.attention()[0]["summary"].as_str().unwrap().contains("src/sneaked.rs"));
    swarm.ctl(&format!("approve {id}")).ok();
    assert!(swarm.attention().is_empty());
}

#[test]
fn in_a_pipeline_it_closes_on_rework_or_when_the_card_is_done() {
    let swarm = Swarm::abc("role.a.orchestrator = true");
    swarm.ctl("task new t --scope src/").ok();
    swarm.next("a").ok();
    swarm.pass("a", "b", "t").prints("scope: src/\n");
    swarm.pass("b", "c", "t");
    assert_eq!(["src/x", "t-b.txt", "README.md"].map(|path| may_edit(&swarm, "a", path)), [false, false, true]);
    swarm.send_with("c", "a", "t", "--status fail --reason 'wrong idea'").ok();
    swarm.next("a").ok();
    assert!(may_edit(&swarm, "a", "src/x"));
    swarm.pass("a", "b", "t");
    swarm.pass("b", "c", "t");
    assert!(!may_edit(&swarm, "a", "src/x"));
    swarm.pass("c", "a", "t");
    assert!(may_edit(&swarm, "a", "src/x"));
}

#[test]
fn a_note_between_the_two_ends_is_allowed_and_reaches_a_busy_delegate() {
    let swarm = delegated("role.boss.notes = false\nrole.hand.notes = false", "");
    swarm.note("boss", "hand", "mind the cache").ok();
    for _ in 0..2 {
        assert!(swarm.next("hand").ok().prints("TASK_NAME: t").out.starts_with("NOTE: mind the cache\n"));
    }
    swarm.note("hand", "boss", "will do").ok();
    swarm.send("hand", "boss", "t").ok().prints("\nNO_TASK\n");
    assert_eq!(swarm.next("hand").out, "NO_TASK\n");
}

#[test]
fn a_hotfix_lifts_one_commit_and_only_while_the_delegate_is_stalled() {
    let swarm = delegated("role.boss.writes = []", "");
    let hotfix = "swarmctl hotfix --reason 'production is down' src/lib.rs";
    swarm.sh("boss", hotfix).exits(2).warns("hand is working");
    swarm.settings(&format!("timing.stalled_after = '1s'\n{}", swarm.read(OP, ".swarmforge/config.toml")));
    eventually("the delegate is stalled", || swarm.role("hand")["state"] == "stalled");
    swarm.sh("boss", "swarmctl check src/lib.rs").blocked("delegated").warns("hand is stalled");
    swarm.sh("boss", hotfix).ok();
    assert!(swarm.attention().iter().any(|item| item["kind"] == "hotfix"));
    swarm.commit("boss", "MASTER-PLAN.md", "x").blocked("writes");
    swarm.sh("boss", "git rm -qf MASTER-PLAN.md").ok();
    swarm.commit("boss", "src/lib.rs", "hot\n").ok();
    swarm.follow("boss", &swarm.commit("boss", "src/lib.rs", "again\n").blocked("delegated"));
    swarm.git("boss", "reset -q --hard");
    swarm.send("hand", "boss", "t").ok();
    swarm.next("boss").ok();
    swarm.done("boss").ok();
    assert_eq!(swarm.attention().len(), 1, "the hotfix is no breach");
}

#[test]
fn the_operator_may_grant_a_hotfix_at_any_time() {
    let swarm = delegated("", "");
    swarm.ctl("hotfix --reason urgent src/lib.rs").ok().prints("boss may change src/lib.rs");
    swarm.commit("boss", "src/lib.rs", "hot\n").ok();
}

/// The hierarchy pack, with `t` claimed by the builder.
fn all_the_way_down() -> Swarm {
    let swarm = Swarm::pack("hierarchy");
    swarm.ctl("anchor add --priority critical 'Never break the API'").ok();
    swarm.ctl("task new t --under v2/beta --scope src/").ok();
    swarm.next("coordinator").ok().prints("DEPTH: 1\n");
    swarm.send("coordinator", "builder", "t").exits(2).blocked("chain").lacks("--force");
    for (depth, pair) in
        [["coordinator", "governance"], ["governance", "validator"], ["validator", "builder"]].iter().enumerate()
    {
        swarm.send(pair[0], pair[1], "t").ok();
        swarm.next(pair[1]).ok().prints(&format!("DEPTH: {}\n", depth + 2));
        assert_eq!(swarm.lane("t"), pair[1]);
    }
    swarm
}

#[test]
fn work_goes_down_level_by_level_and_comes_back_with_evidence() {
    let swarm = all_the_way_down();
    let delegation = swarm.next("builder").ok().out;
    insta::assert_snapshot!(swarm.steady(&delegation[delegation.find("delegation_id").unwrap()..]), @r"
    delegation_id: DELEGATION
    lineage: v2/beta
    critical_anchors:
      - Never break the API
    scope: src/
    may_write: builder: everything
    must_return: a git_handoff to validator with the result committed. If it is not all done, add --status fail or --status partial, and --reason TEXT. The helper writes the evidence.
    ");
    swarm
        .send("governance", "coordinator", "t")
        .exits(2)
        .warns("cannot be returned while your delegation of it to validator is open");
    swarm.done("builder").exits(2).blocked("forward-required").warns("to: validator");
    swarm.commit("builder", "src/lib.rs", "built\n").ok();
    swarm.send("builder", "coordinator", "t").exits(2).blocked("chain").warns("`to: validator`");
    swarm.send("builder", "validator", "t").ok();
    let id = delegation.lines().find(|line| line.starts_with("delegation_id: ")).unwrap();
    swarm
        .next("validator")
        .ok()
        .prints(&format!("status: pass\n{id}\n"))
        .prints("NEXT_ROLE: governance")
        .lacks("MERGE_ONLY");
    for (from, to) in [("validator", "governance"), ("governance", "coordinator")] {
        swarm.done(from).exits(2).blocked("forward-required");
        swarm.send(from, to, "t").ok();
        swarm.next(to).ok().prints("actions_taken:\n  - Change src/lib.rs\nfiles_modified:\n  - src/lib.rs\n");
    }
    swarm.done("coordinator").ok();
    swarm.ctl("land t").ok();
    assert_eq!(swarm.read(OP, "src/lib.rs"), "built\n");
    assert_eq!(swarm.status()["delegations"], serde_json::json!([]));
}

#[test]
fn recall_saves_all_the_delegates_work_and_closes_the_chain_below() {
    let swarm = all_the_way_down();
    swarm.commit("builder", "src/committed.rs", "1").ok();
    swarm.write("builder", "src/lib.rs", "2");
    swarm.write("builder", "src/untracked.rs", "3");
    swarm.sh("builder", "swarmctl recall t").exits(2).warns("no open delegation by builder");
    let refused = swarm.sh("governance", "swarmctl recall t").exits(2).warns("builder is working");
    let recalled = swarm.sh("governance", refused.err.split('`').nth(1).unwrap()).ok();
    let saved = recalled.out.split("saved as ").last().unwrap().trim();
    assert_eq!(
        swarm.git(OP, &format!("show {saved}:src/committed.rs {saved}:src/lib.rs {saved}:src/untracked.rs")),
        "123"
    );

    swarm.send("builder", "validator", "t").exits(2).warns("CANCELLED: t");
    swarm.next("builder").ok().prints("CANCELLED: t: governance has recalled").prints("\nNO_TASK\n");
    assert_eq!(swarm.next("builder").out, "NO_TASK\n");
    assert_eq!((swarm.status()["delegations"].as_array().unwrap().len(), swarm.lane("t").as_str()), (1, "governance"));
    swarm.next("governance").ok().prints("TASK_NAME: t");
    swarm.send("governance", "coordinator", "t").ok();
}

#[test]
fn a_task_that_is_not_started_is_recalled_without_force() {
    let swarm = Swarm::pack("hierarchy");
    swarm.start("coordinator", "t");
    swarm.send("coordinator", "governance", "t").ok();
    swarm.ctl("recall t").ok();
    assert_eq!(swarm.next("governance").out, "NO_TASK\n");
    swarm.next("coordinator").ok().prints("FEEDBACK: The operator recalled t").prints("TASK_NAME: t");
    swarm.send("coordinator", "governance", "t").ok().prints("HANDOFF QUEUED");
}

#[test]
fn the_depth_is_limited() {
    let swarm = Swarm::abc("flow = 'hierarchy'\nmax_depth = 2");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t").prints("NEXT_ROLE: a\n");
    swarm.send_with("b", "c", "t", "--force please").exits(2).blocked("depth").warns("`to: a`");
    swarm.send_with("b", "a", "t", "--status fail --reason 'too deep'").ok();
}

#[test]
fn a_failed_result_at_the_top_goes_to_attention() {
    for (decision, lane) in [("approve", "done"), ("retry", "boss")] {
        let swarm = delegated("", "");
        swarm.send_with("hand", "boss", "t", "--status partial --reason 'ran out of ideas'").ok().lacks("HELD");
        swarm.next("boss").ok().prints("status: partial");
        swarm.done("boss").ok();
        swarm.ctl(&format!("{decision} {}", swarm.waiting("failed_task"))).ok();
        assert!(swarm.lane("t") == lane && swarm.attention().is_empty());
        assert_eq!(swarm.next("boss").ok().out.contains("TASK_NAME: t"), lane == "boss");
    }
}

#[test]
fn the_card_waits_for_every_delegate() {
    let swarm = Swarm::abc("flow = 'hierarchy'\nrole.a.delegates_to = ['b', 'c']\nrole.b.delegates_to = []");
    swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl task new part").ok();
    swarm.next("a").ok();
    swarm.send("a", "b,c", "part").ok();
    for (role, lane) in [("b", "a"), ("c", "done")] {
        swarm.next(role).ok();
        swarm.pass(role, "a", "part");
        swarm.done("a").ok();
        assert_eq!(swarm.lane("part"), lane);
    }
}

#[test]
fn a_third_delegation_is_held_retry_keeps_the_counts_and_approve_resets_them() {
    let swarm = delegated("", "");
    let bounce = || {
        swarm.send_with("hand", "boss", "t", "--status fail --reason no").ok();
        swarm.next("boss").ok();
        swarm.send("boss", "hand", "t").ok()
    };
    bounce().lacks("HELD");
    swarm.next("hand").ok().prints("ATTEMPT: 2\n");
    bounce().prints("HELD loop:");
    swarm.ctl("attention").ok().prints("swarmctl log --task t");
    swarm.ctl(&format!("retry {}", swarm.waiting("loop"))).ok();
    swarm.next("boss").ok().prints("FEEDBACK: The task is in a loop").prints("TASK_NAME: t");
    swarm.send("boss", "hand", "t").ok().prints("HELD loop:");
    swarm.ctl(&format!("approve {}", swarm.waiting("loop"))).ok();
    swarm.next("hand").ok();
    bounce().lacks("HELD");
}

#[test]
fn recalled_commits_are_named_by_the_recall_and_by_the_return_and_landing_that_bring_them() {
    let swarm = delegated("", "");
    swarm.commit("hand", "recalled.txt", "x").ok();
    swarm.sh("boss", "swarmctl recall t --force").ok().prints("hand keeps 1 commit");
    swarm.ctl(&format!("skip {}", swarm.mail("boss", "inbox/in_process")[0].file_stem().unwrap().display())).ok();
    swarm.start("boss", "u");
    swarm.send("boss", "hand", "u").ok();
    swarm.next("hand").ok();
    swarm.pass("hand", "boss", "u").prints("  - recalled.txt\n").prints("  - u-hand.txt\n");
    swarm.done("boss").ok();
    swarm.ctl("land u").ok().prints("brings along work on t");
}

#[test]
fn a_block_calls_no_delegate_stalled_that_waits_and_no_task_queued_that_is_stranded() {
    let swarm = delegated("timing.stalled_after = '0s'", "");
    let block = || swarm.sh("boss", "swarmctl check README.md").blocked("delegated");
    block().warns("hand is stalled");
    swarm.sh("hand", "echo Why > tmp/q && pack_dashboard_request clarify tmp/q").ok();
    block().warns("hand is waiting for the operator");
    swarm.sh("hand", "done_with_current --force enough").ok();
    block().warns("No message carries it");
}

#[test]
fn the_default_depth_is_four() {
    let roles = ["a", "b", "c", "d", "e"];
    let swarm = Swarm::with(&roles, "flow = 'hierarchy'\n");
    swarm.start("a", "t");
    for pair in roles[..4].windows(2) {
        swarm.send(pair[0], pair[1], "t").ok();
        swarm.next(pair[1]).ok();
    }
    swarm.send("d", "e", "t").blocked("depth");
}

#[test]
fn a_resumed_delegate_is_told_the_chain_above_it_and_what_it_may_not_use() {
    let swarm = all_the_way_down();
    swarm.let_hours_pass(2);
    swarm.next("builder").ok().prints("t from coordinator to governance").prints("git push");
}

#[test]
fn a_delegation_that_nobody_has_claimed_is_called_not_started_and_is_recalled_without_force() {
    let swarm = Swarm::with(&["boss", "hand"], "flow = 'hierarchy'\nrole.boss.orchestrator = true\n");
    swarm.start("boss", "t");
    swarm.send("boss", "hand", "t").ok();
    swarm.deliver();
    swarm.sh("boss", "swarmctl check src/lib.rs").blocked("delegated").warns("It is not started");
    swarm.sh("boss", "swarmctl recall t").ok();
    assert!(may_edit(&swarm, "boss", "src/lib.rs"));
}

#[test]
fn an_orchestrator_may_keep_what_it_has_learnt_wherever_the_settings_say() {
    let swarm = delegated("role.boss.orchestration_files = ['lessons/']\n", "");
    swarm.commit("boss", "lessons/git.md", "x").ok();
    assert!(!may_edit(&swarm, "boss", "src/lib.rs"));
}

#[test]
fn a_commit_can_be_made_to_ask_for_a_recent_check() {
    let check = "[[check]]\nname = 'tests'\nrun = 'true'\n";
    let require = "[[require]]\nbefore = 'commit'\npassed = 'tests'\nwithin = '10m'\nseverity = 'warn'\n";
    let swarm = Swarm::abc(&format!("{check}{require}"));
    swarm.commit("a", "one", "x").ok().warns("WARNING require:");
    swarm.sh("a", "swarmctl verify").ok();
    swarm.commit("a", "two", "x").ok().lacks("WARNING");
}
