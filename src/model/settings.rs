//! The settings, as `config.toml` has them.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::branches::Branches;
use super::budget::{self, Budget};
use super::flow::Flow;
use super::globs;
use super::globs::Globs;
use super::ids::RoleName;
use super::profile::{Permissions, Profile};
use super::rule::{Level, Rule, Severity};
use super::team::Role;
use super::usage::Price;
use crate::error::Result;
use crate::model::task::Task;
use crate::{text, time};

/// Role names keep their place in the file, so that an unknown one is reported with its line.
pub(crate) type Names = Vec<Spanned<String>>;

pub(crate) fn lists(names: &Names, role: &RoleName) -> bool {
    names.iter().any(|name| text::same_name(name.get_ref(), role.as_str()))
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) level: Level,
    pub(crate) flow: Flow,
    branches: Option<Spanned<Branches>>,
    pub(crate) default_route: Option<Spanned<String>>,
    pub(crate) routes: BTreeMap<Spanned<String>, Names>,
    pub(crate) land: Land,
    pub(crate) approve: Option<Names>,
    pub(crate) self_audit: bool,
    max_depth: Option<std::num::NonZeroUsize>,
    pub(crate) lineage: Vec<String>,
    pub(crate) notify: Option<String>,
    pub(crate) worktree: WorktreeSetup,
    pub(crate) role: BTreeMap<Spanned<String>, RoleSettings>,
    #[serde(rename = "check")]
    pub(crate) checks: Vec<Check>,
    pub(crate) require: Vec<Spanned<Require>>,
    pub(crate) rules: BTreeMap<Spanned<Rule>, Severity>,
    pub(crate) timing: Timing,
    pub(crate) budget: Budget,
    pub(crate) cluster: Cluster,
    prices: BTreeMap<String, Price>,
    pub(crate) agent: BTreeMap<Spanned<String>, Profile>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WorktreeSetup {
    pub(crate) copy: Vec<String>,
    pub(crate) setup: Option<String>,
    setup_inputs: Option<Globs>,
    #[serde(deserialize_with = "some_duration")]
    setup_timeout: Option<Duration>,
}

/// The `[cluster]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Cluster {
    #[serde(deserialize_with = "url")]
    pub(crate) url: Option<String>,
    /// A server that is not on loopback may do without TLS and a login.
    pub(crate) insecure: bool,
    /// On how many of a cluster's nodes each stream is kept.
    pub(crate) replicas: std::num::NonZeroUsize,
    #[serde(deserialize_with = "duration")]
    pub(crate) silent_after: Duration,
}

impl Default for Cluster {
    fn default() -> Self {
        Self { url: None, insecure: false, replicas: std::num::NonZeroUsize::MIN, silent_after: Duration::from_mins(1) }
    }
}

/// Checks a server's address. The fault does not quote it, since it may hold a password.
pub(crate) fn server_url(typed: &str) -> Result<String, &'static str> {
    if typed.contains('@') {
        return Err("the server's address may not hold a login, which comes from the environment or a file");
    }
    Ok(typed.trim().to_owned())
}

fn url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let url = server_url(&String::deserialize(input)?).map_err(serde::de::Error::custom)?;
    Ok(Some(url).filter(|url| !url.is_empty()))
}

/// What package managers write their exact versions to.
const LOCK_FILES: [&str; 8] = [
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "npm-shrinkwrap.json",
    "go.sum",
    "requirements*.txt",
];

impl WorktreeSetup {
    /// The set-up command, which runs with nobody watching, as a check does.
    pub(crate) fn command(&self) -> Option<Check> {
        let timeout = self.setup_timeout.unwrap_or(Duration::from_hours(1));
        Some(Check { name: Spanned::new(0..0, "setup".to_owned()), run: self.setup.clone()?, roles: None, timeout })
    }

    /// The files after whose change `setup` must run again.
    pub(crate) fn setup_inputs(&self) -> Globs {
        let usual = || Globs::try_from(LOCK_FILES.map(String::from).to_vec()).unwrap_or_default();
        self.setup_inputs.clone().unwrap_or_else(usual)
    }
}

/// The `[land]` table, which counts only with task branches.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Land {
    pub(crate) trunk: Option<String>,
    pub(crate) method: LandingMethod,
    #[serde(deserialize_with = "remote")]
    remote: Option<String>,
    pub(crate) auto: bool,
    batch: Option<std::num::NonZeroUsize>,
    pub(crate) fixer: Option<Spanned<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LandingMethod {
    /// One commit on the local trunk.
    #[default]
    Squash,
    /// A pull request on GitHub.
    Pr,
}

