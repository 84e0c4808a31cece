//! Refs that keep a sent commit alive until its recipient has merged it.

use super::{Checkout, Repo};
use crate::error::Result;
use crate::protocol::names::{CommitId, Role};

const PINS: &str = "refs/swarmforge/pins";

fn pin_name(commit: &CommitId, role: &Role) -> String {
    format!("{PINS}/{role}/{commit}")
}

impl Repo {
    fn has_ref(&self, name: &str) -> Result<bool> {
        if Checkout::at(&self.dir).is_some_and(|checkout| checkout.common.join(name).is_file()) {
            return Ok(true);
        }
        self.read(|repo| Some(repo.try_find_reference(name).ok()?.is_some()), || Ok(self.revision(name)?.is_some()))
    }

    /// Creates or deletes the pins that are not yet as they should be.
    fn set_pins<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r Role>, wanted: bool) -> Result<()> {
        let mut names: Vec<_> = roles.into_iter().map(|role| pin_name(commit, role)).collect();
        names.sort();
        names.dedup();
        let mut script = String::new();
        for name in names {
            if self.has_ref(&name)? != wanted {
                script += &if wanted { format!("update {name} {commit}\n") } else { format!("delete {name}\n") };
            }
        }
        if script.is_empty() { Ok(()) } else { self.git_quietly(["update-ref", "--stdin"]).input(script).run() }
    }

    pub(crate) fn pin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r Role>) -> Result<()> {
        self.set_pins(commit, roles, true)
    }

    pub(crate) fn unpin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r Role>) -> Result<()> {
        self.set_pins(commit, roles, false)
    }

    /// Keeps a commit for good, under `refs/swarmforge/NAME`, and returns that ref.
    pub(crate) fn keep(&self, name: &str, commit: &CommitId) -> Result<String> {
        let name = format!("refs/swarmforge/{name}");
        self.git_quietly(["update-ref", &name, commit.as_str()]).run().map(|()| name)
    }
}
