//! The clients' hook protocols: a payload in, an event out, and the replies.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::tool_use::ToolUse;
use crate::agents::transcript;
use crate::error::Result;
use crate::model::profile::Hooks;
use crate::model::transcript::Transcript;

/// The most context in one reply. Clients cut more short, or move it to a file.
const MAX_CONTEXT_CHARS: usize = 8000;

/// What a client tells a hook.
#[derive(Debug, PartialEq)]
pub(crate) struct Payload {
    client: Hooks,
    name: String,
    pub(crate) is_for_subagent: bool,
    session: Option<String>,
    transcript: Option<PathBuf>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) event: HookEvent,
}

/// Why a client runs a hook.
#[derive(Debug, PartialEq)]
pub(crate) enum HookEvent {
    Tool(ToolUse),
    /// The turn is about to end. `continued` if a hook has already kept it going once.
    Stop {
        continued: bool,
    },
    /// A session starts or resumes, also after a compaction.
    Start,
    /// Gemini CLI is about to send a prompt. It has no event after a compaction, so context goes with each prompt.
    Prompt,
    /// The context is about to be compacted. It is not `certain` where the client says so before every request.
    Compact {
        certain: bool,
    },
    Other,
}

/// A payload that cannot be used.
#[derive(Debug, PartialEq)]
pub(crate) struct Malformed {
    pub(crate) why: String,
    /// It is known to be about a tool. Only then is a denial safe: at the end of a turn, the same reply means "go on".
    pub(crate) is_tool: bool,
}

#[derive(Deserialize)]
struct Raw {
    hook_event_name: Option<String>,
    #[serde(default)]
    cwd: Value,
    #[serde(default)]
    tool_name: Value,
    #[serde(default)]
    tool_input: Value,
    #[serde(default, rename = "toolInputTruncated")]
    tool_input_truncated: Value,
    #[serde(default)]
    stop_hook_active: Value,
    /// Grok Build has no other spelling of this one.
    #[serde(default, rename = "stopHookActive")]
    grok_stop_hook_active: Value,
    #[serde(default)]
    parent_agent_id: Value,
    #[serde(default, rename = "subagentType")]
    subagent_type: Value,
    #[serde(default)]
    trigger: Value,
    #[serde(default)]
    agent_id: Value,
    #[serde(default)]
    session_id: Value,
    #[serde(default)]
    transcript_path: Value,
}

/// Whether one of the words stands in quotes near the start, where clients put the event's name.
fn opens_with(bytes: &[u8], words: &[&str]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    words.iter().any(|word| start.contains(&format!("\"{word}\"")))
}

impl Malformed {
    /// Input that cannot be parsed, of which only the text can tell what it is about.
    pub(crate) fn unread(why: String, bytes: &[u8]) -> Self {
        let names = |words: &[&str]| opens_with(bytes, words);
        Self {
            why,
            is_tool: names(&["PreToolUse", "BeforeTool", "tool_name", "tool_input"]) && !names(&["Stop", "AfterAgent"]),
        }
    }

    /// Input that is too large to read. It is taken to be about a tool, unless its start says otherwise.
    pub(crate) fn oversized(why: String, bytes: &[u8]) -> Self {
        Self {
            why,
            is_tool: !opens_with(
                bytes,
                &["Stop", "AfterAgent", "SessionStart", "BeforeAgent", "PreCompact", "PreCompress"],
            ),
        }
    }
}

