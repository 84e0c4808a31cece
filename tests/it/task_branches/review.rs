//! Reviewing, changing and dropping one task, with both kinds of branches.

use serde_json::json;

use super::TASK_BRANCHES;
use crate::fixture::{OP, Swarm};

fn with_both_kinds(settings: &str, test: impl Fn(&Swarm, bool)) {
    for kind in ["", TASK_BRANCHES] {
        test(&Swarm::with(&["a", "b"], &format!("{kind}{settings}")), !kind.is_empty());
    }
}

/// With role branches, the master has a copy of each finished task's commit to merge, and each role that of a sync.
fn merge_copies(swarm: &Swarm) {
    for role in ["a", "b"] {
        swarm.sh(role, "while ready_for_next | grep -q MERGE_ONLY; do done_with_current || exit; done").ok();
    }
}

#[test]
fn show_has_the_text_the_commits_the_checks_the_overrides_and_the_comments() {
    with_both_kinds("approve = ['a']\n[[check]]\nname = 'tests'\nrun = 'true'\n", |swarm, _| {
        swarm.start("a", "one");
        swarm.commit("a", "spec", "x").ok();
        swarm.hand_on("a").ok();
        swarm.ctl("retry one --comment 'Say more'").ok();
        swarm.claims("a", "one");
        swarm.hand_on("a").ok();
        swarm.ctl("approve one").ok();
        swarm.claims("b", "one");
        swarm.commit("b", "code", "x").ok();
        swarm.write("b", "code", "y");
        swarm.sh("b", "swarm_handoff --to a --status fail --reason 'It cannot work'").ok();
        swarm.claims("a", "one");
        swarm.write("a", "spec", "y");
        swarm.sh("a", "swarm_handoff --next --force 'only a scribble'").ok();

        let shown = swarm
            .ctl("task show ONE")
            .ok()
            .prints("state: held, with a\n")
            .prints("route: a > b\n")
            .prints("Text\nDo one\n");
        let shown = shown.prints("b: tests: pass").prints("a: forced uncommitted: reason: only a scribble");
        let shown = shown.prints("operator: sent it back: Say more").prints("fail: It cannot work");
        assert!(
            swarm.steady(&shown.out).contains("Commits\na\n  SHA Change spec\nb\n  SHA Change code\n"),
            "{}",
            shown.out
        );
        let report = swarm.ctl("task show one --json").ok().json();
        assert_eq!((&report["title"], &report["commits"][1]["role"]), (&json!("Change code"), &json!("b")));
        swarm.ctl("task cancel one").ok();
        swarm.ctl("task show one").ok().prints("state: cancelled").prints("Change code");
        swarm.ctl("task show on").exits(1).warns("Unknown task");
    });
}

#[test]
fn the_diff_is_what_would_land_or_what_has_changed_since_the_review() {
    with_both_kinds("", |swarm, _| {
        swarm.start("a", "one");
        swarm.ctl("task diff one").ok();
        swarm.commit("a", "first", "1\n").ok();
        swarm.pass_through("one");
        merge_copies(swarm);
        swarm.commit(OP, "own", "x").ok();
        swarm.ctl("task diff one").ok().prints("+++ b/first\n@@ -0,0 +1 @@\n+1\n").lacks("own");
        swarm.ctl("task diff one --since-review").ok().warns("has not been sent back").prints("b/first");

        swarm.ctl("task reopen one --comment 'Add a second'").ok().prints("one is back with a");
        swarm.ctl("sync").ok();
        merge_copies(swarm);
        swarm.claims("a", "one").prints("FEEDBACK: Add a second");
        assert!(swarm.has("a", "own") && swarm.state("one") == "working");
        swarm.commit("a", "second", "2\n").ok();
        swarm.pass_through("one");
        swarm.ctl("task diff one --since-review --stat").ok().prints(" second | 1 +\n 1 file changed");

        let promised = swarm.ctl("task diff one").ok().out;
        swarm.ctl("land").ok();
        assert_eq!(promised, swarm.sh(OP, "git diff main@{1} main").out);
        swarm.ctl("task diff one").ok().warns("has landed");
        swarm.ctl("task reopen one --comment More").exits(2).warns("has landed");
    });
}

