//! The cards, with what has become of them.

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use crate::error::{Error, Result};
use crate::format::board::{Board, Card};
use crate::model::ids::{CommitId, Task};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskView {
    pub(crate) name: String,
    pub(crate) id: String,
    /// A role, or `done`.
    pub(crate) lane: String,
    /// The main checkout's branch has its commit.
    pub(crate) landed: bool,
    /// The commit with which it finished.
    pub(crate) commit: Option<CommitId>,
    pub(crate) lineage: Vec<String>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) updated: Option<Timestamp>,
}

impl TaskView {
    pub(crate) fn task(&self) -> Task {
        Task { id: self.id.clone(), name: self.name.clone() }
    }

    pub(crate) fn can_land(&self) -> bool {
        self.commit.is_some() && !self.landed
    }
}

/// The cards in board order, leaving out all but the last `most_done` to finish.
pub(crate) fn views(project: &Project, board: &Board, most_done: usize) -> Result<Vec<TaskView>> {
    let mut finished: Vec<_> = board.cards.iter().filter(|card| card.is_done()).map(|card| &card.updated).collect();
    finished.sort_unstable();
    let oldest = finished.get(finished.len().saturating_sub(most_done));
    let view = |card: &Card| {
        let record = project.store.task(&card.task)?;
        Ok(TaskView {
            name: card.task.name.clone(),
            id: card.task.id.clone(),
            lane: card.lane.clone(),
            landed: card.is_done() && record.landed_at.is_some(),
            commit: record.commit.filter(|_| card.is_done()),
            lineage: record.lineage,
            created: card.created.parse().ok(),
            updated: card.updated.parse().ok(),
        })
    };
    let shown = board.cards.iter().filter(|card| !card.is_done() || Some(&&card.updated) >= oldest);
    let mut views: Vec<_> = shown.map(view).collect::<Result<_>>()?;
    // The operator may have merged some by hand.
    let unlanded = views.iter().filter(|view| !view.landed).filter_map(|view| view.commit.as_ref());
    let merged = project.repo().reached_by_head(unlanded).unwrap_or_default();
    for view in &mut views {
        view.landed |= view.commit.as_ref().is_some_and(|commit| merged.contains(commit));
    }
    Ok(views)
}

/// A card by its name in any letter case, its id, or a unique prefix of its id.
pub(crate) fn find(board: &Board, typed: &str) -> Result<Card> {
    if let Some(card) = board.find(&Task::named(typed.trim())) {
        return Ok(card.clone());
    }
    let near = text::suggest(typed, board.cards.iter().map(|card| card.task.name.as_str()));
    if !board.cards.iter().any(|card| card.task.id.starts_with(typed)) {
        let typed = text::excerpt(typed, 90);
        return Err(Error::failed(format!("Unknown task '{typed}'{near}")).hint("`swarmctl task list` lists them."));
    }
    let named = board.cards.iter().map(|card| (vec![card.task.id.clone()], card.clone()));
    super::pick(typed, "task", "swarmctl task list", named.collect())
}

/// `M1/2 (milestone/phase)`, without the brackets where the settings name no levels.
pub(crate) fn describe_lineage(project: &Project, lineage: &[String]) -> Option<String> {
    let levels = &project.settings.lineage;
    let named = Some(format!(" ({})", levels.join("/"))).filter(|_| !levels.is_empty());
    Some(lineage.join("/") + &named.unwrap_or_default()).filter(|_| !lineage.is_empty())
}
