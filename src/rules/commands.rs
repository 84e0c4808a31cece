//! The `denied` rule: tools and shell commands that a role may not use.

use super::judge::{Finding, Judge};
use super::shell;
use crate::model::ids::HELPERS;
use crate::model::rule::Rule;

fn is_helper(words: &[String]) -> bool {
    HELPERS.contains(&words[0].trim_end_matches(".sh"))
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
        let Some((role, own)) = self.own_settings().filter(|(_, own)| !own.deny_commands.is_empty()) else {
            return Vec::new();
        };
        let mut commands = shell::commands(line);
        commands.retain(|words| !is_helper(words));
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
