//! A project with role branches, as the first release stored it.

use std::fs;

use super::{ROLES, open};
use crate::fixture::OP;

#[test]
fn it_carries_on_until_every_card_has_landed() {
    let (swarm, _) = open("1");
    swarm.ctl("task new old-000").exits(1).warns("Duplicate");
    swarm.ctl("resume").ok();
    swarm.next("a").exits(2).prints("WAITING_FOR_APPROVAL").prints("CHAT: How is it going?");
    swarm.next("b").ok().prints("TASK_NAME: claimed").prints("ANSWER: Blue").prints("LINEAGE: v1/login");
    swarm.sh("b", "swarmctl check docs/guide.md").ok();
    swarm.write("b", "README.md", "not b's\n");
    swarm.sh("b", "git commit -qam Stray").blocked("writes");
    swarm.git("b", "checkout README.md");
    swarm.next("c").exits(1).warns("MERGE_BLOCKED:").prints("COUNT: 2");
    swarm.sh("c", "rm batched-1-b.txt").ok();
    let saved = swarm.ctl("checkpoint list --json").ok().json()[0]["ref"].as_str().unwrap().to_owned();
    assert_eq!(swarm.git(OP, &format!("show {saved}:unsaved.txt")), "unsaved");

    for _ in 0..12 {
        for item in swarm.attention() {
            swarm.sh(OP, item["commands"][0].as_str().unwrap()).ok();
        }
        for (role, next) in ROLES.iter().zip(ROLES.iter().cycle().skip(1)) {
            let claim = swarm.next(role).ok();
            match claim.value("NEXT_ROLE").and(claim.value("TASK_NAME")) {
                Some(task) => drop(swarm.send(role, next, task).ok()),
                None if claim.out.contains("PAYLOAD:") => drop(swarm.done(role).ok()),
                None => {}
            }
        }
    }
    swarm.ctl("land").ok();
    for task in ["landed", "finished", "batched-1", "batched-2", "claimed", "skipped", "delivered", "held", "new"] {
        assert_eq!(swarm.lane(task), "done", "{task}");
        assert!(task == "new" || swarm.has(OP, &format!("{task}-a.txt")), "{task}");
    }
    assert_eq!(swarm.events("sent").iter().filter(|event| event["detail"] == "note to c: cut short").count(), 1);
    assert!(
        swarm.mail("c", "inbox/completed").iter().any(|file| fs::read_to_string(file).unwrap().contains("cut short"))
    );
    assert!(swarm.attention().is_empty() && swarm.status()["delegations"][0].is_null());
    swarm.ctl("doctor").ok();
    assert_eq!(swarm.read(OP, ".swarmforge/format"), "1\n");

    swarm.settings(&format!("branches = 'task'\n{}", swarm.read(OP, ".swarmforge/config.toml")));
    swarm.ctl("task new alone --approved").ok();
    for role in ROLES {
        swarm.claims(role, "alone");
        if role == "b" {
            swarm.commit(role, "alone.txt", "x").ok();
        }
        swarm.hand_on(role).ok();
    }
    swarm.ctl("land").ok();
    assert_eq!(swarm.git(OP, "show --name-only --format="), "alone.txt");
    assert_eq!((swarm.read(OP, ".swarmforge/format").as_str(), swarm.state("held").as_str()), ("2\n", "landed"));

    swarm.ctl("uninstall").ok();
    assert_eq!(
        swarm.sh(OP, "cat .git/config .git/info/exclude; ls .git .git/hooks").out.matches("swarmforge").count(),
        0
    );
}
