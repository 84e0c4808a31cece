//! Running the user's own hooks, which our `core.hooksPath` would otherwise hide.

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{adopted_folder, is_our_folder, is_shim};
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::git::locate::Checkout;

/// Holds the hook's name while a user's hook runs, in case that calls a displaced shim of ours in turn.
pub(crate) const FORWARDING_VARIABLE: &str = "SWARMFORGE_FORWARDING";

/// Whether any file that git reads its configuration from could set `core.hooksPath`. It saves starting git.
fn may_be_configured(checkout: &Checkout) -> bool {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let xdg = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
    let system = ["/etc", "/usr/local/etc", "/opt/homebrew/etc"].map(|dir| Path::new(dir).join("gitconfig"));
    let user = [
        variable("GIT_CONFIG_SYSTEM"),
        variable("GIT_CONFIG_GLOBAL"),
        variable("HOME").map(|home| home.join(".gitconfig")),
        xdg.map(|xdg| xdg.join("git/config")),
    ];
    let mentions = |file: &Path, words: &[&str]| {
        let text = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).to_lowercase();
        words.iter().any(|word| text.contains(word))
    };
    let shared = [checkout.common.join("config")].into_iter().chain(user.into_iter().flatten()).chain(system);
    mentions(&checkout.git_dir.join("config.worktree"), &["previoushookspath", "[include"])
        || shared.into_iter().any(|file| mentions(&file, &["hookspath", "[include"]))
}

/// The `core.hooksPath` that would hold here without us.
pub(super) fn configured(checkout: &Checkout) -> Option<PathBuf> {
    if !may_be_configured(checkout) {
        return None;
    }
    let keys = r"^(core\.hookspath|swarmforge\.previoushookspath)$";
    let listed = Repo::at(&checkout.top)
        .git(["config", "-z", "--type=path", "--show-scope", "--get-regexp", keys])
        .fields()
        .ok()?;
    let values = listed.chunks_exact(2).filter(|pair| pair[0] != "command").filter_map(|pair| pair[1].split_once('\n'));
    values.map(|(_, value)| PathBuf::from(value)).rfind(|value| !is_our_folder(value))
}

/// Where the user's hooks are.
pub(crate) struct Theirs {
    /// Those that a manager wrote over our shims.
    adopted: PathBuf,
    /// The folder in which git would look.
    folder: PathBuf,
}

impl Theirs {
    pub(crate) fn of(checkout: &Checkout) -> Self {
        let folder = configured(checkout).map_or(checkout.common.join("hooks"), |configured| {
            // husky's folder is untracked, so a new worktree has none and must borrow the main checkout's.
            let own = checkout.top.join(&configured);
            checkout.main_top().filter(|_| !own.exists()).map_or(own, |main| main.join(configured))
        });
        Self { adopted: adopted_folder(checkout), folder }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        !self.named(name).is_empty()
    }

    pub(crate) fn named(&self, name: &str) -> Vec<PathBuf> {
        let mut found: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        for file in [self.adopted.join(name), self.folder.join(name)] {
            if !fs::metadata(&file).is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0) {
                continue;
            }
            let mut start = Vec::new();
            let _ = fs::File::open(&file).map(|open| open.take(1 << 16).read_to_end(&mut start));
            let lefthook = |script: &[u8]| String::from_utf8_lossy(script).contains("call_lefthook");
            let repeats = found.iter().any(|(_, other)| *other == start || (lefthook(other) && lefthook(&start)));
            if !is_shim(&start) && !repeats {
                found.push((file, start));
            }
        }
        found.into_iter().map(|(file, _)| file).collect()
    }
}

/// Runs them with git's arguments, and its `input` if that has been read. Returns the first failing exit code, or 0.
pub(crate) fn run(targets: &[PathBuf], name: &str, args: &[OsString], input: Option<&[u8]>) -> Result<u8> {
    for target in targets {
        let start = |command: &mut Command| {
            let stdin = if input.is_some() { Stdio::piped() } else { Stdio::inherit() };
            command.args(args).env(FORWARDING_VARIABLE, name).stdin(stdin).spawn()
        };
        // Like git, fall back on the shell for a script with no `#!` line.
        let no_interpreter = Some(rustix::io::Errno::NOEXEC.raw_os_error());
        let mut child = match start(&mut Command::new(target)) {
            Err(error) if error.raw_os_error() == no_interpreter => start(Command::new("sh").arg(target)),
            started => started,
        }
        .on("run the hook", target)?;
        // A hook need not read its input.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.unwrap_or_default()));
        let status = child.wait().on("run the hook", target)?;
        if !status.success() {
            return Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
        }
    }
    Ok(0)
}
