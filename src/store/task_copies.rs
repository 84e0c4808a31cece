//! The copies of tasks that a host holds, so that its helpers can brief and judge without asking the hub.

use serde::{Deserialize, Serialize};

use super::disk::Store;
use super::tasks::TaskFile;
use super::tx::Tx;
use crate::error::Result;
use crate::format::board::Board;
use crate::model::ids::{TaskName, TaskRef};
use crate::text::MIB;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TaskCopies {
    /// Their cards, in the board's format.
    board: String,
    files: Vec<(TaskRef, TaskFile)>,
    texts: Vec<(TaskName, String)>,
}

impl TaskCopies {
    pub(crate) fn has(&self, task: &TaskRef) -> bool {
        self.files.iter().any(|(key, _)| key == task)
    }
}

impl Store {
    /// These tasks with their texts, the tasks of which they are parts, and their own parts.
    pub(crate) fn copy_tasks(&self, held: &[TaskRef]) -> Result<TaskCopies> {
        let mut copies = TaskCopies::default();
        let mut keys = held.to_vec();
        for key in held {
            let record = self.record_of(key)?;
            keys.extend(self.ancestors(&record)?.into_iter().chain(record.ties.subtasks));
            if self.task_text_file(&key.name).is_some() {
                copies.texts.extend(self.task_text(&key.name)?.map(|text| (key.name.clone(), text)));
            }
        }
        let mut board = Board::default();
        for task in self.tasks(&keys)? {
            if !copies.has(task.key()) {
                board.show(&task);
                copies.files.push((task.key().clone(), self.task_file(&task.key().id)?));
            }
        }
        copies.board = board.render();
        Ok(copies)
    }
}

impl Tx<'_> {
    /// Makes these the only tasks that there are.
    pub(crate) fn replace_tasks(&mut self, copies: &TaskCopies) -> Result<()> {
        let store = &mut self.store;
        let mut wanted = vec![(store.board_path(), copies.board.clone().into_bytes())];
        wanted.extend(copies.files.iter().map(|(key, file)| (store.task_path(&key.id), super::files::to_json(file))));
        wanted.extend(copies.texts.iter().map(|(name, text)| (store.task_text_path(name), text.clone().into_bytes())));
        for stale in [store.task_files()?, store.list_files(&store.path("board"), "txt")?].concat() {
            if wanted.iter().all(|(path, _)| *path != stale) {
                store.remove(&stale);
            }
        }
        for (path, contents) in wanted {
            if store.read(&path, 256 * MIB)?.unwrap_or_default() != contents {
                store.write(&path, contents);
            }
        }
        Ok(())
    }
}
