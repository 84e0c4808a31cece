//! One look at a pane: its cells, its cursor, and the input box if there is one.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::absence::Absence;
use super::tmux::Tmux;
use crate::error::{Error, Result};
use crate::text;

/// The format that describes a pane. The title comes last, since it may hold anything.
const FACTS: &str = "#{pane_dead} #{pane_pid} #{pane_dead_status} #{pane_in_mode} #{pane_input_off} \
    #{pane_synchronized} #{cursor_x} #{cursor_y} #{pane_width} #{pane_current_command}\n#{pane_title}";
/// How many rows with words count as near the cursor, on each side. Older ones are history.
const NEAR: usize = 6;
/// The sides of a framed input box.
pub(super) const FRAME: [char; 3] = ['│', '┃', '║'];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Style {
    dim: bool,
    grey: bool,
    inverse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cell {
    symbol: char,
    column: usize,
    style: Style,
}

impl Cell {
    /// Whether it is neither blank nor a part of a frame.
    fn is_ink(&self) -> bool {
        !self.symbol.is_whitespace() && !FRAME.contains(&self.symbol)
    }
}

/// What a pane shows at one moment.
#[derive(Debug, Default)]
pub(super) struct Screen {
    pub(super) gone: Option<Absence>,
    /// Why keys would not reach this pane, or not this pane alone.
    pub(super) barred: Option<&'static str>,
    pub(super) title: String,
    rows: Vec<Vec<Cell>>,
    cursor: (usize, usize),
    width: usize,
}

/// The input box that the cursor is in.
#[derive(Debug)]
pub(super) struct Input {
    top: usize,
    bottom: usize,
    /// The column at which a sidebar may start.
    right: usize,
    /// What stands between the prompt and the cursor, without spaces, since a client wraps where it likes.
    pub(super) typed: String,
    /// What stands after the cursor on its row.
    pub(super) after: String,
    /// Whether that is drawn as a hint is: dim or grey.
    pub(super) after_is_faint: bool,
    /// The cursor stands on a row of its own, as it does after a typed line break.
    pub(super) broken: bool,
}

impl Tmux {
    pub(super) fn screen(&self, pane: &str) -> Result<Screen> {
        self.with_exits_collected(|| self.capture(pane), |screen| screen.gone == Some(Absence::Killed))
    }

    fn capture(&self, pane: &str) -> Result<Screen> {
        let printed =
            self.run(&[&["display-message", "-p", "-t", pane, FACTS], &["capture-pane", "-p", "-e", "-t", pane]])?;
        Screen::parse(&printed).ok_or_else(|| {
            Error::failed(format!("tmux did not describe the pane {pane}"))
                .hint("Run `swarmctl up`, which starts what is missing.")
        })
    }
}

impl Screen {
    fn parse(printed: &str) -> Option<Self> {
        let mut lines = printed.lines();
        let facts: Vec<_> = lines.next()?.splitn(10, ' ').collect();
        let [dead, pid, status, mode, off, synchronized, x, y, width, command] = facts[..] else { return None };
        let bars = [
            (mode, "is in copy mode"),
            (off, "has its input turned off"),
            (synchronized, "is synchronized with others"),
        ];
        Some(Self {
            gone: Absence::of(dead, pid, status, command),
            barred: bars.into_iter().find(|(flag, _)| *flag != "0").map(|(_, why)| why),
            title: lines.next()?.trim().to_owned(),
            ..Self::drawn(lines, (x.parse().ok()?, y.parse().ok()?), width.parse().ok()?)
        })
    }

    pub(super) fn drawn<'a>(lines: impl Iterator<Item = &'a str>, cursor: (usize, usize), width: usize) -> Self {
        // tmux writes only the changes, so a style carries over from row to row.
        let mut style = Style::default();
        Self { rows: lines.map(|line| cells(line, &mut style)).collect(), cursor, width, ..Self::default() }
    }

    fn row(&self, y: usize) -> String {
        self.row_before(y, usize::MAX)
    }

    fn row_before(&self, y: usize, right: usize) -> String {
        let cells = self.rows.get(y).into_iter().flatten();
        let row: String = cells.filter(|cell| cell.column < right).map(|cell| cell.symbol).collect();
        row.replace('\u{a0}', " ").trim_end().to_owned()
    }

    fn worded(&self, rows: impl Iterator<Item = usize>, input: Option<&Input>) -> impl Iterator<Item = String> {
        let right = input.map_or(usize::MAX, |input| input.right);
        rows.map(move |y| self.row_before(y, right)).filter(|row| row.contains(char::is_alphanumeric))
    }

    /// The rows above and below the input box, or the cursor when there is no box.
    pub(super) fn near(&self, input: Option<&Input>) -> (Vec<String>, Vec<String>) {
        let y = input.map_or(self.cursor.1, |input| input.bottom);
        let mut above: Vec<_> =
            self.worded((0..input.map_or(y + 1, |input| input.top)).rev(), input).take(NEAR).collect();
        above.reverse();
        (above, self.worded(y + 1..self.rows.len(), input).take(NEAR).collect())
    }

    /// The last rows of the pane, under the input box if there is one. Beside a dialog the cursor may be anywhere.
    pub(super) fn foot(&self, input: Option<&Input>) -> Vec<String> {
        let first = input.map_or(0, |input| input.bottom + 1);
        let mut rows: Vec<_> = self.worded((first..self.rows.len()).rev(), input).take(NEAR).collect();
        rows.reverse();
        rows
    }

    /// A digest that differs whenever the title, the text or the cursor does.
    pub(super) fn fingerprint(&self) -> String {
        let rows = text::join((0..self.rows.len()).map(|y| self.row(y)), "\n");
        text::digest(format!("{} {:?} {rows}", self.title, self.cursor))[..16].to_owned()
    }

    pub(super) fn input(&self, prompts: &[String]) -> Option<Input> {
        match bar(prompts) {
            Some(bar) => self.input_behind(bar),
            None => self.input_at(self.parked(prompts).unwrap_or(self.cursor), prompts),
        }
    }

    /// A box between the last two rules, all of whose text counts as typed. It needs no cursor, which Copilot CLI stops
    /// moving once its pane loses the focus.
    pub(super) fn input_between_rules(&self, prompts: &[String]) -> Option<Input> {
        let mut rules = (0..self.rows.len()).rev().filter(|y| self.is_rule(*y));
        let bottom = rules.next()?.checked_sub(1)?;
        let top = rules.next()? + 1;
        let prompt = prompts.iter().find(|prompt| self.row(top).starts_with(*prompt))?;
        let text = self.rows[top].get(prompt.chars().count()..)?;
        let x = match text.first() {
            Some(hint) if top == bottom && is_faint(text) => hint.column,
            _ => usize::MAX,
        };
        self.input_at((x, bottom), prompts)
    }

    fn is_rule(&self, y: usize) -> bool {
        let row = self.row(y);
        !row.is_empty() && row.chars().all(|c| c == '─')
    }

    /// A box with no prompt sign, as OpenCode draws it. Behind a bar stand a blank row, the text, a blank row and a
    /// label. An edge closes the box, which tells it from the transcript and the dialogs behind the same bar.
    fn input_behind(&self, bar: char) -> Option<Input> {
        let (x, y) = self.cursor;
        let left = self.rows.get(y)?.iter().find(|cell| cell.symbol == bar && cell.column < x)?.column;
        let symbol = |y: usize| Some(self.rows.get(y)?.iter().find(|cell| cell.column == left)?.symbol);
        let top = (0..y).rev().take_while(|y| symbol(*y) == Some(bar)).last()?;
        let edge = (y..).find(|y| symbol(*y) != Some(bar))?;
        if edge < y + 3 || symbol(edge)?.is_whitespace() {
            return None;
        }
        let right = self.rows[edge].iter().skip_while(|cell| cell.column < left).take_while(|cell| cell.is_ink());
        let right = right.last()?.column + 1;
        let cells = |y: usize, columns: Range<usize>| -> Vec<Cell> {
            self.rows[y].iter().filter(|cell| columns.contains(&cell.column)).copied().collect()
        };
        let before: Vec<_> = (top..y).flat_map(|y| cells(y, left..right)).chain(cells(y, left..x)).collect();
        let after = cells(y, x..right);
        let is_blank = |y: usize| ink(&cells(y, left..right)).is_empty();
        // The label may wrap.
        let is_last_row = is_blank(y + 1) && !(y + 2..edge).any(is_blank);
        Some(Input {
            top,
            bottom: y,
            right,
            typed: ink(&before),
            after: text_of(&after),
            after_is_faint: is_faint(&after),
            broken: !is_last_row || (y > top + 1 && ink(&cells(y, left..x)).is_empty()),
        })
    }

    /// Where the cursor would be in a client that has parked it under its drawing, as Gemini CLI does once its pane
    /// loses the focus. Without the cursor to vouch for it, a box must stand between a rule and a short, plain footer:
    /// an old prompt with a dialog under it does not.
    fn parked(&self, prompts: &[String]) -> Option<(usize, usize)> {
        let (x, y) = self.cursor;
        if x != 0 || (y..self.rows.len()).any(|row| !self.row(row).is_empty()) {
            return None;
        }
        let is_prompt = |row: &usize| prompts.iter().any(|prompt| self.row(*row).trim_start().starts_with(prompt));
        let top = (0..y).rfind(is_prompt)?;
        let last = (top + 1..y).take_while(|row| has_words(&self.row(*row))).last().unwrap_or(top);
        let footer: Vec<_> = self.worded(last + 1..y, None).collect();
        let is_box = (top.saturating_sub(NEAR)..top).any(|y| self.is_rule(y))
            && footer.len() <= 3
            && !footer.concat().contains(FRAME);
        if !is_box {
            return None;
        }
        // An empty box holds a hint at most, which starts after a gap.
        let prompt_end =
            self.rows[top].iter().skip_while(|cell| !cell.is_ink()).find(|cell| !cell.is_ink()).map(|cell| cell.column);
        let is_hint =
            prompt_end.is_none_or(|end| self.rows[top].iter().all(|cell| cell.column != end + 1 || !cell.is_ink()));
        Some(if is_hint { (prompt_end.unwrap_or(self.width), top) } else { (self.width, last) })
    }

    /// Follows the rows up from the cursor to one that starts with a prompt. Old prompts elsewhere are transcript.
    fn input_at(&self, (x, y): (usize, usize), prompts: &[String]) -> Option<Input> {
        let cursor_row = self.rows.get(y)?;
        let (before, after) = cursor_row.split_at(cursor_row.partition_point(|cell| cell.column < x));
        let mut typed = String::new();
        for top in (0..=y).rev() {
            let row = ink(if top == y { before } else { &self.rows[top] });
            if let Some(rest) = prompts.iter().find_map(|prompt| row.strip_prefix(prompt.as_str())) {
                let filled = |row: &[Cell]| row.last().is_some_and(|cell| cell.column + 5 >= self.width);
                return Some(Input {
                    top,
                    bottom: y,
                    right: usize::MAX,
                    typed: format!("{rest}{typed}"),
                    after: text_of(after),
                    after_is_faint: is_faint(after),
                    broken: top < y && ink(before).is_empty() && !filled(&self.rows[y - 1]),
                });
            }
            if top < y && !has_words(&row) {
                return None;
            }
            typed.insert_str(0, &row);
        }
        None
    }
}

