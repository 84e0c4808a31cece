//! Reading commits and trees.

use std::collections::hash_map::Entry;

use gix::ObjectId;
use gix::objs::tree::{EntryKind, EntryMode};

use super::change::{Change, RAW, Version, diff_trees, parse_raw, sorted, tree_of};
use super::paths::path_bytes;
use super::repo::{GixResult, Repo, oid};
use crate::error::{Error, Result};
use crate::model::ids::{CommitId, is_hex};

/// A commit's headers and message. The dates are Unix seconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Commit {
    pub(crate) id: CommitId,
    pub(crate) tree: String,
    pub(crate) parents: Vec<CommitId>,
    /// Name, address and date. A rebase or cherry-pick keeps all three.
    pub(crate) author: String,
    pub(crate) authored: i64,
    pub(crate) committed: i64,
    pub(crate) message: String,
}

impl Commit {
    fn parse(id: &CommitId, raw: &[u8]) -> Self {
        let raw = String::from_utf8_lossy(raw);
        let (headers, message) = raw.split_once("\n\n").unwrap_or((&raw, ""));
        let all = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        let one = |name| all(name).next().unwrap_or_default();
        let seconds = |name| one(name).rsplit(' ').nth(1).and_then(|time| time.parse().ok()).unwrap_or(0);
        Self {
            id: id.clone(),
            tree: one("tree ").into(),
            parents: all("parent ").filter_map(CommitId::parse).collect(),
            author: one("author ").into(),
            authored: seconds("author "),
            committed: seconds("committer "),
            message: message.into(),
        }
    }

    pub(crate) fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// Whether `ancestor` lies within a few commits of `descendant`, as most that are asked about do. A full walk would
/// read all that is dated close to them.
fn is_just_behind(repo: &gix::Repository, ancestor: ObjectId, descendant: ObjectId) -> GixResult<bool> {
    const NEAR: usize = 8;
    // To git, a commit at which a shallow clone ends has no parents.
    if repo.is_shallow()? {
        return Ok(false);
    }
    let mut seen = vec![descendant];
    for next in 0..NEAR {
        let Some(commit) = seen.get(next) else { break };
        let parents: Vec<_> = repo.find_commit(*commit)?.parent_ids().map(gix::Id::detach).collect();
        if parents.contains(&ancestor) {
            return Ok(true);
        }
        seen.extend(parents);
    }
    Ok(false)
}

/// The commit that these digits name, if they name one object and that is a commit.
fn find_by_digits(repo: &gix::Repository, digits: &str) -> GixResult<Option<CommitId>> {
    let id = match CommitId::parse(digits) {
        Some(full) => oid(&full)?,
        None if digits.len() < 40 => match repo.objects.lookup_prefix(gix::hash::Prefix::from_hex(digits)?, None)? {
            Some(Ok(id)) => id,
            _ => return Err("no object, or several, have that prefix".into()),
        },
        None => return Err("the prefix is too long".into()),
    };
    if id.kind() != repo.object_hash() {
        return Err("the id is of another hash function".into());
    }
    repo.find_commit(id)?;
    Ok(CommitId::parse(&id.to_string()))
}

impl Repo {
    /// The commit that is checked out, or `None` on a branch with no commit yet.
    pub(crate) fn head(&self) -> Result<Option<CommitId>> {
        if self.other_head.is_some() {
            return Ok(self.other_head.clone());
        }
        self.read(|repo| Ok(CommitId::parse(&repo.head_id()?.to_string())), || self.revision("HEAD"))
    }

    pub(crate) fn require_head(&self) -> Result<CommitId> {
        self.head()?.ok_or_else(|| {
            Error::failed(format!("{} has no commit yet", self.dir().display()))
                .hint("Make one, for example `git commit --allow-empty -m Start`, then run the command again.")
        })
    }

    /// The commit that a branch, tag or any other revision names.
    pub(crate) fn revision(&self, name: &str) -> Result<Option<CommitId>> {
        let git = self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
        Ok(git.answer()?.and_then(|id| CommitId::parse(&id)))
    }

    /// The commit that a message names, if it exists. Digits mean an object, even if a branch has that name.
    pub(crate) fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        if name.len() < 4 || !is_hex(name) {
            return self.revision(name);
        }
        let with_git = || {
            let mut commits = Vec::new();
            for object in self.git(["rev-parse", &format!("--disambiguate={name}")]).commits()? {
                commits.extend(self.revision(object.as_str())?);
            }
            Ok(if commits.len() == 1 { commits.pop() } else { None })
        };
        self.read(|repo| find_by_digits(repo, name), with_git)
    }

