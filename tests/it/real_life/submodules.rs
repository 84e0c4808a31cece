//! Submodules follow each claim.

use super::both_after;
use crate::fixture::{OP, Swarm};

/// Adds the submodule `vendor`, whose remote is one commit ahead.
pub const VENDOR: &str = "git config --global protocol.file.allow always
    git init -q ../library && echo 1 > ../library/version
    git -C ../library add -A && git -C ../library commit -qm One
    git submodule -q add ../library vendor && git commit -qm 'Add the library'
    echo 2 > ../library/version && git -C ../library commit -qam Two";

pub const BUMP: &str =
    "git -C vendor fetch -q && git -C vendor checkout -q origin/main && git commit -qam 'build: bump'";

fn with_recursion() -> impl Iterator<Item = Swarm> {
    both_after(VENDOR, "").inspect(|swarm| drop(swarm.git(OP, "config submodule.recurse true")))
}

#[test]
fn a_bump_reaches_the_next_role_and_the_trunk() {
    for swarm in both_after(VENDOR, "") {
        assert_eq!(swarm.read("b", "vendor/version"), "1\n");
        swarm.start("a", "t");
        swarm.sh("a", BUMP).ok();
        swarm.hand_on("a").ok();
        swarm.claims("b", "t");
        swarm.sh("b", "echo more >> README.md && git commit -qam More").ok();
        swarm.finish_and_land();
        assert_eq!(swarm.read(OP, "vendor/version"), "2\n");
        assert_eq!(swarm.git(OP, "status --porcelain --untracked-files=no"), "");
    }
}

#[test]
fn a_commit_that_was_made_in_a_submodule_needs_no_push_to_be_handed_on() {
    for swarm in both_after(VENDOR, "") {
        swarm.start("a", "t");
        swarm.sh("a", "echo own > vendor/version && git -C vendor commit -qam Own && git commit -qam Bump").ok();
        swarm.land_from_a("t");
        assert_eq!([swarm.read("b", "vendor/version"), swarm.read(OP, "vendor/version")], ["own\n", "own\n"]);
    }
}

#[test]
fn a_checkpoint_is_restored_across_a_bump_under_submodule_recurse() {
    for swarm in with_recursion() {
        swarm.start("a", "t");
        swarm.write("a", "draft.txt", "unsaved");
        let saved = swarm.ctl("checkpoint create a").ok().out;
        let bump = "git update-index --cacheinfo 160000,$(git -C ../../../library rev-parse HEAD),vendor";
        swarm.sh("a", &format!("rm draft.txt && {bump} && git commit -qm Bump")).ok();
        swarm.sh("a", &format!("swarmctl checkpoint restore {}", saved.trim())).ok();
        assert_eq!(swarm.read("a", "draft.txt"), "unsaved");
        swarm.git("a", "status && git -C vendor status");
    }
}

#[test]
fn a_task_that_has_bumped_a_submodule_is_cancelled_under_submodule_recurse() {
    for swarm in with_recursion() {
        swarm.start("a", "t");
        swarm.sh("a", &format!("git submodule -q update --init && {BUMP}")).ok();
        swarm.hand_on("a").ok();
        swarm.claims("b", "t");
        swarm.ctl("task cancel t").ok();
        swarm.remove_leftovers();
        swarm.start("a", "next");
        swarm.sh("a", "echo more >> README.md && git commit -qam More").ok();
        swarm.hand_on("a").ok();
        swarm.claims("b", "next");
        swarm.sh("b", "echo yet more >> README.md && git commit -qam More").ok();
        swarm.finish_and_land();
        assert_eq!(swarm.read(OP, "vendor/version"), "1\n");
        assert_eq!(swarm.git(OP, "log --format=%s -1 -- vendor"), "Add the library");
    }
}

