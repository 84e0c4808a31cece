//! The board, each card's text, and what we remember about each task.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::tx::{Loaded, Tx};
use super::{Store, files};
use crate::error::Result;
use crate::format::board::{Board, Card};
use crate::model::globs::Globs;
use crate::model::ids::{self, CommitId, Priority, RoleName, Task, TaskName};
use crate::text::{self, MIB};

/// Helpers read the board whole, so it keeps only the last cards to finish. Older ones go to the archive.
const FINISHED_ON_BOARD: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskRecord {
    pub(crate) lineage: Vec<String>,
    pub(crate) scope: Globs,
    pub(crate) priority: Option<Priority>,
    /// How often the task went from one role to another, by `from>to`.
    pub(crate) hops: BTreeMap<String, u32>,
    pub(crate) handoffs: u32,
    /// How often it was sent back.
    pub(crate) setbacks: u32,
    /// The last commits that were handed on with new work for this task.
    pub(crate) work: Vec<CommitId>,
    /// The commits that were handed on or recalled for it while it is unfinished, oldest first.
    pub(crate) commits: Vec<Contribution>,
    /// The commit with which it finished.
    pub(crate) commit: Option<CommitId>,
    pub(crate) landed_at: Option<Timestamp>,
    pub(crate) cancelled_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contribution {
    pub(crate) role: RoleName,
    pub(crate) commit: CommitId,
    /// The role had other tasks in hand as well.
    pub(crate) shared: bool,
}

impl TaskRecord {
    pub(crate) fn add_commits(&mut self, role: &RoleName, commits: &[CommitId], shared: bool) {
        self.commits.retain(|known| !commits.contains(&known.commit));
        let new = commits.iter().map(|commit| Contribution { role: role.clone(), commit: commit.clone(), shared });
        self.commits.extend(new);
    }

    pub(crate) fn hops(&self, from: &RoleName, to: &RoleName) -> u32 {
        self.hops.get(&format!("{from}>{to}")).copied().unwrap_or(0)
    }

    pub(crate) fn count_hop(&mut self, from: &RoleName, to: &RoleName) {
        *self.hops.entry(format!("{from}>{to}")).or_default() += 1;
    }
}

/// The card's text as the master's worktree gets it.
fn document(name: &str, text: &str) -> String {
    format!("# {name}\n\n{}\n", text.trim_end_matches('\n'))
}

fn read_board(path: &Path) -> Result<Board> {
    Ok(Board::parse(&files::read_text(path, 256 * MIB)?.unwrap_or_default()))
}

impl Store {
    pub(super) fn board_path(&self) -> PathBuf {
        self.path("board/tasks.tsv")
    }

    /// One of 256 files in the board's own format. The name decides which, so a look-up reads only that one.
    fn archive_path(&self, name: &str) -> PathBuf {
        let folded: String = name.chars().flat_map(char::to_lowercase).collect();
        self.path(format!("board/archive/{}.tsv", &text::digest(folded)[..2]))
    }

    /// The unfinished cards, and the last to finish.
    pub(crate) fn board(&self) -> Result<Board> {
        read_board(&self.board_path())
    }

    /// The same, with the card of this name however long ago it finished.
    pub(crate) fn board_with(&self, name: &str) -> Result<Board> {
        let (mut board, archive) = (self.board()?, read_board(&self.archive_path(name))?);
        board.cards.extend(archive.find(&Task::named(name)).cloned());
        Ok(board)
    }

    /// Every card, the archived ones first. Its cost grows with history, so it is for the operator's commands alone.
    pub(crate) fn whole_board(&self) -> Result<Board> {
        // A card reaches the archive before it leaves the board, so this order misses none and may see one twice.
        let (mut board, mut archived) = (self.board()?, BTreeMap::new());
        for file in files::list_files(&self.path("board/archive"), "tsv")? {
            let by_age = |card: Card| ((card.created.clone(), card.task.id.clone()), card);
            archived.extend(read_board(&file)?.cards.into_iter().map(by_age));
        }
        board.cards.iter().for_each(|card| drop(archived.remove(&(card.created.clone(), card.task.id.clone()))));
        board.cards.splice(..0, archived.into_values());
        Ok(board)
    }

    fn task_path(&self, task: &Task) -> PathBuf {
        self.path(format!("state/tasks/{}.json", ids::file_key(&task.id)))
    }

    pub(crate) fn task(&self, task: &Task) -> Result<TaskRecord> {
        Ok(files::read_json(&self.task_path(task))?.unwrap_or_default())
    }

    /// The file with a card's text, if it has one. SwarmForge took any name, so this one may be no file name.
    pub(crate) fn task_file(&self, name: &str) -> Option<PathBuf> {
        let name = Some(name).filter(|name| !name.contains('/'))?;
        [self.path(format!("board/{name}.txt")), self.root.join(format!("tasks/{name}.md"))]
            .into_iter()
            .find(|file| file.is_file())
    }

    pub(crate) fn task_text(&self, name: &str) -> Option<String> {
        files::read_text(&self.task_file(name)?, 8 * MIB).ok()?
    }

    /// What `task new` wrote to this path of a worktree, if it is such a path.
    pub(crate) fn task_document(&self, path: &str) -> Option<String> {
        let name = path.strip_prefix("tasks/")?.strip_suffix(".md").filter(|name| !name.contains('/'))?;
        let stored = [format!("board/{name}.txt"), format!("board/cancelled/{name}.txt")];
        stored
            .iter()
            .find_map(|file| files::read_text(&self.path(file), 8 * MIB).ok()?)
            .map(|text| document(name, &text))
    }

    /// SwarmForge's mark on a card that may not be sent on.
    pub(crate) fn rejection(&self, name: &str) -> Option<PathBuf> {
        Some(self.path(format!("notify/reject-{name}"))).filter(|mark| mark.is_file())
    }
}

impl Tx<'_> {
    pub(crate) fn board(&mut self) -> Result<&mut Board> {
        let loaded = match self.board.take() {
            Some(loaded) => loaded,
            None => Loaded::new(self.store.board()?),
        };
        Ok(&mut self.board.insert(loaded).value)
    }

    /// Moves the oldest finished cards off a board that is about to be written.
    pub(super) fn archive_cards(&mut self) -> Result<()> {
        let Some(board) = self.board.as_mut().filter(|board| board.changed().is_some()) else { return Ok(()) };
        let mut archives = BTreeMap::new();
        for card in board.value.take_finished(FINISHED_ON_BOARD) {
            archives.entry(self.store.archive_path(&card.task.name)).or_insert_with(Vec::new).push(card);
        }
        for (path, cards) in archives {
            let mut archive = read_board(&path)?;
            archive.cards.extend(cards);
            self.write(path, archive.render());
        }
        Ok(())
    }

    pub(crate) fn task(&mut self, task: &Task) -> Result<&mut TaskRecord> {
        let loaded = match self.tasks.entry(self.store.task_path(task)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Loaded::new(self.store.task(task)?)),
        };
        Ok(&mut loaded.value)
    }

    /// Stores a card's text, and gives the master a copy to commit. Returns the file that was in that copy's way.
    pub(crate) fn write_task_text(&mut self, name: &TaskName, body: &str, master: &Path) -> Option<PathBuf> {
        let path = format!("tasks/{name}.md");
        let (copy, contents) = (master.join(&path), document(name.as_str(), body));
        let found = std::fs::read(&copy).ok().map(|bytes| text::decode(&bytes));
        let is_users = found.is_some_and(|found| found != contents && Some(found) != self.store.task_document(&path));
        self.write(self.store.path(format!("board/{name}.txt")), body);
        if is_users {
            return Some(copy);
        }
        self.write(copy, contents);
        None
    }

    /// Takes a card off the board and keeps its text.
    pub(crate) fn remove_card(&mut self, task: &Task) -> Result<()> {
        self.board()?.cards.retain(|card| card.task.id != task.id);
        if let Some(file) = self.store.task_file(&task.name).filter(|file| file.starts_with(self.store.path(""))) {
            self.rename(&file, self.store.path(format!("board/cancelled/{}.txt", task.name)));
        }
        Ok(())
    }
}
