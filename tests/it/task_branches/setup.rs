//! `[worktree]`, where a worktree changes tasks.

use crate::fixture::{OP, Swarm};

const SETUP: &str = "[worktree]\ncopy = ['.env']\nsetup = 'basename $PWD >> ~/setups; mkdir -p modules; cat deps.lock > modules/installed'\n";

fn project() -> Swarm {
    let swarm = Swarm::repo();
    swarm.commit(OP, "deps.lock", "1").ok();
    let swarm = swarm.init(&["a", "b"], &format!("{}{SETUP}", super::TASK_BRANCHES));
    swarm.write(OP, ".env", "secret");
    swarm.ctl("init").ok();
    swarm
}

fn setups(swarm: &Swarm, worktree: &str) -> usize {
    std::fs::read_to_string(swarm.home().join("setups")).unwrap().lines().filter(|line| *line == worktree).count()
}

#[test]
fn it_runs_again_only_at_a_claim_that_changes_an_input_and_what_it_made_stays() {
    let swarm = project();
    swarm.start("a", "plain");
    swarm.sh("a", "echo x > work && git add work && git commit -qm Work").ok();
    swarm.hand_on("a").ok();
    assert_eq!(swarm.start("a", "upgrade").err, "");
    assert_eq!((setups(&swarm, "a"), swarm.read("a", ".env").as_str()), (1, "secret"));
    swarm.sh("a", "printf 2 > deps.lock && git commit -qam Upgrade").ok();
    swarm.hand_on("a").ok();

    swarm.claims("b", "plain");
    swarm.hand_on("b").ok();
    swarm.claims("b", "upgrade");
    swarm.claims("b", "upgrade");
    assert_eq!((setups(&swarm, "b"), swarm.read("b", "modules/installed").as_str()), (2, "2"));
    swarm.hand_on("b").ok();
    swarm.start("a", "third");
    assert_eq!((setups(&swarm, "a"), swarm.read("a", "modules/installed").as_str()), (2, "1"));

    swarm.ctl("land").ok();
    assert_eq!([swarm.read(".landing", "modules/installed"), swarm.read(".landing", ".env")], ["2", "secret"]);
    assert_eq!(swarm.git(OP, "diff --name-only main~2 main"), "deps.lock\nwork");
}

#[test]
fn one_that_fails_leaves_the_agent_its_task_and_keeps_the_task_from_landing() {
    let swarm = project();
    swarm.start("a", "one");
    swarm.sh("a", "git rm -q deps.lock && git commit -qm Remove").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "one").warns("WARNING setup: fail").warns("deps.lock").warns("The task is yours");
    swarm.hand_on("b").ok();
    swarm.ctl("land").exits(1).prints("one goes back to a").prints("setup: fail");
}

#[test]
fn the_inputs_can_be_named() {
    let swarm = Swarm::with_queue("[worktree]\nsetup = 'basename $PWD >> ~/setups'\nsetup_inputs = ['Makefile']\n");
    swarm.finish("lock", "Cargo.lock", "x");
    assert_eq!(setups(&swarm, "b"), 1);
    swarm.finish("make", "Makefile", "x");
    assert_eq!(setups(&swarm, "b"), 2);
}

#[test]
fn nothing_that_was_set_up_for_one_candidate_counts_for_the_next() {
    let swarm = Swarm::with_queue(
        "[worktree]\ncopy = ['.env']\nsetup = 'if test -e poison || grep -q poison .env; then touch bad; fi'\n",
    );
    swarm.sh(OP, "echo .env >> .git/info/exclude").ok();
    swarm.finish("poison", "poison", "x");
    swarm.ctl("land").exits(1).prints("poison goes back");
    swarm.ctl("task cancel poison").ok();

    swarm.finish("one", "one", "x");
    swarm.write(OP, ".env", "poison");
    swarm.ctl("land").exits(1).warns("fails by itself");
    swarm.write(OP, ".env", "mended");
    swarm.ctl("land").ok();
}

#[test]
fn a_task_from_before_they_were_ignored_keeps_the_copies_and_gets_the_rest_anew() {
    let swarm = project();
    swarm.start("a", "old");
    swarm.hand_on("a").ok();
    swarm.sh(OP, "printf '.env\\nmodules\\n' > .gitignore && git add .gitignore && git commit -qm Ignore").ok();
    swarm.start("a", "new");
    swarm.sh("a", "echo 2 > deps.lock && git commit -qam Upgrade && swarm_handoff --next").ok();
    swarm.start("a", "newer");
    swarm.hand_on("a").ok();
    swarm.claims("b", "old");
    swarm.sh("b", "swarm_handoff --to a --status fail --reason no").ok();

    let claim = swarm.claims("a", "old");
    assert_eq!([swarm.read("a", ".env"), swarm.read("a", "modules/installed")], ["secret", "1"]);
    assert!(claim.err.contains("Setting up"));
    swarm.hand_on("a").ok();
}

#[test]
fn what_a_killed_set_up_has_made_is_not_the_agents_work() {
    let swarm = Swarm::with_queue("[worktree]\nsetup = 'test -z \"$HELPER\" || { touch made; kill -9 $HELPER; }'\n");
    swarm.start("a", "one");
    swarm.commit("a", "deps.lock", "x").ok();
    swarm.hand_on("a").ok();
    assert_eq!(swarm.sh("b", "HELPER=$$ exec ready_for_next").code, None);
    swarm.claims("b", "one");
    swarm.hand_on("b").ok();
}
