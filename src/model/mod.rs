//! The words of the product, as types, and the ways in which they change. Nothing here reads or writes.

pub(crate) mod globs;
pub(crate) mod ids;
pub(crate) mod profile;
pub(crate) mod rule;
