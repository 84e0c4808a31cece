//! Writing single settings into `config.toml`, with its comments and its order kept.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

use super::fault::Fault;
use crate::model::ids::RoleName;
use crate::model::team::Routes;

/// The name of the check that `init --check` writes.
pub(crate) const CHECK_NAME: &str = "tests";

fn edit(source: &str, change: impl FnOnce(&mut DocumentMut) -> Option<()>) -> Result<String, Fault> {
    let mut document: DocumentMut =
        source.parse().map_err(|error: toml_edit::TomlError| Fault::new(error.message()))?;
    change(&mut document).ok_or_else(|| Fault::new("that setting is written in a form that only you can change"))?;
    Ok(document.to_string())
}

fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    match table.get_mut(key) {
        Some(known) if known.as_str() == Some(text) => {}
        Some(known) => *known = value(text),
        None => drop(table.insert(key, value(text))),
    }
}

/// Has a check run this command. Unless one does already, that is the one named [`CHECK_NAME`].
pub(crate) fn with_check(source: &str, command: &str) -> Result<String, Fault> {
    edit(source, |document| {
        let checks =
            document.entry("check").or_insert(Item::ArrayOfTables(ArrayOfTables::new())).as_array_of_tables_mut()?;
        let has = |check: &Table, key, text| check.get(key).and_then(Item::as_str) == Some(text);
        if checks.iter().any(|check| has(check, "run", command)) {
            return Some(());
        }
        if !checks.iter().any(|check| has(check, "name", CHECK_NAME)) {
            checks.push(Table::from_iter([("name", CHECK_NAME)]));
        }
        set(checks.iter_mut().find(|check| has(check, "name", CHECK_NAME))?, "run", command);
        Some(())
    })
}

pub(crate) fn with_setup(source: &str, command: &str) -> Result<String, Fault> {
    edit(source, |document| {
        set(document.entry("worktree").or_insert(Item::Table(Table::new())).as_table_like_mut()?, "setup", command);
        Some(())
    })
}

/// Gives settings that have no routes these.
pub(crate) fn with_routes(source: &str, routes: &Routes) -> Result<String, Fault> {
    edit(source, |document| {
        if let Some(default) = &routes.default {
            set(document.as_table_mut(), "default_route", default.as_str());
        }
        let table = document.entry("routes").or_insert(Item::Table(Table::new())).as_table_like_mut()?;
        for route in &routes.all {
            let roles: toml_edit::Array = route.roles.iter().map(RoleName::as_str).collect();
            table.insert(route.name.as_str(), value(roles));
        }
        Some(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_written_once_and_the_rest_stays_as_it_was() {
        let before = "# Ours\nlevel = 'strict' # why\n\n[[check]]\nname = 'lint'\nrun = 'ruff'\n";
        let after = with_setup(&with_check(before, "make \"all\"").unwrap(), "npm ci").unwrap();
        let added = "\n[[check]]\nname = \"tests\"\nrun = 'make \"all\"'\n\n[worktree]\nsetup = \"npm ci\"\n";
        assert_eq!(after, format!("{before}{added}"));
        assert_eq!(with_setup(&with_check(&after, "ruff").unwrap(), "npm ci").unwrap(), after);
        assert_eq!(with_check(&after, "pytest").unwrap(), after.replace("'make \"all\"'", "\"pytest\""));
    }
}
