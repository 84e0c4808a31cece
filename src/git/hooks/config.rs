//! One git configuration file.

use std::fs;
use std::path::PathBuf;

use crate::error::Result;
use crate::git::run::Git;
use crate::git::{Checkout, Repo};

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
