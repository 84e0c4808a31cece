//! Working out what `git revert` would do, without doing it.

use std::collections::BTreeMap;

use super::repo::Repo;
use super::trial::Trial;
use crate::error::Result;
use crate::model::ids::CommitId;

/// What is left of some commits' changes in a later commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remains {
    /// They are undone already, or there were none.
    Nothing,
    /// Reverting the commits would change these paths.
    Revertible(Vec<String>),
    /// Reverting them would stop at conflicts in these paths.
    Entangled(Vec<String>),
}

impl Repo {
    /// Whether a revert has stopped here, and is neither concluded nor given up.
    pub(crate) fn is_reverting(&self) -> Result<bool> {
        Ok(self.revision("REVERT_HEAD")?.is_some())
    }

    /// What reverting `commits` in this order would do at `tip`. They are its ancestors, newest first, and no merges.
    pub(crate) fn changes_remain(&self, tip: &CommitId, commits: &[CommitId]) -> Result<Remains> {
        if self.has_versions_from_before(tip, commits)? {
            return Ok(Remains::Nothing);
        }
        let trial = Trial::new(self)?;
        let mut tree = self.commit(tip)?.tree;
        for commit in commits {
            let before = match self.first_parent(commit)? {
                Some(parent) => self.commit(&parent)?.tree,
                None => self.tree_name(None)?,
            };
            // A revert is a merge whose base is the commit. Git 2.39 cannot be told a base, so both sides are made
            // children of the commit.
            let merged = trial.merge(&trial.commit(&tree, &[commit])?, &trial.commit(&before, &[commit])?)?;
            let conflicted = merged.conflicted();
            if !conflicted.is_empty() {
                return Ok(Remains::Entangled(conflicted));
            }
            tree = merged.tree;
        }
        let paths: Vec<_> = trial.changes(tip, &tree)?.into_iter().map(|change| change.path).collect();
        Ok(if paths.is_empty() { Remains::Nothing } else { Remains::Revertible(paths) })
    }

    /// Whether `tip` has, at every path that the commits touched, what was there before the oldest of them did.
    fn has_versions_from_before(&self, tip: &CommitId, commits: &[CommitId]) -> Result<bool> {
        let mut before = BTreeMap::new();
        for commit in commits {
            for change in self.diff(self.first_parent(commit)?.as_ref(), commit)? {
                before.insert(change.path, change.old);
            }
        }
        for (path, version) in before {
            if self.version(tip, &path)? != version {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
