//! Codex's transcript. It gives running totals, which have its compactions in them.

use serde::Deserialize;

use super::line::{Head, Line};
use crate::model::transcript::{Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
struct Record<T> {
    payload: T,
}

#[derive(Deserialize)]
struct Session {
    forked_from_id: Option<String>,
}

#[derive(Deserialize)]
struct Turn {
    model: Option<String>,
}

#[derive(Deserialize)]
struct TokenCount {
    info: Option<Info>,
}

#[derive(Deserialize)]
struct Info {
    total_token_usage: Usage,
    last_token_usage: Option<Usage>,
    model_context_window: Option<u64>,
}

#[derive(Deserialize)]
struct Response {
    thread_id: String,
    response_id: String,
    model: Option<String>,
    usage: Usage,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    #[serde(default)]
    cached_input_tokens: u64,
    output_tokens: u64,
    total_tokens: Option<u64>,
}

impl Usage {
    fn tokens(&self) -> Tokens {
        Tokens::of_whole_input(self.input_tokens, self.cached_input_tokens, self.output_tokens)
    }
}

pub(super) fn read(mut line: Line) -> serde_json::Result<Option<Request>> {
    let head: Head = line.parse()?;
    // The totals of a subagent or a fork may have its parent's in them, so there each response is counted by itself.
    let has_parent = line.context.is_none() || line.cursor.is_fork;
    match head.kind.as_str() {
        "turn_context" => line.cursor.model = line.parse::<Record<Turn>>()?.payload.model,
        "session_meta" => line.cursor.is_fork |= line.parse::<Record<Session>>()?.payload.forked_from_id.is_some(),
        "token_usage_record" if has_parent => {
            let Response { thread_id, response_id, model, usage } = line.parse::<Record<_>>()?.payload;
            if line.path.to_string_lossy().contains(&thread_id) {
                return Ok(Some(head.step(response_id, model, usage.tokens())));
            }
        }
        "event_msg" if line.parse::<Record<Head>>()?.payload.kind == "token_count" => {
            let Some(info) = line.parse::<Record<TokenCount>>()?.payload.info else { return Ok(None) };
            let used = info.last_token_usage.map(|last| last.total_tokens.unwrap_or(last.tokens().all()));
            line.set_context(used, info.model_context_window);
            if has_parent {
                return Ok(None);
            }
            let total = info.total_token_usage.tokens();
            if total.all() < line.cursor.total {
                line.cursor.restarts += 1;
            }
            line.cursor.total = total.all();
            let id = format!("{} totals {}", line.path.display(), line.cursor.restarts);
            return Ok(Some(Request { kind: RequestKind::Total, ..head.step(id, line.cursor.model.clone(), total) }));
        }
        _ => {}
    }
    Ok(None)
}
