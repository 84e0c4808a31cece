//! What is in a worktree and in no commit.

use std::path::PathBuf;

use super::locate::Checkout;
use super::{Repo, path_bytes};
use crate::error::Result;
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dirty {
    pub(crate) path: String,
    pub(crate) untracked: bool,
    pub(crate) staged: bool,
    pub(crate) unmerged: bool,
}

impl Repo {
    fn status(&self, untracked: &str, paths: &[&str]) -> Result<Vec<Dirty>> {
        let options = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked];
        let dirty = |line: &String| {
            let (code, path) = (line.get(..2)?, line.get(3..)?);
            Some(Dirty {
                path: path.to_owned(),
                untracked: code == "??",
                staged: !code.starts_with([' ', '?']),
                unmerged: code.contains('U') || code == "AA" || code == "DD",
            })
        };
        Ok(self.git(options).paths(paths).fields()?.iter().filter_map(dirty).collect())
    }

    /// Tracked files with changes, staged or not.
    pub(crate) fn modified(&self) -> Result<Vec<Dirty>> {
        if self.is_untouched() { Ok(Vec::new()) } else { self.status("-uno", &[]) }
    }

    /// The same, looking at least at these paths.
    pub(crate) fn modified_among(&self, paths: &[&str]) -> Result<Vec<Dirty>> {
        self.status("-uno", if paths.len() > 100 { &[] } else { paths })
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
            if !nested.top.starts_with(&self.dir) || nested.top == self.dir {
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
        let file = self.file(path);
        if !file.is_symlink() && Checkout::at(&file).is_some() {
            return Repo::at(&file).head().ok()?.map(|head| head.to_string());
        }
        let bytes = std::fs::read_link(&file).map(|target| target.into_os_string().into_encoded_bytes());
        bytes.or_else(|_| std::fs::read(&file)).ok().map(text::digest)
    }
}
