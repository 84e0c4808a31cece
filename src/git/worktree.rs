//! Creating and removing the roles' worktrees, and keeping our files out of git's way.

use std::fs;
use std::path::{Path, PathBuf};

use super::Repo;
use super::locate::Checkout;
use crate::atomic;
use crate::error::{Error, IoContext, Result};

/// The `!` line undoes SwarmForge's own exclusion of the whole folder, which would hide the settings.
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

    /// Reconnects worktrees after the project's folder has moved.
    pub(crate) fn repair_worktree(&self, path: &Path) -> Result<()> {
        self.git(["worktree", "repair"]).args([path]).run()
    }

    /// After a project is copied, its worktrees still lead to the original. Returns this repository's entry for such a one.
    pub(crate) fn entry_of_copy(&self, path: &Path) -> Option<PathBuf> {
        let (own, found) = (self.checkout().ok()?, Checkout::at(path).filter(|_| path.starts_with(&self.dir))?);
        let entry = own.common.join("worktrees").join(found.git_dir.file_name()?);
        (found.common != own.common && entry.is_dir()).then_some(entry)
    }

    /// `git worktree repair` would take the original's worktree away from it instead.
    pub(crate) fn reconnect_copy(path: &Path, entry: &Path) -> Result<()> {
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat();
        atomic::write(&entry.join("gitdir"), line("", &path.join(".git")))?;
        atomic::write(&path.join(".git"), line("gitdir: ", entry))
    }

    pub(crate) fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.git(["worktree", "remove", "--force"]).args([path]).run()
    }

    /// In cone mode git deletes ignored files outside the cone, and the queue is such files.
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

    /// The prompts and the cards' texts come along, since `git add` fails on a file outside the cone.
    pub(crate) fn add_queue_to_cone(&self) -> Result<()> {
        self.git(["sparse-checkout", "add", ".swarmforge", "swarmforge", "tasks"]).run()
    }
}

impl Checkout {
    fn excludes(&self) -> (PathBuf, Vec<u8>, Option<usize>) {
        let file = self.common.join("info/exclude");
        let bytes = fs::read(&file).unwrap_or_default();
        let ours = bytes.windows(EXCLUDES.len()).position(|window| window == EXCLUDES.as_bytes());
        (file, bytes, ours)
    }

    pub(crate) fn has_excludes(&self) -> bool {
        self.excludes().2.is_some()
    }

    pub(crate) fn add_excludes(&self) -> Result<()> {
        let (file, bytes, None) = self.excludes() else { return Ok(()) };
        atomic::write(&file, [&bytes, EXCLUDES.as_bytes()].concat())
    }

    pub(crate) fn remove_excludes(&self) -> Result<()> {
        let (file, mut bytes, Some(start)) = self.excludes() else { return Ok(()) };
        bytes.drain(start..start + EXCLUDES.len());
        if bytes.is_empty() { fs::remove_file(&file).on("remove", &file) } else { atomic::write(&file, &bytes) }
    }
}
