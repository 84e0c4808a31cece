//! The cards, with what has become of them.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;

use super::pick;
use super::project::Project;
use crate::error::{Error, Result};
use crate::format::board::{Board, BoardRow};
use crate::model::ids::{CommitId, DONE, RoleName, TaskId, TaskName};
use crate::model::task::Task;
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskView {
    pub(crate) name: TaskName,
    pub(crate) id: TaskId,
    /// A role, or `done`.
    pub(crate) lane: String,
    /// The main checkout's HEAD reaches its commit, or did so before a rebase.
    pub(crate) landed: bool,
    /// The commit with which it finished.
    pub(crate) commit: Option<CommitId>,
    pub(crate) lineage: Vec<String>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) updated: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) is_finished: bool,
    /// `land` has seen it on a branch at some time.
    #[serde(skip)]
    pub(crate) has_ever_landed: bool,
}

impl TaskView {
    pub(crate) fn can_land(&self) -> bool {
        self.commit.is_some() && !self.landed
    }

    /// Whether `land` takes it without being given its name. One that has left the branch may have been squashed, or
    /// taken out on purpose.
    pub(crate) fn is_due(&self) -> bool {
        self.can_land() && !self.has_ever_landed
    }

    pub(crate) fn has_left(&self) -> bool {
        self.can_land() && self.has_ever_landed
    }
}

/// The cards in board order. Of the finished ones it has the last `most_finished`, and any that finished at the same
/// instant as the first of those.
pub(crate) fn of_board(project: &Project, board: &Board, most_finished: usize) -> Result<Vec<TaskView>> {
    let mut finishes: Vec<_> =
        board.rows.iter().filter(|row| row.lane.is_none()).map(|row| row.card().updated).collect();
    finishes.sort_unstable();
    let earliest = finishes.get(finishes.len().saturating_sub(most_finished)).copied().flatten();
    let shown = board.rows.iter().filter(|row| row.lane.is_some() || row.card().updated >= earliest);
    describe(project, &shown.map(|row| project.store.task_of(row)).collect::<Result<Vec<_>>>()?)
}

/// The commits of those tasks that the main checkout's branch has.
fn landed_commits(project: &Project, tasks: &[Task]) -> Result<HashSet<CommitId>> {
    let repo = project.repo();
    let commits: Vec<_> = tasks.iter().filter_map(Task::finished_commit).collect();
    if commits.is_empty() || repo.checkout().is_err() || repo.head()?.is_none() {
        return Ok(HashSet::new());
    }
    let mut landed = repo.reached_by_head(commits.into_iter())?;
    let mut left: Vec<_> =
        tasks.iter().filter_map(|task| task.record().landed_at.zip(task.finished_commit())).collect();
    left.retain(|(_, commit)| !landed.contains(*commit));
    left.sort_by_key(|(at, _)| Reverse(*at));
    landed.extend(repo.replayed_in_head(left.into_iter().map(|(_, commit)| commit))?);
    Ok(landed)
}

/// Asks git, once for all of them, which have landed.
pub(crate) fn describe(project: &Project, tasks: &[Task]) -> Result<Vec<TaskView>> {
    let landed = landed_commits(project, tasks)?;
    let view = |task: &Task| TaskView {
        name: task.name().clone(),
        id: task.key().id.clone(),
        lane: task.lane().map_or(DONE, RoleName::as_str).to_owned(),
        landed: match task.finished_commit() {
            Some(commit) => landed.contains(commit),
            // The first release landed SwarmForge's cards without noting the commit, so there is none to ask about.
            None => task.is_finished() && task.record().landed_at.is_some(),
        },
        commit: task.finished_commit().cloned(),
        lineage: task.record().lineage.clone(),
        created: task.card().and_then(|card| card.created),
        updated: task.card().and_then(|card| card.updated),
        is_finished: task.is_finished(),
        has_ever_landed: task.record().landed_at.is_some(),
    };
    Ok(tasks.iter().map(view).collect())
}

/// A sentence on the tasks that have landed before and are not on the branch now, if there are any.
pub(crate) fn name_those_that_left<'v>(views: impl IntoIterator<Item = &'v TaskView>) -> Option<String> {
    let names = text::join(views.into_iter().filter(|view| view.has_left()).map(|view| &view.name), ", ");
    (!names.is_empty()).then(|| {
        let names = text::excerpt(&names, 200);
        format!(
            "Landed before, but git does not find it on this branch: {names}. `swarmctl land NAME` lands one again."
        )
    })
}

/// The card that has this id, or this name in any letter case.
pub(crate) fn find_exactly<'b>(board: &'b Board, typed: &str) -> Option<&'b BoardRow> {
    let typed = typed.trim();
    board.with_id(&TaskId::as_written(typed)).or_else(|| board.named(&TaskName::as_written(typed)))
}

/// The same, or else the one card whose id starts so.
pub(crate) fn find<'b>(board: &'b Board, typed: &str) -> Result<&'b BoardRow> {
    if let Some(row) = find_exactly(board, typed) {
        return Ok(row);
    }
    if !board.rows.iter().any(|row| row.task.id.as_str().starts_with(typed)) {
        let near = text::suggest(typed, board.rows.iter().map(|row| row.task.name.as_str()));
        let typed = text::excerpt(typed, 90);
        return Err(Error::failed(format!("Unknown task '{typed}'{near}")).hint("`swarmctl task list` lists them."));
    }
    let named = board.rows.iter().map(|row| (vec![row.task.id.to_string()], row));
    pick::one(typed, "task", "swarmctl task list", named.collect())
}

/// `M1/2 (milestone/phase)`, without the brackets where the settings name no levels.
pub(crate) fn describe_lineage(project: &Project, lineage: &[String]) -> Option<String> {
    match (lineage, project.settings.lineage.as_slice()) {
        ([], _) => None,
        (_, []) => Some(lineage.join("/")),
        (_, levels) => Some(format!("{} ({})", lineage.join("/"), levels.join("/"))),
    }
}
