//! Subtasks, which run in parallel and land as their parent.

use crate::fixture::{OP, Swarm};

/// a has committed `spec` for the task `whole`, split it so, and handed it on.
fn split(settings: &str, parts: &[&str]) -> Swarm {
    let swarm = Swarm::team(&["a", "b 2", "c"], settings);
    swarm.start("a", "whole").prints("SPLIT: optional");
    swarm.commit("a", "spec", "x").ok();
    swarm.splits("a", "whole", parts);
    swarm.sh("a", "echo 'Mind the spec' > tmp/brief && swarm_handoff --next --brief tmp/brief").ok();
    swarm
}

#[test]
fn they_go_out_after_the_approval_run_in_parallel_and_land_as_one_commit() {
    let swarm = split("approve = ['a']\n", &["left --text 'The left half'", "right", "last --after left"]);
    assert!(swarm.item("approval").summary.contains("as the subtasks left, right, last"));
    swarm.ctl("status").ok().prints("left waits for whole to be handed on");
    swarm.is_idle("b");
    swarm.ctl("approve whole").ok();
    swarm
        .claims("b", "left")
        .prints("PARENT: whole")
        .prints("The left half")
        .prints("Mind the spec")
        .prints("LINEAGE: whole");
    swarm.claims("b_2", "right");
    assert!(swarm.has("b", "spec") && swarm.has("b_2", "spec"));
    assert_eq!(
        swarm.ctl("task list --tree").ok().out,
        "whole [0/3]: waiting for its subtasks: left, right, last\n  left: working, with b\n  right: working, with b_2\n  last: waiting for left\n"
    );
    swarm.works("b", "left", "left");
    swarm.works("b_2", "right", "right");
    swarm.ctl("task diff left --stat").ok().prints("left").lacks("spec");
    swarm.passes("c", "left");
    assert_eq!([&swarm.card("left")["state"], &swarm.card("left")["parent"]], ["landed", "whole"]);
    swarm.works("b", "last", "last");
    assert!(swarm.has("b", "left") && !swarm.has("b", "right"));
    swarm.ctl("land").ok().prints("Nothing to land");
    swarm.refuses(OP, "swarmctl land left", "lands as a part of whole");
    swarm.refuses(OP, "swarmctl land whole", "it is waiting");
    swarm.passes("c", "right");
    swarm.passes("c", "last");
    swarm.claims("c", "whole").prints("SUBTASK: left (landed)\nSUBTASK: right (landed)\nSUBTASK: last (landed)\n");
    swarm.hand_on("c").ok();
    assert_eq!(swarm.git(OP, "branch --list swarm/* --format '%(refname:short)'"), "swarm/whole");
    swarm.ctl("task diff right --stat").ok().prints("right").lacks("left");
    let before = swarm.head(OP);
    swarm.ctl("land").ok();
    assert_eq!(swarm.subjects(&format!("{before}..")), ["Change left"]);
    assert_eq!(swarm.git(OP, "show --name-only --format="), "last\nleft\nright\nspec");
    assert!(swarm.git(OP, "log -1").contains("- b: Change right"));
    swarm.refuses(OP, "swarmctl task revert left", "is a subtask");
    assert!(swarm.attention().is_empty());
}

#[test]
fn a_conflict_between_them_is_rework_and_the_parents_own_send_tests_the_sum() {
    let swarm = split(
        "[land]\nfixer = 'b'\n[[check]]\nname = 'sum'\nrun = '! test -e left -a -e right'\nroles = ['c']\n",
        &["one", "two", "three"],
    );
    swarm.works("b", "one", "same");
    swarm.works("b", "two", "same");
    swarm.works("b", "three", "left");
    swarm.passes("c", "one");
    swarm.passes("c", "two");
    swarm
        .next("b_2")
        .exits(1)
        .prints("REASON: it conflicts with the other parts of whole in same")
        .warns("MERGE_CONFLICT: its parent task");
    swarm.write("b_2", "right", "x");
    swarm.commit("b_2", "same", "both").ok();
    swarm.hand_on("b_2").ok();
    swarm.passes("c", "two").lacks("REASON");
    swarm.passes("c", "three");
    let whole = swarm.claims("c", "whole");
    assert_eq!(swarm.read("c", "same"), "both");
    swarm.hand_on("c").blocked("check");
    swarm.sh("c", &whole.command_after("SEND_BACK")).ok();
    swarm.claims("b", "whole");
    swarm.sh("b", "git rm -q right && git commit -qm Mend && swarm_handoff --next").ok();
    swarm.passes("c", "whole");
    swarm.ctl("land").ok();
}

