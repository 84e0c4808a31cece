//! Budgets for a task and for a day.

use std::fs;

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::fixture::{OP, Swarm};

const FOR_A_TASK: &str = "[budget]\ntask_tokens = 1000\n";
const FOR_A_DAY: &str = "[budget]\nday_tokens = 1000\n";

#[test]
fn a_task_past_its_budget_shows_at_once_and_is_held_at_its_next_send() {
    for swarm in [Swarm::abc(FOR_A_TASK), Swarm::with_queue(FOR_A_TASK)] {
        swarm.start("a", "t");
        let talk = swarm.converse("a", "1");
        talk.spend([600, 50_000, 400]);
        assert_eq!(swarm.attention().len(), 0, "cached tokens do not count, and the budget itself is not past it");
        talk.spend([0, 0, 1]);
        assert_eq!(swarm.waiting("budget"), "budget-task-t");
        assert_eq!([talk.tool().all(), talk.stop().all()], ["", ""], "no turn is cut off");

        swarm.commit("a", "a.txt", "a").ok();
        swarm.send("a", "b", "t").ok().prints("HELD budget: t is past its budget (1,001 of 1,000 tokens).");
        swarm.next("b").ok().prints("NO_TASK");
        assert_eq!((swarm.attention().len(), swarm.read(OP, ".swarmforge/format")), (1, "2\n".into()));
        swarm.ctl(&format!("approve {}", swarm.waiting("budget"))).ok().prints("Granted 1,000 more tokens for t.");
        assert_eq!(swarm.attention().len(), 0);

        // All roles draw on the one budget, and the send reads what no hook has seen yet.
        swarm.claims("b", "t");
        let next = swarm.converse("b", "1");
        next.spend([1000, 0, 0]);
        assert_eq!(swarm.attention().len(), 0);
        next.spend([1, 0, 0]);
        swarm.commit("b", "b.txt", "b").ok();
        swarm.hand_on("b").ok().prints("HELD budget: t is past its budget (2,002 of 2,001 tokens).");
        // The operator was told this id before the send.
        swarm.ctl("approve budget-task-t").ok().prints("Approved: t");
        swarm.ctl("attention").ok().lacks("budget");
        assert_eq!(swarm.events("budget_granted").len(), 2);
    }
}

#[test]
fn a_grant_before_the_send_spares_the_hold_and_other_tasks_go_on() {
    let swarm = Swarm::with_queue(FOR_A_TASK);
    let talk = swarm.converse("a", "1");
    for (task, tokens) in [("held", 5000), ("cheap", 10), ("granted", 5000)] {
        swarm.start("a", task);
        talk.spend([tokens, 0, 0]);
        if task == "granted" {
            swarm.ctl("status").ok().prints("swarmctl approve budget-task-granted");
            swarm.ctl("skip budget-task-granted").exits(1).warns("swarmctl approve budget-task-granted");
            swarm.sh("a", "SWARMFORGE_ROLE=a swarmctl approve granted").exits(2);
            swarm.ctl("approve granted").ok();
        }
        swarm.commit("a", task, task).ok();
        assert_eq!(swarm.hand_on("a").ok().out.contains("HELD budget"), task == "held");
        talk.stop();
    }
    swarm.claims("b", "cheap");
    swarm.ctl("task cancel held").ok();
    assert_eq!(swarm.attention().len(), 0);
}

#[test]
fn a_grant_of_tokens_is_no_approval_of_the_work() {
    let swarm = Swarm::with_queue(&format!("approve = ['a']\n{FOR_A_TASK}"));
    swarm.start("a", "t");
    swarm.converse("a", "1").spend([5000, 0, 0]);
    swarm.commit("a", "a.txt", "a").ok();
    swarm.hand_on("a").ok().prints("HELD approval");
    swarm.ctl("approve budget-task-t").ok().lacks("Approved");
    swarm.next("b").ok().prints("NO_TASK");
    swarm.waiting("approval");
}

#[test]
fn past_the_days_budget_nothing_new_is_claimed_until_a_grant_or_midnight() {
    let swarm = Swarm::with_queue(FOR_A_DAY);
    swarm.start("a", "t");
    swarm.ctl("task new u").ok();
    let talk = swarm.converse("a", "1");
    talk.spend([1001, 0, 0]);
    swarm.claims("a", "t");
    swarm.commit("a", "a.txt", "a").ok();
    swarm.hand_on("a").ok().prints("NO_TASK").lacks("HELD").warns("today's budget is spent");
    assert_eq!(talk.stop().all(), "");
    swarm.next("b").ok().prints("NO_TASK");
    swarm.ctl("status").ok().prints("b: today's budget is spent").prints("1,001 of 1,000 tokens");

    swarm.ctl(&format!("approve {}", swarm.waiting("budget"))).ok().prints("Granted 1,000 more tokens for today.");
    swarm.claims("b", "t");
    talk.spend([1001, 0, 0]);
    swarm.next("a").ok().prints("NO_TASK");

    swarm.let_hours_pass(24);
    swarm.claims("a", "u");
    assert_eq!(swarm.status()["budget"]["today"], json!({ "spent": 0, "limit": 1000 }));
}

