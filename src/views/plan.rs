//! What each waiting card waits for.

use std::collections::HashMap;
use std::fmt;

use super::landed::Presence;
use super::project::Project;
use crate::error::Result;
use crate::format::board::Board;
use crate::model::ids::{self, TaskId, TaskName, TaskRef};
use crate::model::task::Task;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wait {
    /// For `task start`, with the task that has got under way and stands still until then, if there is one.
    Start(Option<TaskName>),
    /// For its parent to be started, forwarded or delegated.
    Parent(TaskName),
    /// For tasks that it comes after. Never empty.
    Tasks(Vec<(TaskName, Holdup)>),
    /// For those of its subtasks that are not in. Never empty.
    Subtasks(Vec<TaskRef>),
    /// The next delivery pass moves it.
    Nothing,
}

/// Why a task that another comes after does not let that one start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Holdup {
    #[strum(to_string = "")]
    UnderWay,
    #[strum(to_string = " (finished, and not landed)")]
    Unlanded,
    #[strum(to_string = " (in a pull request)")]
    InPullRequest,
    #[strum(to_string = " (cancelled)")]
    Cancelled,
    #[strum(to_string = " (no longer on the trunk)")]
    Undone,
}

/// Completes "it waits for".
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Start(_) => f.write_str("`swarmctl task start`"),
            Self::Parent(parent) => write!(f, "{parent} to be handed on"),
            Self::Tasks(tasks) => {
                f.write_str(&text::join(tasks.iter().map(|(name, holdup)| format!("{name}{holdup}")), ", "))
            }
            Self::Subtasks(subtasks) => write!(f, "its subtasks: {}", ids::task_names(subtasks)),
            Self::Nothing => f.write_str("the next delivery pass"),
        }
    }
}

/// In the same words.
impl serde::Serialize for Wait {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The tasks that waiting cards are tied to, each read once.
struct Others<'a> {
    project: &'a Project,
    board: &'a Board,
    read: HashMap<TaskId, Task>,
    /// Git's word, where it has been asked.
    presence: HashMap<TaskId, Presence>,
}

impl Others<'_> {
    fn read(&mut self, waiting: &Task) -> Result<()> {
        let ties = waiting.ties();
        for key in ties.after.iter().chain(&ties.parent).chain(&ties.subtasks) {
            if !self.read.contains_key(&key.id) {
                self.read.insert(key.id.clone(), self.project.store.task_on(self.board, key)?);
            }
        }
        Ok(())
    }

    /// Asks git, once for all cards, about the tasks on whose landing a start now turns.
    fn ask_git(&mut self, waiting: &[&Task]) -> Result<()> {
        let mut decisive = HashMap::new();
        for task in waiting.iter().filter(|task| task.is_unstarted() && task.parent().is_none()) {
            let after: Vec<_> = task.ties().after.iter().map(|key| &self.read[&key.id]).collect();
            if after.iter().all(|other| other.is_finished()) {
                let with_branch = after.into_iter().filter(|other| other.record().branch.is_some());
                decisive.extend(with_branch.map(|other| (other.key().id.clone(), other.clone())));
            }
        }
        let (ids, tasks): (Vec<_>, Vec<_>) = decisive.into_iter().unzip();
        if !tasks.is_empty() {
            self.presence = ids.into_iter().zip(self.project.presence(&tasks)?).collect();
        }
        Ok(())
    }

    fn holdup(&self, key: &TaskRef) -> Option<Holdup> {
        let task = &self.read[&key.id];
        match self.presence.get(&key.id) {
            _ if task.is_cancelled() => Some(Holdup::Cancelled),
            Some(presence) if presence.has_landed() => None,
            Some(_) if task.record().landed_at.is_some() => Some(Holdup::Undone),
            _ if task.is_in() => None,
            _ if self.project.lands_by_pull_request() && task.is_finished() && task.is_requested() => {
                Some(Holdup::InPullRequest)
            }
            _ if task.is_finished() && task.parent().is_none() => Some(Holdup::Unlanded),
            _ => Some(Holdup::UnderWay),
        }
    }

    fn wait_of(&self, task: &Task) -> Wait {
        let ties = task.ties();
        if task.is_parked() {
            let parent = ties.parent.as_ref().map(|key| &self.read[&key.id]);
            let stopped = [task].into_iter().chain(parent).find(|task| task.ties().split.is_some());
            return Wait::Start(stopped.map(|task| task.name().clone()));
        }
        if ties.split.is_some() {
            let outstanding: Vec<_> =
                ties.subtasks.iter().filter(|key| self.read[&key.id].is_outstanding()).cloned().collect();
            return if outstanding.is_empty() { Wait::Nothing } else { Wait::Subtasks(outstanding) };
        }
        if let Some(parent) = ties.parent.as_ref().map(|key| &self.read[&key.id]) {
            if parent.is_cancelled() {
                return Wait::Tasks(vec![(parent.name().clone(), Holdup::Cancelled)]);
            }
            if parent.ties().split.is_none() || parent.is_parked() {
                return Wait::Parent(parent.name().clone());
            }
        }
        let awaited: Vec<_> = ties.after.iter().filter_map(|key| Some((key.name.clone(), self.holdup(key)?))).collect();
        if awaited.is_empty() { Wait::Nothing } else { Wait::Tasks(awaited) }
    }
}

/// What each of these tasks waits for, in their order. `None` is one that is not in the lane `waiting`.
pub(crate) fn waits(project: &Project, board: &Board, tasks: &[Task]) -> Result<Vec<Option<Wait>>> {
    let waiting: Vec<_> = tasks.iter().filter(|task| task.is_waiting()).collect();
    let mut others = Others { project, board, read: HashMap::new(), presence: HashMap::new() };
    for task in &waiting {
        others.read(task)?;
    }
    others.ask_git(&waiting)?;
    Ok(tasks.iter().map(|task| task.is_waiting().then(|| others.wait_of(task))).collect())
}

/// The same for one task.
pub(crate) fn wait_of(project: &Project, task: &Task) -> Result<Option<Wait>> {
    Ok(waits(project, &project.store.board()?, std::slice::from_ref(task))?.remove(0))
}

/// Who has a task or what it waits for, to follow its name in a sentence.
pub(crate) fn describe_place(project: &Project, task: &Task) -> Result<String> {
    Ok(match (wait_of(project, task)?, task.lane()) {
        (Some(wait), _) => format!(", which waits for {wait}"),
        (None, Some(role)) => format!(" for {role}"),
        (None, None) => String::new(),
    })
}

/// How far a task's subtasks have come. The cancelled ones do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) struct Tally {
    pub(crate) done: usize,
    pub(crate) total: usize,
}

impl Tally {
    /// `None` for a task without subtasks.
    pub(crate) fn of(project: &Project, board: &Board, task: &Task) -> Result<Option<Self>> {
        let mut tally = Self { done: 0, total: 0 };
        for key in &task.ties().subtasks {
            let subtask = project.store.task_on(board, key)?;
            tally.done += usize::from(subtask.is_in());
            tally.total += usize::from(!subtask.is_cancelled());
        }
        Ok((tally.total > 0).then_some(tally))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} in", self.done, text::count(self.total, "subtask"))
    }
}
