//! The file that holds the live state.

use std::path::PathBuf;

use super::disk::Store;
use crate::error::Result;
use crate::model::state::State;

impl Store {
    pub(super) fn state_path(&self) -> PathBuf {
        self.path("state/live.json")
    }

    /// A transaction has read it already, and changes it in its own `state`.
    pub(crate) fn read_state(&self) -> Result<State> {
        Ok(self.read_json(&self.state_path())?.unwrap_or_default())
    }
}
