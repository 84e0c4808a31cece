//! Changing our own refs so that a kill leaves nothing in git's way.
//!
//! A killed `git update-ref` leaves lock files, and one of them slows or stops every commit in the repository. So its
//! instructions stand in a file while it runs. Whoever finds them there later removes the locks that they led to.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::locate::Checkout;
use super::locks;
use super::repo::Repo;
use crate::error::{IoContext, Result};
use crate::on_disk;

/// The file of instructions, in git's common directory.
const INSTRUCTIONS: &str = "swarmforge-ref-update";

impl Repo {
    /// Runs instructions for `git update-ref --stdin`, one to a line. With none, it only clears up after a killed run.
    pub(super) fn update_refs(&self, instructions: &str) -> Result<()> {
        let checkout = self.checkout()?;
        let path = checkout.common.join(INSTRUCTIONS);
        if instructions.is_empty() && !path.exists() {
            return Ok(());
        }
        let mut file = open_locked(&path).on("write", &path)?;
        remove_locks_of_killed_run(&checkout, &mut file, &path)?;
        if instructions.is_empty() {
            return fs::remove_file(&path).on("remove", &path);
        }
        // Git reads the locked file, so the lock stays held if we are killed and git runs on.
        let mut git = self.git_quietly(["update-ref", "--stdin"]);
        git.command.stdin(refill(&mut file, instructions).on("write", &path)?);
        let output = git.output()?;
        let was_killed = output.status.code().is_none();
        if !was_killed {
            fs::remove_file(&path).on("remove", &path)?;
        }
        if output.status.success() { Ok(()) } else { Err(git.failure(&output)) }
    }
}

fn open_locked(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        // The holder for whom we waited may have removed it.
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    }
}

/// Replaces what the file holds, and gives a second handle from which to read that.
fn refill(file: &mut File, instructions: &str) -> io::Result<File> {
    file.set_len(0)?;
    file.write_all_at(instructions.as_bytes(), 0)?;
    file.rewind()?;
    file.try_clone()
}

fn remove_locks_of_killed_run(checkout: &Checkout, file: &mut File, path: &Path) -> Result<()> {
    let mut left = Vec::new();
    file.read_to_end(&mut left).on("read", path)?;
    if left.is_empty() {
        return Ok(());
    }
    let Some(began) = on_disk::modified(path) else { return Ok(()) };
    let left = String::from_utf8_lossy(&left);
    let refs = left.lines().filter_map(|instruction| instruction.split(' ').nth(1));
    let own_locks = refs.map(|name| checkout.common.join(format!("{name}.lock")));
    locks::remove_stale(locks::made_since(began, own_locks.chain(locks::shared_locks(checkout)).collect()))
}
