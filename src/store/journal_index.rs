//! Finding a task's events without reading the whole journal.
//!
//! The index has a line for each stretch of the journal: where it starts and ends, a digest of its last bytes, and a short
//! digest of each task's name and id in it. Readers extend it, so writers, and older releases, need not know of it. It
//! holds nothing that the journal lacks, and one that does not fit the journal is made anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bstr::ByteSlice;

use super::disk::Store;
use super::files;
use crate::atomic;
use crate::error::{IoContext, Result, tolerate};
use crate::model::event::Event;
use crate::text::{self, MIB};

/// A stretch ends with the first line that takes it past so many bytes.
const STRETCH: u64 = 64 * 1024;

struct Stretch<'i> {
    bytes: Range<u64>,
    seal: &'i str,
}

impl<'i> Stretch<'i> {
    fn parse(line: &'i str) -> Option<Self> {
        let mut fields = line.strip_suffix('\n')?.splitn(4, ' ');
        let bytes = fields.next()?.parse().ok()?..fields.next()?.parse().ok()?;
        Some(Self { bytes, seal: fields.next()? })
    }

    /// The last one, if they follow each other from the journal's start. A power cut can leave zeros in a file.
    fn last_of(index: &'i str) -> Option<Self> {
        let mut last: Option<Self> = None;
        let mut rest = index;
        while let Some(end) = rest.as_bytes().find_byteset(b"\n\0") {
            let next = Self::parse(&rest[..=end])?;
            if next.bytes.start != last.map_or(0, |last| last.bytes.end) {
                return None;
            }
            (last, rest) = (Some(next), &rest[end + 1..]);
        }
        if rest.is_empty() { last } else { None }
    }
}

/// It starts with a sign, so that no digits of an offset or a seal pass for it.
fn key(name_or_id: &str) -> String {
    format!("+{}", &text::digest(text::folded(name_or_id).collect::<String>())[..6])
}

impl Store {
    /// Visits, oldest first, every event of a task that has one of these names or ids, and some other events too.
    /// Returns the offset to carry on from.
    pub(crate) fn read_journal_of(&self, names: &[&str], mut visit: impl FnMut(Event) -> Result<()>) -> Result<u64> {
        let (index, indexed) = self.journal_index()?;
        let mut stretches = BTreeMap::new();
        for key in names.iter().map(|name| key(name)) {
            for found in index.as_bytes().find_iter(&key) {
                let line = index[index[..found].rfind('\n').map_or(0, |end| end + 1)..].split_inclusive('\n').next();
                stretches.extend(line.and_then(Stretch::parse).map(|stretch| (stretch.bytes.start, stretch.bytes)));
            }
        }
        for bytes in stretches.into_values() {
            self.read_journal_within(bytes, &mut visit)?;
        }
        self.read_journal(indexed, visit)
    }

    /// The index, brought up to date, and the offset at which it ends. The journal's end is left out, since a transaction
    /// may yet finish that or take it back.
    fn journal_index(&self) -> Result<(String, u64)> {
        let path = self.path("journal.index");
        let stored = tolerate(files::read(&path, 256 * MIB), "read the journal's index").flatten();
        let mut index = stored.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        let length = self.journal_len();
        let mut start = match Stretch::last_of(&index) {
            Some(last) if last.bytes.end <= length && self.seal(last.bytes.end)? == last.seal => last.bytes.end,
            _ => {
                index.clear();
                0
            }
        };
        let known = index.len();
        while start + 2 * STRETCH <= length {
            let mut names = BTreeSet::new();
            let end = self.read_journal_within(start..start + STRETCH, |event| {
                names.extend(event.tasks.iter().flat_map(|task| [task.id.to_string(), task.name.to_string()]));
                Ok(())
            })?;
            if end == start {
                break;
            }
            index +=
                &format!("{start} {end} {} {}\n", self.seal(end)?, text::join(names.iter().map(|name| key(name)), ""));
            start = end;
        }
        if index.len() > known {
            tolerate(atomic::write(&path, &index), "keep the journal's index");
        }
        Ok((index, start))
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
