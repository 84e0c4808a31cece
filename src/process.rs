//! Looking at other processes. Linux has files for that, and elsewhere `ps` is asked.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fmt, fs, io};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::error::tolerate;
use crate::exec::Program;
use crate::text;

const HAS_PROC: bool = cfg!(target_os = "linux");

/// One process, told from any later one that gets its id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Process {
    pub(crate) pid: u32,
    started: String,
}

impl Process {
    /// `None` if it has ended.
    pub(crate) fn of(pid: u32) -> Option<Self> {
        let started = if HAS_PROC {
            let fields = status(pid).ok().filter(|fields| fields.first().is_some_and(|state| state != "Z"))?;
            fields.get(19)?.clone()
        } else {
            ps(&["-o", "lstart=", "-p", &pid.to_string()]).ok()?.trim().to_owned()
        };
        (!started.is_empty()).then_some(Self { pid, started })
    }

    pub(crate) fn is_alive(&self) -> bool {
        Self::of(self.pid).as_ref() == Some(self)
    }
}

/// Its command and id.
impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = arguments(self.pid);
        if let Some(program) = words.first_mut() {
            *program = program.rsplit('/').next().unwrap_or_default().to_owned();
        }
        write!(f, "`{}` (pid {})", text::excerpt(&words.join(" "), 60), self.pid)
    }
}

/// The words of its command line, or none if it is gone. Outside Linux, an argument with spaces counts as several.
pub(crate) fn arguments(pid: u32) -> Vec<String> {
    tolerate(read_arguments(pid), "read a process's arguments").unwrap_or_default()
}

/// The process that leads the foreground group of this one's terminal. `None` if it is gone or has no terminal.
pub(crate) fn foreground_leader(pid: u32) -> Option<u32> {
    let leader = if HAS_PROC {
        tolerate(status(pid), "read a process's terminal")?.get(5)?.clone()
    } else {
        tolerate(ps(&["-o", "tpgid=", "-p", &pid.to_string()]), "read a process's terminal")?
    };
    leader.trim().parse().ok()
}

/// The other processes that were started with a variable whose `NAME=value` begins with this.
pub(crate) fn with_variable(start: &str) -> Vec<Process> {
    let pids: Vec<u32> = if HAS_PROC {
        let has_it = |pid: &u32| {
            let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            variables.split_str("\0").any(|variable| variable.starts_with_str(start))
        };
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(has_it).collect()
    } else {
        let listed = tolerate(ps(&["-AEww", "-o", "pid=,command="]), "list the processes").unwrap_or_default();
        listed
            .lines()
            .filter(|line| line.contains(start))
            .filter_map(|line| line.split_whitespace().next()?.parse().ok())
            .collect()
    };
    pids.into_iter().filter(|pid| *pid != std::process::id()).filter_map(Process::of).collect()
}

/// A process that has a lock on the file. Only Linux tells.
pub(crate) fn holder_of(file: &Path) -> Option<Process> {
    let inode = format!(":{}", file.metadata().ok()?.ino());
    fs::read_to_string("/proc/locks").ok()?.lines().find_map(|line| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, _, pid, place, ..] if place.ends_with(&inode) => Process::of(pid.parse().ok()?),
            _ => None,
        }
    })
}

fn read_arguments(pid: u32) -> io::Result<Vec<String>> {
    if HAS_PROC {
        let line = fs::read(format!("/proc/{pid}/cmdline"))?;
        return Ok(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect());
    }
    Ok(ps(&["-o", "command=", "-p", &pid.to_string()])?.split_whitespace().map(String::from).collect())
}

/// The fields of Linux's `stat` file that follow the command's name, which may hold anything.
fn status(pid: u32) -> io::Result<Vec<String>> {
    let stat = fs::read(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once_str(")").map(|(_, fields)| fields).unwrap_or_default();
    Ok(fields.to_str_lossy().split_whitespace().map(String::from).collect())
}

fn ps(args: &[&str]) -> io::Result<String> {
    // A start time must read the same whoever asks.
    let output = Program::new("ps").args(args).env("LC_ALL", "C").env("TZ", "UTC").output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
