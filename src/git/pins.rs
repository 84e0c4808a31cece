//! Refs that keep a sent commit alive until its recipient has merged it.

use super::Repo;
use super::objects::oid;
use crate::atomic;
use crate::error::Result;
use crate::model::ids::{CommitId, RoleName};

const PINS: &str = "refs/swarmforge/pins";

fn pin_name(commit: &CommitId, role: &RoleName) -> String {
    format!("{PINS}/{role}/{commit}")
}

impl Repo {
    fn has_ref(&self, name: &str) -> Result<bool> {
        if self.checkout().is_ok_and(|checkout| checkout.common.join(name).is_file()) {
            return Ok(true);
        }
        self.read(|repo| Some(repo.try_find_reference(name).ok()?.is_some()), || Ok(self.revision(name)?.is_some()))
    }

    /// Writes or removes a pin's file, which saves starting git. A pin's name decides its value, so it needs no lock.
    fn set_loose(&self, name: &str, commit: &CommitId, wanted: bool) -> Option<()> {
        let repo = self.gix().filter(|repo| repo.config_snapshot().string("core.sharedRepository").is_none())?;
        let file = repo.common_dir().join(name);
        if !wanted {
            return std::fs::remove_file(file).ok();
        }
        // A ref to a missing commit would break `git gc` and `git fetch`.
        repo.find_commit(oid(commit)?).ok()?;
        atomic::write(&file, format!("{commit}\n")).ok()
    }

    /// Creates or deletes the pins that are not yet as they should be.
    fn set_pins<'r>(
        &self,
        commit: &CommitId,
        roles: impl IntoIterator<Item = &'r RoleName>,
        wanted: bool,
    ) -> Result<()> {
        let mut names: Vec<_> = roles.into_iter().map(|role| pin_name(commit, role)).collect();
        names.sort();
        names.dedup();
        let mut script = String::new();
        for name in names {
            if self.has_ref(&name)? == wanted {
                continue;
            }
            // A pin may have been packed as well, and then only git can delete it.
            if self.set_loose(&name, commit, wanted).is_none() || self.has_ref(&name)? != wanted {
                script += &if wanted { format!("update {name} {commit}\n") } else { format!("delete {name}\n") };
            }
        }
        if script.is_empty() { Ok(()) } else { self.git_quietly(["update-ref", "--stdin"]).input(script).run() }
    }

    pub(crate) fn pin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r RoleName>) -> Result<()> {
        self.set_pins(commit, roles, true)
    }

    pub(crate) fn unpin<'r>(&self, commit: &CommitId, roles: impl IntoIterator<Item = &'r RoleName>) -> Result<()> {
        self.set_pins(commit, roles, false)
    }

    /// Keeps a commit for good, under `refs/swarmforge/NAME`, and returns that ref.
    pub(crate) fn keep(&self, name: &str, commit: &CommitId) -> Result<String> {
        let name = format!("refs/swarmforge/{name}");
        self.git_quietly(["update-ref", &name, commit.as_str()]).run().map(|()| name)
    }
}
