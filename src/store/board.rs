//! The board's file.

use std::path::{Path, PathBuf};

use super::disk::Store;
use crate::error::Result;
use crate::format::board::Board;
use crate::text::MIB;

impl Store {
    pub(super) fn board_path(&self) -> PathBuf {
        self.path("board/tasks.tsv")
    }

    /// A file in the board's format. One that does not exist has no cards.
    pub(super) fn read_board(&self, path: &Path) -> Result<Board> {
        Ok(Board::parse(&self.read_text(path, 256 * MIB)?.unwrap_or_default()))
    }

    /// The unfinished cards, and the last to finish.
    pub(crate) fn board(&self) -> Result<Board> {
        self.read_board(&self.board_path())
    }
}
