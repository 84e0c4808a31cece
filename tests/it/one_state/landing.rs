//! `land` says what comes along, and git decides what has landed.

use super::{assert_landed_work, assert_no_attention, finish, finish_from, hand_on, work_in};
use crate::fixture::{OP, Swarm};

const GOOD_WORK: [&str; 3] = ["good-a.txt", "good-b.txt", "good-c.txt"];
const LOGIN_WORK: [&str; 3] = ["login-a.txt", "login-b.txt", "login-c.txt"];

/// `good` is finished, and has a's commit for the cancelled `bad` in its history: it was handed on before the revert.
fn finished_on_top_of_cancelled_work() -> Swarm {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    hand_on(&swarm, "good");
    swarm.run_steps(&swarm.ctl("task cancel bad").ok().steps());
    swarm.next("b").ok().prints("TASK_NAME: good");
    finish_from(&swarm, &["b", "c"], "good");
    swarm
}

#[test]
fn cancelled_work_that_would_come_along_is_refused_with_a_way_to_land_without_it() {
    for command in ["land good", "land"] {
        let swarm = finished_on_top_of_cancelled_work();
        let before = swarm.head(OP);
        let refusal = swarm.ctl(command).exits(2).warns("bad");
        assert_eq!(swarm.head(OP), before);
        assert_eq!(swarm.card("good")["landed"], false);
        assert_landed_work(&swarm, &[]);

        swarm.land_as_offered(&refusal);
        assert_landed_work(&swarm, &GOOD_WORK);
        assert_eq!(swarm.card("good")["landed"], true);
    }
}

#[test]
fn a_task_that_a_later_one_brings_along_with_the_revert_is_not_refused() {
    let swarm = finished_on_top_of_cancelled_work();
    swarm.remove_leftovers();
    finish(&swarm, "login");
    swarm.ctl("land").ok().prints("login brings along work on good");
    assert_landed_work(&swarm, &[GOOD_WORK, LOGIN_WORK].concat());
}

#[test]
fn force_lands_cancelled_work_too() {
    let swarm = finished_on_top_of_cancelled_work();
    swarm.ctl("land good --force").ok().prints("bad");
    assert_landed_work(&swarm, &["bad-a.txt", "good-a.txt", "good-b.txt", "good-c.txt"]);
}

#[test]
fn cancelled_work_that_was_left_out_once_does_not_stop_the_next_landing() {
    let swarm = finished_on_top_of_cancelled_work();
    swarm.land_as_offered(&swarm.ctl("land good").exits(2));
    finish(&swarm, "login");
    swarm.ctl("land login").ok();
    assert_landed_work(&swarm, &[GOOD_WORK, LOGIN_WORK].concat());
}

#[test]
fn dismissing_a_leftover_does_not_let_it_land() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.ctl("task cancel bad").ok();
    swarm.dismiss_leftovers();
    finish(&swarm, "good");
    swarm.ctl("land good").exits(2).warns("bad");
    assert_landed_work(&swarm, &[]);
}

#[test]
fn cancelled_work_that_was_reverted_or_removed_by_hand_is_not_refused() {
    for removal in ["git revert --no-edit HEAD", "git rm -q bad-a.txt tasks/bad.md && git commit -qm 'Remove it'"] {
        let swarm = Swarm::abc("");
        hand_on(&swarm, "bad");
        swarm.ctl("task cancel bad").ok();
        swarm.sh("a", removal).ok();
        finish(&swarm, "good");
        swarm.ctl("land good").ok();
        assert_landed_work(&swarm, &GOOD_WORK);
    }
}

#[test]
fn a_commit_made_for_a_cancelled_and_a_live_task_together_is_named_and_lands() {
    let swarm = Swarm::with(&["a batch", "b", "c"], "");
    swarm.ctl("task new bad").ok();
    swarm.start("a", "good").prints("COUNT: 2");
    swarm.commit("a", "both.txt", "for both").ok();
    swarm.send("a", "b", "good").ok();
    swarm.ctl("task cancel bad").ok();
    swarm.next("b").ok().prints("TASK_NAME: good");
    finish_from(&swarm, &["b", "c"], "good");
    swarm.ctl("land good").ok().prints("bad");
    assert_landed_work(&swarm, &["both.txt", "good-b.txt", "good-c.txt"]);
}

