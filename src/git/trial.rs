//! Merges that are only tried: they touch no worktree, index or ref, and their objects go to a scratch folder.

use std::fs;

use super::change::{Change, RAW, parse_raw};
use super::paths::split_fields;
use super::repo::Repo;
use super::run::Git;
use super::scratch::Scratch;
use crate::error::{IoContext, Result, tolerate};
use crate::model::ids::CommitId;
use crate::text;

/// A repository with a scratch folder for new objects, so that it works where git's directory is read-only.
pub(super) struct Trial<'r> {
    repo: &'r Repo,
    objects: Scratch,
}

/// The result of a tried merge.
pub(crate) struct MergedTree {
    pub(crate) tree: String,
    /// The conflicts as git lists them. A file in a directory's way is `name~<commit>`.
    conflicts: Vec<String>,
    /// Some conflicts name no file, such as that of a folder whose files have moved to two places.
    is_clean: bool,
}

impl MergedTree {
    /// Completes and runs a `git merge-tree`.
    pub(super) fn by(git: Git, ours: &CommitId, theirs: &CommitId) -> Result<Self> {
        let options = ["--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let mut merge = git.args(options).args([ours.as_str(), theirs.as_str()]);
        let output = merge.output()?;
        // Exit status 1 means a conflict, and also a bad revision. Only the first prints a tree.
        match split_fields(&output.stdout).split_first() {
            Some((tree, conflicts)) if CommitId::parse(tree).is_some() => {
                Ok(Self { tree: tree.clone(), conflicts: conflicts.to_vec(), is_clean: output.status.success() })
            }
            _ => Err(merge.failure(&output)),
        }
    }

    /// Where it conflicts, in words, if it does.
    pub(crate) fn conflict(&self) -> Option<String> {
        match self.conflicted() {
            _ if self.is_clean => None,
            paths if paths.is_empty() => Some("a folder that was moved".to_owned()),
            paths => Some(text::excerpt(&paths.join(", "), 300)),
        }
    }

    /// The conflicted paths, sorted, under the names that they have in the commits.
    pub(super) fn conflicted(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.conflicts.iter().map(|path| own_name(path).to_owned()).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// The same, followed by the names under which git has set files aside in the tree.
    pub(super) fn conflicted_under_any_name(&self) -> Vec<String> {
        let mut paths = self.conflicted();
        paths.extend(self.conflicts.iter().filter(|path| own_name(path) != *path).cloned());
        paths
    }
}

fn own_name(path: &str) -> &str {
    match path.rsplit_once('~') {
        Some((name, suffix)) if CommitId::parse(suffix).is_some() => name,
        _ => path,
    }
}

impl<'r> Trial<'r> {
    pub(super) fn new(repo: &'r Repo) -> Result<Self> {
        let state = repo.dir().join(".swarmforge");
        let objects = match tolerate(Scratch::new_in(&state), "make a scratch folder in the worktree") {
            Some(folder) => folder,
            None => Scratch::new_in(&std::env::temp_dir()).on("write in", &state)?,
        };
        let info = objects.path().join("info");
        fs::create_dir(&info).on("create", &info)?;
        let real = repo.checkout()?.common.join("objects");
        let alternates = info.join("alternates");
        fs::write(&alternates, real.as_os_str().as_encoded_bytes()).on("write", &alternates)?;
        Ok(Self { repo, objects })
    }

    pub(super) fn git(&self, args: &[&str]) -> Git {
        self.repo.git(args).env("GIT_OBJECT_DIRECTORY", self.objects.path())
    }

    pub(super) fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergedTree> {
        MergedTree::by(self.git(&["merge-tree"]), ours, theirs)
    }

    /// A commit of this tree on top of `parents`, which only this trial knows.
    pub(super) fn commit(&self, tree: &str, parents: &[&CommitId]) -> Result<CommitId> {
        let parents: Vec<_> = parents.iter().copied().cloned().collect();
        self.git(&["commit-tree"]).commit_of(tree, &parents, "Trial")
    }

    /// The files that differ between a commit and a tree, sorted.
    pub(super) fn changes(&self, commit: &CommitId, tree: &str) -> Result<Vec<Change>> {
        Ok(parse_raw(&self.git(&["diff-tree", "-r"]).args(RAW).args([commit.as_str(), tree]).fields()?))
    }
}
