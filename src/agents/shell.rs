//! Telling a shell that waits at its prompt from an agent that is, or was started by, a shell script.

use std::fs;
use std::process::Command;

const SHELLS: [&str; 11] = ["sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu"];

/// `pid` is the pane's first process, and `command` the name of the one that has its terminal.
pub(super) fn is_at_prompt(pid: &str, command: &str) -> bool {
    SHELLS.contains(&command.trim_start_matches('-')) && foreground(pid).is_some_and(|words| is_interactive(&words))
}

/// The command line of the process that leads the terminal's foreground group.
fn foreground(pid: &str) -> Option<Vec<String>> {
    if cfg!(target_os = "linux") {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let leader = stat.rsplit_once(')')?.1.split_whitespace().nth(5)?;
        let line = fs::read(format!("/proc/{leader}/cmdline")).ok()?;
        return Some(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect());
    }
    let ps = |column: &str, pid: &str| {
        String::from_utf8(Command::new("ps").args(["-o", column, "-p", pid]).output().ok()?.stdout).ok()
    };
    Some(ps("args=", ps("tpgid=", pid)?.trim())?.split_whitespace().map(String::from).collect())
}

/// A shell with options alone has no script and no `-c` text, so it reads commands from the terminal.
fn is_interactive(words: &[String]) -> bool {
    let mut rest = words.iter().skip(1);
    while let Some(word) = rest.next() {
        match word.as_str() {
            "--rcfile" | "--init-file" | "-o" | "-O" => drop(rest.next()),
            word if word.starts_with('-') => {}
            _ => return false,
        }
    }
    // A process that is on its way in or out has no command line.
    !words.is_empty()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_shell_without_a_script_is_interactive() {
        let interactive = |line: &str| super::is_interactive(&shlex::split(line).unwrap());
        assert!(["-zsh", "bash --norc -i", "bash --rcfile /x/rc", "/bin/sh"].into_iter().all(interactive));
        assert!(!["", "bash agent.sh", "sh -c 'agent; sh'", "bash -e /x/wrapper --flag"].into_iter().any(interactive));
    }
}
