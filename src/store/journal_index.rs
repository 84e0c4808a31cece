//! Finding a task's events without reading the whole journal.
//!
//! The index has a line for each stretch of the journal: where it starts and ends, a digest of its last bytes, and a short
//! digest of each task's name and id in it. Readers extend it, so writers, and older releases, need not know of it. It
//! holds nothing that the journal lacks, and one that does not fit the journal is made anew.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::disk::Store;
use super::files;
use crate::atomic;
use crate::error::{IoContext, Result, tolerate};
use crate::model::event::Event;
use crate::text;

/// A stretch ends with the first line that takes it past so many bytes.
const STRETCH: u64 = 64 * 1024;

/// What the lines of the index have shown so far.
#[derive(Default)]
struct Search {
    /// The stretches that have one of the keys.
    found: Vec<Range<u64>>,
    /// The end of the last stretch, and its seal.
    end: u64,
    seal: String,
}

impl Search {
    /// `None` unless the stretches follow each other from the journal's start. A power cut can leave zeros in a file.
    fn through(index: &File, keys: &[String]) -> Option<Self> {
        let mut search = Self::default();
        let mut index = BufReader::new(index);
        let mut line = String::new();
        while index.read_line(&mut line).ok()? > 0 {
            let mut fields = line.strip_suffix('\n')?.splitn(4, ' ');
            if fields.next()?.parse() != Ok(search.end) || line.contains('\0') {
                return None;
            }
            search.add_stretch(fields.next()?.parse().ok()?, fields.next()?, fields.next()?, keys);
            line.clear();
        }
        Some(search)
    }

    fn add_stretch(&mut self, end: u64, seal: &str, its_keys: &str, keys: &[String]) {
        if keys.iter().any(|key| its_keys.contains(key)) {
            self.found.push(self.end..end);
        }
        self.end = end;
        seal.clone_into(&mut self.seal);
    }
}

/// It starts with a sign, so that the end of one key and the start of the next do not pass for a third.
fn key(name_or_id: &str) -> String {
    format!("+{}", &text::digest(text::folded(name_or_id).collect::<String>())[..6])
}

/// Replaces the index with the one that was searched and these lines. Another reader may have replaced it meanwhile.
fn extend(path: &Path, searched: Option<File>, lines: &str) -> Result<()> {
    let mut index = String::new();
    if let Some(mut file) = searched {
        file.rewind().and_then(|()| file.read_to_string(&mut index)).on("read", path)?;
    }
    atomic::write(path, index + lines)
}

impl Store {
    /// Visits, oldest first, every event of a task that has one of these names or ids, and some other events too.
    /// Returns the offset to carry on from.
    pub(crate) fn read_journal_of(&self, names: &[&str], mut visit: impl FnMut(Event) -> Result<()>) -> Result<u64> {
        let search = self.search_index(&Vec::from_iter(names.iter().map(|name| key(name))))?;
        for stretch in search.found {
            self.read_journal_within(stretch, &mut visit)?;
        }
        self.read_journal(search.end, visit)
    }

    /// Searches the index, and brings it up to date. The journal's end is left out, since a transaction may yet finish that
    /// or take it back.
    fn search_index(&self, keys: &[String]) -> Result<Search> {
        let path = self.path("journal.index");
        let index = tolerate(files::open(&path), "open the journal's index").flatten();
        let length = self.journal_len();
        let (index, mut search) = match index.as_ref().and_then(|index| Search::through(index, keys)) {
            Some(search) if (1..=length).contains(&search.end) && self.seal(search.end)? == search.seal => {
                (index, search)
            }
            _ => (None, Search::default()),
        };
        let mut lines = String::new();
        while search.end + 2 * STRETCH <= length {
            let start = search.end;
            let mut names = BTreeSet::new();
            let end = self.read_journal_within(start..start + STRETCH, |event| {
                names.extend(event.tasks.iter().flat_map(|task| [task.id.to_string(), task.name.to_string()]));
                Ok(())
            })?;
            if end == start {
                break;
            }
            let (seal, its_keys) = (self.seal(end)?, text::join(names.iter().map(|name| key(name)), ""));
            lines += &format!("{start} {end} {seal} {its_keys}\n");
            search.add_stretch(end, &seal, &its_keys, keys);
        }
        if !lines.is_empty() {
            tolerate(extend(&path, index, &lines), "keep the journal's index");
        }
        Ok(search)
    }

    /// A digest of the journal's last bytes before this offset.
    fn seal(&self, end: u64) -> Result<String> {
        let path = self.journal_path();
        let start = end.saturating_sub(1024);
        let mut bytes = vec![0; (end - start) as usize];
        File::open(&path).and_then(|journal| journal.read_exact_at(&mut bytes, start)).on("read", &path)?;
        Ok(text::digest(bytes)[..12].to_owned())
    }
}
