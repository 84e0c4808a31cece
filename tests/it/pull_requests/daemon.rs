//! What the daemon pushes and follows, and how often it asks.

use super::forge::MergeMethod;
use super::{proposed, swarm};
use crate::fixture::{OP, eventually};
use crate::task_branches::auto::{daemon, let_rounds_pass};

#[test]
fn without_auto_it_opens_none_and_keeps_an_open_one_up_to_date() {
    let Some((swarm, forge)) = proposed() else { return };
    swarm.finish("two", "two", "x");
    swarm.ctl("task new three --after one").ok();
    forge.review(1, "bob", "CHANGES_REQUESTED", "More.", &[]);
    swarm.round_in(2);
    swarm.rework("one", "more", "x");
    swarm.round_in(2);
    assert_eq!(forge.tip(&forge.branch(1)).unwrap(), swarm.card("one")["commit"]);

    forge.merge(&swarm, 1, MergeMethod::Rebase);
    swarm.round_in(4);
    assert_eq!(["one", "two", "three"].map(|task| swarm.state(task)), ["landed", "finished", "queued"]);
    assert!(forge.count() == 1 && swarm.has(OP, "more"));
    swarm.waiting("to_land");
}

#[test]
fn a_running_daemon_opens_with_auto_and_then_leaves_github_alone() {
    let Some((swarm, forge)) = swarm("auto = true\n[timing]\nrewake_after = '200ms'\n") else { return };
    let _daemon = daemon(&swarm);
    swarm.finish("one", "one", "x");
    eventually("it is opened", || swarm.state("one") == "landing");
    let opened = std::time::Instant::now();
    let_rounds_pass(&swarm);
    let looks = forge.requests().iter().filter(|request| *request == "GET pulls/1").count() as u64;
    assert!(looks <= (opened.elapsed().as_secs() + 10) / 60 && swarm.attention().is_empty(), "{looks} looks");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn it_asks_once_a_minute_and_less_often_when_many_are_open() {
    let Some((swarm, forge)) = proposed() else { return };
    let looks = |minutes| {
        forge.requests();
        swarm.round_in(minutes);
        forge.requests().iter().filter(|request| *request == "GET pulls/1").count()
    };
    assert_eq!([1, 1, 1, 2, 2].map(looks), [1, 0, 0, 1, 0]);

    for number in 2..=15 {
        swarm.finish(&format!("t{number}"), &format!("t{number}"), "x");
    }
    swarm.ctl("land").ok();
    assert_eq!([10, 11, 13].map(looks), [1, 0, 1]);
}
