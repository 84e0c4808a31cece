//! Putting one worktree's shims in place, and keeping them there when another manager displaces them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::config::{ConfigFile, HOOKS_PATH, MAIN_ONLY, PREVIOUS, WORKTREE_CONFIG};
use super::forward::Theirs;
use super::forward::read_start;
use super::hooks_paths::HooksPaths;
use super::lfs;
use super::names::{ALWAYS, FOR_OPERATOR, FOR_WORKER, ON_DEMAND};
use super::record::{Record, adopted_folder, default_folder, is_our_folder, our_folder, retired_folder};
use super::shims::runs_the_same;
use super::shims::{MARK, clear_default_folder, holds_shim, is_shim, read_script, relocate, remove_renamed_shims};
use super::system_config::SystemConfig;
use crate::error::IoContext;
use crate::error::{Result, tolerate};
use crate::git::hooks::config::include_of;
use crate::git::locate::Checkout;
use crate::git::repo::Repo;
use crate::{atomic, text};

const SHIM: &str = include_str!("../../../hooks/git-shim.sh");
const LAST_LINE: &str = "exit 1 # end of the shim\n";

/// What an `Installer` does about a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reports it, and changes nothing.
    Look,
    /// Reports it, and puts it right.
    Mend,
}

/// The kind of worktree that hooks are installed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// The operator's checkout.
    Root,
    /// The operator's checkout, where a worker commits as well.
    RootWithWorker,
    /// A worker's own worktree.
    Linked,
}

/// A folder in which shims stand.
#[derive(Clone, Copy)]
enum ShimFolder {
    /// Git's default one. A shim there hides no hook of the user's, so it forwards to none.
    Default,
    /// The one that our `core.hooksPath` leads to.
    Ours,
}

/// Records that the shims are to run `program`, so that an `Installer` can put them in place. A `commit-msg` hook of
/// SwarmForge's is retired, and its new place is returned.
pub(crate) fn install(checkout: &Checkout, program: &Path) -> Result<Option<PathBuf>> {
    let hook = default_folder(checkout).join("commit-msg");
    let is_swarmforges = read_script(&hook)?.is_some_and(|script| script.contains_str("commit_msg_hook"));
    let retired = is_swarmforges.then(|| retired_folder(checkout).join("commit-msg"));
    if let Some(place) = &retired {
        relocate(&hook, place)?;
    }
    // SwarmForge renames the user's own hook, and calls it from its own.
    let users = hook.with_extension("before-swarmforge");
    if users.exists() && (!hook.exists() || holds_shim(&hook)?) {
        relocate(&users, &hook)?;
    }
    let enabled_worktree_config = Record::read(checkout)?.is_some_and(|record| record.enabled_worktree_config);
    let system_config = tolerate(SystemConfig::ask(&Repo::at(&checkout.top)), "find git's system configuration");
    Record { program: program.to_owned(), enabled_worktree_config, system_config: system_config.flatten() }
        .write(checkout)?;
    Ok(retired)
}

/// Compares the installation in one worktree with what it should be, and mends it unless it only looks.
pub(crate) struct Installer<'c> {
    checkout: &'c Checkout,
    record: Record,
    mode: Mode,
    faults: Vec<String>,
}

impl<'c> Installer<'c> {
    /// An installer, or `None` where hooks were never installed. `program` stands in if the recorded one is gone.
    pub(crate) fn of(checkout: &'c Checkout, program: &Path, mode: Mode) -> Option<Self> {
        let mut record = tolerate(Record::read(checkout), "read the record of the hooks")??;
        if !record.program.exists() && program.exists() {
            record.program = program.to_owned();
        }
        Some(Self { checkout, record, mode, faults: Vec::new() })
    }

