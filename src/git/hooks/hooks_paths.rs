//! Reading `core.hooksPath`, which every hook and helper has to do.
//!
//! Starting git for it would double the time of the shortest helpers. So gix parses every file that git may read, and
//! answers if the only setting in them is ours. In any other case, and if we do not know all the files, we ask git.

use std::env;
use std::path::{Path, PathBuf};

use gix::config::File;
use gix::config::file::Metadata;

use super::config::{HOOKS_PATH, PREVIOUS, WORKTREE_CONFIG};
use super::record::{Record, is_our_folder};
use crate::atomic;
use crate::error::Result;
use crate::git::locate::Checkout;
use crate::git::paths::{path_bytes, path_text};
use crate::git::repo::{GixResult, Repo};
use crate::git::run::Git;

/// What a worktree's configuration says about where its hooks are.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct HooksPaths {
    /// The `core.hooksPath` of this worktree alone.
    pub(super) own: Option<PathBuf>,
    /// The `core.hooksPath` that would hold here without us.
    pub(super) users: Option<PathBuf>,
}

impl HooksPaths {
    pub(super) fn of(checkout: &Checkout) -> Result<Self> {
        match outer_files(checkout).and_then(|outer| Self::from_gix(checkout, &outer)) {
            Ok(paths) => Ok(paths),
            Err(reason) => {
                tracing::debug!(%reason, "gix has no answer about core.hooksPath, so git is asked");
                let listed = query(checkout).answer()?;
                Ok(listed.as_deref().map_or_else(Self::default, Self::parse))
            }
        }
    }

    /// Reads what `query` prints: a scope, then a key and a value, for each setting in git's order.
    fn parse(listed: &str) -> Self {
        let mut paths = Self::default();
        let fields: Vec<_> = listed.split('\0').collect();
        for [scope, setting] in fields.as_chunks().0 {
            let Some((key, value)) = setting.split_once('\n') else { continue };
            let path = PathBuf::from(path_bytes(value));
            if *scope == "worktree" && key.eq_ignore_ascii_case(HOOKS_PATH) {
                paths.own = Some(path.clone());
            } else if *scope == "local" && key.eq_ignore_ascii_case(HOOKS_PATH) {
                // A bare repository includes the worktree's own file.
                paths.own = is_our_folder(&path).then(|| path.clone());
            }
            if *scope != "command" && !is_our_folder(&path) {
                paths.users = Some(path);
            }
        }
        paths
    }

    /// The answer if the user has set nothing. `outer` are the files that lie outside the repository.
    fn from_gix(checkout: &Checkout, outer: &[PathBuf]) -> GixResult<Self> {
        for file in outer {
            without_hooks_path(file)?;
        }
        let shared = without_hooks_path(&checkout.common.join("config"))?;
        if !checkout.git_dir.join("config.worktree").exists() {
            return Ok(Self::default());
        }
        if shared.string(WORKTREE_CONFIG).is_none_or(|value| value != "true") {
            return Err("per-worktree configuration is not plainly on".into());
        }
        let mut paths = Self::default();
        for value in load(&checkout.git_dir.join("config.worktree"))?.strings(HOOKS_PATH).unwrap_or_default() {
            let path = PathBuf::from(path_bytes(&path_text(&value)));
            if !path.is_absolute() || !is_our_folder(&path) {
                return Err("the worktree has a core.hooksPath of the user's".into());
            }
            paths.own = Some(path);
        }
        Ok(paths)
    }
}

/// The git command that lists both settings.
fn query(checkout: &Checkout) -> Git {
    let keys = r"^(core\.hookspath|swarmforge\.previoushookspath)$";
    let mut git = Repo::at(&checkout.top).git(["config", "-z", "--type=path", "--show-scope", "--get-regexp", keys]);
    // With this, `git config` would read one file only, unlike every other git command.
    git.command.env_remove("GIT_CONFIG");
    git
}

