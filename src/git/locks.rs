//! The lock files that git leaves when it is killed.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::locate::Checkout;
use super::repo::Repo;
use crate::error::Result;
use crate::on_disk::{self, modified};

impl Repo {
    /// The lock files that a git killed in mid-merge can leave here.
    pub(crate) fn lock_files(&self) -> Result<Vec<PathBuf>> {
        let checkout = self.checkout()?;
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock", "reftable/tables.list.lock"]
            .map(|name| checkout.git_dir.join(name));
        let branch = self.branch()?.map(|branch| checkout.common.join(format!("refs/heads/{branch}.lock")));
        Ok(own.into_iter().chain(branch).chain(shared_locks(&checkout)).filter(|lock| lock.exists()).collect())
    }
}

/// The locks on the refs of all worktrees, which a change of one ref takes for an instant.
pub(crate) fn shared_locks(checkout: &Checkout) -> Vec<PathBuf> {
    let mut locks = vec![checkout.common.join("reftable/tables.list.lock")];
    // Whoever holds this one for long is writing a new file.
    if !checkout.common.join("packed-refs.new").exists() {
        locks.push(checkout.common.join("packed-refs.lock"));
    }
    locks
}

/// Those of the lock files that a git which was started at that time may have made.
pub(crate) fn made_since(began: Timestamp, locks: Vec<PathBuf>) -> Vec<PathBuf> {
    locks.into_iter().filter(|file| modified(file) >= Some(began)).collect()
}

/// Removes the lock files that a killed git left. One might belong to a git that is running right now, so each is given
/// a second to go or to change.
pub(crate) fn remove_stale(locks: Vec<PathBuf>) -> Result<()> {
    let mut stale: Vec<_> = locks.into_iter().map(|file| (modified(&file), file)).collect();
    for _ in 0..20 {
        if !stale.is_empty() {
            std::thread::sleep(Duration::from_millis(50));
        }
        stale.retain(|(made, file)| made.is_some() && modified(file) == *made);
    }
    for (_, file) in stale {
        on_disk::remove(&file)?;
    }
    Ok(())
}