#[test]
fn a_finished_task_that_comes_along_is_named_before_the_merge() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    finish(&swarm, "search");
    let landed = swarm.ctl("land search").ok().prints("work on login, which is finished").prints("Landed search");
    assert!(landed.out.find("work on login") < landed.out.find("Landed search"), "{landed:#?}");
    assert_eq!(swarm.card("login")["landed"], true);
}

#[test]
fn an_unfinished_task_that_would_come_along_is_named_even_if_the_merge_is_blocked() {
    let swarm = Swarm::abc("");
    swarm.start("a", "slow");
    swarm.pass("a", "b", "slow");
    swarm.send_with("b", "a", "slow", "--status fail --reason no").ok();
    swarm.ctl("task new quick --priority 10").ok();
    swarm.next("a").ok().prints("TASK_NAME: quick");
    swarm.pass("a", "b", "quick");
    swarm.pass("b", "c", "quick");
    swarm.send("c", "a", "quick").ok();
    swarm.write(OP, "quick-a.txt", "in the way");
    swarm.ctl("land quick").exits(1).warns("MERGE_BLOCKED").prints("work on slow, which is unfinished (with a)");
}

#[test]
fn a_task_that_has_landed_is_not_named_again() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.ctl("land login").ok();
    finish(&swarm, "search");
    swarm.ctl("land search").ok().lacks("login");
}

#[test]
fn a_landing_that_was_reset_away_has_not_landed_and_lands_again() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.ctl("land login").ok();
    swarm.git(OP, "reset -q --hard ORIG_HEAD");
    assert_eq!(swarm.card("login")["landed"], false);
    swarm.ctl("land login").ok();
    assert_landed_work(&swarm, &LOGIN_WORK);
    assert_eq!(swarm.card("login")["landed"], true);
}

#[test]
fn a_task_is_still_landed_after_a_rebase_and_is_not_merged_again() {
    let swarm = Swarm::abc("");
    swarm.git(OP, "branch upstream");
    for task in ["login", "search"] {
        finish(&swarm, task);
        swarm.ctl("land").ok();
    }
    swarm.git(OP, "switch -q upstream");
    swarm.commit(OP, "README.md", "upstream").ok();
    swarm.git(OP, "rebase -q upstream main");
    swarm.sh(OP, "git rm -q login-a.txt && git commit -qm 'Remove it'").ok();
    for task in ["login", "search"] {
        assert_eq!(swarm.card(task)["landed"], true, "{task}");
    }
    swarm.ctl("land").ok().prints("Nothing to land").lacks("login");
    assert!(!swarm.has(OP, "login-a.txt"));

    swarm.git(OP, "reset -q --hard HEAD~2");
    assert_eq!(swarm.card("login")["landed"], true);
    assert_eq!(swarm.card("search")["landed"], false);
}

#[test]
fn a_task_that_has_left_the_branch_is_named_and_lands_again_only_by_its_name() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.git(OP, "switch -qc review");
    swarm.ctl("land").ok();
    swarm.sh(OP, "git switch -q main && git merge -q --squash review && git commit -qm Squashed").ok();
    let squashed = swarm.head(OP);
    for command in ["status", "land"] {
        swarm.ctl(command).ok().prints("does not find it on this branch: login").lacks("Finished and not landed");
    }
    assert_eq!(swarm.head(OP), squashed);
}

#[test]
fn a_task_that_landed_on_the_wrong_branch_lands_on_the_right_one() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.git(OP, "switch -qc wrong");
    swarm.ctl("land login").ok();
    swarm.git(OP, "switch -q main");
    assert_eq!(swarm.card("login")["landed"], false);
    swarm.ctl("land login").ok();
    assert_landed_work(&swarm, &LOGIN_WORK);
}

/// `land login` has stopped at a conflict in `login-a.txt`.
fn half_landed() -> Swarm {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.commit(OP, "login-a.txt", "the operator's").ok();
    swarm.ctl("land login").exits(1).warns("MERGE_CONFLICT");
    swarm
}

/// The command of the `unfinished_landing` item that ends so.
#[track_caller]
fn way_out(swarm: &Swarm, ending: &str) -> String {
    let item = swarm.item("unfinished_landing");
    let command = item.commands.iter().find(|command| command.starts_with("git -C ") && command.ends_with(ending));
    command.unwrap_or_else(|| panic!("no `{ending}` in {item:#?}")).clone()
}

