//! Keeping our files out of git's way, through `info/exclude`.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::paths::path_bytes;
use super::{Checkout, Repo};
use crate::atomic;
use crate::error::{IoContext, Result, tolerate};
use crate::model::globs;

/// Our block. Its first `!` line undoes SwarmForge's exclusion of the folder with the settings.
const BLOCK: &str = "\n# swarm-handoff (removed by `swarmctl uninstall`)\n\
    /tmp/\n/.worktrees/\n!/.swarmforge/\n/.swarmforge/*\n!/.swarmforge/config.toml\n";

/// The most files that get a pattern each. With more, their folders do, which also hides later files there.
const MAX_NAMED: usize = 200;

/// What stands before each further pattern of ours.
const ONE_MORE: &str = "\n# swarm-handoff puts this into worktrees (removed by `swarmctl uninstall`)\n";

impl Checkout {
    fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }

    /// To git a symlink is no folder, so our block would miss it.
    fn has_linked_worktrees(&self) -> bool {
        self.top.join(".worktrees").is_symlink()
    }

    /// Whether our patterns are there. If the file cannot be read, `add_excludes` says why.
    pub(crate) fn has_excludes(&self) -> bool {
        let found = tolerate(atomic::read(&self.exclude_file()), "read info/exclude").flatten().unwrap_or_default();
        found.contains_str(BLOCK) && (!self.has_linked_worktrees() || found.contains_str(entry(".worktrees")))
    }

    pub(crate) fn add_excludes(&self) -> Result<()> {
        self.append([BLOCK.into()].into_iter().chain(self.has_linked_worktrees().then(|| entry(".worktrees"))))
    }

    /// Makes git ignore these files and folders in every worktree.
    pub(crate) fn exclude<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Result<()> {
        self.append(paths.into_iter().map(entry))
    }

    fn append(&self, entries: impl Iterator<Item = Vec<u8>>) -> Result<()> {
        let file = self.exclude_file();
        let found = atomic::read(&file)?.unwrap_or_default();
        let missing: Vec<_> = entries.filter(|entry| !found.contains_str(entry)).flatten().collect();
        if missing.is_empty() { Ok(()) } else { atomic::write(&file, [found, missing].concat()) }
    }

    pub(crate) fn remove_excludes(&self) -> Result<()> {
        let file = self.exclude_file();
        let Some(found) = atomic::read(&file)? else { return Ok(()) };
        let without_block = found.replace(BLOCK, "");
        let mut parts = without_block.split_str(ONE_MORE);
        let mut rest = parts.next().unwrap_or_default().to_vec();
        rest.extend(parts.filter_map(|part| part.split_once_str("\n")).flat_map(|(_, after_pattern)| after_pattern));
        if rest == found {
            Ok(())
        } else if rest.is_empty() {
            fs::remove_file(&file).on("remove", &file)
        } else {
            atomic::write(&file, rest)
        }
    }
}

fn entry(path: &str) -> Vec<u8> {
    path_bytes(&format!("{ONE_MORE}{}\n", globs::only(path))).into_encoded_bytes()
}

impl Repo {
    /// Makes git ignore what is untracked at or below these paths. New files beside tracked ones stay in sight.
    pub(crate) fn exclude_untracked(&self, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let list = |options: &[&str]| {
            self.git(["ls-files", "-z", "--others", "--exclude-standard"]).args(options).paths(paths).fields()
        };
        let mut untracked = list(&[])?;
        if untracked.len() > MAX_NAMED {
            untracked = list(&["--directory", "--no-empty-directory"])?;
        }
        self.checkout()?.exclude(untracked.iter().map(String::as_str))
    }
}
