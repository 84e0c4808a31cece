//! A scripted model on loopback that speaks enough of the OpenAI, Gemini and Anthropic APIs for the real clients.
//!
//! Told to, it runs `ready_for_next.sh`. When that prints a task, it carries out the next plan that the test gave it.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::chat;

#[derive(Clone, Debug)]
pub enum Step {
    Shell(String),
    /// A command that the client will not run without asking.
    Risky(String),
    /// Creates the file at this absolute path with the client's own edit tool.
    Write(String, String),
    Say,
    /// Thinks until this file exists, then ends the turn.
    SayOnce(PathBuf),
}

/// What the model reports for a reply. No two replies have the same.
#[derive(Clone, Copy)]
pub struct Usage {
    /// Without the cached tokens.
    pub input: usize,
    pub cached: usize,
    /// With the reasoning.
    pub output: usize,
}

pub const REASONING_TOKENS: usize = 5;

/// One request of a client, with what it was charged.
#[derive(Clone)]
pub struct Exchange {
    /// Its path and its body.
    pub request: String,
    pub usage: Usage,
    /// It is a step of the conversation, and no request for a title or the like.
    pub is_step: bool,
}

#[derive(Default)]
pub struct Conversation {
    pub plans: VecDeque<Vec<Step>>,
    pub prompts: Vec<String>,
    pub outputs: Vec<String>,
    /// The body of the last request.
    pub request: String,
    pub in_turn: bool,
    pub exchanges: Vec<Exchange>,
    steps: VecDeque<Step>,
    /// It was told to call the helpers without `.sh`, and does.
    drops_suffix: bool,
}

pub enum Heard {
    Prompt(String),
    Output(String),
}

impl Conversation {
    fn answer(&mut self, heard: Heard) -> Step {
        let step = match heard {
            Heard::Prompt(prompt) => {
                let told = prompt.contains("ready_for_next.sh");
                self.drops_suffix |= prompt.contains("without `.sh`");
                self.prompts.push(prompt);
                told.then(|| Step::Shell("ready_for_next.sh".into()))
            }
            Heard::Output(output) => {
                if output.contains("PAYLOAD:") {
                    self.steps =
                        self.plans.pop_front().unwrap_or(vec![Step::Shell("done_with_current.sh".into())]).into();
                }
                self.outputs.push(output);
                self.steps.pop_front()
            }
        };
        self.in_turn = step.as_ref().is_some_and(|step| !matches!(step, Step::SayOnce(_)));
        match step {
            Some(Step::Shell(line)) if self.drops_suffix => Step::Shell(line.replace(".sh", "")),
            step => step.unwrap_or(Step::Say),
        }
    }
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    conversations: Arc<Mutex<BTreeMap<String, Conversation>>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), conversations: Arc::default() };
        let server = model.clone();
        thread::spawn(move || {
            for (serial, stream) in listener.incoming().flatten().enumerate() {
                let server = server.clone();
                thread::spawn(move || server.serve(stream, serial));
            }
        });
        model
    }

    pub fn with<T>(&self, client: &str, act: impl FnOnce(&mut Conversation) -> T) -> T {
        act(self.conversations.lock().unwrap().entry(client.into()).or_default())
    }

    fn serve(&self, mut stream: TcpStream, serial: usize) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        let request: Value = serde_json::from_slice(&body).unwrap_or_default();
        let (id, path) = (format!("call_{serial}"), head.first()?.split([' ', '?']).nth(1)?);
        let usage = Usage { input: 1000 + serial, cached: 200 + serial, output: 30 + serial };
        let decide = |client: &str, heard: Option<Heard>| {
            let exchange = Exchange { request: format!("{path} {request}"), usage, is_step: heard.is_some() };
            self.with(client, |conversation| conversation.exchanges.push(exchange));
            // Clients also ask for titles and the like, beside the conversation.
            let Some(heard) = heard else { return Step::Say };
            let step = self.with(client, |conversation| {
                conversation.request = request.to_string();
                conversation.answer(heard)
            });
            if let Step::SayOnce(file) = &step {
                crate::fixture::eventually("the model may answer", || file.exists());
            }
            step
        };
        let (kind, reply) = match path {
            "/v1/responses" => events(codex(&id, usage, decide("codex", codex_heard(&request)))),
            "/v1/messages" => events(claude(&id, usage, decide("claude", claude_heard(&request)))),
            _ if path.ends_with("/chat/completions") => {
                let client = chat::client(path)?;
                let (kind, stream) = events(chat::reply(client, &id, usage, decide(client, chat::heard(&request))));
                (kind, stream + "data: [DONE]\n\n")
            }
            _ if path.ends_with(":streamGenerateContent") => {
                events(vec![gemini(usage, decide("gemini", gemini_heard(&request)))])
            }
            _ if path.ends_with(":generateContent") => {
                ("application/json", gemini(usage, decide("gemini", None)).to_string())
            }
            _ => ("application/json", json!({ "totalTokens": 1, "input_tokens": 1, "models": [] }).to_string()),
        };
        let head =
            format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: {kind}\r\nContent-Length: {}", reply.len());
        write!(stream, "{head}\r\n\r\n{reply}").ok()
    }
}

