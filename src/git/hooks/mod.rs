//! Our git hooks, beside the user's.
//!
//! A role's worktree gets its own `core.hooksPath`, which points at shims that also run the user's hooks. The main
//! checkout gets that only when it must, since pre-commit and lefthook refuse to install under a `core.hooksPath`. While
//! the few names that it needs are free in git's default folder, shims stand there instead. No user's file is moved.

mod config;
mod configured;
pub(crate) mod forward;
mod hooks_paths;
mod installer;
pub(crate) mod lfs;
mod names;
mod record;
mod shims;
mod system_config;
mod uninstall;

pub(crate) use config::keep_on;
pub(crate) use forward::Theirs;
pub(crate) use installer::{Installer, Mode, Place, install};
pub(crate) use names::{ALWAYS, ON_DEMAND};
pub(crate) use record::is_installed;
pub(crate) use shims::runs_the_same;
pub(crate) use uninstall::uninstall;
