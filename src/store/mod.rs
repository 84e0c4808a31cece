//! The state on disk: the only code that knows its layout. Every change is a [`Tx`].

mod cards;
pub(crate) mod commits;
pub(crate) mod daemon;
pub(crate) mod files;
pub(crate) mod journal;
mod locks;
pub(crate) mod panes;
pub(crate) mod queue;
mod receipts;
mod record;
pub(crate) mod requests;
pub(crate) mod sources;
pub(crate) mod state;
mod steps;
mod tx;

use std::path::{Path, PathBuf};

pub(crate) use cards::TaskRecord;
pub(crate) use locks::WorktreeLock;
pub(crate) use receipts::Receipt;
pub(crate) use tx::Tx;

use crate::error::{Cause, Error, IoContext, Result};

/// The folder that holds state, in the main checkout and in each worktree.
pub(crate) const STATE_DIR: &str = ".swarmforge";
/// The version of what we add to SwarmForge's layout. A folder without one is SwarmForge's own, or new.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Store {
    root: PathBuf,
}

impl Store {
    pub(crate) fn at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(STATE_DIR).join(relative)
    }

    /// Where the helpers answer to their `.sh` names.
    pub(crate) fn bin_dir(&self) -> PathBuf {
        self.path("bin")
    }

    /// Where the full output of checks is kept.
    pub(crate) fn check_logs(&self) -> PathBuf {
        self.path("checks")
    }

    /// Holds the set-up command that has run to its end in a worktree.
    pub(crate) fn setup_mark(worktree: &Path) -> PathBuf {
        worktree.join(STATE_DIR).join("setup-done")
    }

    /// Deletes all runtime state of the main checkout. The settings stay.
    pub(crate) fn purge(&self) -> Result<()> {
        for (path, kind) in
            files::list(&self.path(""))?.into_iter().filter(|(path, _)| !path.ends_with(sources::SETTINGS))
        {
            if kind.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
                .on("remove", &path)?;
        }
        let _ = std::fs::remove_dir(self.path(""));
        Ok(())
    }

    /// Refuses state that a later release wrote. Returns whether a version is recorded.
    pub(crate) fn check_format(&self) -> Result<bool> {
        let file = self.path("format");
        let Some(found) = files::read_text(&file, 1024)? else { return Ok(false) };
        match found.trim().parse::<u32>() {
            Ok(version) if version <= FORMAT => Ok(true),
            Ok(version) => {
                Err(Error::new(Cause::NewerFormat { root: self.root.clone(), found: version, known: FORMAT })
                    .hint("Install the newer swarm-handoff (compare `swarmctl --version`). Nothing was changed."))
            }
            Err(_) => Err(Error::failed(format!("{} does not hold a format version", file.display()))
                .hint(format!("If no newer release has run here: `echo {FORMAT} > {}`", file.display()))),
        }
    }
}

/// Whether a path, relative to a worktree, is state that must never be edited or committed.
pub(crate) fn is_runtime_state(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    top == ".worktrees" || (top == STATE_DIR && path != sources::SETTINGS)
}
