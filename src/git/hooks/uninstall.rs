//! Taking our git hooks out again.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::config::{ConfigFile, HOOKS_PATH, MAIN_ONLY, PREVIOUS, WORKTREE_CONFIG};
use super::record::{Record, adopted_folder, default_folder, home, is_our_folder, our_folder, retired_folder};
use super::shims::{clear_default_folder, holds_shim, read_script, relocate};
use crate::atomic;
use crate::error::{Error, IoContext, Result};
use crate::git::hooks::config::include_of;
use crate::git::locate::Checkout;
use crate::git::unsent::UNSENT;
use crate::on_disk;

/// Puts hooks and configuration back as they would be without us. Returns the hooks that could not get their name back.
pub(crate) fn uninstall(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let Some(record) = Record::read(checkout)? else { return Ok(Vec::new()) };
    let mut git_dirs = entries(&checkout.common.join("worktrees"))?;
    git_dirs.push(checkout.common.clone());
    for git_dir in &git_dirs {
        on_disk::remove(&git_dir.join(UNSENT))?;
    }
    let configs: Vec<_> = git_dirs.iter().map(|git_dir| ConfigFile::of_worktree(checkout, git_dir)).collect();
    for config in &configs {
        restore_hooks_path(config)?;
    }
    let shared = ConfigFile::shared(checkout);
    if shared.is_true("core.bare")? {
        for key in shared.keys()? {
            let (ours, file) = include_of(Path::new(key.trim_end_matches(".path")));
            if ours.eq_ignore_ascii_case(&key) && shared.get(&key)? == Some(file) {
                shared.take(&key)?;
            }
        }
    }
    if record.enabled_worktree_config {
        disable_worktree_config(checkout, &configs)?;
    }
    for config in &configs {
        if atomic::read(&config.path)?.is_some_and(|text| text.trim_ascii().is_empty()) {
            fs::remove_file(&config.path).on("remove", &config.path)?;
        }
    }
    clear_default_folder(checkout)?;
    let set_aside = give_hooks_back(checkout)?;
    fs::remove_dir_all(home(checkout)).on("remove", &home(checkout))?;
    Ok(set_aside)
}

fn restore_hooks_path(config: &ConfigFile) -> Result<()> {
    if !config.get(HOOKS_PATH)?.is_some_and(|path| is_our_folder(Path::new(&path))) {
        return Ok(());
    }
    if let Some(theirs) = config.take(PREVIOUS)? {
        return config.set(HOOKS_PATH, &theirs);
    }
    config.take(HOOKS_PATH)?;
    Ok(())
}

/// Switches per-worktree configuration off, unless something else, such as a sparse checkout, has come to use it.
fn disable_worktree_config(checkout: &Checkout, configs: &[ConfigFile]) -> Result<()> {
    for config in configs {
        if config.keys()?.iter().any(|key| !MAIN_ONLY.contains(&key.as_str())) {
            return Ok(());
        }
    }
    let shared = ConfigFile::shared(checkout);
    let main = ConfigFile::of_worktree(checkout, &checkout.common);
    for key in MAIN_ONLY {
        if let Some(value) = main.take(key)? {
            shared.set(key, &value)?;
        }
    }
    shared.take(WORKTREE_CONFIG)?;
    Ok(())
}

/// Moves the user's hooks from our folders to git's default one. Returns those whose name was taken there.
fn give_hooks_back(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let mut set_aside = Vec::new();
    for folder in [our_folder(checkout), adopted_folder(checkout), retired_folder(checkout)] {
        for hook in entries(&folder)? {
            let Some(name) = hook.file_name() else { continue };
            let mut place = default_folder(checkout).join(name);
            let is_there_already = place.is_file() && read_script(&place)? == read_script(&hook)?;
            if is_there_already || holds_shim(&hook)? {
                continue;
            }
            while place.exists() {
                place.as_mut_os_string().push(".swarmforge");
            }
            relocate(&hook, &place)?;
            if place.file_name() != Some(name) {
                set_aside.push(place);
            }
        }
    }
    Ok(set_aside)
}

/// All that is in a folder, which need not exist.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry.on("read", folder)?.path())).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::io("read", folder, &error)),
    }
}
