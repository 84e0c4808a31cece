//! The ready-made teams that `swarmctl init` writes.

pub(crate) struct Pack {
    pub(crate) name: &'static str,
    pub(crate) roster: &'static str,
    pub(crate) settings: &'static str,
}

macro_rules! pack {
    ($name:literal) => {
        Pack {
            name: $name,
            roster: include_str!(concat!("../../packs/", $name, "/roles.tsv")),
            settings: include_str!(concat!("../../packs/", $name, "/config.toml")),
        }
    };
}

pub(crate) const DEFAULT: Pack = Pack {
    name: "four",
    roster: include_str!("../../roles.tsv"),
    settings: include_str!("../../.swarmforge/config.toml"),
};
pub(crate) const ALL: [Pack; 4] = [pack!("two"), DEFAULT, pack!("six"), pack!("hierarchy")];

pub(crate) const CONSTITUTION: &str = include_str!("../../packs/prompts/constitution.prompt");

macro_rules! prompts {
    ($($role:literal),*) => { [$(($role, include_str!(concat!("../../packs/prompts/", $role, ".prompt")))),*] };
}

const PROMPTS: [(&str, &str); 11] = prompts![
    "specifier",
    "coder",
    "cleaner",
    "refactorer",
    "architect",
    "hardener",
    "QA",
    "coordinator",
    "governance",
    "validator",
    "builder"
];

/// The prompt for a role, or an outline to fill in for a role that no pack has.
pub(crate) fn prompt(role: &str) -> String {
    let known = PROMPTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(role));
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
            team::assemble(&roster, &settings).unwrap();
            assert!(settings.lineage.is_empty() && settings.checks.is_empty());
            for row in &roster.rows {
                let role = settings.role(&row.role);
                assert!(row.path != root && !role.notes && role.deny_commands == ["git push"], "{}", row.role);
                assert!(PROMPTS.iter().any(|(name, _)| *name == row.role.as_str()), "{}", row.role);
            }
        }
    }
}
