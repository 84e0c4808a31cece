//! Who made which commit, as the hooks saw it, and which commits are older than the swarm.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::files;
use super::tx::Tx;
use crate::error::{IoContext, Result};
use crate::model::ids::{CommitId, UnknownFields};
use crate::on_disk;

/// What the hooks saw of one commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CommitRecord {
    /// A role, or `operator`.
    pub(crate) by: String,
    /// The commit gate judged it, as it does all but what a rebase replays.
    pub(crate) judged: bool,
    /// The helper's own merge, in which nobody changed anything.
    pub(crate) clean_merge: bool,
    /// Paths that a hotfix lifted.
    pub(crate) hotfix: BTreeSet<String>,
    /// Paths that conflicted while a rebase or `git am` made it.
    pub(crate) conflicted: BTreeSet<String>,
    /// The reason in the `Override:` trailer of a commit that it replaces.
    pub(crate) forced: Option<String>,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Store {
    fn made_path(&self, commit: &CommitId) -> PathBuf {
        self.path("state/commits").join(commit.as_str())
    }

    pub(crate) fn made(&self, commit: &CommitId) -> Option<CommitRecord> {
        files::read_note(&self.made_path(commit))
    }

    pub(crate) fn made_at(&self, commit: &CommitId) -> Option<jiff::Timestamp> {
        on_disk::modified(&self.made_path(commit))
    }

    /// This runs on every commit, so it takes no lock and waits for no disk. It needs neither: the file has one
    /// writer, and a commit whose record is torn or missing is simply judged at the next send.
    pub(crate) fn record_commit(&self, commit: &CommitId, made: &CommitRecord) -> Result<()> {
        let path = self.made_path(commit);
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, files::to_json(made)))
            .on("write", &path)
    }

    pub(super) fn baseline_path(&self) -> PathBuf {
        self.path("state/baseline.json")
    }

    pub(crate) fn has_baseline(&self) -> bool {
        self.baseline_path().exists()
    }

    /// What the refs pointed to at `init`. `None` if that never ran.
    pub(crate) fn baseline(&self) -> Result<Option<Vec<CommitId>>> {
        self.read_json(&self.baseline_path())
    }
}

impl Tx<'_> {
    /// Without hooks nobody records commits, so a later `init` must start its history anew.
    pub(crate) fn forget_baseline(&mut self) {
        self.store.remove(&self.store.baseline_path());
    }

    pub(crate) fn write_baseline(&mut self, commits: &[CommitId]) {
        self.store.write_json(&self.store.baseline_path(), &commits);
    }
}
