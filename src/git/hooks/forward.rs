//! Running the user's own hooks, which our `core.hooksPath` would otherwise hide.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::hooks_paths::HooksPaths;
use super::record::{adopted_folder, default_folder};
use super::shims::is_shim;
use crate::error::{IoContext, Result, tolerate};
use crate::exec::Program;
use crate::git::locate::Checkout;

/// The variable that names the user's hook while it runs, in case that calls a displaced shim of ours in turn.
pub(crate) const FORWARDING_VARIABLE: &str = "SWARMFORGE_FORWARDING";

/// Where the user's hooks are.
pub(crate) struct Theirs {
    /// Those that a manager wrote over our shims.
    adopted: PathBuf,
    /// The folder in which git would look.
    folder: PathBuf,
}

impl Theirs {
    /// The user's hooks for this checkout. If the configuration cannot be read, they are those in git's default folder.
    pub(crate) fn of(checkout: &Checkout) -> Self {
        let paths = tolerate(HooksPaths::of(checkout), "read core.hooksPath");
        Self::at(checkout, paths.and_then(|paths| paths.users).as_deref())
    }

    /// The same, given the `core.hooksPath` that would hold without us.
    pub(super) fn at(checkout: &Checkout, configured: Option<&Path>) -> Self {
        let folder = match configured {
            None => default_folder(checkout),
            // husky's folder is untracked, so a new worktree has none and must borrow the main checkout's.
            Some(path) if !checkout.top.join(path).exists() => {
                let others = checkout.main_top().map(Path::to_owned).into_iter().chain(checkout.linked_tops());
                others
                    .map(|top| top.join(path))
                    .find(|folder| folder.exists())
                    .unwrap_or_else(|| checkout.top.join(path))
            }
            Some(path) => checkout.top.join(path),
        };
        Self { adopted: adopted_folder(checkout), folder }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        !self.named(name).is_empty()
    }

    /// The user's hooks of this name, without shims of ours and without one that does the same as another.
    pub(crate) fn named(&self, name: &str) -> Vec<PathBuf> {
        let mut hooks = Vec::new();
        let mut scripts: Vec<Vec<u8>> = Vec::new();
        for file in [self.adopted.join(name), self.folder.join(name)] {
            if !file.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0) {
                continue;
            }
            // A program that may be run but not read is still a hook.
            let Some(script) = tolerate(read_start(&file), "read a hook") else {
                hooks.push(file);
                continue;
            };
            if !is_shim(&script) && !scripts.iter().any(|other| does_the_same(other, &script)) {
                hooks.push(file);
                scripts.push(script);
            }
        }
        hooks
    }
}

/// Enough of a hook to recognise it. It may be a large program.
pub(super) fn read_start(file: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::with_capacity(4096);
    File::open(file)?.take(1 << 16).read_to_end(&mut start)?;
    Ok(start)
}

/// Whether two scripts are copies, or are both lefthook's, whose text varies with where it was installed from.
fn does_the_same(a: &[u8], b: &[u8]) -> bool {
    a == b || (a.contains_str("call_lefthook") && b.contains_str("call_lefthook"))
}

/// Runs hooks with git's arguments, and its `input` if that has been read. Returns the first failing exit code, or 0.
pub(crate) fn run(targets: &[PathBuf], name: &str, args: &[OsString], input: Option<&[u8]>) -> Result<u8> {
    for target in targets {
        let run = |hook: &mut Program| {
            if let Some(input) = input {
                hook.input(input);
            }
            hook.args(args).env(FORWARDING_VARIABLE, name).status()
        };
        // Like git, fall back on the shell for a script with no `#!` line.
        let no_interpreter = Some(rustix::io::Errno::NOEXEC.raw_os_error());
        let status = match run(&mut Program::git_hook(target)) {
            Err(error) if error.raw_os_error() == no_interpreter => run(Program::git_hook("sh").arg(target)),
            ended => ended,
        };
        let status = status.on("run the hook", target)?;
        if !status.success() {
            return Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1));
        }
    }
    Ok(0)
}
