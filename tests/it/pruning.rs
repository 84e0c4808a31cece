//! Nothing grows without bound: the cap on a check's log, and `prune`.

use std::fs;

use crate::fixture::{OP, Swarm};

const A_MONTH: u32 = 30 * 24;

impl Swarm {
    /// The refs under this folder of `refs/swarmforge/`, in one text.
    fn kept(&self, folder: &str) -> String {
        self.git(OP, &format!("for-each-ref '--format=%(refname)' refs/swarmforge/{folder}"))
    }

    fn check_logs(&self) -> usize {
        self.sh(OP, "find .swarmforge/checks -type f").ok().out.lines().count()
    }

    fn collect_garbage(&self) {
        self.sh(OP, "git reflog expire --all --expire=now && git gc -q --prune=now").ok();
    }
}

#[test]
fn a_long_log_keeps_its_start_and_its_end() {
    // It tells how much of the disk its own log takes, once that has had time to be cut.
    let check =
        "echo first; yes | head -c 60000000; sleep 2; du -k ../../.swarmforge/checks/a/* > ~/size; echo last; exit 1";
    let swarm = Swarm::abc(&format!("[[check]]\nname = 'loud'\nrun = '{check}'\n"));
    assert!(swarm.sh("a", "swarmctl verify").all().contains("| last"));

    let log = swarm.sh(OP, "cat .swarmforge/checks/a/*").ok().out;
    assert!(log.starts_with("first\ny\n") && log.ends_with("y\nlast\n") && !log.contains('\0'));
    assert_eq!(log.replace("\n[51,611,403 bytes of output are left out here]\n", "").len(), 8 << 20);
    if cfg!(target_os = "linux") {
        let size = fs::read_to_string(swarm.home().join("size")).unwrap();
        assert!(size.split('\t').next().unwrap().parse::<u32>().unwrap() < 12_000, "{size}");
    }
}

#[test]
fn it_shows_first_and_then_removes_what_is_old_and_has_landed() {
    let swarm = Swarm::with_queue("");
    swarm.finish("old", "old.txt", "old");
    swarm.ctl("land").ok();
    swarm.ctl("checkpoint create a").ok();
    swarm.ctl("prune --yes").ok().prints("Nothing to remove that is older than 14d.");
    swarm.let_hours_pass(A_MONTH);

    let before = swarm.kept("");
    let shown = swarm.ctl("prune").ok().prints("Would remove 1 log and 2 refs").prints("(old has landed)");
    assert_eq!((swarm.kept(""), swarm.check_logs()), (before, 1));
    swarm.ctl("prune --older-than 60d").ok().prints("Nothing to remove");
    assert_eq!(swarm.ctl("prune --json").ok().json()["removed"], false);

    swarm.sh(OP, &shown.command_after("Next: ")).ok().prints("Removed 1 log and 2 refs");
    assert_eq!((swarm.kept("tasks"), swarm.kept("checkpoints"), swarm.check_logs()), (String::new(), String::new(), 0));
    assert_eq!(swarm.events("pruned")[0]["detail"], "1 log and 2 refs");
    swarm.ctl("prune --yes").ok().prints("Nothing to remove");
    swarm.ctl("doctor").ok();
}

#[test]
fn work_that_has_not_landed_goes_only_when_asked_for_and_an_open_tasks_never() {
    let swarm = Swarm::with_queue("");
    swarm.finish("cancelled", "cancelled.txt", "x");
    swarm.ctl("task cancel cancelled").ok();
    swarm.finish("bad", "bad", "x");
    swarm.ctl("land").exits(1);
    swarm.claims("a", "bad");
    swarm.sh("a", "git mv bad good && git commit -qm Mend").ok();
    swarm.pass_through("bad");
    swarm.write("a", "README.md", "The next claim saves this in a checkpoint.");
    swarm.finish("waiting", "waiting.txt", "x");
    swarm.let_hours_pass(A_MONTH);
    let (before, logs) = (swarm.kept(""), swarm.check_logs());
    assert!(logs > 1 && before.contains("/checkpoints/a/"), "{before}");

    swarm.ctl("prune --yes").ok().prints("Kept, since this work has not landed").prints("(cancelled was cancelled)");
    // Only the log of the check on the trunk alone is no open task's.
    assert_eq!((swarm.kept(""), swarm.check_logs()), (before, logs - 1));

    swarm.ctl("prune --unlanded --yes").ok().prints("(cancelled was cancelled)").lacks("Kept");
    assert_eq!(swarm.kept("checkpoints"), "");
    let tasks = swarm.kept("tasks");
    assert!(tasks.contains("-bad-") && tasks.contains("-waiting-") && !tasks.contains("-cancelled-"), "{tasks}");
    swarm.collect_garbage();
    swarm.ctl("land").ok().prints("Landed waiting").prints("Landed bad");
}