impl Land {
    /// The git remote of the repository that has the pull requests and the issues.
    pub(crate) fn remote(&self) -> &str {
        self.remote.as_deref().unwrap_or("origin")
    }
    /// The most tasks that are tested together.
    pub(crate) fn batch(&self) -> usize {
        self.batch.map_or(8, usize::from)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RoleSettings {
    pub(crate) orchestrator: bool,
    pub(crate) orchestration_files: Globs,
    /// `None` is everything.
    pub(crate) writes: Option<Globs>,
    pub(crate) owns: Globs,
    pub(crate) delegates_to: Option<Names>,
    pub(crate) notes: bool,
    pub(crate) questions: Questions,
    /// `None` is all of them.
    pub(crate) allow_commands: Option<Vec<String>>,
    pub(crate) deny_commands: Vec<String>,
    pub(crate) deny_tools: Vec<String>,
    pub(crate) args: Vec<String>,
    #[serde(deserialize_with = "environment")]
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) permissions: Permissions,
    #[serde(deserialize_with = "model")]
    pub(crate) model: Option<String>,
    pub(crate) session: Session,
    /// The size of its model's context, in place of what its client reports.
    #[serde(deserialize_with = "budget::tokens")]
    pub(crate) context_window: Option<std::num::NonZeroU64>,
}

/// How long one agent of a role lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Session {
    #[default]
    Keep,
    /// A fresh one is started for each task.
    Task,
}

/// Who gets a role's questions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Questions {
    #[default]
    Operator,
    /// Whoever delegated the task, or the operator if nobody did.
    Delegator,
}

static DEFAULT_ROLE: LazyLock<RoleSettings> = LazyLock::new(|| RoleSettings {
    orchestrator: false,
    orchestration_files: Globs::try_from(["SESSION-STATE.md", "MASTER-PLAN.md", "tasks/"].map(String::from).to_vec())
        .unwrap_or_default(),
    writes: None,
    owns: Globs::default(),
    delegates_to: None,
    notes: true,
    questions: Questions::default(),
    allow_commands: None,
    deny_commands: Vec::new(),
    deny_tools: Vec::new(),
    args: Vec::new(),
    env: BTreeMap::new(),
    permissions: Permissions::default(),
    model: None,
    session: Session::default(),
    context_window: None,
});

impl Default for RoleSettings {
    fn default() -> Self {
        DEFAULT_ROLE.clone()
    }
}

impl RoleSettings {
    /// All that it may run, if that is limited.
    pub(crate) fn describe_commands(&self) -> Option<String> {
        Some(text::join(self.allow_commands.as_ref()?.iter().map(String::as_str).chain(["the helpers"]), ", "))
    }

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
    pub(crate) name: Spanned<String>,
    pub(crate) run: String,
    pub(crate) roles: Option<Names>,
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
    Delegate,
    /// A return or a completion, and no delegation.
    Finish,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Require {
    /// `None` binds every role.
    pub(crate) role: Option<Spanned<String>>,
    /// An entry of `lineage`. `None` binds every task.
    pub(crate) level: Option<Spanned<String>>,
    pub(crate) before: Before,
    #[serde(default)]
    pub(crate) exists: Globs,
    pub(crate) passed: Option<String>,
    #[serde(default, deserialize_with = "some_duration")]
    pub(crate) within: Option<Duration>,
    pub(crate) severity: Option<Severity>,
}

/// What stands for the task's name in a requirement's glob.
const TASK_NAME: &str = "{task}";

impl Require {
    /// Whether it says something different of each task.
    pub(crate) fn is_per_task(&self) -> bool {
        self.level.is_some() || self.exists.patterns().iter().any(|pattern| pattern.contains(TASK_NAME))
    }

    /// Whether its files must be committed. At these moments the task leaves its holder, and only commits go with it.
    pub(crate) fn wants_commit(&self) -> bool {
        matches!(self.before, Before::Delegate | Before::Finish)
    }

    /// Whether it holds for a task of this level.
    pub(crate) fn binds_level(&self, level: Option<&str>) -> bool {
        self.level.as_ref().is_none_or(|own| level.is_some_and(|level| text::same_name(own.get_ref(), level)))
    }

