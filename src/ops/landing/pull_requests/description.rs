//! Gathering what a task's pull request says: its text, and the evidence for it.

use std::slice;

use crate::error::Result;
use crate::format::landing::Squashed;
use crate::format::pull_request::{Body, Source};
use crate::model::event::Event;
use crate::model::pull_facts::Description;
use crate::model::settings::Check;
use crate::model::task::Task;
use crate::views::project::Project;
use crate::views::{task_report, timeline};

/// What a check has printed is left out, and so are the operator's comments and answers: a pull request may be public.
pub(super) fn of(project: &Project, task: &Task) -> Result<Description> {
    let family = project.store.with_subtasks(slice::from_ref(task))?;
    let events = timeline::events_with_subtasks(project, slice::from_ref(task))?;
    let commits = task_report::commits(project, task)?;
    let listed: Vec<_> = commits.iter().map(|made| Squashed { author: &made.role, subject: &made.subject }).collect();
    let text = project.store.task_text(task.name())?.unwrap_or_else(|| task.name().to_string());
    let body = Body {
        task: task.key(),
        text: &text,
        source: if task.record().issue.is_some() { Source::Issue } else { Source::Team },
        closes: family.iter().filter_map(|member| Some(member.record().issue.as_ref()?.number)).collect(),
        commits: &listed,
        checks: last_runs(project, &events),
        overrides: events.iter().filter(|event| event.kind.is_override()).map(describe_override).collect(),
    };
    Ok(Description { title: task_report::title(project, task, &commits), body: body.render() })
}

/// The last run of each check of the settings, which is that before the push.
fn last_runs(project: &Project, events: &[Event]) -> Vec<String> {
    let last = |check: &Check| {
        let run = events.iter().filter_map(|event| event.run.as_ref()).rfind(|run| run.name == check.name())?;
        Some(format!("{}: {}", run.name, run.result))
    };
    project.settings.checks.iter().filter_map(last).collect()
}

fn describe_override(event: &Event) -> String {
    let rule = event.rule.as_deref().unwrap_or("hotfix");
    format!("{}, by {}: {}", rule, event.who().unwrap_or_default(), event.detail)
}
