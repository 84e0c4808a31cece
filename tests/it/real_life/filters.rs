//! Git LFS and git-crypt.

use super::{KINDS, both, both_after};
use crate::fixture::{OP, Swarm, available};

const REMOTE: &str = "git init -q --bare ../remote && git remote add origin \"file://$PWD/../remote\"";

#[track_caller]
fn assert_uploaded(swarm: &Swarm, objects: usize) {
    assert_eq!(swarm.sh(OP, "find ../remote/lfs/objects -type f").out.lines().count(), objects);
}

#[test]
fn lfs_that_the_operator_adopts_after_init_uploads_its_objects() {
    if !available("git-lfs") {
        return;
    }
    // A hook of the user's moves our shims from git's folder to our own.
    for hooks in ["true", "echo true > .git/hooks/post-commit && chmod +x .git/hooks/post-commit"] {
        for swarm in both_after(&format!("{REMOTE} && {hooks}"), "") {
            swarm.git(OP, "lfs install --skip-repo && git lfs track '*.bin'");
            swarm.commit(OP, "big.bin", "large").ok();
            swarm.git(OP, "push -q origin main");
            assert_uploaded(&swarm, 1);
        }
    }
}

#[test]
fn lfs_that_an_agent_adopts_reaches_the_next_role_the_trunk_and_the_remote() {
    if !available("git-lfs") {
        return;
    }
    for swarm in both_after(REMOTE, "") {
        swarm.start("a", "t");
        swarm.git("a", "lfs install --skip-repo && git lfs track '*.bin'");
        swarm.commit("a", "big.bin", "large").ok();
        swarm.git("a", "push -q origin HEAD:refs/heads/work");
        assert_uploaded(&swarm, 1);
        swarm.land_from_a("t");
        assert_eq!([swarm.read("b", "big.bin"), swarm.read(OP, "big.bin")], ["large", "large"]);
        assert!(swarm.git(OP, "show HEAD:big.bin").starts_with("version https://git-lfs"));
    }
}

#[test]
fn lfs_may_force_its_hooks_over_ours_and_both_run() {
    if !available("git-lfs") {
        return;
    }
    for swarm in both("[role.a]\nwrites = ['*.bin', '.gitattributes']") {
        swarm.sh(OP, REMOTE).ok();
        for who in [OP, "a"] {
            swarm.git(who, "lfs install --force");
        }
        swarm.start("a", "t");
        swarm.git("a", "lfs track '*.bin'");
        swarm.commit("a", "big.bin", "large").ok();
        swarm.git("a", "push -q origin HEAD:refs/heads/work");
        assert_uploaded(&swarm, 1);
        swarm.commit("a", "README.md", "not a's").blocked("writes");
        swarm.ctl("doctor").ok();
    }
}

#[test]
fn git_crypt_works_in_every_worktree() {
    if !available("git-crypt") {
        return;
    }
    for kind in KINDS {
        let swarm = Swarm::repo();
        swarm.sh(OP, "git-crypt init && echo 'secret* filter=git-crypt diff=git-crypt' > .gitattributes").ok();
        swarm.commit(OP, "secret.txt", "plain").ok();
        let swarm = swarm.chain(&format!("{kind}[[check]]\nname = 'tests'\nrun = 'grep -q plain secret.txt'"));
        swarm.start("a", "t");
        swarm.commit("a", "secret.txt", "still plain").ok();
        swarm.land_from_a("t");
        assert_eq!(swarm.read(OP, "secret.txt"), "still plain");
        assert!(swarm.git(OP, "cat-file blob HEAD:secret.txt").contains("GITCRYPT"));
    }
}

#[test]
fn the_operators_first_push_uploads_what_an_agent_has_put_into_lfs() {
    if !available("git-lfs") {
        return;
    }
    for swarm in both_after(REMOTE, "") {
        swarm.start("a", "t");
        swarm.git("a", "lfs install --local --skip-repo && git lfs track '*.bin'");
        swarm.commit("a", "big.bin", "large").ok();
        swarm.land_from_a("t");
        swarm.git(OP, "push -q origin main");
        assert_uploaded(&swarm, 1);
    }
}

#[test]
fn git_crypt_can_be_adopted_after_init() {
    if !available("git-crypt") {
        return;
    }
    for swarm in both("[[check]]\nname = 'tests'\nrun = 'true'") {
        swarm.start("a", "early");
        swarm.commit("a", "early.txt", "x").ok();
        swarm.land_from_a("early");
        let adopt = "git-crypt init && echo 'secret* filter=git-crypt' > .gitattributes && echo plain > secret.txt";
        swarm
            .sh(OP, &format!("{adopt} && git add .gitattributes secret.txt && git commit -qm Secret && swarmctl sync"))
            .ok();
        for who in ["a", "b"].into_iter().filter(|_| !swarm.has_task_branches()) {
            swarm.sh(who, "ready_for_next && done_with_current").ok();
        }
        swarm.start("a", "t");
        assert_eq!(swarm.read("a", "secret.txt"), "plain\n");
        swarm.commit("a", "secret.txt", "changed").ok();
        swarm.land_from_a("t");
        assert_eq!(swarm.read(OP, "secret.txt"), "changed");
    }
}
