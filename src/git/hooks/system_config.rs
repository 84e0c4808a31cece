//! Where git's system configuration lies. That is built into the program, so git is asked and its answer is recorded.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::git::repo::Repo;

/// The system configuration file of one build of git.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SystemConfig {
    file: PathBuf,
    /// The copies of that build: the one on PATH, and the one that git puts first on PATH for a hook.
    programs: Vec<ProgramStamp>,
}

/// A program's place and identity. An upgrade changes it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
struct ProgramStamp {
    path: PathBuf,
    inode: u64,
    size: u64,
    changed: i64,
}

impl ProgramStamp {
    fn of(path: PathBuf) -> Result<Self> {
        let found = path.metadata().on("read", &path)?;
        Ok(Self { path, inode: found.ino(), size: found.size(), changed: found.ctime() })
    }
}

impl SystemConfig {
    /// Asks the git on PATH. `None` if its answer might not hold for later runs, or if it has none, as before 2.42.
    pub(super) fn ask(repo: &Repo) -> Result<Option<Self>> {
        // Apple's git reads one more file, which it does not name.
        if cfg!(target_os = "macos") {
            return Ok(None);
        }
        // The record is JSON, which holds only UTF-8.
        let Some(on_path) = git_on_path().filter(|path| path.to_str().is_some()) else { return Ok(None) };
        let for_hooks = Path::new(&repo.git(["--exec-path"]).text()?).join("git");
        // A wrapper can choose another git or another file each time.
        let program = fs::read(&on_path).on("read", &on_path)?;
        if program.starts_with(b"#!") || program != fs::read(&for_hooks).on("read", &for_hooks)? {
            return Ok(None);
        }
        let mut git = repo.git(["var", "GIT_CONFIG_SYSTEM"]);
        git.command.env_remove("GIT_CONFIG_SYSTEM").env_remove("GIT_CONFIG_NOSYSTEM");
        let output = git.output()?;
        match String::from_utf8(output.stdout) {
            Ok(file) if output.status.success() => Ok(Some(Self {
                file: file.trim_end_matches('\n').into(),
                programs: vec![ProgramStamp::of(on_path)?, ProgramStamp::of(for_hooks)?],
            })),
            _ => Ok(None),
        }
    }

    /// The file, if the git that is on PATH now is the one that was asked.
    pub(super) fn file_of_present_git(&self) -> Result<Option<&Path>> {
        let Some(program) = git_on_path() else { return Ok(None) };
        let is_same = self.programs.contains(&ProgramStamp::of(program)?);
        Ok(is_same.then_some(&self.file))
    }
}

fn git_on_path() -> Option<PathBuf> {
    let runs =
        |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join("git")).find(runs)
}
