//! Aligned tables that fit the terminal, one line a row.

use anstyle::Style;
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Row, presets};

use super::out;
use crate::text;

pub(super) struct Table {
    table: comfy_table::Table,
    styles: Vec<Style>,
    elastic: Vec<bool>,
}

fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Row {
    let mut row =
        Row::from(cells.into_iter().map(|cell| text::one_line(cell.as_ref()).into_owned()).collect::<Vec<_>>());
    row.max_height(1);
    row
}

impl Table {
    /// A column whose heading ends in `…` is cut short when there is no room.
    pub(super) fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_truncation_indicator("…");
        table.set_header(row(headings.iter().map(|heading| heading.trim_end_matches('…'))));
        Self {
            table,
            styles: vec![out::BOLD],
            elastic: headings.iter().map(|heading| heading.ends_with('…')).collect(),
        }
    }

    /// Sets the columns from this one on to the right, as numbers stand.
    pub(super) fn with_figures_from(mut self, first: usize) -> Self {
        for column in self.table.column_iter_mut().skip(first) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        self
    }

    pub(super) fn add(&mut self, style: Style, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.table.add_row(row(cells));
        self.styles.push(style);
    }

    pub(super) fn print(mut self) {
        // The last column's padding is trimmed away, so it may stand outside the screen.
        self.table.set_width(u16::try_from(out::width() + 2).unwrap_or(u16::MAX)).set_delimiter('\0');
        for (column, elastic) in self.table.column_iter_mut().zip(self.elastic) {
            column.set_padding((0, 2));
            if !elastic {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        for (line, style) in self.table.lines().zip(self.styles) {
            out::styled(style, line.trim_end());
        }
    }
}
