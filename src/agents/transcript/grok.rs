//! Grok's counts: two small files beside its transcript, which it writes anew after each turn.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::file::{self, Fault, MAX_RECORD};
use crate::model::transcript::{ContextSize, Request, RequestKind};
use crate::model::usage::Tokens;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageFile {
    updated_at: Option<Timestamp>,
    session: Totals,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Totals {
    input_tokens: u64,
    #[serde(default)]
    cached_read_tokens: u64,
    output_tokens: u64,
    #[serde(default)]
    model_usage: BTreeMap<String, Totals>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Signals {
    context_tokens_used: Option<u64>,
    context_window_tokens: Option<u64>,
}

fn read_whole<T: DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    let (file, length) = file::open(path)?;
    if length > MAX_RECORD {
        return Err(Fault::Huge);
    }
    serde_json::from_reader(BufReader::new(file))
        .map_err(|error| if error.is_eof() { Fault::Cut } else { Fault::UnknownForm })
}

pub(super) fn read(transcript: &Path, context: &mut ContextSize) -> Result<Vec<Request>, Fault> {
    // Without these, the fill is unknown and the counts still hold.
    if let Ok(signals) = read_whole::<Signals>(&transcript.with_file_name("signals.json")) {
        context.set(signals.context_tokens_used, signals.context_window_tokens);
    }
    let UsageFile { updated_at, session } = match read_whole(&transcript.with_file_name("usage.json")) {
        // Its first turn has not ended.
        Err(Fault::Missing) if transcript.exists() => return Ok(Vec::new()),
        usage => usage?,
    };
    let mut by_model: Vec<_> = session.model_usage.iter().map(|(model, totals)| (Some(model), totals)).collect();
    if by_model.is_empty() {
        by_model.push((None, &session));
    }
    let requests = by_model.into_iter().map(|(model, totals)| Request {
        id: format!("{} totals {model:?}", transcript.display()),
        at: updated_at,
        model: model.cloned(),
        tokens: Some(Tokens::of_whole_input(totals.input_tokens, totals.cached_read_tokens, totals.output_tokens)),
        kind: RequestKind::TotalAfterTurn,
    });
    Ok(requests.collect())
}
