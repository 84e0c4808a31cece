//! What a worker has done since it claimed its work.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// Each as its short id and subject, oldest first.
    pub(crate) commits: Vec<String>,
    /// Files with changes that are in no commit.
    pub(crate) edits: Vec<String>,
    pub(crate) last_at: Option<Timestamp>,
}

impl Progress {
    pub(crate) fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.edits.is_empty()
    }

    /// The same with no more lines than are worth sending to another machine.
    pub(crate) fn shortened(mut self) -> Self {
        const MOST: usize = 200;
        self.commits.drain(..self.commits.len().saturating_sub(MOST));
        self.edits.truncate(MOST);
        self
    }

    pub(crate) fn summary(&self) -> String {
        let parts = [(self.commits.len(), "commit"), (self.edits.len(), "edit")];
        text::join(parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun)), ", ")
    }
}
