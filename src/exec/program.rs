//! A program that is about to be run.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdin, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use super::running::Running;
use super::trace::{self, ChildTrace};
use super::{guard, signals};

/// What git exports to a hook. A child that inherits them would work on the wrong worktree or index.
const HOOK_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_REFLOG_ACTION",
];
/// The server's address and login. Only the daemon is given them, and so no agent, check, hook or notifier.
pub(crate) const SERVER_VARIABLES: [&str; 6] = [
    "SWARMFORGE_NATS_URL",
    "SWARMFORGE_NATS_USER",
    "SWARMFORGE_NATS_PASSWORD",
    "SWARMFORGE_NATS_TOKEN",
    "SWARMFORGE_NATS_CA",
    "SWARMFORGE_NATS_LOGIN",
];
/// A longer limit is as good as none, and could overflow the clock.
const LONGEST_LIMIT: Duration = Duration::from_secs(10 * 365 * 86_400);

/// A command with its environment and streams.
///
/// By default it has no input, prints where we do, and stays in our process group, where it keeps the terminal.
pub(crate) struct Program {
    command: Command,
    input: Option<Vec<u8>>,
    limit: Option<Duration>,
}

impl Program {
    /// A program that does not see the variables of a git command that may be running us.
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        let mut new = Self::git_hook(program);
        for name in HOOK_VARIABLES {
            new.env_remove(name);
        }
        new.stdin(Stdio::null());
        new
    }

    /// A git hook that we run in git's place, with the variables and the input that git gave us.
    #[cfg_attr(not(test), expect(clippy::disallowed_methods, reason = "every child starts here"))]
    pub(crate) fn git_hook(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        for name in SERVER_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: None, limit: None }
    }

    /// Our daemon.
    pub(crate) fn daemon(program: impl AsRef<OsStr>) -> Self {
        let mut daemon = Self::new(program);
        daemon.envs(SERVER_VARIABLES.iter().filter_map(|name| Some(((*name).to_owned(), std::env::var(name).ok()?))));
        daemon
    }

    /// A line for the shell.
    pub(crate) fn shell(line: &str) -> Self {
        let mut shell = Self::new("/bin/sh");
        shell.args(["-c", line]);
        shell
    }

    pub(crate) fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.command.arg(arg);
        self
    }

    pub(crate) fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.command.args(args);
        self
    }

    pub(crate) fn get_args(&self) -> impl Iterator<Item = &OsStr> {
        self.command.get_args()
    }

    pub(crate) fn current_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn envs(&mut self, variables: impl IntoIterator<Item = (String, String)>) -> &mut Self {
        self.command.envs(variables);
        self
    }

    pub(crate) fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.command.env_remove(name);
        self
    }

    pub(crate) fn env_clear(&mut self) -> &mut Self {
        self.command.env_clear();
        self
    }

    pub(crate) fn stdin(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.command.stdin(stream);
        self
    }

    pub(crate) fn stdout(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.command.stdout(stream);
        self
    }

    pub(crate) fn stderr(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.command.stderr(stream);
        self
    }

    /// Gives it these bytes on stdin. It need not read them.
    pub(crate) fn input(&mut self, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.input = Some(bytes.into());
        self.stdin(Stdio::piped())
    }

    /// Limits its time. It gets a process group of its own, so that all that it starts can be ended with it: at the
    /// limit, and when SIGINT, SIGTERM or SIGHUP ends us. Such a group cannot read the terminal.
    pub(crate) fn timeout(&mut self, limit: Duration) -> &mut Self {
        self.limit = Some(limit.min(LONGEST_LIMIT));
        self.command.process_group(0);
        self
    }

    /// Lets it outlive us and a Ctrl-C in our terminal: it gets a group of its own, to which no signal is passed on.
    pub(crate) fn detach(&mut self) -> &mut Self {
        self.limit = None;
        self.command.process_group(0);
        self
    }

    pub(crate) fn spawn(&mut self) -> io::Result<Running> {
        debug_assert!(
            guard::children_are_allowed(),
            "`{}` is started where no child may be",
            trace::command_line(&self.command)
        );
        let mut trace = ChildTrace::begin(&self.command);
        let spawned = match self.limit {
            Some(_) => signals::spawn_group(&mut self.command),
            None => self.command.spawn(),
        };
        if let Err(error) = &spawned {
            trace.end(error);
        }
        let mut child = spawned?;
        let pipe = if self.input.is_some() { child.stdin.take() } else { None };
        let running = Running::new(child, self.limit.map(|limit| Instant::now() + limit), trace);
        if let (Some(pipe), Some(input)) = (pipe, self.input.take()) {
            std::thread::Builder::new().spawn(move || feed(pipe, &input))?;
        }
        Ok(running)
    }

    /// Runs it to its end. Past its time limit, the error is `TimedOut`.
    pub(crate) fn status(&mut self) -> io::Result<ExitStatus> {
        self.spawn()?.wait()
    }

    /// Like `status`, and collects what it prints.
    pub(crate) fn output(&mut self) -> io::Result<Output> {
        self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?.output()
    }

    /// Becomes the program, which keeps our process id and stdin. It returns only on failure.
    pub(crate) fn replace_process(&mut self) -> io::Error {
        ChildTrace::begin(&self.command).end("replaces this process");
        self.command.stdin(Stdio::inherit()).exec()
    }
}

fn feed(mut pipe: ChildStdin, input: &[u8]) {
    // If the child stops reading, its exit status says why.
    if let Err(error) = pipe.write_all(input)
        && error.kind() != ErrorKind::BrokenPipe
    {
        tracing::debug!(%error, "could not write a child's input");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_input_and_output_than_a_pipe_holds_get_through() {
        let input = vec![b'x'; 1 << 20];
        let output = Program::shell("tee /dev/stderr").input(input.clone()).output().unwrap();
        assert!(output.status.success() && output.stdout == input && output.stderr == input);
        assert!(Program::shell("true").input(input).status().unwrap().success());
    }

    #[test]
    fn the_limit_holds_for_a_child_and_nobody_waits_for_what_it_leaves_behind() {
        for line in ["sleep 60", "exec >&- 2>&-; sleep 60"] {
            let error = Program::shell(line).timeout(Duration::from_millis(100)).output().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut, "{line}");
        }
        let left = Program::shell("echo early; (sleep 5; echo late) &").output().unwrap();
        assert_eq!(left.stdout, b"early\n");
        assert_eq!(Program::shell("exit 3").timeout(Duration::MAX).status().unwrap().code(), Some(3));
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "`/bin/sh -c second` is started where no child may be")]
    fn no_child_starts_while_a_guard_lives() {
        drop(guard::NoChildren::enter());
        Program::shell("true").status().unwrap();
        let _guard = guard::NoChildren::enter();
        Program::shell("second").status().unwrap();
    }
}