#[test]
fn a_parked_parent_sends_them_to_its_first_role_and_they_inherit_from_it() {
    let swarm = Swarm::team(&["a", "b 2", "c"], "[routes]\nquick = ['b', 'c']\n");
    swarm.ctl("task new whole --park --route quick --priority 20 --scope src/ --under v2").ok();
    swarm.splits(OP, "whole", &["one", "two --priority 30"]);
    swarm.splits(OP, "two", &["inner"]);
    let inner = swarm.card("inner");
    assert_eq!([&inner["route"], &inner["priority"], &swarm.card("one")["priority"]], ["quick", "30", "20"]);
    assert_eq!(inner["lineage"], serde_json::json!(["v2", "whole", "two"]));
    swarm.ctl("task set whole --priority 10 --under v3").ok();
    assert_eq!(
        [&swarm.card("one")["priority"], &swarm.card("two")["priority"], &swarm.card("inner")["lineage"][0]],
        ["10", "30", "v3"]
    );
    swarm.refuses(OP, "swarmctl task set one --under v4", "has its lineage from whole");
    swarm.refuses(OP, "swarmctl task start one", "waits for whole to be handed on");
    swarm.ctl("task start whole").ok().prints("which waits for its subtasks: one, two");
    swarm.works("b", "one", "one");
    swarm
        .sh("b", "ready_for_next && swarmctl context")
        .ok()
        .prints("scope src/")
        .prints("task whole: 0 of 2 subtasks in");
    swarm.works("b", "inner", "inner");
    swarm.ctl("task new late --parent whole").ok().prints("Created late for b.");
    swarm.works("b_2", "late", "late");
    for task in ["one", "late", "inner", "two", "whole"] {
        swarm.passes("c", task);
    }
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "show --name-only --format="), "inner\nlate\none");
}

#[test]
fn work_under_way_finishes_before_a_newer_task_starts() {
    let swarm = Swarm::team(&["a", "b", "c"], "");
    swarm.sh(OP, "swarmctl task new whole && swarmctl task new newer").ok();
    swarm.claims("a", "whole").lacks("SPLIT");
    swarm.splits("a", "whole", &["part"]);
    swarm.hand_on("a").ok();
    swarm.passes("a", "newer");
    swarm.claims("b", "part");
}

#[test]
fn a_cancelled_subtask_counts_as_in_and_a_cancelled_parent_takes_all_with_it() {
    let swarm = split("", &["one", "two"]);
    swarm.works("b", "one", "one");
    swarm.passes("c", "one");
    swarm.refuses(OP, "swarmctl task cancel one", "It is a part of whole now");
    swarm.refuses(OP, "swarmctl task reopen one --comment More", "has landed");
    swarm.ctl("task cancel two").ok();
    swarm.claims("c", "whole").prints("SUBTASK: one (landed)\nSUBTASK: two (cancelled)");

    let swarm = split("", &["one", "two", "three --after two"]);
    swarm.works("b", "one", "one");
    swarm.passes("c", "one");
    swarm.claims("b", "two");
    swarm.write("b", "unsaved", "x");
    let ran = swarm.ctl("task cancel whole").ok().prints("Cancelled one.").prints("Cancelled three.");
    assert_eq!(swarm.git(OP, &format!("show {}:unsaved", ran.saved_ref())), "x");
    swarm.next("b").ok().prints("CANCELLED: two").prints("NO_TASK");
    swarm.is_idle("c");
    swarm.ctl("task list").ok().prints("No tasks yet");
    assert_eq!(swarm.git(OP, "branch --list swarm/*"), "");
    assert!(swarm.attention().is_empty());
}

