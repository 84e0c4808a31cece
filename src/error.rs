//! The one error type: a cause, the next commands, and the exit code that goes with them.

use std::fmt;
use std::io;
use std::path::Path;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command stopped, as far as its exit code tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It could not do the work: exit 1.
    Failed,
    /// It could, and declined: exit 2.
    Refused,
}

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub(crate) kind: Kind,
    /// The cause. One that starts with a token, such as `BLOCKED writes:`, is printed as it is.
    pub(crate) message: String,
    /// The ways out, each naming a command.
    pub(crate) hints: Vec<String>,
    io: Option<io::ErrorKind>,
}

impl Error {
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self { kind: Kind::Failed, message: message.into(), hints: Vec::new(), io: None }
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self { kind: Kind::Refused, ..Self::failed(message) }
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// A file operation failed. `action` completes "could not ...", as in "write".
    pub(crate) fn io(action: &str, path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let shown = path.display();
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) }.display();
        let hint = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => {
                format!("Free some space (see `df -h {folder}`), then run the command again.")
            }
            PermissionDenied | ReadOnlyFilesystem => format!(
                "Get access to {folder} (`chmod u+rwx`, or a grant in the agent's sandbox), then run the command again."
            ),
            _ => format!("Look at it with `ls -ld {shown}`, put it right, then run the command again."),
        };
        let error = Self::failed(format!("could not {action} {shown}: {cause}"));
        Self { io: Some(cause.kind()), ..error.hint(hint) }
    }

    /// Whether a sandbox or a file mode stood in the way, so that another process may succeed.
    pub(crate) fn is_denied(&self) -> bool {
        use io::ErrorKind::*;
        matches!(self.io, Some(PermissionDenied | ReadOnlyFilesystem))
    }

    pub(crate) fn is_disk_full(&self) -> bool {
        use io::ErrorKind::*;
        matches!(self.io, Some(StorageFull | QuotaExceeded | FileTooLarge))
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::Failed => 1,
            Kind::Refused => 2,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "\nNext: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error.
pub(crate) trait IoContext<T> {
    fn on(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn on(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, &cause))
    }
}
