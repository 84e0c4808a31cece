//! Git hooks and handoff helpers for teams of coding agents.
//!
//! The contract is the command line, the JSON and the files, so this library exports only each program's entry point.
//! `docs/architecture.md` describes what is behind them.

mod agents;
mod atomic;
mod cli;
mod clock;
mod error;
mod format;
mod git;
mod model;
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
