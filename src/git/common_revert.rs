//! One revert that several branches have in common.
//!
//! If two branches each revert a commit, their merge base still has its changes. A branch that then makes the same
//! change again looks unchanged beside the other, and git drops that change without a conflict. Once both have merged
//! the same revert, the base is without the changes, and the new work counts as new.

use super::repo::Repo;
use crate::error::{Error, Result};
use crate::model::ids::CommitId;

/// In whose name a commit is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Committer {
    /// With the user's identity, and signed if the user's commits are.
    User,
    /// In this program's name, and unsigned.
    Program,
}

fn ref_name(reverted: &CommitId) -> String {
    format!("refs/swarmforge/reverts/{reverted}")
}

impl Repo {
    /// The common revert of this commit, if one has been kept.
    pub(crate) fn common_revert(&self, reverted: &CommitId) -> Result<Option<CommitId>> {
        self.revision(&ref_name(reverted))
    }

    /// Makes a child of `last` that undoes it and its first parents, back to and including `first`.
    pub(crate) fn commit_revert(
        &self,
        first: &CommitId,
        last: &CommitId,
        message: &str,
        committer: Committer,
    ) -> Result<CommitId> {
        let before = format!("{}^{{tree}}", self.tree_name(self.first_parent(first)?.as_ref())?);
        // Git combines several merge bases in the order of their dates, and only the order of the work is free of
        // conflicts.
        let date = format!("@{} +0000", self.commit(last)?.committed);
        let git = self.git(["commit-tree"]).env("GIT_COMMITTER_DATE", &date).env("GIT_AUTHOR_DATE", &date);
        if committer == Committer::Program {
            return git.commit_of(&before, std::slice::from_ref(last), message);
        }
        let signs = self.git(["config", "--bool", "commit.gpgSign"]).answers_true()?;
        let printed =
            git.args(signs.then_some("--gpg-sign")).args(["-p", last.as_str(), "-m", message, &before]).text()?;
        CommitId::parse(&printed).ok_or_else(|| Error::failed(format!("git made no revert of {last}")))
    }

    /// Makes `revert` the common revert of each of these commits.
    pub(crate) fn keep_common_revert(&self, reverted: &[CommitId], revert: &CommitId) -> Result<()> {
        self.set_refs(reverted.iter().map(|commit| (ref_name(commit), Some(revert))))
    }
}
