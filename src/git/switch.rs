//! Setting a worktree to another commit, whatever is in it. The caller saves what must not be lost.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use super::change::Change;
use super::paths::path_bytes;
use super::repo::Repo;
use super::run::{said, show_remarks};
use crate::error::{Error, IoContext, Result};
use crate::model::ids::CommitId;
use crate::on_disk;
use crate::text;

impl Repo {
    /// Whether a file that `head` lacks stands where these changes add one. Git would overwrite even an ignored one.
    pub(crate) fn has_file_in_the_way(&self, head: &CommitId, changes: &[Change]) -> Result<bool> {
        for added in changes.iter().filter(|change| change.old.is_none()) {
            if let Some(path) = self.occupying(&added.path)
                && self.version(head, path)?.is_none()
                && !self.is_other_case_of(path, changes.iter().map(|change| change.path.as_str()))
                && !added.new.as_ref().is_some_and(|new| new.is_submodule() && self.file(path).is_dir())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has `git status` show the edits that a switch with these changes would overwrite or stop at, though the index says
    /// not to look at their files.
    pub(crate) fn uncover_edits(&self, changes: &[Change]) -> Result<()> {
        let listed = self.git(["ls-files", "-z", "-v", "--sparse"]).fields()?;
        let changing: HashSet<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let assumed: Vec<_> = listed.iter().filter_map(|entry| entry.strip_prefix("h ")).collect();
        let skipped = listed.iter().filter_map(|entry| entry.strip_prefix("S ").or(entry.strip_prefix("s ")));
        let skipped = skipped.filter(|path| changing.contains(path) && self.file(path).is_file()).collect();
        for (option, paths) in [("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)] {
            if !paths.is_empty() {
                let input = path_bytes(&(paths.join("\0") + "\0")).into_encoded_bytes();
                self.git_quietly(["update-index", option, "-z", "--stdin"]).input(input).run()?;
            }
        }
        Ok(())
    }

    /// Puts HEAD, the index and the tracked files at `commit`: on `branch`, which moves there, or else detached. Files
    /// that do not differ keep their times. Git inherits `lock`, so that it stays held if we are killed and git runs on.
    pub(crate) fn switch(
        &self,
        branch: Option<&str>,
        commit: &CommitId,
        lock: File,
        sink: &dyn Fn(&str),
    ) -> Result<()> {
        self.quit_unfinished()?;
        let git = self.git(["checkout", "--quiet", "--force", "--no-recurse-submodules"]);
        let git = match branch {
            Some(branch) => git.args(["--no-track", "-B", branch]),
            None => git.args(["--detach"]),
        };
        let mut git = git.args([commit.as_str(), "--"]);
        git.command.stdin(lock);
        let output = git.output()?;
        // The user's `post-checkout` hook sets git's exit status, and cannot undo the checkout.
        let has_happened = || {
            let is_there = self.head()?.as_ref() == Some(commit) && self.branch()?.as_deref() == branch;
            Ok::<_, Error>(is_there && self.modified()?.iter().all(|file| self.is_submodule(&file.path)))
        };
        if output.status.success() || has_happened()? {
            show_remarks(&output, "the checkout", sink);
            return Ok(());
        }
        Err(Error::failed(said(&output)).hint("Put right what git reports, then run the command again."))
    }

    /// Whether what is on disk at `path` is one of the `leaving` files, on a file system that ignores case.
    pub(crate) fn is_other_case_of<'p>(&self, path: &str, mut leaving: impl Iterator<Item = &'p str>) -> bool {
        let identity = |path| self.file(path).symlink_metadata().ok().map(|meta| (meta.dev(), meta.ino()));
        leaving.any(|other| other != path && text::same_name(other, path) && identity(other) == identity(path))
    }

    /// Removes an untracked file, and the folders that this leaves empty.
    pub(crate) fn remove_untracked(&self, path: &str) -> Result<()> {
        let file = self.file(path);
        on_disk::remove(&file)?;
        for folder in file.ancestors().skip(1).take_while(|folder| *folder != self.dir()) {
            if fs::read_dir(folder).on("read", folder)?.next().is_some() {
                break;
            }
            fs::remove_dir(folder).on("remove", folder)?;
        }
        Ok(())
    }
}
