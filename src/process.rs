//! Looking at another process.

use std::fs;
use std::process::Command;

/// The words of its command line, or none if it is gone. Outside Linux, an argument with spaces counts as several.
pub(crate) fn arguments(pid: u32) -> Vec<String> {
    let (line, separator) = if cfg!(target_os = "linux") {
        (fs::read(format!("/proc/{pid}/cmdline")), '\0')
    } else {
        (Command::new("ps").args(["-o", "command=", "-p", &pid.to_string()]).output().map(|output| output.stdout), ' ')
    };
    String::from_utf8_lossy(&line.unwrap_or_default()).trim_end().split(separator).map(String::from).collect()
}
