//! What is about to be committed: the index against HEAD.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use gix::index::entry::{Flags, Stage};
use gix::index::extension::Tree as Cached;

use super::change::{Change, RAW, Version, diff_trees, parse_raw, sorted, tree_of};
use super::paths::path_text;
use super::repo::{GixResult, Repo};
use crate::error::Result;
use crate::model::ids::CommitId;

/// What the index would commit.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Staged {
    pub(crate) changes: Vec<Change>,
    /// Files whose conflict was marked as resolved, whichever command caused it.
    pub(crate) resolved: Vec<String>,
}

/// The index against a commit.
struct Comparison {
    changes: Vec<Change>,
    /// Whether the index may remember conflicts that were resolved.
    may_have_resolved: bool,
}

/// An entry of the index, with its path.
struct Entry<'i> {
    path: &'i [u8],
    entry: &'i gix::index::Entry,
}

/// A tree by its id, or the empty one.
fn load<'r>(repo: &'r gix::Repository, id: Option<&gix::oid>) -> GixResult<gix::Tree<'r>> {
    match id {
        Some(id) => Ok(repo.find_tree(id)?),
        None => Ok(repo.empty_tree()),
    }
}

/// Compares one directory. `prefix` is its path with the closing slash, and `entries` is all that lies under it.
///
/// `cached` is the index's note of the directory's tree, which lets unchanged directories go unread.
fn walk(
    repo: &gix::Repository,
    prefix: &[u8],
    mut entries: &[Entry],
    tree: &gix::Tree,
    cached: Option<&Cached>,
    changes: &mut Vec<Change>,
) -> GixResult<()> {
    let decoded = tree.decode()?;
    // The tree's entries that the index has not shown yet.
    let mut folders = BTreeMap::new();
    let mut files = BTreeMap::new();
    for old in &decoded.entries {
        if let Some(version) = Version::of_entry(old.mode, old.oid) {
            files.insert(old.filename.as_bytes(), version);
        } else {
            folders.insert(old.filename.as_bytes(), old.oid);
        }
    }
    while let Some(Entry { path, entry }) = entries.first() {
        let rest = &path[prefix.len()..];
        let Some((name, _)) = rest.split_once_str("/") else {
            let old = files.remove(rest);
            let new = Some(Version { mode: entry.mode.bits(), id: entry.id.to_string() });
            if old != new {
                changes.push(Change { path: path_text(path), old, new });
            }
            entries = &entries[1..];
            continue;
        };
        let inner = &path[..=prefix.len() + name.len()];
        let (inside, after) = entries.split_at(entries.partition_point(|entry| entry.path.starts_with(inner)));
        entries = after;
        let old = folders.remove(name);
        let cached = cached.and_then(|node| node.children.iter().find(|child| child.name.as_slice() == name));
        if entry.mode.is_sparse() && *path == inner {
            if old != Some(&entry.id) {
                changes.extend(diff_trees(repo, &load(repo, old)?, &load(repo, Some(&entry.id))?, inner)?);
            }
        } else if !cached.is_some_and(|node| node.num_entries == Some(inside.len() as u32) && old == Some(&node.id)) {
            walk(repo, inner, inside, &load(repo, old)?, cached, changes)?;
        }
    }
    for (name, old) in files {
        changes.push(Change { path: path_text(&[prefix, name].concat()), old: Some(old), new: None });
    }
    for (name, old) in folders {
        changes.extend(diff_trees(repo, &load(repo, Some(old))?, &repo.empty_tree(), &[prefix, name, b"/"].concat())?);
    }
    Ok(())
}

impl Repo {
    pub(crate) fn staged(&self) -> Result<Staged> {
        let head = self.head()?;
        let head = head.as_ref();
        let comparison = self.read(|repo| self.compare_with_gix(repo, head), || self.compare_with_git(head))?;
        let resolved = if comparison.may_have_resolved { self.resolved()? } else { Vec::new() };
        Ok(Staged { changes: comparison.changes, resolved })
    }

    fn compare_with_gix(&self, repo: &gix::Repository, head: Option<&CommitId>) -> GixResult<Comparison> {
        let own = repo.git_dir().join("index");
        let skip_checksum = true;
        let file = self.other_index().unwrap_or(&own);
        let index = gix::index::File::at(file, repo.object_hash(), skip_checksum, Default::default())?;
        if index.entries().iter().any(|entry| entry.stage() != Stage::Unconflicted) {
            return Err("the index has conflicts".into());
        }
        let entries = index.entries().iter().filter(|entry| !entry.flags.contains(Flags::INTENT_TO_ADD));
        let entries: Vec<_> = entries.map(|entry| Entry { path: entry.path(&index), entry }).collect();
        let mut changes = Vec::new();
        walk(repo, b"", &entries, &tree_of(repo, head)?, index.tree(), &mut changes)?;
        Ok(Comparison { changes: sorted(changes), may_have_resolved: index.resolve_undo().is_some() })
    }

    fn compare_with_git(&self, head: Option<&CommitId>) -> Result<Comparison> {
        let diff = self.git(["diff-index", "--cached", "--ita-invisible-in-index"]).args(RAW);
        Ok(Comparison { changes: parse_raw(&diff.args([self.tree_name(head)?]).fields()?), may_have_resolved: true })
    }

    fn resolved(&self) -> Result<Vec<String>> {
        let stages = self.git(["ls-files", "--resolve-undo", "-z"]).fields()?;
        let mut paths: Vec<_> = stages.iter().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect();
        paths.dedup();
        Ok(paths)
    }
}
