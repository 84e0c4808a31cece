//! Sending with no draft, and what a send does to a task's own branch.

use super::TASK_BRANCHES;
use crate::fixture::{OP, Swarm};

#[test]
fn next_and_to_need_no_draft_with_either_kind_of_branches() {
    for settings in ["", TASK_BRANCHES] {
        let swarm = Swarm::abc(settings);
        swarm.hand_on("a").exits(2).warns("you hold no task").warns("ready_for_next.sh");
        swarm.ctl("task new one --priority 20").ok();
        swarm.claims("a", "one");
        swarm.commit("a", "work", "x").ok();
        swarm.sh("a", "swarm_handoff --to nobody").exits(2).warns("unknown recipient 'nobody'").lacks("draft");
        swarm.sh("a", "swarm_handoff --to c").blocked("chain").warns("--to b").lacks("draft");
        swarm.sh("a", "swarm_handoff --next tmp/draft").exits(1);
        swarm.write("a", "tmp/brief", "Mind the gap");
        swarm.sh("a", "swarm_handoff --next --brief tmp/brief").ok().prints("HANDOFF QUEUED");
        swarm.hand_on("a").ok().prints("ALREADY_QUEUED");
        swarm.claims("b", "one").prints("PRIORITY: 20").prints("Mind the gap");
        swarm.sh("b", "swarm_handoff --to a --status fail --reason 'not yet'").ok();
        swarm.claims("a", "one").prints("not yet");
    }
}

#[test]
fn next_says_what_to_do_where_there_is_nothing_to_hand_on() {
    let swarm = Swarm::with(&["a", "b task back-one", "c"], "");
    swarm.note("b", "a", "hello").ok();
    swarm.next("a").ok();
    swarm.hand_on("a").exits(2).warns("done_with_current.sh");
    swarm.done("a").ok();
    swarm.start("a", "one");
    swarm.pass("a", "b", "one");
    swarm.hand_on("b").ok();
    swarm.next("a").ok().prints("MERGE_ONLY");
    swarm.hand_on("a").exits(1).warns("Run done_with_current.sh.");

    let alone = Swarm::with(&["a"], TASK_BRANCHES);
    alone.start("a", "one").prints("done_with_current.sh");
    alone.commit("a", "work", "x").ok();
    alone.hand_on("a").exits(2).warns("done_with_current.sh");
    alone.done("a").ok();
    alone.ctl("land").ok();
    assert!(alone.git(OP, "log -1 --format=%B").starts_with("Change work\n\n- a: Change work\n"));
}

#[test]
fn a_handoff_needs_a_claimed_task_and_has_one_recipient_unless_it_finishes() {
    let swarm = Swarm::abc(TASK_BRANCHES);
    swarm.ctl("task new one").ok();
    swarm.commit("a", "stray", "x").ok();
    swarm.send("a", "b", "one").exits(2).warns("needs a claimed one");
    swarm.claims("a", "one");
    swarm.send_with("a", "b,c", "one", "--force both").exits(2).warns("one recipient");
    swarm.pass("a", "b", "one");
    swarm.pass("b", "c", "one");
    swarm.send("c", "a,b", "one").ok();
    assert_eq!((swarm.state("one").as_str(), swarm.next("a").out.as_str()), ("finished", "NO_TASK\n"));
}

#[test]
fn a_held_handoff_stops_nobody_and_a_retry_waits_its_turn() {
    let swarm = Swarm::with_queue("approve = ['a']\n");
    swarm.ctl("task new one").ok();
    swarm.ctl("task new two").ok();
    swarm.claims("a", "one");
    swarm.commit("a", "one", "first").ok();
    swarm.hand_on("a").ok().prints("HELD approval").prints("MAIL_WAITING").lacks("End your turn");
    swarm.claims("a", "two");
    swarm.ctl("retry one --comment 'Try harder'").ok();
    swarm.claims("a", "two").lacks("Try harder");
    swarm.hand_on("a").ok();
    swarm
        .claims("a", "one")
        .prints("FEEDBACK: Try harder")
        .prints("PAYLOAD:\nREASON: the operator sent it back: Try harder");
    assert_eq!(swarm.read("a", "one"), "first");
    swarm.hand_on("a").ok();
    swarm.ctl("task cancel two").ok();
    assert_eq!(swarm.next("a").ok().out, "NO_TASK\n");
    swarm.ctl("approve one").ok();
    swarm.claims("b", "one").lacks("REASON");
}

