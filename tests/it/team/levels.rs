//! Levels, their requirements, and the other guards of the phases pack.

use serde_json::json;

use crate::fixture::{OP, Ran, Swarm};

/// With a check that notes who has run it.
fn phases() -> Swarm {
    let swarm = Swarm::repo();
    swarm.sh(OP, "swarmctl init --pack phases --check 'echo $SWARMFORGE_WORKER >> ~/runs' && git add -A && git commit -qm Swarm").ok();
    swarm
}

/// The builder holds `task`, with the scope `src/`, under the plan, the phase and the milestone of these names.
fn down_to_a_builder(swarm: &Swarm) {
    swarm.start("coordinator", "m");
    swarm.write("coordinator", "PROJECT.md", "x");
    swarm.commit("coordinator", "ROADMAP.md", "x").ok();
    for (who, task, part) in
        [("coordinator", "m", "phase"), ("governance", "phase", "plan --scope src/"), ("validator", "plan", "task")]
    {
        swarm.claims(who, task);
        swarm.splits(who, task, &[part]);
        if task == "plan" {
            swarm.commit(who, "tasks/plan/PLAN.md", "x").ok();
        }
        swarm.hand_on(who).ok();
    }
    swarm.claims("builder", "task");
}

#[test]
fn a_card_of_a_level_must_be_split_and_have_its_files_committed() {
    let swarm = phases();
    let claim = swarm
        .start("coordinator", "m")
        .prints("LEVEL: milestone\nSPLIT: required")
        .prints("NEEDS_FILE: PROJECT.md")
        .prints("NEEDS_FILE: ROADMAP.md");
    assert_eq!(swarm.card("m")["level"], "milestone");
    let refusal =
        swarm.hand_on("coordinator").blocked("traceable").warns("Next: Split it, with this command for each phase");
    assert_eq!(refusal.commands("swarmctl task new"), [claim.command_after("--parent")]);
    swarm.sh("coordinator", &claim.command_after("--parent").replace("NAME", "'[a] {b}'")).ok();
    swarm.hand_on("coordinator").blocked("require").warns("PROJECT.md").warns("ROADMAP.md");
    swarm
        .sh("coordinator", "touch PROJECT.md ROADMAP.md && swarm_handoff --next --force untracked")
        .blocked("require")
        .warns("and commit it");
    swarm.commit("coordinator", "ROADMAP.md", "x").ok();
    swarm.claims("coordinator", "m").lacks("NEEDS_FILE").lacks("SPLIT");
    swarm.hand_on("coordinator").ok();

    swarm.claims("governance", "[a] {b}").prints("LEVEL: phase").lacks("NEEDS_FILE");
    swarm
        .sh("governance", "swarm_handoff --to coordinator")
        .blocked("require")
        .warns("tasks/[a] {b}/VERIFICATION.md")
        .lacks("traceable");
    swarm.commit("governance", "tasks/a b/VERIFICATION.md", "another's").ok();
    swarm.sh("governance", "swarm_handoff --to coordinator").blocked("require");
    // Giving up needs no file, and neither does passing that on to the operator.
    swarm.sh("governance", "swarm_handoff --to coordinator --status fail --reason no").ok();
    swarm.sh("coordinator", &swarm.claims("coordinator", "[a] {b}").lacks("NEEDS_FILE").command_after("FINISH")).ok();
    swarm.ctl(&format!("retry {}", swarm.waiting("failed_task"))).ok();
    swarm.claims("coordinator", "[a] {b}");
    swarm.done("coordinator").blocked("require");
    swarm.commit("coordinator", "tasks/[a] {b}/VERIFICATION.md", "x").ok();
    swarm.done("coordinator").ok().prints("MAIL_WAITING");
}

#[test]
fn a_delegate_stays_inside_its_scope_at_every_gate() {
    let swarm = phases();
    down_to_a_builder(&swarm);
    swarm.sh("builder", "swarmctl check src/new tasks/plan/notes.md").ok();
    swarm.sh("builder", "swarmctl check docs/guide.md").blocked("scope").warns("the scope: src/");
    swarm.commit("builder", "docs/guide.md", "x").blocked("scope");
    swarm.write("builder", "src/new", "x");
    swarm.sneak("builder", "docs/guide.md", "x");
    swarm.follow("builder", &swarm.hand_on("builder").blocked("scope"));
    swarm.hand_on("builder").ok();

    let swarm = Swarm::team(&["a", "b"], "flow = 'hierarchy'\n");
    swarm.ctl("task new one --scope src/").ok();
    swarm.passes("a", "one");
    swarm.works("b", "one", "docs/guide.md");
}

