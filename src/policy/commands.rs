//! The `denied` rule: tools and shell commands that a role may not use.

use super::{Finding, Judge, shell};
use crate::protocol::names::HELPERS;
use crate::protocol::rule::Rule;

impl Judge<'_> {
    pub(crate) fn tool(&self, tool: &str) -> Option<Finding> {
        let (role, own) = self.own_settings()?;
        own.deny_tools.iter().any(|denied| denied.eq_ignore_ascii_case(tool)).then(|| {
            Finding::new(Rule::Denied, format!("{role} may not use the tool {tool}."))
                .remedy("Do without it. Work goes to another role with swarm_handoff.sh.")
        })
    }

    /// Looks at every command of the line, however they are joined or nested.
    pub(crate) fn shell_line(&self, line: &str) -> Vec<Finding> {
        let Some((role, own)) = self.own_settings().filter(|(_, own)| !own.deny_commands.is_empty()) else {
            return Vec::new();
        };
        let mut commands = shell::commands(line);
        commands.retain(|words| !HELPERS.contains(&words[0].trim_end_matches(".sh")));
        let is_used = |denied: &&String| {
            let words = shell::commands(denied).pop().unwrap_or_default();
            !words.is_empty() && commands.iter().any(|command| command.starts_with(&words))
        };
        let finding = |denied| {
            Finding::new(Rule::Denied, format!("{role} may not run `{denied}`."))
                .remedy("Run the line again without that command. Commits reach the others through swarm_handoff.sh.")
        };
        own.deny_commands.iter().filter(is_used).map(finding).collect()
    }
}
