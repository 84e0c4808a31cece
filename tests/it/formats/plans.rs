//! A project with a pool, routes, waiting cards and subtasks, as format version 2 stores it.

use super::busy::NO_TIME_LIMITS;
use super::{ROLES, open};
use crate::fixture::{OP, Swarm};

pub fn project() -> Swarm {
    let settings = format!("[routes]\nquick = ['b', 'd']\n{NO_TIME_LIMITS}");
    let swarm = Swarm::team(&["a", "b 2", "c", "d"], &settings);
    swarm.ctl("task new landed --route quick").ok();
    swarm.works("b", "landed", "landed.txt");
    swarm.passes("d", "landed");
    swarm.ctl("land").ok();

    swarm.ctl("task new whole --park --route quick").ok();
    swarm.splits(OP, "whole", &["merged", "claimed", "reassigned", "queued", "last --after claimed"]);
    swarm.sh(OP, "swarmctl task new later --after whole && swarmctl task new parked --park").ok();
    swarm.ctl("task start whole").ok();
    swarm.works("b", "merged", "merged.txt");
    swarm.passes("d", "merged");
    swarm.claims("b_2", "claimed");
    swarm.claims("b", "reassigned");
    swarm.ctl("retry reassigned --reassign").ok();
    swarm
}

#[test]
fn it_carries_on_until_every_card_has_landed() {
    let (swarm, _) = open("2-plans");
    swarm.claims("b_2", "claimed").prints("PARENT: whole").prints("CARD_TYPE: quick");
    swarm.ctl("task start parked").ok();
    for _ in 0..12 {
        for who in ROLES.into_iter().chain(["b_2"]) {
            if let Some(task) = swarm.next(who).ok().value("TASK_NAME") {
                swarm.commit(who, &format!("{task}.txt"), who).ok();
                swarm.hand_on(who).ok();
            }
        }
        swarm.ctl("land").ok();
    }
    for task in ["whole", "merged", "claimed", "reassigned", "queued", "last", "later", "parked"] {
        assert!(swarm.state(task) == "landed" && swarm.has(OP, &format!("{task}.txt")), "{task}");
    }
    assert_eq!(swarm.git(OP, "log --format=%s --grep='^Task: '").lines().count(), 4);
    assert!(swarm.attention().is_empty());
    swarm.ctl("doctor").ok();
}
