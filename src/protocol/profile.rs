//! An `[agent.NAME]` table: how an agent client starts and what its screen looks like.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub(crate) command: Option<Vec<String>>,
    pub(crate) prompt: Option<String>,
    pub(crate) busy: Option<String>,
    pub(crate) dialog: Option<String>,
    pub(crate) limited: Option<String>,
}

impl Profile {
    /// The first key whose value cannot be used, with the reason.
    pub(crate) fn fault(&self) -> Option<(&'static str, String)> {
        if self.command.as_ref().is_some_and(Vec::is_empty) {
            return Some(("command", "it names no program".into()));
        }
        [("busy", &self.busy), ("dialog", &self.dialog), ("limited", &self.limited)]
            .into_iter()
            .find_map(|(key, pattern)| Some((key, regex::Regex::new(pattern.as_ref()?).err()?.to_string())))
    }
}

/// How much an agent may do without asking.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Permissions {
    Ask,
    /// Edits, git and the helpers need no prompt.
    #[default]
    Edits,
    Unattended,
}
