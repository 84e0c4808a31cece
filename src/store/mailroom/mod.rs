//! The mailroom: the only code that knows which folder holds which mail.

pub(super) mod folders;
mod history;
pub(crate) mod moves;
pub(crate) mod read;
mod receipts;
