//! What the landing queue makes of tasks that pass, fail and conflict.

use crate::fixture::{OP, Swarm};

#[test]
fn a_landing_commit_has_the_title_the_commits_and_the_trailers() {
    let swarm = Swarm::with_queue("approve = ['a']\n");
    let start = swarm.head(OP);
    let through = |task: &str, new: &str, send: &str| {
        swarm.ctl(&format!("task new {task} --approved {new}")).ok();
        swarm.claims("a", task);
        swarm.commit("a", &format!("{task}.spec"), "x").ok();
        swarm.hand_on("a").ok();
        swarm.claims("b", task);
        if task != "spec" {
            swarm.commit("b", &format!("{task}.rs"), "x").ok();
        }
        swarm.sh("b", &format!("swarm_handoff --next {send}")).ok();
    };
    through("new", "--title '#1 From new'", "");
    through("sent", "--title Early", "--title 'From the send'");
    through("set", "", "");
    through("spec", "", "");
    through("plain", "", "");
    swarm.ctl("task set set --title 'From set'").ok();
    swarm.ctl("task set set --title ' '").exits(2);
    let tip = swarm.git(OP, "rev-parse swarm/plain");
    swarm.waiting("to_land");
    swarm.ctl("land").ok();

    let subjects = ["#1 From new", "From the send", "From set", "Change spec.spec", "Change plain.rs"];
    assert_eq!(swarm.subjects(&format!("{start}..")), subjects);
    let id = swarm.card("plain")["id"].as_str().unwrap().to_owned();
    let message =
        format!("Change plain.rs\n\n- a: Change plain.spec\n- b: Change plain.rs\n\nTask: plain\nTask-Id: {id}");
    assert_eq!(swarm.git(OP, "log -1 --format=%B"), message);
    assert!(
        swarm.git(OP, "for-each-ref refs/swarmforge").contains(&tip)
            && swarm.git(OP, "branch --list 'swarm/*'").is_empty()
    );
    assert_eq!((swarm.state("plain").as_str(), swarm.attention().len()), ("landed", 0));
    swarm.ctl("land plain").ok().prints("plain has landed already");
    swarm.ctl("land").ok().prints("Nothing to land");
}

#[test]
fn tasks_go_by_priority_in_batches_and_only_the_named_ones() {
    let swarm = Swarm::with_queue("[land]\nbatch = 2\n");
    let start = swarm.head(OP);
    for task in ["one", "two", "three", "four", "five"] {
        swarm.finish(task, task, "x");
    }
    swarm.ctl("task set four --priority 10").ok();
    swarm.ctl("land five one four two").ok();
    assert_eq!(swarm.subjects(&format!("{start}..")), ["Change four", "Change one", "Change two", "Change five"]);
    assert_eq!((swarm.check_runs().len(), swarm.state("three").as_str()), (2, "finished"));
}

#[test]
fn a_red_batch_is_halved_and_only_the_culprit_goes_back() {
    let swarm = Swarm::with_queue("[land]\nfixer = 'b'\n");
    for task in ["one", "two", "bad", "three"] {
        swarm.finish(task, task, "x");
    }
    swarm.ctl("land").exits(1).prints("bad goes back to b").warns("not landed: bad\n");
    assert_eq!(["one", "two", "bad", "three"].map(|task| swarm.state(task)), ["landed", "landed", "queued", "landed"]);
    // All four, the first two, the last two, and each of those alone. The trunk is known to pass.
    assert_eq!(swarm.check_runs().len(), 5);
    swarm
        .claims("b", "bad")
        .prints("PAYLOAD:\nREASON: it fails on top of main")
        .prints("| bad is here")
        .prints("ATTEMPT: 2");
    assert!(swarm.has("b", "three"), "the claim has merged the trunk");
}

#[test]
fn a_task_that_clashes_only_with_its_batch_waits_for_the_next_candidate() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "bad");
    swarm.write("a", "bad", "x");
    swarm.commit("a", "src/lib.rs", "first\n").ok();
    swarm.pass_through("bad");
    swarm.finish("good", "src/lib.rs", "second\n");
    swarm.start("a", "twin");
    swarm.sh("a", "echo second > src/lib.rs && git commit -qam 'The same again'").ok();
    swarm.pass_through("twin");
    swarm.ctl("land").exits(1).prints("Landed twin without a commit").warns("not landed: bad\n");
    assert_eq!((swarm.read(OP, "src/lib.rs").as_str(), swarm.state("twin").as_str()), ("second\n", "landed"));
}

#[test]
fn a_task_that_changed_nothing_lands_without_a_commit_or_a_check() {
    let swarm = Swarm::with_queue("");
    let start = swarm.head(OP);
    swarm.start("a", "idle");
    swarm.pass_through("idle");
    swarm.start("a", "undone");
    swarm.commit("a", "work", "x").ok();
    swarm.git("a", "revert --no-edit HEAD");
    swarm.pass_through("undone");
    swarm.ctl("land").ok().prints("Landed idle without a commit").prints("Landed undone without a commit");
    assert_eq!((swarm.head(OP), swarm.check_runs().len()), (start, 0));
    assert!(swarm.state("undone") == "landed" && swarm.git(OP, "branch --list 'swarm/*'").is_empty());
}

