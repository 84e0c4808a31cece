//! Git decides what has landed, whatever the operator does to the trunk.

use crate::fixture::{OP, Swarm};

#[test]
fn a_merge_by_hand_counts_and_can_be_reverted() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.commit(OP, "own", "x").ok();
    swarm.git(OP, "merge -q --no-edit swarm/one");
    assert_eq!((swarm.state("one").as_str(), swarm.attention().len()), ("landed", 0));
    swarm.ctl("task cancel one").exits(2).warns("task revert one");
    swarm.ctl("task revert one").ok();
    assert_eq!((swarm.state("one").as_str(), swarm.has(OP, "one"), swarm.has(OP, "own")), ("reverted", false, true));
    swarm.follow_hint(&swarm.ctl("land one").exits(2));
    assert!(swarm.has(OP, "one"));
}

impl Swarm {
    #[track_caller]
    fn follow_hint(&self, refusal: &crate::fixture::Ran) {
        self.sh(OP, &format!("GIT_EDITOR=true git {}", refusal.err.rsplit_once("git ").unwrap().1)).ok();
    }
}

#[test]
fn a_pull_with_rebase_changes_nothing_and_status_says_when_one_is_due() {
    let swarm = Swarm::with_queue("");
    swarm
        .sh(
            OP,
            "git clone -q . ../origin && git remote add origin ../origin && git fetch -q && git branch -qu origin/main",
        )
        .ok();
    swarm.finish("one", "src/lib.rs", "first\n");
    swarm.ctl("land").ok();
    swarm.finish("two", "src/lib.rs", "second\n");
    swarm.ctl("status").ok().lacks("behind");
    swarm.sh(OP, "git -C ../origin commit -q --allow-empty -m Theirs && git fetch -q").ok();
    swarm.ctl("status").ok().prints("main is 1 commit behind origin/main");
    swarm.git(OP, "pull -q --rebase");
    assert_eq!(swarm.state("one"), "landed");
    swarm.ctl("land").ok();
    assert_eq!(swarm.subjects("-3"), ["Theirs", "Change src/lib.rs", "Change src/lib.rs"]);
    assert_eq!(swarm.git(OP, "ls-remote origin main").split_once('\t').unwrap().0, swarm.git(OP, "rev-parse main~2"));
}

#[test]
fn a_task_that_has_left_the_trunk_lands_again_only_by_name() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("land").ok();
    swarm.git(OP, "reset -q --hard HEAD^");
    swarm.waiting("left_trunk");
    swarm.ctl("land").ok().prints("Landed before");
    assert!(!swarm.has(OP, "one"));
    swarm.sh(OP, swarm.attention()[0]["commands"][0].as_str().unwrap()).ok();
    assert!(swarm.has(OP, "one") && swarm.attention().is_empty());
}

#[test]
fn a_task_that_began_on_top_of_one_that_has_left_does_not_bring_it_back() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("land").ok();
    swarm.finish("two", "two", "x");
    swarm.finish("three", "src/lib.rs", "by three\n");
    swarm.git(OP, "reset -q --hard HEAD^");
    swarm.commit(OP, "src/lib.rs", "by the operator\n").ok();
    assert!(!swarm.ctl("task diff two --stat").ok().out.contains("one"));
    swarm.ctl("land").exits(1).prints("Landed two").prints("three goes back");
    swarm.next("a").exits(1).warns("MERGE_CONFLICT");
    swarm.commit("a", "src/lib.rs", "by both\n").ok();
    swarm.pass_through("three");
    swarm.ctl("land").ok();
    assert_eq!(
        [swarm.git(OP, "diff --name-only main~2 main^"), swarm.git(OP, "diff --name-only main^ main")],
        ["two", "src/lib.rs"]
    );
    assert!(!swarm.git(OP, "log -2 --format=%B").contains("Change one"));
}

