//! What is pushed, what tasks start from, and the commits of other people.

use super::forge::MergeMethod;
use super::{assert_has, proposed, swarm};
use crate::fixture::OP;

#[test]
fn a_task_starts_from_the_remotes_trunk_and_not_from_the_local_one() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.commit(OP, "private", "x").ok();
    swarm.ctl("task new one").ok();
    forge.push(&swarm, "main", "theirs", "x");
    swarm.claims("a", "one");
    assert_eq!(swarm.head("a"), forge.tip("main").unwrap());
    swarm.ctl("status").ok().prints("main has 1 commit that origin/main lacks");

    swarm.commit("a", "one", "x").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    let own = swarm.head(OP);
    forge.merge(&swarm, 1, MergeMethod::Rebase);
    swarm.ctl("land").ok();
    assert_eq!((swarm.state("one"), swarm.head(OP)), ("landed".into(), own));
}

#[test]
fn files_in_the_operators_way_hold_up_only_their_own_branch() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.write(OP, "one", "mine");
    forge.merge(&swarm, 1, MergeMethod::Squash);
    swarm.ctl("land").ok().prints("NOTICE: main stays behind origin/main: local files are in the way");
    assert_eq!((swarm.state("one"), swarm.read(OP, "one")), ("landed".into(), "mine".into()));
    swarm.ctl("status").ok().prints("main is 1 commit behind origin/main");
    swarm.sh(OP, "rm one && swarmctl land").ok().prints("main is fast-forwarded");
}

#[test]
fn commits_that_others_add_join_the_task_before_each_push() {
    let Some((swarm, forge)) = proposed() else { return };
    let branch = forge.branch(1);
    swarm.git(OP, "-C .git/forge/remote.git config receive.denyNonFastForwards true");
    forge.push(&swarm, &branch, "suggested", "x");
    forge.review(1, "bob", "CHANGES_REQUESTED", "More.", &[]);
    swarm.ctl("land").exits(1);
    swarm.rework("one", "more", "x");
    assert!(swarm.has("a", "suggested"));

    forge.push(&swarm, &branch, "late", "x");
    swarm
        .sh(
            OP,
            "git switch -q swarm/one && echo x > by-hand && git add -A && git commit -qm Hand && git switch -q main",
        )
        .ok();
    swarm.ctl("land").ok();
    let head = forge.tip(&branch).unwrap();
    assert_eq!(swarm.git(OP, &format!("diff --name-only main {head}")), "by-hand\nlate\nmore\none\nsuggested");
    assert_eq!(swarm.git(OP, &format!("log -1 --format=%ae {head}")), "test@example.invalid");
    assert_eq!((swarm.card("one")["commit"].as_str(), swarm.check_runs().last()), (Some(&*head), Some(&head)));
}

#[test]
fn commits_of_others_that_conflict_go_to_the_fixer() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.ctl("task reopen one --comment Again").ok();
    swarm.rework("one", "one", "ours\n");
    forge.push(&swarm, &forge.branch(1), "one", "theirs");
    swarm.ctl("land").exits(1).prints("conflict with it in one");
    swarm.next("a").exits(1).warns("MERGE_CONFLICT");
    swarm.sh("a", "echo both > one && git commit -qam Resolve").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok().prints("Updated pull request #1");
}

#[test]
fn what_somebody_has_rewritten_away_is_pushed_again_only_by_leave() {
    let Some((swarm, forge)) = proposed() else { return };
    let branch = forge.branch(1);
    forge.in_a_clone(&swarm, &branch, "git mv one renamed && git commit -q --amend -m Tidied && git push -qf");
    let theirs = forge.tip(&branch).unwrap();
    swarm.ctl("task reopen one --comment More").ok();
    swarm.rework("one", "more", "x");
    swarm.ctl("land").exits(1);
    assert_has(swarm.matter("landing_failed"), "somebody has rewritten");
    assert_eq!(swarm.attention()[0]["commands"][0], "swarmctl land one --force");
    assert_eq!(forge.tip(&branch).unwrap(), theirs);

    swarm.ctl("land one --force").ok();
    let head = forge.tip(&branch).unwrap();
    swarm.git(OP, &format!("merge-base --is-ancestor {theirs} {head}"));
    assert_eq!(swarm.git(OP, &format!("diff --name-only main {head}")), "more\nrenamed");
}

#[test]
fn commits_that_the_remotes_trunk_has_dropped_are_not_pushed_with_a_task() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.push(&swarm, "main", "secret", "x");
    swarm.finish("one", "one", "x");
    forge.in_a_clone(&swarm, "main", "git push -qf origin HEAD^:main");
    swarm.ctl("land").exits(1).prints("it is built on 1 commit that origin/main lacks");
    swarm.ctl("land --dry-run").exits(1).prints("one would wait for you");
    assert_eq!(swarm.git(OP, "ls-remote --heads origin").lines().count(), 1);
    swarm.ctl("land one --force").ok().prints("Opened");
}

