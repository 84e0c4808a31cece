//! The trace that `SWARMFORGE_LOG` turns on.

use std::process::Command;
use std::time::Instant;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::text;

const LOG_VARIABLE: &str = "SWARMFORGE_LOG";

/// Sends the trace to stderr if the variable is set. Otherwise nothing is set up.
pub(crate) fn start_trace() {
    if std::env::var_os(LOG_VARIABLE).is_none_or(|value| value.is_empty()) {
        return;
    }
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_target(false)
        .with_writer(std::io::stderr)
        // The daemon's stderr is closed once it has started, and a complaint about that would panic.
        .log_internal_errors(false)
        .finish()
        // A library may trace all that it sends, and a login is among that.
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::DEBUG))
        .init();
}

/// The command as it would be typed.
pub(super) fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    text::quote_all(words.map(|word| word.to_string_lossy()))
}

/// What the trace will say about one child. It is empty while the trace is off.
pub(super) struct ChildTrace(Option<Started>);

struct Started {
    command: String,
    folder: String,
    at: Instant,
}

impl ChildTrace {
    pub(super) fn begin(command: &Command) -> Self {
        if !tracing::enabled!(tracing::Level::DEBUG) {
            return Self(None);
        }
        let folder = command.get_current_dir().map_or(".".into(), |folder| folder.display().to_string());
        Self(Some(Started { command: command_line(command), folder, at: Instant::now() }))
    }

    /// Writes the child's line. Only the first call does.
    pub(super) fn end(&mut self, status: impl std::fmt::Display) {
        if let Some(Started { command, folder, at }) = self.0.take() {
            tracing::debug!(command, folder, duration = ?at.elapsed(), status = status.to_string(), "child");
        }
    }
}