#[test]
fn the_advice_puts_a_submodule_back_that_is_in_the_way_or_not_the_roles() {
    for swarm in both_after(VENDOR, "[role.a]\nwrites = ['docs/']") {
        swarm.start("a", "t");
        swarm.follow("a", &swarm.sh("a", BUMP).blocked("writes"));
        assert_eq!(swarm.read("a", "vendor/version"), "1\n");
    }
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn a_submodule_that_an_agent_adds_removes_moves_or_replaces_follows_to_the_trunk() {
    let add = "git submodule -q add ../library more && echo own > more/version && git -C more commit -qam Own";
    for (change, expected) in [
        (add, "more/version:own\nvendor/version:1\n"),
        ("git rm -q vendor", ""),
        ("git mv vendor moved", "moved/version:1\n"),
        ("git rm -q vendor && mkdir vendor && echo plain > vendor/version", "vendor/version:plain\n"),
    ] {
        for swarm in both_after(VENDOR, "[[check]]\nname = 'tests'\nrun = 'true'") {
            let seen = |who: &str| swarm.sh(who, "grep -H . */version").out;
            swarm.start("a", "early");
            swarm.commit("a", "early.txt", "x").ok();
            swarm.land_from_a("early");
            swarm.start("a", "t");
            let change = change.replace("../library", &swarm.root.with_file_name("library").to_string_lossy());
            swarm.sh("a", &format!("{change} && git add -A && git commit -qm Change")).ok();
            swarm.hand_on("a").ok();
            swarm.start("a", "other");
            swarm.claims("b", "t");
            assert_eq!(seen("b"), expected, "{change}");
            swarm.commit("b", "more.txt", "x").ok();
            swarm.hand_on("b").ok();
            swarm.deliver();
            swarm.ctl("land").ok();
            assert_eq!(seen(OP), expected, "{change}");
            assert_eq!(swarm.git(OP, "status --porcelain -- . ':!tasks'"), "", "{change}");
        }
    }
}

#[test]
fn what_is_left_in_a_submodule_is_named_or_blocks_the_send() {
    for swarm in both_after(VENDOR, "") {
        swarm.start("a", "t");
        swarm.sh("a", "echo own > vendor/version && git -C vendor commit -qam Own && echo more >> vendor/version").ok();
        swarm.follow("a", &swarm.hand_on("a").blocked("uncommitted"));
        swarm.hand_on("a").ok().warns("not sent: vendor/version");
        swarm.claims("b", "t").prints("not sent: vendor/version");
    }
}

#[test]
fn the_advice_for_a_conflict_without_markers_keeps_both_sides_of_a_submodule() {
    let change = |name: &str| {
        format!(
            "touch vendor/{name} && git -C vendor add -A && git -C vendor commit -qm {name} && printf '{name}\\0' > logo"
        )
    };
    for swarm in both_after(VENDOR, "") {
        swarm.diverge("t", &change("one"), &change("two"));
        let conflict = swarm.next("b").exits(1).warns("logo is binary");
        for words in ["merge --no-edit", "--theirs"] {
            swarm.sh("b", &conflict.quoted(words)).ok();
        }
        swarm.git("b", "commit -qa --no-edit");
        swarm.finish_and_land();
        assert!(swarm.has(OP, "vendor/one") && swarm.has(OP, "vendor/two"));
    }
}

#[test]
fn a_deleted_or_pruned_worktree_gets_its_submodule_back() {
    for swarm in both_after(VENDOR, "") {
        swarm.sh("a", "echo own > vendor/version && git -C vendor commit -qam Own && git commit -qam Bump").ok();
        swarm.sh(OP, "echo edit > .worktrees/b/vendor/version && rm -r .worktrees/a .git/worktrees/b").ok();
        swarm.ctl("doctor --fix").ok().warns("tmp/submodule-");
        assert_eq!([swarm.read("a", "vendor/version"), swarm.read("b", "vendor/version")], ["own\n", "1\n"]);
        assert_eq!(swarm.sh("b", "git status --porcelain && cat tmp/submodule-*/version").ok().out, "edit\n");
    }
}
