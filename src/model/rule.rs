//! The names of the rules, severities and levels, as settings and output spell them.

use serde::{Deserialize, Serialize};

use super::globs::Globs;
use super::ids::{RoleName, TaskRef, UnknownFields};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(crate) enum Rule {
    RuntimeState,
    ConflictMarkers,
    Unmerged,
    Settings,
    Writes,
    Owned,
    ForeignWorktree,
    Denied,
    Delegated,
    Chain,
    Depth,
    Loop,
    ForwardRequired,
    Uncommitted,
    Note,
    Traceable,
    Check,
    Require,
    Scope,
    Evidence,
}

impl Rule {
    /// No setting, level, force or allowance lifts these.
    pub(crate) fn always_blocks(self) -> bool {
        matches!(self, Self::RuntimeState | Self::ConflictMarkers | Self::Unmerged | Self::Settings)
    }

    /// Its severity unless the settings give one. The flow has the last word on that of `chain`.
    pub(crate) fn default_severity(self) -> Severity {
        match self {
            Self::Chain | Self::ForwardRequired | Self::Uncommitted | Self::Note | Self::Traceable => Severity::Soft,
            Self::Scope | Self::Evidence => Severity::Off,
            _ => Severity::Hard,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Hard,
    Soft,
    Warn,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Level {
    Strict,
    #[default]
    Standard,
    Minimal,
}

/// The operator's leave to break a rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Allowance {
    pub(crate) role: RoleName,
    pub(crate) rule: Rule,
    pub(crate) task: Option<TaskRef>,
    /// Empty is every path.
    pub(crate) paths: Globs,
    pub(crate) reason: String,
    #[serde(flatten)]
    pub(crate) unknown: UnknownFields,
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} for {}", self.rule, self.role)?;
        if !self.paths.is_empty() {
            write!(f, " in {}", self.paths)?;
        }
        if let Some(task) = &self.task {
            write!(f, " during {}", task.name)?;
        }
        Ok(())
    }
}
