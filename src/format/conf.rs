//! SwarmForge's `swarmforge.conf`, which `init` converts.

use std::path::Path;

use super::fault::Fault;
use super::roster::{self, Roster, RosterRow};
use super::routes;
use crate::error::Result;
use crate::model::ids::RoleName;
use crate::model::team::Receive;
use crate::model::team::Routes;
use crate::text;

pub(crate) struct Conf {
    pub(crate) roster: Roster,
    /// Its card types.
    pub(crate) routes: Routes,
    /// The arguments of each role's agent, for roles that have some.
    pub(crate) args: Vec<(RoleName, Vec<String>)>,
}

/// The lines that are skipped are the roster's warnings.
pub(crate) fn parse(text: &str, root: &Path) -> Result<Conf, Fault> {
    let mut rows = Vec::new();
    let mut args = Vec::new();
    let mut warnings = Vec::new();
    let mut cards = Vec::new();
    let mut is_host = false;
    for (line, number) in text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.starts_with('#')) {
        // SwarmForge hands the arguments to a shell, so quotes group words.
        let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
        let Some((directive, words)) = words.split_first() else { continue };
        let skipped = match directive.as_str() {
            "window" | "window-invisible" => {
                let (row, own) = window(words, root).map_err(|fault| Fault::at(number, fault))?;
                if !own.is_empty() && row.has_agent() {
                    args.push((row.role.clone(), own));
                }
                rows.push((number, Ok(row)));
                continue;
            }
            "card" => {
                let (name, roles) =
                    words.split_first().ok_or_else(|| Fault::at(number, "expected `card TYPE ROLE...`"))?;
                cards.push((number, name.clone(), roles.to_vec()));
                continue;
            }
            other => format!("the directive '{}' is unknown, and skipped", text::excerpt(other, 40)),
        };
        is_host |= directive.eq_ignore_ascii_case("lieutenant");
        warnings.push(Fault::at(number, skipped));
    }
    if rows.is_empty() && is_host {
        return Err(Fault::new(format!(
            "it has a lieutenant and no `window`, so this folder is a host of projects. \
             They are in {}: run `swarmctl init` in one of them",
            root.join("projects").display()
        )));
    }
    if rows.is_empty() {
        return Err(Fault::new("it has no line `window ROLE AGENT WORKTREE`"));
    }
    let mut roster = Roster::of_agents(rows)?;
    roster.warnings.extend(warnings);
    let cards =
        cards.iter().map(|(line, name, roles)| (*line, name.as_str(), roles.iter().map(String::as_str).collect()));
    Ok(Conf { routes: routes::of_card_types(cards, &roster)?, roster, args })
}

fn window(words: &[String], root: &Path) -> Result<(RosterRow, Vec<String>), String> {
    let [role, agent, worktree, rest @ ..] = words else {
        return Err("expected `window ROLE AGENT WORKTREE`".into());
    };

    let mut entry = RosterRow::new(root, role, worktree, agent)?;
    let mut rest = rest.iter().peekable();
    if let Some(word) = rest.next_if(|word| roster::receive_mode(word) != Receive::Invalid) {
        entry.receive = roster::receive_mode(word);
    }
    if let Some(word) = rest.next_if(|word| roster::propagation(word).is_some()) {
        entry.propagation = roster::propagation(word).unwrap_or_default();
    }
    Ok((entry, rest.cloned().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_optional_and_the_rest_is_arguments() {
        let text = "# team\nwindow coder Codex master --model 'a b'\nwindow-invisible QA claude qa batch back-all\n";
        let conf = parse(text, Path::new("/p")).unwrap();
        assert!(
            conf.roster
                .render()
                .ends_with("coder\tmaster\tcodex\ttask\tforward-only\nQA\tqa\tclaude\tbatch\tback-all\n")
        );
        assert_eq!(conf.args, [(RoleName::parse("coder").unwrap(), vec!["--model".into(), "a b".into()])]);
        assert_eq!(parse("\nwindow a b\n", Path::new("/p")).err().unwrap().line, Some(2));
    }
}
