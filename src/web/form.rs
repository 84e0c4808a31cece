//! What a form has posted.

use serde::Deserialize;

use crate::format::review::{Place, Remark};
use crate::text;

/// The hidden field that says what the operator was shown of the thing that the form acts on.
pub(super) const SEEN: &str = "seen";
/// The same for one of several tasks, whose id follows.
pub(super) const SEEN_OF: &str = "seen:";
/// The same for an Attention item that keeps its id when its cause changes.
pub(super) const SEEN_MATTER: &str = "seen-matter";
/// A comment on one file is in the field of this name, followed by the file's path.
pub(super) const FILE_FIELD: &str = "file:";

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(Vec<(String, String)>);

/// The file and the place that a field's name stands for: `file:PATH`, `line:N:PATH` or `removed:N:PATH`.
fn place_of(name: &str) -> Option<(&str, Place)> {
    if let Some(path) = name.strip_prefix(FILE_FIELD) {
        return Some((path, Place::File));
    }
    let (side, rest) = name.split_once(':')?;
    let (number, path) = rest.split_once(':')?;
    match side {
        "line" => Some((path, Place::Line(number.parse().ok()?))),
        "removed" => Some((path, Place::RemovedLine(number.parse().ok()?))),
        _ => None,
    }
}

impl Fields {
    /// Those that say something. A browser ends lines with CRLF.
    pub(super) fn filled(&self) -> impl Iterator<Item = (&str, String)> {
        let filled = self.0.iter().filter(|(_, value)| !value.trim().is_empty());
        filled.map(|(name, value)| (name.as_str(), value.replace("\r\n", "\n")))
    }

    /// Those of them that the operator has filled.
    pub(super) fn typed(&self) -> impl Iterator<Item = (&str, String)> {
        self.filled().filter(|(name, _)| !name.starts_with(SEEN))
    }

    /// Whether the form has such a field, even an empty one.
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        self.filled().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// Every line of every field of this name, without the blank ones and the spaces around each.
    pub(super) fn lines(&self, name: &str) -> Vec<String> {
        let values = self.0.iter().filter(|(own, _)| own == name).flat_map(|(_, value)| value.lines());
        values.map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
    }

    /// The comment on the whole, then the remarks on files and lines.
    pub(super) fn comment(&self) -> Option<String> {
        let remarks = self.filled().filter_map(|(name, text)| {
            place_of(name).map(|(path, place)| Remark { path: path.to_owned(), place, text }.to_string())
        });
        let whole = self.get("text").map(|text| text.trim().to_owned());
        Some(text::join(whole.into_iter().chain(remarks), "\n")).filter(|comment| !comment.is_empty())
    }
}
