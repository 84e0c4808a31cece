//! Refs that keep commits alive. A pin keeps a sent commit until its recipient has merged it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::repo::{Repo, oid};
use crate::error::{Result, tolerate};
use crate::model::ids::{self, CommitId, RoleName};

pub(crate) const PINS: &str = "refs/swarmforge/pins";

/// A ref, with the date and the subject of its commit.
pub(crate) struct KeptRef {
    pub(crate) name: String,
    pub(crate) commit: CommitId,
    pub(crate) at: Timestamp,
    pub(crate) subject: String,
}

fn pin_name(commit: &CommitId, role: &RoleName) -> String {
    format!("{PINS}/{role}/{commit}")
}

impl Repo {
    /// Pins one commit for each of the roles.
    pub(crate) fn pin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r RoleName>) -> Result<()> {
        self.set_refs(roles.into_iter().map(|role| (pin_name(commit, role), Some(commit))))
    }

    /// Pins each commit for its role, in one git call at most.
    ///
    /// A commit that gix finds missing is left out, since git would refuse the others with it.
    pub(crate) fn pin_all(&self, pins: &[(CommitId, RoleName)]) -> Result<()> {
        let is_missing = |commit| {
            self.gix()
                .is_some_and(|repo| oid(commit).is_ok_and(|id| id.kind() != repo.object_hash() || !repo.has_object(id)))
        };
        let present = pins.iter().filter(|(commit, _)| !is_missing(commit));
        self.set_refs(present.map(|(commit, role)| (pin_name(commit, role), Some(commit))))
    }

    /// Removes the roles' pins of one commit.
    pub(crate) fn unpin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r RoleName>) -> Result<()> {
        self.set_refs(roles.into_iter().map(|role| (pin_name(commit, role), None)))
    }

    /// The short id and subject of each commit that a ref under these prefixes has and HEAD lacks, newest first.
    pub(crate) fn unmerged_refs(&self, prefixes: &[&str]) -> Result<Vec<String>> {
        let format = "--format=%(objectname:short=10) %(subject)";
        let listed =
            self.git(["for-each-ref", "--no-merged=HEAD", "--sort=-committerdate", format]).args(prefixes).text()?;
        let mut seen = BTreeSet::new();
        Ok(listed.lines().filter(|line| seen.insert(*line)).map(String::from).collect())
    }

    /// The refs under these prefixes, by name.
    pub(crate) fn kept_refs(&self, prefixes: &[&str]) -> Result<Vec<KeptRef>> {
        let format = "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)";
        let parse = |line: &str| {
            let mut fields = line.splitn(4, ' ');
            Some(KeptRef {
                name: fields.next()?.into(),
                commit: CommitId::parse(fields.next()?)?,
                at: Timestamp::from_second(fields.next()?.parse().ok()?).ok()?,
                subject: fields.next().unwrap_or_default().into(),
            })
        };
        Ok(self.git(["for-each-ref", format]).args(prefixes).text()?.lines().filter_map(parse).collect())
    }

    /// Keeps a commit until it is pruned, under `refs/swarmforge/NAME`, and returns that ref.
    pub(crate) fn keep(&self, name: &str, commit: &CommitId) -> Result<String> {
        let name = format!("refs/swarmforge/{name}");
        self.set_refs([(name.clone(), Some(commit))])?;
        Ok(name)
    }

    /// Keeps a commit that has been taken from the task of this name. Returns the ref.
    pub(crate) fn keep_withdrawn(&self, task: &str, commit: &CommitId) -> Result<String> {
        self.keep(&format!("withdrawn/{}/{commit}", ids::slug(task)), commit)
    }

    /// Gives each ref its value, where `None` deletes it. Git is started once, and only if there is something to do.
    pub(super) fn set_refs<'c>(&self, refs: impl IntoIterator<Item = (String, Option<&'c CommitId>)>) -> Result<()> {
        // Git refuses a ref that is named twice.
        let mut updates = BTreeSet::new();
        for (name, value) in refs {
            if self.is_known_to_be(&name, value) {
                continue;
            }
            updates.insert(match value {
                Some(commit) => format!("update {name} {commit}\n"),
                None => format!("delete {name}\n"),
            });
        }
        self.update_refs(&String::from_iter(updates))
    }

    /// Whether gix sees that the ref has this value, where `None` is no such ref.
    fn is_known_to_be(&self, name: &str, value: Option<&CommitId>) -> bool {
        let Some(repo) = self.gix() else { return false };
        match (tolerate(repo.try_find_reference(name), "read a ref with gix"), value) {
            (Some(None), None) => true,
            (Some(Some(found)), Some(commit)) => {
                found.try_id().is_some_and(|id| oid(commit).is_ok_and(|wanted| id == wanted))
            }
            _ => false,
        }
    }
}