/// The side of a frame that a profile gives in place of a prompt, for a client that has no prompt sign.
pub(super) fn bar(prompts: &[String]) -> Option<char> {
    let [prompt] = prompts else { return None };
    prompt.parse().ok().filter(|side| FRAME.contains(side))
}

fn ink(cells: &[Cell]) -> String {
    cells.iter().filter(|cell| cell.is_ink()).map(|cell| cell.symbol).collect()
}

/// The same with the spaces between words.
fn text_of(cells: &[Cell]) -> String {
    cells.iter().map(|cell| cell.symbol).filter(|c| !FRAME.contains(c)).collect::<String>().trim().into()
}

/// Whether a row can be a part of what was typed, unlike a blank one or a rule.
fn has_words(row: &str) -> bool {
    row.contains(|c: char| c.is_alphanumeric() || c.is_ascii_punctuation())
}

/// Whether all the ink in these cells is dim or grey.
fn is_faint(cells: &[Cell]) -> bool {
    let ink: Vec<_> = cells.iter().filter(|cell| cell.is_ink()).collect();
    // A client that draws its own cursor shows a hint's first letter inverted.
    let rest = match &ink[..] {
        [first, rest @ ..] if first.style.inverse && !rest.is_empty() => rest,
        all => all,
    };
    rest.iter().all(|cell| cell.style.dim || cell.style.grey)
}

