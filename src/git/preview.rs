//! What landing would do, worked out in a trial, so that it changes nothing in the repository.

use super::patch::{DiffForm, Patch};
use super::repo::Repo;
use super::trial::Trial;
use crate::error::Result;
use crate::model::ids::CommitId;

/// A branch on which changes are landed one after another, on trial.
pub(crate) struct Preview<'r> {
    trial: Trial<'r>,
    head: CommitId,
    tree: String,
}

/// What one change would do to it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Nothing,
    Changes(Vec<String>),
    /// With the place, in words.
    Conflicts(String),
}

impl<'r> Preview<'r> {
    pub(crate) fn of(repo: &'r Repo, head: &CommitId) -> Result<Self> {
        Ok(Self { trial: Trial::new(repo)?, head: head.clone(), tree: repo.commit(head)?.tree })
    }

    /// The head's files in a commit that is sure to have `base` in its history. See `Repo::continuing`.
    fn head_after(&self, base: Option<&CommitId>) -> Result<CommitId> {
        let Some(base) = base else { return Ok(self.head.clone()) };
        self.trial.commit(&self.tree, &[&self.head, base])
    }

    /// What `commit` adds to `base`, or to what it has in common with the head, would do. The head stays.
    pub(crate) fn effect(&self, commit: &CommitId, base: Option<&CommitId>) -> Result<(Effect, String)> {
        let merged = self.trial.merge(&self.head_after(base)?, commit)?;
        let effect = if let Some(conflict) = merged.conflict() {
            Effect::Conflicts(conflict)
        } else if merged.tree == self.tree {
            Effect::Nothing
        } else {
            Effect::Changes(
                self.trial.changes(&self.head, &merged.tree)?.into_iter().map(|change| change.path).collect(),
            )
        };
        Ok((effect, merged.tree))
    }

    /// The same, and the head takes in a change that does not conflict, as one commit.
    pub(crate) fn squash(&mut self, commit: &CommitId, base: &CommitId) -> Result<Effect> {
        let (effect, tree) = self.effect(commit, Some(base))?;
        if matches!(effect, Effect::Changes(_)) {
            self.head = self.trial.commit(&tree, &[&self.head])?;
            self.tree = tree;
        }
        Ok(effect)
    }

    /// The same as a merge.
    pub(crate) fn merge(&mut self, commit: &CommitId) -> Result<Effect> {
        let (effect, tree) = self.effect(commit, None)?;
        if !matches!(effect, Effect::Conflicts(_)) {
            self.head = self.trial.commit(&tree, &[&self.head, commit])?;
            self.tree = tree;
        }
        Ok(effect)
    }

    /// The last commit that `commit` has taken in of the head.
    pub(crate) fn fork_point(&self, commit: &CommitId, base: Option<&CommitId>) -> Result<Option<CommitId>> {
        let found = self.trial.git(&["merge-base", self.head_after(base)?.as_str(), commit.as_str()]).answer()?;
        Ok(found.as_deref().and_then(CommitId::parse))
    }

    /// A merge of two commits that only this preview knows, and where it has conflict markers.
    pub(crate) fn merged(&self, ours: &CommitId, theirs: &CommitId) -> Result<(CommitId, Option<String>)> {
        let merged = self.trial.merge(ours, theirs)?;
        let commit = self.trial.commit(&merged.tree, &[ours, theirs])?;
        Ok((commit, merged.conflict()))
    }

    /// How two commits or trees differ. Either may be one that only this preview knows.
    pub(crate) fn diff(&self, old: &str, new: &str, form: DiffForm) -> Result<Patch> {
        self.trial.patch(old, new, form)
    }
}
