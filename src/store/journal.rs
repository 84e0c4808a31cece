//! The journal: one JSON object a line, only ever appended to.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::disk::Store;
use super::steps::sync;
use crate::crash::crash_point;
use crate::error::{IoContext, Result, tolerate};
use crate::model::event::Event;
use crate::on_disk;

impl Store {
    pub(super) fn journal_path(&self) -> PathBuf {
        self.path("journal.jsonl")
    }

    /// It grows with every change of state, so it also tells a watcher when to look again.
    pub(crate) fn journal_len(&self) -> u64 {
        self.journal_path().metadata().map_or(0, |meta| meta.len())
    }

    /// Writes all the lines or none. Writing them again at the same offset changes nothing.
    pub(super) fn write_journal(&self, offset: u64, lines: &str) -> Result<()> {
        let path = self.journal_path();
        let write = || {
            crash_point();
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            let offset = offset.min(file.metadata()?.len());
            let written = file.write_all_at(lines.as_bytes(), offset);
            if written.is_err() {
                tolerate(file.set_len(offset), "take half a line off the journal");
            }
            written
        };
        write().on("write", &path)
    }

    /// Waits until the lines that were written at this offset are on the disk.
    pub(super) fn sync_journal(&self, offset: u64) -> Result<()> {
        sync(&self.journal_path())?;
        if offset == 0 { sync(&self.state_dir()) } else { Ok(()) }
    }

    /// Visits the events from a byte offset on, and returns the offset to carry on from.
    pub(crate) fn read_journal(&self, offset: u64, visit: impl FnMut(Event) -> Result<()>) -> Result<u64> {
        self.read_journal_within(offset..u64::MAX, visit)
    }

    /// The same for the events whose lines start within these bytes.
    pub(super) fn read_journal_within(
        &self,
        bytes: Range<u64>,
        mut visit: impl FnMut(Event) -> Result<()>,
    ) -> Result<u64> {
        let mut offset = bytes.start;
        let path = self.journal_path();
        let mut reader = match File::open(&path) {
            Err(error) if on_disk::is_absent(&error) => return Ok(offset),
            file => BufReader::new(file.on("read", &path)?),
        };
        reader.seek(SeekFrom::Start(offset)).on("read", &path)?;
        let mut line = Vec::new();
        while offset < bytes.end && reader.read_until(b'\n', &mut line).on("read", &path)? > 0 && line.ends_with(b"\n")
        {
            offset += line.len() as u64;
            // A power cut can tear a line. The next one then starts inside it.
            let start = line.rfind(br#"{"at":""#).unwrap_or(0);
            if let Some(event) = tolerate(serde_json::from_slice(&line[start..]), "read a line of the journal") {
                visit(event)?;
            }
            line.clear();
        }
        Ok(offset)
    }
}
