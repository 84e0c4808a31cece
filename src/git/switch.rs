//! Setting a worktree to another commit, whatever is in it. The caller saves what must not be lost.

use std::fs::{self, File};

use super::change::Change;
use super::repo::Repo;
use super::run::said;
use crate::error::{Error, IoContext, Result};
use crate::model::ids::CommitId;
use crate::on_disk;

impl Repo {
    /// Whether a file that `head` lacks stands where these changes add one. Git would overwrite even an ignored one.
    pub(crate) fn has_file_in_the_way(&self, head: &CommitId, changes: &[Change]) -> Result<bool> {
        for added in changes.iter().filter(|change| change.old.is_none()) {
            if let Some(path) = self.occupying(&added.path)
                && self.version(head, path)?.is_none()
                && !added.new.as_ref().is_some_and(|new| new.is_submodule() && self.file(path).is_dir())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Puts HEAD, the index and the tracked files at `commit`: on `branch`, which moves there, or else detached. Files
    /// that do not differ keep their times. Git inherits `lock`, so that it stays held if we are killed and git runs on.
    pub(crate) fn switch(&self, branch: Option<&str>, commit: &CommitId, lock: File) -> Result<()> {
        if self.checkout()?.is_rebasing() {
            self.git_quietly(["rebase", "--quit"]).run()?;
        } else if self.checkout()?.git_dir.join("rebase-apply").exists() {
            self.git_quietly(["am", "--quit"]).run()?;
        }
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
            Ok::<_, Error>(is_there && self.modified()?.is_empty())
        };
        if output.status.success() || has_happened()? {
            return Ok(());
        }
        Err(Error::failed(said(&output)).hint("Put right what git reports, then run the command again."))
    }

    /// The submodules that have been set up here, at any depth.
    pub(crate) fn submodules(&self) -> Result<Vec<Repo>> {
        if !self.file(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let listed =
            self.git(["submodule", "--quiet", "foreach", "--recursive", r#"printf '%s\0' "$displaypath""#]).fields()?;
        Ok(listed.iter().map(|path| Repo::at(&self.file(path))).collect())
    }

    /// Checks out the commits that HEAD records for those of these paths that are submodules and have been set up.
    pub(crate) fn update_submodules<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<()> {
        let head = self.require_head()?;
        let mut submodules = Vec::new();
        for path in paths.filter(|path| self.file(path).join(".git").exists()) {
            if self.version(&head, path)?.is_some_and(|version| version.is_submodule()) {
                submodules.push(path);
            }
        }
        if submodules.is_empty() {
            return Ok(());
        }
        self.git(["submodule", "--quiet", "update", "--checkout", "--recursive"]).paths(submodules).run()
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
