//! Parked cards, and cards that come after others.

use serde_json::json;

use crate::fixture::{OP, Swarm};

#[test]
fn a_parked_card_has_no_mail_is_not_stranded_and_starts_when_told() {
    for swarm in [Swarm::abc(""), Swarm::with_queue("")] {
        swarm.ctl("task new later --park --text 'Some day'").ok().prints("which waits for `swarmctl task start`");
        swarm.ctl("doctor --fix").ok();
        swarm.is_idle("a");
        assert!(swarm.attention().is_empty() && !swarm.has("a", "tasks/later.md"));
        assert_eq!([swarm.lane("later"), swarm.state("later")], ["waiting", "waiting"]);
        swarm.refuses(OP, "swarmctl retry later", "swarmctl task start later");
        swarm.refuses("a", "SWARMFORGE_ROLE=a swarmctl task start later", "is for the operator");
        swarm.ctl("task set later --text Today --priority 20").ok();
        swarm.sh(OP, &swarm.ctl("status").ok().command_after("task start")).ok();
        swarm.claims("a", "later").prints("PRIORITY: 20").prints("Today");
        swarm.refuses(OP, "swarmctl task start later", "is not waiting: it is with a");
    }
}

#[test]
fn a_card_starts_on_top_of_what_it_comes_after_once_that_has_landed() {
    let swarm = Swarm::with_queue("");
    swarm.ctl("task new one").ok();
    swarm.ctl("task new two").ok();
    swarm.ctl("task new both --after one --after two --after ONE").ok().prints("which waits for one, two.");
    assert_eq!(swarm.card("both")["after"], json!(["one", "two"]));
    swarm.works("a", "one", "one");
    swarm.passes("b", "one");
    swarm.ctl("status").ok().prints("both waits for one (finished, and not landed), two");
    assert!(swarm.items("waiting").is_empty());
    swarm.ctl("land").ok();
    swarm.ctl("task list --tree").ok().prints("both: waiting for two\n");
    swarm.works("a", "two", "two");
    swarm.passes("b", "two");
    swarm.is_idle("a");
    swarm.sh(OP, &swarm.item("waiting").commands[0]).ok();
    assert_eq!(swarm.state("both"), "queued");
    swarm.claims("a", "both");
    assert!(swarm.has("a", "one") && swarm.has("a", "two"));
    swarm.ctl("task new at-once --after one").ok().prints("Created at-once for a.");
}

#[test]
fn git_decides_so_a_merge_by_hand_starts_it_and_a_revert_does_not() {
    let swarm = Swarm::with_queue("");
    swarm.finish("one", "one", "x");
    swarm.finish("two", "two", "x");
    swarm.ctl("task new next --after one").ok();
    swarm.git(OP, "merge -q swarm/one");
    swarm.claims("a", "next");
    swarm.sh(OP, "swarmctl land && swarmctl task revert two && swarmctl task new never --after two").ok();
    assert!(swarm.item("waiting").summary.contains("two (no longer on the trunk)"));
}

#[test]
fn with_role_branches_finished_is_enough_and_the_first_role_gets_that_work() {
    let swarm = Swarm::with(
        &["a", "b", "c", "d"],
        "[routes]\nfront = ['a', 'b']\nback = ['c', 'd']\nlast = ['d']\nthird = ['c']\n",
    );
    swarm.ctl("task new one --route front").ok();
    swarm.ctl("task new two --route last").ok();
    swarm.ctl("task new then --route third --after one --after two --text 'Build on both'").ok();
    swarm.works("a", "one", "one");
    swarm.works("b", "one", "more");
    swarm.is_idle("c");
    swarm.works("d", "two", "two");
    swarm.sh("c", "ready_for_next && done_with_current").ok().prints("MERGE_ONLY");
    swarm.claims("c", "then").prints("Build on both");
    assert!(["more", "two", "tasks/then.md"].iter().all(|file| swarm.has("c", file)));
}

#[test]
fn a_card_that_waits_for_a_cancelled_task_is_in_attention_until_it_is_given_another() {
    let swarm = Swarm::with_queue("");
    swarm.sh(OP, "swarmctl task new one && swarmctl task new two --after one && swarmctl task cancel one").ok();
    assert!(swarm.item("waiting").summary.contains("two waits for one (cancelled)"));
    swarm.ctl("task new one").ok();
    swarm.waiting("waiting");
    swarm.ctl("task set two --after one").ok().prints("Updated two, which waits for one.");
    assert!(swarm.attention().is_empty());
    swarm.ctl("task start two").ok().warns("it starts without the work of one");
}

#[test]
fn a_queued_card_can_still_be_made_to_wait_and_a_claimed_one_cannot() {
    let swarm = Swarm::with_queue("");
    swarm
        .sh(
            OP,
            "swarmctl task new one && swarmctl task new two && handoffd --once && swarmctl task set one --after two",
        )
        .ok();
    swarm.claims("a", "two");
    swarm.ctl("task new three --park").ok();
    swarm.refuses(OP, "swarmctl task set two --after three", "work on two has begun");
    swarm.refuses("a", "swarmctl task set three --after two", "only on subtasks");
    swarm.commit("a", "two", "x").ok();
    swarm.pass_through("two");
    swarm.is_idle("a");
    swarm.ctl("land").ok();
    swarm.passes("a", "one");
    swarm.is_idle("a");
    swarm.ctl("doctor").ok();
}

#[test]
fn a_cycle_or_an_unknown_name_is_refused_and_changes_nothing() {
    let swarm = Swarm::with_queue("");
    swarm
        .sh(
            OP,
            "swarmctl task new one --park && swarmctl task new two --after one && swarmctl task new three --park --after two",
 )
 .ok().warns("--park adds nothing");
    swarm.refuses(OP, "swarmctl task set one --after three --priority 10", "one after three after two after one");
    swarm.refuses(OP, "swarmctl task set one --after one", "a cycle");
    swarm.refuses(OP, "swarmctl task new self --after self", "a cycle");
    swarm.refuses(OP, "swarmctl task new four --after thre", "Unknown task 'thre' (nearest: 'three')");
    swarm.refuses(OP, "swarmctl task new TWO --park", "Duplicate task name");
    swarm.refuses(OP, "swarmctl task start four", "Unknown task");
}

#[test]
fn a_role_named_waiting_keeps_its_lane() {
    let swarm = Swarm::with(&["waiting", "b"], "");
    swarm.start("waiting", "one");
    assert_eq!(swarm.state("one"), "working");
    for flag in ["--park", "--after one", "--parent one"] {
        swarm.refuses(OP, &format!("swarmctl task new two {flag}"), "a role is named 'waiting'");
    }
    swarm.pass("waiting", "b", "one");
}
