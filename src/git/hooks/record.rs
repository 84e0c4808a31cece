//! Our folder in the git directory, and the record of the installation in it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::system_config::SystemConfig;
use crate::atomic;
use crate::error::{Error, Result, tolerate};
use crate::git::locate::Checkout;

/// What is known about the installation.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// The `swarm_hook` that the shims run.
    pub(super) program: PathBuf,
    /// Whether it was we who switched on per-worktree configuration, so that `uninstall` may switch it off.
    pub(super) enabled_worktree_config: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) system_config: Option<SystemConfig>,
}

impl Record {
    /// The record, or `None` where hooks were never installed. A damaged one counts as empty, so that it can be mended.
    pub(super) fn read(checkout: &Checkout) -> Result<Option<Self>> {
        let Some(bytes) = atomic::read(&record_file(checkout))? else { return Ok(None) };
        Ok(Some(tolerate(serde_json::from_slice(&bytes), "parse install.json").unwrap_or_default()))
    }

    pub(super) fn write(&self, checkout: &Checkout) -> Result<()> {
        let json = serde_json::to_vec(self).map_err(|cause| {
            Error::failed(format!("could not record the hooks' program {}: {cause}", self.program.display()))
                .hint("Install swarm-handoff in a folder whose name is UTF-8, then run `swarmctl init` again.")
        })?;
        atomic::write(&record_file(checkout), json)
    }
}

pub(crate) fn is_installed(checkout: &Checkout) -> bool {
    record_file(checkout).exists()
}

fn record_file(checkout: &Checkout) -> PathBuf {
    home(checkout).join("install.json")
}

/// The folder that holds all that we keep in the git directory.
pub(super) fn home(checkout: &Checkout) -> PathBuf {
    checkout.common.join("swarmforge")
}

/// The folder of shims that our `core.hooksPath` leads to.
pub(super) fn our_folder(checkout: &Checkout) -> PathBuf {
    home(checkout).join("hooks")
}

/// Whether it is such a folder, of this repository or of one that this was moved or copied from.
pub(super) fn is_our_folder(path: &Path) -> bool {
    path.ends_with("swarmforge/hooks")
}

/// The folder for hooks that another program wrote over our shims.
pub(super) fn adopted_folder(checkout: &Checkout) -> PathBuf {
    home(checkout).join("adopted")
}

/// The folder for SwarmForge's own hook, which ours replace.
pub(super) fn retired_folder(checkout: &Checkout) -> PathBuf {
    home(checkout).join("retired")
}

/// The folder in which git looks without a `core.hooksPath`.
pub(super) fn default_folder(checkout: &Checkout) -> PathBuf {
    checkout.common.join("hooks")
}
