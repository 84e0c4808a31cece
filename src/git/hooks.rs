//! Installing our git hooks beside the user's, keeping them there, and taking them out again.
//!
//! A role's worktree gets its own `core.hooksPath`, which points at shims that also run the user's hooks. The main
//! checkout gets that only when it must, since pre-commit and lefthook refuse to install under a `core.hooksPath`. While
//! the few names that it needs are free in git's default folder, shims stand there instead. No user's file is moved.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Checkout, Repo, forward};
use crate::error::{IoContext, Result};
use crate::protocol::text;

const SHIM: &str = include_str!("../../hooks/git-shim.sh");
const MARK: &str = "# A swarm-handoff shim.";
const LAST_LINE: &str = "exit 1 # end of the shim\n";
/// The last is needed only for a role's byline.
const IN_PLACE: [&str; 5] = ["prepare-commit-msg", "post-commit", "post-merge", "post-applypatch", "commit-msg"];
pub(crate) const ALWAYS: [&str; 15] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
    "sendemail-validate",
];
/// These run very often, or change what git does by being there, so they get a shim only if the user has one.
pub(crate) const ON_DEMAND: [&str; 8] = [
    "reference-transaction",
    "post-index-change",
    "push-to-checkout",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
];
const PREVIOUS: &str = "swarmforge.previousHooksPath";
/// With per-worktree configuration switched on, these would apply to every worktree unless they move.
const MAIN_ONLY: [&str; 2] = ["core.worktree", "core.bare"];

/// What `uninstall` must know.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    program: PathBuf,
    enabled_worktree_config: bool,
}

fn home(checkout: &Checkout) -> PathBuf {
    checkout.common.join("swarmforge")
}

pub(super) fn adopted_folder(checkout: &Checkout) -> PathBuf {
    home(checkout).join("adopted")
}

pub(super) fn is_our_folder(path: &Path) -> bool {
    path.ends_with("swarmforge/hooks")
}

pub(super) fn is_shim(script: &[u8]) -> bool {
    script.split(|byte| *byte == b'\n').nth(1).is_some_and(|line| line.starts_with(MARK.as_bytes()))
}

fn read_record(checkout: &Checkout) -> Option<Record> {
    Some(serde_json::from_slice(&fs::read(home(checkout).join("install.json")).ok()?).unwrap_or_default())
}

fn write_record(checkout: &Checkout, record: &Record) -> Result<()> {
    replace(&home(checkout).join("install.json"), &serde_json::to_vec(record).unwrap_or_default(), 0o644)
}

pub(crate) fn is_installed(checkout: &Checkout) -> bool {
    home(checkout).join("install.json").exists()
}

/// Writes by renaming: git never sees half a hook, and a symlink in its place is replaced, not written through.
pub(crate) fn replace(file: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(contents)?;
        staged.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
        staged.into_temp_path().persist(file).map_err(|failed| failed.error)
    };
    write().on("write", file)
}

fn relocate(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(from, to)).on("move", from)
}

/// A hook manager renames what it finds in its way; a shim under such a name is of no use.
fn remove_shims(folder: &Path, name: &str, suffixes: &[&str]) -> Result<()> {
    for file in suffixes.iter().map(|suffix| folder.join(format!("{name}{suffix}"))) {
        if fs::read(&file).is_ok_and(|script| is_shim(&script)) {
            fs::remove_file(&file).on("remove", &file)?;
        }
    }
    Ok(())
}

/// One git configuration file.
struct Config<'c>(&'c Checkout, PathBuf);

impl Config<'_> {
    fn git(&self, args: &[&str]) -> super::run::Git {
        Repo::at(&self.0.top).git(["config", "--file"]).args([&self.1]).args(args)
    }

    fn get(&self, key: &str) -> Result<Option<String>> {
        self.git(&["--get", key]).answer()
    }

    fn set(&self, key: &str, value: &str) -> Result<()> {
        self.git(&["--replace-all", key, value]).run()
    }

    fn take(&self, key: &str) -> Result<Option<String>> {
        let value = self.get(key)?;
        value.as_ref().map_or(Ok(()), |_| self.git(&["--unset-all", key]).run()).map(|()| value)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.1).unwrap_or_default()).into_owned()
    }
}