    /// Goes through the worktree's hooks, and returns what was wrong.
    pub(crate) fn run(mut self, place: Place) -> Result<Vec<String>> {
        let paths = HooksPaths::of(self.checkout)?;
        let is_served = match place {
            Place::Root => self.serve_from_default_folder(&FOR_OPERATOR, &paths)?,
            Place::RootWithWorker => self.serve_from_default_folder(&FOR_WORKER, &paths)?,
            Place::Linked => false,
        };
        if !is_served {
            self.serve_from_our_folder(&paths)?;
            if place != Place::Linked && self.mode == Mode::Mend {
                clear_default_folder(self.checkout)?;
            }
        } else if self.mode == Mode::Mend {
            lfs::provide_upload(self.checkout)?;
        }
        Ok(self.faults)
    }

    /// Puts one shim into the folder that `core.hooksPath` leads to.
    pub(crate) fn provide(&mut self, name: &str) -> Result<()> {
        if self.is_intact(ShimFolder::Ours, name)? {
            return Ok(());
        }
        self.adopt(name)?;
        self.write_shim(ShimFolder::Ours, name)
    }

    /// Notes a fault, and says whether to mend it.
    fn found(&mut self, fault: String) -> bool {
        self.faults.push(fault);
        self.mode == Mode::Mend
    }

    /// Puts the shims into git's default folder, if git looks there and the names are free. Returns whether that is so.
    fn serve_from_default_folder(&mut self, names: &[&str], paths: &HooksPaths) -> Result<bool> {
        let mut wrong = Vec::new();
        let mut are_free = true;
        for name in names {
            if !self.is_intact(ShimFolder::Default, name)? {
                let file = self.file(ShimFolder::Default, name);
                self.split_off_additions(&file, &file)?;
                are_free &= file.symlink_metadata().is_err() || holds_shim(&file)?;
                wrong.push(name);
            }
        }
        let is_redirected = paths.own.is_some() || paths.users.is_some();
        // A symlinked folder is usually a tracked one, where our files do not belong.
        if is_redirected || !are_free || default_folder(self.checkout).is_symlink() {
            return Ok(false);
        }
        for name in wrong {
            self.write_shim(ShimFolder::Default, name)?;
        }
        Ok(true)
    }

    /// Puts the shims into our own folder, and points the worktree's `core.hooksPath` at it.
    fn serve_from_our_folder(&mut self, paths: &HooksPaths) -> Result<()> {
        for name in ON_DEMAND {
            self.adopt(name)?;
        }
        let theirs = Theirs::at(self.checkout, paths.users.as_deref());
        for name in ALWAYS.into_iter().chain(ON_DEMAND.into_iter().filter(|name| theirs.has(name))) {
            self.provide(name)?;
        }
        if paths.own != Some(our_folder(self.checkout))
            && self.found("core.hooksPath does not lead to the swarm's hooks".into())
        {
            self.enable_worktree_config()?;
            self.redirect()?;
        }
        Ok(())
    }

    /// Moves lines that were appended to the shim in `file`, where they never run, to the end of the hook `kept`.
    fn split_off_additions(&mut self, file: &Path, kept: &Path) -> Result<()> {
        let Some(script) = read_script(file)?.filter(|script| is_shim(script)) else { return Ok(()) };
        let Some((_, added)) = script.split_once_str(LAST_LINE) else { return Ok(()) };
        if added.trim_ascii().is_empty() || !self.found(format!("another program added lines to {}", file.display())) {
            return Ok(());
        }
        let before = if kept == file { None } else { read_script(kept)? };
        atomic::write_script(kept, [before.as_deref().unwrap_or(b"#!/bin/sh\n"), added].concat())
    }

    /// Keeps a hook that was written into our folder, so that it goes on running behind our shim.
    fn adopt(&mut self, name: &str) -> Result<()> {
        let file = self.file(ShimFolder::Ours, name);
        if !file.is_file() {
            return Ok(());
        }
        let adopted = adopted_folder(self.checkout).join(name);
        self.split_off_additions(&file, &adopted)?;
        if read_script(&file)?.is_some_and(|script| !is_shim(&script))
            && self.found(format!("another program replaced the {name} hook"))
        {
            relocate(&file, &adopted)?;
            remove_renamed_shims(&our_folder(self.checkout), name)?;
        }
        Ok(())
    }