#[test]
fn with_role_branches_the_diff_and_a_dry_run_name_what_comes_along() {
    let swarm = Swarm::with(&["a", "b"], "");
    for task in ["one", "two"] {
        swarm.finish(task, task, "x");
        merge_copies(&swarm);
    }
    let before = swarm.head(OP);
    swarm.ctl("task diff two --stat").ok().prints(" one ").warns("two brings along work on one, which is finished");
    swarm.ctl("land two --dry-run").ok().prints("two brings along work on one").prints("Would land two");
    swarm.ctl("task cancel one").ok().prints("git -C");
    swarm.ctl("land --dry-run").exits(2).warns("which was cancelled");
    swarm.ctl("task revert two").exits(1).warns("no branch of its own");
    assert_eq!(swarm.head(OP), before);
    swarm.land_as_offered(&swarm.ctl("land").exits(2));
    assert!(swarm.has(OP, "two") && !swarm.has(OP, "one"));
}

#[test]
fn a_finished_task_can_be_cancelled_until_it_lands() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.sh(OP, "git switch -q swarm/one && echo x > by-hand && git add by-hand && git commit -qm Hand && git switch -q main").ok();
    let commits = &swarm.ctl("task show one --json").ok().json()["commits"];
    assert_eq!([&commits[1]["role"], &commits[1]["subject"]], ["operator", "Hand"]);
    let cancel = swarm.ctl("task cancel one").ok().prints("had commits that had not joined");
    assert_eq!(swarm.git(OP, &format!("diff --name-only main {}", cancel.saved_ref())), "by-hand\none");
    swarm.ctl("land").ok();
    assert!(
        !swarm.has(OP, "one") && swarm.git(OP, "branch --list 'swarm/*'").is_empty() && swarm.attention().is_empty()
    );
    swarm.ctl("task cancel two").exits(2).warns("has landed");
    swarm.finish("one", "again", "x");
    assert_eq!(swarm.git(OP, "diff --name-only main swarm/one"), "again");
}

#[test]
fn set_reorders_waiting_mail_and_changes_the_text() {
    with_both_kinds("", |swarm, has_task_branches| {
        for task in ["one", "two", "three"] {
            swarm.ctl(&format!("task new {task} --text 'Old words'")).ok();
        }
        swarm.ctl("task set three --priority 10 --text 'In the outbox'").ok();
        swarm.claims("a", "three").prints("PRIORITY: 10").prints("In the outbox").lacks("Old words");
        swarm.sh(OP, "echo 'In the inbox' | swarmctl task set two --priority 20 --file -").ok();
        swarm.ctl("task set three --text 'Meanwhile'").ok();
        let claim = swarm.claims("a", "three").prints("FEEDBACK: The operator has changed the text");
        assert_eq!(std::fs::read_to_string(claim.value("TASK_FILE").unwrap()).unwrap(), "Meanwhile");
        swarm.hand_on("a").ok();
        swarm.claims("a", "two").prints("In the inbox").lacks("Old words");
        assert!(has_task_branches || swarm.read("a", "tasks/two.md").contains("In the inbox"));
        swarm.hand_on("a").ok();
        swarm.ctl("task set two --priority 00").ok();
        swarm.claims("b", "two");

        swarm.ctl("task set one").exits(2);
        swarm.ctl("task set one --text ' '").exits(2).warns("empty");
        swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl task set one --text mine").exits(2).warns("is for the operator");
        assert!(swarm.attention().is_empty() && swarm.mail("a", "inbox/new").len() == 1);
        swarm.ctl("doctor").ok();
    });
}

#[test]
fn a_tasks_name_serves_wherever_an_id_does_and_an_id_wins() {
    with_both_kinds("approve = ['a']\n", |swarm, _| {
        swarm.start("a", "clarity");
        swarm.write("a", "tmp/question", "Why?");
        swarm.sh("a", "pack_dashboard_request clarify tmp/question").ok();
        swarm.ctl("answer clarity Because").ok();
        swarm.ctl("retry clarity --comment 'Go on'").ok().prints("asked to carry on");
        swarm.claims("a", "clarity").prints("ANSWER: Because");
        swarm.hand_on("a").ok();
        swarm.ctl("show clarity").ok().prints("state: held");
        swarm.ctl("task new 50").ok();
        swarm.ctl("approve nothing 50").exits(1).warns("Unknown approval 'nothing'").prints("Approved: clarity");
        swarm.ctl("approve clarity").exits(1).warns("that message is");
        swarm.claims("b", "clarity");
        swarm.ctl("skip clarity").ok();
        assert_eq!(swarm.state("clarity"), "failed");
        swarm.ctl("retry clarity").ok().prints("queued for b again");
        swarm.claims("b", "clarity");
        swarm.hand_on("b").ok();
        swarm.deliver();
        swarm.ctl("approve clarity").exits(1).warns("swarmctl land clarity");
        let card = swarm.card("clarity");
        assert_eq!([&card["route"], &card["parent"], &card["after"]], [&json!(null), &json!(null), &json!([])]);
    });
}
