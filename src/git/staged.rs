//! What is about to be committed: the index against HEAD.

use std::path::PathBuf;

use gix::index::entry::{Flags, Stage};
use gix::index::extension::Tree as Cached;

use super::objects::{RAW, diff_trees, file_version, parse_raw, sorted, tree_of};
use super::{Change, Repo, Version, cached_tree, path_text};
use crate::error::Result;
use crate::model::ids::CommitId;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Staged {
    pub(crate) changes: Vec<Change>,
    /// Files whose conflict was marked as resolved, whichever command caused it.
    pub(crate) resolved: Vec<String>,
}

struct Entry<'i> {
    path: &'i [u8],
    entry: &'i gix::index::Entry,
}

/// Compares one directory. `prefix` is its path with the closing slash, and `entries` is all that lies under it.
fn walk(
    repo: &gix::Repository,
    prefix: &[u8],
    mut entries: &[Entry],
    tree: &gix::Tree,
    cached: Option<&Cached>,
    changes: &mut Vec<Change>,
) -> Option<()> {
    let decoded = tree.decode().ok()?;
    let mut left: std::collections::BTreeMap<(&[u8], bool), _> =
        decoded.entries.iter().map(|entry| ((&**entry.filename, entry.mode.is_tree()), entry)).collect();
    let load = |id: Option<&gix::oid>| id.map_or(Some(repo.empty_tree()), |id| repo.find_tree(id).ok());
    while let Some(Entry { path, entry }) = entries.first() {
        let rest = &path[prefix.len()..];
        let Some(slash) = rest.iter().position(|byte| *byte == b'/') else {
            let old = left.remove(&(rest, false)).and_then(|old| file_version(old.mode, old.oid));
            let new = Some(Version { mode: entry.mode.bits(), id: entry.id.to_string() });
            if old != new {
                changes.push(Change { path: path_text(path), old, new });
            }
            entries = &entries[1..];
            continue;
        };
        let (name, inner) = (&rest[..slash], &path[..=prefix.len() + slash]);
        let inside;
        (inside, entries) = entries.split_at(entries.partition_point(|entry| entry.path.starts_with(inner)));
        let old = left.remove(&(name, true)).map(|old| old.oid);
        let cached = cached.and_then(|node| node.children.iter().find(|child| child.name.as_slice() == name));
        if entry.mode.is_sparse() && *path == inner {
            if old != Some(&entry.id) {
                changes.extend(diff_trees(repo, &load(old)?, &load(Some(&entry.id))?, inner)?);
            }
        } else if !cached.is_some_and(|node| node.num_entries == Some(inside.len() as u32) && old == Some(&node.id)) {
            walk(repo, inner, inside, &load(old)?, cached, changes)?;
        }
    }
    for ((name, is_tree), old) in left {
        if is_tree {
            changes.extend(diff_trees(
                repo,
                &load(Some(old.oid))?,
                &repo.empty_tree(),
                &[prefix, name, b"/"].concat(),
            )?);
        } else {
            changes.push(Change {
                path: path_text(&[prefix, name].concat()),
                old: file_version(old.mode, old.oid),
                new: None,
            });
        }
    }
    Some(())
}

/// The index against a commit. `None` if it has conflicts, or on any error.
pub(super) fn compare(
    repo: &gix::Repository,
    index: &gix::index::File,
    head: Option<&CommitId>,
) -> Option<Vec<Change>> {
    if index.entries().iter().any(|entry| entry.stage() != Stage::Unconflicted) {
        return None;
    }
    let entries = index.entries().iter().filter(|entry| !entry.flags.contains(Flags::INTENT_TO_ADD));
    let entries: Vec<_> = entries.map(|entry| Entry { path: entry.path(index), entry }).collect();
    let mut changes = Vec::new();
    // The index's cache of trees lets whole unchanged directories go unread.
    walk(repo, b"", &entries, &tree_of(repo, head)?, index.tree(), &mut changes)?;
    Some(sorted(changes))
}

impl Repo {
    pub(super) fn index_file(&self, repo: &gix::Repository) -> PathBuf {
        self.index.clone().unwrap_or_else(|| repo.git_dir().join("index"))
    }

    pub(super) fn read_index(&self, repo: &gix::Repository) -> Option<gix::index::File> {
        gix::index::File::at(self.index_file(repo), repo.object_hash(), true, Default::default()).ok()
    }

    pub(crate) fn staged(&self) -> Result<Staged> {
        let head = self.head()?;
        let fast = |repo: &gix::Repository| {
            if let Some(cached) = cached_tree::read(&self.index_file(repo), repo.object_hash())
                && let Ok(tree) = repo.find_tree(cached.id)
            {
                let changes = diff_trees(repo, &tree_of(repo, head.as_ref())?, &tree, b"")?;
                return Some((sorted(changes), cached.had_conflicts));
            }
            let index = self.read_index(repo)?;
            Some((compare(repo, &index, head.as_ref())?, index.resolve_undo().is_some()))
        };
        let (changes, had_conflicts) = self.read(fast, || {
            let diff = self.git(["diff-index", "--cached", "--ita-invisible-in-index"]).args(RAW);
            Ok((parse_raw(&diff.args([self.tree_name(head.as_ref())?]).fields()?), true))
        })?;
        let undo = if had_conflicts { self.git(["ls-files", "--resolve-undo", "-z"]).fields()? } else { Vec::new() };
        let mut resolved: Vec<_> = undo.iter().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect();
        resolved.dedup();
        Ok(Staged { changes, resolved })
    }
}
