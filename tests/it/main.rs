//! The integration tests: the real programs, in real repositories. One module for each topic, one shared fixture.

pub mod fixture;
pub mod remedies;
mod team;

// The handoff loop.
mod demo;
mod merging;
mod receiving;
mod rulebook;
mod sending;
mod setup;
mod swarmforge;
mod transcripts;

// A branch for each task, and landing.
mod pull_requests;
mod task_branches;

// Several machines.
pub mod hosts;

// The boundary.
mod delegation;
mod gates;
mod hooks;
mod rewrites;
mod rules;

// The operator.
mod continuity;
mod long_history;
mod manual;
mod one_state;
mod operator;
mod pruning;
mod recipes;
mod stops;
mod terminal;

// Tokens, budgets and contexts.
mod usage;

// A live swarm.
mod live;

// The dashboard.
mod dashboard;

// Real repositories, and the mistakes that people and agents make in them.
mod real_life;

// The promises, under stress.
mod formats;
mod proof;

// The shape of the code.
mod imports;

// Child processes, and cost.
mod children;
mod cost;
