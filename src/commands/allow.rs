//! `swarmctl allow`: the operator's leave for one role to break one rule.

use strum::IntoEnumIterator;

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::globs::Globs;
use crate::model::ids::{TaskRef, UnknownFields};
use crate::model::rule::{Allowance, Level, Rule};
use crate::ops::transact;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

fn parse_rule(name: &str) -> Result<Rule> {
    let liftable = || Rule::iter().filter(|rule| !rule.always_blocks()).map(<&str>::from);
    match name.trim().replace('_', "-").parse::<Rule>() {
        Ok(rule) if rule.always_blocks() => {
            Err(Error::refused(format!("the rule '{rule}' always blocks and cannot be lifted"))
                .hint("Follow the remedy that the block printed; `swarmctl log` shows it again."))
        }
        Ok(rule) => Ok(rule),
        Err(_) => {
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
    let role = &project.worker(role)?.role.name;
    let rule = parse_rule(rule)?;
    if project.settings.level == Level::Strict {
        return Err(Error::refused("at level strict no rule can be lifted")
            .hint("Change the rule under [rules], or the level, in .swarmforge/config.toml; `swarmctl doctor` checks the file."));
    }
    transact::change(project, |tx| {
        let task = task.map(|typed| task_meant(tx, typed)).transpose()?;
        let allowance = Allowance {
            role: role.clone(),
            rule,
            task,
            paths,
            reason: text::excerpt(reason, 500),
            unknown: UnknownFields::new(),
        };
        if tx.state.allowances.contains(&allowance) {
            return Ok(allowance);
        }
        let event = Event::new(EventKind::Allowance, role)
            .rule(rule)
            .tasks(&allowance.task)
            .detail(format!("reason: {reason} {}", allowance.paths));
        tx.log(event);
        // The first release does not know these rules, and could not read the live state.
        if matches!(rule, Rule::Scope | Rule::Evidence) {
            tx.require_format(SECOND_FORMAT)?;
        }
        tx.state.allowances.push(allowance.clone());
        Ok(allowance)
    })
}

/// A card, or else a task that is only a name in mail.
fn task_meant(tx: &Tx, typed: &str) -> Result<TaskRef> {
    let board = tx.store().board()?;
    let row = board.rows().iter().find(|row| row.task.answers_to(typed));
    Ok(row.map_or_else(|| TaskRef::named(typed), |row| row.task.clone()))
}

/// Returns how many allowances ended.
pub(crate) fn revoke(project: &Project, role: &str, rule: &str) -> Result<usize> {
    let role = &project.worker(role)?.role.name;
    let rule = parse_rule(rule)?;
    transact::change(project, |tx| {
        let ended = tx.state.allowances.extract_if(.., |given| given.role == *role && given.rule == rule).count();
        if ended > 0 {
            tx.log(Event::new(EventKind::AllowanceRevoked, role).rule(rule));
        }
        Ok(ended)
    })
}
