//! TLS, logins, and where a login must never turn up. The server is set up as the manual says.

use std::fs;

use super::server::Server;
use super::{BRISK, Machine};
use crate::fixture::{OP, Swarm, available, programs};

const MANUAL: &str = include_str!("../../../docs/hosts.md");

/// The first block of this kind in the manual, for a server on this machine.
fn block(kind: &str) -> String {
    let (_, rest) = MANUAL.split_once(&format!("```{kind}\n")).unwrap();
    rest.split_once("```").unwrap().0.replace("nats.example.com", "localhost")
}

/// A running server with TLS and the logins `hub` and `big`, and its address.
pub fn guarded_server() -> Option<(Server, String)> {
    let mut server = Server::with_config(&block("conf")).filter(|_| available("openssl"))?;
    Swarm::folder("keys").sh(OP, &format!("set -e; cd '{}'\n{}", server.dir().display(), block("sh"))).ok();
    server.start();
    let url = format!("tls://localhost:{}", server.port);
    Some((server, url))
}

fn give_login(machine: &Machine, server: &Server, login: &str) {
    let folder = machine.home().join(".config/swarm-handoff");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(server.dir().join("ca.pem"), folder.join("ca.pem")).unwrap();
    fs::write(folder.join("nats.toml"), login).unwrap();
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn the_manuals_server_carries_tasks_and_holds_each_login_to_its_name() {
    let Some((server, url)) = guarded_server() else { return };
    let mut hub = Machine::new(Swarm::team(&["a 0", "b 1"], &format!("{BRISK}[cluster]\nurl = '{url}'\n")));
    give_login(&hub, &server, &block("toml"));
    hub.run();
    hub.connects();

    let mut host = hub.clone_repository();
    let login = block("toml").replace("\"hub\"", "\"big\"").replace("the-hub", "big");
    for (wrong, cause) in [
        (login.replace("ca = ", "# "), "SWARMFORGE_NATS_CA"),
        (login.replace("of-big", "of-nobody"), "authorization violation"),
        (login.replace("password = ", "# "), "half given"),
        (login.replace("\"password-of-big\"", "password-of-big"), "nats.toml is invalid at line 2"),
        (login.replace("ca.pem", "gone.pem"), "gone.pem, which is no file"),
    ] {
        give_login(&host, &server, &wrong);
        host.join("big", "a=1").exits(1).warns(cause).lacks("password-of");
    }
    give_login(&host, &server, &format!("\u{feff}{}", login.replace('\n', "\r\n")));
    host.join("other", "a=1").exits(2).warns("Permissions Violation").warns("--name");
    assert!(!host.has(OP, ".swarmforge/cluster"));
    let traced = host.sh(OP, "SWARMFORGE_LOG=1 swarmctl join --name big --workers a=1 --no-start");
    traced.ok().warns("command=").lacks("password-of").lacks("$JS.API");
    host.run();

    // Both ways by the object store, twice, so that objects are replaced.
    for task in ["first", "second"] {
        hub.sh(OP, &format!("head -c 300000 /dev/urandom > {task}.hub && git add -A && git commit -qm Noise")).ok();
        hub.makes(task);
        host.receives("a", task);
        host.sh("a", &format!("head -c 300000 /dev/urandom > {task}.host && git add -A && git commit -qm Noise")).ok();
        host.hand_on("a").ok();
        hub.hears("b", &format!("TASK_NAME: {task}"));
        hub.hand_on("b").ok();
    }
    assert!(!host.log().contains("server lost"), "{}", host.log());
}

#[test]
fn an_address_that_is_not_loopback_needs_tls_and_a_login() {
    // Nothing is dialled before these checks.
    let swarm = Swarm::team(&["a 1"], "");
    for (url, cause) in [
        ("nats://192.0.2.1:4222", "needs TLS"),
        ("tls://localhost:1,nats://192.0.2.1:4222", "needs TLS"),
        ("tls://192.0.2.1:4222", "needs a login"),
        ("tls://me:secret@192.0.2.1", "may not hold a login"),
        ("http://localhost", "is no server's address"),
    ] {
        swarm.sh(OP, &format!("SWARMFORGE_NATS_URL={url} swarmctl doctor")).exits(1).prints(cause).lacks("secret");
    }
    for line in ["url = 'tls://me:secret@192.0.2.1'", "password = 'secret'"] {
        swarm.settings(&format!("branches = 'task'\n[cluster]\n{line}\n"));
        swarm.ctl("doctor").exits(1).prints("3: the ").prints("login").lacks("secret");
        swarm.ctl("task new t --park");
        swarm.sh(OP, "grep -r secret .swarmforge --exclude config.toml").exits(1);
    }
}

#[test]
fn the_helpers_and_the_hooks_are_linked_without_nats() {
    let has_nats = |program: &str| {
        let bytes = fs::read(programs().join(program)).unwrap();
        regex::bytes::Regex::new(r"\$JS\.API").unwrap().is_match(&bytes)
    };
    assert!(has_nats("handoffd") && has_nats("swarmctl"));
    for helper in [
        "swarm_handoff",
        "ready_for_next",
        "merge_and_process",
        "done_with_current",
        "pack_dashboard_request",
        "swarm_hook",
    ] {
        assert!(!has_nats(helper), "{helper}");
    }
}
