//! The one error type: a cause to match on, and the next commands. Both become text only where they are shown.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command stopped.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    /// It could not do the work.
    #[error("{0}")]
    Failed(String),
    /// It could, and declined.
    #[error("{0}")]
    Refused(String),
    /// Rules block it. Each report opens with `BLOCKED` and the rule's name.
    #[error("{}", reports.join("\n\n"))]
    Blocked { reports: Vec<String> },
    /// The work that it was about has been taken from the worker.
    #[error("CANCELLED: {0}")]
    Cancelled(String),
    #[error("MERGE_CONFLICT: {0}")]
    MergeConflict(String),
    #[error("MERGE_BLOCKED: {0}")]
    MergeBlocked(String),
    #[error("MERGE_FAILED: {0}")]
    MergeFailed(String),
    #[error("could not {action} {}: {detail}", path.display())]
    Io { action: String, path: PathBuf, kind: io::ErrorKind, detail: String },
    /// The remote or GitHub cannot be asked anything just now.
    #[error("{0}")]
    Unreachable(String),
    /// GitHub wants no more requests, and may have said for how long.
    #[error("GitHub's rate limit is reached")]
    RateLimited { wait: Option<Duration> },
    /// A later release has stored this project's state.
    #[error("{} has state format version {found}, and this release reads up to version {known}", root.display())]
    NewerFormat { root: PathBuf, found: u32, known: u32 },
}

impl Cause {
    /// Whether its text opens with a token that agents look for, so that nothing may be printed in front of it.
    pub(crate) fn has_token(&self) -> bool {
        matches!(
            self,
            Self::Blocked { .. }
                | Self::Cancelled(_)
                | Self::MergeConflict(_)
                | Self::MergeBlocked(_)
                | Self::MergeFailed(_)
        )
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) cause: Cause,
    /// The ways out, each naming a command.
    pub(crate) hints: Vec<String>,
}

impl Error {
    pub(crate) fn new(cause: Cause) -> Self {
        Self { cause, hints: Vec::new() }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(Cause::Failed(message.into()))
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::new(Cause::Refused(message.into()))
    }

    pub(crate) fn unreachable(message: impl Into<String>) -> Self {
        Self::new(Cause::Unreachable(message.into()))
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// A file operation failed. `action` completes "could not ...", as in "write".
    pub(crate) fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) }.display();
        let failure = Self::new(Cause::Io {
            action: action.to_owned(),
            path: path.to_owned(),
            kind: error.kind(),
            detail: error.to_string(),
        });
        let remedy = if failure.is_disk_full() {
            format!("Free some space (see `df -h {folder}`)")
        } else if failure.is_denied() {
            format!("Get access to {folder} (`chmod u+rwx`, or a grant in the agent's sandbox)")
        } else {
            format!("Look at it with `ls -ld {}`, put it right", path.display())
        };
        failure.hint(format!("{remedy}, then run the command again."))
    }

    /// The cause in words, without the hints.
    pub(crate) fn message(&self) -> String {
        self.cause.to_string()
    }

    /// The cause and the hints for Attention. The advice comes before any output, since `status` shows only the start.
    pub(crate) fn summary(&self) -> String {
        let message = self.message();
        let (cause, output) = message.split_once('\n').unwrap_or((&message, ""));
        let stop = if cause.ends_with('.') { "" } else { "." };
        format!("{}{stop} {} {output}", cause.trim_end_matches(':'), self.hints.join(" ")).trim_end().to_owned()
    }

    /// Whether a sandbox or a file mode stood in the way, so that another process may succeed.
    pub(crate) fn is_denied(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self.cause, Cause::Io { kind: PermissionDenied | ReadOnlyFilesystem, .. })
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self.cause, Cause::Io { kind: StorageFull | QuotaExceeded | FileTooLarge, .. })
    }

    /// Whether the remote, GitHub or the server cannot be asked just now.
    pub(crate) fn is_unreachable(&self) -> bool {
        matches!(self.cause, Cause::Unreachable(_))
    }

    /// Whether this machine's own files are at fault, and not what was asked for.
    pub(crate) fn is_storage_fault(&self) -> bool {
        matches!(self.cause, Cause::Io { .. } | Cause::NewerFormat { .. })
    }

    /// 2 for what was declined, and 1 for what could not be done.
    pub(crate) fn exit_code(&self) -> u8 {
        match self.cause {
            Cause::Refused(_) | Cause::Blocked { .. } | Cause::Cancelled(_) => 2,
            _ => 1,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        for hint in &self.hints {
            write!(f, "\nNext: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error.
pub(crate) trait IoContext<T> {
    fn on(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn on(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::io(action, path, &error))
    }
}

/// Goes on after a failure that need not stop the command, and puts it in the trace. `tried` completes "could not ...".
pub(crate) fn tolerate<T, E: fmt::Display>(result: Result<T, E>, tried: &str) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(error) => {
            tracing::debug!(error = error.to_string(), "could not {tried}, and went on");
            None
        }
    }
}
