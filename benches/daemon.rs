//! What the daemon costs: the time from a send to the inbox, a burst, and memory and processor time at rest.
//!
//! `cargo bench --bench daemon`. It needs Linux, for `/proc`, and tmux. It exits 1 if a figure misses its target.

#[allow(dead_code)]
#[path = "../tests/it/fixture.rs"]
mod fixture;

use std::fs::{self, File};
use std::io::Write;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use fixture::{OP, Swarm, eventually};

const SENDS: usize = 41;
const BURST: usize = 50;
const BURSTS: usize = 5;
const REST: Duration = Duration::from_secs(60);
/// An agent that sits at an empty input box. It takes a wake and does nothing.
const AGENT: &str = "[agent.claude]\ncommand = ['sh', '-c', 'while printf \"> \"; read line; do :; done']\nprompt = '>'\nhooks = 'none'";

struct Running(Swarm);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.ctl("down");
    }
}

impl Running {
    fn six_roles() -> Self {
        let running = Self(Swarm::with(&["a", "b", "c", "d", "e", "f"], AGENT));
        running.0.ctl("up --detach").ok();
        running
    }

    fn pid(&self) -> String {
        self.0.read(OP, ".swarmforge/daemon/handoffd.pid").trim().to_owned()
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

fn median_ms(mut samples: Vec<Duration>) -> f64 {
    samples.sort();
    samples[samples.len() / 2].as_secs_f64() * 1000.0
}

/// The seconds that a process and the children that it has waited for have run.
fn processor_time(pid: &str) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks: f64 =
        stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4).map(|field| field.parse::<f64>().unwrap()).sum();
    // The unit of these fields is fixed for user space.
    ticks / 100.0
}

fn resident_mb(pid: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap().trim().trim_end_matches(" kB");
    kib.parse::<f64>().unwrap() * 1024.0 / 1e6
}

fn report(what: &str, figure: f64, unit: &str, target: f64, remark: &str) -> bool {
    let verdict = if figure <= target { "ok" } else { "MISSED" };
    println!("{what:<32} {figure:>8.2} {unit:<2}  target {target:>6} {unit:<2}  {verdict:<6} {remark}");
    figure <= target
}

fn at_rest() -> [bool; 2] {
    let swarm = Running::six_roles();
    thread::sleep(Duration::from_secs(10));
    let (pid, began) = (swarm.pid(), Instant::now());
    let before = processor_time(&pid);
    thread::sleep(REST);
    let share = (processor_time(&pid) - before) / began.elapsed().as_secs_f64() * 100.0;
    [
        report("at rest, resident memory", resident_mb(&pid), "MB", 15.0, "six roles"),
        report("at rest, share of a core", share, "%", 0.5, "with the tmux and git that it runs"),
    ]
}

fn one_at_a_time() -> bool {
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
    let remark =
        format!("{:.1} x one synced write ({floor:.2} ms); {whole:.1} ms from the helper's start", after_exit / floor);
    report("send to inbox, median", after_exit, "ms", 20.0, &remark)
}

fn bursts() -> bool {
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
    report(
        "a burst of 50, median",
        time,
        "ms",
        1000.0,
        &format!("{:.1} x fifty synced writes ({floor:.1} ms)", time / floor),
    )
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let met = [&[one_at_a_time(), bursts()][..], &at_rest()].concat();
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
