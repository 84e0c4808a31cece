//! Where the roster and the settings are read from, and the last valid copy of each.

use std::path::{Path, PathBuf};

use super::disk::{STATE_DIR, Store};
use super::files;
use super::tx::Tx;
use crate::error::Result;
use crate::text::MIB;

pub(crate) const ROSTER: &str = "roles.tsv";
pub(crate) const SETTINGS: &str = ".swarmforge/config.toml";
/// What SwarmForge's launcher writes. While it is there, it wins.
pub(crate) const SWARMFORGE_ROSTER: &str = ".swarmforge/roles.tsv";
/// The card types that its launcher writes. They count while the settings have no routes.
pub(crate) const SWARMFORGE_ROUTES: &str = ".swarmforge/routes.tsv";
pub(crate) const SWARMFORGE_CONF: &str = "swarmforge/swarmforge.conf";
pub(crate) const CONSTITUTION: &str = "swarmforge/constitution.prompt";

/// The folder of further articles of the constitution.
pub(crate) const ARTICLES: &str = "swarmforge/constitution";
/// The folder of a project's own helpers.
pub(crate) const SCRIPTS: &str = "swarmforge/scripts";

/// Whether a path, relative to a worktree, is state that must never be edited or committed.
pub(crate) fn is_runtime_state(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    top == ".worktrees" || (top == STATE_DIR && path != SETTINGS)
}

/// The files as they were when all were last valid.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct ConfigText {
    pub(crate) roster: String,
    pub(crate) roster_is_swarmforges: bool,
    pub(crate) settings: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) card_types: Option<String>,
    /// With task branches: the branch that ROOT was on when they began, which is the trunk unless the settings name one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) default_trunk: Option<String>,
}

impl Store {
    fn valid_path(&self) -> PathBuf {
        self.path("state/last-valid.json")
    }

    pub(crate) fn is_project(root: &Path) -> bool {
        [SWARMFORGE_ROSTER, ROSTER].iter().any(|file| root.join(file).is_file()) || Self::at(root).has_run()
    }

    /// Whether a command has ever taken this folder for ROOT.
    pub(crate) fn has_run(&self) -> bool {
        self.valid_path().is_file() || self.membership_path().is_file()
    }

    pub(crate) fn roster_is_swarmforges(&self) -> bool {
        self.root().join(SWARMFORGE_ROSTER).is_file()
    }

    /// One of the files above, from ROOT.
    pub(crate) fn source(&self, file: &str) -> Result<Option<String>> {
        files::read_text(&self.root().join(file), MIB)
    }

    /// The file with the role's prompt, which need not exist.
    pub(crate) fn prompt_file(&self, role: &str) -> String {
        let usual = format!("swarmforge/roles/{role}.prompt");
        // Where early SwarmForge projects have it.
        let early = format!("swarmforge/{role}.prompt");
        if self.root().join(&early).is_file() && !self.root().join(&usual).exists() { early } else { usual }
    }

    /// The names of the folders in `.worktrees/` that have an inbox.
    pub(crate) fn worktrees_with_inbox(&self) -> Result<Vec<String>> {
        let folders = files::list(&self.root().join(".worktrees"))?;
        Ok(folders.iter().filter(|(dir, _)| Self::has_inbox(dir)).map(|(dir, _)| files::name_of(dir)).collect())
    }

    pub(crate) fn last_valid(&self) -> Option<ConfigText> {
        files::read_note(&self.valid_path())
    }
}

impl Tx<'_> {
    pub(crate) fn keep_valid(&mut self, text: &ConfigText) {
        self.store.write_json(&self.store.valid_path(), text);
    }

    /// Renames SwarmForge's roster, so that the one that people edit counts.
    pub(crate) fn retire_swarmforge_roster(&mut self) {
        self.store.rename(&self.store.root().join(SWARMFORGE_ROSTER), &self.store.path("roles.tsv.retired"));
    }

    /// The same for its card types, which are in the settings by now.
    pub(crate) fn retire_swarmforge_routes(&mut self) {
        self.store.rename(&self.store.root().join(SWARMFORGE_ROUTES), &self.store.path("routes.tsv.retired"));
    }
}
