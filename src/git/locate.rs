//! Finding a checkout and its git directories from the files alone, which is quicker than opening the repository.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::ids::CommitId;

/// All three paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checkout {
    pub(crate) top: PathBuf,
    /// This worktree's own git directory.
    pub(crate) git_dir: PathBuf,
    /// The directory that all worktrees share.
    pub(crate) common: PathBuf,
}

impl Checkout {
    /// The checkout whose top is exactly this directory.
    pub(crate) fn at(dir: &Path) -> Option<Self> {
        let dot_git = dir.join(".git");
        let git_dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            dir.join(fs::read_to_string(&dot_git).ok()?.strip_prefix("gitdir:")?.trim())
        };
        let git_dir = git_dir.canonicalize().ok().filter(|git_dir| git_dir.join("HEAD").exists())?;
        let common = match fs::read_to_string(git_dir.join("commondir")) {
            // Git's usual layout needs no look at the disk, since `git_dir` is canonical.
            Ok(relative) if relative == "../..\n" => git_dir.parent()?.parent()?.to_owned(),
            Ok(relative) => git_dir.join(relative.trim_end()).canonicalize().ok()?,
            Err(_) => git_dir.clone(),
        };
        Some(Self { top: dir.canonicalize().ok()?, git_dir, common })
    }

    /// The checkouts around a path, innermost first. There are several inside a submodule or a nested worktree.
    pub(crate) fn around(path: &Path) -> impl Iterator<Item = Self> {
        path.ancestors().filter_map(Self::at)
    }

    /// The main checkout of this repository, where git's layout tells.
    pub(crate) fn main_top(&self) -> Option<&Path> {
        if self.git_dir == self.common {
            return Some(&self.top);
        }
        self.common.parent().filter(|_| self.common.ends_with(".git"))
    }

    /// HEAD, where it is a branch with a file of its own. A branch has one from its first commit until refs are packed.
    pub(super) fn loose_head(&self) -> Option<CommitId> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        let branch = self.common.join("refs/heads").join(head.strip_prefix("ref: refs/heads/")?.trim_end_matches('\n'));
        CommitId::parse(fs::read_to_string(branch).ok()?.trim_end())
    }

    /// Whether a rebase is replaying commits here.
    pub(crate) fn is_rebasing(&self) -> bool {
        self.git_dir.join("rebase-merge").exists() || self.git_dir.join("rebase-apply/rebasing").exists()
    }
}
