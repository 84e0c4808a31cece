//! The state on disk: the only code that knows its layout. Every change is a transaction, except to a note
//! that may be lost without harm, such as the record of a commit or of a pane.

mod board;
pub(crate) mod check_logs;
pub(crate) mod commits;
pub(crate) mod config;
pub(crate) mod daemon;
pub(crate) mod disk;
pub(crate) mod files;
pub(crate) mod host;
mod hub;
mod journal;
mod journal_index;
pub(crate) mod leftovers;
pub(crate) mod locks;
pub(crate) mod mailroom;
pub(crate) mod migrations;
pub(crate) mod panes;
mod plan;
mod ports;
mod record;
mod requests;
mod state;
mod steps;
pub(crate) mod task_copies;
pub(crate) mod task_texts;
mod tasks;
pub(crate) mod tx;
mod unsaved;
mod upkeep;
pub(crate) mod usage;
pub(crate) mod waiting;
pub(crate) mod worktree_notes;
