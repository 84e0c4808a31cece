//! One worktree of a repository, and the choice between gix and git for reading it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gix::ObjectId;

use super::locate::Checkout;
use super::paths::path_bytes;
use crate::error::{Error, Result, tolerate};
use crate::model::ids::CommitId;

/// gix's answer, or why it has none. The reason only goes to the trace, since git is then asked.
pub(super) type GixResult<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What a tree has under each name.
type TreeEntries = HashMap<Vec<u8>, (gix::objs::tree::EntryMode, ObjectId)>;

/// One worktree of a repository. The other files of this folder add its methods, topic by topic.
pub(crate) struct Repo {
    dir: PathBuf,
    /// An index to use in place of the worktree's own.
    index: Option<PathBuf>,
    /// A commit that stands in for HEAD.
    pub(super) other_head: Option<CommitId>,
    checkout: OnceCell<Checkout>,
    gix: OnceCell<Option<gix::Repository>>,
    pub(super) configured_hooks: OnceCell<Vec<String>>,
    /// The trees in which a path has been looked up.
    pub(super) trees: RefCell<HashMap<ObjectId, TreeEntries>>,
}

impl Repo {
    /// The worktree in this folder. It opens nothing yet, and ignores the variables of a git that may be running us.
    pub(crate) fn at(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            index: None,
            other_head: None,
            checkout: OnceCell::new(),
            gix: OnceCell::new(),
            configured_hooks: OnceCell::new(),
            trees: RefCell::default(),
        }
    }

    /// The worktree whose hook is running, with the index that is being committed: `commit -a` has one of its own.
    pub(crate) fn in_hook(dir: &Path) -> Self {
        Self { index: std::env::var_os("GIT_INDEX_FILE").map(|file| dir.join(file)), ..Self::at(dir) }
    }

    /// The repository as if this commit were checked out, for judging work that was done on another machine. Its files
    /// and its index say nothing of that work.
    pub(crate) fn as_of(dir: &Path, head: CommitId) -> Self {
        Self { other_head: Some(head), ..Self::at(dir) }
    }

    /// The same worktree with another index.
    pub(super) fn with_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..Self::at(&self.dir) }
    }

    /// A worktree about which every question goes to git.
    #[cfg(test)]
    pub(super) fn without_gix(dir: &Path) -> Self {
        Self { gix: OnceCell::from(None), ..Self::at(dir) }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The index that is used in place of the worktree's own, if any.
    pub(super) fn other_index(&self) -> Option<&Path> {
        self.index.as_deref()
    }

    pub(crate) fn checkout(&self) -> Result<Checkout> {
        if let Some(known) = self.checkout.get() {
            return Ok(known.clone());
        }
        let found = Checkout::at(&self.dir).ok_or_else(|| {
            Error::failed(format!("{} is not a git worktree", self.dir.display()))
                .hint("Run `swarmctl init` to create it.")
        })?;
        Ok(self.checkout.get_or_init(|| found).clone())
    }

    /// The file on disk for a path that git reported.
    pub(crate) fn file(&self, path: &str) -> PathBuf {
        self.dir.join(path_bytes(path))
    }

    /// The repository as gix sees it, if gix can read it.
    pub(super) fn gix(&self) -> Option<&gix::Repository> {
        self.gix.get_or_init(|| tolerate(open(&self.dir), "open the repository with gix")).as_ref()
    }

    /// Asks gix, and git if gix has no answer. So a gix error never turns into an empty result.
    #[track_caller]
    pub(super) fn read<T>(
        &self,
        with_gix: impl FnOnce(&gix::Repository) -> GixResult<T>,
        with_git: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let reason = match self.gix().map(with_gix) {
            Some(Ok(answer)) => return Ok(answer),
            Some(Err(reason)) => reason,
            None => "the repository is not open".into(),
        };
        let asked_at = std::panic::Location::caller();
        tracing::debug!(%asked_at, folder = %self.dir.display(), %reason, "gix has no answer, so git is asked");
        with_git()
    }
}

fn open(dir: &Path) -> GixResult<gix::Repository> {
    let mut repo = gix::open_opts(dir, gix::open::Options::isolated())?;
    // gix opens such a repository without complaint, and then finds no refs in it.
    if repo.common_dir().join("reftable").exists() {
        return Err("its refs are in a reftable".into());
    }
    // One command asks about the same few commits and trees again and again.
    repo.object_cache_size(1 << 20);
    Ok(repo)
}

/// A commit's id in gix's form.
pub(super) fn oid(commit: &CommitId) -> GixResult<ObjectId> {
    Ok(ObjectId::from_hex(commit.as_str().as_bytes())?)
}
