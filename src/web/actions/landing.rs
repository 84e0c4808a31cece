//! Landing and reverting. What runs checks does so in the background.

use super::order::Order;
use crate::commands::{land, revert};
use crate::error::Result;
use crate::model::ids::{self, TaskId};
use crate::model::landing::UnwantedCommits;
use crate::ops::sink::Sink;
use crate::text;
use crate::views::identity;
use crate::views::revision::{Reviewed, Revision};
use crate::web::form::{SEEN, SEEN_OF};

fn land_order<'a>(names: &'a [String], reviewed: &'a Reviewed) -> land::order::Order<'a> {
    land::order::Order { names, reviewed, unwanted: UnwantedCommits::Refuse, is_dry_run: false }
}

/// The task of the order's id, or else those that the form has named, each as it was shown.
pub(super) fn land(order: &Order, say: Sink) -> Result<Vec<String>> {
    identity::require_operator("land")?;
    order.refuse_comments()?;
    let seen_task = |(field, seen): (&str, String)| {
        let id = if field == SEEN { order.id } else { field.strip_prefix(SEEN_OF)? };
        Some((TaskId::as_written(id), Revision::parse(&seen)))
    };
    let reviewed: Reviewed = order.fields.filled().filter_map(seen_task).collect();
    let names: Vec<_> =
        if order.id.is_empty() { reviewed.keys().map(TaskId::to_string).collect() } else { vec![order.id.to_owned()] };
    if !order.project.team.has_task_branches() {
        return land::land(order.project, &land_order(&names, &reviewed), say, say).map(|()| Vec::new());
    }
    let tasks = land::admit(order.project, &land_order(&names, &reviewed))?;
    let keys: Vec<_> = tasks.iter().map(|task| task.key().clone()).collect();
    let title = match keys.len() {
        0 => "Landing all finished tasks".to_owned(),
        1..=3 => format!("Landing {}", ids::task_names(&keys)),
        count => format!("Landing {}", text::count(count, "task")),
    };
    let said = format!("{title} in the background.");
    let ids = keys.into_iter().map(|key| key.id).collect();
    order.runs.start(order.project, title, ids, move |project, say| {
        land::land(project, &land_order(&names, &reviewed), say, say)
    })?;
    Ok(vec![said])
}

pub(super) fn revert(order: &Order) -> Result<Vec<String>> {
    identity::require_operator("task revert")?;
    let task = order.task()?;
    order.require_seen(&task)?;
    let title = format!("Reverting {}", task.name());
    let said = format!("{title} in the background.");
    let id = task.key().id.clone();
    order
        .runs
        .start(order.project, title, vec![id.clone()], move |project, say| revert::revert(project, id.as_str(), say))?;
    Ok(vec![said])
}

/// Takes the report of a run that has ended off the other pages. The landing page keeps it.
pub(super) fn dismiss(order: &Order) -> Vec<String> {
    if let Ok(number) = order.id.parse() {
        order.runs.update(number, |run| run.is_dismissed = true);
    }
    Vec::new()
}
