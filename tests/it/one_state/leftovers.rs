//! What a cancelled task leaves in the worktrees is in Attention, with steps that remove it.

use super::{assert_landed_work, assert_no_attention, finish, finish_from, hand_on, work_in};
use crate::fixture::{OP, Swarm};

/// Cancels `bad` and follows the steps of its item, after which no role has any of its work.
#[track_caller]
fn cancel_and_clear_up(swarm: &Swarm) {
    let cancelled = swarm.ctl("task cancel bad").ok();
    let item = swarm.item("leftover");
    assert_eq!(item.task.as_deref(), Some("bad"));
    assert_eq!(cancelled.steps(), item.steps());

    swarm.run_steps(item.steps());
    assert_no_attention(swarm);
    swarm.ctl("status").ok().lacks("unsent");
    for role in ["a", "b", "c"] {
        assert_eq!(work_in(swarm, role), Vec::<String>::new(), "in the worktree of {role}");
        assert_eq!(swarm.git(role, "status --porcelain --untracked-files=no"), "", "in the worktree of {role}");
    }
}

/// The next task passes every gate, and lands with its own files only.
#[track_caller]
fn assert_the_next_task_lands_alone(swarm: &Swarm) {
    finish(swarm, "good");
    swarm.ctl("land good").ok();
    assert_landed_work(swarm, &["good-a.txt", "good-b.txt", "good-c.txt"]);
}

#[test]
fn every_roles_commits_are_removed_from_every_branch() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.pass("b", "c", "bad");
    swarm.commit("c", "bad-c.txt", "under way").ok();
    cancel_and_clear_up(&swarm);
    assert_the_next_task_lands_alone(&swarm);
}

#[test]
fn the_holders_edits_are_saved_and_removed() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.commit("b", "bad-b.txt", "committed").ok();
    swarm.write("b", "bad-b.txt", "edited since");
    swarm.write("b", "bad-new.txt", "untracked");
    swarm.sh("b", "echo staged > README.md && git add README.md").ok();
    cancel_and_clear_up(&swarm);
    assert_eq!(swarm.read("b", "README.md"), "readme\n");

    let checkpoints = swarm.git(OP, "for-each-ref --format='%(refname)' refs/swarmforge/checkpoints/b/");
    let saved = checkpoints.lines().next().expect("a checkpoint");
    assert_eq!(swarm.git(OP, &format!("show {saved}:bad-b.txt")), "edited since");
    assert_eq!(swarm.git(OP, &format!("show {saved}:bad-new.txt")), "untracked");
    assert_the_next_task_lands_alone(&swarm);
}

#[test]
fn edits_with_no_commit_are_a_leftover_too() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.write("a", "README.md", "edited");
    cancel_and_clear_up(&swarm);
    assert_eq!(swarm.read("a", "README.md"), "readme\n");
}

#[test]
fn commits_that_came_back_in_a_reverse_copy_are_removed() {
    let swarm = Swarm::with(&["a", "b task back-one", "c"], "");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.write("b", "bad-a.txt", "b has changed what a wrote");
    swarm.pass("b", "c", "bad");
    swarm.next("a").ok().prints("MERGE_ONLY: true");
    swarm.done("a").ok();
    cancel_and_clear_up(&swarm);
}

#[test]
fn the_steps_work_where_a_role_may_not_change_the_files_itself() {
    let swarm = Swarm::abc("role.b.writes = ['*-b.txt']\nrole.c.writes = ['*-c.txt']");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.pass("b", "c", "bad");
    cancel_and_clear_up(&swarm);
    assert_the_next_task_lands_alone(&swarm);
}

#[test]
fn the_steps_spare_the_work_of_a_later_task() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.start("a", "good");
    swarm.commit("a", "good-a.txt", "committed").ok();
    swarm.write("a", "README.md", "edited for good");
    swarm.ctl("task cancel bad").ok();
    swarm.run_steps(swarm.item("leftover").steps());
    assert_eq!(work_in(&swarm, "a"), ["good-a.txt"]);
    assert_eq!(swarm.read("a", "README.md"), "edited for good");
    assert_no_attention(&swarm);
}

#[test]
fn the_item_stays_until_the_last_role_is_rid_of_the_work() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.ctl("task cancel bad").ok();
    swarm.git("a", "revert --no-edit HEAD");
    swarm.run_steps(swarm.item("leftover").steps());
    assert!(!swarm.has("a", "bad-a.txt") && !swarm.has("b", "bad-a.txt"));
    assert_no_attention(&swarm);
}

/// `a` makes the very change that it made for `bad` once more, for a task that lands.
#[track_caller]
fn assert_the_same_work_lands_again(swarm: &Swarm) {
    swarm.start("a", "again");
    swarm.commit("a", "bad-a.txt", "bad").ok();
    finish_from(swarm, &["a", "b", "c"], "again");
    swarm.ctl("land again").ok();
    assert_eq!(swarm.read(OP, "bad-a.txt"), "bad");
}

#[test]
fn work_that_was_undone_on_several_branches_can_be_done_again() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.next("b").ok();
    swarm.commit("b", "bad-a.txt", "b's first version").ok();
    swarm.commit("b", "bad-a.txt", "b's second version").ok();
    swarm.pass("b", "c", "bad");
    swarm.commit("c", "bad-a.txt", "c's version").ok();
    cancel_and_clear_up(&swarm);
    assert_the_same_work_lands_again(&swarm);
}