    pub(crate) fn commit(&self, id: &CommitId) -> Result<Commit> {
        let raw = self.read(
            |repo| Ok(repo.find_commit(oid(id)?)?.data.clone()),
            || self.git(["cat-file", "commit", id.as_str()]).bytes(),
        )?;
        Ok(Commit::parse(id, &raw))
    }

    /// A commit's first parent: `None` for a root commit, and where a shallow clone ends.
    pub(crate) fn first_parent(&self, id: &CommitId) -> Result<Option<CommitId>> {
        match self.commit(id)?.parents.first() {
            Some(parent) => self.resolve(parent.as_str()),
            None => Ok(None),
        }
    }

    /// Whether `descendant` has `ancestor` in its history. A commit is its own ancestor.
    pub(crate) fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> Result<bool> {
        if ancestor == descendant {
            return Ok(true);
        }
        let with_gix = |repo: &gix::Repository| {
            let ancestor = oid(ancestor)?;
            let descendant = oid(descendant)?;
            Ok(is_just_behind(repo, ancestor, descendant)? || repo.is_ancestor(ancestor, descendant)?)
        };
        self.read(with_gix, || {
            let git = self.git(["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()]);
            Ok(git.answer()?.is_some())
        })
    }

    /// The best common ancestor. It comes from git, since gix can miss it when commit dates are equal or skewed.
    pub(crate) fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.git(["merge-base", a.as_str(), b.as_str()]).answer()?.and_then(|id| CommitId::parse(&id)))
    }

    /// The files that differ between two commits, sorted. A rename is a deletion and an addition.
    pub(crate) fn diff(&self, old: Option<&CommitId>, new: &CommitId) -> Result<Vec<Change>> {
        let with_gix = |repo: &gix::Repository| {
            Ok(sorted(diff_trees(repo, &tree_of(repo, old)?, &tree_of(repo, Some(new))?, b"")?))
        };
        self.read(with_gix, || {
            let git = self.git(["diff-tree", "-r"]).args(RAW).args([&self.tree_name(old)?, new.as_str()]);
            Ok(parse_raw(&git.fields()?))
        })
    }

    /// A name for a commit's tree, or for the empty one.
    pub(crate) fn tree_name(&self, commit: Option<&CommitId>) -> Result<String> {
        match commit {
            Some(id) => Ok(id.to_string()),
            None => self.git(["hash-object", "-t", "tree", "--stdin"]).text(),
        }
    }

    /// The file that a commit has at a path, if any.
    pub(crate) fn version(&self, commit: &CommitId, path: &str) -> Result<Option<Version>> {
        let with_gix = |repo: &gix::Repository| {
            let (mut mode, mut id) = (EntryKind::Tree.into(), repo.find_commit(oid(commit)?)?.tree_id()?.detach());
            for name in path_bytes(path).as_encoded_bytes().split(|byte| *byte == b'/').filter(|name| !name.is_empty())
            {
                let entry = if EntryMode::is_tree(&mode) { self.entry_of_tree(repo, id, name)? } else { None };
                let Some(entry) = entry else { return Ok(None) };
                (mode, id) = entry;
            }
            Ok(Version::of_entry(mode, &id))
        };
        self.read(with_gix, || {
            let listed = self.git(["ls-tree", "-z", commit.as_str()]).paths([path]).text()?;
            match listed.split([' ', '\t']).collect::<Vec<_>>()[..] {
                [mode, _kind, id, ..] => Ok(Version::parse(mode, id)),
                _ => Ok(None),
            }
        })
    }

    /// Each tree is read once, since a gate may ask about every file of a large folder.
    fn entry_of_tree(
        &self,
        repo: &gix::Repository,
        tree: ObjectId,
        name: &[u8],
    ) -> GixResult<Option<(EntryMode, ObjectId)>> {
        let mut trees = self.trees.borrow_mut();
        let entries = match trees.entry(tree) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let found = repo.find_tree(tree)?;
                let entries = found.decode()?.entries.into_iter();
                place.insert(
                    entries.map(|entry| (entry.filename.to_vec(), (entry.mode, entry.oid.to_owned()))).collect(),
                )
            }
        };
        Ok(entries.get(name).copied())
    }

    /// A file's bytes. A submodule has none.
    pub(crate) fn contents(&self, version: &Version) -> Result<Vec<u8>> {
        if version.is_submodule() { Ok(Vec::new()) } else { self.git(["cat-file", "blob", &version.id]).bytes() }
    }
}