#[test]
fn nothing_is_pushed_that_conflicts_fails_or_changes_nothing() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.finish("clash", "README.md", "ours");
    swarm.finish("same", "same", "x\n");
    swarm.finish("bad", "bad", "x");
    swarm.finish("good", "good", "x");
    swarm.finish("left", "left", "x");
    forge.push(&swarm, "main", "right", "x");
    forge.push(&swarm, "main", "README.md", "theirs");
    forge.push(&swarm, "main", "same", "x");
    swarm.ctl("land --dry-run").ok().prints("Would push good to origin/swarm/good-");
    assert!(forge.requests().is_empty());
    swarm.ctl("land").exits(1).warns("not landed: clash, bad, left").prints("bad is here").prints("left meets right");
    assert_eq!(
        ["clash", "same", "bad", "good"].map(|task| swarm.state(task)),
        ["queued", "landed", "queued", "landing"]
    );
    assert_eq!((forge.count(), swarm.git(OP, "ls-remote --heads origin").lines().count()), (1, 2));
}

#[test]
fn no_task_is_blamed_for_a_red_trunk() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.push(&swarm, "main", "bad", "x");
    swarm.finish("one", "one", "x");
    swarm.ctl("land").exits(1).warns("fails by itself");
    swarm.waiting("red_trunk");
    swarm.round_in(5);
    assert_eq!((swarm.check_runs().len(), forge.count()), (2, 0));

    forge.in_a_clone(&swarm, "main", "git rm -q bad && git commit -qm Mend && git push -q");
    swarm.ctl("land").ok().prints("Opened");
    assert_eq!((swarm.events("landing_failed").len(), swarm.attention()), (0, vec![]));
}

#[test]
fn a_description_that_somebody_has_edited_is_left_alone() {
    let Some((swarm, forge)) = proposed() else { return };
    forge.pull(1, |pull| pull.body = "In my own words.".into());
    for round in ["two", "three"] {
        swarm.ctl("task reopen one --comment PRIVATE").ok();
        swarm.rework("one", round, "x");
        swarm.ctl("land").ok();
    }
    assert_eq!(forge.pull(1, |pull| pull.body.clone()), "In my own words.");
}

#[test]
fn a_task_that_is_cancelled_during_its_checks_is_not_pushed() {
    let Some((swarm, forge)) = swarm("") else { return };
    swarm.finish("one", "one", "x");
    swarm.during_the_check("env -u SWARMFORGE_ROLE swarmctl task cancel one");
    swarm.ctl("land").exits(1);
    assert_eq!((forge.count(), swarm.git(OP, "ls-remote --heads origin").lines().count()), (0, 1));
}

#[test]
fn the_remote_of_the_settings_is_used_whatever_gh_would_pick() {
    let Some((swarm, forge)) = swarm("remote = 'fork'\n") else { return };
    swarm.sh(OP, "git remote rename origin fork && git remote add upstream https://forge.test/other/app.git").ok();
    swarm.finish("größe", "one", "x");
    swarm.ctl("land && swarmctl land").ok();
    assert!(forge.count() == 1 && forge.branch(1).starts_with("swarm/größe-"));
}

#[test]
fn what_the_operator_adds_by_hand_waits_for_land_and_outlives_a_merge() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm
        .sh(
            OP,
            "git switch -q swarm/one && echo x > by-hand && git add -A && git commit -qm Hand && git switch -q main",
        )
        .ok();
    let pushed = forge.tip(&forge.branch(1));
    swarm.round_in(2);
    assert_eq!(forge.tip(&forge.branch(1)), pushed);
    swarm.waiting("to_land");
    swarm.ctl("status").ok().prints("#1 waits for the commits that were added");

    forge.merge(&swarm, 1, MergeMethod::Squash);
    swarm.round_in(4);
    forge.merge(&swarm, 2, MergeMethod::Squash);
    swarm.round_in(6);
    assert!(swarm.state("one") == "landed" && swarm.has(OP, "by-hand"));
}

#[test]
fn another_tasks_try_does_not_have_a_red_trunk_tested_again() {
    let Some((swarm, forge)) = swarm("") else { return };
    forge.push(&swarm, "main", "bad", "x");
    swarm.finish("one", "one", "x");
    swarm.start("a", "mend");
    swarm.sh("a", "git rm -q bad && git commit -qm Mend").ok();
    swarm.pass_through("mend");
    swarm.hook("pre-push", "false");
    swarm.ctl("land").exits(1);
    for minutes in [2, 4, 6] {
        swarm.round_in(minutes);
    }
    assert_eq!((swarm.check_runs().len(), swarm.attention().len()), (3, 2));
}
