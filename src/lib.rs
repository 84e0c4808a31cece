//! Git hooks and handoff helpers for teams of coding agents.
//!
//! The contract is the command line, the JSON and the files, so this library exports only each program's entry point.
//! `docs/architecture.md` describes what is behind them.

mod agents;
mod atomic;
mod cli;
mod error;
mod facts;
mod git;
mod policy;
mod process;
mod protocol;
mod store;
mod web;
mod workflow;

pub use cli::{
    done_with_current, handoffd, merge_and_process, pack_dashboard_request, ready_for_next, swarm_handoff, swarm_hook,
    swarmctl,
};