#[test]
fn who_may_split_what_and_whom_a_subtask_may_name() {
    let swarm = split("", &["one"]);
    swarm.ctl("task new other").ok();
    swarm.refuses("b", "swarmctl task new two --parent whole", "only the operator and the worker that holds whole");
    swarm.refuses(OP, "swarmctl task new two --parent whole --after other", "only after its siblings");
    swarm.refuses(OP, "swarmctl task new two --after one", "--after whole");
    swarm.refuses(OP, "swarmctl task new two --parent nobody", "Unknown task");
    swarm.refuses(OP, "swarmctl task new other --parent whole", "Duplicate task name");
    swarm.passes("b", "one");
    swarm.claims("c", "one");
    swarm.refuses("c", "swarmctl task new two --parent one", "no role is left");
    swarm.hand_on("c").ok();
    swarm.refuses(OP, "swarmctl task new two --parent whole", "no role is left");
}

#[test]
fn what_the_operator_adds_to_a_subtask_or_syncs_reaches_the_trunk_once() {
    let swarm = split("", &["one", "two"]);
    swarm.works("b", "one", "one");
    swarm.claims("c", "one");
    swarm.works("b", "two", "two");
    swarm
        .sh(
            OP,
            "git switch -q swarm/one && echo x > by-hand && git add -A && git commit -qm Hand && git switch -q main",
        )
        .ok();
    swarm.commit(OP, "upstream", "x").ok();
    swarm.ctl("sync").ok();
    swarm.hand_on("c").ok();
    swarm.passes("c", "two");
    assert!(swarm.has("c", "upstream") && swarm.has("c", "spec"));
    swarm.passes("c", "whole");
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "show --name-only --format="), "by-hand\none\nspec\ntwo");
}

#[test]
fn a_subtask_that_no_role_can_mend_waits_in_attention_and_its_remedy_works() {
    let swarm = split("", &["one"]);
    swarm.works("b", "one", "one");
    swarm.claims("c", "one");
    swarm.git(OP, "branch -f swarm/one main");
    swarm.hand_on("c").ok();
    let item = swarm.item("landing_failed");
    swarm.sh(OP, item.summary.split('`').nth(1).unwrap()).ok();
    swarm.sh(OP, &item.commands[0]).ok().prints("in whole");
    swarm.claims("c", "whole");
}

#[test]
fn with_role_branches_finished_is_enough_even_from_a_batch() {
    let swarm = Swarm::with(&["a batch", "b", "c"], "");
    swarm.sh(OP, "swarmctl task new whole && swarmctl task new plain").ok();
    swarm.next("a").ok().prints("COUNT: 2").lacks("SPLIT");
    swarm.splits("a", "whole", &["one --text 'The first'", "two --after one"]);
    swarm.commit("a", "spec", "x").ok();
    swarm.hand_on("a").ok();
    swarm.passes("b", "plain").lacks("ALSO_TASK");
    swarm.works("b", "one", "one").prints("The first");
    swarm.is_idle("b");
    swarm.passes("c", "plain");
    swarm.works("c", "one", "review");
    swarm.works("b", "two", "two");
    assert!(swarm.has("b", "review"));
    swarm.passes("c", "two");
    swarm.claims("c", "whole").prints("SUBTASK: one (finished)\nSUBTASK: two (finished)");
    swarm.refuses(OP, "swarmctl task reopen one --comment More", "is a part of whole by now");
    swarm.hand_on("c").ok();
    swarm.ctl("land").ok().prints("Landed whole").lacks("Landed one");
    assert!(swarm.has(OP, "two") && swarm.card("two")["landed"] == true);
}

const HIERARCHY: &str = "flow = 'hierarchy'\n";

