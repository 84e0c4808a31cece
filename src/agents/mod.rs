//! The only code that knows tmux and the agent clients.

mod absence;
pub(crate) mod client;
pub(crate) mod hook;
pub(crate) mod launch;
pub(crate) mod lookup;
pub(crate) mod panes;
mod screen;
mod shell;
pub(crate) mod tmux;
pub(crate) mod tool_use;
pub(crate) mod transcript;
pub(crate) mod wake;
pub(crate) mod wiring;
