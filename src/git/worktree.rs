//! Creating and removing the roles' worktrees, and keeping our files out of git's way.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::locate::Checkout;
use super::repo::Repo;
use crate::atomic;
use crate::error::{Error, IoContext, Result, tolerate};
use crate::model::ids::CommitId;

/// Our block in `info/exclude`. Its first `!` line undoes SwarmForge's exclusion of the folder with the settings.
const EXCLUDES: &str = "\n# swarm-handoff (removed by `swarmctl uninstall`)\n\
                        /tmp/\n/.worktrees/\n!/.swarmforge/\n/.swarmforge/*\n!/.swarmforge/config.toml\n";

impl Repo {
    /// Checks the branch out at `path`. A new branch starts at HEAD.
    pub(crate) fn add_worktree(&self, path: &Path, branch: &str) -> Result<()> {
        let exists = self.revision(&format!("refs/heads/{branch}"))?.is_some();
        // `--force` takes over the entry of a worktree whose folder was deleted; it also lets a branch be checked out
        // twice, so it is given only then.
        let listed = self.git(["worktree", "list", "--porcelain", "-z"]).fields()?;
        let stale = listed.iter().any(|line| line.strip_prefix("worktree ").map(Path::new) == Some(path));
        let git = self.git(["worktree", "add", "--quiet"]).args(stale.then_some("--force"));
        if exists {
            git.args([path]).args([branch]).run()
        } else {
            git.args(["-b", branch]).args([path]).args(["HEAD"]).run()
        }
    }

    /// Checks a commit out at `path`, on no branch. It takes over the entry of one that was deleted or left half made.
    pub(crate) fn add_detached_worktree(&self, path: &Path, commit: &CommitId) -> Result<()> {
        let git = self.git_quietly(["worktree", "add", "--quiet", "--detach", "--force", "--force"]);
        git.args([path]).args([commit.as_str()]).run()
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

    /// Ties such a worktree to its entry. `git worktree repair` would take the original's worktree away instead.
    pub(crate) fn reconnect_copy(path: &Path, entry: &Path) -> Result<()> {
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        atomic::write(&entry.join("gitdir"), line("", &path.join(".git")))?;
        atomic::write(&path.join(".git"), line("gitdir: ", entry))
    }

    pub(crate) fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.git(["worktree", "remove", "--force"]).args([path]).run()
    }

    /// Whether a sparse checkout's cone leaves out the queue. Git deletes ignored files outside the cone.
    pub(crate) fn queue_is_outside_cone(&self) -> Result<bool> {
        let enabled = |key| Ok::<_, Error>(self.git(["config", "--bool", key]).answer()?.as_deref() == Some("true"));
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

impl Checkout {
    fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    /// Whether our block is in `info/exclude`. If that cannot be read, `add_excludes` says why.
    pub(crate) fn has_excludes(&self) -> bool {
        let found = tolerate(atomic::read(&self.exclude_file()), "read info/exclude").flatten();
        found.is_some_and(|patterns| patterns.contains_str(EXCLUDES))
    }

    pub(crate) fn add_excludes(&self) -> Result<()> {
        let file = self.exclude_file();
        match atomic::read(&file)? {
            Some(patterns) if patterns.contains_str(EXCLUDES) => Ok(()),
            Some(patterns) => atomic::write(&file, [&patterns, EXCLUDES.as_bytes()].concat()),
            None => atomic::write(&file, EXCLUDES),
        }
    }

    pub(crate) fn remove_excludes(&self) -> Result<()> {
        let file = self.exclude_file();
        let Some(patterns) = atomic::read(&file)? else { return Ok(()) };
        match patterns.split_once_str(EXCLUDES) {
            Some(([], [])) => fs::remove_file(&file).on("remove", &file),
            Some((before, after)) => atomic::write(&file, [before, after].concat()),
            None => Ok(()),
        }
    }
}
