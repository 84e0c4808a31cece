//! The cards, with what has become of them.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;

use super::landed::Presence;
use super::pick;
use super::plan::{self, Tally, Wait};
use super::project::Project;
use super::pull_request::{PullStatus, PullView};
use super::snapshot::Snapshot;
use super::task_refs::HandEdit;
use crate::error::{Error, Result};
use crate::format::board::{Board, BoardRow};
use crate::model::ids::RouteName;
use crate::model::ids::WorkerName;
use crate::model::ids::{CommitId, DONE, TaskId, TaskName};
use crate::model::landing::{LandingRecord, Setback};
use crate::model::mail::MailState;
use crate::model::message::Purpose;
use crate::model::pull_request::Issue;
use crate::model::task::Task;
use crate::store::disk::Store;
use crate::text;

/// Where a task stands, from its stage, its mail and git together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum TaskState {
    /// It has no mail, on purpose.
    Waiting,
    Queued,
    Working,
    Held,
    /// It goes no further until the operator acts.
    Failed,
    Finished,
    /// It is in the candidate that is being tested, or in an open pull request.
    Landing,
    Landed,
    Reverted,
    /// Such a task has no card, so only `task show` says this.
    Cancelled,
}

impl TaskState {
    /// All that a card can be in.
    pub(crate) fn of_cards() -> impl Iterator<Item = Self> {
        <Self as strum::VariantArray>::VARIANTS.iter().copied().filter(|state| *state != Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TaskView {
    pub(crate) name: TaskName,
    pub(crate) id: TaskId,
    /// A role, `waiting` or `done`.
    pub(crate) lane: String,
    pub(crate) state: TaskState,
    /// The branch on which it lands has it.
    pub(crate) landed: bool,
    /// The commit with which it finished.
    pub(crate) commit: Option<CommitId>,
    /// With task branches, from its first claim until it lands.
    pub(crate) branch: Option<String>,
    /// Its latest.
    pub(crate) pull_request: Option<PullView>,
    pub(crate) issue: Option<Issue>,
    /// `None` is every role.
    pub(crate) route: Option<RouteName>,
    pub(crate) parent: Option<TaskName>,
    pub(crate) after: Vec<TaskName>,
    #[serde(rename = "waits_for")]
    pub(crate) wait: Option<Wait>,
    pub(crate) subtasks: Option<Tally>,
    pub(crate) level: Option<String>,
    pub(crate) priority: String,
    pub(crate) lineage: Vec<String>,
    pub(crate) created: Option<Timestamp>,
    pub(crate) updated: Option<Timestamp>,

    /// The lane to which its handoff is on its way, until the next delivery pass.
    #[serde(skip)]
    pub(crate) bound_for: Option<String>,
    /// Why it has come back from a landing, until its fixer has handed it on.
    #[serde(skip)]
    pub(crate) failure: Option<String>,
    /// The worker of a pool that is at work on it.
    #[serde(skip)]
    pub(crate) holder: Option<WorkerName>,
    #[serde(skip)]
    pub(crate) is_finished: bool,
    /// When `land` last saw it arrive on a branch, which may since have lost it.
    #[serde(skip)]
    pub(crate) landed_at: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) landing: LandingRecord,
    /// Tasks land by pull request, and this one's has its tip or was closed.
    #[serde(skip)]
    pub(crate) rests_with_github: bool,
    /// Tasks land by pull request, and a daemon pushes this one even without `auto`.
    #[serde(skip)]
    pub(crate) is_pushed_by_daemon: bool,
    /// What has kept it from being pushed, or its pull request from being followed, if that is tried again.
    #[serde(skip)]
    pub(crate) setback: Option<Setback>,
}

impl TaskView {
    /// Its state, with whom it is or what it waits for.
    pub(crate) fn standing(&self) -> String {
        match &self.wait {
            Some(wait) => format!("waiting for {wait}"),
            None if let Some(lane) = &self.bound_for => format!("on its way to {lane}"),
            None if self.is_finished || self.state == TaskState::Cancelled => self.state.to_string(),
            None => format!("{}, with {}", self.state, self.holder.as_ref().map_or(&*self.lane, WorkerName::as_str)),
        }
    }

    pub(crate) fn can_land(&self) -> bool {
        self.commit.is_some() && !self.landed && self.state != TaskState::Reverted
    }

    /// Whether `land` takes it without being given its name. One that has left the branch may have been squashed, or
    /// taken out on purpose.
    pub(crate) fn is_due(&self) -> bool {
        self.can_land() && self.landed_at.is_none() && self.parent.is_none() && !self.rests_with_github
    }

    /// Its pull request, until that is merged or the task has landed.
    pub(crate) fn live_pull_request(&self) -> Option<&PullView> {
        self.pull_request.as_ref().filter(|pull| pull.state != PullStatus::Merged && !self.landed)
    }

    /// Whether it has failed to land, and has not finished again since.
    pub(crate) fn is_back_from_landing(&self) -> bool {
        !self.is_finished && (self.landing.failures > 0 || self.failure.is_some() || self.live_pull_request().is_some())
    }

    /// When it landed, or else when it came into its lane.
    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.landed_at.filter(|_| self.landed).or(self.updated)
    }

    pub(crate) fn has_left(&self) -> bool {
        self.can_land() && self.landed_at.is_some()
    }
}

/// The cards in board order. Of the finished ones it has the last `most_finished`, any that finished at the same instant
/// as the first of those, and all that have yet to land.
pub(crate) fn of_board(
    project: &Project,
    snapshot: &Snapshot,
    board: &Board,
    most_finished: usize,
) -> Result<Vec<TaskView>> {
    let mut finishes: Vec<_> =
        board.rows().iter().filter(|row| row.lane.is_none()).map(|row| row.card().updated).collect();
    finishes.sort_unstable();
    let earliest = finishes.get(finishes.len().saturating_sub(most_finished)).copied().flatten();
    let is_recent = |task: &Task| !task.is_finished() || task.card().and_then(|card| card.updated) >= earliest;
    let may_be_unlanded = |task: &Task| {
        project.team.has_task_branches() || (task.finished_commit().is_some() && task.record().landed_at.is_none())
    };
    let mut tasks = board.rows().iter().map(|row| project.store.task_of(row)).collect::<Result<Vec<_>>>()?;
    tasks.retain(|task| is_recent(task) || may_be_unlanded(task));
    let mut views = describe(project, snapshot, &tasks)?;
    views.retain(|view| !view.is_finished || view.updated >= earliest || view.can_land());
    Ok(views)
}

/// Every unfinished card, every one that has yet to land, and the last others to finish. Its cost follows live work.
pub(crate) fn current(project: &Project, snapshot: &Snapshot) -> Result<Vec<TaskView>> {
    const RECENTLY_DONE: usize = 30;
    let views = of_board(project, snapshot, &snapshot.board, RECENTLY_DONE)?;
    // With role branches a card goes to the archive whether or not it has landed. A landing brings the earlier ones
    // along, so they are looked for only while more than the last few wait.
    let has_backlog = views.iter().filter(|view| view.is_finished).count() > RECENTLY_DONE;
    if has_backlog && !project.team.has_task_branches() && views.iter().any(TaskView::is_due) {
        let mut all = of_board(project, snapshot, &project.store.whole_board()?, RECENTLY_DONE)?;
        all.retain(|view| view.can_land() || snapshot.board.with_id(&view.id).is_some());
        return Ok(all);
    }
    Ok(views)
}

/// The state of each unfinished task that some mail will move.
fn states_by_mail<'s>(snapshot: &'s Snapshot) -> HashMap<&'s TaskId, TaskState> {
    let mut states = HashMap::new();
    // The last role's handoff is merge-only too, yet it finishes the card on delivery.
    for mail in snapshot.live().filter(|mail| mail.holder.is_none() || !mail.message.is_merge_only) {
        let state = match mail.state {
            MailState::Held => TaskState::Held,
            MailState::Failed => TaskState::Failed,
            MailState::Claimed => TaskState::Working,
            _ => TaskState::Queued,
        };
        for task in &mail.message.tasks {
            states.entry(&task.id).or_insert(state);
        }
    }
    states
}