/// One row of `capture-pane -e`, which holds text, SGR sequences and, from tmux 3.4 on, links.
fn cells(line: &str, style: &mut Style) -> Vec<Cell> {
    let mut cells = Vec::new();
    let mut column = 0;
    let mut symbols = line.chars();
    while let Some(symbol) = symbols.next() {
        match symbol {
            '\x1b' => match symbols.next() {
                Some('[') => {
                    style.apply(&symbols.by_ref().take_while(|c| !c.is_ascii_alphabetic()).collect::<String>());
                }
                Some(']') => {
                    // A link ends with an escape and one more character.
                    symbols.find(|c| *c == '\x1b');
                    symbols.next();
                }
                _ => {}
            },
            '\t' => column += 8 - column % 8,
            _ if symbol.is_control() => {}
            _ => {
                cells.push(Cell { symbol, column, style: *style });
                column += symbol.width().unwrap_or(0);
            }
        }
    }
    cells
}

impl Style {
    /// Applies the parameters of one SGR sequence.
    fn apply(&mut self, parameters: &str) {
        let mut codes =
            parameters.split(';').map(|code| if code.is_empty() { 0 } else { code.parse().unwrap_or(u16::MAX) });
        while let Some(code) = codes.next() {
            match code {
                0 => *self = Self::default(),
                2 | 22 => self.dim = code == 2,
                7 | 27 => self.inverse = code == 7,
                30..=37 | 39 | 90..=97 => self.grey = code == 90,
                38 | 48 | 58 => {
                    let grey = match codes.next() {
                        Some(5) => matches!(codes.next(), Some(8 | 59 | 102 | 145 | 238..=249)),
                        _ => {
                            let parts: Vec<_> = codes.by_ref().take(3).collect();
                            let bounds = parts.iter().min().zip(parts.iter().max());
                            bounds.is_some_and(|(low, high)| high - low <= 24 && *low >= 64 && *high <= 180)
                        }
                    };
                    if code == 38 {
                        self.grey = grey;
                    }
                }
                _ => {}
            }
        }
    }
}
