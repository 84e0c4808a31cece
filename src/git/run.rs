//! Running the git program.

use std::ffi::OsStr;
use std::process::Output;

use super::paths::{path_bytes, path_text, split_fields};
use super::repo::Repo;
use crate::error::{Error, Result};
use crate::exec::Program;
use crate::model::ids::CommitId;
use crate::text;

/// Settings that would change what our calls do, and for which git has no flag in every command.
const PINNED: [&str; 4] = [
    // Git would stop looking at each file that it checks out.
    "core.ignoreStat=false",
    // With a private index or a half-made clone, recursing breaks the submodule. `Repo::follow_submodules` moves them.
    "submodule.recurse=false",
    // What we write and read is UTF-8.
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
];

/// With one of these, git would read our paths in another way, or refuse them.
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// The setting that switches off the hooks that are files. Those that the configuration defines still run.
pub(super) const NO_HOOK_FILES: &str = "core.hooksPath=/dev/null";

/// A git command that is about to be run.
pub(super) struct Git {
    pub(super) command: Program,
}

impl Repo {
    /// A git command in this worktree.
    pub(super) fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let mut command = Program::new("git");
        command.arg("-C").arg(self.dir());
        for setting in PINNED {
            command.args(["-c", setting]);
        }
        command.args(args);
        for name in PATHSPEC_VARIABLES {
            command.env_remove(name);
        }
        // A reader that refreshed the index would hold `index.lock` against the agent's own commit.
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        if let Some(index) = self.other_index() {
            command.env("GIT_INDEX_FILE", index);
        }
        Git { command }
    }

    /// A git command for our own bookkeeping. It runs no hooks, and takes files whatever their line ends.
    pub(super) fn git_quietly<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let mut git = self.git(["-c", NO_HOOK_FILES, "-c", "core.safecrlf=false"]).env("SWARMFORGE_FALSE", "false");
        for name in self.configured_hooks() {
            git = git.args([format!("--config-env=hook.{name}.enabled=SWARMFORGE_FALSE")]);
        }
        git.args(args)
    }

    /// A git command that changes `branch` by a merge, without the options that the user has set for that branch.
    pub(super) fn git_merging_into(&self, branch: Option<&str>) -> Git {
        let blank = branch.map(|branch| format!("--config-env=branch.{branch}.mergeOptions=SWARMFORGE_EMPTY"));
        self.git(blank).env("SWARMFORGE_EMPTY", "")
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
        let mut own = &words[2..];
        while let Some(option) = own.first().filter(|word| word.starts_with('-')) {
            own = own.get(if option == "-c" { 2 } else { 1 }..).unwrap_or_default();
        }
        let command = text::quote_all(words[..2].iter().chain(own.iter().take(10)));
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

    /// Runs a merge. Returns git's words if it failed.
    pub(super) fn merge_outcome(mut self, sink: &dyn Fn(&str)) -> Result<Option<String>> {
        let output = self.output()?;
        if !output.status.success() {
            return Ok(Some(said(&output)));
        }
        show_remarks(&output, "the merge", sink);
        Ok(None)
    }

    /// Whether a question such as `git config --bool` is answered with `true`. No answer is a no.
    pub(super) fn answers_true(self) -> Result<bool> {
        Ok(self.answer()?.as_deref() == Some("true"))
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
    let text = text::plain(&output.stderr) + &text::plain(&output.stdout);
    if text.trim().is_empty() { output.status.to_string() } else { text.trim().to_owned() }
}

/// Passes on what the user's hooks and git printed in a command that did its work, such as why a hook failed.
pub(super) fn show_remarks(output: &Output, after: &str, sink: &dyn Fn(&str)) {
    let remarks = text::plain(&output.stderr);
    if !remarks.trim().is_empty() {
        let end = &remarks[remarks.ceil_char_boundary(remarks.len().saturating_sub(4000))..];
        sink(&format!("NOTICE: {after} is done. Git or a hook said:\n  {}", text::hang(end)));
    } else if !output.status.success() {
        sink(&format!("NOTICE: {after} is done, but a hook failed after it ({}).", output.status));
    }
}