#[test]
fn a_pass_needs_a_change_or_a_check_of_its_own_or_from_below() {
    let check = "[[check]]\nname = 't'\nrun = 'true'\nroles = []\n";
    let swarm = Swarm::team(&["a", "b", "c"], &format!("flow = 'hierarchy'\nrules.evidence = 'soft'\n{check}"));
    swarm.start("a", "whole");
    swarm.hand_on("a").ok();
    swarm.claims("b", "whole");
    swarm.splits("b", "whole", &["changed", "empty --after changed"]);
    swarm.hand_on("b").ok();
    swarm.works("c", "changed", "file");
    swarm.sh("b", "ready_for_next && done_with_current").ok();
    // It starts with its sibling's change, which is no evidence of its own.
    swarm.claims("c", "empty");
    swarm.hand_on("c").blocked("evidence");
    swarm.sh("c", "swarm_handoff --next --force 'nothing to do'").ok();
    swarm.sh("b", "ready_for_next && done_with_current").ok();
    swarm.passes("b", "whole");
    swarm.sh("a", "ready_for_next && done_with_current").ok();

    swarm.start("a", "checked");
    swarm.hand_on("a").ok();
    swarm.claims("b", "checked");
    swarm.splits("b", "checked", &["look"]);
    swarm.hand_on("b").ok();
    swarm.claims("c", "look");
    swarm.sh("c", &swarm.hand_on("c").blocked("evidence").commands("swarmctl verify")[0]).ok();
    swarm.hand_on("c").ok();
    swarm.sh("b", "ready_for_next && done_with_current").ok();
    swarm.passes("b", "checked");
}

#[test]
fn a_delegation_of_plans_alone_runs_only_the_checks_that_are_required() {
    let swarm = phases();
    down_to_a_builder(&swarm);
    assert!(swarm.check_runs().is_empty());
    swarm.works("builder", "task", "src/new");
    assert_eq!(swarm.check_runs(), ["builder"]);

    let checks =
        ["lint", "tests"].map(|name| format!("[[check]]\nname = '{name}'\nrun = 'echo {name} >> ~/runs'\n")).concat();
    let swarm = Swarm::team(
        &["a", "b"],
        &format!("flow = 'hierarchy'\n{checks}[[require]]\nbefore = 'delegate'\npassed = 'lint'\n"),
    );
    swarm.sh(OP, "swarmctl task new plans && swarmctl task new code").ok();
    swarm.works("a", "plans", "tasks/plan.md").prints("NEEDS_CHECK: lint");
    assert_eq!(swarm.check_runs(), ["lint"]);
    swarm.works("a", "code", "src/new");
    assert_eq!(swarm.check_runs(), ["lint", "lint", "tests"]);
}

#[test]
fn the_context_and_a_resumed_session_name_the_phase_and_its_progress() {
    let swarm = phases();
    down_to_a_builder(&swarm);
    let progress = "milestone m: 0 of 1 subtask in; phase phase: 0 of 1 subtask in; plan plan: 0 of 1 subtask in";
    swarm.ctl("context builder").ok().prints(progress);
    swarm.ctl("context governance").ok().prints("phase phase: 0 of 1").prints("git, swarmctl, cat");
    swarm.let_hours_pass(2);
    swarm.claims("builder", "task").prints("SESSION: resumed").prints(progress);
}

fn tool(swarm: &Swarm, who: &str, name: &str, input: &serde_json::Value) -> Ran {
    let payload =
        json!({ "hook_event_name": "PreToolUse", "cwd": swarm.dir(who), "tool_name": name, "tool_input": input });
    swarm.write(who, "tmp/payload", payload.to_string());
    swarm.sh(who, "swarm_hook claude < tmp/payload")
}

