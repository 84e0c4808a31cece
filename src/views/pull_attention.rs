//! What pushes and pull requests need the operator for.

use super::item::{Item, ItemKind};
use super::project::Project;
use super::pull_request::PullView;
use super::tasks::{TaskState, TaskView};
use crate::model::landing::{QueueState, Setback, Unclosed};
use crate::model::pull_request::{Awaited, Standing};
use crate::model::remedy::Remedy;
use crate::text;

pub(super) fn items(project: &Project, queue: &QueueState, tasks: &[TaskView]) -> Vec<Item> {
    if !project.lands_by_pull_request() {
        return Vec::new();
    }
    let retry =
        if project.store.daemon_is_running() { "The daemon tries again" } else { "The next landing tries again" };
    let summary = |names: String, setback: &Setback| {
        format!("{names} cannot land for now, and nothing is lost. {retry}: {}", text::excerpt(&setback.summary, 1500))
    };
    let mut items = Vec::new();
    let mut in_outage = Vec::new();
    for task in tasks.iter().filter(|task| task.can_land() && task.parent.is_none()) {
        match (&task.setback, &task.pull_request) {
            (Some(setback), _) if setback.is_outage => in_outage.push((&task.name, setback)),
            (Some(setback), _) => {
                let item = Item::new(ItemKind::LandingBlocked, &task.id, summary(task.name.to_string(), setback));
                items.push(
                    item.about(&task.name)
                        .since(Some(setback.since))
                        .or_for_task(Remedy::Land)
                        .or_for_task(Remedy::Cancel),
                );
            }
            (None, Some(pull)) => items.extend(of_pull_request(task, pull)),
            (None, None) => {}
        }
    }
    if let Some((_, first)) = in_outage.first() {
        let names = text::excerpt(&text::join(in_outage.iter().map(|(name, _)| name), ", "), 200);
        let item = Item::new(ItemKind::LandingBlocked, "remote", summary(names, first));
        items.push(item.since(in_outage.iter().map(|(_, setback)| setback.since).min()).remedy(Remedy::LandAll));
    }
    for Unclosed { task, url, cause, .. } in &queue.unclosed {
        if tasks.iter().all(|card| card.id != task.id) {
            let matter = format!("{} was cancelled, and its pull request is still open. {retry}: {cause}", task.name);
            let close = Remedy::Shell(format!("gh pr close {}", text::quote(url)));
            items.push(Item::new(ItemKind::PullRequestStuck, &task.id, matter).remedy(close));
        }
    }
    items
}

fn of_pull_request(task: &TaskView, pull: &PullView) -> Option<Item> {
    let TaskView { name, id, .. } = task;
    let PullView { number, url, branch, .. } = pull;
    let item = |kind, matter: String| {
        Item::new(kind, id, format!("pull request #{number} of {name} {matter} {url}"))
            .about(name)
            .since(Some(pull.since))
    };
    let ended =
        |matter| item(ItemKind::PullRequestClosed, matter).or_for_task(Remedy::Land).or_for_task(Remedy::Cancel);
    match &pull.standing {
        Standing::Closed => Some(ended("was closed without a merge. Landing it again reopens it.".into())),
        Standing::BranchDeleted => Some(ended(format!(
            "has lost its branch {branch}, which the remote no longer has. The task still has its commits, and \
             landing it again pushes them anew."
        ))),
        Standing::Open(awaited) if awaited.needs_operator() && task.state == TaskState::Landing => {
            let advice = match awaited {
                Awaited::Outsiders(_) => {
                    "GitHub does not list them as owner, member or collaborator, so no agent is told. Pass on what you \
                     agree with, or dismiss the review."
                }
                _ => "Settle that on GitHub, or send the task back with a comment.",
            };
            let item = item(ItemKind::PullRequestStuck, format!("waits for {awaited}. {advice}"));
            Some(item.or_for_task(Remedy::Reopen).or_for_task(Remedy::Cancel))
        }
        Standing::Open(_) | Standing::Merged(_) => None,
    }
}
