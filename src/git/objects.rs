//! Reading commits and trees.

use gix::ObjectId;
use gix::diff::tree::recorder::Change as Recorded;
use gix::objs::tree::EntryMode;

use super::{Change, Repo, Version, path_bytes, path_text};
use crate::error::{Error, Result};
use crate::model::ids::{CommitId, is_hex};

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

pub(super) fn oid(commit: &CommitId) -> Option<ObjectId> {
    ObjectId::from_hex(commit.as_str().as_bytes()).ok()
}

pub(super) fn tree_of<'r>(repo: &'r gix::Repository, commit: Option<&CommitId>) -> Option<gix::Tree<'r>> {
    match commit {
        Some(commit) => repo.find_commit(oid(commit)?).ok()?.tree().ok(),
        None => Some(repo.empty_tree()),
    }
}

/// Most ancestors that are asked about lie a few commits back. A full walk reads all that is dated close to them.
fn is_just_behind(repo: &gix::Repository, ancestor: ObjectId, descendant: ObjectId) -> Option<bool> {
    const NEAR: usize = 8;
    let mut seen = vec![descendant];
    for next in 0..NEAR {
        let parents: Vec<_> = repo.find_commit(*seen.get(next)?).ok()?.parent_ids().map(|id| id.detach()).collect();
        if parents.contains(&ancestor) {
            // To git, a commit at which a shallow clone ends has no parents.
            return (!repo.is_shallow().ok()?).then_some(true);
        }
        seen.extend(parents);
    }
    None
}

pub(super) fn file_version(mode: EntryMode, id: &gix::oid) -> Option<Version> {
    (!mode.is_tree()).then(|| Version { mode: mode.kind() as u32, id: id.to_string() })
}

/// The files that differ between two trees, each path behind `prefix`.
pub(super) fn diff_trees(
    repo: &gix::Repository,
    old: &gix::Tree,
    new: &gix::Tree,
    prefix: &[u8],
) -> Option<Vec<Change>> {
    let entries = |data| gix::objs::TreeRefIter::from_bytes(data, repo.object_hash());
    let mut recorder = gix::diff::tree::Recorder::default();
    let state = gix::diff::tree::State::default();
    gix::diff::tree(entries(&old.data), entries(&new.data), state, &repo.objects, &mut recorder).ok()?;
    let changes = recorder.records.into_iter().map(|record| {
        let (path, old, new) = match record {
            Recorded::Addition { entry_mode, oid, path, .. } => (path, None, file_version(entry_mode, &oid)),
            Recorded::Deletion { entry_mode, oid, path, .. } => (path, file_version(entry_mode, &oid), None),
            Recorded::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                (path, file_version(previous_entry_mode, &previous_oid), file_version(entry_mode, &oid))
            }
        };
        Change { path: path_text(&[prefix, &path].concat()), old, new }
    });
    Some(changes.filter(|change| change.old != change.new).collect())
}

pub(super) fn sorted(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}

fn parse_version(mode: &str, id: &str) -> Option<Version> {
    let mode = u32::from_str_radix(mode, 8).ok().filter(|mode| ![0, 0o40000].contains(mode))?;
    Some(Version { mode, id: id.into() })
}

/// Reads `--raw -z` output: `:mode mode id id status`, then the path.
pub(super) fn parse_raw(fields: &[String]) -> Vec<Change> {
    let change = |pair: &[String]| {
        let meta: Vec<_> = pair[0].trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = meta.as_slice() else { return None };
        Some(Change {
            path: pair[1].clone(),
            old: parse_version(old_mode, old_id),
            new: parse_version(new_mode, new_id),
        })
    };
    sorted(fields.chunks_exact(2).filter_map(change).filter(|change| change.old != change.new).collect())
}

