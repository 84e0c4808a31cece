//! Everything that knows git. gix answers the frequent reads; git does the rest, and takes over on any gix error.

mod advice;
mod branches;
mod bundle;
mod change;
mod checkpoint;
mod common_revert;
mod excludes;
mod history;
pub(crate) mod hooks;
mod locate;
pub(crate) mod locks;
mod merge;
mod objects;
mod operation;
#[cfg(test)]
mod parity;
mod patch;
mod paths;
mod pins;
mod preview;
mod ref_update;
mod remote;
mod repo;
mod revert;
mod run;
mod scratch;
#[cfg(test)]
mod shell;
mod squash;
mod staged;
mod status;
mod submodules;
mod switch;
mod trial;
mod unsent;
mod worktree;

pub(crate) use branches::{RefMove, branch_ref};
pub(crate) use change::{Change, Version};
pub(crate) use checkpoint::Checkpoint;
pub(crate) use common_revert::Committer;
pub(crate) use locate::Checkout;
pub(crate) use merge::{AutoMerge, MERGE_VARIABLE};
pub(crate) use objects::Commit;
pub(crate) use operation::Operation;
pub(crate) use patch::{ChangedFile, DiffForm, Patch};
pub(crate) use pins::{KeptRef, PINS};
pub(crate) use preview::{Effect, Preview};
pub(crate) use remote::tracking_ref;
pub(crate) use repo::Repo;
pub(crate) use revert::Remains;
pub(crate) use status::Dirty;
