//! The ready-made teams that `swarmctl init` writes.

use crate::model::branches::Branches;

pub(crate) struct Pack {
    pub(crate) name: &'static str,
    pub(crate) roster: &'static str,
    pub(crate) settings: &'static str,
    /// Its own prompts, for roles that other packs have too and tell something else.
    pub(crate) prompts: &'static [(&'static str, &'static str)],
}

macro_rules! prompts {
    ($folder:literal: $($role:literal),*) => {
        [$(($role, include_str!(concat!("../../packs/", $folder, "/", $role, ".prompt")))),*]
    };
}

macro_rules! pack {
    ($name:literal) => {
        Pack {
            name: $name,
            roster: include_str!(concat!("../../packs/", $name, "/roles.tsv")),
            settings: include_str!(concat!("../../packs/", $name, "/config.toml")),
            prompts: &[],
        }
    };
}

pub(crate) const DEFAULT: Pack = Pack {
    name: "four",
    roster: include_str!("../../roles.tsv"),
    settings: include_str!("../../.swarmforge/config.toml"),
    prompts: &[],
};
const PHASES: Pack = Pack {
    prompts: &prompts!["prompts/phases": "coordinator", "governance", "validator", "builder"],
    ..pack!("phases")
};

pub(crate) const ALL: [Pack; 6] = [pack!("team"), PHASES, pack!("two"), DEFAULT, pack!("six"), pack!("hierarchy")];

/// For a role whose own prompts do not say how to hand on.
pub(crate) const HANDING_ON: &str = include_str!("../../packs/prompts/handing-on.prompt");

/// What every role is told.
pub(crate) fn constitution(branches: Branches) -> &'static str {
    match branches {
        Branches::Role => include_str!("../../packs/prompts/constitution.prompt"),
        Branches::Task => include_str!("../../packs/prompts/task-branches/constitution.prompt"),
    }
}

const PROMPTS: [(&str, &str); 11] = prompts![
    "prompts": "specifier", "coder", "cleaner", "refactorer", "architect", "hardener", "QA",
    "coordinator", "governance", "validator", "builder"
];

/// With task branches, these come before the others.
const TASK_PROMPTS: [(&str, &str); 3] = prompts!["prompts/task-branches": "specifier", "coder", "reviewer"];

/// The prompt for a role, or an outline to fill in for a role that no pack has.
pub(crate) fn prompt(role: &str, branches: Branches) -> String {
    let first: &[_] = if branches == Branches::Task { &TASK_PROMPTS } else { &[] };
    let known = first.iter().chain(&PROMPTS).find(|(name, _)| name.eq_ignore_ascii_case(role));
    known.map_or(include_str!("../../packs/prompts/other.prompt"), |(_, prompt)| prompt).replace("{role}", role)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::roster::Roster;
    use crate::format::{settings, team};

    #[test]
    fn every_pack_is_valid_and_keeps_the_main_checkout_for_the_operator() {
        let root = std::path::Path::new("/p");
        for pack in ALL {
            let roster = Roster::parse(pack.roster, root).unwrap();
            let settings = settings::parse(pack.settings, &roster).unwrap();
            team::of_files(&roster, &settings).unwrap();
            assert!(settings.checks.is_empty());
            assert_eq!(settings.lineage.is_empty(), pack.name != "phases");
            let (denied, prompts): (&[&str], &[_]) = match settings.branches() {
                Branches::Role => (&["git push"], &PROMPTS),
                Branches::Task => {
                    (&["git push", "git stash", "git merge", "tmux"], &[&TASK_PROMPTS, pack.prompts].concat())
                }
            };
            for row in &roster.rows {
                let role = settings.role(&row.role);
                let clients: &[&str] = match (pack.name, row.role.as_str()) {
                    ("phases", "builder") => &["claude", "codex", "gemini", "copilot", "grok", "opencode"],
                    _ => &[],
                };
                assert!(
                    row.path != root && !role.notes && role.deny_commands == [denied, clients].concat(),
                    "{}",
                    row.role
                );
                assert!(prompts.iter().any(|(name, _)| *name == row.role.as_str()), "{}", row.role);
            }
        }
    }
}