#[test]
fn work_that_was_reverted_by_hand_on_each_branch_can_be_done_again() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.next("b").ok();
    let made = swarm.head("a");
    swarm.ctl("task cancel bad").ok();
    for role in ["a", "b"] {
        swarm.git(role, &format!("revert --no-edit {made}"));
    }
    swarm.remove_leftovers();
    assert_the_same_work_lands_again(&swarm);
}

#[test]
fn work_that_was_left_out_of_a_landing_can_be_done_again() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    hand_on(&swarm, "good");
    swarm.ctl("task cancel bad").ok();
    swarm.next("b").ok();
    finish_from(&swarm, &["b", "c"], "good");
    swarm.land_as_offered(&swarm.ctl("land good").exits(2));
    swarm.remove_leftovers();
    assert_the_same_work_lands_again(&swarm);
}

#[test]
fn a_common_revert_that_cannot_be_signed_is_named_and_stops_no_cancel() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.sh(OP, "git config commit.gpgSign true && git config gpg.program false").ok();
    swarm.ctl("task cancel bad").ok().prints("is unsigned").prints("failed to sign");
    assert_eq!(swarm.git(OP, "for-each-ref --format='%(authorname)' refs/swarmforge/reverts/"), "swarm-handoff");
}

#[test]
fn a_commit_that_is_made_before_the_worker_hears_of_the_cancel_is_left_over_too() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.ctl("task cancel bad").ok();
    swarm.commit("a", "bad-late.txt", "late").ok();
    finish(&swarm, "good");
    swarm.ctl("land good").exits(2).warns("bad-late.txt");
    swarm.remove_leftovers();
    assert_eq!(work_in(&swarm, "a"), ["good-a.txt", "good-b.txt", "good-c.txt"]);
}

#[test]
fn a_commit_for_a_batch_is_named_and_not_undone_while_another_of_its_tasks_goes_on() {
    let swarm = Swarm::with(&["a", "b batch", "c"], "");
    hand_on(&swarm, "bad");
    hand_on(&swarm, "good");
    swarm.next("b").ok().prints("COUNT: 2");
    swarm.commit("b", "good-fix.txt", "for good").ok();
    let shared = swarm.head("b");
    let cancelled = swarm.ctl("task cancel bad").ok().prints(&format!("other tasks as well: {}", &shared[..10]));
    swarm.run_steps(&cancelled.steps());
    assert_eq!(work_in(&swarm, "b"), ["good-a.txt", "good-fix.txt"]);
}

#[test]
fn a_revert_that_was_run_during_the_next_task_is_not_undone_with_that_task() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    let steps = swarm.ctl("task cancel bad").ok().steps();
    swarm.start("a", "worse");
    swarm.run_steps(&steps);
    swarm.commit("a", "worse-a.txt", "worse").ok();
    swarm.run_steps(&swarm.ctl("task cancel worse").ok().steps());
    assert_eq!(work_in(&swarm, "a"), Vec::<String>::new());
    assert_no_attention(&swarm);
}

#[test]
fn edits_that_the_next_task_has_built_on_stay_in_attention() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.write("a", "README.md", "bad");
    swarm.ctl("task cancel bad").ok();
    swarm.start("a", "good").prints("Keep its uncommitted edits out of your next commits.");
    swarm.write("a", "README.md", "bad and good");
    let item = swarm.item("leftover");
    assert!(item.summary.contains("README.md are mixed with the present work of a"), "{item:#?}");
    swarm.run_steps(item.steps());
    assert_eq!(swarm.read("a", "README.md"), "bad and good");
}

#[test]
fn a_revert_that_conflicts_is_carried_on_and_its_resolution_is_kept() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.start("a", "good");
    swarm.commit("a", "bad-a.txt", "bad and good").ok();
    swarm.send("a", "b", "good").ok();
    let cancelled = swarm.ctl("task cancel bad").ok().prints("Later work overlaps it in bad-a.txt");
    swarm.sh(OP, &cancelled.steps()[0]).exits(1);
    swarm.sh("a", "printf good > bad-a.txt && git add bad-a.txt").ok();
    swarm.run_steps(swarm.item("leftover").steps());
    assert_no_attention(&swarm);
    assert_eq!(swarm.git("a", "show HEAD:bad-a.txt"), "good");
}

#[test]
fn dismissing_the_item_changes_no_worktree() {
    let swarm = Swarm::abc("");
    hand_on(&swarm, "bad");
    swarm.ctl("task cancel bad").ok();
    let head = swarm.head("a");
    swarm.sh(OP, swarm.item("leftover").commands.last().unwrap()).ok();
    assert_no_attention(&swarm);
    assert_eq!(swarm.head("a"), head);
    assert_eq!(work_in(&swarm, "a"), ["bad-a.txt"]);
}

#[test]
fn a_task_that_nobody_worked_on_leaves_nothing() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    assert!(swarm.ctl("task cancel bad").ok().steps().is_empty());
    assert_no_attention(&swarm);
}
