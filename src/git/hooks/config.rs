//! Reading and writing git's configuration files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::atomic;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locate::Checkout;
use crate::git::run::Git;

pub(super) struct Config<'c>(pub(super) &'c Checkout, pub(super) PathBuf);

impl Config<'_> {
    fn git(&self, args: &[&str]) -> Git {
        Repo::at(&self.0.top).git(["config", "--file"]).args([&self.1]).args(args)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<String>> {
        self.git(&["--get", key]).answer()
    }

    pub(super) fn set(&self, key: &str, value: &str) -> Result<()> {
        self.git(&["--replace-all", key, value]).run()
    }

    pub(super) fn take(&self, key: &str) -> Result<Option<String>> {
        let value = self.get(key)?;
        value.as_ref().map_or(Ok(()), |_| self.git(&["--unset-all", key]).run()).map(|()| value)
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.1).unwrap_or_default()).into_owned()
    }
}

/// A value for `GIT_CONFIG_PARAMETERS` under which this worktree runs its hooks, even where `GIT_CONFIG_COUNT` switches
/// hooks off. It holds for no other repository and no other setting. `file` is written, and must stay.
pub(crate) fn keep_on(checkout: &Checkout, file: &Path) -> Result<String> {
    let folder = Repo::at(&checkout.top).git(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).text()?;
    atomic::write(file, "")?;
    Config(checkout, file.to_owned()).set("core.hooksPath", &folder)?;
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
