//! Grok Build takes hooks from no flag or variable, so ours are a file in the worktree.

use std::fs;
use std::path::Path;

use super::{Wired, Wiring, hooks, write_json};
use crate::error::{IoContext, Result};
use crate::on_disk;

/// Grok Build reads every file in that folder, so the project's own hooks stay beside this one.
pub(crate) const GROK_HOOKS: &str = ".grok/hooks/swarmctl-up.json";

/// A symlink may lead to the user's own settings.
fn is_behind_symlink(worktree: &Path) -> bool {
    Path::new(GROK_HOOKS).ancestors().any(|part| part != "" && worktree.join(part).is_symlink())
}

impl Wiring<'_> {
    pub(super) fn install_grok(&self) -> Result<Wired> {
        if is_behind_symlink(self.worktree) {
            let why = format!("{GROK_HOOKS} is behind a symlink, so it was not written; see hooks/clients/grok.json");
            return Ok(Wired::Unguarded { why });
        }
        let file = self.worktree.join(GROK_HOOKS);
        fs::create_dir_all(self.worktree.join(".grok/hooks")).on("create", &file)?;
        let hooks = hooks(include_str!("../../../hooks/clients/grok.json"), self.program);
        write_json(&file, &serde_json::json!({ "hooks": hooks }))?;
        Ok(Wired::Guarded { args: Vec::new() })
    }
}

/// Takes our hooks out of a worktree, with the folders that held nothing else.
pub(crate) fn remove(worktree: &Path) -> Result<()> {
    let file = worktree.join(GROK_HOOKS);
    if is_behind_symlink(worktree) || !file.is_file() {
        return Ok(());
    }
    fs::remove_file(&file).on("remove", &file)?;
    on_disk::remove_if_empty(&worktree.join(".grok/hooks"))?;
    on_disk::remove_if_empty(&worktree.join(".grok"))
}
