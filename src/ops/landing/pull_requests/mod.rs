//! Landing with `method = "pr"`: pushing a finished task, and following its pull request until it is merged or closed.
//!
//! Each step can be repeated. GitHub is asked for a branch's pull request before one is opened, and what has been passed
//! on as rework is noted in the transaction that queues it.

pub(crate) mod closing;
mod description;
pub(crate) mod follow;
pub(crate) mod joining;
pub(crate) mod propose;
mod publishing;
pub(crate) mod reverting;
mod standing;
pub(crate) mod tries;
