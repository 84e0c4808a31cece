//! Guards that must not fall in silence.

use super::{KINDS, both, both_after};
use crate::fixture::{OP, Swarm};

const DOCS_ONLY: &str = "[role.a]\nwrites = ['docs/']\n";

#[test]
fn the_rules_hold_while_the_main_checkout_is_on_a_branch_from_before_the_swarm() {
    for swarm in both_after("git branch old", DOCS_ONLY) {
        swarm.start("a", "t");
        swarm.git(OP, "checkout -q old");
        swarm.commit("a", "src/lib.rs", "not a's").blocked("writes");
        swarm.ctl("init").exits(1).warns("Check out the branch that has it");
        assert!(!swarm.has(OP, "roles.tsv"));
        swarm.item("settings");
        swarm.git(OP, "checkout -q main");
        assert!(swarm.attention().is_empty());
    }
}

#[test]
fn settings_that_are_deleted_on_purpose_end_the_rules_and_that_is_said() {
    let swarm = Swarm::abc(DOCS_ONLY);
    swarm.git(OP, "rm -q .swarmforge/config.toml");
    swarm.commit("a", "src/lib.rs", "now a's").ok();
    swarm.ctl("task new t").ok();
    swarm.ctl("status").ok().warns("config.toml is deleted");
    swarm.ctl("doctor").ok().prints("is deleted");
}

/// Each line stops its operation at a conflict in `f`, or halfway. The branch `side` has two commits.
const UNFINISHED: [(&str, &str); 6] = [
    ("rebase", "git rebase side"),
    ("cherry-pick", "git cherry-pick side~1 side"),
    ("revert", "git revert --no-edit HEAD~1"),
    ("am", "git format-patch -1 --stdout side | git am"),
    ("merge", "git merge side"),
    ("bisect", "git bisect start HEAD HEAD~2"),
];

#[test]
fn nothing_is_handed_on_or_finished_during_any_unfinished_git_operation() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.git("a", "checkout -q -b side");
        let twice = |word: &str| (1..3).for_each(|n| drop(swarm.commit("a", "f", &format!("{word} {n}\n")).ok()));
        twice("side");
        swarm.git("a", "checkout -q -");
        twice("own");
        let head = swarm.head("a");
        for (name, line) in UNFINISHED {
            swarm.sh("a", line);
            let under_way = format!("a `git {name}` is under way");
            swarm.done("a").exits(2).warns(&under_way);
            let refusal = swarm.hand_on("a").exits(2).warns(&under_way);
            swarm.sh("a", &refusal.quoted(if name == "bisect" { "reset" } else { "--abort" })).ok();
            assert_eq!(swarm.head("a"), head, "{name}");
        }
        swarm.land_from_a("t");
        assert_eq!(swarm.read(OP, "f"), "own 2\n");
    }
}

#[test]
fn a_claim_merges_nothing_into_a_rebase() {
    for swarm in both("") {
        swarm.commit("b", "own.txt", "b's").ok();
        swarm.sh("b", "git rebase --exec false HEAD~1").exits(1);
        swarm.start("a", "t");
        swarm.commit("a", "a.txt", "a's").ok();
        swarm.hand_on("a").ok();
        let claim = swarm.next("b");
        if swarm.has_task_branches() {
            assert_eq!(swarm.git(OP, &format!("show {}:own.txt", claim.ok().saved_ref())), "b's");
        } else {
            assert!(!swarm.has("b", "a.txt"));
            swarm.sh("b", &claim.exits(1).quoted("--continue")).ok();
            swarm.claims("b", "t");
        }
        assert_eq!(swarm.git("b", "branch --show-current"), "swarmforge-b");
        swarm.finish_and_land();
    }
}

#[test]
fn the_printed_allowance_lifts_those_paths_for_that_task_and_no_more() {
    for swarm in both(DOCS_ONLY) {
        swarm.start("a", "t");
        swarm.write("a", "app/[id].tsx", "x");
        let block = swarm.commit("a", "app/two words", "x").blocked("writes");
        swarm.sh(OP, &block.quoted("swarmctl allow")).ok();
        swarm.sh("a", "git commit -qm Both").ok();
        for other in ["app/i.tsx", "src/lib.rs", "deep/app/two words"] {
            swarm.sh("a", &format!("swarmctl check '{other}'")).blocked("writes");
        }
        swarm.land_from_a("t");
        swarm.start("a", "next");
        swarm.commit("a", "app/[id].tsx", "again").blocked("writes");
    }
}

#[test]
fn a_role_cannot_commit_in_another_checkout() {
    for swarm in both("") {
        for place in [OP, "b"] {
            let before = swarm.head(place);
            swarm
                .sh(place, "echo x >> README.md && SWARMFORGE_ROLE=a git commit -qam Stray")
                .blocked("foreign-worktree");
            assert_eq!(swarm.head(place), before);
        }
    }
}

#[test]
fn a_file_that_the_check_needs_and_git_lacks_is_named() {
    for swarm in both("[[check]]\nname = 'tests'\nrun = 'test -f needed.txt'\n") {
        swarm.start("a", "t");
        swarm.commit("a", "src/lib.rs", "reads needed.txt").ok();
        swarm.write("a", "needed.txt", "x");
        if swarm.has_task_branches() {
            swarm.sh(OP, &swarm.hand_on("a").blocked("uncommitted").quoted("swarmctl allow")).ok();
        }
        swarm.hand_on("a").ok().warns("are not sent: needed.txt");
        swarm.claims("b", "t").prints("not sent: needed.txt");
    }
}

