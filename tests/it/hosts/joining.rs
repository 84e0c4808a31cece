//! `join` and `leave`.

use super::server::Server;
use super::{Machine, Pair};
use crate::fixture::{OP, Swarm, eventually};

#[test]
fn a_join_that_cannot_work_says_why_and_leaves_nothing() {
    let Some(server) = Server::open() else { return };
    let mut hub = Machine::hub(&server, &["lead 1", "a 0"], "[role.lead]\norchestrator = true\n");
    let _one = hub.host("one", "a=1");
    let clone = hub.clone_repository();
    let roll = hub.read(OP, ".swarmforge/cluster/roll.json");
    for (name, workers, cause) in [
        ("two", "aa=1", "the hub has no role 'aa' (nearest: 'a')"),
        ("two", "lead=1", "lead is an orchestrator"),
        ("two", "a=0", "at least 1 worker"),
        ("two", "a=5000", "at most 1,000"),
        ("two", "a=many", "a whole number"),
        ("two", "a=1,A=2", "named twice"),
        ("t.wo", "a=1", "cannot be a host's name"),
        ("ONE", "a=1", "another clone has joined as one"),
    ] {
        clone.join(name, workers).exits(2).warns(cause);
        assert_eq!(clone.sh(OP, "ls -A .swarmforge; git status --porcelain").out, "config.toml\n", "{cause}");
    }
    hub.join("self", "a=1").exits(2).warns("is a hub itself");
    Swarm::abc("").ctl("join --workers a=1").exits(2).warns("has a swarm of its own");
    clone.ctl("up").exits(1).warns("Run: swarmctl join");

    let other = Machine::new(Swarm::folder("other"));
    other.sh(OP, "git init -q && git commit -q --allow-empty -m Other").ok();
    other.join("two", "a=1").exits(1).warns("no server is named");
    let with_server = format!("SWARMFORGE_NATS_URL={} swarmctl join --workers a=1", server.url());
    other.sh(OP, &with_server).exits(2).warns("project is of another repository than this clone");
    let shallow = Swarm::folder("shallow");
    shallow
        .sh(OP, &format!("git clone -q --depth 1 'file://{}' . && {with_server}", hub.root.display()))
        .exits(2)
        .warns("--unshallow");
    assert_eq!(hub.read(OP, ".swarmforge/cluster/roll.json"), roll);
    assert!(hub.attention().is_empty());

    hub.kill();
    clone.join("two", "a=1").exits(1).warns("no hub answers").warns("swarmctl up");
}

#[test]
fn leaving_sends_what_is_finished_and_hands_the_rest_back() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0", "b 1"], "");
    let mut one = hub.host("one", "a=2");
    hub.makes("finished");
    hub.makes("begun");
    one.receives("a", "finished");
    one.receives("a_2", "begun");
    one.kill();
    one.commit("a", "finished.txt", "x").ok();
    one.hand_on("a").ok();
    one.write("a_2", "begun.txt", "half");
    hub.ctl("leave one").exits(2).warns("still holds").warns("retry --reassign");
    one.ctl("uninstall").exits(2).warns("swarmctl leave");

    let saved = one.ctl("leave").ok().prints("one has left").saved_ref();
    assert_eq!(one.git(OP, &format!("show {saved}:begun.txt")), "half");
    hub.hears("b", "TASK_NAME: finished");
    assert_eq!(hub.state("begun"), "queued");
    assert!(hub.status()["hosts"].is_null());
    hub.waiting("no_worker");
    one.ctl("leave").ok();
    one.ctl("up").exits(2).warns("swarmctl join");

    one.join("one", "a=1").ok();
    one.run();
    one.does("a", "begun", "begun.txt");
    eventually("it goes on", || hub.lane("begun") == "b");
    one.kill();
    one.ctl("leave").ok();
    one.ctl("uninstall --purge").ok();
    assert_eq!(one.sh(OP, "ls -A .swarmforge; git status --porcelain").out, "config.toml\n");
}

#[test]
fn joining_again_changes_the_workers_and_keeps_what_the_others_hold() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("kept");
    hub.makes("moved");
    host.receives("a", "kept");
    host.write("a", "kept.txt", "work in process");
    // The daemon that ran is started again.
    host.join("one", "a=2").ok();
    host.receives("a_2", "moved");
    host.join("two", "a=2").exits(2).warns("Run `swarmctl leave` first");
    host.join("one", "a=1,b=1").ok().prints("What a_2@one had done for moved is saved here");
    assert_eq!(hub.status()["hosts"][0]["workers"], serde_json::json!(["a@one", "b@one"]));
    assert_eq!([hub.state("kept"), hub.state("moved")], ["working", "queued"]);
    host.sh("a", "git add -A && git commit -qm Kept && swarm_handoff --next").ok();
    host.receives("b", "kept");
    host.receives("a", "moved");
}

