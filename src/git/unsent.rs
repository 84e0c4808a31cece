//! The list of the commits that an agent has made in a worktree and not yet sent. It lies in the worktree's git
//! directory, where no `git clean` reaches it.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::Repo;
use crate::error::{IoContext, Result};
use crate::model::ids::CommitId;
use crate::{atomic, on_disk};

pub(super) const UNSENT: &str = "swarmforge-unsent";

impl Repo {
    fn unsent_file(&self) -> Result<PathBuf> {
        Ok(self.checkout()?.git_dir.join(UNSENT))
    }

    /// Oldest first.
    pub(crate) fn unsent(&self) -> Result<Vec<CommitId>> {
        let listed = atomic::read(&self.unsent_file()?)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(CommitId::parse).collect())
    }

    pub(crate) fn add_unsent(&self, commit: &CommitId) -> Result<()> {
        let path = self.unsent_file()?;
        let mut file = File::options().append(true).create(true).open(&path).on("write", &path)?;
        file.write_all(format!("{commit}\n").as_bytes()).on("write", &path)
    }

    pub(crate) fn forget_unsent(&self, commits: &[CommitId]) -> Result<()> {
        let path = self.unsent_file()?;
        let commits: HashSet<_> = commits.iter().collect();
        let rest: Vec<_> = self.unsent()?.into_iter().filter(|commit| !commits.contains(commit)).collect();
        if rest.is_empty() {
            on_disk::remove(&path)
        } else {
            atomic::write(&path, crate::text::join(rest, "\n") + "\n")
        }
    }

    /// Whether a ref of ours keeps the commit.
    pub(crate) fn is_kept(&self, commit: &CommitId) -> Result<bool> {
        Ok(!self
            .git(["for-each-ref", "--count=1", "--contains", commit.as_str(), "refs/swarmforge"])
            .text()?
            .is_empty())
    }
}
