//! Each rule through the real programs: how it blocks, and its way out.

use crate::fixture::{OP, Swarm, eventually};

#[test]
fn the_edit_gate_judges_paths_that_need_not_exist() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']\nrole.c.owns = ['docs/api/']");
    swarm.sh("a", "echo build/ >> $(git rev-parse --git-path info/exclude) && ln -s ../src docs/link").ok();
    swarm.sh("a", "ln -s ../docs/nothing docs/dangling && ln -s loop docs/loop").ok();
    for path in [
        ".",
        "docs/dangling",
        "docs/loop",
        "docs/new/page.md",
        "tmp/draft",
        "build/out.o",
        "$HOME/elsewhere",
        "src/../docs/x",
    ] {
        swarm.sh("a", &format!("swarmctl check {path}")).ok();
    }
    for (path, rule) in [
        ("src/new.rs", "writes"),
        ("docs/link/lib.rs", "writes"),
        ("docs/missing/../../src/lib.rs", "writes"),
        ("docs/api/x.md", "owned"),
        ("../b/docs/x.md", "foreign-worktree"),
        ("../../docs/x.md", "foreign-worktree"),
        ("../../.swarmforge/config.toml", "settings"),
        ("roles.tsv", "settings"),
        ("../../.swarmforge/board/tasks.tsv", "runtime-state"),
    ] {
        swarm.sh("a", &format!("swarmctl check docs/fine.md {path}")).exits(2).blocked(rule).lacks("fine.md");
    }
    swarm.ctl("check src/lib.rs roles.tsv .worktrees/a/x").ok();
    assert_eq!(swarm.ctl("check --json --role b .worktrees/b/docs/api/x").exits(2).json()["allowed"], false);
}

#[test]
fn a_block_reads_as_cause_paths_and_remedies() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']\nrules.writes = 'soft'");
    insta::assert_snapshot!(swarm.steady(&swarm.commit("a", "src/lib.rs", "x").exits(1).err), @r#"
    BLOCKED writes: a may change only: docs/.
      - src/lib.rs
    Next: Put these paths back (`swarmctl checkpoint create` first keeps a copy of your version). Then commit again.
        git -C ROOT/.worktrees/a restore --source=SHA --staged --worktree -- src/lib.rs
    Or: Leave it to a role that may change it, and say what is needed with --brief FILE.
    Or: If you mean it, commit again with the reason: SWARMFORGE_FORCE="why" git commit ...
    Or: Ask the operator (pack_dashboard_request.sh clarify FILE), who can run `swarmctl allow a writes --path /src/lib.rs --reason "why"`.
    "#);
}

#[test]
fn force_leaves_a_trailer_that_the_send_gate_honours_except_at_strict() {
    let swarm = Swarm::abc("role.a.writes = ['docs/']\nrules.writes = 'soft'");
    swarm.commit("a", "src/lib.rs", "x").blocked("writes");
    swarm.sh("a", "SWARMFORGE_FORCE='déjà agreed' git commit -qm Forced").ok();
    assert_eq!(swarm.git("a", "log -1 --format='%(trailers:key=Override)'"), "Override: déjà agreed");
    assert!(
        swarm.events("forced")[0]["detail"].as_str().unwrap().contains("déjà agreed")
            && swarm.events("blocked").len() == 1
    );

    swarm.settings("level = 'strict'\nrole.a.writes = ['docs/']\nrules.writes = 'soft'");
    swarm
        .send_with("a", "b", "t", "--force please")
        .exits(2)
        .blocked("writes")
        .lacks("--force")
        .lacks("swarmctl allow");
    swarm.ctl("allow a writes --reason please").exits(2).warns("strict");
    swarm.git(OP, "checkout -q .");
    swarm.send("a", "b", "t").ok();
}

#[test]
fn a_warning_prints_once_and_minimal_only_logs() {
    for (settings, warnings, event) in [("rules.writes = 'warn'", 1, "warned"), ("level = 'minimal'", 0, "logged")] {
        let swarm = Swarm::abc(&format!("{settings}\nrole.a.writes = []"));
        assert_eq!(swarm.commit("a", "src/lib.rs", "x").ok().err.matches("WARNING writes:").count(), warnings);
        assert_eq!(swarm.events(event)[0]["rule"], "writes");
        swarm.send("a", "b", "t").ok();
    }
}

#[test]
fn the_printed_allowance_lifts_one_path_until_it_is_revoked() {
    let swarm = Swarm::abc("role.c.owns = ['src/']");
    let block = swarm.commit("a", "src/lib.rs", "x").blocked("owned");
    let allow = block.err.split('`').find(|part| part.starts_with("swarmctl allow")).unwrap();
    swarm.sh("a", &format!("SWARMFORGE_ROLE=a {allow}")).exits(2).warns("is for the operator");
    swarm.sh(OP, allow).ok();
    swarm.ctl("status").ok().prints("owned for a in /src/lib.rs: why");
    swarm.sh("a", "git commit -qm Allowed").ok();
    swarm.sh("a", "swarmctl check src/other.rs").blocked("owned");
    swarm.send("a", "b", "t").ok();
    swarm.ctl("allow a owned --revoke").ok().prints("1 allowance");
    swarm.commit("a", "src/lib.rs", "y").blocked("owned");
    swarm.ctl("allow a onwed --reason x").exits(1).warns("nearest: 'owned'");
}

