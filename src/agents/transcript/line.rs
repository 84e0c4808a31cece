//! One line of a transcript, as each client's reader is given it.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::transcript::{ContextSize, Cursor, Request, RequestKind};
use crate::model::usage::Tokens;

pub(super) struct Line<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) path: &'a Path,
    /// The offset at which it ends.
    pub(super) end: u64,
    pub(super) cursor: &'a mut Cursor,
    /// `None` in a side file, which says nothing of the agent's own context.
    pub(super) context: Option<&'a mut ContextSize>,
}

/// What most clients have on every line.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Head {
    #[serde(rename = "type")]
    pub(super) kind: String,
    timestamp: serde_json::Value,
}

impl Head {
    pub(super) fn step(&self, id: String, model: Option<String>, tokens: Tokens) -> Request {
        let at = self.timestamp.as_str().and_then(|at| at.parse::<Timestamp>().ok());
        Request { id, at, model, tokens: Some(tokens), kind: RequestKind::Step }
    }
}

impl Line<'_> {
    /// Fields that the type does not name are passed over unread.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(self.bytes)
    }

    /// An id for a request that has none: its place in the file.
    pub(super) fn place(&self) -> String {
        format!("{} {}", self.path.display(), self.end)
    }

    pub(super) fn set_context(&mut self, used: Option<u64>, window: Option<u64>) {
        if let Some(context) = &mut self.context {
            context.set(used, window);
        }
    }
}
