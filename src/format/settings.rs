//! The settings file, checked against the roster.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use super::fault::Fault;
use super::roster::{Propagation, Receive, Roster};
use crate::error::Result;
use crate::model::globs::Globs;
use crate::model::ids::RoleName;
use crate::model::profile::{Permissions, Profile};
use crate::model::rule::{Level, Rule, Severity};
use crate::{text, time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Flow {
    #[default]
    Pipeline,
    Hierarchy,
}

/// Role names keep their place in the file, so that an unknown one is reported with its line.
type Names = Vec<Spanned<String>>;

fn lists(names: &Names, role: &RoleName) -> bool {
    names.iter().any(|name| text::same_name(name.get_ref(), role.as_str()))
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) level: Level,
    pub(crate) flow: Flow,
    approve: Option<Names>,
    pub(crate) self_audit: bool,
    max_depth: Option<std::num::NonZeroUsize>,
    pub(crate) lineage: Vec<String>,
    pub(crate) notify: Option<String>,
    pub(crate) worktree: WorktreeSetup,
    role: BTreeMap<Spanned<String>, RoleSettings>,
    #[serde(rename = "check")]
    pub(crate) checks: Vec<Check>,
    require: Vec<Spanned<Require>>,
    rules: BTreeMap<Spanned<Rule>, Severity>,
    pub(crate) timing: Timing,
    agent: BTreeMap<Spanned<String>, Profile>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WorktreeSetup {
    pub(crate) copy: Vec<String>,
    pub(crate) setup: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RoleSettings {
    pub(crate) orchestrator: bool,
    pub(crate) orchestration_files: Globs,
    /// `None` is everything.
    pub(crate) writes: Option<Globs>,
    pub(crate) owns: Globs,
    delegates_to: Option<Names>,
    pub(crate) notes: bool,
    pub(crate) deny_commands: Vec<String>,
    pub(crate) deny_tools: Vec<String>,
    pub(crate) args: Vec<String>,
    #[serde(deserialize_with = "environment")]
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) permissions: Permissions,
}

static DEFAULT_ROLE: LazyLock<RoleSettings> = LazyLock::new(|| RoleSettings {
    orchestrator: false,
    orchestration_files: Globs::try_from(["SESSION-STATE.md", "MASTER-PLAN.md", "tasks/"].map(String::from).to_vec())
        .unwrap_or_default(),
    writes: None,
    owns: Globs::default(),
    delegates_to: None,
    notes: true,
    deny_commands: Vec::new(),
    deny_tools: Vec::new(),
    args: Vec::new(),
    env: BTreeMap::new(),
    permissions: Permissions::default(),
});

impl Default for RoleSettings {
    fn default() -> Self {
        DEFAULT_ROLE.clone()
    }
}

impl RoleSettings {
    /// What the role may write, in words.
    pub(crate) fn describe_writes(&self) -> String {
        match &self.writes {
            None => "everything".into(),
            Some(globs) if globs.is_empty() => "nothing (read-only)".into(),
            Some(globs) => globs.to_string(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    name: Spanned<String>,
    pub(crate) run: String,
    roles: Option<Names>,
    #[serde(default = "ten_minutes", deserialize_with = "duration")]
    pub(crate) timeout: Duration,
}

impl Check {
    pub(crate) fn name(&self) -> &str {
        self.name.get_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Before {
    Commit,
    Send,
    Done,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Require {
    /// `None` binds every role.
    role: Option<Spanned<String>>,
    pub(crate) before: Before,
    #[serde(default)]
    pub(crate) exists: Globs,
    pub(crate) passed: Option<String>,
    #[serde(default, deserialize_with = "some_duration")]
    pub(crate) within: Option<Duration>,
    pub(crate) severity: Option<Severity>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Timing {
    #[serde(deserialize_with = "duration")]
    pub(crate) resumed_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) stale_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) critical_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) stalled_after: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) rewake_after: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            resumed_after: Duration::from_hours(1),
            stale_after: Duration::from_hours(48),
            critical_after: Duration::from_hours(168),
            stalled_after: Duration::from_mins(15),
            rewake_after: Duration::from_secs(30),
        }
    }
}

fn ten_minutes() -> Duration {
    Duration::from_mins(10)
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let typed = String::deserialize(input)?;
    let fault = || serde::de::Error::custom(format!("'{typed}' is not a duration such as \"30s\", \"10m\" or \"2h\""));
    time::parse_duration(&typed).ok_or_else(fault)
}

fn some_duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    duration(input).map(Some)
}

/// A table, or a list of `NAME=value`.
fn environment<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a table of strings, such as { NAME = \"value\" }")]
    enum Env {
        Table(BTreeMap<String, String>),
        List(Vec<String>),
    }
    let pair = |entry: String| match entry.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Err(serde::de::Error::custom(format!("'{entry}' is not NAME=value"))),
    };
    match Env::deserialize(input)? {
        Env::Table(table) => Ok(table),
        Env::List(list) => list.into_iter().map(pair).collect(),
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let what = match message {
        _ if message.starts_with("unknown field") => "key",
        _ if message.starts_with("unknown variant") => "name",
        _ => return text::excerpt(message, 200),
    };
    let typed = quoted.next().unwrap_or_default();
    format!("unknown {what} '{}'{}", text::excerpt(typed, 60), text::suggest(typed, quoted))
}

