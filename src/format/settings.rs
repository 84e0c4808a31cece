//! Reading the settings, and checking them against the roster.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::fault::Fault;
use super::roster::Roster;
use super::routes;
use crate::error::Result;
use crate::model::branches::Branches;
use crate::model::settings::{Check, Cluster, Require, Settings};
use crate::text;

/// The table of defaults for every role.
const EVERY_ROLE: &str = "*";

/// Something that TOML's types could not rule out, with its offset in the file.
type Flaw = (usize, String);

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let what = match message {
        _ if message.starts_with("unknown field") => "key",
        _ if message.starts_with("unknown variant") => "name",
        "duplicate key" => {
            return "duplicate key: this key or table stands earlier in the file too, so change it there".into();
        }
        _ => return text::excerpt(message, 200),
    };
    let typed = quoted.next().unwrap_or_default();
    if ["task_tokens", "day_tokens"].contains(&typed) {
        return format!("the key '{typed}' belongs under [budget]");
    }
    if ["user", "password", "token"].contains(&typed) {
        return format!("the key '{typed}' has no place here: a login comes from the environment or a file of its own");
    }
    format!("unknown {what} '{}'{}", text::excerpt(typed, 60), text::suggest(typed, quoted))
}

/// Most models have a dot in their name, which TOML takes for the start of another table.
fn unquoted_model(line: &str) -> Option<String> {
    let (name, _) = line.trim().strip_prefix("[prices.")?.split_once(']')?;
    (name.contains('.') && !name.contains(['"', '\'']))
        .then(|| format!("a model's name with a dot needs quotes: [prices.\"{name}\"]"))
}

pub(crate) fn line_at(source: &str, offset: usize) -> usize {
    source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

pub(crate) fn parse(source: &str, roster: &Roster) -> Result<Settings, Fault> {
    let line = |offset| line_at(source, offset);
    let settings = read(source, roster).map_err(|error| {
        let line = error.span().map(|span| line(span.start));
        let written = line.and_then(|line| source.lines().nth(line - 1));
        Fault { line, text: written.and_then(unquoted_model).unwrap_or_else(|| explain(error.message())) }
    })?;
    let flaw = unknown_role(&settings, roster)
        .or_else(|| crowded_worktree(&settings, roster))
        .or_else(|| routes::read(&settings, roster).err())
        .or_else(|| repeated_check(&settings))
        .or_else(|| settings.require.iter().find_map(|entry| bad_requirement(&settings, entry)))
        .or_else(|| fixed_rule(&settings))
        .or_else(|| bad_profile(&settings));
    match flaw {
        Some((offset, text)) => Err(Fault::at(line(offset), text)),
        None => Ok(settings),
    }
}

/// The `[cluster]` table alone, for a clone that has yet to get the hub's settings.
pub(crate) fn cluster(source: &str) -> Result<Cluster, Fault> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        cluster: Cluster,
    }
    let file: File = toml::from_str(source).map_err(|error| Fault {
        line: error.span().map(|span| line_at(source, span.start)),
        text: explain(error.message()),
    })?;
    Ok(file.cluster)
}

/// Reads the file, with each key of `[role."*"]` given to every role that lacks it. The keys keep their place in the
/// file, so a mistake among them is reported with its own line.
fn read(source: &str, roster: &Roster) -> Result<Settings, toml::de::Error> {
    let mut document = DeTable::parse(source)?;
    if let Some(DeValue::Table(roles)) = document.get_mut().get_mut("role").map(Spanned::get_mut)
        && let Some(every_role) = roles.remove(EVERY_ROLE)
    {
        for name in roster.names() {
            if !roles.keys().any(|known| text::same_name(known.get_ref(), name)) {
                roles.insert(Spanned::new(every_role.span(), name.to_owned().into()), every_role.clone());
            }
        }
        for (_, own) in roles.iter_mut() {
            match (own.get_mut(), every_role.get_ref()) {
                (DeValue::Table(own), DeValue::Table(defaults)) => {
                    for (key, value) in defaults {
                        own.entry(key.clone()).or_insert_with(|| value.clone());
                    }
                }
                (_, DeValue::Table(_)) => {}
                // It is no table, which is reported when it is read as one.
                _ => *own = every_role.clone(),
            }
        }
    }
    Settings::deserialize(toml::de::Deserializer::from(document))
}