/// Every file outside the repository that git may read its configuration from. One too many does no harm.
pub(super) fn outer_files(checkout: &Checkout) -> GixResult<Vec<PathBuf>> {
    let recorded = Record::read(checkout)?.and_then(|record| record.system_config);
    let recorded = recorded.ok_or("git's system configuration was not recorded")?;
    let mut files = vec![recorded.file_of_present_git()?.ok_or("another git is on PATH now")?.to_owned()];
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    files.extend(variable("GIT_CONFIG_SYSTEM"));
    files.extend(variable("GIT_CONFIG_GLOBAL"));
    files.extend(variable("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")));
    if let Some(home) = variable("HOME") {
        files.extend([home.join(".gitconfig"), home.join(".config/git/config")]);
    }
    if files.iter().any(|file| file.is_relative()) {
        return Err("a configuration file has a relative path".into());
    }
    Ok(files)
}

/// Parses one file, which must not include another or hold a `core.hooksPath` that we set aside.
pub(super) fn load(file: &Path) -> GixResult<File> {
    let Some(bytes) = atomic::read(file)? else { return Ok(File::default()) };
    let config = File::from_bytes_no_includes(&bytes, Metadata::api(), Default::default())?;
    let includes = ["include", "includeIf"].iter().any(|name| config.sections_by_name(name).is_some());
    if includes || config.string(PREVIOUS).is_some() {
        return Err(format!("{} leads to other settings", file.display()).into());
    }
    Ok(config)
}

/// The same for a file that must not set `core.hooksPath` either.
fn without_hooks_path(file: &Path) -> GixResult<File> {
    let config = load(file)?;
    if config.string(HOOKS_PATH).is_some() {
        return Err(format!("{} sets core.hooksPath", file.display()).into());
    }
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::shell::sh;

    const ON: &str = "git config extensions.worktreeConfig true";
    const OURS: &str = r#"git config -f .git/config.worktree core.hooksPath '/a #"\ b/swarmforge/hooks'"#;

    /// What gix says, if anything, and what git says. The file `outer` is git's global configuration.
    fn answers(script: &str) -> (Option<HooksPaths>, HooksPaths) {
        let folder = tempfile::tempdir().unwrap();
        sh(folder.path(), &format!("git init -q; {script}"));
        let checkout = Checkout::at(folder.path()).unwrap();
        let outer = folder.path().join("outer");
        let git = query(&checkout).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", &outer);
        let from_git = HooksPaths::parse(&git.answer().unwrap().unwrap_or_default());
        (HooksPaths::from_gix(&checkout, &[outer]).ok(), from_git)
    }

    #[test]
    fn gix_agrees_with_git_where_the_user_has_set_nothing() {
        for script in ["true", ON, &format!("{ON}; {OURS}"), "echo '# hooksPath = x' > outer"] {
            let (from_gix, from_git) = answers(script);
            assert_eq!(from_git.own.is_some(), script.contains(OURS), "{script}");
            assert_eq!(from_gix, Some(from_git), "{script}");
        }
    }

    #[test]
    fn every_setting_of_the_users_is_left_to_git() {
        let included = "git config -f included core.hooksPath x; git config -f outer";
        for script in [
            "git config core.hooksPath x",
            "echo '[CORE] HOOKSPATH=x' > outer",
            r"printf '\357\273\277[core]\r\n\thooksPath = \\\nx\r\n' > outer",
            &format!("{included} include.path included"),
            &format!("{included} 'INCLUDEIF.gitdir:**.path' included"),
            &format!("{ON}; git config --worktree core.hooksPath x"),
            &format!("{ON}; {OURS}; git config --worktree {PREVIOUS} x"),
        ] {
            let (from_gix, from_git) = answers(script);
            assert_eq!((from_gix, from_git.users), (None, Some("x".into())), "{script}");
        }
        assert_eq!(answers(OURS), (None, HooksPaths::default()));
    }
}