impl Settings {
    pub(crate) fn parse(source: &str, roster: &Roster) -> Result<Self, Fault> {
        let line = |offset: usize| source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        let settings: Self = toml::from_str(source).map_err(|error| Fault {
            line: error.span().map(|span| line(span.start)),
            text: explain(error.message()),
        })?;
        match settings.fault(roster) {
            Some((offset, text)) => Err(Fault::at(line(offset), text)),
            None => Ok(settings),
        }
    }

    /// The first thing that TOML's types could not rule out, with its offset in the file.
    fn fault(&self, roster: &Roster) -> Option<(usize, String)> {
        let mut named = (self.approve.iter().flatten())
            .chain(self.role.keys())
            .chain(self.role.values().flat_map(|role| role.delegates_to.iter().flatten()))
            .chain(self.checks.iter().flat_map(|check| check.roles.iter().flatten()))
            .chain(self.require.iter().flat_map(|require| &require.get_ref().role));
        if let Some(name) = named.find(|name| roster.find(name.get_ref()).is_none()) {
            let typed = text::excerpt(name.get_ref(), 64);
            return Some((
                name.span().start,
                format!("unknown role '{typed}'{}", text::suggest(&typed, roster.names())),
            ));
        }
        for (index, check) in self.checks.iter().enumerate() {
            if self.checks[..index].iter().any(|earlier| earlier.name() == check.name()) {
                return Some((check.name.span().start, format!("two checks are named '{}'", check.name())));
            }
        }
        for entry in &self.require {
            let require = entry.get_ref();
            let fault = match &require.passed {
                None if require.exists.is_empty() => "a requirement needs `exists` or `passed`".into(),
                None if require.within.is_some() => "`within` goes with `passed`".into(),
                Some(name) if self.check(name).is_none() => {
                    format!("unknown check '{name}'{}", text::suggest(name, self.checks.iter().map(Check::name)))
                }
                _ => continue,
            };
            return Some((entry.span().start, fault));
        }
        if let Some(rule) = self.rules.keys().find(|rule| rule.get_ref().always_blocks()) {
            return Some((rule.span().start, format!("the rule '{rule}' always blocks; remove this line")));
        }
        self.agent.iter().find_map(|(name, profile)| {
            let (key, why) = profile.fault()?;
            Some((
                name.span().start,
                format!("`{key}` of the agent '{name}' cannot be used: {}", text::excerpt(&why, 200)),
            ))
        })
    }

    /// What this flow forbids in the roster.
    pub(crate) fn roster_fault(&self, roster: &Roster) -> Option<Fault> {
        let seat =
            roster.seats().iter().find(|s| s.receive == Receive::Batch || s.propagation != Propagation::ForwardOnly);
        let seat = seat.filter(|_| self.flow == Flow::Hierarchy)?;
        let text = "a hierarchy has no batch mode and no propagation; use `task` and `forward-only`";
        Some(Fault::new(format!("role '{}': {text}", seat.role)))
    }

