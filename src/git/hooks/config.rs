//! Reading and changing one of git's configuration files, through git.

use std::path::{Path, PathBuf};

use crate::atomic;
use crate::error::Result;
use crate::git::locate::Checkout;
use crate::git::repo::Repo;
use crate::git::run::Git;

pub(super) const HOOKS_PATH: &str = "core.hooksPath";
/// The key under which we keep a worktree's own `core.hooksPath`, while ours stands in its place.
pub(super) const PREVIOUS: &str = "swarmforge.previousHooksPath";
pub(super) const WORKTREE_CONFIG: &str = "extensions.worktreeConfig";
/// The keys that belong to the main checkout. With per-worktree configuration on, they must leave the shared file.
pub(super) const MAIN_ONLY: [&str; 2] = ["core.worktree", "core.bare"];

/// One configuration file, which need not exist.
pub(super) struct ConfigFile<'c> {
    checkout: &'c Checkout,
    pub(super) path: PathBuf,
}

impl<'c> ConfigFile<'c> {
    /// The file that all worktrees share.
    pub(super) fn shared(checkout: &'c Checkout) -> Self {
        Self { checkout, path: checkout.common.join("config") }
    }

    /// The file of the worktree that has this git directory.
    pub(super) fn of_worktree(checkout: &'c Checkout, git_dir: &Path) -> Self {
        Self { checkout, path: git_dir.join("config.worktree") }
    }

    fn git(&self, args: &[&str]) -> Git {
        Repo::at(&self.checkout.top).git(["config", "--file"]).args([&self.path]).args(args)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<String>> {
        self.git(&["--get", key]).answer()
    }

    pub(super) fn is_true(&self, key: &str) -> Result<bool> {
        self.git(&["--type=bool", "--get", key]).answers_true()
    }

    pub(super) fn set(&self, key: &str, value: &str) -> Result<()> {
        self.git(&["--replace-all", key, value]).run()
    }

    /// Removes a key, and returns the value that it had.
    pub(super) fn take(&self, key: &str) -> Result<Option<String>> {
        let value = self.get(key)?;
        if value.is_some() {
            self.git(&["--unset-all", key]).run()?;
        }
        Ok(value)
    }

    /// The keys that the file sets, in lower case.
    pub(super) fn keys(&self) -> Result<Vec<String>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        self.git(&["--list", "--name-only", "-z"]).fields()
    }
}

/// A value for `GIT_CONFIG_PARAMETERS` under which this worktree runs its hooks, even where `GIT_CONFIG_COUNT` switches
/// hooks off. It holds for no other repository and no other setting. `file` is written, and must stay.
pub(crate) fn keep_on(checkout: &Checkout, file: &Path) -> Result<String> {
    let folder = Repo::at(&checkout.top).git(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).text()?;
    atomic::write(file, "")?;
    ConfigFile { checkout, path: file.to_owned() }.set(HOOKS_PATH, &folder)?;
    let mut pattern = String::new();
    for c in checkout.git_dir.to_string_lossy().chars() {
        match c {
            '*' | '?' | '[' | '\\' => pattern.extend(['\\', c]),
            // A key cannot hold one.
            '\n' => pattern.push('?'),
            _ => pattern.push(c),
        }
    }
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    Ok(format!("{}={}", quoted(&format!("includeIf.gitdir:{pattern}.path")), quoted(&file.to_string_lossy())))
}

/// The key and the value in the shared file that make git read a linked worktree's own file, without the extension.
pub(super) fn include_of(git_dir: &Path) -> (String, String) {
    let name = git_dir.file_name().unwrap_or_default().to_string_lossy();
    (format!("includeIf.gitdir:**/worktrees/{name}.path"), format!("worktrees/{name}/config.worktree"))
}
