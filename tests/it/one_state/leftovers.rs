//! What a cancelled task leaves in the worktrees is in Attention, with steps that remove it.

use super::{assert_landed_work, assert_no_attention, finish, hand_on, work_in};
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
