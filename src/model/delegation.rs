//! A delegation: a task that one role has given to another, and keeps its hands off until it is back.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::globs::Globs;
use super::ids::{CommitId, RoleName, TaskRef, UnknownFields};
use super::message::{Message, Purpose};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delegation {
    pub(crate) id: String,
    pub(crate) task: TaskRef,
    pub(crate) from: RoleName,
    pub(crate) to: RoleName,
    /// The commit that was delegated.
    pub(crate) commit: Option<CommitId>,
    /// Empty is everything.
    pub(crate) scope: Globs,
    /// What delegates changed before they passed the task on.
    pub(crate) touched: BTreeSet<String>,
    /// A check has passed on it, or on a subtask of it, since it was delegated. Only the `evidence` rule asks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_checked: bool,
    /// The delegate's depth; the top role has 1.
    pub(crate) depth: usize,
    pub(crate) opened_at: Timestamp,
    /// The return is sent, and not yet claimed.
    pub(crate) returned: bool,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl Delegation {
    /// One that has just been opened, for all files and with no commit.
    pub(crate) fn new(
        id: String,
        task: TaskRef,
        from: RoleName,
        to: RoleName,
        depth: usize,
        opened_at: Timestamp,
    ) -> Self {
        Self {
            id,
            task,
            from,
            to,
            commit: None,
            scope: Globs::default(),
            touched: BTreeSet::new(),
            is_checked: false,
            depth,
            opened_at,
            returned: false,
            unknown: UnknownFields::new(),
        }
    }

    /// An open delegation of the task `t`.
    #[cfg(test)]
    pub(crate) fn for_tests(from: &str, to: &str, depth: usize) -> Self {
        let [from, to] = [from, to].map(RoleName::as_written);
        Self::new("delegation-1".into(), TaskRef::named("t"), from, to, depth, Timestamp::UNIX_EPOCH)
    }

    /// Whether the two are for one task between the same two roles. A later one replaces an earlier one.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.task == other.task && self.from == other.from && self.to == other.to
    }

    pub(crate) fn involves(&self, role: &RoleName) -> bool {
        self.from == *role || self.to == *role
    }

    /// Whether the message brings its result back.
    pub(crate) fn is_returned_by(&self, message: &Message) -> bool {
        message.purpose() == Some(Purpose::Return)
            && message.is_from(&self.to)
            && message.to.contains(&self.from)
            && message.carries(&self.task)
    }
}
