//! The operator's commands: reading, deciding, cancelling and landing.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::fixture::{OP, Ran, Swarm};

/// The ref after the last `saved as`, which must hold these files' contents.
#[track_caller]
fn saved(swarm: &Swarm, ran: &Ran, files: &[(&str, &str)]) {
    let name = ran.out.split("saved as ").find(|rest| rest.starts_with("refs/swarmforge/checkpoints")).expect(&ran.out);
    for (path, contents) in files {
        assert_eq!(swarm.git(OP, &format!("show {}:{path}", name.split_whitespace().next().unwrap())), *contents);
    }
}

const ALL_KINDS: [(&str, &str); 3] = [("committed", "1"), ("README.md", "2"), ("untracked", "3")];

fn work_of_every_kind(swarm: &Swarm, who: &str) {
    swarm.commit(who, "committed", "1").ok();
    swarm.write(who, "README.md", "2");
    swarm.write(who, "untracked", "3");
}

#[test]
fn status_has_the_promised_json_and_progress_from_the_worktree() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.ctl("task new later").ok();
    assert_eq!(swarm.role("a")["progress"]["edits"], serde_json::json!([]), "a task's own text is no progress");
    work_of_every_kind(&swarm, "a");
    let (status, role) = (swarm.status(), swarm.role("a"));
    assert_eq!((&status["daemon"]["running"], &status["attention"]), (&false.into(), &serde_json::json!([])));
    assert_eq!(
        serde_json::json!([role["state"], role["task"], role["queued"]]),
        serde_json::json!(["working", "t", 1])
    );
    assert_eq!(
        serde_json::json!([swarm.role("b")["state"], swarm.role("b")["task"]]),
        serde_json::json!(["idle", null])
    );
    swarm.ctl("status").ok().prints("1 commit, 2 edits");
}

#[test]
fn reading_changes_nothing() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    work_of_every_kind(&swarm, "a");
    swarm.note("b", "c", "undelivered").ok();
    let everything = || swarm.sh(OP, "find . -type f | sort | xargs cksum").out;
    let before = everything();
    for command in [
        "status",
        "attention",
        "queue",
        "queue a",
        "log",
        "log --task t",
        "task list",
        "anchor list",
        "checkpoint list",
        "context",
        "doctor",
    ] {
        swarm.ctl(command).ok();
        swarm
            .ctl(&format!("{command} --json"))
            .ok()
            .out
            .lines()
            .take(1)
            .for_each(|line| assert!(line.starts_with(['{', '[']), "{command}"));
    }
    assert_eq!(everything(), before);
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn status_polled_throughout_200_commits_makes_none_of_them_fail() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    let is_done = AtomicBool::new(false);
    let polls = std::thread::scope(|scope| {
        let poller = scope.spawn(|| {
            std::iter::repeat_with(|| swarm.status()).take_while(|_| !is_done.load(Ordering::Relaxed)).count()
        });
        let commits = swarm.sh(
            "a",
            "for n in $(seq 200); do echo $n >> README.md; touch src/lib.rs; git commit -qam $n || exit; done",
        );
        is_done.store(true, Ordering::Relaxed);
        commits.ok();
        poller.join().unwrap()
    });
    assert!(polls > 0 && swarm.git("a", "rev-list --count main..HEAD") == "200");
}

