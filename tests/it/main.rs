//! The integration tests: the real programs, in real repositories. One module for each topic, one shared fixture.

pub mod fixture;

// The handoff loop.
mod demo;

// The boundary.

// The operator.

// A live swarm.
mod live;

// The dashboard.
mod dashboard;

// The promises, under stress.

// Cost.