#[test]
fn a_checkpoint_counts_as_landed_only_if_what_was_staged_has_landed_too() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "t");
    swarm.write("a", "t.txt", "final");
    let same = swarm.ctl("checkpoint create a").ok().saved_ref();
    swarm.write("a", "t.txt", "staged");
    swarm.git("a", "add t.txt");
    swarm.write("a", "t.txt", "final");
    let staged = swarm.ctl("checkpoint create a").ok().saved_ref();
    swarm.commit("a", "t.txt", "final").ok();
    swarm.pass_through("t");
    swarm.ctl("land").ok();
    swarm.let_hours_pass(A_MONTH);
    swarm.ctl("prune --yes").ok().prints(&same);
    assert_eq!(swarm.kept("checkpoints"), staged);
}

#[test]
fn saved_work_that_undoes_a_part_of_a_landed_task_has_not_landed() {
    let swarm = Swarm::with_queue("");
    swarm.finish("t", "debug.txt", "x");
    swarm.ctl("land").ok();
    swarm.sh("a", "git rm -q debug.txt && git commit -qm Tidy").ok();
    let saved = swarm.start("a", "next").saved_ref();
    swarm.ctl("prune --older-than 0s --yes").ok().prints("(t has landed)");
    assert_eq!(swarm.kept("checkpoints"), saved);
}

#[test]
fn an_open_tasks_checkpoints_and_the_logs_that_attention_names_stay() {
    let swarm = Swarm::with_queue("");
    swarm.finish("waiting", "waiting.txt", "x");
    swarm.commit(OP, "bad", "The trunk is red.").ok();
    swarm.ctl("land").exits(1);
    swarm.start("a", "open");
    swarm.write("a", "open.txt", "x");
    swarm.ctl("checkpoint create a").ok();
    assert_eq!((swarm.item("red_trunk").summary.contains(".log"), swarm.check_logs()), (true, 2));
    swarm.ctl("prune --older-than 0s --unlanded --yes").ok().prints("Nothing to remove");
}

#[test]
fn a_pruned_task_that_leaves_the_trunk_is_given_to_no_worker() {
    let swarm = Swarm::with_queue("");
    swarm.finish("gone", "gone.txt", "x");
    swarm.ctl("land").ok();
    swarm.finish("later", "later.txt", "x");
    swarm.ctl("prune --older-than 0s --yes").ok();
    swarm.collect_garbage();
    swarm.git(OP, "reset -q --hard HEAD~");
    swarm.ctl("land gone").exits(2).warns("have been pruned");
    let refusal = swarm.ctl("task reopen gone --comment Again").exits(2);
    swarm.sh(OP, &refusal.command_after("Next: ")).ok().lacks("refs/swarmforge/tasks/");
}

#[test]
fn git_decides_what_has_landed_and_a_subtask_lands_with_its_parent() {
    let swarm = Swarm::with_queue("");
    swarm.finish("dropped", "dropped.txt", "x");
    swarm.ctl("land").ok();
    swarm.git(OP, "reset -q --hard HEAD~");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["part"]);
    swarm.hand_on("a").ok();
    swarm.works("b", "part", "part.txt");
    swarm.deliver();
    assert_eq!(swarm.state("part"), "landed");
    swarm.let_hours_pass(A_MONTH);
    let before = swarm.kept("tasks");
    swarm.ctl("prune --unlanded --yes").ok();
    assert!(before.contains("-dropped-") && before.contains("-part-") && swarm.kept("tasks") == before, "{before}");
}

#[test]
fn a_pruned_tasks_diff_is_what_it_landed_whatever_has_undone_it() {
    let swarm = Swarm::with_queue("");
    swarm.finish("old", "old.txt", "old\n");
    swarm.ctl("land").ok();
    swarm.finish("later", "later.txt", "x");
    swarm.ctl("prune --older-than 0s --yes").ok().prints("(old has landed)");
    swarm.collect_garbage();
    swarm.sh(OP, "git revert --no-edit HEAD && touch other.txt && git add -A && git commit --amend --no-edit").ok();
    assert_eq!(swarm.state("old"), "reverted");
    swarm.ctl("task diff old").ok().warns("are pruned").prints("+old").lacks("other.txt");
    swarm.ctl("task cancel old").ok();
    swarm.ctl("task diff old").ok().prints("+old");
}

/// An idle worker's branch keeps the commits of the subtask that it has had last.
#[test]
fn a_pruned_subtask_points_to_the_diff_of_its_whole() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["kept", "gone"]);
    swarm.hand_on("a").ok();
    swarm.works("b", "kept", "kept.txt");
    swarm.git(OP, &format!("branch keeps-it {}", swarm.head("b")));
    swarm.works("b", "gone", "gone.txt");
    swarm.deliver();
    swarm.claims("b", "whole");
    swarm.hand_on("b").ok();
    swarm.ctl("land").ok().prints("Landed whole");
    swarm.finish("later", "later.txt", "x");
    swarm.ctl("prune --older-than 0s --yes").ok().prints("(whole has landed)");
    swarm.collect_garbage();
    for part in ["kept", "gone"] {
        swarm.ctl(&format!("task show {part}")).ok();
        let told = swarm.ctl(&format!("task diff {part}")).ok().all();
        let advice = told.split_once("is a part of: ").unwrap().1.trim();
        swarm.sh(OP, advice).ok().prints(&format!("+{part} by b"));
    }
}

