//! Why a pane has no agent.

use std::fmt;

use super::shell;

/// What has become of a pane's agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Absence {
    /// The pane is dead, and tmux has no exit status for it.
    Killed,
    Exited {
        status: String,
    },
    LeftAShell,
}

impl Absence {
    /// Reads tmux's `pane_dead`, `pane_pid`, `pane_dead_status` and `pane_current_command`. `None` if an agent runs.
    pub(super) fn of(dead: &str, pid: &str, status: &str, command: &str) -> Option<Self> {
        match (dead, status) {
            ("1", "") => Some(Self::Killed),
            ("1", status) => Some(Self::Exited { status: status.into() }),
            _ => shell::is_at_prompt(pid.parse().ok()?, command).then_some(Self::LeftAShell),
        }
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Killed => f.write_str("its agent was killed"),
            Self::Exited { status } => write!(f, "its agent exited with status {status}"),
            Self::LeftAShell => f.write_str("its agent has left a shell behind"),
        }
    }
}
