//! The rules: facts in, verdicts out. One engine serves the edit, commit, send and done gates, and reads nothing itself.

pub(crate) mod commands;
pub(crate) mod handoff;
pub(crate) mod judge;
pub(crate) mod paths;
pub(crate) mod pull_request;
mod report;
mod shell;
#[cfg(test)]
mod tests;
