//! Running the git program.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use super::{Repo, path_bytes, path_text};
use crate::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::text;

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

pub(crate) fn clear_git_variables(command: &mut Command) -> &mut Command {
    HOOK_VARIABLES.iter().fold(command, Command::env_remove)
}

pub(super) struct Git {
    pub(super) command: Command,
    input: Option<Vec<u8>>,
}

impl Repo {
    pub(super) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let mut command = Command::new("git");
        clear_git_variables(&mut command).arg("-C").arg(&self.dir).args(args).stdin(Stdio::null());
        // A reader that refreshed the index would hold `index.lock` against the agent's own commit.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        Git { command, input: None }
    }

    /// For our own bookkeeping, which is none of the user's hooks' business.
    pub(super) fn git_quietly<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        self.git(["-c", "core.hooksPath=/dev/null"]).args(args)
    }
}

impl Git {
    pub(super) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    /// Appends paths that are names, not patterns.
    pub(super) fn paths<S: AsRef<str>>(self, paths: impl IntoIterator<Item = S>) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "1")
            .args(["--"])
            .args(paths.into_iter().map(|path| path_bytes(path.as_ref())))
    }

    /// The same for more paths than a command line holds.
    pub(super) fn paths_as_input<S: AsRef<str>>(self, paths: impl IntoIterator<Item = S>) -> Self {
        let listed = paths.into_iter().flat_map(|path| [path_bytes(path.as_ref()).into_encoded_bytes(), vec![0]]);
        self.env("GIT_LITERAL_PATHSPECS", "1")
            .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
            .input(listed.flatten().collect::<Vec<_>>())
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Fails only if git cannot be started.
    pub(super) fn output(&mut self) -> Result<Output> {
        let unavailable = |cause: std::io::Error| {
            Error::failed(format!("could not run git: {cause}"))
                .hint("Put git 2.39 or later on PATH; check with `git --version`.")
        };
        let Some(input) = self.input.take() else { return self.command.output().map_err(unavailable) };
        let piped = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(unavailable)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
            child.wait_with_output().map_err(unavailable)
        })
    }

    pub(super) fn failure(&self, output: &Output) -> Error {
        let words: Vec<_> = self.command.get_args().map(OsStr::to_string_lossy).collect();
        let command = text::quote_all(words.iter().take(12));
        Error::failed(format!("`git {command}` failed: {}", text::hang(&said(output)))).hint(format!(
            "Put right what git reports (see `git {} status`), then run the command again.",
            text::quote_all(&words[..2])
        ))
    }

    pub(super) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub(super) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub(super) fn text(self) -> Result<String> {
        Ok(path_text(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// The output of a command that was given `-z`.
    pub(super) fn fields(self) -> Result<Vec<String>> {
        Ok(split_fields(&self.bytes()?))
    }

    pub(super) fn commits(self) -> Result<Vec<CommitId>> {
        Ok(self.text()?.lines().filter_map(CommitId::parse).collect())
    }

    /// For commands whose exit status 1 means "no".
    pub(super) fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(path_text(&output.stdout).trim_end_matches('\n').to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }
}

pub(super) fn split_fields(bytes: &[u8]) -> Vec<String> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(path_text).collect()
}

/// All that git printed.
pub(super) fn said(output: &Output) -> String {
    let text = format!("{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
    if text.trim().is_empty() { output.status.to_string() } else { text.trim().to_owned() }
}
