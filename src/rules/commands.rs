//! The `denied` rule: tools and shell commands that a role may not use.

use super::judge::{Finding, Judge};
use super::shell;
use crate::model::ids::HELPERS;
use crate::model::rule::Rule;
use crate::model::settings::RoleSettings;
use crate::text;

fn is_helper(words: &[String]) -> bool {
    HELPERS.contains(&words[0].trim_end_matches(".sh"))
}

/// Codex may edit through its shell. The paths of such a patch are judged like those of any other edit.
fn is_edit(words: &[String]) -> bool {
    ["apply_patch", "applypatch"].contains(&words[0].as_str())
}

/// Whether the command begins with the words of an entry of the settings.
fn starts_with(command: &[String], entry: &str) -> bool {
    let words = shell::commands(entry).pop().unwrap_or_default();
    !words.is_empty() && command.starts_with(&words)
}

impl Judge<'_> {
    /// `line` is what a shell tool would run. Even a role that is denied its shell must be able to call the helpers.
    pub(crate) fn tool(&self, tool: &str, line: Option<&str>) -> Option<Finding> {
        let commands = line.map(shell::commands).unwrap_or_default();
        let calls_helpers = !commands.is_empty() && commands.iter().all(|words| is_helper(words));
        if calls_helpers {
            return None;
        }
        let (role, own) = self.own_settings()?;
        own.deny_tools.iter().any(|denied| denied.eq_ignore_ascii_case(tool)).then(|| {
            Finding::new(Rule::Denied, format!("{role} may not use the tool {tool}."))
                .remedy("Do without it. Work goes to another role with swarm_handoff.sh.")
        })
    }

    /// Looks at every command of the line, however they are joined or nested.
    pub(crate) fn shell_line(&self, line: &str) -> Vec<Finding> {
        let is_limited = |own: &RoleSettings| !own.deny_commands.is_empty() || own.allow_commands.is_some();
        let Some((role, own)) = self.own_settings().filter(|(_, own)| is_limited(own)) else { return Vec::new() };
        let mut commands = shell::commands(line);
        commands.retain(|words| !is_helper(words));
        let denied =
            own.deny_commands.iter().filter(|denied| commands.iter().any(|command| starts_with(command, denied)));
        let mut findings: Vec<_> = denied
            .map(|denied| {
                Finding::new(Rule::Denied, format!("{role} may not run `{denied}`.")).remedy(
                    "Run the line again without that command. Commits reach the others through swarm_handoff.sh.",
                )
            })
            .collect();
        if let Some(allowed) = &own.allow_commands {
            let is_allowed = |command: &&Vec<String>| {
                shell::only_frames_others(command)
                    || is_edit(command)
                    || allowed.iter().any(|entry| starts_with(command, entry))
            };
            if let Some(other) = commands.iter().find(|command| !is_allowed(command)) {
                let list = own.describe_commands().unwrap_or_default();
                let cause = format!("{role} may not run `{}`. It may run only: {list}.", text::excerpt(&other[0], 60));
                findings.push(Finding::new(Rule::Denied, cause).remedy(
                    "Write files with your edit tool. Leave other commands to a role that may run them, and say what is needed with --brief FILE.",
                ));
            }
        }
        findings
    }
}
