//! Running the git program.

use std::ffi::OsStr;
use std::process::Output;

use super::paths::{path_bytes, path_text, split_fields};
use super::repo::Repo;
use crate::error::{Error, Result};
use crate::exec::Program;
use crate::model::ids::CommitId;
use crate::text;

/// A git command that is about to be run.
pub(super) struct Git {
    pub(super) command: Program,
}

impl Repo {
    /// A git command in this worktree.
    pub(super) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let mut command = Program::new("git");
        command.arg("-C").arg(self.dir()).args(args);
        // A reader that refreshed the index would hold `index.lock` against the agent's own commit.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        if let Some(index) = self.other_index() {
            command.env("GIT_INDEX_FILE", index);
        }
        Git { command }
    }

    /// A git command that runs no hooks, for our own bookkeeping.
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

    /// Like `paths`, for more than a command line holds.
    pub(super) fn paths_as_input<S: AsRef<str>>(self, paths: impl IntoIterator<Item = S>) -> Self {
        let mut listed = Vec::new();
        for path in paths {
            listed.extend(path_bytes(path.as_ref()).into_encoded_bytes());
            listed.push(0);
        }
        self.env("GIT_LITERAL_PATHSPECS", "1").args(["--pathspec-from-file=-", "--pathspec-file-nul"]).input(listed)
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.input(input);
        self
    }

    /// Runs it, whatever its exit status. It fails only if git cannot be started.
    pub(super) fn output(&mut self) -> Result<Output> {
        self.command.output().map_err(|cause| cannot_run(&cause))
    }

    /// The error for a run that failed with this output.
    pub(super) fn failure(&self, output: &Output) -> Error {
        let words: Vec<_> = self.command.get_args().map(OsStr::to_string_lossy).collect();
        let command = text::quote_all(words.iter().take(12));
        Error::failed(format!("`git {command}` failed: {}", text::hang(&said(output)))).hint(format!(
            "Put right what git reports (see `git {} status`), then run the command again.",
            text::quote_all(&words[..2])
        ))
    }

    /// The output of a run that must succeed.
    pub(super) fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub(super) fn run(self) -> Result<()> {
        self.bytes()?;
        Ok(())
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

    /// Completes a `git commit-tree` for our own bookkeeping, which needs neither the user's identity nor their key.
    pub(super) fn commit_of(mut self, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
        for who in ["AUTHOR", "COMMITTER"] {
            self = self.env(&format!("GIT_{who}_NAME"), "swarm-handoff").env(&format!("GIT_{who}_EMAIL"), "");
        }
        for parent in parents {
            self = self.args(["-p", parent.as_str()]);
        }
        let printed = self.args(["--no-gpg-sign", "-m", message, tree]).text()?;
        CommitId::parse(&printed).ok_or_else(|| Error::failed(format!("git made no commit of the tree {tree}")))
    }

    /// The output, or `None` for exit status 1, by which many commands say "no".
    pub(super) fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(path_text(&output.stdout).trim_end_matches('\n').to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }
}

pub(super) fn cannot_run(cause: &std::io::Error) -> Error {
    Error::failed(format!("could not run git: {cause}"))
        .hint("Put git 2.39 or later on PATH; check with `git --version`.")
}

/// All that git printed.
pub(super) fn said(output: &Output) -> String {
    let text = format!("{}{}", String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
    if text.trim().is_empty() { output.status.to_string() } else { text.trim().to_owned() }
}