#[test]
fn a_task_that_is_approved_in_advance_is_not_held() {
    for settings in ["", TASK_BRANCHES] {
        let swarm = Swarm::abc(&format!("{settings}approve = ['a']"));
        swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl task new own --approved").exits(2).warns("is for the operator");
        swarm.ctl("task new one --approved").ok();
        swarm.claims("a", "one");
        swarm.hand_on("a").ok().lacks("HELD");
    }
}

#[test]
fn every_role_runs_the_checks_but_a_first_one_that_waits_for_approval() {
    let checks = "[[check]]\nname = 'all'\nrun = 'true'\n[[check]]\nname = 'first'\nrun = 'true'\nroles = ['a']\n";
    let swarm = Swarm::abc(&format!("{TASK_BRANCHES}approve = ['a', 'b', 'c']\n{checks}"));
    swarm.ctl("task new one").ok();
    for (role, runs, skips) in [("a", "'first'", "'all'"), ("b", "'all'", "'first'"), ("c", "'all'", "'first'")] {
        swarm.claims(role, "one");
        swarm.hand_on(role).ok().warns(runs).lacks(skips);
        swarm.ctl("approve one").ok();
    }
    assert_eq!(swarm.lane("one"), "done");
}

#[test]
fn a_new_file_that_the_role_may_write_is_not_left_out_in_silence() {
    let swarm = Swarm::with_queue("[role.a]\nwrites = ['src/']\n");
    swarm.start("a", "one");
    swarm.write("a", "src/new.rs", "x");
    swarm.write("a", "scratch", "x");
    swarm.follow("a", &swarm.hand_on("a").blocked("uncommitted").warns("- src/new.rs").lacks("scratch"));
    swarm.hand_on("a").ok();
    assert_eq!(swarm.git(OP, "diff --name-only main swarm/one"), "src/new.rs");
}

#[test]
fn no_send_drops_the_commits_that_a_task_came_with() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.commit("a", "work", "x").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "one");
    swarm.git("b", "reset -q --hard main");
    for send in ["--next", "--to a --status fail --reason no"] {
        swarm.sh("b", &format!("swarm_handoff {send}")).blocked("unmerged").warns("lost the task's tip");
    }
    swarm.claims("b", "one");
    swarm.hand_on("b").ok();
    assert_eq!(swarm.git(OP, "show swarm/one:work"), "x");
}

#[test]
fn a_long_payload_is_cut_and_a_file_has_all_of_it() {
    let swarm = Swarm::with_queue("");
    let text = "é line\n".repeat(5000) + "the end";
    swarm.write(OP, "tmp/text", &text);
    swarm.ctl("task new one --file tmp/text").ok();
    let claim = swarm.claims("a", "one").lacks("the end");
    let payload = claim.out.split_once("PAYLOAD:\n").unwrap().1;
    let file = payload.split_once("Read the rest in ").unwrap().1.trim_end().trim_end_matches(']');
    assert!(payload.len() <= 16_000 && std::fs::read_to_string(file).unwrap() == text + "\n");
}

const HIERARCHY: &str =
    "branches = 'task'\nflow = 'hierarchy'\n[role.a]\norchestrator = true\n[role.b]\norchestrator = true\n";

