//! A verdict in words: the cause, the paths, and every way out.

use std::collections::BTreeMap;

use super::judge::{Gate, Judge, Ruling, Verdict};
use crate::model::rule::{Level, Rule, Severity};
use crate::text;

const MAX_PATHS: usize = 20;
/// More would outgrow a command line. Running the gate again lists the rest.
const MAX_MENDED: usize = 500;

impl Judge<'_> {
    fn git(&self) -> String {
        format!("git -C {}", text::quote(&self.worktree))
    }

    /// What to print, if anything.
    pub(crate) fn report(&self, verdict: &Verdict) -> Option<String> {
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
            let remedies =
                self.mend(verdict).into_iter().chain(verdict.findings[0].remedies.clone()).chain(self.leave(verdict));
            for (index, remedy) in remedies.enumerate() {
                lines.push(format!("{} {}", if index == 0 { "Next:" } else { "Or:" }, remedy.replace('\n', "\n    ")));
            }
        }
        Some(lines.join("\n"))
    }

    fn mend(&self, verdict: &Verdict) -> Option<String> {
        let mut commands: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for finding in verdict.findings.iter().take(MAX_MENDED) {
            commands.entry(finding.mend.as_deref()?).or_default().push(text::pathspec(finding.path.as_deref()?));
        }
        let git = self.git();
        let mut remedy = match verdict.rule {
            Rule::Uncommitted => "Commit them.".to_owned(),
            Rule::RuntimeState => "Untrack these files; they stay on disk.".to_owned(),
            _ => "Put these paths back (`swarmctl checkpoint create` first keeps a copy of your version).".to_owned(),
        };
        remedy += if self.gate == Gate::Commit { " Then commit again." } else { " Then run the helper again." };
        remedy.extend(commands.iter().map(|(command, paths)| format!("\n{git} {command} -- {}", paths.join(" "))));
        if self.gate != Gate::Commit && verdict.rule != Rule::Uncommitted {
            remedy += &format!("\n{git} commit -m 'Undo changes that break the {} rule'", verdict.rule);
        }
        if verdict.findings[0].is_new_file {
            remedy += &format!("\n{git} commit -m 'Say what changed'");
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
        let path = match verdict.paths()[..] {
            [path] if !path.starts_with('/') && text::pathspec(path) == text::quote(path) => {
                format!(" --path {}", text::quote(&format!("/{path}")))
            }
            _ => String::new(),
        };
        let ask = format!(
            "Ask the operator (pack_dashboard_request.sh clarify FILE), who can run `swarmctl allow {role} {}{path} --reason \"why\"`.",
            verdict.rule
        );
        force.map(String::from).into_iter().chain([ask]).collect()
    }
}
