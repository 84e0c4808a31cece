//! Telling a shell that waits at its prompt from an agent that is, or was started by, a shell script.

use crate::process;

const SHELLS: [&str; 11] = ["sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu"];

/// Whether a shell waits in the pane whose first process is `pid`. `command` names the process that has its terminal.
pub(super) fn is_at_prompt(pid: u32, command: &str) -> bool {
    SHELLS.contains(&command.trim_start_matches('-'))
        && process::foreground_leader(pid).is_some_and(|leader| is_interactive(&process::arguments(leader)))
}

/// Whether a shell with this command line reads from the terminal: it has options alone, and no script or `-c` text.
fn is_interactive(words: &[String]) -> bool {
    let mut rest = words.iter().skip(1);
    while let Some(word) = rest.next() {
        match word.as_str() {
            "--rcfile" | "--init-file" | "-o" | "-O" => {
                // The next word is the option's value.
                rest.next();
            }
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