#[test]
fn a_revert_is_one_tested_commit_and_the_task_can_land_again() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("task revert one").exits(2).warns("task cancel one");
    swarm.finish("two", "two", "x");
    swarm.ctl("land").ok();
    swarm.ctl("task revert one").ok().prints("Reverted one");
    let id = swarm.card("one")["id"].as_str().unwrap().to_owned();
    let message = swarm.git(OP, "log -1 --format=%B");
    assert!(
        message.starts_with("Revert \"Change one\"\n") && message.ends_with(&format!("\nReverts-Task: {id}")),
        "{message}"
    );
    assert_eq!(
        (swarm.git(OP, "diff --name-status main^ main").as_str(), swarm.check_runs().pop()),
        ("D\tone", Some(swarm.head(OP)))
    );
    assert_eq!((swarm.state("one").as_str(), swarm.attention().len()), ("reverted", 0));
    swarm.ctl("task revert one").ok().prints("reverted already");
    swarm.ctl("land").ok().prints("Nothing to land");

    swarm.ctl("land one").ok();
    swarm.ctl("task revert one").ok();
    swarm.ctl("task reopen one --comment 'Once more'").ok();
    swarm.claims("a", "one");
    swarm.commit("a", "one", "mended").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    assert_eq!((swarm.state("one").as_str(), swarm.read(OP, "one").as_str()), ("landed", "mended"));
}

#[test]
fn a_revert_that_conflicts_or_fails_changes_nothing() {
    let swarm = Swarm::with_queue("");
    swarm.commit(OP, "bad", "x").ok();
    swarm.start("a", "mend");
    swarm.sh("a", "git rm -q bad && git commit -qm Mend").ok();
    swarm.pass_through("mend");
    swarm.finish("edit", "src/lib.rs", "first\n");
    swarm.ctl("land").ok();
    swarm.commit(OP, "src/lib.rs", "second\n").ok();
    let before = swarm.head(OP);
    swarm.ctl("task revert mend").exits(1).warns("bad is here").warns("swarmctl task new");
    swarm.ctl("task revert edit").exits(1).warns("src/lib.rs").warns("swarmctl task new");
    assert_eq!((swarm.head(OP), swarm.state("mend").as_str()), (before, "landed"));
}

#[test]
fn a_plain_git_revert_counts_and_so_does_its_undoing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.ctl("land").ok();
    for state in ["reverted", "landed", "reverted"] {
        swarm.git(OP, "revert --no-edit HEAD");
        assert_eq!(swarm.state("one"), state);
    }
    swarm.ctl("land one").ok();
    assert!(swarm.has(OP, "one"));
}

#[test]
fn the_revert_of_a_merge_by_hand_undoes_nothing_that_the_trunk_had_before() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit("a", "one", "x").ok();
    swarm.commit(OP, "own", "x").ok();
    swarm.sh("a", "merge_and_process trunk main").ok();
    swarm.pass_through("one");
    swarm.git(OP, "merge -q swarm/one");
    swarm.ctl("task revert one").ok();
    assert!(swarm.has(OP, "own") && !swarm.has(OP, "one"));
    swarm.ctl("task reopen one --comment Again").exits(2).warns("merged by hand and then reverted");
}

#[test]
fn a_rewritten_task_branch_stops_the_landing_and_its_way_out_works() {
    for rewrite in ["git rm -q secret && git commit -q --amend --allow-empty -m Clean", "git reset -q --hard HEAD^"] {
        let swarm = Swarm::with_queue("");
        swarm.finish("one", "secret", "x");
        swarm.sh(OP, &format!("git switch -q swarm/one && {rewrite} && git switch -q main")).ok();
        swarm.ctl("task diff one").ok().warns("was rewritten");
        swarm.ctl("land --dry-run").exits(1).prints("was rewritten");
        let stopped = swarm.ctl("land").exits(1).prints("swarm/one was rewritten");
        swarm.waiting("landing_failed");
        swarm.sh(OP, stopped.out.split('`').nth(1).unwrap()).ok();
        swarm
            .sh(OP, "git switch -q swarm/one && git mv secret public && git commit -qm Clean && git switch -q main")
            .ok();
        swarm.ctl("land").ok();
        assert_eq!(swarm.git(OP, "diff --name-only main^ main"), "public");
    }
}