#[test]
fn the_upper_roles_only_read_and_plan_and_builders_start_no_agents() {
    let swarm = phases();
    let shell = |who, line: &str| tool(&swarm, who, "Bash", &json!({ "command": line }));
    for who in ["coordinator", "governance"] {
        for line in [
            "git add -A && git commit -m \"$(cat <<'EOF'\nPlan; make it so\nEOF\n)\"",
            "[ -f x ] && find . -exec grep -l x {} +",
            "swarmctl task new x --parent y | tail -1; ready_for_next.sh",
            "bash -lc 'cd src && sed -n 1,5p lib.rs 2>/dev/null | grep -c x'",
            "for f in src/*; do if test -f $f; then timeout 5 wc -l $f; fi; done",
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ROADMAP.md\n+x\n*** End Patch\nEOF",
        ] {
            shell(who, line).ok();
        }
        for line in [
            "cargo build",
            "ls && make",
            "cat $(rm x)",
            "sed -i s/a/b/ x",
            "bash build.sh",
            "sh -c 'npm i'",
            "ls | xargs rm",
            "find . -name x -exec make {} \\;",
            "sudo ls",
            "git push",
        ] {
            shell(who, line).exits(2).blocked("denied");
        }
    }
    shell("validator", "cargo test").ok();
    for who in ["coordinator", "governance", "validator"] {
        swarm.sh(who, "swarmctl check PROJECT.md ROADMAP.md tasks/x/PLAN.md tasks/x/VERIFICATION.md").ok();
        swarm.sh(who, "swarmctl check src/lib.rs").blocked("writes");
    }
    for line in ["claude -p hello", "git stash", "git merge main", "tmux send-keys x"] {
        shell("builder_2", line).exits(2).blocked("denied");
    }
    tool(&swarm, "builder_2", "Agent", &json!({})).exits(2).blocked("denied");
}

#[test]
fn a_level_that_the_lineage_lacks_is_a_settings_error() {
    let swarm = Swarm::abc("");
    swarm.settings("lineage = ['phase']\n[[require]]\nlevel = 'phse'\nbefore = 'finish'\nexists = ['x']\n");
    swarm.refuses(OP, "swarmctl init", "line 3: the level 'phse' is no entry of `lineage` (nearest: 'phase')");
}

#[test]
fn in_a_pipeline_only_the_last_roles_handoff_is_a_finish() {
    let swarm = Swarm::with_queue("[[require]]\nbefore = 'finish'\nexists = ['docs/{task}.md']\n");
    swarm.ctl("task new one").ok();
    swarm.passes("a", "one").lacks("NEEDS_FILE");
    swarm.claims("b", "one").prints("NEEDS_FILE: docs/one.md");
    swarm.hand_on("b").blocked("require");
    swarm.works("b", "one", "docs/one.md");
}

#[test]
fn a_scope_can_be_narrowed_until_the_subtasks_go_out_and_never_widened() {
    let swarm = Swarm::team(&["a", "b", "c 3"], "flow = 'hierarchy'\nrules.scope = 'hard'\n");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["part"]);
    swarm.ctl("task set whole --scope src/").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "part").prints("scope: src/");
    swarm.splits("b", "part", &["narrow", "wide --scope '**'"]);
    swarm.sh("b", "swarm_handoff --next --scope src/a/").ok();
    swarm.claims("c", "narrow");
    swarm.sh("c", "swarmctl check src/a/x").ok();
    swarm.sh("c", "swarmctl check src/b/x").blocked("scope").warns("the scope: src/a/.");
    swarm.claims("c_2", "wide");
    swarm.sh("c_2", "swarmctl check src/b/x").ok();
    swarm.sh("c_2", "swarmctl check docs/x").blocked("scope").warns("the scope: src/.");

    swarm.ctl("task new plain --scope src/").ok();
    swarm.passes("a", "plain");
    swarm.claims("b", "plain");
    swarm.sh("b", "swarm_handoff --next --scope docs/").ok();
    swarm.claims("c_3", "plain");
    swarm.sh("c_3", "swarmctl check docs/x").blocked("scope");
}

#[test]
fn a_card_that_was_split_in_advance_still_needs_its_files_before_it_is_delegated() {
    let swarm = phases();
    swarm.ctl("task new m --park").ok();
    for (parent, part) in [("m", "phase"), ("phase", "plan"), ("plan", "task")] {
        swarm.splits(OP, parent, &[part]);
    }
    swarm.ctl("task start m").ok();
    swarm.claims("coordinator", "m").prints("SUBTASK: phase (goes out").prints("NEEDS_FILE: PROJECT.md");
    swarm.hand_on("coordinator").blocked("require");
    swarm.write("coordinator", "PROJECT.md", "x");
    swarm.works("coordinator", "m", "ROADMAP.md");
    swarm.works("governance", "plan", "tasks/plan/PLAN.md").prints("NEEDS_FILE: tasks/plan/PLAN.md");
    swarm.passes("validator", "task");
    swarm.works("builder", "task", "src/new");
}

