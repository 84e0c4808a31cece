//! The five programs that agents call. Their tokens and exit codes are SwarmForge's.

mod common;
pub(super) mod done;
pub(super) mod merge;
pub(super) mod ready;
pub(super) mod request;
pub(super) mod send;
