//! How two trees differ, from gix or from git's raw listing.

use gix::diff::tree::recorder::Change as Recorded;
use gix::objs::tree::EntryMode;

use super::paths::path_text;
use super::repo::{GixResult, oid};
use crate::model::ids::CommitId;

/// The options that make a diff command print what `parse_raw` reads.
pub(super) const RAW: [&str; 5] = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];
const TREE_MODE: u32 = 0o40_000;
const SUBMODULE_MODE: u32 = 0o160_000;

/// What a tree holds at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    pub(super) mode: u32,
    pub(crate) id: String,
}

/// A path that differs between two trees. `None` is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) old: Option<Version>,
    pub(crate) new: Option<Version>,
}

impl Version {
    /// The version in a tree's entry, or `None` for a folder.
    pub(super) fn of_entry(mode: EntryMode, id: &gix::oid) -> Option<Self> {
        (!mode.is_tree()).then(|| Self { mode: mode.kind() as u32, id: id.to_string() })
    }

    /// The version as git prints it, or `None` for a folder or an absent path.
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        match u32::from_str_radix(mode, 8) {
            Ok(0 | TREE_MODE) | Err(_) => None,
            Ok(mode) => Some(Self { mode, id: id.into() }),
        }
    }

    pub(crate) fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }
}

/// A commit's tree, or the empty one.
pub(super) fn tree_of<'r>(repo: &'r gix::Repository, commit: Option<&CommitId>) -> GixResult<gix::Tree<'r>> {
    match commit {
        Some(commit) => Ok(repo.find_commit(oid(commit)?)?.tree()?),
        None => Ok(repo.empty_tree()),
    }
}

/// The files that differ between two trees, each path behind `prefix`.
pub(super) fn diff_trees(
    repo: &gix::Repository,
    old: &gix::Tree,
    new: &gix::Tree,
    prefix: &[u8],
) -> GixResult<Vec<Change>> {
    let entries = |data| gix::objs::TreeRefIter::from_bytes(data, repo.object_hash());
    let mut recorder = gix::diff::tree::Recorder::default();
    let state = gix::diff::tree::State::default();
    gix::diff::tree(entries(&old.data), entries(&new.data), state, &repo.objects, &mut recorder)?;
    let full = |path: &[u8]| path_text(&[prefix, path].concat());
    let changes = recorder.records.into_iter().map(|record| match record {
        Recorded::Addition { entry_mode, oid, path, .. } => {
            Change { path: full(&path), old: None, new: Version::of_entry(entry_mode, &oid) }
        }
        Recorded::Deletion { entry_mode, oid, path, .. } => {
            Change { path: full(&path), old: Version::of_entry(entry_mode, &oid), new: None }
        }
        Recorded::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => Change {
            path: full(&path),
            old: Version::of_entry(previous_entry_mode, &previous_oid),
            new: Version::of_entry(entry_mode, &oid),
        },
    });
    Ok(changes.filter(|change| change.old != change.new).collect())
}

pub(super) fn sorted(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}

/// Reads `--raw -z` output: `:mode mode id id status`, then the path.
pub(super) fn parse_raw(fields: &[String]) -> Vec<Change> {
    let change = |pair: &[String]| {
        let meta: Vec<_> = pair[0].trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = meta.as_slice() else { return None };
        Some(Change {
            path: pair[1].clone(),
            old: Version::parse(old_mode, old_id),
            new: Version::parse(new_mode, new_id),
        })
    };
    sorted(fields.chunks_exact(2).filter_map(change).filter(|change| change.old != change.new).collect())
}
