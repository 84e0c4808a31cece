//! The landing queue, for task branches: it tests finished tasks together on top of the trunk, and moves the trunk to
//! exactly what passed.

pub(crate) mod bench;
mod candidate;
pub(crate) mod pull_requests;
pub(crate) mod queue;
mod trouble;
pub(crate) mod trunk;
mod turning_away;
pub(crate) mod waiting;