/// A claim switches its whole worktree, which it could not do under somebody else's feet.
fn crowded_worktree(settings: &Settings, roster: &Roster) -> Option<Flaw> {
    if settings.branches() != Branches::Task {
        return None;
    }
    let why = roster.rows.iter().enumerate().find_map(|(index, row)| {
        if row.is_in_main_checkout() {
            return Some(format!("{} works in the main checkout", row.role));
        }
        let other = roster.rows[..index].iter().find(|other| other.path == row.path)?;
        Some(format!("{} and {} share the worktree '{}'", other.role, row.role, row.worktree))
    })?;
    let text = format!("with task branches each role needs a worktree of its own in roles.tsv, and {why}");
    Some((settings.branches_offset()?, text))
}

fn unknown_role(settings: &Settings, roster: &Roster) -> Option<Flaw> {
    let mut named = (settings.approve.iter().flatten())
        .chain(settings.role.keys())
        .chain(&settings.land.fixer)
        .chain(settings.role.values().flat_map(|role| role.delegates_to.iter().flatten()))
        .chain(settings.checks.iter().flat_map(|check| check.roles.iter().flatten()))
        .chain(settings.require.iter().flat_map(|require| &require.get_ref().role));
    let name = named.find(|name| roster.find(name.get_ref()).is_none())?;
    let typed = text::excerpt(name.get_ref(), 64);
    Some((name.span().start, format!("unknown role '{typed}'{}", text::suggest(&typed, roster.names()))))
}

fn repeated_check(settings: &Settings) -> Option<Flaw> {
    let mut seen = std::collections::HashSet::new();
    let check = settings.checks.iter().find(|check| !seen.insert(check.name()))?;
    Some((check.name.span().start, format!("two checks are named '{}'", check.name())))
}

fn bad_requirement(settings: &Settings, entry: &Spanned<Require>) -> Option<Flaw> {
    let require = entry.get_ref();
    if let Some(level) = &require.level
        && !settings.lineage.iter().any(|known| text::same_name(known, level.get_ref()))
    {
        let typed = text::excerpt(level.get_ref(), 64);
        let nearest = text::suggest(&typed, settings.lineage.iter().map(String::as_str));
        return Some((level.span().start, format!("the level '{typed}' is no entry of `lineage`{nearest}")));
    }
    let text = match &require.passed {
        None if require.exists.is_empty() => "a requirement needs `exists` or `passed`".into(),
        None if require.within.is_some() => "`within` goes with `passed`".into(),
        Some(name) if settings.check(name).is_none() => {
            format!("unknown check '{name}'{}", text::suggest(name, settings.checks.iter().map(Check::name)))
        }
        _ => return None,
    };
    Some((entry.span().start, text))
}

fn fixed_rule(settings: &Settings) -> Option<Flaw> {
    let rule = settings.rules.keys().find(|rule| rule.get_ref().always_blocks())?;
    Some((rule.span().start, format!("the rule '{rule}' always blocks; remove this line")))
}

fn bad_profile(settings: &Settings) -> Option<Flaw> {
    settings.agent.iter().find_map(|(name, profile)| {
        let (key, why) = profile.fault()?;
        Some((name.span().start, format!("`{key}` of the agent '{name}' cannot be used: {}", text::excerpt(&why, 200))))
    })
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
            let found = parse(source, &roster).unwrap_err().to_string();
            assert!(found.starts_with(fault), "{found}");
        }
    }
}