impl Payload {
    pub(crate) fn parse(client: Hooks, bytes: &[u8]) -> Result<Self, Malformed> {
        let unread = |why: String| Malformed::unread(why, bytes);
        if bytes.trim_ascii_start().first() != Some(&b'{') {
            return Err(unread("it is not a JSON object".into()));
        }
        let raw: Raw = serde_json::from_str(&String::from_utf8_lossy(bytes))
            .map_err(|cause| unread(format!("it is not valid JSON ({cause})")))?;
        let name = raw.hook_event_name.clone().ok_or_else(|| unread("it has no hook_event_name".into()))?;
        let is_for_subagent = match client {
            Hooks::Copilot => raw.parent_agent_id.is_string(),
            Hooks::Grok => raw.subagent_type.is_string(),
            Hooks::Claude | Hooks::Codex => raw.agent_id.is_string() && name != "Stop",
            _ => false,
        };
        let event = match name.as_str() {
            "PreToolUse" | "BeforeTool" => {
                HookEvent::Tool(tool_use(client, &raw).map_err(|why| Malformed { why, is_tool: true })?)
            }
            // Anything but a plain "no" lets the turn end. So does a subagent's, since the mail is not for it.
            "Stop" | "AfterAgent" => {
                let is_no = |active: &Value| matches!(active, Value::Null | Value::Bool(false));
                let is_first = is_no(&raw.stop_hook_active) && is_no(&raw.grok_stop_hook_active);
                HookEvent::Stop { continued: !is_first || is_for_subagent }
            }
            "SessionStart" => HookEvent::Start,
            "BeforeAgent" => HookEvent::Prompt,
            "PreCompact" | "PreCompress" => {
                HookEvent::Compact { certain: client != Hooks::Gemini || raw.trigger != "auto" }
            }
            _ => HookEvent::Other,
        };
        let session = raw.session_id.as_str().map(String::from);
        let transcript = raw.transcript_path.as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
        let cwd = raw.cwd.as_str().map(PathBuf::from);
        Ok(Self { client, name, is_for_subagent, session, transcript, cwd, event })
    }

    /// The record of the agent's own conversation, if the payload tells where that is.
    pub(crate) fn transcript(&self, now: Timestamp) -> Option<Transcript> {
        if self.is_for_subagent {
            return None;
        }
        let named = self.transcript.clone().or_else(|| transcript::usual_place(self.client, self.session.as_ref()?))?;
        let path = self.cwd.clone().unwrap_or_default().join(named);
        Some(Transcript {
            client: self.client,
            path,
            session: self.session.clone(),
            named_at: now,
            ..Transcript::default()
        })
    }

    /// A subagent's own record. Only Codex keeps that where it cannot be found from the agent's.
    pub(crate) fn subagent_transcript(&self) -> Option<PathBuf> {
        if self.is_for_subagent && self.client == Hooks::Codex { self.transcript.clone() } else { None }
    }

    /// Whether only the hook tells of a compaction, and the client's counts do not.
    pub(crate) fn leaves_compaction_unrecorded(&self) -> bool {
        self.client == Hooks::Grok
    }

    /// Whether the agent itself hears the reply to this payload.
    pub(crate) fn reaches_agent(&self) -> bool {
        match self.event {
            _ if self.is_for_subagent => false,
            HookEvent::Tool(_) => self.client != Hooks::Gemini,
            HookEvent::Stop { continued } => !continued,
            _ => false,
        }
    }

    /// Whether the model cannot be given context when its session starts, but only with a tool's result.
    pub(crate) fn misses_context_at_start(&self) -> bool {
        self.client == Hooks::Grok && !self.is_for_subagent
    }

    /// The same after a compaction.
    pub(crate) fn misses_context_after_compaction(&self) -> bool {
        matches!(self.client, Hooks::Copilot | Hooks::Grok) && !self.is_for_subagent
    }

    /// How many characters of a denial the model is shown, if not all.
    pub(crate) fn denial_limit(&self) -> Option<usize> {
        (self.client == Hooks::Grok).then_some(256)
    }

    /// The reply that adds to what the model knows.
    pub(crate) fn context(&self, text: &str) -> Value {
        let text = match text.char_indices().nth(MAX_CONTEXT_CHARS - 100) {
            Some((end, _)) => format!("{}\n[Cut short. `swarmctl context` prints all of it.]", &text[..end]),
            None => text.to_owned(),
        };
        if self.client == Hooks::Copilot && self.event == HookEvent::Start {
            return json!({ "additionalContext": text });
        }
        json!({ "hookSpecificOutput": { "hookEventName": self.name, "additionalContext": text } })
    }

