//! A table with a heading row, however a spreadsheet saved it or a person typed it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{Cursor, SeekFrom};

use super::fault::Fault;
use crate::error::Result;
use crate::text;

const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];
/// The longest heading row, against which every row is held. A spreadsheet may add 16,384 empty cells.
const MAX_HEADING: usize = 20_000;
/// The most lines that a cell spans. A quote that stays open for longer is a typing mistake.
const MAX_CELL_LINES: usize = 50;
const MAX_WARNINGS: usize = 20;

/// A column that the caller knows.
pub(super) struct Column {
    pub(super) name: &'static str,
    /// Values that can only belong here. They place a cell when spaces hide the empty cells before it.
    pub(super) keywords: &'static [&'static str],
}

pub(super) struct Row {
    pub(super) line: usize,
    /// One for each of the caller's columns, empty when absent.
    pub(super) cells: Vec<String>,
}

pub(super) struct Table {
    pub(super) rows: Vec<Row>,
    pub(super) warnings: Vec<Fault>,
}

struct Heading<'a> {
    text: &'a str,
    names: Vec<String>,
    /// For each heading cell, the caller's column that it names.
    known: Vec<Option<usize>>,
}

/// Reads up to `most` rows under the heading. The first column is required, and no known column's value holds a space.
pub(super) fn parse(text: &str, columns: &[Column], most: usize) -> Result<Table, Fault> {
    let records = records(text);
    let lines = records.iter().map(|(line, number)| (line.as_ref(), *number)).filter(|(line, _)| !is_filler(line));
    let (heading, start) = lines
        .clone()
        .take(50)
        .filter(|(line, _)| line.len() <= MAX_HEADING)
        .map(|(line, number)| (Heading::read(line, columns), number))
        .filter(|(heading, _)| heading.known.contains(&Some(0)))
        .min_by_key(|(heading, _)| -heading.likeness())
        .ok_or_else(|| Fault::at(1, format!("no heading row names the column '{}'", columns[0].name)))?;

    let mut warnings = Vec::new();
    for (index, (name, known)) in heading.names.iter().zip(&heading.known).enumerate() {
        if known.is_some() && heading.known[..index].contains(known) {
            return Err(Fault::at(start, format!("the column '{name}' appears twice")));
        }
        if known.is_none() && !name.is_empty() && warnings.len() < MAX_WARNINGS {
            let name = &text::excerpt(name, 40);
            let nearest = text::suggest(name, columns.iter().map(|column| column.name));
            warnings.push(Fault::at(start, format!("unknown column '{name}' is ignored{nearest}")));
        }
    }
    let mut rows = Vec::new();
    for (text, line) in lines.filter(|(text, line)| *line > start && text.trim() != heading.text.trim()).take(most) {
        let found = heading.cells_of(text, columns);
        if found.iter().skip(heading.names.len()).any(|cell| !cell.is_empty()) && heading.known.last() != Some(&None) {
            return Err(Fault::at(line, "the row has more cells than the heading has columns"));
        }
        let mut cells = vec![String::new(); columns.len()];
        for (cell, known) in found.into_iter().zip(&heading.known) {
            if let Some(column) = known {
                cells[*column] = cell;
            }
        }
        rows.push(Row { line, cells });
    }
    Ok(Table { rows, warnings })
}

/// Where a place in the text is, with respect to a cell in quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quotes {
    Inside,
    Outside,
}

/// Where a line ends, given where it starts. `csv` cannot tell: it knows neither comments nor a quote left open.
fn quotes_after(line: &str, start: Quotes) -> Quotes {
    let mut place = start;
    let mut may_open = true;
    for c in line.chars() {
        match (place, c) {
            (Quotes::Outside, '#') => break,
            (Quotes::Outside, '"') if may_open => place = Quotes::Inside,
            (Quotes::Outside, _) => may_open = DELIMITERS.contains(&c),
            (Quotes::Inside, '"') => {
                place = Quotes::Outside;
                // A quote straight after the closing one is an escaped quote.
                may_open = true;
            }
            (Quotes::Inside, _) => {}
        }
    }
    place
}

/// The lines with their numbers. Those that a spreadsheet's cell with line breaks spans are joined into one.
fn records(text: &str) -> Vec<(Cow<'_, str>, usize)> {
    let lines: Vec<_> = text.lines().collect();
    let mut records = Vec::new();
    let mut start = 0;
    while start < lines.len() {
        let spanned = &lines[start..start + span(&lines[start..])];
        let record = match spanned {
            [line] => Cow::from(*line),
            _ => Cow::from(spanned.join(" ")),
        };
        records.push((record, start + 1));
        start += spanned.len();
    }
    records
}

/// How many of these lines make up the first record.
fn span(lines: &[&str]) -> usize {
    if quotes_after(lines[0], Quotes::Outside) == Quotes::Outside {
        return 1;
    }
    let mut later = lines[1..].iter().take(MAX_CELL_LINES);
    later.position(|line| quotes_after(line, Quotes::Inside) == Quotes::Outside).map_or(1, |closing| closing + 2)
}

