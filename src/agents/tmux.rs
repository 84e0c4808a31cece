//! Running tmux on the project's own socket, within a time limit.

use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;
use std::{env, fs};

use crate::error::{Error, IoContext, Result};
use crate::exec::Program;
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// The longest socket path that macOS allows.
const MAX_SOCKET_BYTES: usize = 103;
/// The variable that marks an agent, and all that it starts, with its session folder.
pub(crate) const AGENT_VARIABLE: &str = "SWARMFORGE_SESSION";

/// The inherited variables that would mislead tmux, or every agent that the server goes on to start.
pub(super) const FOREIGN: [&str; 8] = [
    AGENT_VARIABLE,
    "TMUX",
    "TMUX_PANE",
    "SWARMFORGE_ROLE",
    "SWARMFORGE_WORKER",
    "SWARMFORGE_PORT",
    "SWARMFORGE_FORCE",
    "CLAUDECODE",
];

/// One project's tmux server, which need not be running.
#[derive(Clone, Debug)]
pub(crate) struct Tmux {
    socket: PathBuf,
}

impl Tmux {
    /// The project's server. A `recorded` socket counts only if it was named for this very folder: a copy of the
    /// project carries the original's record, and SwarmForge leaves one too.
    pub(crate) fn of(root: &Path, recorded: Option<PathBuf>) -> Self {
        let name = &text::digest(root.as_os_str().as_encoded_bytes())[..16];
        let under =
            |base: PathBuf| base.join(format!("swarm-handoff-{}", rustix::process::getuid().as_raw())).join(name);
        let chosen = env::var_os("TMUX_TMPDIR").map(|base| under(base.into()));
        let usable = |socket: &PathBuf| socket.is_absolute() && socket.as_os_str().len() <= MAX_SOCKET_BYTES;
        let recorded = recorded.filter(|socket| socket.ends_with(name) && socket.exists());
        Self { socket: recorded.or(chosen.filter(usable)).unwrap_or_else(|| under("/tmp".into())) }
    }

    pub(crate) fn socket(&self) -> &Path {
        &self.socket
    }

    /// Whether the server is there. A sandbox that forbids asking is an error, never a "no".
    pub(crate) fn is_running(&self) -> Result<bool> {
        match UnixStream::connect(&self.socket) {
            Ok(_) => Ok(true),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(false),
            Err(error) => Err(Error::failed(format!(
                "access to the tmux socket {} is denied ({error}); the swarm may well be running",
                self.socket.display()
            ))
            .hint("Run the command again outside the sandbox, as the user who ran `swarmctl up`.")),
        }
    }

