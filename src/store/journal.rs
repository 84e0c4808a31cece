//! The journal: one JSON object a line, only ever appended to.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::steps::{crash_point, sync};
use super::{Store, files};
use crate::error::{IoContext, Result};
use crate::format::message::Message;
use crate::model::ids::Task;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Event {
    pub(crate) at: Timestamp,
    pub(crate) event: String,
    /// Who acted, or whom it happened to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tasks: Vec<Task>,
    /// The message, question or delegation that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) detail: String,
}

impl Event {
    pub(crate) fn new(event: &str, role: impl ToString) -> Self {
        Self { event: event.into(), role: Some(role.to_string()), ..Self::default() }
    }

    /// A stage in a message's life. A merge-only item's has `_copy` added, since its task is elsewhere by then.
    pub(crate) fn stage(stage: &str, role: impl ToString, message: &Message) -> Self {
        Self::new(&format!("{stage}{}", if message.is_merge_only() { "_copy" } else { "" }), role).message(message)
    }

    pub(crate) fn message(self, message: &Message) -> Self {
        let (id, commit) = (message.get("id").map(String::from), message.commit().map(String::from));
        Self { tasks: message.tasks(), id, commit, ..self }
    }

    pub(crate) fn tasks<'t>(self, tasks: impl IntoIterator<Item = &'t Task>) -> Self {
        Self { tasks: tasks.into_iter().cloned().collect(), ..self }
    }

    pub(crate) fn id(self, id: impl ToString) -> Self {
        Self { id: Some(id.to_string()), ..self }
    }

    pub(crate) fn commit(self, commit: impl ToString) -> Self {
        Self { commit: Some(commit.to_string()), ..self }
    }

    pub(crate) fn detail(self, detail: impl AsRef<str>) -> Self {
        Self { detail: text::excerpt(detail.as_ref(), 2000), ..self }
    }
}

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
            file.write_all_at(lines.as_bytes(), offset).inspect_err(|_| drop(file.set_len(offset)))
        };
        write().on("write", &path)
    }

    /// Waits until the lines that were written at this offset are on the disk.
    pub(super) fn sync_journal(&self, offset: u64) -> Result<()> {
        sync(&self.journal_path())?;
        if offset == 0 { sync(&self.path("")) } else { Ok(()) }
    }

    /// Visits the events from a byte offset on, and returns the offset to carry on from.
    pub(crate) fn read_journal(&self, mut offset: u64, mut visit: impl FnMut(Event) -> Result<()>) -> Result<u64> {
        let path = self.journal_path();
        let mut reader = match File::open(&path) {
            Err(error) if files::is_absent(&error) => return Ok(offset),
            file => BufReader::new(file.on("read", &path)?),
        };
        reader.seek(SeekFrom::Start(offset)).on("read", &path)?;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line).on("read", &path)? > 0 && line.ends_with(b"\n") {
            offset += line.len() as u64;
            // A power cut can tear a line. The next one then starts inside it.
            let start = line.windows(7).rposition(|window| window == br#"{"at":""#).unwrap_or(0);
            serde_json::from_slice(&line[start..]).map_or(Ok(()), &mut visit)?;
            line.clear();
        }
        Ok(offset)
    }
}
