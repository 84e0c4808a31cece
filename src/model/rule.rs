//! The names of the rules, severities and levels, as settings and output spell them.

use serde::{Deserialize, Serialize};

use super::globs::Globs;
use super::ids::{RoleName, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
}

impl Rule {
    pub(crate) const ALL: [(Rule, &'static str); 18] = [
        (Self::RuntimeState, "runtime-state"),
        (Self::ConflictMarkers, "conflict-markers"),
        (Self::Unmerged, "unmerged"),
        (Self::Settings, "settings"),
        (Self::Writes, "writes"),
        (Self::Owned, "owned"),
        (Self::ForeignWorktree, "foreign-worktree"),
        (Self::Denied, "denied"),
        (Self::Delegated, "delegated"),
        (Self::Chain, "chain"),
        (Self::Depth, "depth"),
        (Self::Loop, "loop"),
        (Self::ForwardRequired, "forward-required"),
        (Self::Uncommitted, "uncommitted"),
        (Self::Note, "note"),
        (Self::Traceable, "traceable"),
        (Self::Check, "check"),
        (Self::Require, "require"),
    ];

    pub(crate) fn parse(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|(rule, _)| *rule)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// No setting, level, force or allowance lifts these.
    pub(crate) fn always_blocks(self) -> bool {
        matches!(self, Self::RuntimeState | Self::ConflictMarkers | Self::Unmerged | Self::Settings)
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
    pub(crate) task: Option<Task>,
    /// Empty is every path.
    pub(crate) paths: Globs,
    pub(crate) reason: String,
}

impl std::fmt::Display for Allowance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} for {}", self.rule, self.role)?;
        if !self.paths.is_empty() {
            write!(f, " in {}", self.paths)?;
        }
        self.task.iter().try_for_each(|task| write!(f, " during {}", task.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_step_with_the_enum() {
        for (rule, name) in Rule::ALL {
            assert_eq!((rule.name(), serde_json::json!(rule)), (name, name.into()));
        }
    }
}
