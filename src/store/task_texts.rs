//! Each card's text, and the copy of it that the master commits.

use std::path::{Path, PathBuf};

use super::disk::Store;
use super::tx::Tx;
use crate::error::{Error, Result};
use crate::model::ids::TaskName;
use crate::text::MIB;

pub(crate) const MAX_TEXT: u64 = 4 * MIB;
const MAX_STORED: u64 = 8 * MIB;

/// Refuses a text that a card cannot have.
pub(crate) fn check(text: &str) -> Result<()> {
    if text.len() as u64 > MAX_TEXT || text.contains('\0') {
        return Err(Error::refused("the task's text is binary, or over the limit of 4 MiB")
            .hint("Commit the material, and name its file in --text."));
    }
    Ok(())
}

/// The card's text as the master's worktree gets it.
fn document(name: &str, text: &str) -> String {
    format!("# {name}\n\n{}\n", text.trim_end_matches('\n'))
}

impl Store {
    pub(super) fn task_text_path(&self, name: &TaskName) -> PathBuf {
        self.path(format!("board/{name}.txt"))
    }
    /// The file with a card's text, if it has one. SwarmForge took any name, so this one may be no file name.
    pub(crate) fn task_text_file(&self, name: &TaskName) -> Option<PathBuf> {
        if name.as_str().contains('/') {
            return None;
        }
        let places = [self.task_text_path(name), self.root().join(format!("tasks/{name}.md"))];
        places.into_iter().find(|file| self.exists(file) && !file.is_dir())
    }

    pub(crate) fn task_text(&self, name: &TaskName) -> Result<Option<String>> {
        self.task_text_file(name).map_or(Ok(None), |file| self.read_text(&file, MAX_STORED))
    }

    /// The text that a card was given, as against a file of its name that a commit has brought.
    pub(crate) fn stored_task_text(&self, name: &TaskName) -> Result<Option<String>> {
        let file = self.task_text_file(name).filter(|file| file.starts_with(self.state_dir()));
        file.map_or(Ok(None), |file| self.read_text(&file, MAX_STORED))
    }

    /// What `task new` wrote to this path of a worktree, if it is such a path.
    pub(crate) fn task_document(&self, path: &str) -> Result<Option<String>> {
        let name = path.strip_prefix("tasks/").and_then(|rest| rest.strip_suffix(".md"));
        let Some(name) = name.filter(|name| !name.contains('/') && name.len() <= 240) else { return Ok(None) };
        for file in [format!("board/{name}.txt"), format!("board/cancelled/{name}.txt")] {
            if let Some(text) = self.read_text(&self.path(file), MAX_STORED)? {
                return Ok(Some(document(name, &text)));
            }
        }
        Ok(None)
    }

    /// SwarmForge's mark on a card that may not be sent on.
    pub(crate) fn rejection(&self, name: &TaskName) -> Option<PathBuf> {
        let mark = self.path(format!("notify/reject-{name}"));
        mark.is_file().then_some(mark)
    }
}

impl Tx<'_> {
    pub(crate) fn store_task_text(&mut self, name: &TaskName, body: &str) {
        self.store.write(&self.store.task_text_path(name), body);
    }

    /// Stores a card's text, and gives the master a copy to commit. Returns the file that was in that copy's way.
    pub(crate) fn write_task_text(&mut self, name: &TaskName, body: &str, master: &Path) -> Result<Option<PathBuf>> {
        let path = format!("tasks/{name}.md");
        let copy = master.join(&path);
        let contents = document(name.as_str(), body);
        let is_users = match self.store.read_text(&copy, 8 * MAX_STORED)? {
            Some(found) => found != contents && Some(found) != self.store.task_document(&path)?,
            None => false,
        };
        self.store_task_text(name, body);
        if is_users {
            return Ok(Some(copy));
        }
        self.store.write(&copy, contents);
        Ok(None)
    }

    /// Moves a cancelled card's text aside, where the next card of that name will not find it.
    pub(crate) fn retire_task_text(&mut self, name: &TaskName) {
        if let Some(file) = self.store.task_text_file(name).filter(|file| file.starts_with(self.store.state_dir())) {
            self.store.rename(&file, &self.store.path(format!("board/cancelled/{name}.txt")));
        }
    }
}