    /// What must exist for a task of this name: each pattern as people read it, and as a glob.
    pub(crate) fn files(&self, task: &str) -> impl Iterator<Item = (String, Globs)> {
        let escaped = globs::only(task).split_off(1);
        self.exists.patterns().iter().map(move |pattern| {
            let glob = Globs::try_from(vec![pattern.replace(TASK_NAME, &escaped)]).unwrap_or_default();
            (pattern.replace(TASK_NAME, task), glob)
        })
    }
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

/// A blank one leaves the choice to the client, so a role can undo the default of `[role."*"]`.
fn model<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(input)?.trim().to_owned()).filter(|name| !name.is_empty()))
}

/// It becomes a part of a ref's name, and an argument of git.
fn remote<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(input)?.trim().to_owned();
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if !is_plain || !name.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
        return Err(serde::de::Error::custom("`remote` takes a name that `git remote` lists, such as \"origin\""));
    }
    Ok(Some(name))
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

impl Settings {
    /// How often the hub and each host show that they are alive.
    pub(crate) fn beat(&self) -> Duration {
        let wanted = self.timing.rewake_after.min(self.cluster.silent_after / 4);
        wanted.clamp(Duration::from_millis(200), Duration::from_secs(5))
    }

    /// Those of the checks and of the set-up.
    pub(crate) fn commands(&self) -> impl Iterator<Item = &String> {
        self.checks.iter().map(|check| &check.run).chain(&self.worktree.setup)
    }

    pub(crate) fn role(&self, role: &RoleName) -> &RoleSettings {
        let found = self.role.iter().find(|(name, _)| text::same_name(name.get_ref(), role.as_str()));
        found.map_or_else(|| &*DEFAULT_ROLE, |(_, settings)| settings)
    }

    /// Each role that owns something, with what it owns.
    pub(crate) fn owners(&self) -> impl Iterator<Item = (&str, &Globs)> {
        self.role.iter().map(|(name, role)| (name.get_ref().as_str(), &role.owns)).filter(|(_, owns)| !owns.is_empty())
    }

    /// The `[agent.NAME]` table, if the settings have one.
    pub(crate) fn agent(&self, name: &str) -> Option<&Profile> {
        self.agent.iter().find(|(known, _)| text::same_name(known.get_ref(), name)).map(|(_, profile)| profile)
    }

    /// That of the first of a model's names that has one.
    pub(crate) fn price(&self, names: [&Option<String>; 2]) -> Option<&Price> {
        let priced = |model: &String| self.prices.iter().find(|(name, _)| text::same_name(name, model));
        names.into_iter().flatten().find_map(priced).map(|(_, price)| price)
    }

    pub(crate) fn branches(&self) -> Branches {
        self.branches.as_ref().map_or_else(Branches::default, |branches| *branches.get_ref())
    }

    /// Where `branches` stands in the file.
    pub(crate) fn branches_offset(&self) -> Option<usize> {
        self.branches.as_ref().map(|branches| branches.span().start)
    }

    /// The level of a card that has this lineage. One with a full lineage is a plain task, and has none.
    pub(crate) fn level_of(&self, lineage: &[String]) -> Option<&str> {
        self.lineage.get(lineage.len()).map(String::as_str)
    }

    /// Whether a worker may give the task another lineage. A subtask has its parent's, and a new level would be a way
    /// past the requirements of the present one.
    pub(crate) fn leaves_lineage_open(&self, task: &Task) -> bool {
        let level = self.level_of(&task.record().lineage);
        let mut of_levels = self.require.iter().map(Spanned::get_ref).filter(|require| require.level.is_some());
        task.parent().is_none() && !of_levels.any(|require| require.binds_level(level))
    }

    pub(crate) fn is_on(&self, rule: Rule) -> bool {
        self.severity(rule).unwrap_or(rule.default_severity()) != Severity::Off
    }

    pub(crate) fn max_depth(&self) -> usize {
        self.max_depth.map_or(4, usize::from)
    }

    pub(crate) fn check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name() == name)
    }

    /// Whether the role's send runs no check only because the role is in `approve`.
    pub(crate) fn is_spared_checks(&self, role: &Role) -> bool {
        self.checks.iter().any(|check| check.roles.is_none()) && self.checks_for(role).is_empty()
    }

    /// The checks that the role's send runs.
    pub(crate) fn checks_for(&self, role: &Role) -> Vec<&Check> {
        let applies = |check: &&Check| check.roles.as_ref().map_or(role.runs_checks, |names| lists(names, &role.name));
        self.checks.iter().filter(applies).collect()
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
