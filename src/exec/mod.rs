//! The one way to run a child process: its environment, time limit, process group, signals and trace.

mod guard;
mod leash;
mod program;
mod running;
mod signals;
mod trace;

pub(crate) use guard::NoChildren;
pub(crate) use leash::Leash;
pub(crate) use program::{Program, SERVER_VARIABLES};
pub(crate) use running::Running;
pub(crate) use signals::{end_children, hang_up, leave_signals_to_caller, send_signal};
pub(crate) use trace::start_trace;