#[test]
fn in_a_hierarchy_they_end_with_the_role_that_delegated_them_at_its_depth() {
    let swarm = Swarm::team(&["a", "b", "c 2"], HIERARCHY);
    swarm.start("a", "whole");
    swarm.hand_on("a").ok();
    swarm.claims("b", "whole");
    swarm.splits("b", "whole", &["good", "bad"]);
    let early = swarm
        .sh("b", "swarm_handoff --to a")
        .blocked("chain")
        .warns("cannot end before its subtasks are in: good, bad");
    swarm.sh("b", &early.command_after("Send them out")).ok();
    swarm.refuses(OP, "swarmctl recall whole", "waits for its subtasks");
    swarm.works("c", "good", "good").prints("DEPTH: 3").prints("That returns the task");
    swarm.claims("c_2", "bad");
    swarm.sh("c_2", "swarm_handoff --next --status partial --reason half").ok();

    let good = swarm.claims("b", "good").prints("DEPTH: 2");
    swarm
        .sh("b", &format!("echo More > tmp/f && {}", good.command_after("DELEGATE_AGAIN").replace("FILE", "tmp/f")))
        .ok();
    swarm.passes("c", "good").prints("DEPTH: 3").prints("More");
    swarm.sh("b", &swarm.claims("b", "good").command_after("FINISH")).ok();
    assert_eq!(swarm.state("good"), "landed");
    swarm.sh("b", &swarm.claims("b", "bad").prints("it did not pass").command_after("FINISH")).ok();
    swarm.is_idle("b");
    swarm.ctl(&format!("approve {}", swarm.waiting("failed_task"))).ok();

    swarm.claims("b", "whole").prints("SUBTASK: bad (landed)").prints("NEXT_ROLE: a");
    swarm.splits("b", "whole", &["extra"]);
    swarm.passes("b", "whole").prints("SUBTASK: extra (goes out").prints("NEXT_ROLE: c");
    swarm.claims("c", "extra");
    swarm.sh("b", "swarmctl recall extra").ok();
    swarm.claims("b", "extra");
    swarm.done("b").ok();
    swarm.passes("b", "whole");
    swarm.claims("a", "whole").prints("files_modified:\n  - good");
    swarm.splits("a", "whole", &["afterthought"]);
    swarm.done("a").blocked("chain").warns("afterthought");
    swarm.ctl("task cancel afterthought").ok();
    swarm.done("a").ok();
    swarm.ctl("land").ok();
    assert_eq!(swarm.status()["delegations"], serde_json::json!([]));
}

#[test]
fn in_a_hierarchy_a_conflict_travels_down_to_who_may_resolve_it() {
    let swarm = Swarm::team(&["a", "b", "c"], &format!("{HIERARCHY}role.b.orchestrator = true\n"));
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["one", "two"]);
    swarm.hand_on("a").ok();
    for task in ["one", "two"] {
        swarm.passes("b", task);
        swarm.works("c", task, "same");
        swarm.passes("b", task);
    }
    for task in ["one", "two"] {
        swarm.claims("a", task);
        swarm.done("a").ok();
    }
    swarm.passes("a", "two").prints("REASON: it conflicts").prints("NEXT_ROLE: b");
    swarm.passes("b", "two");
    swarm.next("c").exits(1).warns("MERGE_CONFLICT");
    swarm.commit("c", "same", "both").ok();
    swarm.hand_on("c").ok();
    swarm.passes("b", "two");
    swarm
        .sh("a", "ready_for_next && done_with_current && ready_for_next && done_with_current")
        .ok()
        .prints("SUBTASK: two (landed)");
    swarm.ctl("land").ok();
    assert_eq!(swarm.read(OP, "same"), "both");
}

#[test]
fn in_a_hierarchy_with_role_branches_each_has_a_delegation_of_its_own() {
    let swarm = Swarm::with(&["a", "b"], &format!("{HIERARCHY}role.a.orchestrator = true\n"));
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["one --scope src/", "two --scope docs/"]);
    swarm.hand_on("a").ok();
    swarm.claims("b", "one").prints("scope: src/").prints("lineage: whole");
    swarm.sh("a", "swarmctl check docs/guide.md").blocked("delegated").warns("with the task two");
    swarm.sh("a", "swarmctl check README.md").ok();
    swarm.works("b", "one", "src/one");
    swarm.works("b", "two", "docs/two");
    for task in ["one", "two", "whole"] {
        swarm.claims("a", task);
        swarm.done("a").ok();
    }
    swarm.ctl("land").ok();
    assert!(swarm.has(OP, "src/one") && swarm.has(OP, "docs/two"));
}

