//! A mount namespace of the test's own, where a disk can be small and a folder read-only, even for root.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::fixture::Ran;

const INSIDE: &str = "SWARMFORGE_TEST_JAILED";
const PAGE: usize = 4096;

/// Runs the current test again in a namespace, with a small disk as its temporary folder.
pub fn run(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let disk = tempfile::tempdir().unwrap();
    let jailed = || {
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-c", r#"mount -t tmpfs -o size=8m tmpfs "$TMPDIR" && exec "$@""#, "sh"]);
        command.env("TMPDIR", disk.path()).env(INSIDE, "1");
        command
    };
    if !jailed().arg("true").output().is_ok_and(|output| output.status.success()) {
        assert!(std::env::var_os("CI").is_none(), "`unshare -rm` cannot mount a tmpfs here");
        return eprintln!("skipped: `unshare -rm` cannot mount a tmpfs here");
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output =
        jailed().arg(std::env::current_exe().unwrap()).args(["--include-ignored", "--exact", &name]).output().unwrap();
    Ran::of(&name, output).ok().prints("1 passed");
}

/// Fills the disk but for some pages, until it is dropped.
pub fn fill_disk(spare_pages: usize) -> impl Sized {
    assert!(std::env::var_os(INSIDE).is_some(), "only the jail's own disk may be filled");
    let mut ballast = tempfile::tempfile().unwrap();
    while ballast.write_all(&[0; 64 * PAGE]).is_ok() {}
    ballast.set_len(ballast.metadata().unwrap().len() - (spare_pages * PAGE) as u64).unwrap();
    ballast
}

/// A folder mounted on itself, until it is dropped. No rename crosses its edge, as with a sandbox's grant.
pub struct Mount(PathBuf);

impl Mount {
    fn new(folder: &Path, mode: &str) -> Self {
        assert!(std::env::var_os(INSIDE).is_some(), "only the jail's own folders may be mounted");
        fs::create_dir_all(folder).unwrap();
        let line = format!(r#"mount --bind "$0" "$0" && mount -o remount,bind,{mode} "$0""#);
        Ran::of(&line, Command::new("sh").args(["-c", &line]).arg(folder).output().unwrap()).ok();
        Self(folder.to_owned())
    }

    pub fn read_only(folder: &Path) -> Self {
        Self::new(folder, "ro")
    }

    pub fn writable(folder: &Path) -> Self {
        Self::new(folder, "rw")
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.0).status();
    }
}
