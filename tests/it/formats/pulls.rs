//! A project with a pull request in each standing, an issue, a setback and a rate limit.

use serde_json::json;

use super::busy::NO_TIME_LIMITS;
use super::open;
use crate::fixture::Swarm;
use crate::pull_requests::forge::MergeMethod;
use crate::pull_requests::server::Reply;
use crate::pull_requests::swarm;

pub fn project() -> Swarm {
    let (swarm, forge) = swarm(&format!("{NO_TIME_LIMITS}\n")).unwrap();
    for task in ["landed", "open", "closed", "reviewed"] {
        swarm.finish(task, task, "x");
    }
    swarm.ctl("land").ok();
    forge.merge(&swarm, 1, MergeMethod::Rebase);
    forge.check(2, "build", None);
    forge.pull(3, |pull| pull.is_closed = true);
    forge.review(4, "bob", "CHANGES_REQUESTED", "", &[json!({"path": "reviewed", "line": 1, "body": "Not so."})]);
    swarm.ctl("land").exits(1);
    forge.issue(7, "ann", "Later", "");
    swarm.ctl("task new --issue 7 --after open").ok();
    forge.fail("", Reply::error(429, "Slow down."));
    swarm.ctl("land open").exits(1);
    swarm
}

#[test]
fn pull_requests_and_their_rework_are_kept() {
    let (swarm, _) = open("2-pulls");
    let states = ["landed", "open", "closed", "reviewed"].map(|task| swarm.card(task)["pull_request"]["state"].clone());
    assert_eq!(states, ["merged", "open", "closed", "open"]);
    swarm.ctl("task diff landed").ok().prints("+x");
    swarm.claims("a", "reviewed").prints("bob wrote on reviewed:1:\n  > Not so.");
}