#[test]
fn those_of_an_unclaimed_parent_bring_back_nothing_that_the_trunk_has_dropped() {
    let swarm = Swarm::team(&["a 2", "b"], "");
    swarm.commit(OP, "secret", "x").ok();
    swarm.ctl("task new whole --park").ok();
    swarm.splits(OP, "whole", &["one", "two"]);
    swarm.ctl("task start whole").ok();
    swarm.claims("a", "one");
    swarm.git(OP, "reset --hard HEAD~");
    swarm.commit(OP, "other", "x").ok();
    swarm.works("a_2", "two", "two");
    swarm.passes("b", "two");
    swarm.works("a", "one", "one");
    swarm.passes("b", "one");
    swarm.passes("b", "whole");
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "show --name-only --format="), "one\ntwo");
}

#[test]
fn a_subtask_can_mend_what_kept_its_parent_from_landing() {
    let swarm = Swarm::team(&["a", "b"], HIERARCHY);
    swarm.ctl("task new whole").ok();
    swarm.passes("a", "whole");
    swarm.works("b", "whole", "same");
    swarm.sh("a", "ready_for_next && done_with_current").ok();
    swarm.commit(OP, "same", "the operator's").ok();
    swarm.ctl("land").exits(1);
    swarm.claims("a", "whole");
    swarm.splits("a", "whole", &["mend"]);
    swarm.hand_on("a").ok();
    swarm.next("b").exits(1).prints("REASON: whole has come back: it conflicts").warns("MERGE_CONFLICT");
    swarm.commit("b", "same", "both").ok();
    swarm.hand_on("b").ok();
    swarm.sh("a", "ready_for_next && done_with_current").ok();
    swarm.claims("a", "whole").lacks("REASON");
    swarm.done("a").ok();
    swarm.ctl("land").ok();
    assert_eq!(swarm.read(OP, "same"), "both");
}

#[test]
fn a_parent_whose_mail_names_a_worker_is_split_for_that_workers_role() {
    let swarm = Swarm::team(&["a", "b 2"], "approve = ['a']\n");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["part"]);
    swarm.hand_on("a").ok();
    swarm
        .sh(OP, "sed -i 's/^to: b$/to: b_2/' .swarmforge/handoffs/pending_approval/*.handoff && swarmctl show whole")
        .ok()
        .prints("to: b_2");
    swarm.ctl("approve whole").ok();
    swarm.claims("b", "part");
}

#[test]
fn a_parent_that_stands_still_behind_a_parked_card_is_in_attention() {
    let swarm = Swarm::team(&["a", "b"], "");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["part --park"]);
    assert!(swarm.attention().is_empty());
    swarm.hand_on("a").ok();
    swarm.deliver();
    let item = swarm.item("waiting");
    assert_eq!(item.summary, "part is parked, and whole cannot go on without it");
    swarm.sh(OP, &item.commands[0]).ok();
    swarm.claims("b", "part");

    assert_eq!(swarm.sh(OP, "SWARMFORGE_TEST_CRASH_AT=4 exec swarmctl task cancel whole").code, None);
    swarm.deliver();
    let item = swarm.item("waiting");
    assert_eq!(item.summary, "whole stands still, since its cancel was cut short");
    swarm.sh(OP, &item.commands[0]).ok().prints("Cancelled part.");
}

#[test]
fn the_operator_is_told_where_a_subtask_begins_and_reads_its_text_before_approving() {
    let swarm = Swarm::team(&["a", "b"], "approve = ['a']\n");
    swarm.start("a", "whole");
    swarm.ctl("task new part --parent whole --text 'Paint it'").ok().warns("so this subtask begins with b");
    swarm.hand_on("a").ok();
    swarm.ctl("show whole").ok().prints("Subtasks").prints("part: Paint it");
}

#[test]
fn the_way_to_change_a_merged_subtask_works_wherever_its_parent_is() {
    let swarm = Swarm::team(&["a", "b"], "");
    swarm.start("a", "whole");
    swarm.splits("a", "whole", &["one", "two"]);
    swarm.hand_on("a").ok();
    let obey = |name: &str, words: &str| {
        swarm.deliver();
        let refusal = swarm.refuses(OP, "swarmctl task reopen one --comment x", words);
        swarm.sh(OP, &refusal.command_after("To change that").replace("NAME", name)).ok();
    };
    swarm.works("b", "one", "one");
    obey("three", "--parent whole");
    swarm.passes("b", "two");
    swarm.passes("b", "three");
    obey("later", "--after whole");
    swarm.passes("b", "whole");
    obey("", "task reopen whole");
}