/// Whether the line is an empty row, a comment, or one of Markdown's fences and rules.
fn is_filler(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_whitespace() || DELIMITERS.contains(&c) || "\"'-:=`".contains(c));
    rest.is_empty() || rest.starts_with('#')
}

fn clean(cell: &str) -> String {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’\u{200b}\u{feff}".contains(c)).to_owned()
}

/// The cells of a line, up to a trailing comment, if it has a delimiter.
pub(super) fn delimited(line: &str) -> Option<Vec<String>> {
    let code = line.split(" #").next().unwrap_or(line);
    let delimiter = if code.contains('\t') { '\t' } else { code.chars().find(|c| DELIMITERS.contains(c))? };
    let record = split(code, delimiter)?;
    Some(record.iter().map(clean).take_while(|cell| !cell.starts_with('#')).collect())
}

/// Making a reader takes far longer than reading a line, and every hook reads the roster. So each is used again.
fn split(line: &str, delimiter: char) -> Option<csv::StringRecord> {
    thread_local! {
        static READERS: RefCell<BTreeMap<char, csv::Reader<Cursor<String>>>> = RefCell::default();
    }
    READERS.with_borrow_mut(|readers| {
        let reader = readers.entry(delimiter).or_insert_with(|| {
            csv::ReaderBuilder::new()
                .has_headers(false)
                .flexible(true)
                .delimiter(delimiter as u8)
                .from_reader(Cursor::default())
        });
        *reader.get_mut() = Cursor::new(line.to_owned());
        reader.seek_raw(SeekFrom::Start(0), csv::Position::new()).ok()?;
        reader.records().next()?.ok()
    })
}

/// The words of a line, each with the column at which it starts.
fn words(line: &str) -> Vec<(usize, String)> {
    let mut words: Vec<(usize, String)> = Vec::new();
    let mut inside = false;
    for (at, c) in line.chars().enumerate() {
        match words.last_mut() {
            _ if c.is_whitespace() => {}
            Some((_, word)) if inside => word.push(c),
            _ if c == '#' => break,
            _ => words.push((at, c.into())),
        }
        inside = !c.is_whitespace();
    }
    words.into_iter().map(|(at, word)| (at, clean(&word))).collect()
}

fn unspaced(line: &str) -> Vec<String> {
    words(line).into_iter().map(|(_, word)| word).collect()
}

impl<'a> Heading<'a> {
    fn read(text: &'a str, columns: &[Column]) -> Self {
        let with = |names: Vec<String>| {
            let known = names.iter().map(|n| columns.iter().position(|c| c.name.eq_ignore_ascii_case(n))).collect();
            Self { text, names, known }
        };
        let spaced = with(unspaced(text));
        delimited(text).map(with).filter(|cells| cells.found() >= spaced.found()).unwrap_or(spaced)
    }

    fn found(&self) -> usize {
        self.known.iter().flatten().count()
    }

    /// How much it looks like the heading. A title may hold the word "role" too, among others that name no column.
    fn likeness(&self) -> isize {
        let named = self.names.iter().filter(|name| !name.is_empty()).count();
        100 * self.found() as isize - named as isize
    }

    fn cells_of(&self, line: &str, columns: &[Column]) -> Vec<String> {
        if let Some(cells) = delimited(line) {
            let spaced = cells.iter().zip(&self.known).any(|(cell, known)| known.is_some() && cell.contains(' '));
            let overflows = cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty());
            // Tabs typed to line things up look like empty cells; other delimiters mean what they say.
            let typed_by_hand = line.contains('\t') && (overflows || (spaced && cells.len() < self.names.len()));
            if !typed_by_hand && (line.contains('\t') || !spaced || delimited(self.text).is_some()) {
                return cells;
            }
        }
        self.place(words(line), columns)
    }

    /// Places words under their headings when some cells were left empty.
    fn place(&self, row: Vec<(usize, String)>, columns: &[Column]) -> Vec<String> {
        let starts: Vec<usize> = words(self.text).into_iter().map(|(at, _)| at).collect();
        let aligned = starts.len() == self.names.len() && row.iter().all(|(at, _)| starts.contains(at));
        let mut gaps = self.names.len().saturating_sub(row.len());
        let mut cells = Vec::new();
        for (at, word) in row {
            let fits = |index: &usize| match self.known[*index] {
                _ if aligned => starts[*index] == at,
                Some(column) => columns[column].keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(&word)),
                None => false,
            };
            // The required column is never the empty one.
            let required_next = self.known.get(cells.len()) == Some(&Some(0));
            let last = (cells.len() + gaps + 1).min(self.names.len());
            if let Some(index) = (cells.len()..last).find(fits)
                && (aligned || !required_next)
            {
                gaps -= index - cells.len();
                cells.resize(index, String::new());
            }
            while self.names.get(cells.len()).is_some_and(String::is_empty) {
                cells.push(String::new());
                gaps = gaps.saturating_sub(1);
            }
            cells.push(word);
        }
        cells
    }
}
