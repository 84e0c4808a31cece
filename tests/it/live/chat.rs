//! The scripted model's Chat Completions API, which Copilot CLI, Grok Build and OpenCode all speak.

use serde_json::{Value, json};

use super::model::{Heard, REASONING_TOKENS, Step, Usage, words};

/// The client that has called this path. Each is given a base URL that ends in its name and `/v1`.
pub fn client(path: &str) -> Option<&str> {
    path.strip_prefix('/')?.strip_suffix("/v1/chat/completions")
}

pub fn heard(request: &Value) -> Option<Heard> {
    request["tools"].as_array().filter(|tools| tools.len() > 1)?;
    let mut news = request["messages"].as_array()?.iter().rev().take_while(|message| message["role"] != "assistant");
    news.find_map(|message| match words(&message["content"]) {
        output if message["role"] == "tool" => Some(Some(Heard::Output(output))),
        request if request.contains("ultra-short dashboard line") => Some(None),
        // What a client or a hook adds to a prompt or a tool's result is a message of its own.
        note if note.starts_with("<system-reminder>") || note.starts_with("Additional context from") => None,
        prompt => Some(Some(Heard::Prompt(prompt))),
    })?
}

fn tool_call(client: &str, step: Step) -> Option<(&'static str, Value)> {
    Some(match (client, step) {
        (_, Step::Say | Step::SayOnce(_)) => return None,
        ("grok", Step::Shell(line) | Step::Risky(line)) => {
            ("run_terminal_command", json!({ "command": line, "description": "A step" }))
        }
        (_, Step::Shell(line) | Step::Risky(line)) => ("bash", json!({ "command": line, "description": "A step" })),
        ("copilot", Step::Write(path, text)) => ("create", json!({ "path": path, "file_text": text })),
        ("grok", Step::Write(path, text)) => ("write", json!({ "file_path": path, "content": text })),
        (_, Step::Write(path, text)) => ("write", json!({ "filePath": path, "content": text })),
    })
}

/// The events of a streamed reply.
pub fn reply(client: &str, id: &str, usage: Usage, step: Step) -> Vec<Value> {
    let (delta, finish) = match tool_call(client, step) {
        Some((name, arguments)) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "ok" }), "stop"),
    };
    let chunk = |choice: Value| json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock", "choices": [choice] });
    let mut last = chunk(json!({ "index": 0, "delta": {}, "finish_reason": finish }));
    last["usage"] = json!({
        "prompt_tokens": usage.input + usage.cached,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.cached + usage.output,
        "prompt_tokens_details": { "cached_tokens": usage.cached },
        "completion_tokens_details": { "reasoning_tokens": REASONING_TOKENS },
    });
    vec![chunk(json!({ "index": 0, "delta": delta })), last]
}
