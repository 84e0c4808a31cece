//! Steps that several commands share.

pub(crate) mod checkpoint;
pub(crate) mod checks;
pub(crate) mod claims;
pub(crate) mod daemon_control;
pub(crate) mod decision;
pub(crate) mod delegation;
pub(crate) mod deliver;
pub(crate) mod dropped;
pub(crate) mod edit;
pub(crate) mod ending;
pub(crate) mod gate;
pub(crate) mod landing;
pub(crate) mod leftovers;
pub(crate) mod merge;
pub(crate) mod post;
pub(crate) mod programs;
pub(crate) mod setup;
pub(crate) mod sink;
pub(crate) mod swarm;
pub(crate) mod switch;
pub(crate) mod task_branch;
pub(crate) mod transact;
pub(crate) mod withdraw;
pub(crate) mod workspace;
pub(crate) mod worktrees;
