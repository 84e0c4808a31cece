//! Everything that knows git. gix answers the frequent reads; git does the rest, and takes over on any gix error.

mod cached_tree;
mod checkpoint;
mod history;
pub(crate) mod hooks;
mod locate;
mod merge;
mod objects;
#[cfg(test)]
mod parity;
mod pins;
mod run;
mod scratch;
mod staged;
mod status;
mod untouched;
mod worktree;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

pub(crate) use checkpoint::Checkpoint;
pub(crate) use locate::Checkout;
pub(crate) use merge::{AutoMerge, MERGE_VARIABLE};
pub(crate) use objects::Commit;
pub(crate) use run::clear_git_variables;
pub(crate) use status::Dirty;

use crate::error::{Error, Result};

/// One worktree of a repository.
pub(crate) struct Repo {
    dir: PathBuf,
    /// The index that git gave a hook, which differs under `commit -a` and `commit --only`.
    index: Option<PathBuf>,
    checkout: OnceCell<Checkout>,
    gix: OnceCell<Option<gix::Repository>>,
}

/// What a tree holds at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    mode: u32,
    id: String,
}

/// A path that differs between two trees. `None` is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) old: Option<Version>,
    pub(crate) new: Option<Version>,
}

impl Repo {
    /// Opens nothing yet, and pays no heed to the variables of a git command that may be running us.
    pub(crate) fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), index: None, checkout: OnceCell::new(), gix: OnceCell::new() }
    }

    /// The worktree whose hook is running, with the index that is being committed.
    pub(crate) fn in_hook(dir: &Path) -> Self {
        Self { index: std::env::var_os("GIT_INDEX_FILE").map(|file| dir.join(file)), ..Self::at(dir) }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn checkout(&self) -> Result<Checkout> {
        let found = self.checkout.get().cloned().or_else(|| Checkout::at(&self.dir)).ok_or_else(|| {
            Error::failed(format!("{} is not a git worktree", self.dir.display()))
                .hint("Run `swarmctl init` to create it.")
        })?;
        Ok(self.checkout.get_or_init(|| found).clone())
    }

    /// The file on disk for a path that git reported.
    pub(crate) fn file(&self, path: &str) -> PathBuf {
        self.dir.join(path_bytes(path))
    }

    fn gix(&self) -> Option<&gix::Repository> {
        // gix opens a reftable repository without complaint and then finds no refs in it.
        let usable = |repo: &gix::Repository| !repo.common_dir().join("reftable").exists();
        let open = || {
            let mut repo = gix::open_opts(&self.dir, gix::open::Options::isolated()).ok().filter(usable)?;
            // One command asks about the same few commits and trees again and again.
            repo.object_cache_size(1 << 20);
            Some(repo)
        };
        self.gix.get_or_init(open).as_ref()
    }

    /// Asks gix, and git if gix has no answer. So a gix error never turns into an empty result.
    fn read<T>(&self, fast: impl FnOnce(&gix::Repository) -> Option<T>, sure: impl FnOnce() -> Result<T>) -> Result<T> {
        self.gix().and_then(fast).map_or_else(sure, Ok)
    }
}

/// Bytes that are not UTF-8 are kept as characters of the last private-use block, so every path can be looked up again.
const RAW_BYTES: u32 = 0x10_ff00;

fn path_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(RAW_BYTES + u32::from(*byte))));
    }
    text
}

fn path_bytes(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(RAW_BYTES).and_then(|byte| u8::try_from(byte).ok()) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes)
}