#[test]
fn an_allowance_for_a_task_holds_only_during_it() {
    let swarm = Swarm::abc("role.a.writes = []");
    swarm.ctl("task new t").ok();
    swarm.ctl("allow a writes --task t --reason 'just this once'").ok();
    swarm.sh("a", "swarmctl check x").blocked("writes");
    swarm.next("a").ok();
    swarm.pass("a", "b", "t");
    swarm.sh("a", "swarmctl check x").blocked("writes");
}

#[test]
fn a_tasks_text_is_exempt_only_as_it_was_written() {
    let swarm = Swarm::abc("role.a.writes = []");
    swarm.start("a", "t");
    swarm.sh("a", "git add -A && git commit -qm Task").ok();
    swarm.commit("a", "tasks/t.md", "rewritten").blocked("writes");
}

#[test]
fn the_chain_may_be_skipped_only_with_a_reason() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.send("a", "b,c", "t").exits(2).blocked("chain").warns("Write `to: b`");
    swarm.send_with("a", "c", "t", "--force 'b is away'").ok();
    swarm.next("c").ok().prints("TASK_NAME: t");
}

#[test]
fn only_changes_since_the_claim_count_as_uncommitted() {
    let swarm = Swarm::abc("role.a.writes = ['src/', 'README.md']");
    swarm.write("a", "README.md", "dirty before the claim");
    swarm.start("a", "t");
    swarm.sh("a", "sleep 0.05; echo x > docs/guide.md; echo x > src/untracked.rs; echo x > src/lib.rs").ok();
    swarm
        .send("a", "b", "t")
        .exits(2)
        .blocked("uncommitted")
        .warns("  - src/lib.rs\n")
        .lacks("README")
        .lacks("guide")
        .lacks("untracked.rs");
    swarm.git("a", "checkout -q docs");
    swarm.follow("a", &swarm.send("a", "b", "t").blocked("uncommitted"));
    swarm.send("a", "b", "t").ok();
}

#[test]
fn a_task_must_trace_to_a_full_lineage() {
    let swarm = Swarm::abc("lineage = ['phase', 'plan']");
    swarm.commit("a", "x", "x").ok();
    swarm.send("a", "b", "t").exits(2).blocked("traceable").warns("swarmctl task new t --under PHASE/PLAN");
    swarm.ctl("task new t --under beta").ok().warns("needs a full lineage");
    swarm.next("a").ok();
    swarm.send("a", "b", "t").exits(2).blocked("traceable").warns("swarmctl task set t --under PHASE/PLAN");
    swarm.sh("a", "swarmctl task set t --under beta/login").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").ok().prints("LINEAGE: beta/login");
}

#[test]
fn a_failing_check_blocks_a_pass_and_a_pass_is_reused_for_the_same_files() {
    let check = "[[check]]\nname = 'tests'\nrun = 'echo ran >> $HOME/runs; echo \"index=$GIT_INDEX_FILE\"; test -e fixed'\nroles = ['a']";
    let swarm = Swarm::abc(check);
    swarm.start("a", "t");
    let block = swarm
        .sh("a", "printf 'type: git_handoff\\nto: b\\n' > tmp/d; GIT_INDEX_FILE=/nowhere swarm_handoff tmp/d")
        .exits(2)
        .blocked("check");
    let log = block.err.split("full log: ").nth(1).unwrap().split(')').next().unwrap();
    assert_eq!(std::fs::read_to_string(log).unwrap(), "index=\n");
    swarm.sh("a", "swarmctl verify").exits(1).prints("tests: fail");
    swarm.commit("a", "fixed", "").ok();
    swarm.sh("a", "swarmctl verify tests").ok().prints("tests: pass");
    swarm.send("a", "b", "t").ok();
    assert_eq!(swarm.sh(OP, "cat $HOME/runs").out.lines().count(), 3);
    swarm.next("b").ok().prints("status: pass\n").prints("  - tests: pass (");
    swarm.send("b", "c", "t").ok().lacks("Running");
    swarm.ctl("verify test").exits(1).warns("nearest: 'tests'");
}

#[test]
fn a_check_that_overruns_is_ended_with_all_that_it_started() {
    let swarm = Swarm::abc("[[check]]\nname = 'slow'\nrun = 'sleep 600 & echo $! > $HOME/child; wait'\ntimeout = '2s'");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").exits(2).blocked("check").warns("timed out after 2s");
    eventually("the check's child is gone", || {
        !swarm.sh(OP, "ps -o args= -p $(cat $HOME/child)").out.contains("sleep 600")
    });
    swarm.send_with("a", "b", "t", "--status partial --reason 'the tests hang'").ok();
    assert!(swarm.only(OP, "pending_approval").contains("  - slow: fail, timed out"));
}