/// For each task that a role has handed on and that is not yet delivered, the lane that its card will move to.
fn destinations<'s>(snapshot: &'s Snapshot) -> HashMap<&'s TaskId, String> {
    let mut lanes = HashMap::new();
    for message in snapshot.outbox.iter().map(|mail| &mail.message).filter(|message| message.from.role().is_some()) {
        let lane = match (message.purpose(), message.to.first()) {
            (Some(Purpose::Terminal), _) => DONE,
            (Some(_), Some(to)) if !message.is_merge_only => to.as_str(),
            _ => continue,
        };
        lanes.extend(message.tasks.iter().map(|task| (&task.id, lane.to_owned())));
    }
    lanes
}

/// Asks git, once for all of them, which have landed.
pub(crate) fn describe(project: &Project, snapshot: &Snapshot, tasks: &[Task]) -> Result<Vec<TaskView>> {
    let by_mail = states_by_mail(snapshot);
    let under_way = destinations(snapshot);
    let testing = &snapshot.state.landing.testing;
    let is_testing = !testing.is_empty() && project.store.queue_is_running();
    let is_by_pull_request = project.lands_by_pull_request();
    let repo = project.repo();
    let view = |((task, presence), wait): ((&Task, Presence), Option<Wait>)| {
        let id = &task.key().id;
        let record = task.record();
        let is_added_to = is_by_pull_request && task.is_proposed() && HandEdit::of(&repo, task)?.added().is_some();
        let is_proposed = is_by_pull_request && task.is_proposed() && !is_added_to;
        let state = match presence {
            _ if task.is_cancelled() => TaskState::Cancelled,
            _ if task.is_waiting() => TaskState::Waiting,
            _ if !task.is_finished() => by_mail.get(id).copied().unwrap_or(TaskState::Failed),
            Presence::Merged | Presence::Squashed(_) | Presence::Empty => TaskState::Landed,
            _ if is_testing && testing.contains(id) => TaskState::Landing,
            Presence::Reverted(_) => TaskState::Reverted,
            Presence::Absent if record.landing.stopped.is_some() => TaskState::Failed,
            Presence::Absent if is_by_pull_request && task.has_halted_pull_request() => TaskState::Failed,
            Presence::Absent if is_proposed => TaskState::Landing,
            Presence::Absent => TaskState::Finished,
        };
        let has_branch = record.landed_at.is_none() && !task.is_cancelled();
        Ok(TaskView {
            name: task.name().clone(),
            id: id.clone(),
            lane: task.lane_name().to_owned(),
            state,
            landed: state == TaskState::Landed,
            commit: task.finished_commit().cloned(),
            branch: if has_branch { record.branch.as_ref().map(|branch| branch.name.clone()) } else { None },
            pull_request: PullView::of(task).map(|pull| if is_added_to { pull.lacking_additions() } else { pull }),
            issue: record.issue.clone(),
            route: project.chain().of(task).route_name(),
            parent: task.parent().map(|parent| parent.name.clone()),
            after: task.ties().after.iter().map(|other| other.name.clone()).collect(),

            wait,
            bound_for: under_way.get(id).filter(|_| state == TaskState::Queued).cloned(),
            failure: record.comeback.failure.clone(),
            holder: task
                .lane()
                .filter(|_| state == TaskState::Working)
                .and_then(|role| record.holders.get(role))
                .cloned(),
            subtasks: Tally::of(project, &snapshot.board, task)?,
            level: project.settings.level_of(&record.lineage).map(String::from),
            priority: task.priority().to_string(),
            lineage: record.lineage.clone(),
            created: task.card().and_then(|card| card.created),
            updated: task.card().and_then(|card| card.updated),
            is_finished: task.is_finished(),
            landed_at: record.landed_at,
            landing: record.landing.clone(),
            rests_with_github: is_proposed || (is_by_pull_request && task.has_halted_pull_request()),
            is_pushed_by_daemon: is_by_pull_request && task.is_requested() && task.awaits_push(),
            setback: record
                .landing
                .setback
                .clone()
                .filter(|_| is_by_pull_request && task.is_tried_again() && state != TaskState::Landed),
        })
    };
    tasks.iter().zip(project.presence(tasks)?).zip(plan::waits(project, &snapshot.board, tasks)?).map(view).collect()
}

