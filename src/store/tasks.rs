//! Tasks on disk. A task's lane is on the board, where SwarmForge keeps it, and the rest is in a file of its own.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::migrations::SECOND_FORMAT;
use super::tx::Tx;
use crate::error::{Error, Result};
use crate::format::board::{Board, BoardRow};
use crate::model::ids::{self, CommitId, RoleName, TaskId, TaskName, TaskRef, UnknownFields};
use crate::model::mail;
use crate::model::plan::Ties;
use crate::model::task::{Stage, Task};
use crate::model::task_record::TaskRecord;
use crate::model::transition::Transition;
use crate::text;

/// Helpers read the board whole, so it keeps only the last cards to finish. Older ones go to the archive.
const FINISHED_ON_BOARD: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TaskFile {
    /// Whose file it is. The first release did not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<TaskRef>,
    #[serde(flatten)]
    record: TaskRecord,
    /// The commit with which it finished or failed.
    commit: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_with: Option<RoleName>,
    cancelled_at: Option<Timestamp>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

impl TaskFile {
    fn into_task(self, store: &Store, key: &TaskRef, row: Option<&BoardRow>) -> Task {
        let stage = match (row.map(|row| row.lane.clone()), self.failed_with) {
            _ if row.is_some_and(|row| store.is_waiting(row)) => Stage::Waiting,
            (Some(None), _) => Stage::Finished(self.commit),
            (Some(Some(role)), None) => Stage::With(role),
            (Some(Some(role)), Some(_)) | (None, Some(role)) => Stage::Failed { role, commit: self.commit },
            (None, None) if self.cancelled_at.is_some() => Stage::Cancelled,
            (None, None) => Stage::OffBoard,
        };
        Task::restore(row.map_or(key, |row| &row.task).clone(), stage, row.map(BoardRow::card), self.record)
    }

    fn with(self, task: &Task, now: Timestamp) -> Self {
        let (commit, failed_with) = match task.stage() {
            Stage::Finished(commit) => (commit.clone(), None),
            Stage::Failed { role, commit } => (commit.clone(), Some(role.clone())),
            Stage::OffBoard | Stage::Waiting | Stage::With(_) | Stage::Cancelled => (None, None),
        };
        let cancelled_at = task.is_cancelled().then_some(now);
        Self { record: task.record().clone(), commit, failed_with, cancelled_at, ..self }
    }
}

impl Store {
    /// One of 256 files in the board's own format. The name decides which, so a look-up reads only that one.
    fn archive_path(&self, name: &TaskName) -> PathBuf {
        let folded: String = text::folded(name.as_str()).collect();
        self.path(format!("board/archive/{}.tsv", &text::digest(folded)[..2]))
    }

    fn archive_of(&self, name: &TaskName) -> Result<Board> {
        self.read_board(&self.archive_path(name))
    }

    /// Every card, the archived ones first. Its cost grows with history, so it is for the operator's commands alone.
    pub(crate) fn whole_board(&self) -> Result<Board> {
        // A card reaches the archive before it leaves the board, so this order misses none and may see one twice.
        let board = self.board()?;
        let by_age = |row: &BoardRow| (row.created.clone(), row.task.id.clone());
        let mut archived = BTreeMap::new();
        for file in self.list_files(&self.path("board/archive"), "tsv")? {
            archived.extend(self.read_board(&file)?.rows().iter().map(|row| (by_age(row), row.clone())));
        }
        for row in board.rows() {
            archived.remove(&by_age(row));
        }
        Ok(board.behind(archived.into_values()))
    }

    pub(super) fn task_path(&self, id: &TaskId) -> PathBuf {
        self.path(format!("state/tasks/{}.json", ids::file_key(id.as_str())))
    }

    pub(super) fn task_files(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&self.path("state/tasks"), "json")
    }

    pub(super) fn task_file(&self, id: &TaskId) -> Result<TaskFile> {
        Ok(self.read_json(&self.task_path(id))?.unwrap_or_default())
    }

    /// The task with this id. One of which nothing is stored is off the board, and has no history.
    pub(crate) fn task(&self, key: &TaskRef) -> Result<Task> {
        self.task_on(&self.board()?, key)
    }

    /// The same for a caller that has read the board.
    pub(crate) fn task_on(&self, board: &Board, key: &TaskRef) -> Result<Task> {
        let row = match board.with_id(&key.id) {
            Some(row) => Some(row.clone()),
            None => self.archive_of(&key.name)?.with_id(&key.id).cloned(),
        };
        Ok(self.task_file(&key.id)?.into_task(self, key, row.as_ref()))
    }

    pub(crate) fn tasks(&self, keys: &[TaskRef]) -> Result<Vec<Task>> {
        let board = if keys.is_empty() { Board::default() } else { self.board()? };
        keys.iter().map(|key| self.task_on(&board, key)).collect()
    }

    /// The task itself if it has come back from a landing or a merge, or else the nearest such task of which it is a part.
    pub(crate) fn failed_to_land(&self, task: &Task) -> Result<Option<Task>> {
        let wholes = self.tasks(&self.ancestors(task.record())?)?;
        Ok([task].into_iter().chain(&wholes).find(|task| task.record().comeback.failure.is_some()).cloned())
    }

    /// Whether subtasks would go out in the task's place if it were handed to these roles. A role that has made
    /// subtasks, and then sent their parent back, gets the parent again.
    pub(crate) fn has_subtasks_for(&self, task: &Task, to: &[RoleName]) -> Result<bool> {
        let is_for_them = |subtask: &Task| subtask.ties().maker.as_ref().is_none_or(|maker| !to.contains(maker));
        Ok(self.outstanding_subtasks(task)?.iter().any(is_for_them))
    }

    /// A task's subtasks, oldest first, the cancelled ones among them.
    pub(crate) fn subtasks(&self, task: &Task) -> Result<Vec<Task>> {
        self.tasks(&task.ties().subtasks)
    }

    /// These tasks, and then their subtasks at every depth, without the cancelled ones.
    pub(crate) fn with_subtasks(&self, tasks: &[Task]) -> Result<Vec<Task>> {
        let mut family = tasks.to_vec();
        let mut next = 0;
        while let Some(task) = family.get(next) {
            family.extend(self.subtasks(task)?.into_iter().filter(|subtask| !subtask.is_cancelled()));
            next += 1;
        }
        Ok(family)
    }

    /// The subtasks that it cannot finish without.
    pub(crate) fn outstanding_subtasks(&self, task: &Task) -> Result<Vec<Task>> {
        Ok(self.subtasks(task)?.into_iter().filter(Task::is_outstanding).collect())
    }

    /// The same for all the tasks of a message.
    pub(crate) fn outstanding_subtasks_of_all(&self, keys: &[TaskRef]) -> Result<Vec<Task>> {
        let mut all = Vec::new();
        for task in self.tasks(keys)? {
            all.extend(self.outstanding_subtasks(&task)?);
        }
        Ok(all)
    }

    /// A task's parent, then that one's, and so on.
    pub(crate) fn ancestors(&self, record: &TaskRecord) -> Result<Vec<TaskRef>> {
        let mut ancestors = Vec::new();
        let mut next = record.ties.parent.clone();
        while let Some(parent) = next.filter(|parent| !ancestors.contains(parent)) {
            next = self.record_of(&parent)?.ties.parent;
            ancestors.push(parent);
        }
        Ok(ancestors)
    }

    /// A task's record alone. It does not read the board, so it suits a caller that asks of many.
    pub(crate) fn record_of(&self, key: &TaskRef) -> Result<TaskRecord> {
        Ok(self.task_file(&key.id)?.record)
    }

    pub(crate) fn cancelled_at(&self, key: &TaskRef) -> Result<Option<Timestamp>> {
        Ok(self.task_file(&key.id)?.cancelled_at)
    }

    /// The tasks on the board: all that are unfinished or wait for the landing queue, and the last to finish.
    pub(crate) fn cards(&self) -> Result<Vec<Task>> {
        self.board()?.rows().iter().map(|row| self.task_of(row)).collect()
    }

    pub(crate) fn task_of(&self, row: &BoardRow) -> Result<Task> {
        Ok(self.task_file(&row.task.id)?.into_task(self, &row.task, Some(row)))
    }

    /// The task whose card has this name, however long ago it finished.
    pub(crate) fn card_named(&self, name: &TaskName) -> Result<Option<Task>> {
        match self.board()?.named(name) {
            Some(row) => self.task_of(row).map(Some),
            None => self.archive_of(name)?.named(name).map(|row| self.task_of(row)).transpose(),
        }
    }

    /// The card that has this id, or this name in any letter case, however long ago it finished.
    pub(crate) fn row_known_as(&self, typed: &str) -> Result<Option<BoardRow>> {
        let (id, name) = (TaskId::as_written(typed.trim()), TaskName::as_written(typed.trim()));
        let find = |board: Board| board.with_id(&id).or_else(|| board.named(&name)).cloned();
        if let Some(row) = find(self.board()?) {
            return Ok(Some(row));
        }
        // The archive is filed by name, and a task's file has the name that goes with an id.
        let filed_as = self.task_file(&id)?.task.map_or(name.clone(), |task| task.name);
        Ok(find(self.archive_of(&filed_as)?))
    }

    /// Every task that there has ever been, the cards first. Its cost grows with history.
    pub(crate) fn all_tasks(&self) -> Result<Vec<Task>> {
        let mut others: BTreeSet<_> = self.task_files()?.into_iter().collect();
        let mut tasks = Vec::new();
        for row in self.whole_board()?.rows() {
            others.remove(&self.task_path(&row.task.id));
            tasks.push(self.task_of(row)?);
        }
        for path in others {
            let file: TaskFile = self.read_json(&path)?.unwrap_or_default();
            // A file that does not say whose it is has most of the task's id in its name.
            let stem = mail::stem_of(&path);
            let key =
                file.task.clone().unwrap_or_else(|| TaskRef::named(stem.rsplit_once('-').map_or(&stem, |id| id.0)));
            tasks.push(file.into_task(self, &key, None));
        }
        Ok(tasks)
    }
}

