//! The items that come of hosts, and that what each offers leads out.

use serde_json::Value;

use super::Pair;
use crate::fixture::{OP, Swarm, eventually};

fn command(item: &Value) -> &str {
    item["commands"][0].as_str().unwrap()
}

#[test]
fn a_silent_hosts_task_moves_only_when_it_is_reassigned_and_its_late_result_is_saved() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    host.kill();
    host.commit("a", "late.txt", "late").ok();
    host.hand_on("a").ok();
    let two = hub.host("two", "a=1");
    hub.let_hours_pass(1);
    let silent = hub.attention().into_iter().find(|item| item["task"] == "t").unwrap();
    assert_eq!([&silent["kind"], &silent["role"], &hub.worker("a@one")["state"]], ["silent_host", "a@one", "silent"]);
    two.is_idle("a");

    hub.sh(OP, command(&silent)).ok().prints("starts from its last handoff").prints("stays on one");
    two.receives("a", "t").prints("it was taken from a@one");
    assert!(!two.has("a", "late.txt"));
    host.run();
    let late = hub.shows("late_result");
    let saved = late["summary"].as_str().unwrap().rsplit(' ').next().unwrap();
    assert_eq!(hub.git(OP, &format!("show {saved}:late.txt")), "late");
    host.hears("a", "CANCELLED: t");
    assert_eq!(hub.worker("a@two")["task"], "t");

    two.commit("a", "t.txt", "t").ok();
    two.hand_on("a").ok();
    hub.hears("b", "TASK_NAME: t");
    hub.hand_on("b").ok();
    hub.ctl("land").ok();
    assert_eq!(hub.git(OP, "show --format= --name-only"), "t.txt");
    assert_eq!([hub.count("sent", "t"), hub.count("late_result", "t")], [2, 1]);
    hub.sh(OP, command(&late)).ok();
    assert!(hub.attention().iter().all(|item| item["kind"] != "late_result"));
}

#[test]
fn a_result_for_an_older_claim_of_the_same_worker_takes_no_effect() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    host.kill();
    host.commit("a", "old.txt", "old").ok();
    host.hand_on("a").ok();
    let letter = host.read(OP, ".swarmforge/cluster/outbox/000000001.letter");
    host.sh(OP, "rm .swarmforge/cluster/outbox/*").ok();
    hub.ctl("retry --reassign a@one").ok();
    host.run();
    host.receives("a", "t");
    host.write(OP, ".swarmforge/cluster/outbox/000000001.letter", letter);
    hub.shows("late_result");
    assert_eq!([hub.lane("t"), hub.state("t")], ["a", "working"]);
}

#[test]
fn a_host_that_has_just_fallen_silent_gets_no_task() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.settings(&format!("{}silent_after = '1s'\n", hub.read(OP, ".swarmforge/config.toml")));
    host.kill();
    hub.shows("silent_host");
    hub.makes("t");
    let two = hub.host("two", "a=1");
    eventually("a worker has the task", || hub.state("t") == "working");
    assert_eq!(hub.worker("a@two")["task"], "t");
    two.receives("a", "t");
}

#[test]
fn an_idle_host_that_is_gone_is_announced_and_can_be_dropped() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    host.kill();
    hub.settings(&format!("{}silent_after = '1s'\n", hub.read(OP, ".swarmforge/config.toml")));
    let item = hub.shows("silent_host");
    eventually("the operator is told", || hub.sh(OP, "cat ~/notified").out.contains("the host one has been silent"));
    hub.ctl("doctor").exits(1).prints("is silent");
    hub.sh(OP, command(&item)).ok();
    assert!(hub.attention().is_empty());

    hub.makes("t");
    host.run();
    eventually("the host learns of it", || {
        host.attention().iter().any(|item| item["summary"].to_string().contains("dropped"))
    });
    host.join("one", "a=1").ok();
    host.receives("a", "t");
}

#[test]
fn a_lost_server_is_announced_and_blames_no_host() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, server } = &mut pair;
    server.kill();
    eventually("status says so at once", || hub.ctl("status").out.contains("The daemon has no server"));
    for machine in [&*hub, &*host] {
        machine.let_hours_pass(1);
        machine.shows("lost_server");
        machine.waiting("lost_server");
        machine.ctl("doctor").exits(1).prints("the daemon has no server");
    }
    assert_eq!(hub.status()["hosts"][0]["state"], "unheard");
    server.start();
    eventually("the item goes", || host.attention().is_empty());
}

#[test]
fn mail_for_a_role_with_no_worker_is_not_left_unsaid() {
    let swarm = Swarm::team(&["a 0", "b 1"], "");
    assert!(swarm.attention().is_empty());
    swarm.ctl("task new t").ok();
    swarm.deliver();
    swarm.waiting("no_worker");
    swarm.roster(&["a 1", "b 1"]);
    swarm.ctl("init").ok();
    swarm.claims("a", "t");
}

#[test]
fn a_task_can_go_from_one_worker_of_a_host_to_another() {
    let Some(server) = super::Server::open() else { return };
    let hub = super::Machine::hub(&server, &["a 0", "b 1"], "");
    let mut host = hub.host("one", "a=2");
    hub.ctl("pause a && swarmctl resume a_2@one").ok();
    hub.makes("t");
    host.receives("a_2", "t");
    hub.ctl("resume a").ok();
    // The host must find both changes in one set of orders.
    host.kill();
    hub.ctl("retry t --reassign").ok();
    host.run();
    host.receives("a", "t");
    host.hears("a_2", "CANCELLED: t").prints("NO_TASK");
    host.ctl("doctor").ok();
    assert_eq!(host.events("delivered").len(), 2);
}
