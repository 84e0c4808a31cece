//! A verdict in words: the cause, the paths, and every way out.

use std::collections::BTreeMap;

use super::judge::{Gate, Judge, Ruling, Verdict};
use crate::model::globs;
use crate::model::rule::{Level, Rule, Severity};
use crate::text;

/// Every message that we propose is in the form of Conventional Commits, which the usual linters ask for.
pub(super) const COMMIT_THE_REST: &str = "commit -m 'chore: commit the remaining changes'";

const MAX_PATHS: usize = 20;
/// Completes a git command with the paths that it is for.
type CommandOn<'a> = &'a dyn Fn(&str, &[&str]) -> String;

impl Judge<'_> {
    pub(super) fn git(&self) -> String {
        text::git_in(&self.worktree)
    }

    /// What to print, if anything.
    pub(crate) fn report(&self, verdict: &Verdict, command_on: CommandOn) -> Option<String> {
        let token = match verdict.ruling {
            Ruling::Blocked => "BLOCKED",
            Ruling::Warned => "WARNING",
            _ => return None,
        };
        let mut lines = vec![format!("{token} {}: {}", verdict.rule, text::hang(verdict.cause()))];
        let paths = verdict.paths();
        lines.extend(paths.iter().take(MAX_PATHS).map(|path| format!("  - {}", text::one_line(path))));
        if paths.len() > MAX_PATHS {
            lines.push(format!("  - and {} more", paths.len() - MAX_PATHS));
        }
        if verdict.blocks() {
            let remedies = self
                .mend(verdict, command_on)
                .into_iter()
                .chain(verdict.findings[0].remedies.clone())
                .chain(self.leave(verdict));
            for (index, remedy) in remedies.enumerate() {
                lines.push(format!("{} {}", if index == 0 { "Next:" } else { "Or:" }, remedy.replace('\n', "\n    ")));
            }
        }
        Some(lines.join("\n"))
    }

    fn mend(&self, verdict: &Verdict, command_on: CommandOn) -> Option<String> {
        let mut commands: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for finding in &verdict.findings {
            commands.entry(finding.mend.as_deref()?).or_default().push(finding.path.as_deref()?);
        }
        let git = self.git();
        let mut remedy = match verdict.rule {
            Rule::Uncommitted => "Commit them.".to_owned(),
            Rule::RuntimeState => "Untrack these files; they stay on disk.".to_owned(),
            _ => "Put these paths back (`swarmctl checkpoint create` first keeps a copy of your version).".to_owned(),
        };
        remedy += if self.gate == Gate::Commit { " Then commit again." } else { " Then run the helper again." };
        remedy.extend(commands.iter().map(|(command, paths)| format!("\n{git} {}", command_on(command, paths))));
        if self.gate != Gate::Commit && verdict.rule != Rule::Uncommitted {
            remedy += &format!("\n{git} commit -m 'revert: undo changes that break the {} rule'", verdict.rule);
        }
        if verdict.findings[0].is_new_file {
            remedy += &format!("\n{git} {COMMIT_THE_REST}");
        }
        Some(remedy)
    }

    /// Force and the operator's allowance, where they would work.
    fn leave(&self, verdict: &Verdict) -> Vec<String> {
        let Some((role, _)) = self.own_settings() else { return Vec::new() };
        if verdict.rule.always_blocks() || self.settings.level != Level::Standard {
            return Vec::new();
        }
        let force = match self.gate {
            _ if self.severity(&verdict.findings[0]) != Severity::Soft => None,
            Gate::Edit => None,
            Gate::Commit => {
                Some("If you mean it, commit again with the reason: SWARMFORGE_FORCE=\"why\" git commit ...")
            }
            Gate::Send | Gate::Done => Some("If you mean it, run the same command again with --force \"why\"."),
        };
        let mut words = vec![format!("swarmctl allow {role} {}", verdict.rule)];
        words.extend(self.tasks.first().map(|task| format!("--task {}", text::quote(task.name.as_str()))));
        let paths = verdict.paths();
        let extent = if paths.len() > MAX_PATHS {
            " That lifts the rule for every path."
        } else {
            words.extend(paths.iter().map(|path| format!("--path {}", text::quote(&globs::only(path)))));
            ""
        };
        let ask = format!(
            "Ask the operator (pack_dashboard_request.sh clarify FILE), who can run `{} --reason \"why\"`.{extent}",
            words.join(" ")
        );
        force.map(String::from).into_iter().chain([ask]).collect()
    }
}
