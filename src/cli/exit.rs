//! How a command ends.

use crate::error::Result;

/// A command's exit code, when it has printed all there is to say.
pub(super) type Exit = Result<u8>;