    /// Makes the socket's folder. It lies in a shared place, so it must be ours alone.
    pub(super) fn prepare(&self) -> Result<()> {
        let folder = self.socket.parent().unwrap_or(&self.socket);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).on("create", folder)?;
        let found = folder.symlink_metadata().on("read", folder)?;
        if found.is_dir() && found.uid() == rustix::process::getuid().as_raw() && found.mode() & 0o077 == 0 {
            return Ok(());
        }
        Err(Error::failed(format!("{} is not a private folder of yours", folder.display()))
            .hint("Remove it, or set TMUX_TMPDIR to another folder, then run `swarmctl up` again."))
    }

    /// tmux with these commands, and neither the user's server nor their configuration.
    pub(super) fn command(&self, commands: &[&[&str]]) -> Program {
        let mut tmux = Program::new("tmux");
        // Without -u, tmux spells every character outside ASCII as `_` when the locale is not UTF-8.
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        for (index, words) in commands.iter().enumerate() {
            if index > 0 {
                tmux.arg(";");
            }
            tmux.args(words.iter().map(|word| escaped(word)));
        }
        for name in FOREIGN {
            tmux.env_remove(name);
        }
        tmux
    }

    /// Runs the commands in one call, so that nothing comes between them, and returns what they print.
    pub(super) fn run(&self, commands: &[&[&str]]) -> Result<String> {
        let mut tmux = self.command(commands);
        let output = self.finish(&mut tmux)?;
        // A server that has ended leaves a socket on which nobody listens.
        if !output.status.success() && !self.is_running()? && self.socket.exists() {
            return Err(not_running());
        }
        self.printed(output)
    }

    /// Runs what `command` made, where no server need be running, and returns what it prints.
    pub(super) fn run_without_server(&self, mut tmux: Program) -> Result<String> {
        self.printed(self.finish(&mut tmux)?)
    }

    fn finish(&self, tmux: &mut Program) -> Result<Output> {
        tmux.timeout(TIME_LIMIT).output().map_err(|cause| self.cannot_run(&cause))
    }

    /// What tmux printed, or its complaint as an error.
    fn printed(&self, output: Output) -> Result<String> {
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        Err(Error::failed(format!("tmux failed: {}", text::excerpt(&printed, 300))).hint(self.how_to_look()))
    }

    pub(super) fn cannot_run(&self, cause: &io::Error) -> Error {
        match cause.kind() {
            ErrorKind::NotFound => missing(),
            ErrorKind::TimedOut => {
                Error::failed(format!("tmux gave no answer in {} s", TIME_LIMIT.as_secs())).hint(self.how_to_look())
            }
            _ => Error::failed(format!("could not run tmux: {cause}")).hint(self.how_to_look()),
        }
    }

    /// The hint for any trouble with tmux.
    fn how_to_look(&self) -> String {
        let socket = text::quote(&self.socket.to_string_lossy());
        format!("Look with `tmux -S {socket} list-panes -a`, or start afresh with `swarmctl down` and `swarmctl up`.")
    }

    /// Refuses a tmux that is missing or too old.
    pub(crate) fn check_version(&self) -> Result<()> {
        let printed = self.run_without_server(self.command(&[&["-V"]]))?;
        if is_too_old(&printed) {
            return Err(Error::failed(format!("{} is too old: a live swarm needs tmux 3.2 or later", printed.trim()))
                .hint("Install a newer tmux, then run `swarmctl up` again."));
        }
        Ok(())
    }
}

/// A word that tmux takes as it is. A semicolon at its end would end the command.
fn escaped(word: &str) -> String {
    match word.strip_suffix(';') {
        Some(rest) => format!("{rest}\\;"),
        None => word.to_owned(),
    }
}

fn is_too_old(version: &str) -> bool {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u32>().ok());
    // A build from source may carry no number.
    numbers.next().zip(numbers.next()).is_some_and(|found| found < (3, 2))
}

fn missing() -> Error {
    Error::failed("tmux is not installed, or not on PATH")
        .hint("Install tmux 3.2 or later (`apt install tmux`, `brew install tmux`), then run the command again.")
}

pub(crate) fn not_running() -> Error {
    Error::failed("the swarm is not running").hint("Start it with `swarmctl up`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_socket_is_short_and_belongs_to_one_folder() {
        let long = Tmux::of(Path::new(&"/deep".repeat(60)), None);
        assert!(long.socket.as_os_str().len() <= MAX_SOCKET_BYTES);
        let folder = tempfile::tempdir().unwrap();
        let recorded = folder.path().join(long.socket.file_name().unwrap());
        fs::write(&recorded, "").unwrap();
        assert_eq!(Tmux::of(Path::new(&"/deep".repeat(60)), Some(recorded.clone())).socket, recorded);
        assert_ne!(Tmux::of(Path::new("/a/copy"), Some(recorded.clone())).socket, recorded);
    }

    #[test]
    fn versions() {
        let old = ["tmux 2.9a", "tmux 3.1c", "tmux 3.2", "tmux 3.10", "tmux next-3.6", "tmux master"].map(is_too_old);
        assert_eq!(old, [true, true, false, false, false, false]);
    }
}
