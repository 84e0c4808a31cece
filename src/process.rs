//! Looking at another process.

use std::{fs, io};

use crate::error::tolerate;
use crate::exec::Program;

/// The words of its command line, or none if it is gone. Outside Linux, an argument with spaces counts as several.
pub(crate) fn arguments(pid: u32) -> Vec<String> {
    tolerate(read_arguments(pid), "read a process's arguments").unwrap_or_default()
}

/// The process that leads the foreground group of this one's terminal. `None` if it is gone or has no terminal.
pub(crate) fn foreground_leader(pid: u32) -> Option<u32> {
    tolerate(read_foreground_leader(pid), "read a process's terminal")?
}

fn read_arguments(pid: u32) -> io::Result<Vec<String>> {
    if cfg!(target_os = "linux") {
        let line = fs::read(format!("/proc/{pid}/cmdline"))?;
        return Ok(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect());
    }
    Ok(ps("command=", pid)?.split_whitespace().map(String::from).collect())
}

fn read_foreground_leader(pid: u32) -> io::Result<Option<u32>> {
    if !cfg!(target_os = "linux") {
        return Ok(ps("tpgid=", pid)?.trim().parse().ok());
    }
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // It is the sixth field after the command's name, which may hold anything.
    let leader = stat.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(5));
    Ok(leader.and_then(|leader| leader.parse().ok()))
}

/// One column of `ps` for one process.
fn ps(column: &str, pid: u32) -> io::Result<String> {
    let output = Program::new("ps").args(["-o", column, "-p", &pid.to_string()]).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
