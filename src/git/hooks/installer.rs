//! Putting one worktree's shims in place, and keeping them there when another manager displaces them.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::config::Config;
use super::{
    ALWAYS, IN_PLACE, MAIN_ONLY, MARK, ON_DEMAND, PREVIOUS, Record, adopted_folder, forward, home, is_our_folder,
    is_shim, read_record, relocate, remove_shims, write_record,
};
use crate::error::Result;
use crate::git::locate::Checkout;
use crate::{atomic, text};

const SHIM: &str = include_str!("../../../hooks/git-shim.sh");
const LAST_LINE: &str = "exit 1 # end of the shim\n";

/// Compares the installation in one worktree with what it should be, and mends it unless it only looks.
pub(crate) struct Installer<'c> {
    checkout: &'c Checkout,
    record: Record,
    only_look: bool,
    faults: Vec<String>,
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
        let needed = &IN_PLACE[..IN_PLACE.len() - if has_role { 0 } else { 2 }];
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
        let theirs = forward::Theirs::of(self.checkout);
        for name in ALWAYS.into_iter().chain(ON_DEMAND.into_iter().filter(|name| theirs.has(name))) {
            self.provide(name)?;
        }
        self.redirect(&own, &folder)?;
        if is_root && !self.only_look {
            IN_PLACE.iter().try_for_each(|name| remove_shims(&default, name, &["", ".old", ".legacy"]))?;
        }
        Ok(self.faults)
    }

    /// Puts one shim into the folder that `core.hooksPath` leads to.
    pub(crate) fn provide(&mut self, name: &str) -> Result<()> {
        let folder = home(self.checkout).join("hooks");
        if self.is_intact(&folder, name, false) {
            return Ok(());
        }
        self.adopt(&folder, name)?;
        self.shim(&folder, name, false)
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
        atomic::write_script(kept, before + added)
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
        atomic::write_script(&folder.join(name), self.script(name, in_place))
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
