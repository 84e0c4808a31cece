//! The hooks that git's configuration defines. Git runs them from 2.54 on, whatever `core.hooksPath` says.

use super::hooks_paths::{load, outer_files};
use crate::error::{Result, tolerate};
use crate::git::repo::GixResult;
use crate::git::{Checkout, Repo};

impl Repo {
    /// Their names. Git is asked only if a file that it may read has such a section, or leads to other files.
    pub(in crate::git) fn configured_hooks(&self) -> &[String] {
        self.configured_hooks.get_or_init(|| {
            if self.checkout().is_ok_and(|checkout| plainly_has_none(&checkout).unwrap_or(false)) {
                return Vec::new();
            }
            tolerate(self.ask_for_hooks(), "list the hooks in git's configuration").unwrap_or_default()
        })
    }

    fn ask_for_hooks(&self) -> Result<Vec<String>> {
        let mut git = self.git(["config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$"]);
        git.command.env_remove("GIT_CONFIG");
        let keys = git.answer()?.unwrap_or_default();
        let name = |key: &str| Some(key.strip_prefix("hook.")?.strip_suffix(".event")?.to_owned());
        Ok(keys.split('\0').filter_map(name).collect())
    }
}

fn plainly_has_none(checkout: &Checkout) -> GixResult<bool> {
    let own = [checkout.common.join("config"), checkout.git_dir.join("config.worktree")];
    for file in outer_files(checkout)?.iter().chain(&own) {
        if load(file)?.sections_by_name("hook").is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}
