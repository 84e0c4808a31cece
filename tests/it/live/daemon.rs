//! `handoffd` by itself, with no tmux.

use std::fs;
use std::process::Child;

use super::Live;
use crate::fixture::{OP, Swarm, eventually, programs};

fn project(settings: &str) -> Live {
    Live::new(Swarm::repo(), &["a none", "b none"], settings)
}

fn spawn(live: &Live) -> Child {
    let child = live.command(OP, "handoffd").spawn().unwrap();
    live.logs(&format!("started pid {}", child.id()));
    child
}

fn arrives(live: &Live, count: usize) {
    eventually("the mail arrives", || live.mail("b", "inbox/new").len() == count);
}

#[test]
fn there_is_one_daemon_and_it_stops_cleanly() {
    let live = project("");
    for stop in ["kill -TERM $(cat .swarmforge/daemon/handoffd.pid)", "touch .swarmforge/daemon/stop", "swarmctl down"]
    {
        let mut daemon = spawn(&live);
        live.sh(OP, "handoffd").ok().warns("already running");
        assert_eq!(live.daemon_pid(), daemon.id().to_string());
        assert_eq!(live.status()["daemon"]["running"], true);
        live.sh(OP, stop).ok();
        assert!(daemon.wait().unwrap().success());
        assert!(!live.has(OP, ".swarmforge/daemon/handoffd.pid") && live.attention().is_empty());
    }
    assert_eq!(live.log().matches(" stopped\n").count(), 3);
}

#[test]
fn its_death_shows_in_status_and_in_a_send() {
    let live = project("");
    live.note("a", "b", "no daemon was ever started").ok().lacks("daemon");
    live.deliver();
    let mut daemon = spawn(&live);
    live.kill_daemon();
    daemon.wait().unwrap();
    live.waiting("dead_daemon");
    live.note("a", "b", "hello").ok().warns("WARNING daemon:");
    live.ctl("doctor").exits(1).prints("has died");
    live.ctl("doctor --fix").ok();
    assert!(live.attention().is_empty());
}

#[test]
fn a_stale_pid_file_gets_no_stranger_signalled() {
    let live = project("");
    let mut stranger = live.command(OP, "sleep").arg("900").spawn().unwrap();
    live.write(OP, ".swarmforge/daemon/handoffd.lock", "");
    live.write(OP, ".swarmforge/daemon/handoffd.pid", stranger.id().to_string());
    live.ctl("down").ok();
    let was_spared = stranger.try_wait().unwrap().is_none();
    stranger.kill().and_then(|()| stranger.wait()).unwrap();
    assert!(was_spared);
}

#[test]
fn it_outlasts_broken_mail_broken_settings_and_a_deleted_outbox() {
    let live = project("");
    let mut daemon = spawn(&live);
    live.write(OP, ".swarmforge/handoffs/outbox/00_cut.handoff", "id: 1\nfro");
    live.note("a", "b", "one").ok();
    arrives(&live, 1);
    live.alerts("failed_mail");
    live.settings("level = ");
    fs::remove_dir_all(live.root.join(".swarmforge/handoffs/outbox")).ok();
    live.note("a", "b", "two").ok();
    arrives(&live, 2);
    live.alerts("settings");
    fs::remove_file(live.root.join(".swarmforge/daemon/handoffd.lock")).unwrap();
    assert!(daemon.wait().unwrap().success(), "it ends with its project");
}

#[test]
fn each_item_and_finished_card_is_notified_once_across_restarts() {
    let live = project("approve = ['a']");
    let mut daemon = spawn(&live);
    live.start("a", "job");
    live.commit("a", "a.txt", "a").ok();
    live.send("a", "b", "job").ok();
    live.alerts("approval");
    eventually("that is recorded", || {
        fs::read_to_string(live.root.join(".swarmforge/daemon/told.json")).is_ok_and(|told| told.contains("approval"))
    });
    live.ctl("down").ok();
    daemon.wait().unwrap();
    live.deliver();
    live.ctl(&format!("approve {}", live.waiting("approval"))).ok();
    live.next("b").ok();
    live.send("b", "a", "job").ok();
    for _ in 0..2 {
        live.deliver();
    }
    assert_eq!(live.notifications("approval").len(), 1);
    assert_eq!(Vec::from_iter(live.notifications("finished").iter().map(|card| &card["task"])), ["job"]);
}

#[test]
fn a_notifier_that_hangs_delays_no_mail() {
    let live = project("");
    live.settings("notify = 'touch ~/called; while [ -e ~/called ]; do sleep 0.1; done'");
    let mut daemon = spawn(&live);
    live.write(OP, ".swarmforge/handoffs/outbox/bad.handoff", "to: nobody\n\n");
    eventually("the notifier runs", || live.home().join("called").exists());
    live.note("a", "b", "hello").ok();
    arrives(&live, 1);
    assert!(!live.log().contains("notif"));
    live.ctl("down").ok();
    daemon.wait().unwrap();
}

#[test]
fn it_becomes_a_release_that_is_installed_over_it() {
    let live = project("");
    let installed = live.home().join("handoffd");
    // A copy of ours that is still open for writing in another thread's child could not be run.
    let install = format!("cp {} ~/new && mv ~/new ~/handoffd", programs().join("handoffd").display());
    live.sh(OP, &install).ok();
    let mut daemon = live.command(OP, installed.to_str().unwrap()).spawn().unwrap();
    let started = format!("started pid {}", daemon.id());
    live.logs(&started);

    live.sh(OP, "echo 'half a program' > ~/new && mv ~/new ~/handoffd").ok();
    live.note("a", "b", "one").ok();
    arrives(&live, 1);
    assert!(!live.log().contains("restarting"));

    live.sh(OP, &install).ok();
    live.note("a", "b", "two").ok();
    eventually("the new program has started", || live.log().matches(&started).count() == 2);
    live.note("a", "b", "three").ok();
    arrives(&live, 3);
    live.ctl("down").ok();
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn it_stops_and_says_so_when_a_later_release_raises_the_format() {
    let live = project("");
    let mut daemon = spawn(&live);
    live.sh(OP, "echo 99 > ~/format && mv ~/format .swarmforge/format").ok();
    live.write(OP, ".swarmforge/handoffs/outbox/late.handoff", "to: b\ntype: note\n\nhello\n");
    assert!(live.alerts("dead_daemon").contains("format version 99"));
    assert_eq!(daemon.wait().unwrap().code(), Some(1));
    assert_eq!(live.mail(OP, "outbox").len(), 1, "it has touched nothing");
}

#[test]
fn the_log_is_bounded() {
    let live = project("");
    live.write(OP, ".swarmforge/daemon/handoffd.log", "old\n".repeat(200_000));
    let mut daemon = spawn(&live);
    assert!(live.log().len() < 1000 && live.has(OP, ".swarmforge/daemon/handoffd.log.1"));
    live.ctl("down").ok();
    daemon.wait().unwrap();
}

#[test]
fn the_pane_stub_is_saved_at_done() {
    let live = project("");
    live.note("a", "b", "hello").ok();
    live.next("b").ok();
    live.sh("b", "SWARMFORGE_PANE_STUB='what b saw' done_with_current").ok();
    assert_eq!(live.read(OP, ".swarmforge/sessions/b/pane.txt"), "what b saw");
}
