//! Measuring commands and servers in scratch projects, and printing a row.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::common::{median, millis, processor_time};
use crate::fixture::{OP, Swarm, eventually};

const ROUNDS: usize = 15;

/// A line of plain words, with no shell between.
pub fn command(swarm: &Swarm, who: &str, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = swarm.command(who, words.next().unwrap());
    command.args(words);
    command
}

/// What a command has cost, in milliseconds.
pub struct Cost {
    pub elapsed: f64,
    /// With that of its children.
    pub processor: f64,
}

/// Runs a line, which must print `expected`, so that no refusal is measured by mistake.
pub fn run(swarm: &Swarm, who: &str, line: &str, expected: &str) -> Cost {
    let said = swarm.home().join("said");
    let output = File::create(&said).unwrap();
    let mut command = command(swarm, who, line);
    command.stdout(output.try_clone().unwrap()).stderr(output);
    let began = Instant::now();
    let used = command.spawn().unwrap().wait4().unwrap();
    let cost = Cost { elapsed: millis(began.elapsed()), processor: millis(used.rusage.utime + used.rusage.stime) };
    let said = fs::read_to_string(said).unwrap();
    let is_as_expected = if expected.is_empty() { used.status.success() } else { said.contains(expected) };
    assert!(is_as_expected, "`{line}` should print {expected:?}:\n{said}");
    cost
}

/// The median of each figure. `round` gives one sample of each, so a change in the machine's load falls on all alike.
pub fn medians<const N: usize>(round: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    medians_of(ROUNDS, round)
}

pub fn medians_of<const N: usize>(rounds: usize, mut round: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    // The first makes folders and fills caches.
    round(0);
    rustix::fs::sync();
    let samples: Vec<_> = (1..=rounds).map(round).collect();
    std::array::from_fn(|figure| median(samples.iter().map(|sample| sample[figure])))
}

/// The processor time of one command in each of two projects.
pub fn in_both(swarms: &[Swarm; 2], who: &str, line: &str, expected: &str) -> [f64; 2] {
    medians(|_| swarms.each_ref().map(|swarm| run(swarm, who, line, expected).processor))
}

/// Prints a row. The times are those of the work and of what it is set beside.
pub fn row(work: &str, beside: &str, [time, floor]: [f64; 2]) {
    println!("| {work} | {time:.1} ms | {beside} | {floor:.1} ms | {:.2} |", time / floor);
}

/// Prints a row for a figure that is no time.
pub fn figure(work: &str, measured: &str) {
    println!("| {work} | {measured} | | | |");
}

/// Adds commits to a branch without any hook, and checks them out there. Each is a list of paths with their contents.
pub fn import(swarm: &Swarm, who: &str, commits: impl IntoIterator<Item = Vec<(String, String)>>) {
    let branch = swarm.git(who, "symbolic-ref HEAD");
    let mut script = format!("reset {branch}\nfrom {}\n", swarm.head(who));
    for (number, files) in commits.into_iter().enumerate() {
        script += &format!("commit {branch}\ncommitter B <b@example.invalid> now\ndata <<END\nChange {number}\nEND\n");
        for (path, contents) in files {
            script += &format!("M 644 inline {path}\ndata {}\n{contents}\n", contents.len());
        }
    }
    fs::write(swarm.home().join("import"), script).unwrap();
    swarm.sh(who, "git fast-import --quiet --date-format=now < ~/import && git reset -q --hard").ok();
}

/// So many files, twenty to a folder.
pub fn files(count: usize) -> Vec<(String, String)> {
    (0..count).map(|n| (format!("files/{}/{}/{n}.txt", n / 1000, n / 20), format!("file {n}\n"))).collect()
}

/// A swarm whose daemon runs, and perhaps its panes.
pub struct Running<'s>(pub &'s Swarm, Option<Child>);

impl<'s> Running<'s> {
    pub fn with_panes(swarm: &'s Swarm) -> Self {
        swarm.ctl("up --detach").ok();
        Self(swarm, None)
    }

    pub fn daemon_alone(swarm: &'s Swarm) -> Self {
        let running = Self(swarm, Some(swarm.command(OP, "handoffd").spawn().unwrap()));
        eventually("the daemon runs", || swarm.status()["daemon"]["running"] == true);
        running
    }

    /// The daemon's processor time, once it has had no more work for a moment.
    pub fn time_at_rest(&self) -> f64 {
        let pid = self.0.read(OP, ".swarmforge/daemon/handoffd.pid").trim().parse().unwrap();
        loop {
            let before = processor_time(pid);
            thread::sleep(Duration::from_millis(400));
            if processor_time(pid) == before {
                return millis(before);
            }
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.ctl("down");
        if let Some(daemon) = &mut self.1 {
            daemon.kill().and_then(|()| daemon.wait()).unwrap();
        }
    }
}

pub struct Dashboard {
    server: Child,
    url: String,
}

impl Dashboard {
    pub fn start(swarm: &Swarm) -> Self {
        let mut start = command(swarm, OP, "swarmctl dashboard");
        let mut server = start.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        Self { url: lines.find(|line| line.starts_with("http://")).unwrap(), server }
    }

    /// `address` is what comes before the token, such as `/task?id=login&`.
    pub fn page(&self, address: &str) -> String {
        let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        client.get(self.url.replace("/?", address)).call().unwrap().body_mut().read_to_string().unwrap()
    }

    /// The processor time for a page that must have these words. The kernel counts in steps of 10 ms, so it takes many.
    pub fn cost(&self, address: &str, expected: &str) -> f64 {
        const PAGES: u32 = 20;
        let before = processor_time(self.server.id());
        for _ in 0..PAGES {
            assert!(self.page(address).contains(expected), "{address} should have {expected:?}");
        }
        millis((processor_time(self.server.id()) - before) / PAGES)
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}
