//! A task's card, with its subtasks under it.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::parts::{self, key};
use super::view::View;
use crate::model::ids::{Priority, TaskName};
use crate::text;
use crate::views::activity::WorkerView;
use crate::views::item::ItemKind;
use crate::views::plan::Wait;
use crate::views::tasks::{TaskState, TaskView};
use crate::web::address::Page;
use crate::web::card;

/// How many subtasks a card names.
const MAX_SUBTASKS: usize = 6;

/// What the overview says of every card, looked up once.
pub(super) struct Cards<'v> {
    view: &'v View<'v>,
    in_attention: BTreeSet<&'v TaskName>,
    holders: BTreeMap<&'v TaskName, &'v WorkerView>,
    subtasks: BTreeMap<&'v TaskName, Vec<&'v TaskView>>,
}

impl<'v> Cards<'v> {
    pub(super) fn of(view: &'v View<'v>) -> Self {
        let overview = &view.overview;
        let mut subtasks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for task in &overview.tasks {
            if let Some(parent) = &task.parent {
                subtasks.entry(parent).or_default().push(task);
            }
        }
        let lanes: BTreeMap<_, _> = overview.tasks.iter().map(|task| (&task.name, &task.lane)).collect();
        // A role that merges a copy of a task does not have it.
        let held = |worker: &'v WorkerView| worker.tasks.iter().map(move |task| (task, worker));
        let holders = overview
            .workers()
            .flat_map(held)
            .filter(|(task, worker)| lanes.get(task).is_some_and(|lane| *lane == worker.role.as_str()))
            .collect();
        let about_tasks =
            overview.attention.iter().filter(|item| !matches!(item.kind, ItemKind::Leftover | ItemKind::LateResult));
        Self { view, in_attention: about_tasks.flat_map(|item| &item.tasks).collect(), holders, subtasks }
    }

    pub(super) fn needs_operator(&self, task: &TaskView) -> bool {
        !task.landed && self.in_attention.contains(&task.name)
    }

    /// What is happening to a card: a state, for its colour, and a word.
    pub(super) fn standing(&self, task: &TaskView) -> (String, String) {
        let (state, word) = match (task.state, self.holders.get(&task.name)) {
            (TaskState::Landing, _) if task.rests_with_github && self.needs_operator(task) => ("waiting", "needs you"),
            (TaskState::Landing, _) if task.rests_with_github => ("working", "in review"),
            (TaskState::Landing, _) => ("working", "being tested"),
            (TaskState::Finished, _) if self.view.is_in_a_run(task) => ("working", "in the queue"),
            (TaskState::Landed, _) => ("landed", "landed"),
            (TaskState::Reverted, _) => ("landed", "reverted"),
            (TaskState::Cancelled, _) => ("landed", "cancelled"),
            _ if self.needs_operator(task) => ("waiting", "needs you"),
            (TaskState::Finished, _) => ("finished", "finished"),
            (TaskState::Waiting, _) if matches!(task.wait, Some(Wait::Start(_))) => ("paused", "parked"),
            (TaskState::Waiting, _) => ("queued", "waiting"),
            _ if task.bound_for.is_some() => ("queued", "on its way"),
            (_, Some(worker)) => return (worker.state.to_string(), worker.state.to_string()),
            (TaskState::Queued, _) => ("queued", "queued"),
            (state, _) => return (state.to_string(), state.to_string()),
        };
        (state.into(), word.into())
    }

    pub(super) fn state(&self, task: &TaskView) -> Markup {
        let (state, word) = self.standing(task);
        html! { span.state data-state=(state) { (word) } }
    }

    /// Whether its parent's card says all that there is to say of it.
    pub(super) fn is_only_under_parent(task: &TaskView) -> bool {
        let rests = matches!(task.wait, Some(Wait::Parent(_) | Wait::Tasks(_))) && task.subtasks.is_none();
        task.parent.is_some() && (rests || task.landed)
    }

    fn subtasks(&self, task: &TaskView) -> Markup {
        let Some(tally) = task.subtasks else { return html! {} };
        let mut subtasks =
            if task.is_finished { Vec::new() } else { self.subtasks.get(&task.name).cloned().unwrap_or_default() };
        subtasks.sort_by_key(|subtask| subtask.is_finished);
        subtasks.truncate(MAX_SUBTASKS);
        html! {
            p.tally { progress value=(tally.done) max=(tally.total) aria-hidden="true" {} (tally) }
            @if !subtasks.is_empty() {
                ul.subtasks {
                    @for subtask in &subtasks {
                        li {
                            (self.view.task_link(subtask.name.as_str())) (self.state(subtask))
                            @if let Some(wait @ Wait::Tasks(_)) = &subtask.wait { p.lineage { "Waits for " (text::excerpt(&wait.to_string(), 120)) } }
                        }
                    }
                    @if subtasks.len() < tally.total { li.quiet { "and " (tally.total - subtasks.len()) " more" } }
                }
            }
        }
    }

    pub(super) fn card(&self, task: &TaskView) -> Markup {
        let view = self.view;
        let id = task.id.as_str();
        let pooled = self.holders.get(&task.name).filter(|worker| view.project.team.workers_of(&worker.role).len() > 1);
        let tool = |verb, label: &str, sign: &str| {
            let label = format!("{label} {}", task.name);
            html! { a href=(view.links.sheet(verb, &[("id", id)], &view.page)) data-sheet aria-label=(label) title=(parts::sentence(verb)) { (sign) } }
        };
        html! {
            li.card id=(key("card", id)) data-state=(self.standing(task).0) {
                h4 { (view.task_link(task.name.as_str())) }
                @if !task.lineage.is_empty() { p.lineage { (text::excerpt(&task.lineage.join(" / "), 120)) } }
                @if let Some(wait @ (Wait::Tasks(_) | Wait::Parent(_))) = &task.wait { p.lineage { "Waits for " (text::excerpt(&wait.to_string(), 200)) } }
                @if let Some(pull) = task.live_pull_request() { p.lineage { (parts::pull_request(pull)) } }
                @else if task.is_back_from_landing() { p.lineage { "Back from landing" } }
                (self.subtasks(task))
                div.line {
                    (self.state(task))
                    @if task.priority != Priority::default().to_string() && !task.landed { span.tag title="Priority" { (task.priority) } }
                    @match &task.wait {
                        Some(wait @ Wait::Start(_)) => (start(view, task, wait, "Start")),
                        _ if task.state == TaskState::Finished && task.is_due() && !view.is_in_a_run(task) => { a.button.good href=(view.links.sheet("land", &[("id", id)], &view.page)) data-sheet aria-label={ "Land " (task.name) } { "Land" } },
                        _ => @if let Some(worker) = pooled { span.quiet { (worker.worker) } } @else { (view.age(task.since())) },
                    }
                }
                @if !task.is_finished { div.tools { (tool("edit", "Edit", "✎")) (tool("cancel", "Cancel", "×")) } }
            }
        }
    }
}

/// The button that starts a waiting card.
pub(super) fn start(view: &View, task: &TaskView, wait: &Wait, label: &str) -> Markup {
    let id = task.id.as_str();
    html! {
        form.inline id=(key("start", id)) method="post" action=(view.links.action("start", &[("id", id)], &view.page)) {
            (parts::seen(card::mark_of_wait(wait)))
            button aria-label=[(view.page == Page::Board).then(|| format!("{label} {}", task.name))] { (label) }
        }
    }
}