fn events(events: Vec<Value>) -> (&'static str, String) {
    let event = |data: &Value| {
        format!("{}data: {data}\n\n", data["type"].as_str().map_or(String::new(), |name| format!("event: {name}\n")))
    };
    ("text/event-stream", events.iter().map(event).collect())
}

/// A string, or the texts of a list of parts.
pub fn words(content: &Value) -> String {
    let parts = || {
        content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
    };
    content.as_str().map_or_else(parts, String::from)
}

fn codex_heard(request: &Value) -> Option<Heard> {
    let last = request["input"].as_array()?.iter().rfind(|item| item["role"] == "user" || !item["output"].is_null())?;
    match words(&last["content"]) {
        _ if !last["output"].is_null() => Some(Heard::Output(words(&last["output"]))),
        prompt => (!prompt.starts_with("Generate a concise")).then_some(Heard::Prompt(prompt)),
    }
}

fn codex(id: &str, usage: Usage, step: Step) -> Vec<Value> {
    let exec = |arguments: Value| json!({ "type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments.to_string() });
    let item = match step {
        Step::Shell(line) => exec(json!({ "cmd": line, "login": false, "yield_time_ms": 30_000 })),
        Step::Risky(line) => {
            exec(json!({ "cmd": line, "sandbox_permissions": "require_escalated", "justification": "A test." }))
        }
        Step::Write(path, text) => {
            let patch =
                format!("*** Begin Patch\n*** Add File: {path}\n+{}\n*** End Patch\n", text.replace('\n', "\n+"));
            json!({ "type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch })
        }
        Step::Say | Step::SayOnce(_) => {
            json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": "ok" }] })
        }
    };
    let usage = json!({
        "input_tokens": usage.input + usage.cached,
        "input_tokens_details": { "cached_tokens": usage.cached },
        "output_tokens": usage.output,
        "output_tokens_details": { "reasoning_tokens": REASONING_TOKENS },
        "total_tokens": usage.input + usage.cached + usage.output,
    });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn gemini_heard(request: &Value) -> Option<Heard> {
    let parts = &request["contents"].as_array()?.last()?["parts"];
    let output = parts.as_array()?.iter().find_map(|part| part.get("functionResponse"));
    Some(output.map_or_else(|| Heard::Prompt(words(parts)), |output| Heard::Output(output["response"].to_string())))
}

fn gemini(usage: Usage, step: Step) -> Value {
    let part = match step {
        Step::Shell(line) | Step::Risky(line) => {
            json!({ "functionCall": { "name": "run_shell_command", "args": { "command": line } } })
        }
        Step::Write(path, text) => {
            json!({ "functionCall": { "name": "write_file", "args": { "file_path": path, "content": text } } })
        }
        Step::Say | Step::SayOnce(_) => json!({ "text": "ok" }),
    };
    let usage = json!({
        "promptTokenCount": usage.input + usage.cached,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output - REASONING_TOKENS,
        "thoughtsTokenCount": REASONING_TOKENS,
        "totalTokenCount": usage.input + usage.cached + usage.output,
    });
    let candidate = json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    json!({ "candidates": [candidate], "usageMetadata": usage })
}

fn claude_heard(request: &Value) -> Option<Heard> {
    request["tools"].as_array().filter(|tools| !tools.is_empty())?;
    let content = &request["messages"].as_array()?.iter().rfind(|message| message["role"] == "user")?["content"];
    let output = content.as_array().into_iter().flatten().find(|part| part["type"] == "tool_result");
    Some(output.map_or_else(|| Heard::Prompt(words(content)), |output| Heard::Output(words(&output["content"]))))
}

fn claude(id: &str, usage: Usage, step: Step) -> Vec<Value> {
    let tool = |name: &str, input: Value| {
        let delta = json!({ "type": "input_json_delta", "partial_json": input.to_string() });
        (json!({ "type": "tool_use", "id": id, "name": name, "input": {} }), delta, "tool_use")
    };
    let (block, delta, stop) = match step {
        Step::Shell(line) | Step::Risky(line) => tool("Bash", json!({ "command": line })),
        Step::Write(path, text) => tool("Write", json!({ "file_path": path, "content": text })),
        Step::Say | Step::SayOnce(_) => {
            (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "ok" }), "end_turn")
        }
    };
    let usage = json!({
        "input_tokens": usage.input - 7,
        "cache_creation_input_tokens": 7,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    });
    vec![
        json!({ "type": "message_start", "message": { "id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}
