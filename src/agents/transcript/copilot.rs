//! Copilot CLI's transcript. It has a line for each request, and one for each compaction.

use std::env;
use std::path::PathBuf;

use serde::Deserialize;

use super::line::{Head, Line};
use crate::model::transcript::{Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
struct Event<T> {
    id: Option<String>,
    data: T,
}

#[derive(Deserialize)]
struct UsageRecord {
    usage: Usage,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compaction {
    compaction_tokens_used: Option<Usage>,
    post_compaction_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    model: Option<String>,
    input_tokens: u64,
    #[serde(default)]
    cache_read_tokens: u64,
    output_tokens: u64,
    max_prompt_tokens: Option<u64>,
    interaction_type: Option<String>,
}

impl Usage {
    fn tokens(&self) -> Tokens {
        Tokens::of_whole_input(self.input_tokens, self.cache_read_tokens, self.output_tokens)
    }
}

/// It names its transcript only at the end of a turn, which is too late for a task that takes one turn.
pub(super) fn transcript(session: &str) -> Option<PathBuf> {
    let home = env::var_os("COPILOT_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".copilot")))?;
    Some(home.join("session-state").join(session).join("events.jsonl")).filter(|file| file.is_file())
}

pub(super) fn read(mut line: Line) -> serde_json::Result<Option<Request>> {
    let head: Head = line.parse()?;
    let (id, usage, kind) = match head.kind.as_str() {
        "session.usage_record" => {
            let Event { id, data: UsageRecord { usage } } = line.parse()?;
            if usage.interaction_type.as_ref().is_some_and(|kind| kind != "conversation-agent") {
                (id, usage, RequestKind::Aside)
            } else {
                line.set_context(Some(usage.tokens().all()), usage.max_prompt_tokens);
                (id, usage, RequestKind::Step)
            }
        }
        "session.compaction_complete" => {
            let Event { id, data: Compaction { compaction_tokens_used, post_compaction_tokens } } = line.parse()?;
            line.set_context(post_compaction_tokens, None);
            let Some(usage) = compaction_tokens_used else { return Ok(None) };
            (id, usage, RequestKind::Step)
        }
        _ => return Ok(None),
    };
    let step = head.step(id.unwrap_or_else(|| line.place()), usage.model.clone(), usage.tokens());
    Ok(Some(Request { kind, ..step }))
}