/// Compares the installation in one worktree with what it should be, and mends it unless it only looks.
pub(crate) struct Installer<'c> {
    checkout: &'c Checkout,
    record: Record,
    only_look: bool,
    faults: Vec<String>,
}

/// Installs the shims for `program`. A `commit-msg` hook of SwarmForge's is retired.
pub(crate) fn install(checkout: &Checkout, program: &Path) -> Result<()> {
    let old = checkout.common.join("hooks/commit-msg");
    let script = String::from_utf8_lossy(&fs::read(&old).unwrap_or_default()).into_owned();
    if script.contains("commit_msg_hook") {
        relocate(&old, &home(checkout).join("retired/commit-msg"))?;
    }
    write_record(checkout, &Record { program: program.to_owned(), ..read_record(checkout).unwrap_or_default() })
}

impl<'c> Installer<'c> {
    /// `None` where hooks were never installed. `program` stands in if the recorded one is gone.
    pub(crate) fn of(checkout: &'c Checkout, program: &Path, only_look: bool) -> Option<Self> {
        let mut record = read_record(checkout)?;
        if !record.program.exists() && program.exists() {
            record.program = program.to_owned();
        }
        Some(Self { checkout, record, only_look, faults: Vec::new() })
    }

    /// Notes a fault, and says whether to mend it.
    fn found(&mut self, fault: String) -> bool {
        self.faults.push(fault);
        !self.only_look
    }

    /// Returns what was wrong. `is_root` is for the operator's checkout, where a role may work as well.
    pub(crate) fn run(mut self, is_root: bool, has_role: bool) -> Result<Vec<String>> {
        let default = self.checkout.common.join("hooks");
        let needed = &IN_PLACE[..IN_PLACE.len() - usize::from(!has_role)];
        let wrong: Vec<_> =
            needed.iter().filter(|name| is_root && !self.is_intact(&default, name, true)).copied().collect();
        wrong.iter().try_for_each(|name| self.split_off_additions(&default.join(name), &default.join(name)))?;
        let free = |name: &&str| {
            let file = default.join(name);
            file.symlink_metadata().is_err() || fs::read(file).is_ok_and(|script| is_shim(&script))
        };
        let own = Config(self.checkout, self.checkout.git_dir.join("config.worktree"));
        let redirected = || own.text().to_lowercase().contains("hookspath");
        // A symlinked folder is usually a tracked one, where our files do not belong.
        if is_root
            && !redirected()
            && !default.is_symlink()
            && wrong.iter().all(free)
            && forward::configured(self.checkout).is_none()
        {
            wrong.iter().try_for_each(|name| self.shim(&default, name, true))?;
            return Ok(self.faults);
        }
        let folder = home(self.checkout).join("hooks");
        for name in ON_DEMAND.into_iter().filter(|name| folder.join(name).exists()) {
            self.adopt(&folder, name)?;
        }
        for name in ALWAYS.into_iter().chain(forward::existing(self.checkout, &ON_DEMAND)) {
            if !self.is_intact(&folder, name, false) {
                self.adopt(&folder, name)?;
                self.shim(&folder, name, false)?;
            }
        }
        self.redirect(&own, &folder)?;
        if is_root && !self.only_look {
            IN_PLACE.iter().try_for_each(|name| remove_shims(&default, name, &["", ".old", ".legacy"]))?;
        }
        Ok(self.faults)
    }

