//! What `usage` and `task show` print.

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::counts;
use crate::fixture::Swarm;

const PRICES: &str = "[prices.big-1]\ninput = 3\ncached = 0.3\noutput = 15.0\n";

/// `login` is sent back once and lands. `search` waits two hours for b.
pub fn a_nights_work(settings: &str) -> Swarm {
    let swarm = Swarm::with_queue(settings);
    let [a, b] = ["a", "b"].map(|who| swarm.converse(who, "1"));
    a.spend([500, 0, 20]);
    a.stop();
    swarm.start("a", "login");
    a.spend([1_000_000, 10_000_000, 100_000]);
    swarm.commit("a", "login", "one").ok();
    swarm.hand_on("a").ok();
    swarm.claims("b", "login");
    b.spend([20_000, 0, 1000]);
    swarm.sh("b", "swarm_handoff --to a --status fail --reason 'No test'").ok();
    swarm.claims("a", "login");
    swarm.commit("a", "login", "two").ok();
    swarm.pass_through("login");
    swarm.ctl("land").ok();
    swarm.start("a", "search");
    a.spend([3000, 0, 0]);
    swarm.commit("a", "search", "one").ok();
    swarm.hand_on("a").ok();
    swarm.deliver();
    swarm.let_hours_pass(2);
    drop((a, b));
    swarm
}

#[test]
fn tokens_stand_beside_what_they_delivered() {
    let swarm = a_nights_work(PRICES);
    let usage = swarm.usage("");
    assert_eq!(usage["delivered"], json!({ "finished": 1, "landed": 1, "rework": 1 }));
    assert_eq!((&usage["bottleneck"], &usage["tasks"][0]["dollars"]), (&json!("b"), &json!(7.575)));
    assert_eq!(usage["roles"][1]["queued_seconds"].as_u64().unwrap() / 600, 12);
    let days = usage["days"].as_array().unwrap();
    assert_eq!(days.iter().map(|day| day["input"].as_u64().unwrap()).sum::<u64>(), 1_023_500);

    let printed = swarm.ctl("usage").ok().prints("1 task landed, 1 finished, and work was sent back 1 time.");
    let table = "\
TASK           INPUT      CACHED   OUTPUT  DOLLARS  REWORK
login      1,020,000  10,000,000  101,000    $7.58       1
search         3,000           0        0  $0.0090       0
(no task)        500           0       20  $0.0018
(total)    1,023,500  10,000,000  101,020    $7.59
";
    assert!(include_str!("../../../docs/usage.md").contains(table), "the page on usage shows real output");
    printed.prints(table).prints("The bottleneck is b");

    swarm.ctl("task show login").ok().prints("Usage").prints("20,000").prints("1,020,000").lacks("3,000");
    assert_eq!(counts(&swarm.ctl("task show login --json").json()["usage"]), json!([1_020_000, 10_000_000, 101_000]));
    assert_eq!(counts(&swarm.usage("--task Search")["total"]), json!([3000, 0, 0]));
    swarm.ctl("usage --task serch").exits(1).warns("nearest: 'search'");
    swarm.ctl("usage --since yesterday").exits(2).warns("such as 30m, 12h or 7d");

    let last_hour = swarm.usage("--since 1h");
    assert_eq!((&last_hour["tasks"], &last_hour["delivered"]["landed"]), (&json!([]), &json!(0)));
    assert_eq!(last_hour["roles"][0]["queued_seconds"].as_u64().unwrap() / 60, 60);
}

#[test]
fn dollars_show_only_for_models_with_a_price() {
    let swarm = Swarm::abc("[role.a]\nmodel = 'big'");
    swarm.ctl("usage").ok().prints("No tokens are on record");
    for who in ["a", "b"] {
        swarm.converse(who, "1").spend([1_000_000, 1_000_000, 0]);
    }
    swarm.ctl("usage").ok().lacks("$").lacks("DOLLARS");
    assert_eq!(swarm.usage("")["total"]["dollars"], json!(null));

    // The role's own name for the model serves too, and cached tokens cost as input unless they have a price.
    swarm.settings("[prices.big]\ninput = 2\noutput = 1");
    swarm.ctl("usage").ok().prints("$4.00+").prints("The dollars leave out what has no price: big-1.");
}

#[test]
fn a_period_leaves_out_earlier_requests() {
    let swarm = Swarm::abc("");
    let talk = swarm.converse("a", "1");
    talk.spend_at([100, 0, 0], Timestamp::now() - 72.hours());
    talk.spend([1, 0, 0]);
    assert_eq!(["2d", "1w"].map(|since| swarm.usage(&format!("--since {since}"))["total"]["input"].clone()), [1, 101]);
    assert_eq!(swarm.usage("")["days"].as_array().unwrap().len(), 2);
}

#[test]
fn a_task_has_its_subtasks_tokens_and_a_pool_those_of_all_its_workers() {
    let swarm = Swarm::team(&["a", "b 2"], "");
    swarm.start("a", "whole");
    swarm.converse("a", "1").spend([1, 0, 0]);
    swarm.splits("a", "whole", &["left", "right"]);
    swarm.hand_on("a").ok();
    for (who, part) in [("b", "left"), ("b_2", "right")] {
        swarm.claims(who, part);
        swarm.converse(who, "1").spend([10, 0, 0]);
    }
    swarm.ctl("task cancel right").ok();
    let usage = swarm.usage("--task whole");
    assert_eq!(json!([usage["total"]["input"], usage["roles"][1]["input"]]), json!([21, 20]));
    assert_eq!(swarm.usage("--task right")["total"]["input"], 10);
    swarm.ctl("usage").ok().prints("right (cancelled)").lacks("left (cancelled)");
}