#[test]
fn a_third_failure_goes_to_attention_and_rework_is_no_loop() {
    let swarm = Swarm::with_queue("");
    swarm.finish("bad", "bad", "x");
    for _ in 0..2 {
        swarm.ctl("land").exits(1).prints("bad goes back to a");
        swarm.claims("a", "bad");
        swarm.pass_through("bad");
    }
    swarm.ctl("land").exits(1).prints("bad waits for you: it has failed to land 3 times");
    swarm.waiting("landing_failed");
    assert_eq!((swarm.state("bad").as_str(), swarm.next("a").out.as_str()), ("failed", "NO_TASK\n"));

    swarm.sh(OP, swarm.attention()[0]["commands"][0].as_str().unwrap()).ok();
    swarm.claims("a", "bad");
    swarm.git("a", "mv bad good");
    swarm.git("a", "commit -qm Mend");
    swarm.pass_through("bad");
    swarm.ctl("land").ok();
}

#[test]
fn a_red_trunk_blames_no_task_and_the_one_that_mends_it_lands_first() {
    let swarm = Swarm::with_queue("[land]\nbatch = 1\n");
    swarm.commit(OP, "bad", "x").ok();
    swarm.finish("one", "one", "x");
    swarm.ctl("land").exits(1).warns("fails by itself").warns("bad is here").lacks("goes back");
    swarm.waiting("red_trunk");
    assert_eq!(swarm.state("one"), "finished");

    swarm.start("a", "mend");
    swarm.sh("a", "git rm -q bad && git commit -qm Mend").ok();
    swarm.pass_through("mend");
    swarm.ctl("land").ok();
    assert_eq!((swarm.subjects("-2"), swarm.attention().len()), (vec!["Mend".into(), "Change one".into()], 0));
}

#[test]
fn a_dry_run_says_what_would_happen_and_changes_nothing() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "src/lib.rs", "first\n");
    swarm.finish("two", "src/lib.rs", "second\n");
    let everything = || swarm.sh(OP, "git for-each-ref; git count-objects; cat .swarmforge/journal.jsonl").out;
    let before = everything();
    swarm.ctl("land --dry-run two").ok().prints("Would land two, changing 1 file: src/lib.rs");
    swarm
        .ctl("land --dry-run")
        .exits(1)
        .prints("Would land one")
        .prints("Would send two back to a: it conflicts in src/lib.rs");
    assert_eq!((everything(), swarm.check_runs().len()), (before, 0));
}

#[test]
fn two_runs_at_once_take_turns() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.during_the_check(
        "swarmctl task list --json > ~/listed; swarmctl land > ~/second 2>&1 &
         until grep -q Waiting ~/second; do sleep 0.05; done",
    );
    swarm.ctl("land").ok().prints("Landed one");
    swarm.ctl("land").ok();
    swarm.sh(OP, "cat ~/listed").ok().prints(r#""state": "landing""#);
    assert_eq!((swarm.check_runs().len(), swarm.events("landed").len()), (1, 1));
}

#[test]
fn a_task_that_is_cancelled_or_reopened_during_the_checks_does_not_land() {
    let swarm = Swarm::with_queue("");
    for task in ["one", "two", "three"] {
        swarm.finish(task, task, "x");
    }
    swarm.during_the_check("swarmctl task cancel one && swarmctl task reopen two --comment Again");
    swarm.ctl("land").exits(1).prints("Building again").warns("not landed: one, two\n");
    assert_eq!(["one", "two", "three"].map(|file| swarm.has(OP, file)), [false, false, true]);
}

#[test]
fn a_card_that_waits_to_land_is_never_archived() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    let later = |n| format!("old-{n}\tdone\t2020-01-01T00:00:00Z\t2999-01-01T00:00:00Z\told-{n}\t0\n");
    let board = ".swarmforge/board/tasks.tsv";
    swarm.write(OP, board, swarm.read(OP, board) + &(0..100).map(later).collect::<String>());
    swarm.start("a", "two");
    swarm.waiting("to_land");
    swarm.ctl("land").ok().prints("Landed one");
    swarm.ctl("task new three").ok();
    assert!(!swarm.read(OP, board).starts_with("one\t"));

    swarm.git(OP, "reset -q --hard HEAD^");
    swarm.ctl("task reopen one --comment Again").ok();
    assert_eq!(swarm.ctl("task list").ok().out.matches("\none ").count(), 1);
}

#[test]
fn a_conflict_that_names_no_file_is_a_conflict_too() {
    let swarm = Swarm::with_queue("");
    swarm.commit(OP, "src/other.rs", "other\n").ok();
    swarm.finish("one", "src/new.rs", "x");
    swarm.sh(OP, "mkdir x y && git mv src/lib.rs x && git mv src/other.rs y && git commit -qm Split").ok();
    swarm.ctl("land").exits(1).prints("it conflicts with main in a folder that was moved");
    swarm.next("a").exits(1).warns("MERGE_CONFLICT");
    swarm.sh("a", "git commit -q --no-edit && git mv src/new.rs x && git commit -qm Move").ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "diff --name-only main^ main"), "x/new.rs");
}