    fn file(&self, folder: ShimFolder, name: &str) -> PathBuf {
        match folder {
            ShimFolder::Default => default_folder(self.checkout).join(name),
            ShimFolder::Ours => our_folder(self.checkout).join(name),
        }
    }

    /// The text that a shim should have.
    fn script(&self, folder: ShimFolder, name: &str) -> String {
        let default = text::quote(&default_folder(self.checkout).to_string_lossy());
        let delete = format!("find {default} -type f -exec grep -q '^{MARK}' {{}} ';' -delete");
        let arguments = match folder {
            ShimFolder::Default => format!("--no-forward {name}"),
            ShimFolder::Ours => name.to_owned(),
        };
        let removal = match folder {
            ShimFolder::Default => delete,
            // Without its `core.hooksPath` a worktree falls back on the default folder, where shims may stand as well.
            ShimFolder::Ours => format!(
                "git config -f \"$(git rev-parse --git-path config.worktree)\" --unset core.hooksPath; {delete}"
            ),
        };
        SHIM.replace("@HOOK@", &arguments)
            .replace("@REMOVAL@", &text::quote(&removal))
            .replace("@PROGRAM@", &text::quote(&self.record.program.to_string_lossy()))
    }

    /// Whether the shim is there, can be run, and does the right thing. That of an earlier release is renewed in silence.
    fn is_intact(&self, folder: ShimFolder, name: &str) -> Result<bool> {
        let file = self.file(folder, name);
        if !file.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o500 == 0o500) {
            return Ok(false);
        }
        let script = self.script(folder, name);
        let found = read_start(&file).on("read", &file)?;
        let works = runs_the_same(&found, &script) && found.ends_with_str(LAST_LINE);
        if works && found != script.as_bytes() && self.mode == Mode::Mend {
            tolerate(atomic::write_script(&file, script), "renew a shim");
        }
        Ok(works)
    }

    fn write_shim(&mut self, folder: ShimFolder, name: &str) -> Result<()> {
        if self.found(format!("the {name} hook is missing or changed")) {
            atomic::write_script(&self.file(folder, name), self.script(folder, name))?;
        }
        Ok(())
    }

    /// Switches per-worktree configuration on, unless it is, and moves the main checkout's settings to its own file.
    fn enable_worktree_config(&mut self) -> Result<()> {
        let shared = ConfigFile::shared(self.checkout);
        if shared.is_true(WORKTREE_CONFIG)? {
            return Ok(());
        }
        if shared.is_true("core.bare")? {
            // Before 2.49, git would then take the bare repository for a checkout, and refuse its branch to all others.
            let (key, file) = include_of(&self.checkout.git_dir);
            // It must come last, to count for more than a setting of the user's.
            shared.take(&key)?;
            return shared.set(&key, &file);
        }
        self.record.enabled_worktree_config = true;
        self.record.write(self.checkout)?;
        let main = ConfigFile::of_worktree(self.checkout, &self.checkout.common);
        let mut moved = Vec::new();
        for key in MAIN_ONLY {
            if let Some(value) = shared.get(key)?.filter(|value| value != "false") {
                main.set(key, &value)?;
                moved.push(key);
            }
        }
        shared.set(WORKTREE_CONFIG, "true")?;
        for key in moved {
            shared.take(key)?;
        }
        Ok(())
    }

    /// Sets the worktree's `core.hooksPath` to our folder, and keeps the user's value.
    fn redirect(&self) -> Result<()> {
        let own = ConfigFile::of_worktree(self.checkout, &self.checkout.git_dir);
        if let Some(theirs) = own.get(HOOKS_PATH)?.filter(|path| !is_our_folder(Path::new(path))) {
            own.set(PREVIOUS, &theirs)?;
        }
        own.set(HOOKS_PATH, &our_folder(self.checkout).to_string_lossy())
    }
}
