//! Repositories that are no plain clone.

use super::{KINDS, both, both_after};
use crate::fixture::{OP, Swarm};

/// Takes one task from its creation to the trunk, with a gate on the way.
#[track_caller]
fn assert_works(swarm: &Swarm) {
    swarm.start("a", "t");
    swarm.commit("a", "work.txt", "done").ok();
    assert!(swarm.git("a", "log -1 --format=%B").ends_with("By a."));
    swarm.land_from_a("t");
    assert_eq!(swarm.read(OP, "work.txt"), "done");
    swarm.ctl("doctor").ok();
}

/// A bare repository at this path in the project's folder, with the worktree `main` beside it.
fn bare(git_dir: &str) -> Swarm {
    let mut swarm = Swarm::repo();
    let line = format!(
        "mv .git ../origin && rm -r ./* && git clone -q --bare ../origin {git_dir}
        test -e .git || echo 'gitdir: {git_dir}' > .git
        git worktree add -q main"
    );
    swarm.sh(OP, &line).ok();
    swarm.ctl("init").exits(1).warns("is a bare repository").warns("main && swarmctl init");
    swarm.root.push("main");
    swarm
}

#[test]
fn every_bare_layout_works_like_a_plain_clone() {
    for kind in KINDS {
        for git_dir in [".git", ".bare", "../project.git"] {
            let swarm = bare(git_dir).chain(kind);
            assert_works(&swarm);
            assert!(!swarm.has(OP, "../roles.tsv") && !swarm.has(OP, "../.swarmforge"), "{git_dir}");
            swarm.git(OP, "switch -qc other && git switch -q main");
            swarm.ctl("uninstall").ok();
            assert!(!swarm.git(OP, "config --list").contains("config.worktree"));
            assert_eq!(swarm.git(OP, "-C .. rev-parse --is-bare-repository"), "true");
        }
    }
}

#[test]
fn the_swarm_stays_in_the_linked_worktree_where_it_was_set_up() {
    for kind in KINDS {
        let mut swarm = Swarm::repo();
        swarm.git(OP, "worktree add -q -b trial ../trial");
        swarm.root.set_file_name("trial");
        swarm.write(OP, "roles.tsv", "role\na\nb\n");
        swarm.commit(OP, ".swarmforge/config.toml", kind).ok();
        let said = format!("main checkout is {}", swarm.root.display());
        swarm.sh(OP, "cd src && swarmctl init && git add -A .. && git commit -qm Prompts").ok().prints(&said);
        swarm.ctl("task new early").ok();
        swarm.git(OP, "-C ../project merge -q trial");
        for place in [".", "../project", ".worktrees/a"] {
            swarm.sh(OP, &format!("cd {place} && swarmctl task list")).ok().prints("early");
        }
        swarm.ctl("task cancel early").ok();
        assert_works(&swarm);
    }
}

#[test]
fn a_worktree_that_git_has_forgotten_is_mended_with_its_files() {
    for swarm in both("") {
        swarm.start("a", "t");
        swarm.pass("a", "b", "t");
        swarm.commit("b", "committed.txt", "kept").ok();
        swarm.write("b", "src/lib.rs", "edited");
        swarm.write("b", "new.txt", "new");
        swarm.sh(OP, "mv .worktrees/b ../away && git worktree prune && mv ../away .worktrees/b").ok();
        swarm.ctl("doctor --fix").ok();
        assert_eq!(swarm.sh("b", "git status --porcelain").ok().out, " M src/lib.rs\n?? new.txt\n");
        swarm.commit("b", "new.txt", "newer").ok();
        swarm.finish_and_land();
        assert_eq!([swarm.read(OP, "committed.txt"), swarm.read(OP, "src/lib.rs")], ["kept", "edited"]);
    }
}

#[test]
fn worktrees_behind_a_link_are_out_of_a_test_runners_way_and_out_of_git() {
    for swarm in both_after(
        "mkdir ../elsewhere && ln -s ../elsewhere .worktrees && echo .worktrees > ~/ignored \
        && git config core.excludesFile ~/ignored",
        "",
    ) {
        swarm.git(OP, "config --unset core.excludesFile");
        assert_eq!(swarm.git(OP, "status --porcelain"), "");
        assert_eq!(swarm.sh(OP, "find . -name lib.rs").ok().out, "./src/lib.rs\n");
        assert_works(&swarm);
    }
}

#[test]
fn a_bare_repository_that_has_per_worktree_configuration_of_its_own_lands() {
    for kind in KINDS {
        let swarm = bare(".git");
        let enable = "config extensions.worktreeConfig true && git config --worktree core.bare true";
        swarm.sh(OP, &format!("cd .. && git {enable} && git config --local --unset core.bare")).ok();
        assert_works(&swarm.chain(kind));
    }
}
