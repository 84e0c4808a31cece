//! Findings in, verdicts out: how severity, level, force and allowances decide what a rule that fired comes to.

use crate::model::flow::Chain;
use crate::model::globs::Globs;
use crate::model::ids::{RoleName, TaskRef};
use crate::model::rule::{Allowance, Level, Rule, Severity};
use crate::model::settings::{RoleSettings, Settings};
use crate::model::team::Actor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Gate {
    Edit,
    Commit,
    Send,
    Done,
}

/// A rule that fired, before severity, level, force and allowances have had their say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) cause: String,
    pub(crate) path: Option<String>,
    /// The git command, without its paths, that puts `path` right.
    pub(crate) mend: Option<String>,
    /// Git does not track `path`, so `mend` only stages it.
    pub(crate) is_new_file: bool,
    /// The ways out that are particular to this rule.
    pub(crate) remedies: Vec<String>,
    /// A requirement has a severity of its own.
    pub(crate) severity: Option<Severity>,
    /// The reason in the `Override:` trailer of the commits behind it.
    pub(crate) forced: Option<String>,
}

impl Finding {
    pub(super) fn new(rule: Rule, cause: impl Into<String>) -> Self {
        Self {
            rule,
            cause: cause.into(),
            path: None,
            mend: None,
            is_new_file: false,
            remedies: Vec::new(),
            severity: None,
            forced: None,
        }
    }

    pub(super) fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedies.push(remedy.into());
        self
    }

    pub(super) fn at(self, path: &str) -> Self {
        Self { path: Some(path.to_owned()), ..self }
    }
}

/// What a rule that fired comes to. A force or an allowance has its reason.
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
    pub(super) findings: Vec<Finding>,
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
    pub(crate) chain: Chain<'a>,
    pub(crate) gate: Gate,
    pub(crate) actor: Actor<'a>,
    /// The worktree, as printed commands name it.
    pub(crate) worktree: String,
    pub(crate) tasks: Vec<TaskRef>,
    /// For each claimed task, the scopes of all the delegations that enclose it. Empty while `scope` is off.
    pub(crate) scopes: Vec<Vec<&'a Globs>>,
    pub(crate) force: Option<&'a str>,
    /// Whether a send names its recipients in a draft, and not with a flag.
    pub(crate) has_draft: bool,
    pub(crate) allowances: &'a [Allowance],
}

impl Judge<'_> {
    /// The role that is judged, with its settings. The operator has neither.
    pub(super) fn own_settings(&self) -> Option<(&RoleName, &RoleSettings)> {
        let Actor::Worker(worker) = self.actor else { return None };
        Some((&worker.role.name, self.settings.role(&worker.role.name)))
    }

    pub(super) fn severity(&self, finding: &Finding) -> Severity {
        let default = match finding.rule {
            Rule::Chain => self.chain.flow.chain_severity(),
            rule => rule.default_severity(),
        };
        finding.severity.or(self.settings.severity(finding.rule)).unwrap_or(default)
    }

    pub(super) fn allowance(&self, finding: &Finding) -> Option<&Allowance> {
        let (role, _) = self.own_settings()?;
        self.allowances.iter().find(|allowance| {
            allowance.role == *role
                && allowance.rule == finding.rule
                && allowance.task.as_ref().is_none_or(|task| self.tasks.contains(task))
                && (allowance.paths.is_empty()
                    || finding.path.as_ref().is_some_and(|path| allowance.paths.matches(path)))
        })
    }

    /// `None` if the rule is off.
    pub(super) fn ruling(&self, finding: &Finding) -> Option<Ruling> {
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
