//! With `auto`, the daemon runs the queue.

use std::process::Child;

use crate::fixture::{OP, Swarm, eventually};

const AUTO: &str = "notify = 'true'\n[land]\nauto = true\n[timing]\nrewake_after = '200ms'\n";

pub struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub fn daemon(swarm: &Swarm) -> Daemon {
    let daemon = Daemon(swarm.command(OP, "handoffd").spawn().unwrap());
    eventually("the daemon runs", || swarm.status()["daemon"]["running"] == true);
    daemon
}

/// Returns once the daemon has been through several more rounds.
pub fn let_rounds_pass(swarm: &Swarm) {
    for _ in 0..5 {
        swarm.note("a", "b", "tick").ok();
        eventually("the note arrives", || swarm.mail("b", "inbox/new").len() == 1);
        swarm.sh("b", "ready_for_next && done_with_current").ok();
    }
}

#[test]
fn mail_flows_while_a_check_runs_and_the_task_lands_after_it() {
    let swarm = Swarm::with_queue(AUTO);
    swarm.during_the_check("until test -e ~/go; do sleep 0.05; done");
    let _daemon = daemon(&swarm);
    swarm.finish("one", "one", "x");
    eventually("it is being tested", || swarm.state("one") == "landing");
    let_rounds_pass(&swarm);
    assert!(swarm.attention().is_empty() && !swarm.has(OP, "one"));
    swarm.sh(OP, "touch ~/go").ok();
    eventually("it lands", || swarm.state("one") == "landed");

    swarm.finish("bad", "bad", "x");
    eventually("it is back with the fixer", || swarm.mail("a", "inbox/new").len() == 1);
}

#[test]
fn what_nothing_has_changed_for_is_not_tried_again() {
    let swarm = Swarm::with_queue(AUTO);
    swarm.commit(OP, "bad", "x").ok();
    swarm.finish("one", "one", "x");
    swarm.waiting("to_land");
    let _daemon = daemon(&swarm);
    let shows = |kind: &str| eventually(kind, || swarm.attention().iter().any(|item| item["kind"] == kind));
    shows("red_trunk");
    let_rounds_pass(&swarm);
    assert_eq!(swarm.check_runs().len(), 2);

    swarm.write(OP, "one", "in the way");
    swarm.sh(OP, "git rm -q bad && git commit -qm Mend").ok();
    shows("landing_blocked");
    let candidates = || swarm.git(".landing", "reflog").lines().count();
    let before = candidates();
    let_rounds_pass(&swarm);
    assert_eq!(candidates(), before);
    swarm.sh(OP, "rm one").ok();
    eventually("it lands", || swarm.state("one") == "landed");
}

#[test]
fn a_daemon_that_is_stopped_in_a_check_blames_nobody_and_one_round_carries_on() {
    let swarm = Swarm::with_queue(AUTO);
    swarm.finish("one", "one", "x");
    swarm.during_the_check("echo $$ > ~/pid; exec sleep 900");
    let _daemon = daemon(&swarm);
    eventually("the check runs", || swarm.sh(OP, "test -s ~/pid").code == Some(0));
    swarm.ctl("down").ok();
    eventually("the check has ended", || !swarm.sh(OP, "ps -o stat= -p $(cat ~/pid)").out.contains('S'));
    eventually("the daemon has let go of the queue", || swarm.state("one") == "finished");
    swarm.deliver();
    assert_eq!(swarm.state("one"), "landed");
}
