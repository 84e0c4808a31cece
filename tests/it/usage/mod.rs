//! Tokens, budgets and contexts, with transcripts written as the clients write them.

mod budgets;
mod clients;
mod context;
mod counting;
pub mod report;
mod trouble;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::fixture::{Ran, Swarm};

/// One conversation of a worker's agent with Claude Code.
pub struct Conversation<'s> {
    swarm: &'s Swarm,
    who: &'s str,
    pub file: PathBuf,
    replies: Cell<usize>,
}

impl Swarm {
    /// Starts one. Its transcript does not exist before the first reply.
    pub fn converse<'s>(&'s self, who: &'s str, session: &str) -> Conversation<'s> {
        let file = self.home().join(format!("{who}-{session}.jsonl"));
        let talk = Conversation { swarm: self, who, file, replies: Cell::new(0) };
        talk.hook("SessionStart", json!({})).ok();
        talk
    }

    pub fn client_hook(&self, who: &str, client: &str, payload: &Value) -> Ran {
        let file = tempfile::NamedTempFile::new_in(self.home()).unwrap();
        fs::write(&file, payload.to_string()).unwrap();
        self.sh(who, &format!("swarm_hook {client} < '{}'", file.path().display()))
    }

    pub fn usage(&self, args: &str) -> Value {
        self.ctl(&format!("usage --json {args}")).ok().json()
    }

    /// A task's input, cached and output tokens.
    #[track_caller]
    pub fn spent(&self, task: &str) -> Value {
        let usage = self.usage("");
        counts(usage["tasks"].as_array().unwrap().iter().find(|row| row["task"] == task).expect("the task has a row"))
    }
}

pub fn counts(sum: &Value) -> Value {
    json!([sum["input"], sum["cached"], sum["output"]])
}

/// Claude Code's line for a reply.
pub fn reply(id: &str, [input, cached, output]: [u64; 3], at: jiff::Timestamp) -> String {
    let usage = json!({ "input_tokens": input, "cache_read_input_tokens": cached, "output_tokens": output });
    let content = json!([{ "type": "text", "text": "A secret of the conversation" }]);
    let message = json!({ "id": id, "model": "big-1", "content": content, "usage": usage });
    format!("{}\n", json!({ "type": "assistant", "timestamp": at, "message": message }))
}

impl Conversation<'_> {
    pub fn append(&self, text: impl AsRef<[u8]>) {
        File::options().create(true).append(true).open(&self.file).unwrap().write_all(text.as_ref()).unwrap();
    }

    /// One request, of so many input, cached and output tokens.
    pub fn spend(&self, tokens: [u64; 3]) {
        self.spend_at(tokens, jiff::Timestamp::now());
    }

    pub fn spend_at(&self, tokens: [u64; 3], at: jiff::Timestamp) {
        self.replies.set(self.replies.get() + 1);
        self.append(reply(&format!("{}-{}", self.file.display(), self.replies.get()), tokens, at));
    }

    pub fn hook(&self, event: &str, mut payload: Value) -> Ran {
        payload["hook_event_name"] = event.into();
        payload["transcript_path"] = json!(self.file);
        self.swarm.client_hook(self.who, "claude", &payload)
    }

    #[track_caller]
    pub fn tool(&self) -> Ran {
        self.hook("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": "ls" } })).ok()
    }

    #[track_caller]
    pub fn stop(&self) -> Ran {
        self.hook("Stop", json!({})).ok()
    }
}
