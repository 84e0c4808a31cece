//! Claude Code's transcript. A reply has a line for each of its parts, all with the reply's id and its usage so far.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::line::{Head, Line};
use crate::model::transcript::{Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

impl Usage {
    fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens.saturating_add(self.cache_creation_input_tokens.unwrap_or_default()),
            cached: self.cache_read_input_tokens.unwrap_or_default(),
            output: self.output_tokens,
        }
    }
}

#[derive(Deserialize)]
struct Reply {
    message: Message,
    #[serde(default, rename = "isSidechain")]
    is_aside: bool,
}

#[derive(Deserialize)]
struct Message {
    id: Option<String>,
    model: Option<String>,
    usage: Usage,
}

#[derive(Deserialize)]
struct Attached<T> {
    attachment: T,
}

/// A request beside the conversation, such as a compaction. One line has what was sent, and a later one what came.
#[derive(Deserialize)]
struct ModelCall {
    sent: Option<Sent>,
    came: Option<Came>,
}

#[derive(Deserialize)]
struct Sent {
    model: Option<String>,
}

#[derive(Deserialize)]
struct Came {
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct System {
    #[serde(rename = "compactMetadata")]
    compaction: Option<Compaction>,
}

#[derive(Deserialize)]
struct Compaction {
    #[serde(rename = "postTokens")]
    tokens_left: Option<u64>,
}

/// Where its subagents and its compactions are recorded.
pub(super) fn side_folder(transcript: &Path) -> PathBuf {
    transcript.with_extension("").join("subagents")
}

pub(super) fn read(mut line: Line) -> serde_json::Result<Option<Request>> {
    let head: Head = line.parse()?;
    match head.kind.as_str() {
        "assistant" => {
            let Reply { message, is_aside } = line.parse()?;
            let tokens = message.usage.tokens();
            // The client writes its own error messages as replies that took no tokens.
            if tokens.all() == 0 {
                return Ok(None);
            }
            let step = head.step(message.id.unwrap_or_else(|| line.place()), message.model, tokens);
            if is_aside {
                return Ok(Some(Request { kind: RequestKind::Aside, ..step }));
            }
            line.set_context(Some(tokens.all()), None);
            Ok(Some(step))
        }
        "attachment" if line.parse::<Attached<Head>>()?.attachment.kind == "model_call" => {
            let ModelCall { sent, came } = line.parse::<Attached<_>>()?.attachment;
            if let Some(sent) = sent {
                line.cursor.model = sent.model;
            }
            let usage = came.and_then(|came| came.usage);
            Ok(usage.map(|usage| head.step(line.place(), line.cursor.model.clone(), usage.tokens())))
        }
        "system" => {
            if let Some(compaction) = line.parse::<System>()?.compaction {
                line.set_context(compaction.tokens_left, None);
            }
            Ok(None)
        }
        _ => Ok(None),
    }
}