    /// Some installers append to whatever hook is there, behind our `exec`. Their lines become a hook of their own.
    fn split_off_additions(&mut self, file: &Path, kept: &Path) -> Result<()> {
        let script = fs::read_to_string(file).ok().filter(|script| is_shim(script.as_bytes())).unwrap_or_default();
        let Some((_, added)) = script.split_once(LAST_LINE).filter(|(_, added)| !added.trim().is_empty()) else {
            return Ok(());
        };
        if !self.found(format!("another program added lines to {}", file.display())) {
            return Ok(());
        }
        let before = fs::read_to_string(kept).ok().filter(|_| kept != file).unwrap_or_else(|| "#!/bin/sh\n".into());
        replace(kept, (before + added).as_bytes(), 0o755)
    }

    /// Keeps a hook that was written into our folder, so that it goes on running behind our shim.
    fn adopt(&mut self, folder: &Path, name: &str) -> Result<()> {
        let file = folder.join(name);
        self.split_off_additions(&file, &adopted_folder(self.checkout).join(name))?;
        if fs::read(&file).is_ok_and(|script| !is_shim(&script))
            && self.found(format!("another program replaced the {name} hook"))
        {
            relocate(&file, &adopted_folder(self.checkout).join(name))?;
            remove_shims(folder, name, &[".old", ".legacy"])?;
        }
        Ok(())
    }

    fn script(&self, name: &str, in_place: bool) -> String {
        // Without its `core.hooksPath` a worktree falls back on the default folder, where shims may stand as well.
        let default = text::quote(&self.checkout.common.join("hooks").to_string_lossy());
        let unset = if in_place { "" } else { "git config --worktree --unset core.hooksPath; " };
        let removal = format!("{unset}find {default} -type f -exec grep -q '^{MARK}' {{}} ';' -delete");
        SHIM.replace("@HOOK@", &format!("{}{name}", if in_place { "--no-forward " } else { "" }))
            .replace("@REMOVAL@", &text::quote(&removal))
            .replace("@PROGRAM@", &text::quote(&self.record.program.to_string_lossy()))
    }

    /// Every helper asks this of every shim, so it reads the file once.
    fn is_intact(&self, folder: &Path, name: &str, in_place: bool) -> bool {
        let script = self.script(name, in_place);
        let mut found = vec![0; script.len()];
        let fits = |meta: fs::Metadata| meta.len() == script.len() as u64 && meta.permissions().mode() & 0o100 != 0;
        fs::File::open(folder.join(name)).is_ok_and(|mut file| {
            file.metadata().is_ok_and(fits) && file.read_exact(&mut found).is_ok() && found == script.as_bytes()
        })
    }

    fn shim(&mut self, folder: &Path, name: &str, in_place: bool) -> Result<()> {
        if !self.found(format!("the {name} hook is missing or changed")) {
            return Ok(());
        }
        replace(&folder.join(name), self.script(name, in_place).as_bytes(), 0o755)
    }

    fn redirect(&mut self, own: &Config, folder: &Path) -> Result<()> {
        let shared = Config(self.checkout, self.checkout.common.join("config"));
        let folder = folder.to_string_lossy();
        let enabled = shared.text().to_lowercase().contains("worktreeconfig = true");
        let pointed = own.text().contains(&format!("hooksPath = {folder}\n"))
            || own.get("core.hooksPath")?.as_deref() == Some(&folder);
        if (enabled && pointed) || !self.found("core.hooksPath does not lead to the swarm's hooks".into()) {
            return Ok(());
        }
        if !enabled {
            self.record.enabled_worktree_config = true;
            write_record(self.checkout, &self.record)?;
            let main = Config(self.checkout, self.checkout.common.join("config.worktree"));
            let mut moved = Vec::new();
            for key in MAIN_ONLY {
                if let Some(value) = shared.get(key)?.filter(|value| value != "false") {
                    main.set(key, &value)?;
                    moved.push(key);
                }
            }
            shared.set("extensions.worktreeConfig", "true")?;
            moved.into_iter().try_for_each(|key| shared.take(key).map(drop))?;
        }
        if let Some(theirs) = own.get("core.hooksPath")?.filter(|path| !is_our_folder(Path::new(path))) {
            own.set(PREVIOUS, &theirs)?;
        }
        own.set("core.hooksPath", &folder)
    }
}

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