#[test]
fn a_send_is_refused_if_head_moved_while_its_checks_ran() {
    let swarm = Swarm::abc("[[check]]\nname = 'sly'\nrun = 'git commit -q --allow-empty -m Moved'");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").exits(2).warns("HEAD moved");
    assert!(swarm.mail(OP, "outbox").is_empty());
}

#[test]
fn a_file_must_exist_before_a_commit_but_not_before_a_merge() {
    let swarm = Swarm::abc("[[require]]\nrole = 'b'\nbefore = 'commit'\nexists = ['*PLAN.md']");
    swarm.sh("b", "echo b > src/lib.rs && SWARMFORGE_ROLE=operator git commit -qam Diverge").ok();
    swarm.commit("a", "src/lib.rs", "a").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").exits(1);
    swarm.commit("b", "src/lib.rs", "resolved").ok();
    swarm.commit("b", "x", "x").blocked("require").warns("*PLAN.md");
    swarm.sneak("b", "x", "x");
    swarm.send("b", "c", "t").exits(2).blocked("require");
    swarm.commit("b", "docs/01-PLAN.md", "x").ok();
    swarm.send("b", "c", "t").ok();
}

#[test]
fn a_check_must_have_passed_lately_before_done() {
    let swarm = Swarm::abc(
        "[[check]]\nname = 'lint'\nrun = 'true'\nroles = []\n[[require]]\nbefore = 'done'\npassed = 'lint'\nwithin = '1h'",
    );
    for _ in 0..2 {
        swarm.note("a", "b", "hi").ok();
    }
    swarm.next("b").ok();
    let block = swarm.done("b").exits(2).blocked("require");
    swarm.sh("b", &block.commands("swarmctl verify")[0]).ok();
    swarm.done("b").ok();
    swarm.settings(&swarm.read(OP, ".swarmforge/config.toml").replace("'1h'", "'0s'\nseverity = 'warn'"));
    swarm.next("b").ok();
    swarm.done("b").ok().warns("WARNING require:");
}

#[test]
fn what_must_come_before_done_also_comes_before_a_send_that_finishes_the_work() {
    let swarm = Swarm::abc("[[require]]\nrole = 'a'\nbefore = 'done'\nexists = ['REVIEW.md']");
    swarm.start("a", "t");
    swarm.send("a", "b", "t").blocked("require");
    swarm.commit("a", "REVIEW.md", "fine").ok();
    swarm.send("a", "b", "t").ok();
}

#[test]
fn a_pass_holds_however_its_files_are_staged_or_committed_and_ends_with_an_edit() {
    let swarm = Swarm::abc(
        "[[check]]\nname = 'tests'\nrun = 'echo run >> ~/runs; date > litter'\n[[require]]\nbefore = 'commit'\npassed = 'tests'",
    );
    swarm.start("a", "t");
    swarm.sh("a", "echo 1 > src/new && echo 1 > src/lib.rs && rm README.md && swarmctl verify").ok();
    for step in [
        "add src/new",
        "commit -qm New",
        "commit -qm Edit src/lib.rs",
        "commit -qam Gone",
        "commit -q --amend -m Reworded",
    ] {
        swarm.git("a", step);
    }
    for edit in ["echo 2 > src/new", "echo 2 > docs/guide.md", "rm docs/guide.md", "git add litter"] {
        swarm.sh("a", &format!("{edit} && git commit -qam Unchecked")).blocked("require");
        swarm.git("a", "reset -q --hard");
    }
    swarm.send("a", "b", "t").ok();
    assert_eq!(swarm.sh("a", "cat ~/runs").out, "run\n");
}

#[test]
fn the_remedy_for_uncommitted_changes_commits_only_those_that_it_lists() {
    let swarm = Swarm::abc("role.a.writes = ['src/']");
    swarm.start("a", "t");
    swarm.sh("a", "sleep 0.05; echo x > src/lib.rs && echo x > README.md").ok();
    swarm.follow("a", &swarm.send("a", "b", "t").blocked("uncommitted"));
    swarm.send("a", "b", "t").ok();
}

#[test]
fn a_card_that_is_made_on_the_advice_of_traceable_runs_once() {
    let swarm = Swarm::abc("lineage = ['milestone']");
    swarm.commit("a", "work", "x").ok();
    let block = swarm.send("a", "b", "job").blocked("traceable");
    for start in ["swarmctl task new", "ready_for_next.sh"] {
        swarm.sh("a", &block.commands(start)[0]).ok();
    }
    swarm.send("a", "b", "job").ok();
    assert_eq!(swarm.next("a").out, "NO_TASK\n");
}