#[test]
fn a_last_role_that_is_approved_runs_its_checks_or_the_review_says_that_it_does_not() {
    let settings = "approve = ['b']\n[[check]]\nname = 'tests'\nrun = 'true'\n";
    for swarm in both(settings) {
        swarm.start("a", "t");
        swarm.pass("a", "b", "t");
        swarm.hand_on("b").ok();
        let item = swarm.item("approval");
        let shown = swarm.ctl(&format!("show {}", item.id)).ok();
        if swarm.has_task_branches() {
            shown.prints("tests: pass");
            continue;
        }
        assert!(item.summary.ends_with("no check ran on it"), "{item:?}");
        shown.prints("no check ran");
        let setting = r#"roles = ["a","b"]"#;
        swarm.ctl("init").ok().warns(setting);
        swarm.settings(&format!("{settings}{setting}"));
        swarm.ctl("doctor").ok().lacks("untested");
    }
}

#[test]
fn what_a_project_tracks_in_tmp_is_guarded_like_any_other_file() {
    for kind in KINDS {
        let swarm = Swarm::repo();
        swarm.commit(OP, "tmp/fixture.txt", "tracked").ok();
        swarm.write(OP, "roles.tsv", "role\na\nb\n");
        swarm.commit(OP, ".swarmforge/config.toml", &format!("{kind}{DOCS_ONLY}")).ok();
        swarm.ctl("init").ok().prints("git now ignores new files there");
        swarm.start("a", "t");
        swarm.sh("a", "swarmctl check tmp/draft").ok();
        swarm.sh("a", "swarmctl check tmp/fixture.txt").blocked("writes");
        swarm.follow("a", &swarm.commit("a", "tmp/fixture.txt", "a's").blocked("writes"));
        swarm.hand_on("a").ok();
        swarm.claims("b", "t");
        swarm.write("b", "tmp/fixture.txt", "b's");
        swarm.hand_on("b").blocked("uncommitted").warns("tmp/fixture.txt");
    }
}

#[test]
fn what_we_copy_into_a_worktree_is_never_staged() {
    for kind in KINDS {
        let swarm = Swarm::repo().chain(kind);
        swarm.write(OP, ".env", "KEY=secret");
        swarm.write(OP, "certs/dev [1].pem", "secret");
        swarm.settings(&format!("{kind}[worktree]\ncopy = ['.env', 'certs']"));
        swarm.ctl("init").ok();
        swarm.start("a", "t");
        assert!(swarm.has("a", ".env") && swarm.has("a", "certs/dev [1].pem"));
        assert_eq!(swarm.sh("a", "git add -A && git diff --cached --name-only -- . ':!tasks'").ok().out, "");
    }
}

#[test]
fn a_clock_that_is_set_back_hides_neither_an_edit_nor_a_stall() {
    for swarm in both("") {
        swarm.ctl("task new t").ok();
        swarm.sh("a", "SWARMFORGE_TEST_CLOCK_AHEAD=5h ready_for_next").ok();
        swarm.write("a", "src/lib.rs", "edited after the clock went back");
        swarm.hand_on("a").blocked("uncommitted");
        assert!(swarm.attention().is_empty());
        swarm.sh(OP, "printf '[timing]\nstalled_after = \"1ms\"\n' >> .swarmforge/config.toml").ok();
        swarm.item("stalled");
    }
}

#[test]
fn say_goes_to_the_role_that_is_named_and_never_sends_a_flag() {
    for swarm in both("") {
        let said = swarm.ctl("say --to b use --force here").ok().prints("Sent to b.");
        swarm.next("a").ok().lacks("CHAT");
        swarm.next("b").ok().prints("CHAT: use --force here");
        let id = said.out.split_whitespace().last().unwrap();
        swarm.sh("b", &format!("echo Done > tmp/reply && pack_dashboard_request answer {id} tmp/reply")).ok();
        swarm.ctl(&format!("show {id}")).ok().prints("Done");

        swarm.ctl("say --role b hi").exits(2).warns("unknown flag '--role'");
        swarm.ctl("say --to nobody hi").exits(1).warns("Unknown role");
        assert_eq!(swarm.events("chat").len(), 1);
        swarm.ctl("say '--force is fine'").ok().prints("Sent to a.");
    }
}

#[test]
fn a_role_cannot_commit_on_the_operators_branch() {
    for swarm in both("") {
        swarm.git(OP, "checkout -qb mine");
        swarm.start("a", "t");
        let main = swarm.git("a", "checkout -q main && git rev-parse HEAD");
        swarm.follow("a", &swarm.commit("a", "work.txt", "x").blocked("foreign-worktree"));
        swarm.git("a", "commit -qm Work");
        assert_eq!(swarm.git(OP, "rev-parse main"), main);
    }
}

#[test]
fn init_writes_no_default_pack_over_a_stashed_one_and_says_how_to_start_afresh() {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack two && git stash -qu").ok();
    let refusal = swarm.ctl("init").exits(1).warns("pop the stash");
    assert!(!swarm.has(OP, "roles.tsv"));
    swarm.sh(OP, refusal.err.split("start afresh: ").nth(1).unwrap()).ok();
    swarm.ctl("init --pack six").ok();
}

#[test]
fn a_file_that_an_agent_writes_is_never_taken_for_the_setups() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "t");
    swarm.settings(&(swarm.read(OP, ".swarmforge/config.toml") + "[worktree]\nsetup = 'touch tmp/ready'"));
    swarm.ctl("doctor --fix && swarmctl init").ok();
    assert!(swarm.has("b", "tmp/ready") && !swarm.has("a", "tmp/ready"));
    swarm.claims("a", "t");
    assert!(swarm.has("a", "tmp/ready"));
}
