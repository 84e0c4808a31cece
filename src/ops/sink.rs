//! Where a command's words go while it runs.

/// Takes lines that should be read before the command has ended: notices, warnings and progress.
pub(crate) type Sink<'a> = &'a dyn Fn(&str);
