//! Gemini CLI's transcript. A reply is written again whenever it changes, with the same id.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::line::{Head, Line};
use crate::model::transcript::{Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
struct Reply {
    id: Option<String>,
    model: Option<String>,
    /// Missing until the client knows them.
    tokens: Option<Counts>,
}

#[derive(Deserialize)]
struct Counts {
    input: u64,
    output: u64,
    #[serde(default)]
    cached: u64,
    #[serde(default)]
    thoughts: u64,
    /// Input from the model's own tools.
    #[serde(default)]
    tool: u64,
}

#[derive(Deserialize)]
struct Update {
    #[serde(rename = "$set")]
    set: Option<Fields>,
}

#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "sessionId")]
    session: Option<IgnoredAny>,
}

/// Where its subagents are recorded.
pub(super) fn side_folder(transcript: &Path, session: &str) -> PathBuf {
    transcript.with_file_name(session.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
}

pub(super) fn read(mut line: Line) -> serde_json::Result<Option<Request>> {
    let head: Head = line.parse()?;
    if head.kind == "gemini" {
        let Reply { id, model, tokens: Some(counts) } = line.parse()? else { return Ok(None) };
        let input = counts.input.saturating_add(counts.tool);
        let tokens = Tokens::of_whole_input(input, counts.cached, counts.output.saturating_add(counts.thoughts));
        line.set_context(Some(tokens.all()), None);
        return Ok(Some(head.step(id.unwrap_or_else(|| line.place()), model, tokens)));
    }
    // After a compaction it opens the same file anew, and names the session again.
    if head.kind.is_empty() && line.parse::<Update>()?.set.is_some_and(|set| set.session.is_some()) {
        line.set_context(None, None);
        return Ok(Some(Request { id: line.place(), at: None, model: None, tokens: None, kind: RequestKind::Aside }));
    }
    Ok(None)
}
