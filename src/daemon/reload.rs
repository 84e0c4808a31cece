//! Reading the roster and the settings again.

use std::thread;
use std::time::Duration;

use crate::error::Result;
use crate::views::project::Project;

/// How long a file that looks cut short is given to be written to its end.
pub(super) const SETTLE: Duration = Duration::from_millis(200);

pub(super) fn reload(project: &Project) -> Result<Project> {
    let reloaded = Project::open(project.root())?;
    if reloaded.unrecorded.is_none() {
        return Ok(reloaded);
    }
    // Saving a file empties it first. Empty settings are valid, and must not become the last valid copy.
    thread::sleep(SETTLE);
    Project::open(project.root())
}
