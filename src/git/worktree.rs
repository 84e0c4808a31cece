//! Creating, mending and removing the roles' worktrees.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::locate::Checkout;
use super::paths::path_bytes;
use super::repo::Repo;
use super::run::{Git, show_remarks};
use super::submodules::CLONES;
use crate::atomic;
use crate::error::{IoContext, Result};
use crate::model::ids::CommitId;
use crate::text;

/// Where git-crypt looks for its keys: in each worktree's own git directory.
const KEYS: &str = "git-crypt";

impl Repo {
    /// Whether this folder only holds the repository, and is no checkout of it.
    pub(crate) fn is_bare(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--is-bare-repository"]).text()? == "true")
    }

    /// What git's list says of the worktree at `path`, whose folder need not exist.
    fn worktree_entry(&self, path: &Path) -> Result<Option<Vec<String>>> {
        let mut listed = self.git(["worktree", "list", "--porcelain", "-z"]).fields()?.into_iter();
        let found = listed.find(|line| line.strip_prefix("worktree ").is_some_and(|listed| path_bytes(listed) == path));
        Ok(found.map(|_| listed.take_while(|line| !line.starts_with("worktree ")).collect()))
    }

    /// Where HEAD was in a worktree that was deleted while it was on no branch. Only git's entry still keeps that.
    pub(crate) fn detached_head_of(&self, path: &Path) -> Result<Option<CommitId>> {
        let entry = self.worktree_entry(path)?.filter(|entry| entry.iter().any(|line| line == "detached"));
        Ok(entry.and_then(|entry| entry.iter().find_map(|line| CommitId::parse(line.strip_prefix("HEAD ")?))))
    }

    /// The command that adds a worktree on this branch. A new branch starts at HEAD.
    fn adding(&self, path: &Path, branch: &str, options: &[&str]) -> Result<Git> {
        let git = self.git(["worktree", "add", "--quiet"]).args(options);
        // `--force` takes over the entry of a worktree whose folder was deleted; it also lets a branch be checked out
        // twice, so it is given only then.
        let git = git.args(self.worktree_entry(path)?.map(|_| "--force"));
        Ok(if self.branch_tip(branch)?.is_some() {
            git.args([path]).args([branch])
        } else {
            git.args(["--no-track", "-b", branch]).args([path]).args(["HEAD"])
        })
    }

    /// Checks the branch out at `path`.
    pub(crate) fn add_worktree(&self, path: &Path, branch: &str, sink: &dyn Fn(&str)) -> Result<()> {
        // Git is about to delete the entry of a deleted worktree, whose submodules may have commits that are nowhere else.
        let common = self.checkout()?.common;
        let name = path.file_name().unwrap_or_default();
        let clones = common.join("worktrees").join(name).join(CLONES);
        let kept = common.join(format!("swarmforge-{CLONES}-{}", name.display()));
        if clones.is_dir() && self.worktree_entry(path)?.is_some() {
            fs::rename(&clones, &kept).on("move", &clones)?;
        }
        self.check_out_worktree(path, branch, sink)?;
        if kept.is_dir() {
            fs::rename(&kept, Repo::at(path).checkout()?.git_dir.join(CLONES)).on("move", &kept)?;
        }
        Ok(())
    }

    fn check_out_worktree(&self, path: &Path, branch: &str, sink: &dyn Fn(&str)) -> Result<()> {
        let has_keys = self.checkout()?.git_dir.join(KEYS).exists();
        let mut git = self.adding(path, branch, if has_keys { &["--no-checkout"] } else { &[] })?;
        if has_keys {
            git.run()?;
            self.share_keys(path)?;
            git = Repo::at(path).git(["checkout", "--quiet", "--force"]);
        }
        let output = git.output()?;
        // The user's `post-checkout` hook sets git's exit status, and cannot undo the checkout.
        if Checkout::at(path).is_some_and(|made| made.git_dir.join("index").exists()) {
            show_remarks(&output, &format!("the checkout of {branch}"), sink);
            return Ok(());
        }
        let error = git.failure(&output);
        if has_keys {
            self.remove_worktree(path)?;
        }
        let shown = text::quote(&path.to_string_lossy());
        Err(error.hint(format!(
            "If a filter needs files in git's directory, make the worktree with `git worktree add --no-checkout {shown} {branch}`, \
             put them into the folder that `git -C {shown} rev-parse --git-dir` prints, and run `git -C {shown} checkout --force`."
        )))
    }

