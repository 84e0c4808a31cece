//! Setting up repositories for this folder's tests.

use std::path::Path;

use super::run::said;
use crate::exec::Program;

/// Runs a script that must succeed, with a fixed identity and date, and none of the user's configuration.
pub(super) fn sh(dir: &Path, script: &str) {
    let mut shell = Program::new("sh");
    shell.args(["-ec", script]).current_dir(dir);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for who in ["AUTHOR", "COMMITTER"] {
        for (part, value) in [("NAME", "Test"), ("EMAIL", "test@example.invalid"), ("DATE", "2026-01-01T00:00:00Z")] {
            shell.env(format!("GIT_{who}_{part}"), value);
        }
    }
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", said(&output));
}
