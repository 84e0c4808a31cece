//! The rules: facts in, verdicts out. One engine serves the edit, commit, send and done gates.

pub(crate) mod commands;
pub(crate) mod handoff;
pub(crate) mod paths;
mod report;
mod shell;
#[cfg(test)]
mod tests;

use crate::format::roster::Roster;
use crate::format::settings::{Flow, RoleSettings, Settings};
use crate::model::ids::{RoleName, Task};
use crate::model::rule::{Allowance, Level, Rule, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    Edit,
    Commit,
    Send,
    Done,
}

impl Gate {
    pub(crate) fn name(self) -> &'static str {
        ["edit", "commit", "send", "done"][self as usize]
    }
}

/// A rule that fired, before severity, level, force and allowances have had their say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) cause: String,
    pub(crate) path: Option<String>,
    /// The git command, without its paths, that puts `path` right.
    pub(crate) mend: Option<String>,
    /// The ways out that are particular to this rule.
    pub(crate) remedies: Vec<String>,
    /// A requirement has a severity of its own.
    pub(crate) severity: Option<Severity>,
    /// The reason in the `Override:` trailer of the commits behind it.
    pub(crate) forced: Option<String>,
}

impl Finding {
    fn new(rule: Rule, cause: impl Into<String>) -> Self {
        Self { rule, cause: cause.into(), path: None, mend: None, remedies: Vec::new(), severity: None, forced: None }
    }

    fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedies.push(remedy.into());
        self
    }

    fn at(self, path: &str) -> Self {
        Self { path: Some(path.to_owned()), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Blocked,
    Warned,
    Logged,
    Forced(String),
    Allowed(String),
}

/// One rule's outcome for all the paths that share a cause.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub(crate) rule: Rule,
    pub(crate) ruling: Ruling,
    /// Never empty.
    findings: Vec<Finding>,
}

impl Verdict {
    pub(crate) fn blocks(&self) -> bool {
        self.ruling == Ruling::Blocked
    }

    pub(crate) fn cause(&self) -> &str {
        &self.findings[0].cause
    }

    pub(crate) fn paths(&self) -> Vec<&str> {
        self.findings.iter().filter_map(|finding| finding.path.as_deref()).collect()
    }
}

/// Who is judged, where, and with what leave.
#[derive(Clone)]
pub(crate) struct Judge<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) roster: &'a Roster,
    pub(crate) gate: Gate,
    /// `None` is the operator.
    pub(crate) role: Option<&'a RoleName>,
    /// The worktree, as printed commands name it.
    pub(crate) worktree: String,
    pub(crate) tasks: Vec<Task>,
    pub(crate) force: Option<&'a str>,
    pub(crate) allowances: &'a [Allowance],
}

impl Judge<'_> {
    fn own_settings(&self) -> Option<(&RoleName, &RoleSettings)> {
        self.role.map(|role| (role, self.settings.role(role)))
    }

    fn severity(&self, finding: &Finding) -> Severity {
        let default = match finding.rule {
            Rule::Chain if self.settings.flow == Flow::Pipeline => Severity::Soft,
            Rule::ForwardRequired | Rule::Uncommitted | Rule::Note | Rule::Traceable => Severity::Soft,
            _ => Severity::Hard,
        };
        finding.severity.or(self.settings.severity(finding.rule)).unwrap_or(default)
    }

    fn allowance(&self, finding: &Finding) -> Option<&Allowance> {
        self.allowances.iter().find(|allowance| {
            Some(&allowance.role) == self.role
                && allowance.rule == finding.rule
                && allowance.task.as_ref().is_none_or(|task| self.tasks.iter().any(|current| current.is(task)))
                && (allowance.paths.is_empty()
                    || finding.path.as_ref().is_some_and(|path| allowance.paths.matches(path)))
        })
    }

    /// `None` if the rule is off.
    fn ruling(&self, finding: &Finding) -> Option<Ruling> {
        if finding.rule.always_blocks() {
            return Some(Ruling::Blocked);
        }
        let forced = self.force.map(str::trim).filter(|reason| !reason.is_empty()).or(finding.forced.as_deref());
        Some(match (self.settings.level, self.severity(finding), self.allowance(finding), forced) {
            (_, Severity::Off, ..) => return None,
            (Level::Minimal, ..) => Ruling::Logged,
            (_, Severity::Warn, ..) => Ruling::Warned,
            (Level::Standard, _, Some(allowance), _) => Ruling::Allowed(allowance.reason.clone()),
            (Level::Standard, Severity::Soft, _, Some(reason)) => Ruling::Forced(reason.to_owned()),
            _ => Ruling::Blocked,
        })
    }

    pub(crate) fn decide(&self, findings: Vec<Finding>) -> Vec<Verdict> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for finding in findings {
            let Some(ruling) = self.ruling(&finding) else { continue };
            match verdicts
                .iter_mut()
                .find(|v| v.rule == finding.rule && v.ruling == ruling && v.cause() == finding.cause)
            {
                Some(verdict) => verdict.findings.push(finding),
                None => verdicts.push(Verdict { rule: finding.rule, ruling, findings: vec![finding] }),
            }
        }
        verdicts.sort_by_key(|verdict| verdict.rule);
        verdicts
    }
}
