//! Merging one commit into a worktree without losing anything.

pub(crate) mod attempt;
pub(crate) mod merger;
pub(crate) mod obstacles;
pub(crate) mod trouble;
pub(crate) mod unfinished;