#[test]
fn a_task_that_is_cancelled_before_its_first_handoff_has_no_work_to_keep() {
    let swarm = Swarm::with_queue("");
    swarm.finish("sent", "sent.txt", "x");
    swarm.ctl("task cancel sent").ok().prints("What was handed on for it is kept");
    swarm.start("a", "unsent");
    swarm.ctl("task show unsent").ok().prints("route: a > b");
    swarm.ctl("task cancel unsent").ok().lacks("handed on");
    swarm.ctl("task show unsent").ok().lacks("route:");
    swarm.ctl("prune --older-than 0s --yes").ok();
    let kept = swarm.kept("tasks");
    assert!(kept.contains("-sent-") && !kept.contains("-unsent-"), "{kept}");
}

#[test]
fn a_tasks_report_says_that_a_log_is_gone() {
    let swarm = Swarm::with_queue("");
    swarm.finish("old", "bad", "x");
    swarm.ctl("land").exits(1);
    swarm.ctl("task cancel old").ok();
    swarm.ctl("task show old").ok().prints("full log: ").lacks("has been removed");
    swarm.ctl("prune --older-than 0s --yes").ok();
    swarm.ctl("task show old").ok().prints("That log has been removed.");
}

#[test]
fn a_pruned_task_is_still_shown_and_can_be_reverted() {
    let swarm = Swarm::with_queue("");
    swarm.finish("old", "old.txt", "old\n");
    let tip = swarm.card("old")["commit"].as_str().unwrap().to_owned();
    swarm.ctl("land").ok();
    swarm.finish("later", "later.txt", "x");
    swarm.ctl("prune --older-than 0s --yes").ok().prints("(old has landed)");
    swarm.collect_garbage();
    swarm.sh(OP, &format!("git cat-file -e {tip}")).exits(1);

    assert_eq!(swarm.state("old"), "landed");
    swarm.ctl("task show old").ok().prints("title: Change old.txt");
    swarm.ctl("task diff old").ok().prints("+old");
    swarm.ctl("land").ok().prints("Landed later");
    swarm.ctl("task revert old").ok();
    swarm.ctl("task diff old").ok().prints("+old").lacks("later.txt");
    let refusal = swarm.ctl("task reopen old --comment Again").exits(2).warns("have been pruned");
    swarm.sh(OP, &format!("git revert --no-edit {}", refusal.err.split_whitespace().last().unwrap())).ok();
    assert_eq!((swarm.state("old"), swarm.read(OP, "old.txt")), ("landed".into(), "old\n".into()));
    swarm.ctl("doctor").ok();
}

#[test]
fn what_has_landed_is_still_known_after_a_rebase_of_the_trunk() {
    let swarm = Swarm::with_queue("");
    swarm.git(OP, "branch upstream");
    for task in ["first", "second"] {
        swarm.finish(task, task, "x");
        swarm.ctl("land").ok();
    }
    swarm.finish("merged", "merged", "x");
    swarm.sh(OP, "git merge -q swarm/merged && swarmctl land").ok();
    swarm.ctl("prune --older-than 0s --unlanded").ok().lacks("merged");
    swarm.sh(OP, "git switch -q upstream && git commit -q --allow-empty -m Theirs && git rebase -q upstream main").ok();
    // So that no worker's branch keeps the old trunk.
    swarm.finish("last", "last", "x");
    let base = swarm.git(OP, "rev-parse 'main@{1}~2'");
    swarm.ctl("prune --older-than 0s --unlanded --yes").ok().prints("(second has landed)").lacks("merged");
    assert_eq!(swarm.state("merged"), "landed");
    swarm
        .sh(
            OP,
            "git for-each-ref '--format=delete %(refname)' 'refs/swarmforge/tasks/*-merged-*' | git update-ref --stdin",
        )
        .ok();
    swarm
        .sh(OP, "rm -f .git/ORIG_HEAD .git/worktrees/*/ORIG_HEAD && git worktree remove --force .worktrees/.landing")
        .ok();
    swarm.collect_garbage();
    swarm.sh(OP, &format!("git cat-file -e {base}")).exits(1);

    assert_eq!([swarm.state("first"), swarm.state("second")], ["landed"; 2]);
    swarm.ctl("task diff second").ok().prints("+x");
    swarm.ctl("task revert second").ok();
}

#[test]
fn with_role_branches_a_finished_tasks_ref_stays_until_it_has_landed() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.start("a", "t");
    swarm.pass("a", "b", "t");
    swarm.pass("b", "a", "t");
    swarm.let_hours_pass(A_MONTH);
    swarm.ctl("prune --unlanded --yes").ok().prints("Nothing to remove");
    swarm.ctl("land").ok();
    swarm.ctl("prune --yes").ok().prints("refs/swarmforge/finished/t/");
    assert_eq!(swarm.kept("finished"), "");
}

#[test]
fn it_is_the_operators_and_names_a_bad_age() {
    let swarm = Swarm::abc("");
    swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl prune --yes").exits(2).warns("operator");
    swarm.ctl("prune --older-than soon").exits(2).warns("such as 30m, 12h or 7d");
}
