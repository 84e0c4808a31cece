//! The five programs that agents call. Their tokens and exit codes are SwarmForge's.

mod common;
pub(super) mod finish;
pub(super) mod merge;
pub(super) mod receive;
pub(super) mod request;
pub(super) mod send;
