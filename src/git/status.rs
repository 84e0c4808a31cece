//! What is in a worktree and in no commit.

use std::fs;
use std::path::PathBuf;

use super::locate::Checkout;
use super::paths::path_bytes;
use super::repo::Repo;
use crate::error::{IoContext, Result, tolerate};
use crate::{atomic, text};

/// The most paths that `git status` is given. With more, looking at every file is quicker.
const MAX_PATHS: usize = 100;

/// A file that differs from HEAD, or that git does not track.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dirty {
    pub(crate) path: String,
    pub(crate) untracked: bool,
    pub(crate) staged: bool,
    pub(crate) unmerged: bool,
}

impl Repo {
    /// The files whose conflicts are not yet resolved.
    pub(crate) fn unmerged_paths(&self) -> Result<Vec<String>> {
        Ok(self.modified()?.into_iter().filter(|file| file.unmerged).map(|file| file.path).collect())
    }

    fn status(&self, untracked: &str, paths: &[&str]) -> Result<Vec<Dirty>> {
        let options = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked];
        let dirty = |line: &String| {
            let code = line.get(..2)?;
            Some(Dirty {
                path: line.get(3..)?.to_owned(),
                untracked: code == "??",
                staged: !code.starts_with([' ', '?']),
                unmerged: code.contains('U') || code == "AA" || code == "DD",
            })
        };
        Ok(self.git(options).paths(paths).fields()?.iter().filter_map(dirty).collect())
    }

    /// Tracked files with changes, staged or not.
    pub(crate) fn modified(&self) -> Result<Vec<Dirty>> {
        self.status("-uno", &[])
    }

    /// Like `modified`, but it may leave out files that are not among these paths.
    pub(crate) fn modified_among(&self, paths: &[&str]) -> Result<Vec<Dirty>> {
        self.status("-uno", if paths.len() > MAX_PATHS { &[] } else { paths })
    }

    /// Tracked files with changes, and untracked files that git does not ignore.
    pub(crate) fn dirty(&self) -> Result<Vec<Dirty>> {
        self.status("-uall", &[])
    }

    /// A submodule or another repository in here with changes, or with commits that no remote has. A checkpoint holds
    /// only the id of such a repository's HEAD.
    pub(crate) fn nested_work(&self) -> Result<Option<PathBuf>> {
        for nested in self.files()?.iter().filter_map(|path| Checkout::at(&self.file(path))) {
            let repo = Repo::at(&nested.top);
            let unpushed =
                ["rev-list", "-1", "--ignore-missing", "HEAD", "refs/stash", "--branches", "--not", "--remotes"];
            // Git does not follow a symlink, and removing one loses nothing.
            if !nested.top.starts_with(self.dir()) || nested.top == self.dir() {
                continue;
            }
            if !repo.dirty()?.is_empty() || !repo.git(unpushed).text()?.is_empty() {
                return Ok(Some(nested.top));
            }
            if let Some(deeper) = repo.nested_work()? {
                return Ok(Some(deeper));
            }
        }
        Ok(None)
    }

    /// Tracked files, and untracked ones that git does not ignore.
    pub(crate) fn files(&self) -> Result<Vec<String>> {
        self.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).fields()
    }

    /// The untracked files that a gitignore pattern matches.
    pub(crate) fn untracked_matching(&self, pattern: &str) -> Result<Vec<String>> {
        self.git(["ls-files", "-z", "--others", "--ignored", &format!("--exclude={pattern}")]).fields()
    }

    /// Whether the path is untracked and ignored.
    pub(crate) fn ignores(&self, path: &str) -> Result<bool> {
        let output = self.git(["check-ignore", "--quiet", "--"]).args([path_bytes(&format!("./{path}"))]).output()?;
        Ok(output.status.success())
    }

    /// A digest of the file as it is on disk, or of a submodule's HEAD; `None` if there is no such file.
    pub(crate) fn hash_file(&self, path: &str) -> Option<String> {
        tolerate(self.digest(path), "read a file for its digest")?
    }

    fn digest(&self, path: &str) -> Result<Option<String>> {
        let file = self.file(path);
        if file.is_symlink() {
            let target = fs::read_link(&file).on("read", &file)?;
            return Ok(Some(text::digest(target.as_os_str().as_encoded_bytes())));
        }
        if Checkout::at(&file).is_some() {
            return Ok(Repo::at(&file).head()?.map(|head| head.to_string()));
        }
        Ok(atomic::read(&file)?.map(text::digest))
    }
}
