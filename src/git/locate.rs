//! Finding a checkout and its git directories from the files alone, which is quicker than opening the repository.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::atomic;
use crate::error::Result;
use crate::error::tolerate;
use crate::on_disk;

/// A worktree and its git directories. All three paths are canonical.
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
        match Self::find(dir) {
            Err(error) if on_disk::is_absent(&error) => None,
            found => tolerate(found, "look for a checkout")?,
        }
    }

    fn find(dir: &Path) -> io::Result<Option<Self>> {
        let dot_git = dir.join(".git");
        let git_dir = if fs::metadata(&dot_git)?.is_dir() {
            dot_git.canonicalize()?
        } else {
            let link = fs::read_to_string(&dot_git)?;
            let Some(target) = link.strip_prefix("gitdir:") else { return Ok(None) };
            dir.join(target.trim()).canonicalize()?
        };
        if !git_dir.join("HEAD").try_exists()? {
            return Ok(None);
        }
        let common = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(relative) => git_dir.join(relative.trim_end()).canonicalize()?,
            Err(error) if error.kind() == ErrorKind::NotFound => git_dir.clone(),
            Err(error) => return Err(error),
        };
        Ok(Some(Self { top: dir.canonicalize()?, git_dir, common }))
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
        if self.common.ends_with(".git") { self.common.parent() } else { None }
    }

    /// The linked worktrees of this repository that are still there, sorted.
    pub(crate) fn linked_tops(&self) -> Vec<PathBuf> {
        let top = |entry: fs::DirEntry| {
            let link = fs::read_to_string(entry.path().join("gitdir")).ok()?;
            Self::at(entry.path().join(link.trim_end()).parent()?).filter(|found| found.common == self.common)
        };
        let entries = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let mut tops: Vec<_> = entries.filter_map(top).map(|found| found.top).collect();
        tops.sort();
        tops
    }

    /// Whether a rebase is replaying commits here.
    pub(crate) fn is_rebasing(&self) -> bool {
        self.git_dir.join("rebase-merge").exists() || self.git_dir.join("rebase-apply/rebasing").exists()
    }

    /// What a rebase that is under way has noted in this file. Each of git's two ways to rebase has a folder of its own.
    pub(super) fn rebase_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        for folder in ["rebase-merge", "rebase-apply"] {
            if let Some(found) = atomic::read(&self.git_dir.join(folder).join(name))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
