//! Running helpers and the daemon, and killing them at random.

use super::dice::Dice;
use crate::fixture::{OP, Ran, Swarm};
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// With no command getting through for this long, the run ends and what is left counts as stuck.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub struct Chaos {
    pub swarm: Swarm,
    pub is_over: AtomicBool,
    pub handoffs: AtomicU64,
    pub helper_kills: AtomicU64,
    pub daemon_kills: AtomicU64,
    /// How long a helper took of late, so that kills fall all over its life on any machine.
    micros: AtomicU64,
}

/// Half of the kills take the helper's git along.
fn kill(child: &mut Child, dice: &mut Dice) {
    if dice.one_in(2) {
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    child.kill().unwrap();
}

impl Chaos {
    pub fn new(swarm: Swarm) -> Self {
        Self {
            swarm,
            is_over: false.into(),
            handoffs: 0.into(),
            helper_kills: 0.into(),
            daemon_kills: 0.into(),
            micros: 20_000.into(),
        }
    }

    /// Runs a helper as an agent would: again and again until it succeeds, or says `late` since a killed run did.
    pub fn helper(&self, dice: &mut Dice, who: &str, line: &str, late: Option<&str>) -> Option<Ran> {
        while !self.is_over.load(Relaxed) {
            let (mut said, started) = (tempfile::tempfile().unwrap(), Instant::now());
            let mut words = line.split(' ');
            let mut command = self.swarm.command(who, words.next().unwrap());
            command.args(words).stdout(said.try_clone().unwrap()).stderr(said.try_clone().unwrap());
            let mut child = command.process_group(0).spawn().unwrap();
            if dice.one_in(4) {
                sleep(Duration::from_micros(dice.below(self.micros.load(Relaxed) as usize) as u64));
                kill(&mut child, dice);
            }
            let mut ran =
                Ran { line: line.into(), code: child.wait().unwrap().code(), out: String::new(), err: String::new() };
            said.rewind().and_then(|()| said.read_to_string(&mut ran.out)).unwrap();
            match ran.code {
                None => drop(self.helper_kills.fetch_add(1, Relaxed)),
                Some(code) if code == 0 || late.is_some_and(|late| ran.out.contains(late)) => {
                    let took = started.elapsed().min(Duration::from_millis(500)).as_micros() as u64;
                    self.micros.store((7 * self.micros.load(Relaxed) + took) / 8, Relaxed);
                    return Some(ran);
                }
                Some(_) => {
                    eprintln!("{who}$ {line}\n{}", ran.out);
                    sleep(Duration::from_secs(2));
                }
            }
        }
        None
    }

    /// Runs one daemon after another, each for up to so many milliseconds.
    pub fn daemon(&self, lifetime: usize) {
        let dice = &mut Dice(u64::MAX);
        while !self.is_over.load(Relaxed) {
            let mut command = self.swarm.command(OP, "handoffd");
            let mut child = command.stdout(Stdio::null()).process_group(0).spawn().unwrap();
            sleep(Duration::from_millis(dice.below(lifetime) as u64));
            kill(&mut child, dice);
            self.daemon_kills.fetch_add(u64::from(child.wait().unwrap().code().is_none()), Relaxed);
        }
    }
}
