//! What it costs to work on other machines: the time from a send to a remote inbox, and the bytes that a task sends.
//!
//! `cargo bench --bench hosts`. It needs nats-server.

#[path = "common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../tests/it/fixture.rs"]
mod fixture;
#[allow(dead_code)]
#[path = "../tests/it/hosts/server.rs"]
mod server;

use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use common::median;
use fixture::{OP, Swarm, eventually};
use server::Server;

const SENDS: usize = 41;
const TASKS: usize = 5;

/// The chain a, b, c, d: the first two at the hub, and each of the others on a host of its own.
struct Team {
    daemons: Vec<Child>,
    hub: Swarm,
    hosts: [Swarm; 2],
    server: Server,
}

impl Drop for Team {
    fn drop(&mut self) {
        for daemon in &mut self.daemons {
            daemon.kill().and_then(|()| daemon.wait()).unwrap();
        }
    }
}

impl Team {
    /// The repository has so many files of 4 kB that do not compress.
    fn start(files: usize) -> Self {
        let server = Server::open().expect("nats-server is on PATH");
        let hub = Swarm::repo();
        let folder = "mkdir -p data/$n && head -c 400000 /dev/urandom | split -b 4000 - data/$n/";
        hub.sh(OP, &format!("for n in $(seq {}); do {folder}; done", files / 100)).ok();
        hub.write(OP, "roles.tsv", "role\tworkers\na\t1\nb\t1\nc\t0\nd\t0\n");
        hub.settings(&format!("branches = 'task'\nnotify = 'true'\n[cluster]\nurl = '{}'\n", server.url()));
        hub.sh(OP, "git add -A && git commit -qm Data && swarmctl init && git add -A && git commit -qm Swarm").ok();
        let daemons = vec![hub.command(OP, "handoffd").spawn().unwrap()];
        let mut team = Self { daemons, hub, hosts: ["one", "two"].map(Swarm::folder), server };
        for (host, role) in team.hosts.iter().zip(["c", "d"]) {
            host.git(OP, &format!("clone -q '{}' .", team.hub.root.display()));
            let join = format!("join --name host-{role} --workers {role}=1 --no-start");
            eventually("it has joined", || host.ctl(&join).code == Some(0));
            team.daemons.push(host.command(OP, "handoffd").spawn().unwrap());
        }
        // The first one waits for the hosts' first reports.
        team.pass("warm", 1000, Duration::ZERO);
        team
    }

    /// Takes a task along the chain, in which each role adds a file of this size, and lands it. Returns, for the
    /// first three roles, the time from the end of its helper until the next has the task in its inbox.
    fn pass(&self, task: &str, bytes: usize, rest: Duration) -> Vec<Duration> {
        let chain = [(&self.hub, "a"), (&self.hub, "b"), (&self.hosts[0], "c"), (&self.hosts[1], "d")];
        self.hub.ctl(&format!("task new {task}")).ok();
        let mut times = Vec::new();
        for (place, (machine, who)) in chain.into_iter().enumerate() {
            machine.next(who).ok().prints(&format!("TASK_NAME: {task}"));
            machine
                .sh(who, &format!("head -c {bytes} /dev/urandom > {task}-{who} && git add -A && git commit -qm {task}"))
                .ok();
            thread::sleep(rest);
            assert!(machine.command(who, "swarm_handoff").arg("--next").output().unwrap().status.success());
            times.extend(chain.get(place + 1).map(|(next, whose)| arrival(next, whose)));
        }
        eventually("it is finished", || self.hub.lane(task) == "done");
        self.hub.ctl(&format!("land {task}")).ok();
        times
    }

    /// The median of all the bytes that the machines published during a task. What the server passes on is left out.
    fn bytes(&self, size: usize) -> f64 {
        let mut tap = self.server.tap(">");
        let mut sent = |round| {
            tap.drain();
            self.pass(&format!("size-{size}-{round}"), size, Duration::from_millis(100));
            let published = tap.drain().into_iter().filter(|(subject, _)| !subject.starts_with("_INBOX."));
            published.map(|(_, bytes)| bytes.len() as f64).sum()
        };
        median((0..TASKS).map(&mut sent))
    }
}

fn arrival(machine: &Swarm, who: &str) -> Duration {
    let began = Instant::now();
    while machine.mail(who, "inbox/new").is_empty() {
        assert!(began.elapsed() < Duration::from_secs(60), "the mail never arrived");
        thread::sleep(Duration::from_millis(1));
    }
    began.elapsed()
}

fn handoffs(team: &Team) {
    // Sends are seconds apart in a swarm, so each finds the daemons at rest.
    let rounds: Vec<_> =
        (0..SENDS).map(|round| team.pass(&format!("t{round}"), 1000, Duration::from_millis(500))).collect();
    let millis = |step: usize| median(rounds.iter().map(|times| common::millis(times[step])));
    for (what, step) in [("from the hub to a host's inbox", 1), ("from a host to another host's inbox", 2)] {
        println!(
            "| {what} | {:.0} ms | {:.1} times a handoff within the hub |",
            millis(step),
            millis(step) / millis(0)
        );
    }
}

fn main() {
    if !common::is_benchmarking() {
        return;
    }
    println!("| Work | Measured | Beside a floor in the same run |\n|---|--:|---|");
    let team = Team::start(200);
    let (small, large) = (team.bytes(1000), team.bytes(1_000_000));
    handoffs(&team);
    drop(team);
    let bytes = Team::start(20_000).bytes(1000);
    println!(
        "| what a task sends, at 20,000 files (80 MB) | {:.1} kB | {:.2} times that at 200 files |",
        bytes / 1e3,
        bytes / small
    );
    // The first host gets two files and sends one, and the second gets three and sends one. Each gets the landing's four.
    println!(
        "| what a task sends whose commits have 15 MB that must cross | {:.1} MB | {:.2} times that size |",
        large / 1e6,
        large / 15e6
    );
}
