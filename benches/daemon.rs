//! What the daemon costs: the time from a send to the inbox, a burst, and memory and processor time at rest.
//!
//! `cargo bench --bench daemon`. It needs Linux, for `/proc`, and tmux.

#[path = "common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../tests/it/fixture.rs"]
mod fixture;

use std::fs::{self, File};
use std::io::Write;

use std::thread;
use std::time::{Duration, Instant};

use common::{IDLE_AGENT, median, millis, processor_time};
use fixture::{OP, Swarm, eventually};

const SENDS: usize = 41;
const BURST: usize = 50;
const BURSTS: usize = 5;
const REST: Duration = Duration::from_secs(60);

struct Running(Swarm);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.ctl("down");
    }
}

impl Running {
    fn start(roles: &[&str]) -> Self {
        let running = Self(Swarm::with(roles, IDLE_AGENT));
        running.0.ctl("up --detach").ok();
        running
    }

    fn six_roles() -> Self {
        Self::start(&["a", "b", "c", "d", "e", "f"])
    }

    fn pid(&self) -> u32 {
        self.0.read(OP, ".swarmforge/daemon/handoffd.pid").trim().parse().unwrap()
    }

    /// Commits, and writes the draft of a git handoff from a to b.
    fn prepare(&self, name: &str) {
        self.0.commit("a", "file.txt", name).ok();
        self.0.write("a", "tmp/draft", format!("type: git_handoff\nto: b\npriority: 50\ntask: {name}\n"));
    }

    fn send(&self) {
        assert!(self.0.command("a", "swarm_handoff").arg("tmp/draft").output().unwrap().status.success());
    }

    fn inbox(&self) -> usize {
        fs::read_dir(self.0.dir("b").join(".swarmforge/handoffs/inbox/new")).map_or(0, Iterator::count)
    }

    /// When the inbox of b first holds this many messages.
    fn arrival(&self, count: usize) -> Instant {
        let began = Instant::now();
        while self.inbox() < count {
            assert!(began.elapsed() < Duration::from_secs(60), "the mail never arrived");
            thread::sleep(Duration::from_micros(500));
        }
        Instant::now()
    }

    /// The least that any durable delivery costs here: one file written, synced, renamed, and its folder synced.
    fn floor(&self) -> Duration {
        let (began, home) = (Instant::now(), self.0.home());
        let mut file = File::create(home.join("staged")).unwrap();
        file.write_all(&[b'x'; 600]).and_then(|()| file.sync_all()).unwrap();
        fs::rename(home.join("staged"), home.join("placed")).and_then(|()| File::open(&home)?.sync_all()).unwrap();
        began.elapsed()
    }
}

fn median_ms(samples: Vec<Duration>) -> f64 {
    median(samples.into_iter().map(millis))
}

fn at_rest() {
    let roles: Vec<_> = (0..30).map(|number| format!("role-{number}")).collect();
    let swarm = Running::start(&Vec::from_iter(roles.iter().map(String::as_str)));
    thread::sleep(Duration::from_secs(10));
    let (pid, began) = (swarm.pid(), Instant::now());
    let before = processor_time(pid);
    thread::sleep(REST);
    let share = (processor_time(pid) - before).div_duration_f64(began.elapsed()) * 100.0;
    println!("| at rest with 30 workers: resident memory | {:.1} MB | |", common::megabytes(pid, "VmRSS").unwrap());
    println!("| at rest with 30 workers: share of a core, with the tmux and git that it runs | {share:.2}% | |");
}

fn one_at_a_time() {
    let swarm = Running::six_roles();
    let (mut whole, mut after_exit, mut floors) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=SENDS {
        swarm.prepare(&format!("task-{round}"));
        // Sends are seconds apart in a swarm, so each finds the daemon at rest.
        thread::sleep(Duration::from_millis(700));
        floors.push(swarm.floor());
        thread::scope(|scope| {
            let (arrival, began) = (scope.spawn(|| swarm.arrival(round)), Instant::now());
            swarm.send();
            let (exited, arrived) = (Instant::now(), arrival.join().unwrap());
            whole.push(arrived - began);
            after_exit.push(arrived.saturating_duration_since(exited));
        });
    }
    let (whole, after_exit, floor) = (median_ms(whole), median_ms(after_exit), median_ms(floors));
    let beside = format!("{:.1} times one synced write", after_exit / floor);
    println!("| from the sender's exit to the inbox | {after_exit:.1} ms | {beside} |");
    println!("| from the sender's start to the inbox | {whole:.1} ms | |");
}

fn bursts() {
    let swarm = Running::six_roles();
    let (mut times, mut floors) = (Vec::new(), Vec::new());
    for burst in 1..=BURSTS {
        // The daemon is held still, and not while it has a lock, so that it meets all the mail at once.
        let lock = File::open(swarm.0.root.join(".swarmforge/lock")).unwrap();
        lock.lock().unwrap();
        swarm.0.sh(OP, &format!("kill -STOP {}", swarm.pid())).ok();
        eventually("the daemon stands still", || {
            fs::read_to_string(format!("/proc/{}/stat", swarm.pid())).unwrap().contains(") T ")
        });
        drop(lock);
        for round in 0..BURST {
            swarm.prepare(&format!("task-{burst}-{round}"));
            swarm.send();
        }
        floors.push((0..BURST).map(|_| swarm.floor()).sum());
        let began = Instant::now();
        swarm.0.sh(OP, &format!("kill -CONT {}", swarm.pid())).ok();
        times.push(swarm.arrival(burst * BURST) - began);
    }
    let (time, floor) = (median_ms(times), median_ms(floors));
    println!("| a burst of {BURST} | {time:.0} ms | {:.1} times as many synced writes |", time / floor);
}

fn main() {
    if common::is_benchmarking() {
        println!("| Work | Measured | Beside a floor in the same run |\n|---|--:|---|");
        one_at_a_time();
        bursts();
        at_rest();
    }
}
