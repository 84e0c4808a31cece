//! An `[agent.NAME]` table: how an agent client starts and what its screen looks like.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What stands for the role's model in a profile.
const MODEL: &str = "{model}";

/// A key that is left out keeps the value of the profile that the table starts from.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub(crate) extends: Option<BuiltIn>,
    pub(crate) command: Option<Vec<String>>,
    pub(crate) env: Option<BTreeMap<String, String>>,
    pub(crate) advice: Option<String>,
    pub(crate) hooks: Option<Hooks>,
    pub(crate) grants: Option<Vec<String>>,
    /// The arguments that choose a model.
    pub(crate) model: Option<Vec<String>>,
    pub(crate) permissions: Option<PermissionArgs>,
    pub(crate) prompt: Option<String>,
    pub(crate) placeholder: Option<String>,
    /// It fills the pane, and tells its state in the last rows.
    pub(crate) fullscreen: Option<bool>,
    pub(crate) busy: Option<String>,
    pub(crate) dialog: Option<String>,
    pub(crate) limited: Option<String>,
    pub(crate) enter: Option<Enter>,
    /// By the name that `deny_tools` has for them.
    #[serde(default)]
    pub(crate) tools: BTreeMap<String, Tools>,
}

/// A client's tools of one kind.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tools {
    /// Its own names for that very tool. `deny_tools` may use them too.
    pub(crate) same: Vec<String>,
    /// Other tools that can do as much.
    pub(crate) also: Vec<String>,
}

impl Profile {
    /// The first key whose value cannot be used, with the reason.
    pub(crate) fn fault(&self) -> Option<(&'static str, String)> {
        if self.command.as_ref().is_some_and(|words| words.first().is_none_or(String::is_empty)) {
            return Some(("command", "it names no program".into()));
        }
        if self.prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
            return Some(("prompt", "it is blank, so any row would pass for the input row".into()));
        }
        let patterns = [
            ("placeholder", &self.placeholder),
            ("busy", &self.busy),
            ("dialog", &self.dialog),
            ("limited", &self.limited),
        ];
        patterns.into_iter().find_map(|(key, pattern)| {
            // Every helper reads the settings, and plain words need no compiling to be known good.
            let pattern =
                pattern.as_ref().filter(|text| !text.chars().all(|c| c.is_alphanumeric() || " |".contains(c)))?;
            Some((key, regex::Regex::new(pattern).err()?.to_string()))
        })
    }

    /// The words that pass a role's model. There are none if the command or a variable passes it, or if the user has
    /// `given` that flag among their own words.
    pub(crate) fn model_words(&self, given: &[String]) -> Vec<String> {
        let (words, flags) = match &self.model {
            Some(words) => (words.clone(), Vec::from_iter(words.first().cloned())),
            None => (vec!["--model".into(), MODEL.into()], vec!["--model".into(), "-m".into()]),
        };
        let values = self.env.iter().flat_map(BTreeMap::values);
        let is_passed = self.command.iter().flatten().chain(values).any(|word| word.contains(MODEL));
        if is_passed || has_any(given, &flags) { Vec::new() } else { words }
    }

    /// This profile, with its gaps filled from `base`.
    pub(crate) fn over(self, base: Self) -> Self {
        Self {
            extends: self.extends,
            command: self.command.or(base.command),
            env: Some(base.env.into_iter().chain(self.env).flatten().collect()),
            advice: self.advice.or(base.advice),
            hooks: self.hooks.or(base.hooks),
            grants: self.grants.or(base.grants),
            model: self.model.or(base.model),
            permissions: self.permissions.or(base.permissions),
            prompt: self.prompt.or(base.prompt),
            placeholder: self.placeholder.or(base.placeholder),
            fullscreen: self.fullscreen.or(base.fullscreen),
            busy: self.busy.or(base.busy),
            dialog: self.dialog.or(base.dialog),
            limited: self.limited.or(base.limited),
            enter: self.enter.or(base.enter),
            tools: base.tools.into_iter().chain(self.tools).collect(),
        }
    }
}

/// A client that has a built-in profile.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum BuiltIn {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Grok,
    Opencode,
}

impl BuiltIn {
    /// Whether a table of this name starts from this profile without `extends`. The other clients were built in after
    /// users had written whole tables for them, and those tables keep their meaning.
    pub(crate) fn underlies_its_table(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::Gemini)
    }
}

/// Whose hook protocol a client speaks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, PartialEq, Eq, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Hooks {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Grok,
    Opencode,
    #[default]
    #[strum(disabled)]
    None,
}

/// The key that submits a prompt. Both are a carriage return. There is no free choice,
/// so that no profile can send Escape or Ctrl-C.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub(crate) enum Enter {
    #[default]
    #[serde(rename = "Enter")]
    Key,
    #[serde(rename = "C-m")]
    ControlM,
}

/// How much an agent may do without asking.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Permissions {
    Ask,
    /// Edits, git and the helpers need no prompt.
    #[default]
    Edits,
    Unattended,
}

/// The client's arguments for each value of a role's `permissions`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PermissionArgs {
    ask: Vec<String>,
    edits: Vec<String>,
    unattended: Vec<String>,
    /// Flags with which the user chooses everything for themselves. Clients refuse two choices at once.
    unless: Vec<String>,
    /// For a flag of ours, the user's flags that take its place and leave the others.
    counterparts: BTreeMap<String, Vec<String>>,
    /// The value with which the client can write nothing, and refuses a grant.
    read_only: Option<String>,
}

/// Whether a word is this flag, with or without its value attached.
fn is_flag(word: &str, flag: &str) -> bool {
    word.split('=').next() == Some(flag) || (flag.len() == 2 && word.starts_with(flag))
}

fn has_any(words: &[String], flags: &[String]) -> bool {
    words.iter().any(|word| flags.iter().any(|flag| is_flag(word, flag)))
}

impl PermissionArgs {
    /// Our words for this level, without those for which the user has `given` their own.
    pub(crate) fn beside(&self, level: Permissions, given: &[String]) -> Vec<String> {
        let ours = match level {
            _ if has_any(given, &self.unless) => return Vec::new(),
            Permissions::Ask => &self.ask,
            Permissions::Edits => &self.edits,
            Permissions::Unattended => &self.unattended,
        };
        let is_kept = |flag: &&[String]| self.counterparts.get(&flag[0]).is_none_or(|theirs| !has_any(given, theirs));
        ours.chunk_by(|_, next| !next.starts_with('-')).filter(is_kept).flatten().cloned().collect()
    }

    /// Whether the user has chosen any permission for themselves.
    pub(crate) fn is_displaced_by(&self, given: &[String]) -> bool {
        self.counterparts.values().chain([&self.unless]).any(|flags| has_any(given, flags))
    }

    /// Whether a client that is started with these words can write nothing.
    pub(crate) fn forbid_writing(&self, words: &[String]) -> bool {
        let is_choice = |word: &String, value: &String| {
            let start = word.trim_end_matches(['"', '\'']).strip_suffix(value.as_str());
            start.is_some_and(|start| !start.contains([' ', '/']))
        };
        self.read_only.as_ref().is_some_and(|value| words.iter().any(|word| is_choice(word, value)))
    }
}
