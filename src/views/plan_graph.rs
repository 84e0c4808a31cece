//! The tasks of one plan, in steps: each task comes one step after the last of those that it waits for.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::project::Project;
use super::snapshot::Snapshot;
use super::tasks::{self, TaskView};
use crate::error::Result;
use crate::model::task::Task;

pub(crate) struct PlanGraph {
    /// Each comes after all that it waits for.
    pub(crate) nodes: Vec<Node>,
}

pub(crate) struct Node {
    pub(crate) task: TaskView,
    /// From 0.
    pub(crate) step: usize,
    /// The places in the graph of the tasks that it comes after.
    pub(crate) after: Vec<usize>,
}

/// The task and all that are tied to it by `--after`, however indirectly, oldest first.
fn tied_to(project: &Project, task: &Task) -> Result<Vec<Task>> {
    let cards = project.store.cards()?;
    let mut followers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for card in &cards {
        for earlier in &card.ties().after {
            followers.entry(&earlier.id).or_default().push(card);
        }
    }
    let mut found = BTreeMap::new();
    let mut due = vec![task.clone()];
    while let Some(task) = due.pop() {
        let id = task.key().id.clone();
        if let Entry::Vacant(place) = found.entry(id.clone()) {
            due.extend(project.store.tasks(&task.ties().after)?);
            due.extend(followers.get(&id).into_iter().flatten().copied().cloned());
            place.insert(task);
        }
    }
    Ok(found.into_values().collect())
}

impl PlanGraph {
    /// The plan of a task's subtasks; or else the one that it is a part of. `None` for a task that stands alone.
    pub(crate) fn of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Option<Self>> {
        let mut members = match task.parent() {
            _ if !task.ties().subtasks.is_empty() => project.store.subtasks(task)?,
            Some(parent) => project.store.subtasks(&project.store.task(parent)?)?,
            None => tied_to(project, task)?,
        };
        let awaited: BTreeSet<_> =
            members.iter().flat_map(|member| &member.ties().after).map(|key| key.id.clone()).collect();
        members.retain(|member| !member.is_cancelled() || awaited.contains(&member.key().id));
        if members.iter().all(|member| member.key() == task.key()) {
            return Ok(None);
        }
        let mut unplaced: Vec<_> = members.iter().zip(tasks::describe(project, snapshot, &members)?).collect();
        let mut nodes = Vec::new();
        let mut places = BTreeMap::new();
        // No cycle can be made, so each step places at least one.
        for step in 0..members.len() {
            let later: BTreeSet<_> = unplaced.iter().map(|(member, _)| &member.key().id).collect();
            let is_free =
                |(member, _): &mut (&Task, TaskView)| member.ties().after.iter().all(|key| !later.contains(&key.id));
            for (member, task) in unplaced.extract_if(.., is_free) {
                let after = member.ties().after.iter().filter_map(|key| places.get(&key.id).copied()).collect();
                places.insert(&member.key().id, nodes.len());
                nodes.push(Node { task, step, after });
            }
        }
        Ok(Some(Self { nodes }))
    }
}
