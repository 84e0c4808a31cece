//! `swarmctl allow`: the operator's leave for one role to break one rule.

use super::change;
use crate::error::{Error, Result};
use crate::model::globs::Globs;
use crate::model::ids::Task;
use crate::model::rule::{Allowance, Level, Rule};
use crate::store::journal::Event;
use crate::text;
use crate::views::Project;

fn parse_rule(name: &str) -> Result<Rule> {
    let liftable = || Rule::ALL.iter().filter(|(rule, _)| !rule.always_blocks()).map(|(_, name)| *name);
    match Rule::parse(name) {
        Some(rule) if rule.always_blocks() => {
            Err(Error::refused(format!("the rule '{rule}' always blocks and cannot be lifted"))
                .hint("Follow the remedy that the block printed; `swarmctl log` shows it again."))
        }
        Some(rule) => Ok(rule),
        None => {
            Err(Error::failed(format!("Unknown rule '{}'{}", text::excerpt(name, 40), text::suggest(name, liftable())))
                .hint(format!("Run `swarmctl allow` again with one of: {}.", text::join(liftable(), ", "))))
        }
    }
}

pub(crate) fn allow(
    project: &Project,
    role: &str,
    rule: &str,
    task: Option<&str>,
    paths: Globs,
    reason: &str,
) -> Result<Allowance> {
    let (seat, rule) = (project.seat(role)?, parse_rule(rule)?);
    if project.settings.level == Level::Strict {
        return Err(Error::refused("at level strict no rule can be lifted")
            .hint("Change the rule under [rules], or the level, in .swarmforge/config.toml; `swarmctl doctor` checks the file."));
    }
    change(project, |tx| {
        let task = task.map(|name| tx.board().map(|board| board.identify(&Task::named(name)))).transpose()?;
        let allowance = Allowance { role: seat.role.clone(), rule, task, paths, reason: text::excerpt(reason, 500) };
        if tx.state()?.allowances.contains(&allowance) {
            return Ok(allowance);
        }
        let event = Event::new("allowance", &seat.role)
            .tasks(&allowance.task)
            .detail(format!("reason: {reason} {}", allowance.paths));
        tx.log(Event { rule: Some(rule.to_string()), ..event });
        tx.state()?.allowances.push(allowance.clone());
        Ok(allowance)
    })
}

/// Returns how many allowances ended.
pub(crate) fn revoke(project: &Project, role: &str, rule: &str) -> Result<usize> {
    let (seat, rule) = (project.seat(role)?, parse_rule(rule)?);
    change(project, |tx| {
        let ended =
            tx.state()?.allowances.extract_if(.., |given| given.role == seat.role && given.rule == rule).count();
        if ended > 0 {
            tx.log(Event { rule: Some(rule.to_string()), ..Event::new("allowance_revoked", &seat.role) });
        }
        Ok(ended)
    })
}
