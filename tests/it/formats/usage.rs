//! A project with a ledger, a grant, a handoff that is held for its budget, and unknown usage.

use serde_json::json;

use super::busy::NO_TIME_LIMITS;
use super::open;
use crate::fixture::{OP, Swarm};
use crate::usage::reply;

pub fn project() -> Swarm {
    let swarm =
        Swarm::with(&["a", "b"], &format!("branches = 'task'\n{NO_TIME_LIMITS}\n[budget]\ntask_tokens = 100\n"));
    let transcript = swarm.root.join("transcript.jsonl");
    let stop = json!({ "hook_event_name": "Stop", "transcript_path": transcript });
    swarm.finish("landed", "landed.txt", "landed");
    swarm.ctl("land").ok();
    swarm.start("a", "costly");
    swarm.write(OP, "transcript.jsonl", reply("first", [150, 20, 3], jiff::Timestamp::now()));
    swarm.client_hook("a", "claude", &stop).ok();
    swarm.ctl("approve costly").ok();
    swarm.write(OP, "transcript.jsonl", reply("second", [200, 0, 0], jiff::Timestamp::now()));
    swarm.client_hook("a", "claude", &stop).ok().warns("is unknown");
    swarm.hand_on("a").ok().prints("HELD budget");
    std::fs::remove_file(transcript).unwrap();
    swarm
}

#[test]
fn counts_and_grants_are_kept() {
    let (swarm, _) = open("2-usage");
    assert_eq!(swarm.spent("costly"), json!([350, 20, 3]));
    let usage = &swarm.ctl("task show costly --json").ok().json()["usage"];
    assert_eq!((&usage["budget"], &usage["complete"]), (&json!({ "spent": 353, "limit": 253 }), &json!(false)));
    swarm.ctl("approve costly").ok().prints("goes from a to b. Granted 100 more tokens");
}
