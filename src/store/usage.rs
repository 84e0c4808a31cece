//! Each worker's ledger of tokens, and its meter.
//!
//! They change with nearly every tool call, so outside transactions and under a lock of their own. The ledger is written
//! first, and counts only as far as the meter says. So a kill between the two counts nothing twice.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::disk::Store;
use super::files::{self, EntryKind};
use super::locks;
use crate::atomic;
use crate::crash::crash_point;
use crate::error::{IoContext, Result, tolerate};
use crate::model::ids::WorkerName;
use crate::model::meter::Meter;
use crate::model::usage::Entry;

const METER: &str = "meter.json";
const LEDGER: &str = "ledger.jsonl";

/// The right to change one worker's meter. The project's lock is never taken under it.
pub(crate) struct OpenMeter {
    pub(crate) meter: Meter,
    /// What was found wrong with the files, and has been made good as far as it can be.
    pub(crate) damage: Option<&'static str>,
    stored: Option<Meter>,
    folder: PathBuf,
    _lock: File,
}

impl Store {
    fn usage_dir(&self, worker: &WorkerName) -> PathBuf {
        self.path("usage").join(worker.as_str())
    }

    /// The workers whose clients have ever named a transcript. They need not be in the roster any more.
    pub(crate) fn metered_workers(&self) -> Result<Vec<WorkerName>> {
        let folders = files::list(&self.path("usage"))?.into_iter().filter(|(_, kind)| *kind == EntryKind::Folder);
        Ok(folders.map(|(folder, _)| WorkerName::as_written(&files::name_of(&folder))).collect())
    }

    pub(crate) fn is_metered(&self, worker: &WorkerName) -> bool {
        self.usage_dir(worker).is_dir()
    }

    pub(crate) fn meter(&self, worker: &WorkerName) -> Option<Meter> {
        files::read_note(&self.usage_dir(worker).join(METER))
    }

    pub(crate) fn open_meter(&self, worker: &WorkerName, now: Timestamp) -> Result<OpenMeter> {
        let folder = self.usage_dir(worker);
        let lock = locks::lock(&folder.join("lock"))?;
        let stored = self.meter(worker);
        let ledger = folder.join(LEDGER);
        let length = ledger.metadata().map_or(0, |found| found.len());
        let (meter, damage) = match stored.clone() {
            Some(meter) if meter.ledger_length <= length => (meter, None),
            Some(mut meter) => {
                meter.ledger_length = whole_lines(&ledger)?;
                (meter, Some("its ledger was cut short"))
            }
            None if length > 0 => {
                let length = whole_lines(&ledger)?;
                let meter = Meter::from_ledger(&read_ledger(&ledger, 0..length)?, length, now);
                (meter, Some("its meter was lost, and what had not been read by then is not counted"))
            }
            None => {
                // From here on, a ledger with no meter means that the meter was lost.
                atomic::write(&folder.join(METER), files::to_json(&Meter::default()))?;
                (Meter::default(), None)
            }
        };
        Ok(OpenMeter { meter, damage, stored, folder, _lock: lock })
    }

    /// All that is on record for a worker, with the entries that wait for their task.
    pub(crate) fn usage_entries(&self, worker: &WorkerName) -> Result<Vec<Entry>> {
        let meter = self.meter(worker);
        let length = meter.as_ref().map_or(u64::MAX, |meter| meter.ledger_length);
        let mut entries = read_ledger(&self.usage_dir(worker).join(LEDGER), 0..length)?;
        entries.extend(meter.into_iter().flat_map(|meter| meter.undecided));
        Ok(entries)
    }

    /// What a worker's ledger has from this byte on, and where it ends.
    pub(crate) fn ledger_from(&self, worker: &WorkerName, offset: u64) -> Result<(Vec<Entry>, u64)> {
        let length = self.meter(worker).map_or(0, |meter| meter.ledger_length).max(offset);
        Ok((read_ledger(&self.usage_dir(worker).join(LEDGER), offset..length)?, length))
    }
}

/// The length of a file up to the end of its last line.
fn whole_lines(path: &Path) -> Result<u64> {
    let bytes = atomic::read(path)?.unwrap_or_default();
    Ok(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last as u64 + 1))
}

fn read_ledger(path: &Path, bytes: Range<u64>) -> Result<Vec<Entry>> {
    let Some(mut file) = files::open(path)? else { return Ok(Vec::new()) };
    file.seek(SeekFrom::Start(bytes.start)).on("read", path)?;
    let mut entries = Vec::new();
    for line in BufReader::new(file.take(bytes.end - bytes.start)).split(b'\n') {
        entries.extend(tolerate(serde_json::from_slice::<Entry>(&line.on("read", path)?), "read a line of a ledger"));
    }
    Ok(entries)
}

impl OpenMeter {
    /// Stores the meter, and these entries with it.
    pub(crate) fn save(mut self, entries: &[Entry]) -> Result<()> {
        if !entries.is_empty() {
            let path = self.folder.join(LEDGER);
            let lines: Vec<u8> = entries.iter().flat_map(files::to_json).collect();
            let write = || {
                crash_point();
                let file = File::options().write(true).create(true).truncate(false).open(&path)?;
                let offset = self.meter.ledger_length;
                file.set_len(offset)?;
                file.write_all_at(&lines, offset).map(|()| offset + lines.len() as u64)
            };
            self.meter.ledger_length = write().on("write", &path)?;
        }
        if self.stored.as_ref() != Some(&self.meter) {
            crash_point();
            atomic::write(&self.folder.join(METER), files::to_json(&self.meter))?;
        }
        Ok(())
    }
}
