//! A project with task branches, as the release that brought them stored it.

use super::{ROLES, open};
use crate::fixture::OP;

#[test]
fn it_carries_on_until_every_card_has_landed() {
    let (swarm, _) = open("2");
    let saved = swarm.ctl("checkpoint list --json").ok().json()[0]["ref"].as_str().unwrap().to_owned();
    assert_eq!(swarm.git(OP, &format!("show {saved}:unsaved.txt")), "unsaved");
    swarm.claims("c", "reopened").prints("REASON: the operator sent it back: Once more");
    swarm.claims("b", "claimed");
    swarm.hand_on("b").ok();
    swarm.claims("b", "red").prints("REASON: it fails on top of main");
    swarm.sh("b", "git rm -q bad && git commit -qm Mend").ok();
    swarm.sh(OP, "rm blocked-a.txt").ok();

    for _ in 0..10 {
        for item in swarm.attention() {
            swarm.sh(OP, item["commands"][0].as_str().unwrap()).ok();
        }
        for role in ROLES {
            let claim = swarm.next(role).ok();
            if claim.value("NEXT_ROLE").is_some() {
                swarm.hand_on(role).ok();
            } else if claim.out.contains("PAYLOAD:") {
                swarm.done(role).ok();
            }
        }
    }
    for task in ["landed", "finished", "reopened", "blocked", "red", "delivered", "claimed", "held", "new"] {
        assert_eq!(swarm.state(task), "landed", "{task}");
        assert!(task == "new" || swarm.has(OP, &format!("{task}-a.txt")), "{task}");
    }
    assert!(swarm.has(OP, "by-hand.txt") && swarm.has(OP, "claimed-b.txt"));
    assert!(!swarm.has(OP, "reverted-a.txt") && !swarm.has(OP, "cancelled-a.txt"));
    assert_eq!(swarm.state("reverted"), "reverted");
    assert!(swarm.subjects("main").contains(&"Title of red".to_owned()));
    assert_eq!(swarm.events("sent").iter().filter(|event| event["detail"] == "note to c: cut short").count(), 1);
    assert!(swarm.attention().is_empty());
    swarm.ctl("doctor").ok();
}