pub(super) const RAW: [&str; 5] = ["--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];

impl Repo {
    /// `None` on a branch with no commit yet.
    pub(crate) fn head(&self) -> Result<Option<CommitId>> {
        if let Some(head) = self.checkout().ok().and_then(|checkout| checkout.loose_head()) {
            return Ok(Some(head));
        }
        self.read(|repo| Some(CommitId::parse(&repo.head_id().ok()?.to_string())), || self.revision("HEAD"))
    }

    pub(crate) fn require_head(&self) -> Result<CommitId> {
        self.head()?.ok_or_else(|| {
            Error::failed(format!("{} has no commit yet", self.dir.display()))
                .hint("Make one, for example `git commit --allow-empty -m Start`, then run the command again.")
        })
    }

    /// The commit that a branch, tag or any other revision names.
    pub(crate) fn revision(&self, name: &str) -> Result<Option<CommitId>> {
        let mut git = self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
        let output = git.output()?;
        match output.status.code() {
            Some(0 | 1) => Ok(CommitId::parse(String::from_utf8_lossy(&output.stdout).trim())),
            _ => Err(git.failure(&output)),
        }
    }

    /// The commit that a message names, if it exists. Digits mean an object, even if a branch has that name.
    pub(crate) fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        if name.len() < 4 || !is_hex(name) {
            return self.revision(name);
        }
        let fast = |repo: &gix::Repository| {
            let id = match CommitId::parse(name) {
                Some(full) => oid(&full).filter(|id| id.kind() == repo.object_hash())?,
                None => {
                    let prefix = gix::hash::Prefix::from_hex(name).ok().filter(|_| name.len() < 40)?;
                    repo.objects.lookup_prefix(prefix, None).ok()??.ok()?
                }
            };
            repo.find_commit(id).ok().map(|_| CommitId::parse(&id.to_string()))
        };
        self.read(fast, || {
            let objects = self.git(["rev-parse", &format!("--disambiguate={name}")]).commits()?;
            let commits: Vec<_> = objects.iter().map(|id| self.revision(id.as_str())).collect::<Result<_>>()?;
            let mut commits = commits.into_iter().flatten();
            Ok(commits.next().filter(|_| commits.next().is_none()))
        })
    }

    pub(crate) fn commit(&self, id: &CommitId) -> Result<Commit> {
        let raw = self.read(
            |repo| Some(repo.find_commit(oid(id)?).ok()?.data.clone()),
            || self.git(["cat-file", "commit", id.as_str()]).bytes(),
        )?;
        Ok(Commit::parse(id, &raw))
    }

    /// `None` for a root commit, and where a shallow clone ends.
    pub(crate) fn first_parent(&self, id: &CommitId) -> Result<Option<CommitId>> {
        self.commit(id)?.parents.first().map_or(Ok(None), |parent| self.resolve(parent.as_str()))
    }

    /// A commit is its own ancestor.
    pub(crate) fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> Result<bool> {
        if ancestor == descendant {
            return Ok(true);
        }
        self.read(
            |repo| {
                let (ancestor, descendant) = (oid(ancestor)?, oid(descendant)?);
                is_just_behind(repo, ancestor, descendant).or_else(|| repo.is_ancestor(ancestor, descendant).ok())
            },
            || {
                Ok(self
                    .git(["merge-base", "--is-ancestor", ancestor.as_str(), descendant.as_str()])
                    .answer()?
                    .is_some())
            },
        )
    }

    /// Always from git: gix can return a base that is not the best one when commit dates are equal or skewed.
    pub(crate) fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.git(["merge-base", a.as_str(), b.as_str()]).answer()?.and_then(|id| CommitId::parse(&id)))
    }

    /// The files that differ between two commits, sorted. A rename is a deletion and an addition.
    pub(crate) fn diff(&self, old: Option<&CommitId>, new: &CommitId) -> Result<Vec<Change>> {
        self.read(
            |repo| diff_trees(repo, &tree_of(repo, old)?, &tree_of(repo, Some(new))?, b"").map(sorted),
            || {
                Ok(parse_raw(
                    &self.git(["diff-tree", "-r"]).args(RAW).args([&self.tree_name(old)?, new.as_str()]).fields()?,
                ))
            },
        )
    }

    /// A name for a commit's tree, or for the empty one.
    pub(super) fn tree_name(&self, commit: Option<&CommitId>) -> Result<String> {
        commit.map_or_else(|| self.git(["hash-object", "-t", "tree", "--stdin"]).text(), |id| Ok(id.to_string()))
    }

    pub(crate) fn version(&self, commit: &CommitId, path: &str) -> Result<Option<Version>> {
        let fast = |repo: &gix::Repository| {
            let entry = tree_of(repo, Some(commit))?.lookup_entry_by_path(path_bytes(path)).ok()?;
            Some(entry.and_then(|entry| file_version(entry.mode(), entry.oid())))
        };
        self.read(fast, || {
            let listed = self.git(["ls-tree", "-z", commit.as_str()]).paths([path]).text()?;
            let mut words = listed.split([' ', '\t']);
            Ok(words.next().zip(words.nth(1)).and_then(|(mode, id)| parse_version(mode, id)))
        })
    }

    /// Empty for a submodule.
    pub(crate) fn contents(&self, version: &Version) -> Result<Vec<u8>> {
        if version.mode == 0o160_000 { Ok(Vec::new()) } else { self.git(["cat-file", "blob", &version.id]).bytes() }
    }
}