#[test]
fn queue_show_and_log_follow_a_task() {
    let swarm = Swarm::abc("approve = ['a']\nrole.a.writes = ['src/']");
    swarm.start("a", "t");
    swarm.follow("a", &swarm.commit("a", "README.md", "no").blocked("writes"));
    swarm.commit("a", "src/lib.rs", "one\n2\nthree\n").ok();
    swarm.send("a", "b", "t").ok();
    let held = &swarm.ctl("queue a --json").ok().json()[0];
    assert_eq!(held["state"], "held");
    for id in [&held["id"], &held["message_id"]] {
        swarm.ctl(&format!("show {id}")).ok().prints("\nTask\nDo t\n").prints("\n-two\n+2\n");
    }
    swarm.note("b", "c", "another message").ok();
    swarm.ctl("show 50_").exits(1).warns("more than one").warns("Next:");
    swarm.ctl(&format!("approve {}", held["id"])).ok();
    swarm.next("b").ok();
    swarm.ctl("queue b").ok().prints("claimed");
    swarm.ctl("queue bb").exits(1).warns("nearest: 'b'");
    let log = swarm
        .ctl("log --task T")
        .ok()
        .prints("a: blocked [writes]")
        .prints(&format!("a: sent {}", &swarm.head("a")[..10]));
    assert!(
        log.out.contains("ROLE  QUEUED  WORKING  WAITING\na     ")
            && !log.out.lines().rev().nth(1).unwrap().ends_with('-'),
        "{log:?}"
    );
    assert!(swarm.ctl("log --role b --json").ok().out.lines().all(|line| line.contains(r#""role":"b""#)));
    swarm.ctl("log --task tt").exits(1).warns("nearest: 't'");
}

#[test]
fn retry_makes_a_held_task_current_again_and_moves_no_branch() {
    let swarm = Swarm::with(&["a batch", "b"], "approve = ['a']");
    swarm.start("a", "t");
    swarm.commit("a", "first", "x").ok();
    swarm.send("a", "b", "t").ok();
    work_of_every_kind(&swarm, "a");
    let before = swarm.sh("a", "git rev-parse HEAD; git status --porcelain").out;
    swarm.ctl(&format!("retry {} --comment 'Too vague.\nSay when.'", swarm.waiting("approval"))).ok();
    assert_eq!(swarm.sh("a", "git rev-parse HEAD; git status --porcelain").out, before);
    let ready = swarm.next("a").ok().prints("BATCH: ").prints("ATTEMPT: 2\n").prints("\nDo t\n");
    assert!(ready.out.starts_with("FEEDBACK: Too vague.\n  Say when.\n"));
    swarm.commit("a", "second", "x").ok();
    swarm.send("a", "b", "t").ok().prints("HELD approval");
    assert!(swarm.only(OP, "pending_approval").contains("first,second"), "the artifacts span all attempts");
}

#[test]
fn cancel_and_skip_save_work_of_every_kind() {
    for command in ["task cancel t", "skip 50_"] {
        let swarm = Swarm::abc("");
        swarm.start("a", "t");
        swarm.pass("a", "b", "t");
        work_of_every_kind(&swarm, "b");
        saved(&swarm, &swarm.ctl(command).ok(), &ALL_KINDS);
        assert!(ALL_KINDS.iter().all(|(path, contents)| swarm.read("b", path) == *contents));
        swarm.send("b", "c", "t").exits(2).warns("CANCELLED");
        swarm.done("b").ok().prints("ALREADY_COMPLETED");
        swarm.next("b").ok().prints("CANCELLED: t");
        assert_eq!(swarm.next("b").out, "NO_TASK\n");
    }
}

#[test]
fn cancel_in_mid_conflict_saves_the_half_done_resolution_and_frees_the_role() {
    let swarm = Swarm::abc("");
    swarm.start("a", "t");
    swarm.commit("a", "src/lib.rs", "a").ok();
    swarm.commit("b", "src/lib.rs", "b").ok();
    swarm.send("a", "b", "t").ok();
    swarm.next("b").exits(1);
    swarm.write("b", "src/lib.rs", "half");
    saved(&swarm, &swarm.ctl("task cancel t").ok(), &[("src/lib.rs", "half")]);
    assert_eq!(swarm.git("b", "status --porcelain"), "");
}

#[test]
fn cancel_takes_a_held_handoffs_commits_off_the_branch_only_when_that_is_safe() {
    let push = "git init -q --bare $HOME/r && git remote add origin $HOME/r && git push -q origin HEAD";
    for (since, rewinds) in [
        ("echo x > untracked", true),
        ("echo x > README.md", false),
        ("git commit -q --allow-empty -m Later", false),
        (push, false),
    ] {
        let swarm = Swarm::abc("approve = ['a']");
        swarm.start("a", "t");
        let base = swarm.head("a");
        swarm.commit("a", "spec", "1").ok();
        swarm.commit("a", "spec", "2").ok();
        swarm.send("a", "b", "t").ok();
        swarm.sh("a", since).ok();
        let (head, cancelled) = (swarm.head("a"), swarm.ctl("task cancel T").ok());
        saved(&swarm, &cancelled, &[("spec", "2")]);
        assert_eq!(swarm.head("a"), if rewinds { base } else { head }, "{since}");
        if !rewinds {
            swarm.run_steps(&cancelled.steps());
        }
        assert!(!swarm.has("a", "spec") && swarm.has("a", "untracked") == rewinds, "{since}");
        assert!(swarm.attention().is_empty(), "{since}");
        swarm.next("a").ok().prints("CANCELLED: t").prints("\nNO_TASK\n");
        assert_eq!(swarm.next("a").out, "NO_TASK\n");
        swarm.commit("a", "x", "x").ok();
        swarm.send("a", "b", "t").exits(2).warns("was cancelled");
        swarm.start("a", "t");
    }
}

#[test]
fn cancelling_one_task_of_several_lets_the_others_travel_on() {
    let swarm = Swarm::with(&["a batch", "b", "c"], "");
    swarm.ctl("task new one").ok();
    swarm.start("a", "two");
    swarm.pass("a", "b", "one");
    swarm.ctl("task cancel one").ok();
    swarm.next("b").ok().prints("CANCELLED: one").prints("TASK_NAME: two\n").lacks("ALSO_TASK");
    swarm.pass("b", "c", "two");
    assert!(swarm.lane("two") == "c" && swarm.attention().is_empty());
}

#[test]
fn land_names_unfinished_work_that_comes_along_and_touches_no_local_change() {
    let swarm = Swarm::with(&["a", "b"], "");
    swarm.ctl("land").ok().prints("Nothing to land");
    swarm.start("a", "slow");
    swarm.pass("a", "b", "slow");
    swarm.ctl("land slow").exits(2).warns("is not finished");
    swarm.send_with("b", "a", "slow", "--status fail --reason no").ok();
    swarm.ctl("task new quick --priority 10").ok();
    swarm.next("a").ok().prints("TASK_NAME: quick");
    swarm.pass("a", "b", "quick");
    swarm.send("b", "a", "quick").ok();

    swarm.write(OP, "quick-a.txt", "the operator's");
    swarm.ctl("land").exits(1).warns("MERGE_BLOCKED").warns("swarmctl land");
    swarm.sh(OP, "mv quick-a.txt mine.txt && git add -A && git commit -qm Mine").ok();
    swarm.ctl("land quick").ok().prints("Landed quick").prints("work on slow, which is unfinished");
    assert_eq!(swarm.git(OP, "log -1 --format=%B"), "Merge task quick into main");
    swarm.ctl("land quick").ok().prints("landed already");
}

#[test]
fn sync_gives_every_role_the_operators_commit() {
    let swarm = Swarm::abc("role.b.writes = []");
    swarm.sneak(OP, "src/lib.rs", "new");
    swarm.ctl("sync nowhere").exits(1).warns("names no commit");
    swarm.ctl("sync").ok();
    for role in ["a", "b", "c"] {
        swarm.next(role).ok().prints("MERGE_ONLY: true");
        swarm.done(role).ok();
        assert_eq!(swarm.read(role, "src/lib.rs"), "new");
    }
}

#[test]
fn a_role_may_not_make_the_operators_decisions() {
    let swarm = Swarm::abc("");
    for command in [
        "approve x",
        "retry x",
        "skip x",
        "answer x y",
        "allow a note --reason x",
        "confirm",
        "land",
        "task cancel x",
        "sync",
        "uninstall",
    ] {
        swarm.sh(OP, &format!("SWARMFORGE_ROLE=a swarmctl {command}")).exits(2).warns("is for the operator");
    }
    swarm.sh(OP, "SWARMFORGE_ROLE=operator swarmctl land").ok();
}

#[test]
fn cancel_says_how_to_undo_the_commits_that_each_role_has_made_for_the_task() {
    let swarm = Swarm::abc("");
    swarm.start("a", "bad");
    swarm.pass("a", "b", "bad");
    swarm.commit("b", "bad-b.txt", "x").ok();
    let cancelled = swarm.ctl("task cancel bad").ok().prints("a keeps 1 commit").prints("b keeps 1 commit");
    swarm.run_steps(&cancelled.steps());
    swarm.start("a", "good");
    for (from, to) in [("a", "b"), ("b", "c"), ("c", "a")] {
        swarm.pass(from, to, "good");
    }
    swarm.ctl("land").ok();
    assert_eq!(swarm.sh(OP, "ls *.txt").out, "good-a.txt\ngood-b.txt\ngood-c.txt\n");
}

#[test]
fn cancel_leaves_commits_that_serve_several_tasks_and_says_so() {
    let swarm = Swarm::with(&["a batch", "b"], "approve = ['a']");
    swarm.sh(OP, "swarmctl task new bad && swarmctl task new good").ok();
    swarm.next("a").ok().prints("COUNT: 2");
    swarm.commit("a", "both", "x").ok();
    swarm.send("a", "b", "bad").ok();
    swarm.ctl("task cancel bad").ok().prints("a keeps 1 commit").prints("may be for other tasks");
    assert!(swarm.has("a", "both"));
}

#[test]
fn a_decision_on_a_question_points_to_answer() {
    let swarm = Swarm::abc("");
    let id = swarm.sh("a", "echo Why > tmp/q && pack_dashboard_request clarify tmp/q").ok().out;
    swarm.ctl(&format!("skip {id}")).exits(1).warns(&format!("swarmctl answer {}", id.trim()));
}