#[test]
fn a_day_ends_at_local_midnight() {
    let swarm = Swarm::abc(FOR_A_DAY);
    let talk = swarm.converse("a", "1");
    let now = Timestamp::now();
    talk.spend_at([7, 0, 0], now - 5.hours());
    // Zones in which it is now between one and two, and between noon and one.
    for (hour, today, days) in [(1, 0, 2), (12, 7, 1)] {
        let zone = format!("TZ=ZZZ{}", now.as_second() / 3600 % 24 - hour);
        talk.spend([0, 1, 0]);
        let usage = swarm.sh(OP, &format!("{zone} swarmctl usage --json")).ok().json();
        assert_eq!(
            (&usage["budget"]["today"]["spent"], usage["days"].as_array().unwrap().len()),
            (&json!(today), days)
        );
    }
}

#[test]
fn a_budget_that_cannot_be_measured_says_so() {
    let swarm = Swarm::abc(&format!("{FOR_A_TASK}day_tokens = 9000"));
    swarm.start("a", "t");
    for command in ["status", "usage", "doctor"] {
        swarm.ctl(command).ok().prints("The budget cannot be measured for a: its client has named no");
    }
    swarm.ctl("status").prints("how many are spent is unknown");
    swarm.ctl("task show t").ok().prints("Its budget of 1,000 tokens cannot be measured.");

    let talk = swarm.converse("a", "1");
    talk.spend([5, 0, 0]);
    swarm.ctl("status").ok().lacks("cannot be measured").prints("5 of 9,000 tokens");
    fs::remove_file(&talk.file).unwrap();
    talk.stop();
    swarm.ctl("status").ok().prints("is missing").prints("at least 5 of 9,000");
    swarm.ctl(&format!("approve {}", swarm.waiting("unmeasured"))).ok();
    talk.stop();
    assert_eq!(swarm.attention().len(), 0);
}

#[test]
fn a_mistake_in_these_settings_is_named_with_its_line() {
    let swarm = Swarm::abc("");
    for (settings, fault) in [
        ("[budget]\ntask_tokens = 0", "line 2: give a whole number of tokens above zero"),
        ("[budget]\nday_tokens = '50M'", "line 2: give a whole number of tokens above zero"),
        ("[budget]\ntask_token = 5", "line 2: unknown key 'task_token' (nearest: 'task_tokens')"),
        (
            "[prices.big]\ninput = -1\noutput = 1",
            "line 2: a model needs `input` and `output`, and each price is a number",
        ),
        ("[prices.big]\ninput = 1", "line 1: a model needs `input` and `output`"),
        (
            "[prices.gpt-5.1]\ninput = 1\noutput = 1",
            "line 1: a model's name with a dot needs quotes: [prices.\"gpt-5.1\"]",
        ),
        ("[role.a]\ntask_tokens = 5", "line 2: the key 'task_tokens' belongs under [budget]"),
        ("[prices]\ninput = 1", "expected a table for one model"),
        ("[role.a]\nsession = 'tasks'", "line 2: unknown name 'tasks' (nearest: 'task')"),
    ] {
        swarm.settings(settings);
        swarm.ctl("usage").warns(fault);
    }
}

#[test]
fn whoever_lets_a_task_go_on_past_its_budget_is_told_so() {
    let swarm = Swarm::with_queue(&format!("approve = ['a']\n{FOR_A_TASK}"));
    swarm.start("a", "t");
    swarm.converse("a", "1").spend([5000, 0, 0]);
    swarm.hand_on("a").ok();
    swarm.ctl("approve t").ok().prints("To grant more now: swarmctl approve budget-task-t");
    swarm.claims("b", "t");
    swarm.hand_on("b").ok().prints("HELD budget");
    swarm.settings(&swarm.read(OP, ".swarmforge/config.toml").replace("1000", "9000"));
    swarm.ctl("attention").ok().prints("raised since");
    swarm.ctl("approve t").ok().prints("t is finished").lacks("Granted");
}

#[test]
fn the_team_packs_example_works_beside_a_check() {
    let swarm = Swarm::repo();
    swarm.ctl("init --pack team --check true").ok();
    let settings = swarm.read(OP, ".swarmforge/config.toml");
    swarm.settings(&settings.replace("# [budget]", "[budget]").replace("# task_tokens", "task_tokens"));
    assert_eq!(swarm.status()["budget"]["task_tokens"], 2_000_000);
}

#[test]
fn each_worker_of_a_pool_that_cannot_be_measured_has_its_own_item() {
    let swarm = Swarm::team(&["a 2"], FOR_A_TASK);
    for who in ["a", "a_2"] {
        swarm.converse(who, "1").stop();
    }
    assert_eq!(swarm.attention().iter().map(|item| item["role"].clone()).collect::<Vec<_>>(), ["a", "a_2"]);
}
