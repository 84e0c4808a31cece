//! A review's comment: words on the whole change, then a remark for each file or line. The agent reads it as it is.

use std::fmt;

use crate::text;

/// Where in a file's diff a remark belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    File,
    /// By its number in the new file.
    Line(usize),
    /// By its number in the old file.
    RemovedLine(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remark {
    pub(crate) path: String,
    pub(crate) place: Place,
    pub(crate) text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.place {
            Place::File => String::new(),
            Place::Line(number) => format!("line {number}: "),
            Place::RemovedLine(number) => format!("removed line {number}: "),
        };
        write!(f, "{}: {place}{}", self.path, text::hang(self.text.trim()))
    }
}

fn place_in(said: &str) -> Option<(Place, &str)> {
    let (place, text) = said.split_once(": ")?;
    let place = match place.rsplit_once(' ')? {
        ("line", number) => Place::Line(number.parse().ok()?),
        ("removed line", number) => Place::RemovedLine(number.parse().ok()?),
        _ => return None,
    };
    Some((place, text))
}

/// The remarks that a comment has on one file.
pub(crate) fn remarks_on(path: &str, comment: &str) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let mut lines = comment.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(said) = line.strip_prefix(path).and_then(|rest| rest.strip_prefix(": ")) else { continue };
        let (place, first) = place_in(said).unwrap_or((Place::File, said));
        let rest = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("  "))).map(|line| &line[2..]);
        remarks.push(Remark { path: path.to_owned(), place, text: text::join([first].into_iter().chain(rest), "\n") });
    }
    remarks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_read_back_by_their_file() {
        let remark = |path: &str, place, text: &str| Remark { path: path.into(), place, text: text.into() };
        let all = [
            remark("a: b.rs", Place::Line(20), "Two\n\nother.rs: paragraphs"),
            remark("other.rs", Place::File, "the line ends: why?"),
            remark("a: b.rs", Place::RemovedLine(3), "Keep it"),
        ];
        let comment = format!("Nearly\n{}", text::join(&all, "\n"));
        assert_eq!(remarks_on("a: b.rs", &comment), [all[0].clone(), all[2].clone()]);
        assert_eq!(remarks_on("other.rs", &comment), [all[1].clone()]);
    }
}
