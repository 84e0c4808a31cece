//! The part of a growing file that has not been read yet.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use serde::de::IgnoredAny;

use crate::model::transcript::Cursor;
use crate::on_disk;
use crate::text::{self, MIB};

/// The longest line, and the largest file that is read whole.
pub(super) const MAX_RECORD: u64 = 16 * MIB;
/// The most that is read in one go. Anything larger is passed over, since a hook must end within a minute.
const MAX_UNREAD: u64 = 1024 * MIB;
/// How many bytes before the offset show that a file is still the same.
const MARK: u64 = 256;

/// Why some usage is unknown. The words complete "its transcript ...".
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Fault {
    #[strum(to_string = "is missing")]
    Missing,
    #[strum(to_string = "cannot be read ({0})")]
    Unreadable(String),
    #[strum(to_string = "was cut short")]
    Cut,
    #[strum(to_string = "was replaced")]
    Replaced,
    #[strum(to_string = "is too large to read")]
    Huge,
    #[strum(to_string = "has a part that is damaged, or of an unknown form")]
    UnknownForm,
    #[strum(to_string = "holds no token counts")]
    NoCounts,
    #[strum(to_string = "has no counts for a turn that was cut off")]
    LacksLastTurn,
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        if on_disk::is_absent(&error) { Self::Missing } else { Self::Unreadable(error.kind().to_string()) }
    }
}

/// Opens a plain file, and gives its length. A pipe would keep us waiting.
pub(super) fn open(path: &Path) -> Result<(File, u64), Fault> {
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(Fault::Unreadable("it is not a file".into()));
    }
    Ok((File::open(path)?, found.len()))
}

fn mark(file: &File, offset: u64) -> std::io::Result<String> {
    let mut before = vec![0; offset.min(MARK) as usize];
    file.read_exact_at(&mut before, offset.saturating_sub(MARK))?;
    Ok(text::digest(before)[..16].to_owned())
}

pub(super) struct Tail {
    reader: BufReader<File>,
    offset: u64,
    length: u64,
    pub(super) fault: Option<Fault>,
}

impl Tail {
    /// A file that is not what it was is read again from its start. The meter knows what has been counted.
    pub(super) fn open(path: &Path, cursor: &mut Cursor) -> Result<Self, Fault> {
        let (mut file, length) = open(path)?;
        let mut fault = None;
        if length < cursor.offset {
            fault = Some(Fault::Cut);
        } else if cursor.offset > 0 && mark(&file, cursor.offset)? != cursor.mark {
            fault = Some(Fault::Replaced);
        }
        if fault.is_some() {
            *cursor = Cursor::default();
        }
        if length - cursor.offset > MAX_UNREAD {
            fault = Some(Fault::Huge);
            cursor.offset = length;
            cursor.mark = mark(&file, length)?;
        }
        file.seek(SeekFrom::Start(cursor.offset))?;
        Ok(Self { reader: BufReader::with_capacity(64 * 1024, file), offset: cursor.offset, length, fault })
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    pub(super) fn unread(&self) -> u64 {
        self.length.saturating_sub(self.offset)
    }

    pub(super) fn note(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    /// The next whole line with anything on it. Half a line is left for the next reading.
    pub(super) fn next_line(&mut self) -> Option<Vec<u8>> {
        self.try_next_line().unwrap_or_else(|error| {
            self.note(error.into());
            None
        })
    }

    fn try_next_line(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        while self.unread() > 0 {
            let mut line = Vec::new();
            let length = self.reader.by_ref().take(MAX_RECORD).read_until(b'\n', &mut line)? as u64;
            let has_ended = line.ends_with(b"\n");
            if !has_ended && length == MAX_RECORD {
                self.offset += length + self.reader.skip_until(b'\n')? as u64;
                self.note(Fault::Huge);
                continue;
            }
            if !has_ended && serde_json::from_slice::<IgnoredAny>(&line).is_err() {
                break;
            }
            self.offset += length;
            if !line.trim_ascii().is_empty() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Passes over half a line that will never be finished.
    pub(super) fn give_up_the_rest(&mut self) {
        if self.unread() > 0 {
            self.offset = self.length;
            self.note(Fault::Cut);
        }
    }

    /// Moves the cursor to where the reading has come. Returns the first fault that it met.
    pub(super) fn stop(self, cursor: &mut Cursor, now: Timestamp) -> Option<Fault> {
        if self.offset != cursor.offset {
            cursor.offset = self.offset;
            // A file that has shrunk meanwhile gets no mark, and the next reading finds it cut.
            cursor.mark = mark(self.reader.get_ref(), self.offset).unwrap_or_default();
            cursor.read_at = Some(now);
        }
        self.fault
    }
}