    /// The reply that lets a tool run, with a warning. Gemini CLI has no way to tell the model, and shows the user.
    pub(crate) fn warning(&self, text: &str) -> Value {
        if self.name == "BeforeTool" { json!({ "systemMessage": text }) } else { self.context(text) }
    }
}

/// The reply that denies a tool, for a client that would show its model one line of stderr at most. It goes with exit 0.
pub(crate) fn denial(client: Hooks, reason: &str) -> Option<Value> {
    let mut decision = json!({ "permissionDecision": "deny", "permissionDecisionReason": reason });
    match client {
        Hooks::Copilot => Some(decision),
        Hooks::Grok => {
            decision["hookEventName"] = "PreToolUse".into();
            Some(json!({ "hookSpecificOutput": decision }))
        }
        _ => None,
    }
}

/// The reply that keeps a turn going.
pub(crate) fn go_on(reason: &str) -> Value {
    json!({ "decision": "block", "reason": reason })
}

fn tool_use(client: Hooks, raw: &Raw) -> Result<ToolUse, String> {
    let name = raw.tool_name.as_str().ok_or("it has no tool_name")?;
    if raw.tool_input_truncated == true {
        // What is left is the start of the input, as text. A tool whose input is not judged may still run.
        return ToolUse::read(client, name, &Value::Null)
            .map_err(|_| "the client has cut the tool's input short".into());
    }
    ToolUse::read(client, name, &raw.tool_input)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str, input: Value) -> Result<ToolUse, Malformed> {
        let payload =
            json!({ "hook_event_name": "PreToolUse", "tool_name": name, "tool_input": input, "new_field": 1 });
        Payload::parse(Hooks::Codex, payload.to_string().as_bytes()).map(|payload| match payload.event {
            HookEvent::Tool(tool) => tool,
            other => panic!("{other:?}"),
        })
    }

    #[test]
    fn every_path_of_a_patch_is_found() {
        let patch = "*** Begin Patch\n*** Environment ID: local\n  *** Add File: a b.txt\r\n+*** Add File: text\n\
            *** Update File: src/a.rs\n*** Move to: /abs/b.rs\n@@\n *** Delete File: context\n*** Delete File: old\n*** End Patch\n";
        let found = tool("apply_patch", json!({ "command": patch })).unwrap();
        assert_eq!(found.paths, ["a b.txt", "src/a.rs", "/abs/b.rs", "old"].map(PathBuf::from));
        let line = format!("cd 'sub dir' && apply_patch <<'EOF'\n{patch}EOF");
        let found = tool("Bash", json!({ "command": line })).unwrap();
        assert_eq!(found.paths, ["sub dir/a b.txt", "sub dir/src/a.rs", "/abs/b.rs", "sub dir/old"].map(PathBuf::from));
        assert!(tool("Bash", json!({ "command": format!("cat <<EOF\n{patch}EOF") })).unwrap().paths.is_empty());
    }

    #[test]
    fn reading_is_not_editing() {
        assert!(tool("Read", json!({ "file_path": "a" })).unwrap().paths.is_empty());
        assert_eq!(tool("NotebookEdit", json!({ "notebook_path": "a" })).unwrap().paths, [PathBuf::from("a")]);
    }

    #[test]
    fn only_a_broken_tool_call_may_be_denied() {
        assert!(tool("Write", json!({ "file_path": 7 })).unwrap_err().is_tool);
        let is_tool = |text: &str| Payload::parse(Hooks::Claude, text.as_bytes()).unwrap_err().is_tool;
        assert!(is_tool(r#"{"hook_event_name":"PreToolUse","tool_na"#));
        assert!(!["", "[]", "null", "{}", r#"{"hook_event_name":"Stop","x":"tool_name""#].into_iter().any(is_tool));
    }
}