#[test]
fn a_landing_that_conflicts_is_in_attention_until_it_is_committed() {
    let swarm = half_landed();
    let summary = swarm.item("unfinished_landing").summary;
    assert!(summary.contains(swarm.root.to_str().unwrap()) && summary.contains("login-a.txt"), "{summary}");
    assert_eq!(swarm.status()["attention"][0]["kind"], "unfinished_landing");
    assert_eq!(swarm.card("login")["landed"], false);

    swarm.sh(OP, "echo both > login-a.txt && git add login-a.txt").ok();
    swarm.sh(OP, &way_out(&swarm, "commit --no-edit")).ok();
    assert_no_attention(&swarm);
    assert_eq!(swarm.card("login")["landed"], true);
}

#[test]
fn a_landing_that_conflicts_is_in_attention_until_it_is_aborted() {
    let swarm = half_landed();
    swarm.sh(OP, &way_out(&swarm, "merge --abort")).ok();
    assert_no_attention(&swarm);
    assert_eq!(swarm.card("login")["landed"], false);
    assert_landed_work(&swarm, &["login-a.txt"]);
}

#[test]
fn the_operators_own_conflict_is_no_landing() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    swarm.git(OP, "switch -qc side");
    swarm.commit(OP, "README.md", "side").ok();
    swarm.git(OP, "switch -q main");
    swarm.commit(OP, "README.md", "main").ok();
    swarm.sh(OP, "git merge side").exits(1);
    assert_no_attention(&swarm);
}

#[test]
fn an_accepted_partial_result_lands_the_commit_that_passed_the_gate() {
    let swarm = Swarm::with(&["top", "below"], "flow = 'hierarchy'");
    swarm.start("top", "login");
    swarm.pass("top", "below", "login");
    swarm.commit("below", "login-below.txt", "half").ok();
    swarm.send_with("below", "top", "login", "--status partial --reason 'half of it'").ok();
    swarm.next("top").ok();
    swarm.commit("top", "login-review.txt", "read").ok();
    swarm.done("top").ok();
    let gated = swarm.head("top");
    swarm.start("top", "search");
    swarm.sneak("top", "ungated.txt", "no gate has seen this");

    swarm.ctl(&format!("approve {}", swarm.item("failed_task").id)).ok();
    swarm.ctl("land login").ok();
    assert_landed_work(&swarm, &["login-below.txt", "login-review.txt", "login-top.txt"]);
    assert_eq!(swarm.events("finished")[0]["commit"], gated);
}

fn delete_worktrees_and_branches(swarm: &Swarm) {
    for role in ["a", "b", "c"] {
        swarm.git(OP, &format!("worktree remove --force .worktrees/{role}"));
        swarm.git(OP, &format!("branch -qD swarmforge-{role}"));
    }
}

fn collect_garbage(swarm: &Swarm) {
    swarm.git(OP, "reflog expire --expire=now --all");
    swarm.git(OP, "gc -q --prune=now");
}

#[test]
fn a_finished_commit_outlives_its_branches_and_a_garbage_collection() {
    let swarm = Swarm::abc("");
    finish(&swarm, "login");
    let finished = swarm.head("c");
    delete_worktrees_and_branches(&swarm);
    collect_garbage(&swarm);
    assert_eq!(swarm.git(OP, "for-each-ref --format='%(objectname)' refs/swarmforge/finished/"), finished);
    swarm.ctl("land").ok();
    assert_landed_work(&swarm, &LOGIN_WORK);
}

#[test]
fn a_task_whose_commit_is_gone_stops_no_other() {
    let swarm = Swarm::abc("");
    finish(&swarm, "lost");
    let lost = swarm.head("c");
    delete_worktrees_and_branches(&swarm);
    swarm.git(OP, "for-each-ref --format='delete %(refname)' refs/swarmforge/ | git update-ref --stdin");
    collect_garbage(&swarm);
    swarm.sh(OP, &format!("git cat-file -e {lost}")).exits(1);
    swarm.ctl("init").ok();
    finish(&swarm, "good");

    swarm.ctl("land").ok().warns("lost");
    assert_eq!(work_in(&swarm, OP), GOOD_WORK);
    assert_eq!(swarm.card("lost")["landed"], false);
    swarm.ctl("land lost").exits(1);
}
