//! Branches by name: reading them, finding where they are checked out, and moving them only from a known commit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::locate::Checkout;
use super::paths::{path_bytes, path_text};
use super::repo::Repo;
use crate::error::Result;
use crate::model::ids::CommitId;

pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// A change of one ref, by its full name. `None` is no such ref.
#[derive(Clone)]
pub(crate) struct RefMove {
    pub(crate) name: String,
    pub(crate) from: Option<CommitId>,
    pub(crate) to: Option<CommitId>,
}

/// Git has no command that says which branch a rebase is of.
fn rebased_in(worktree: &Path) -> Result<Option<String>> {
    let Some(checkout) = Checkout::at(worktree) else { return Ok(None) };
    Ok(checkout.rebase_file("head-name")?.map(|name| path_text(name.trim_ascii_end())))
}

impl Repo {
    /// The commit of the ref that has exactly this full name.
    pub(crate) fn reference(&self, name: &str) -> Result<Option<CommitId>> {
        let with_gix = |repo: &gix::Repository| match repo.try_find_reference(name)? {
            Some(mut found) if found.name().as_bstr() == name => Ok(CommitId::parse(&found.peel_to_id()?.to_string())),
            _ => Ok(None),
        };
        self.read(with_gix, || {
            let listed = self.git(["for-each-ref", "--format=%(refname) %(objectname)", name]).text()?;
            Ok(listed.lines().find_map(|line| CommitId::parse(line.strip_prefix(name)?.strip_prefix(' ')?)))
        })
    }

    pub(crate) fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.reference(&branch_ref(branch))
    }

    /// Where the branch is checked out or being rebased.
    pub(crate) fn worktree_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        if self.branch()?.as_deref() == Some(branch) && !self.is_bare_holder()? {
            return Ok(Some(self.dir().to_owned()));
        }
        Ok(self.worktrees_of(&[branch])?.remove(branch))
    }

    /// The same for several branches, by their names. A worktree whose folder is gone does not count.
    pub(crate) fn worktrees_of(&self, branches: &[&str]) -> Result<HashMap<String, PathBuf>> {
        let mut in_use = HashMap::new();
        let mut worktree = PathBuf::new();
        for field in self.git(["worktree", "list", "--porcelain", "-z"]).fields()? {
            if let Some(path) = field.strip_prefix("worktree ") {
                // Git lists the main checkout of a submodule under its git directory.
                let is_own = Path::new(path) == self.checkout()?.git_dir;
                worktree = if is_own { self.dir().to_owned() } else { path_bytes(path).into() };
            }
            let name = if field == "detached" {
                rebased_in(&worktree)?
            } else {
                field.strip_prefix("branch ").map(String::from)
            };
            if let Some(branch) = name.as_deref().and_then(|name| name.strip_prefix("refs/heads/"))
                && branches.contains(&branch)
                && Checkout::at(&worktree).is_some()
                && !Repo::at(&worktree).is_bare_holder()?
            {
                in_use.entry(branch.to_owned()).or_insert_with(|| worktree.clone());
            }
        }
        Ok(in_use)
    }

    /// With per-worktree configuration, git before 2.49 lists a bare repository as a checkout of its HEAD.
    fn is_bare_holder(&self) -> Result<bool> {
        Ok(!self.checkout()?.git_dir.join("index").exists() && self.is_bare()?)
    }

    /// Makes all these changes, or none if any ref is not where it is expected.
    pub(crate) fn move_refs(&self, moves: &[RefMove]) -> Result<()> {
        let instruction = |RefMove { name, from, to }: &RefMove| match (from, to) {
            (None, Some(to)) => format!("create {name} {to}\n"),
            (Some(from), Some(to)) => format!("update {name} {to} {from}\n"),
            (Some(from), None) => format!("delete {name} {from}\n"),
            (None, None) => String::new(),
        };
        self.update_refs(&moves.iter().map(instruction).collect::<String>())
    }

    /// The branch's upstream by its short name, with the commit that was last fetched of it.
    pub(crate) fn upstream(&self, branch: &str) -> Result<Option<(String, CommitId)>> {
        let listed =
            self.git(["for-each-ref", "--format=%(upstream) %(upstream:short)", &branch_ref(branch)]).text()?;
        let Some((name, short)) = listed.split_once(' ').filter(|(name, _)| !name.is_empty()) else { return Ok(None) };
        Ok(self.reference(name)?.map(|commit| (short.to_owned(), commit)))
    }
}
