//! What the benchmarks share: their words, medians, and what Linux's `/proc` says of a process.

// Each benchmark uses a part.
#![allow(dead_code)]

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

/// An agent that sits at an empty input box. It takes a wake and does nothing.
pub const IDLE_AGENT: &str = "[agent.claude]\ncommand = ['sh', '-c', 'while printf \"> \"; read line; do :; done']\nprompt = '>'\nhooks = 'none'\n";

/// False under `cargo test --all-targets`, which runs a benchmark's program too.
pub fn is_benchmarking() -> bool {
    std::env::args().any(|arg| arg == "--bench")
}

/// Whether a part with this name is to run: it has one of the words on the command line, or there are none.
pub fn is_wanted(name: &str) -> bool {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut sorted = Vec::from_iter(samples);
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// How long a process, and the children that it has waited for, have run.
pub fn processor_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    // For user space, the unit of these fields is fixed at 10 ms.
    Duration::from_millis(10 * fields.map(|field| field.parse::<u64>().unwrap()).sum::<u64>())
}

/// One of a process's sizes in MB, such as `VmRSS`. `None` once it has ended.
pub fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"))?;
    Some(size.trim().parse::<f64>().unwrap() * 1024.0 / 1e6)
}

/// Runs a command, which must succeed, and returns the most that it had resident in MB.
pub fn peak_megabytes(command: &mut Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0.0;
    // The kernel keeps the high-water mark, so the last reading before the exit covers all before it.
    while child.try_wait().unwrap().is_none() {
        peak = megabytes(child.id(), "VmHWM").unwrap_or(peak);
    }
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    peak
}