#[test]
fn projects_on_one_server_see_only_their_own_mail() {
    let Some(Pair { hub, host, server }) = &Pair::start("") else { return };
    let mut twin = hub.clone_repository();
    twin.ctl("init").ok();
    twin.run();
    twin.connects();
    let mut its_host = hub.clone_repository();
    let choices = its_host.join("one", "a=1").exits(2).warns("several hubs").err;
    let id = twin.ctl("doctor").ok().out.split("this is the hub ").nth(1).unwrap()[..16].to_owned();
    assert!(choices.contains(&format!("--hub {id} (clone)")), "{choices}");
    its_host.join("one", &format!("a=1 --hub {id}")).ok();
    its_host.run();

    let mut tap = server.tap("*.*.>");
    hub.makes("first");
    twin.makes("second");
    host.does("a", "first", "first.txt");
    its_host.does("a", "second", "second.txt");
    hub.hears("b", "TASK_NAME: first");
    twin.hears("b", "TASK_NAME: second");
    assert!(!hub.has("b", "second.txt") && !twin.has("b", "first.txt"));
    let heard = tap.drain();
    let about = |task: &str| {
        heard.iter().filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(task)).collect::<Vec<_>>()
    };
    assert!(about("Do first").iter().all(|(subject, _)| !subject.contains(&id)));
    assert!(about("Do second").iter().any(|(subject, _)| subject.contains(&id)));
}

#[test]
fn no_worker_at_the_hub_needs_task_branches_and_no_orchestrator() {
    let swarm = Swarm::team(&["a 0", "b 1"], "");
    assert!(!swarm.has(OP, ".worktrees/a"));
    swarm.ctl("status").ok().prints("a: the role has no worker until a host joins");
    swarm.ctl("doctor").ok().prints("a has no worker");
    swarm.ctl("say hello").exits(2).warns("a has no worker who could read this");
    swarm.settings("branches = 'task'\n[role.a]\norchestrator = true\n");
    swarm.ctl("doctor").exits(1).prints("orchestrator runs only at the hub");
    let plain = Swarm::repo();
    plain.roster(&["a 0"]);
    plain.ctl("init").exits(1).warns("workers on other machines need task branches");
}

#[test]
fn a_clone_whose_name_has_gone_to_another_keeps_quiet_and_brings_its_result_under_a_new_one() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host: old, .. } = &mut pair;
    hub.makes("t");
    old.receives("a", "t");
    old.kill();
    old.commit("a", "old.txt", "old").ok();
    old.hand_on("a").ok();
    hub.ctl("pause a && swarmctl retry t --reassign && swarmctl leave one && swarmctl resume a").ok();
    let new = hub.host("one", "a=1");
    new.receives("a", "t");

    old.run();
    assert!(old.shows("host_trouble")["summary"].to_string().contains("another clone has the name one"));
    old.join("two", "a=1").ok();
    hub.shows("late_result");
    assert_eq!(hub.git(OP, "for-each-ref --format='%(subject)' refs/swarmforge/late"), "Change old.txt");
    new.hand_on("a").ok();
    hub.hears("b", "TASK_NAME: t");
    assert!(!hub.has("b", "old.txt"));
}

#[test]
fn a_damaged_membership_is_mended_as_printed_and_no_result_is_lost() {
    let Some(mut pair) = Pair::start("") else { return };
    let Pair { hub, host, .. } = &mut pair;
    hub.makes("t");
    host.receives("a", "t");
    host.kill();
    host.commit("a", "t.txt", "t").ok();
    host.hand_on("a").ok();
    host.write(OP, ".swarmforge/cluster/membership.json", "{");
    host.ctl("status").exits(1).warns("Remove that file").warns("swarmctl leave HOST");
    host.sh(OP, "rm .swarmforge/cluster/membership.json").ok();
    hub.ctl("pause a && swarmctl retry t --reassign && swarmctl leave one && swarmctl resume a").ok();
    host.join("one", "a=1").ok();
    hub.waiting("late_result");
    host.run();
    host.does("a", "t", "again.txt");
    hub.hears("b", "TASK_NAME: t");
}

#[test]
#[ignore = "long: `cargo sweeps` runs it"]
fn join_and_leave_are_killed_at_each_write_and_run_again() {
    let Some(server) = Server::open() else { return };
    let hub = Machine::hub(&server, &["a 0", "b 1"], "");
    hub.makes("t");
    for write in 1.. {
        let mut host = hub.clone_repository();
        let survives = |host: &Machine, command: &str| {
            let first = host.sh(OP, &format!("SWARMFORGE_TEST_CRASH_AT={write} swarmctl {command}"));
            host.ctl(command).ok();
            first.code == Some(0)
        };
        let has_joined = survives(&host, "join --name one --workers a=1 --no-start");
        host.run();
        host.receives("a", "t");
        host.kill();
        let has_left = survives(&host, "leave");
        assert_eq!((hub.state("t"), hub.count("reassigned", "t")), ("queued".into(), write), "{write}");
        assert!(hub.status()["hosts"].is_null());
        if has_joined && has_left {
            assert!(write > 10, "{write}");
            return;
        }
    }
}
