//! The board's file.

use std::path::{Path, PathBuf};

use super::disk::Store;
use crate::error::Result;
use crate::format::board::Board;
use crate::format::board::BoardRow;
use crate::model::ids::WAITING;
use crate::on_disk;
use crate::text;
use crate::text::MIB;

impl Store {
    pub(super) fn board_path(&self) -> PathBuf {
        self.path("board/tasks.tsv")
    }

    /// A file in the board's format. One that does not exist has no cards.
    pub(super) fn read_board(&self, path: &Path) -> Result<Board> {
        Ok(Board::parse(&self.read_text(path, 256 * MIB)?.unwrap_or_default()))
    }

    /// Whether the card has no mail on purpose.
    pub(crate) fn is_waiting(&self, row: &BoardRow) -> bool {
        self.has_waiting_lane() && row.lane.as_ref().is_some_and(|lane| text::same_name(lane.as_str(), WAITING))
    }

    pub(crate) fn has_waiting_cards(&self) -> Result<bool> {
        Ok(self.board()?.rows().iter().any(|row| self.is_waiting(row)))
    }

    pub(crate) fn board_changed_at(&self) -> Option<jiff::Timestamp> {
        on_disk::modified(&self.board_path())
    }

    /// The unfinished cards, and the last to finish.
    pub(crate) fn board(&self) -> Result<Board> {
        self.read_board(&self.board_path())
    }
}