    pub(crate) fn role(&self, role: &RoleName) -> &RoleSettings {
        let found = self.role.iter().find(|(name, _)| text::same_name(name.get_ref(), role.as_str()));
        found.map_or_else(|| &*DEFAULT_ROLE, |(_, settings)| settings)
    }

    /// Each role that owns something, with what it owns.
    pub(crate) fn owners(&self) -> impl Iterator<Item = (&str, &Globs)> {
        self.role.iter().map(|(name, role)| (name.get_ref().as_str(), &role.owns)).filter(|(_, owns)| !owns.is_empty())
    }

    pub(crate) fn needs_approval(&self, roster: &Roster, role: &RoleName) -> bool {
        match &self.approve {
            Some(names) => lists(names, role),
            None => roster.master().role == *role && roster.find("specifier").is_some(),
        }
    }

    pub(crate) fn delegates_of<'r>(&self, roster: &'r Roster, role: &RoleName) -> Vec<&'r RoleName> {
        match &self.role(role).delegates_to {
            Some(names) => names.iter().filter_map(|name| roster.find(name.get_ref())).map(|seat| &seat.role).collect(),
            None => roster.after(role).map(|seat| &seat.role).into_iter().collect(),
        }
    }

    /// The `[agent.NAME]` table, if the settings have one.
    pub(crate) fn agent(&self, name: &str) -> Option<&Profile> {
        self.agent.iter().find(|(known, _)| text::same_name(known.get_ref(), name)).map(|(_, profile)| profile)
    }

    pub(crate) fn max_depth(&self) -> usize {
        self.max_depth.map_or(4, usize::from)
    }

    pub(crate) fn check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name() == name)
    }

    pub(crate) fn checks_for(&self, roster: &Roster, role: &RoleName) -> Vec<&Check> {
        let default = !self.needs_approval(roster, role);
        self.checks.iter().filter(|check| check.roles.as_ref().map_or(default, |names| lists(names, role))).collect()
    }

    pub(crate) fn requirements(&self, role: &RoleName, before: Before) -> Vec<&Require> {
        let binds = |require: &&Require| {
            require.before == before
                && require.role.as_ref().is_none_or(|n| text::same_name(n.get_ref(), role.as_str()))
        };
        self.require.iter().map(Spanned::get_ref).filter(binds).collect()
    }

    pub(crate) fn severity(&self, rule: Rule) -> Option<Severity> {
        self.rules.iter().find(|(name, _)| *name.get_ref() == rule).map(|(_, severity)| *severity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faults_give_the_line_and_the_nearest_name() {
        let roster = Roster::parse("role\ncoder\ncleaner\n", std::path::Path::new("/p")).unwrap();
        for (source, fault) in [
            ("\nlevle = \"strict\"", "line 2: unknown key 'levle' (nearest: 'level')"),
            ("level = \"strikt\"", "line 1: unknown name 'strikt' (nearest: 'strict')"),
            ("[role.coder]\nwrite = []", "line 2: unknown key 'write' (nearest: 'writes')"),
            ("\n\n[role.codr]\n", "line 3: unknown role 'codr' (nearest: 'coder')"),
            ("approve = [\n\"cleanr\"]", "line 2: unknown role 'cleanr' (nearest: 'cleaner')"),
            ("[rules]\nuncomitted = \"off\"", "line 2: unknown name 'uncomitted' (nearest: 'uncommitted')"),
            ("[rules]\nunmerged = \"off\"", "line 2: the rule 'unmerged' always blocks"),
            ("[timing]\nstale_after = \"soon\"", "line 2: 'soon' is not a duration"),
            ("[[require]]\nbefore = \"send\"\npassed = \"t\"", "line 1: unknown check 't'"),
            ("[[require]]\nbefore = \"send\"", "line 1: a requirement needs"),
            ("[agent.x]\nbusy = \"(\"", "line 1: `busy` of the agent 'x' cannot be used"),
        ] {
            let found = Settings::parse(source, &roster).unwrap_err().to_string();
            assert!(found.starts_with(fault), "{found}");
        }
    }
}
