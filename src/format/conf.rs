//! SwarmForge's `swarmforge.conf`, which `init` converts.

use std::path::Path;

use super::fault::Fault;
use super::roster::{self, Roster, RosterRow};
use crate::error::Result;
use crate::model::ids::RoleName;
use crate::model::team::Receive;

pub(crate) struct Conf {
    pub(crate) roster: Roster,
    /// The arguments of each role's agent, for roles that have some.
    pub(crate) args: Vec<(RoleName, Vec<String>)>,
}

pub(crate) fn parse(text: &str, root: &Path) -> Result<Conf, Fault> {
    let mut args = Vec::new();
    let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let roster = Roster::from_rows(lines.map(|(line, number)| {
        let row = parse_line(line, root).map(|(entry, words)| {
            if !words.is_empty() {
                args.push((entry.role.clone(), words));
            }
            entry
        });
        (number, row)
    }))?;
    Ok(Conf { roster, args })
}

fn parse_line(line: &str, root: &Path) -> Result<(RosterRow, Vec<String>), String> {
    // SwarmForge hands the arguments to a shell, so quotes group words.
    let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
    let [directive, role, agent, worktree, rest @ ..] = words.as_slice() else {
        return Err("expected `window ROLE AGENT WORKTREE`".into());
    };
    if !matches!(directive.as_str(), "window" | "window-invisible") {
        return Err(format!("unknown directive '{directive}'; expected `window`"));
    }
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
        assert_eq!(parse("\npane a b c\n", Path::new("/p")).err().unwrap().line, Some(2));
    }
}