#[test]
fn no_worker_gets_past_a_levels_requirements_with_another_lineage() {
    let swarm = phases();
    swarm.start("coordinator", "m");
    swarm.hand_on("coordinator").blocked("traceable").lacks("--under");
    swarm.refuses("coordinator", "SWARMFORGE_ROLE=coordinator swarmctl task set m --under a/b/c", "only the operator");
    swarm.ctl("task set m --under a/b/c").ok();
    swarm.hand_on("coordinator").ok();
}

#[test]
fn a_plan_that_has_failed_goes_down_again_as_itself_to_the_role_that_split_it() {
    let swarm = phases();
    swarm.start("coordinator", "m");
    swarm.splits("coordinator", "m", &["phase"]);
    swarm.write("coordinator", "PROJECT.md", "x");
    swarm.works("coordinator", "m", "ROADMAP.md");
    swarm.claims("governance", "phase");
    swarm.splits("governance", "phase", &["plan"]);
    swarm.hand_on("governance").ok();
    for parts in [&[][..], &["task"]] {
        swarm.claims("validator", "plan").prints("SPLIT: required");
        swarm.splits("validator", "plan", parts);
        swarm.sh("validator", "swarm_handoff --to governance --status fail --reason no").ok();
        let claim = swarm.claims("governance", "plan").prints("FINISH: it did not pass").lacks("NEEDS_FILE");
        assert_eq!(claim.out.contains("SUBTASK: task (waits until validator hands this task on)"), !parts.is_empty());
        swarm.write("governance", "tmp/more", "Try again");
        swarm.sh("governance", &claim.command_after("DELEGATE_AGAIN").replace("FILE", "tmp/more")).ok();
    }
    swarm.ctl(&format!("approve {}", swarm.waiting("loop"))).ok();
    swarm.works("validator", "plan", "tasks/plan/PLAN.md").prints("SUBTASK: task (goes out");
    swarm.claims("builder", "task");
}

#[test]
fn the_printed_step_carries_a_partial_result_upward() {
    let swarm = Swarm::team(&["a", "b", "c"], "flow = 'hierarchy'\n");
    swarm.ctl("task new one").ok();
    swarm.passes("a", "one");
    swarm.passes("b", "one");
    swarm.claims("c", "one");
    swarm.sh("c", "swarm_handoff --next --status partial --reason half").ok();
    swarm.sh("b", &swarm.claims("b", "one").command_after("That returns the task")).ok();
    swarm.claims("a", "one").prints("status: partial");
}

#[test]
fn a_phase_is_tested_before_it_returns_and_what_it_leaves_is_saved_when_the_next_begins() {
    let swarm = phases();
    swarm.start("coordinator", "m");
    swarm.splits("coordinator", "m", &["first", "second"]);
    swarm.write("coordinator", "PROJECT.md", "x");
    swarm.works("coordinator", "m", "ROADMAP.md");
    swarm.claims("governance", "first");
    swarm.commit("governance", "tasks/first/VERIFICATION.md", "x").ok();
    swarm.sh("governance", "swarm_handoff --to coordinator").ok();
    assert_eq!(swarm.check_runs(), ["governance"]);
    swarm.write("governance", "tasks/thoughts.md", "x");
    swarm.claims("governance", "second").warns("refs/swarmforge/checkpoints/governance/");
}

#[test]
fn git_can_be_left_to_one_role() {
    let swarm = Swarm::team(&["a", "b"], "role.a.deny_commands = ['git']\n");
    let rebase = |who| tool(&swarm, who, "Bash", &json!({ "command": "git rebase main" }));
    rebase("a").exits(2).blocked("denied");
    rebase("b").ok();
}

#[test]
fn an_allowance_for_a_rule_that_the_first_release_lacks_raises_the_format() {
    for (rule, format) in [("writes", "1\n"), ("scope", "2\n"), ("evidence", "2\n")] {
        let swarm = Swarm::abc("");
        swarm.ctl(&format!("allow a {rule} --reason needed")).ok();
        assert_eq!(swarm.read(OP, ".swarmforge/format"), format, "{rule}");
    }
}
