//! The counts that our plugin writes for OpenCode, which itself keeps them in a database.

use jiff::Timestamp;
use serde::Deserialize;

use super::line::Line;
use crate::model::transcript::{Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
struct Reply {
    id: String,
    at: Option<Timestamp>,
    model: Option<String>,
    #[serde(flatten)]
    tokens: Tokens,
    window: Option<u64>,
    #[serde(default)]
    is_subagent: bool,
}

pub(super) fn read(mut line: Line) -> serde_json::Result<Option<Request>> {
    let Reply { id, at, model, tokens, window, is_subagent } = line.parse()?;
    if !is_subagent && tokens.all() > 0 {
        line.set_context(Some(tokens.all()), window);
    }
    let kind = if is_subagent { RequestKind::Aside } else { RequestKind::Step };
    Ok(Some(Request { id, at, model, tokens: Some(tokens), kind }))
}
