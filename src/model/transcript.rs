//! A client's own record of one conversation, and how far we have read it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::profile::Hooks;
use super::usage::Tokens;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Transcript {
    pub(crate) client: Hooks,
    pub(crate) path: PathBuf,
    /// The client's id for the conversation.
    pub(crate) session: Option<String>,
    /// When a hook last made it the present one.
    pub(crate) named_at: Timestamp,
    pub(crate) cursor: Cursor,
    /// The files of its subagents, and of requests beside the conversation.
    pub(crate) side_files: BTreeMap<PathBuf, Cursor>,
    pub(crate) context: ContextSize,
    pub(crate) checkpoint: Precaution,
    /// How many of its turns have ended.
    pub(crate) turns: u64,
    /// A tool has been called since the last one.
    pub(crate) is_in_turn: bool,
    /// Whether it has given any count.
    pub(crate) has_counts: bool,
    /// Why some of its usage is unknown. That is said once.
    pub(crate) trouble: Option<String>,
}

/// Where the reading of one file stopped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cursor {
    pub(crate) offset: u64,
    /// A digest of the bytes before the offset, which shows if the file was replaced.
    pub(crate) mark: String,
    pub(crate) read_at: Option<Timestamp>,
    /// The model that an earlier line has named, for a client that does not repeat it.
    pub(crate) model: Option<String>,
    /// For a client that gives running totals: the last one, and how often they have begun again.
    pub(crate) total: u64,
    pub(crate) restarts: u64,
    /// The conversation has branched off another.
    pub(crate) is_fork: bool,
}

/// What the client has said of its context, in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ContextSize {
    pub(crate) used: Option<u64>,
    /// The most that it has held.
    pub(crate) peak: u64,
    pub(crate) window: Option<NonZeroU64>,
}

impl ContextSize {
    pub(crate) fn set(&mut self, used: Option<u64>, window: Option<u64>) {
        self.used = used;
        self.peak = self.peak.max(used.unwrap_or_default());
        self.window = window.and_then(NonZeroU64::new).or(self.window);
    }
}

/// How much has been done about a context that is nearly full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Precaution {
    #[default]
    None,
    /// A checkpoint is taken, and the agent has yet to be told.
    Saved,
    Told,
}

/// What a transcript says of one request to the model. It may say so again, with the same or higher counts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Request {
    pub(crate) id: String,
    pub(crate) at: Option<Timestamp>,
    pub(crate) model: Option<String>,
    /// `None` for a compaction whose cost the client does not record.
    pub(crate) tokens: Option<Tokens>,
    pub(crate) kind: RequestKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    /// A step of the conversation.
    Step,
    /// All steps so far.
    Total,
    /// The same, from a client that writes it just after the last hook of a turn.
    TotalAfterTurn,
    /// A subagent's, or another beside the conversation.
    Aside,
}
