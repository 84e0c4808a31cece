//! A hub and its host, stopped while a result and a question wait on the host.

use super::busy::NO_TIME_LIMITS;
use super::open;
use crate::fixture::{OP, Swarm};
use crate::hosts::server::Server;
use crate::hosts::{Machine, Pair};

pub fn pair() -> Pair {
    let server = Server::open().unwrap();
    let mut hub = Machine::new(Swarm::team(&["a 0", "b 1"], NO_TIME_LIMITS));
    let url = server.url();
    hub.run_with(&[("SWARMFORGE_NATS_URL", &url)]);
    hub.connects();
    let mut host = hub.clone_repository();
    host.sh(OP, &format!("SWARMFORGE_NATS_URL={url} swarmctl join --name one --workers a=2 --no-start")).ok();
    host.run();
    hub.makes("landed");
    host.does("a", "landed", "landed.txt");
    hub.hears("b", "TASK_NAME: landed");
    hub.hand_on("b").ok();
    hub.ctl("land").ok();
    hub.makes("sent");
    hub.makes("asked");
    host.receives("a", "sent");
    host.receives("a_2", "asked");
    for machine in [&mut host, &mut hub] {
        machine.kill();
        machine.ctl("down").ok();
    }
    host.commit("a", "sent.txt", "sent").ok();
    host.hand_on("a").ok();
    host.sh("a_2", "echo Why > tmp/question && pack_dashboard_request clarify tmp/question").ok();
    Pair { host, hub, server }
}

#[test]
fn waiting_letters_take_effect_through_a_new_server() {
    let Some(server) = Server::open() else { return };
    let [mut hub, mut host] = ["2-hub", "2-host"].map(|version| Machine::new(open(version).0));
    for machine in [&mut hub, &mut host] {
        machine.run_with(&[("SWARMFORGE_NATS_URL", &server.url())]);
    }
    hub.hears("b", "TASK_NAME: sent");
    assert_eq!(hub.read("b", "sent.txt"), "sent");
    assert_eq!(hub.shows("question")["task"], "asked");
}