    /// Lets another worktree use this one's keys, if it has any.
    pub(crate) fn share_keys(&self, path: &Path) -> Result<()> {
        let keys = self.checkout()?.git_dir.join(KEYS);
        if !keys.exists() {
            return Ok(());
        }
        let link = Repo::at(path).checkout()?.git_dir.join(KEYS);
        if link.symlink_metadata().is_ok() {
            return Ok(());
        }
        // A relative link survives a move of the project.
        let target =
            keys.strip_prefix(self.checkout()?.common).map_or(keys.clone(), |inside| Path::new("../..").join(inside));
        std::os::unix::fs::symlink(target, &link).on("write", &link)
    }

    /// Gives a worktree whose entry git has pruned a new one. Its files stay as they are.
    pub(crate) fn register_again(&self, path: &Path, branch: &str) -> Result<()> {
        let aside = path.with_added_extension("swarmforge-new");
        let empty = aside.join(path.file_name().unwrap_or_default());
        if Checkout::at(&empty).is_none() {
            self.adding(&empty, branch, &["--no-checkout"])?.run()?;
            self.share_keys(&empty)?;
        }
        let made = Repo::at(&empty);
        made.git_quietly(["reset", "--quiet", "--no-refresh"]).run()?;
        Self::reconnect(path, &made.checkout()?.git_dir)?;
        fs::remove_dir_all(&aside).on("remove", &aside)
    }

    /// Whether git still has the entry that a worktree's `.git` file names, be it under another path.
    pub(crate) fn has_entry_for(&self, path: &Path) -> Result<bool> {
        let link = atomic::read(&path.join(".git"))?.unwrap_or_default();
        let name = link.trim_ascii_end().rsplit_str("/").next().unwrap_or_default();
        Ok(self.checkout()?.common.join("worktrees").join(name.to_os_str_lossy()).join("HEAD").exists())
    }

    /// Makes an empty worktree at `path`, on no branch. It takes over the entry of one that was deleted or left half made.
    pub(crate) fn add_detached_worktree(&self, path: &Path, commit: &CommitId) -> Result<()> {
        let git = self.git_quietly(["worktree", "add", "--quiet", "--no-checkout", "--detach", "--force", "--force"]);
        git.args([path]).args([commit.as_str()]).run()?;
        self.share_keys(path)
    }

    /// Reconnects worktrees after the project's folder has moved.
    pub(crate) fn repair_worktree(&self, path: &Path) -> Result<()> {
        self.git(["worktree", "repair"]).args([path]).run()
    }

    /// This repository's entry for a worktree that still leads to the project from which this one was copied.
    pub(crate) fn entry_of_copy(&self, path: &Path) -> Option<PathBuf> {
        if !path.starts_with(self.dir()) {
            return None;
        }
        let own = Checkout::at(self.dir())?;
        let found = Checkout::at(path)?;
        let entry = own.common.join("worktrees").join(found.git_dir.file_name()?);
        (found.common != own.common && entry.is_dir()).then_some(entry)
    }

    /// Ties a worktree to an entry. For a copy, `git worktree repair` would take the original's worktree away instead.
    pub(crate) fn reconnect(path: &Path, entry: &Path) -> Result<()> {
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        atomic::write(&entry.join("gitdir"), line("", &path.join(".git")))?;
        atomic::write(&path.join(".git"), line("gitdir: ", entry))
    }

    pub(crate) fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.git(["worktree", "remove", "--force"]).args([path]).run()
    }

    /// Whether a sparse checkout's cone leaves out the queue. Git deletes ignored files outside the cone.
    pub(crate) fn queue_is_outside_cone(&self) -> Result<bool> {
        let enabled = |key| self.git(["config", "--bool", key]).answers_true();
        if !self.checkout()?.git_dir.join("info/sparse-checkout").exists()
            || !enabled("core.sparseCheckout")?
            || !enabled("core.sparseCheckoutCone")?
        {
            return Ok(false);
        }
        Ok(!self.git(["sparse-checkout", "list"]).text()?.lines().any(|dir| dir == ".swarmforge"))
    }

    /// Adds the queue to the cone, with the prompts and the cards' texts: `git add` fails on a file outside it.
    pub(crate) fn add_queue_to_cone(&self) -> Result<()> {
        self.git(["sparse-checkout", "add", ".swarmforge", "swarmforge", "tasks"]).run()
    }
}
