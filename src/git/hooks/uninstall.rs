//! Taking our git hooks out again.

use std::fs;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::{IN_PLACE, MAIN_ONLY, PREVIOUS, home, is_our_folder, is_shim, read_record, relocate, remove_shims};
use crate::error::{IoContext, Result};
use crate::git::locate::Checkout;

/// Puts hooks and configuration back as they would be without us. Returns the hooks that could not get their name back.
pub(crate) fn uninstall(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let Some(record) = read_record(checkout) else { return Ok(Vec::new()) };
    let linked =
        fs::read_dir(checkout.common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let configs: Vec<_> =
        linked.chain([checkout.common.clone()]).map(|dir| Config(checkout, dir.join("config.worktree"))).collect();
    for config in &configs {
        if config.get("core.hooksPath")?.is_some_and(|path| is_our_folder(Path::new(&path))) {
            match config.take(PREVIOUS)? {
                Some(theirs) => config.set("core.hooksPath", &theirs)?,
                None => drop(config.take("core.hooksPath")?),
            }
        }
    }
    let is_ours_alone = |config: &Config| {
        config
            .text()
            .lines()
            .map(str::trim)
            .all(|line| ["[core]", "worktree", "bare", ""].contains(&line.split(' ').next().unwrap_or("")))
    };
    // Sparse checkouts may have come to depend on the extension since.
    if record.enabled_worktree_config && configs.iter().all(is_ours_alone) {
        let shared = Config(checkout, checkout.common.join("config"));
        for key in MAIN_ONLY {
            if let Some(value) = Config(checkout, checkout.common.join("config.worktree")).take(key)? {
                shared.set(key, &value)?;
            }
        }
        shared.take("extensions.worktreeConfig")?;
    }
    for config in configs.iter().filter(|config| config.1.exists() && config.text().trim().is_empty()) {
        fs::remove_file(&config.1).on("remove", &config.1)?;
    }

    let default = checkout.common.join("hooks");
    IN_PLACE.iter().try_for_each(|name| remove_shims(&default, name, &["", ".old", ".legacy"]))?;
    let mut set_aside = Vec::new();
    let folders = ["hooks", "adopted", "retired"].map(|folder| fs::read_dir(home(checkout).join(folder)));
    for entry in folders.into_iter().flatten().flatten().flatten() {
        let (script, mut place) = (fs::read(entry.path()).unwrap_or_default(), default.join(entry.file_name()));
        if is_shim(&script) || fs::read(&place).is_ok_and(|there| there == script) {
            continue;
        }
        while place.exists() {
            place.as_mut_os_string().push(".swarmforge");
        }
        relocate(&entry.path(), &place)?;
        set_aside.extend(Some(place).filter(|place| place.file_name() != Some(&entry.file_name())));
    }
    fs::remove_dir_all(home(checkout)).on("remove", &home(checkout))?;
    Ok(set_aside)
}