impl Tx<'_> {
    /// Changes a task, and journals what comes of it. Returns the task as it then is.
    pub(crate) fn apply(&mut self, key: &TaskRef, transition: Transition) -> Result<Task> {
        let mut task = self.store.task(key)?;
        let events = task.apply(transition, self.now).map_err(|illegal| {
            Error::refused(format!("{} {illegal}", key.name)).hint("`swarmctl task list` shows where each task stands.")
        })?;
        self.log_all(events);
        self.save_task(&task)?;
        Ok(task)
    }

    /// Puts a new task on the board.
    pub(crate) fn add_task(&mut self, task: &Task) -> Result<()> {
        self.save_task(task)
    }

    /// Keeps a cancelled card's name from coming back as a task without a card. A new card may still have it.
    pub(crate) fn remember_cancelled_name(&mut self, name: &TaskName) -> Result<()> {
        let mut by_name = self.store.task(&TaskRef::named(name.as_str()))?;
        match by_name.apply(Transition::Cancel, self.now) {
            // The card's own cancel is the one in the journal.
            Ok(_events) => self.save_task(&by_name),
            Err(_cancelled_before) => Ok(()),
        }
    }

    fn save_task(&mut self, task: &Task) -> Result<()> {
        let record = task.record();
        if record.title.is_some() || record.is_approved || record.issue.is_some() || record.ties != Ties::default() {
            self.require_format(SECOND_FORMAT)?;
        }
        let stored = self.store.task_file(&task.key().id)?;
        let file = stored.clone().with(task, self.now);
        if file != stored {
            let file = TaskFile { task: Some(task.key().clone()), ..file };
            self.store.write_json(&self.store.task_path(&task.key().id), &file);
        }

        let stored = self.store.board()?;
        let is_off_board = stored.with_id(&task.key().id).is_none();
        let is_live = !task.is_finished() || (task.is_proposed() && record.landed_at.is_none());
        let is_archived = !is_live && is_off_board;
        if is_live && is_off_board {
            self.take_out_of_archive(task.key())?;
        }
        let mut board = stored.clone();
        board.show(task);
        if board != stored && !is_archived {
            self.archive_older_cards(&mut board)?;
            self.store.write(&self.store.board_path(), board.render());
        }
        Ok(())
    }

    /// For a card that is reopened, cancelled or given a new pull request long after it finished.
    fn take_out_of_archive(&mut self, key: &TaskRef) -> Result<()> {
        let mut archive = self.store.archive_of(&key.name)?;
        if archive.with_id(&key.id).is_some() {
            archive.take_out(|row| row.task == *key);
            self.store.write(&self.store.archive_path(&key.name), archive.render());
        }
        Ok(())
    }

    /// A card that waits for the landing queue stays, since the queue looks only at the board.
    fn archive_older_cards(&mut self, board: &mut Board) -> Result<()> {
        let mut older = HashSet::new();
        for id in board.older_finished(FINISHED_ON_BOARD) {
            let record = self.store.task_file(&id)?.record;
            if record.branch.is_none() || record.landed_at.is_some() {
                older.insert(id);
            }
        }
        let mut by_archive: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in board.take_out(|row| older.contains(&row.task.id)) {
            by_archive.entry(self.store.archive_path(&row.task.name)).or_default().push(row);
        }
        for (path, rows) in by_archive {
            let mut archive = self.store.read_board(&path)?;
            archive.extend(rows);
            self.store.write(&path, archive.render());
        }
        Ok(())
    }
}
