//! Naming paths in a git command that somebody else is to run.

use std::os::unix::ffi::OsStringExt;

use super::paths::path_bytes;
use super::repo::Repo;
use crate::error::tolerate;
use crate::{atomic, text};

/// The most paths that a printed command names one by one.
const MAX_PRINTED: usize = 50;

impl Repo {
    /// What follows `git` in a command for somebody to run here on these paths.
    pub(crate) fn command_on(&self, command: &str, paths: &[&str]) -> String {
        let restores_submodule = command.ends_with("--worktree") && paths.iter().any(|path| self.is_submodule(path));
        let recurse = if restores_submodule { " --recurse-submodules" } else { "" };
        format!("{command}{recurse} {}", self.path_arguments(paths))
    }

    /// Many paths go into a file in `tmp/`.
    fn path_arguments(&self, paths: &[&str]) -> String {
        // A shell drops the line end from the end of a word that it has to spell out.
        if paths.len() > MAX_PRINTED || paths.iter().any(|path| path.ends_with('\n')) {
            let listed: String = paths.iter().flat_map(|path| [":(literal)", path, "\0"]).collect();
            let file = self.dir().join(format!("tmp/paths-{}", &text::digest(&listed)[..12]));
            if tolerate(atomic::write(&file, path_bytes(&listed).into_vec()), "write a list of paths").is_some() {
                return format!("--pathspec-file-nul --pathspec-from-file={}", text::quote(&file.to_string_lossy()));
            }
        }
        format!("-- {}", text::join(paths.iter().map(|path| text::pathspec(path)), " "))
    }
}
