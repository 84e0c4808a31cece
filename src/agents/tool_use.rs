//! What a tool call would change or run, from each client's names for its tools and their arguments.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::lookup::Lookup;
use crate::model::profile::Hooks;
use crate::text;

/// OpenCode needs no space after the colon.
const PATCH_PATHS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// A tool call that is about to be made.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ToolUse {
    pub(crate) name: String,
    /// How the client finds the file that a path stands for.
    pub(crate) lookup: Lookup,
    /// The files that it would change, relative to the payload's `cwd` unless absolute.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) command: Option<String>,
}

/// What a tool does, as far as the gate can judge it.
#[derive(Clone, Copy)]
enum Kind {
    /// It changes the file that one of these arguments names.
    Edit(&'static [&'static str]),
    Patch,
    Shell,
    Other,
}

fn kind(client: Hooks, name: &str, input: &Value) -> Kind {
    match (client, name) {
        (_, "apply_patch") => Kind::Patch,
        // One of the tools that Copilot CLI calls Edit can also show a file.
        (Hooks::Copilot, "Edit") if input["command"] == "view" => Kind::Other,
        (Hooks::Copilot, "Edit" | "Write") => Kind::Edit(&["path"]),
        (Hooks::Grok, "search_replace" | "hashline_edit" | "write" | "edit") => Kind::Edit(&["file_path", "filePath"]),
        (Hooks::Grok, "run_terminal_command" | "run_terminal_cmd" | "bash" | "monitor") => Kind::Shell,
        (Hooks::Opencode, "edit" | "write") => Kind::Edit(&["filePath"]),
        (Hooks::Opencode, "bash") => Kind::Shell,
        (_, "Edit" | "Write" | "MultiEdit" | "NotebookEdit" | "write_file" | "replace" | "edit") => {
            Kind::Edit(&["file_path", "notebook_path"])
        }
        (_, "Bash" | "PowerShell" | "Monitor" | "shell" | "exec_command" | "run_shell_command") => Kind::Shell,
        _ => Kind::Other,
    }
}

impl ToolUse {
    /// Fails with the reason if the call lacks what the gate must judge.
    pub(super) fn read(client: Hooks, name: &str, input: &Value) -> Result<Self, String> {
        let field = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str()).filter(|text| !text.is_empty());
        let lacks = |key: &str| format!("the tool {} has no tool_input.{key}", text::excerpt(name, 40));
        // Copilot CLI shows its patch tool to a hook as Edit.
        let is_patch = input.is_string() || field(&["input", "patch"]).is_some();
        let name = if client == Hooks::Copilot && name == "Edit" && is_patch { "apply_patch" } else { name };
        let lookup = match (client, name) {
            (Hooks::Gemini, "replace") if input["old_string"] != "" => Lookup::Search,
            (Hooks::Gemini, _) => Lookup::WithoutAt,
            (Hooks::Grok, _) => Lookup::Tidied,
            _ => Lookup::Literal,
        };
        let mut tool = Self { name: name.to_owned(), lookup, ..Self::default() };
        match kind(client, name, input) {
            Kind::Edit(keys) => tool.paths.push(field(keys).ok_or_else(|| lacks(keys[0]))?.into()),
            Kind::Patch => {
                let keys: &[_] = match client {
                    Hooks::Opencode => &["patchText"],
                    Hooks::Grok => &["patch"],
                    Hooks::Copilot => &["input", "patch"],
                    _ => &["command", "input", "patch"],
                };
                tool.paths = patch_paths(field(keys).or(input.as_str()).ok_or_else(|| lacks(keys[0]))?, Path::new(""));
            }
            Kind::Shell => {
                let words =
                    input["command"].as_array().map(|words| text::quote_all(words.iter().filter_map(Value::as_str)));
                let line = words.or(field(&["command", "cmd"]).map(String::from));
                // Monitor can also watch a socket, with no command.
                let Some(line) = line else { return if name == "Monitor" { Ok(tool) } else { Err(lacks("command")) } };
                if let Some((before, _)) = line.split_once("*** Begin Patch")
                    && (before.contains("apply_patch") || before.contains("applypatch"))
                {
                    let folder = Path::new(field(&["workdir", "dir_path"]).unwrap_or_default()).join(entered(before));
                    tool.paths = patch_paths(&line, &folder);
                }
                tool.command = Some(line);
            }
            Kind::Other => {}
        }
        Ok(tool)
    }
}

/// The folder in Codex's form `cd FOLDER && apply_patch <<EOF`.
fn entered(line: &str) -> String {
    match line.split_once("&&").and_then(|(first, _)| shlex::split(first)).as_deref() {
        Some([cd, folder]) if cd == "cd" => folder.clone(),
        _ => String::new(),
    }
}

/// The files that a patch in Codex's format would change.
fn patch_paths(patch: &str, folder: &Path) -> Vec<PathBuf> {
    // Codex trims a header's row. Within an update, a leading space marks a line of the file instead.
    let mut paths = Vec::new();
    let mut in_update = false;
    for row in patch.lines() {
        let row = if in_update { row } else { row.trim_start() };
        if let Some((header, path)) = PATCH_PATHS.iter().find_map(|header| Some((*header, row.strip_prefix(header)?))) {
            in_update = header.contains("Update") || header.contains("Move");
            paths.push(folder.join(path.trim()));
        }
    }
    paths
}
