//! Git hooks and handoff helpers for teams of coding agents.
//!
//! The contract is the command line, the JSON and the files, so this library exports only each program's entry point.
//! `docs/architecture.md` describes what is behind them.

// An error is handled, passed on, or given to `error::tolerate` with what was tried.
#![warn(clippy::let_underscore_must_use, clippy::unused_result_ok)]
// `clippy.toml` lists what only `clock` and `exec` may call, and allows no `bool` parameter. Tests are free of both.
#![cfg_attr(not(test), warn(clippy::disallowed_methods, clippy::fn_params_excessive_bools))]

mod agents;
mod atomic;
mod cli;
mod clock;
mod cluster;
mod commands;
mod crash;
mod daemon;
mod error;
mod exec;
mod format;
mod git;
mod github;
mod model;
mod on_disk;
mod ops;
mod process;
mod rules;
mod store;
mod text;
mod time;
mod views;
mod web;

pub use cli::{
    done_with_current, handoffd, merge_and_process, pack_dashboard_request, ready_for_next, swarm_handoff, swarm_hook,
    swarmctl,
};