#[test]
fn a_recalled_task_comes_back_without_the_delegates_unsent_work() {
    let swarm = Swarm::abc(HIERARCHY);
    swarm.start("a", "one");
    swarm.hand_on("a").ok();
    swarm.claims("b", "one");
    swarm.commit("b", "begun", "x").ok();
    swarm.start("a", "two");
    swarm.commit("a", "own", "another task's files are not delegated").ok();
    swarm.hand_on("a").ok();
    swarm.sh("a", "swarmctl recall one --force").ok().prints("ready_for_next.sh").lacks("revert");
    swarm.claims("a", "one");
    assert!(!swarm.has("a", "begun") && !swarm.has("a", "own") && swarm.attention().is_empty());
}

#[test]
fn in_a_hierarchy_the_top_delegates_a_failed_landing_and_the_builder_merges() {
    let swarm = Swarm::abc(HIERARCHY);
    let go_down = || {
        for role in ["a", "b"] {
            swarm.claims(role, "one");
            swarm.hand_on(role).ok();
        }
        swarm.next("c")
    };
    let come_up = |contents| {
        swarm.commit("c", "src/lib.rs", contents).ok();
        swarm.hand_on("c").ok();
        swarm.claims("b", "one").lacks("REASON");
        swarm.hand_on("b").ok();
        swarm.claims("a", "one").prints("done_with_current.sh");
        swarm.done("a").ok();
    };
    swarm.ctl("task new one").ok();
    go_down().ok();
    come_up("by c\n");
    swarm.commit(OP, "src/lib.rs", "by the operator\n").ok();
    swarm.ctl("task reopen one --comment x --to c").exits(2).warns("without --to");
    swarm.ctl("land").exits(1).prints("one goes back to a");
    go_down().exits(1).warns("MERGE_CONFLICT").prints("REASON: it conflicts with main in src/lib.rs");
    come_up("by both\n");
    swarm.ctl("land").ok();
    assert_eq!(swarm.read(OP, "src/lib.rs"), "by both\n");
}

#[test]
fn another_tasks_commits_can_be_neither_merged_nor_sent() {
    let swarm = Swarm::with_queue("");
    swarm.finish("other", "other", "x");
    swarm.start("a", "one");
    swarm.commit("a", "own", "x").ok();
    swarm.sh("a", "merge_and_process b swarm/other").exits(2).warns("is another task's");
    swarm.git("a", "merge -q --no-edit swarm/other");
    swarm.hand_on("a").exits(2).warns("is another task's").warns("git reset --keep");
    swarm.sh("a", "done_with_current --force enough").exits(2).warns("is another task's");
    swarm.git("a", "reset -q --keep HEAD^");
    swarm.hand_on("a").ok();
}

#[test]
fn words_about_a_task_are_read_before_it_leaves_and_never_with_the_next_one() {
    let swarm = Swarm::with_queue("");
    swarm.start("a", "one");
    swarm.ctl("retry one --comment 'Use sqlite'").ok();
    swarm.hand_on("a").exits(2).warns("Run ready_for_next.sh");
    swarm.claims("a", "one").prints("FEEDBACK: Use sqlite");
    swarm.hand_on("a").ok();
    swarm.start("a", "two").lacks("sqlite");
}

#[test]
fn a_task_that_began_on_a_red_trunk_is_told_how_to_take_in_the_fix() {
    let swarm = Swarm::with_queue("[[check]]\nname = 'own'\nrun = 'test ! -e broken'\n");
    swarm.commit(OP, "broken", "x").ok();
    swarm.start("a", "one");
    swarm.commit("a", "work", "x").ok();
    swarm.hand_on("a").blocked("check").lacks("merge_and_process");
    swarm.sh(OP, "git rm -q broken && git commit -qm Mend").ok();
    swarm.sh("a", &swarm.hand_on("a").blocked("check").commands("merge_and_process")[0]).ok();
    swarm.pass_through("one");
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "diff --name-only main^ main"), "work");
}