/// The task that has this name or id: a card, or else the last one of that name to be cancelled.
pub(crate) fn find_even_if_cancelled(project: &Project, typed: &str) -> Result<Task> {
    match look_up(&project.store, typed) {
        Ok(row) => project.store.task_of(&row),
        Err(unknown) => {
            let is_meant = |task: &Task| task.is_cancelled() && task.key().has_own_id() && task.key().answers_to(typed);
            project
                .store
                .all_tasks()?
                .into_iter()
                .filter(is_meant)
                .max_by_key(|task| task.key().id.clone())
                .ok_or(unknown)
        }
    }
}

/// A sentence on the tasks that have landed before and are not on the branch now, if there are any.
pub(crate) fn name_those_that_left<'v>(views: impl IntoIterator<Item = &'v TaskView>, branch: &str) -> Option<String> {
    let names = text::join(views.into_iter().filter(|view| view.has_left()).map(|view| &view.name), ", ");
    (!names.is_empty()).then(|| {
        let names = text::excerpt(&names, 200);
        format!("Landed before, but git does not find it on {branch}: {names}. `swarmctl land NAME` lands one again.")
    })
}

/// The card that `find` gives on the whole board, which is read only for the start of an id, or to suggest a name.
pub(crate) fn look_up(store: &Store, typed: &str) -> Result<BoardRow> {
    match store.row_known_as(typed)? {
        Some(row) => Ok(row),
        None => find(&store.whole_board()?, typed).cloned(),
    }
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
    if !board.rows().iter().any(|row| row.task.id.as_str().starts_with(typed)) {
        let near = text::suggest(typed, board.rows().iter().map(|row| row.task.name.as_str()));
        let typed = text::excerpt(typed, 90);
        return Err(Error::failed(format!("Unknown task '{typed}'{near}")).hint("`swarmctl task list` lists them."));
    }
    let named = board.rows().iter().map(|row| (vec![row.task.id.to_string()], row));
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
