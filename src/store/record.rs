//! The record of a transaction: where it is kept, and finishing one that is found there.
//!
//! The running transaction is written over the last one in a file that stays, which costs one wait for the disk and no
//! change to any folder. Its checksum tells a whole record from a torn one. Steps that a sandbox makes a process leave
//! undone outlive the transaction, in a file of their own.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{STATE_DIR, Store};
use super::files;
use super::steps::{Step, sync, write_new};
use crate::crash::crash_point;
use crate::error::{Error, IoContext, Result};
use crate::store::steps::flush;
use crate::text;

/// Written over the start of the checksum once the record has served.
const FINISHED: &[u8] = b"finished\n";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// No other transaction has it, and later ones sort later.
    pub(super) id: String,
    /// Lines for the journal, and the offset at which they belong.
    pub(super) journal: Option<(u64, String)>,
    pub(super) steps: Vec<Step>,
    /// The worktrees that the steps touch. Where a sandbox hides one, its files would wrongly look renamed already.
    pub(super) worktrees: BTreeSet<PathBuf>,
}

/// The steps that a process has not carried out.
struct Left {
    steps: Vec<Step>,
    /// What stopped the first of them, unless it was a sandbox.
    fault: Option<Error>,
}

impl Store {
    pub(super) fn records_dir(&self) -> PathBuf {
        self.path("state/transactions")
    }

    fn running_path(&self) -> PathBuf {
        self.records_dir().join("running")
    }

    /// The files with steps that were left to a process with more rights.
    pub(super) fn remainders(&self) -> Result<Vec<PathBuf>> {
        self.list_files(&self.records_dir(), "json")
    }

    /// The file has the checksum on its first line, the record on its second, and then the tail of any longer one.
    fn running(&self) -> Result<Option<Record>> {
        let bytes = files::read(&self.running_path(), 256 * text::MIB)?.unwrap_or_default();
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let (Some(checksum), Some(json)) = (lines.next(), lines.next()) else { return Ok(None) };
        if checksum == FINISHED || checksum.trim_ascii_end() != text::digest(json).as_bytes() {
            return Ok(None);
        }
        serde_json::from_slice(json).map(Some).map_err(|cause| {
            Error::failed(format!(
                "{} holds a change that this release cannot finish: {cause}",
                self.running_path().display()
            ))
            .hint("Run `swarmctl doctor --fix` with the newest release that has run here.")
        })
    }

    /// The files of transactions that were recorded and not finished. Seen without the lock, one may be running now.
    pub(crate) fn unfinished(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.remainders()?;
        if self.running()?.is_some() {
            files.push(self.running_path());
        }
        Ok(files)
    }

    fn write_running(&self, bytes: &[u8]) -> Result<()> {
        crash_point();
        let path = self.running_path();
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        file.and_then(|file| file.write_all_at(bytes, 0)).on("write", &path)
    }

    /// Its times do not matter, and would cost a second write.
    fn sync_running(&self) -> Result<()> {
        let path = self.running_path();
        if cfg!(target_os = "macos") {
            sync(&path)?;
        } else {
            File::open(&path).and_then(|file| file.sync_data()).on("write", &path)?;
        }
        flush(&path)
    }

    /// This is the moment at which the transaction has happened.
    pub(super) fn write_record(&self, record: &Record) -> Result<()> {
        let path = self.running_path();
        let json = files::to_json(record);
        // The file's name must be on the disk before its first record is, whenever its maker was killed.
        if !path.metadata().is_ok_and(|meta| meta.len() > 0) {
            write_new(&path, b"")?;
            sync(&self.records_dir())?;
        }
        flush(&path)?;
        self.write_running(&[text::digest(&json).as_bytes(), b"\n", &json].concat())?;
        self.sync_running()
    }

    /// Takes back a record of which no step has run. Returns whether it is gone for certain.
    pub(super) fn withdraw_record(&self) -> bool {
        let is_gone = self.running().is_ok_and(|record| record.is_none());
        is_gone || self.write_running(FINISHED).and_then(|()| self.sync_running()).is_ok()
    }

    /// Finishes what earlier processes left half done, and returns the steps that this one may not do either.
    pub(super) fn recover(&self) -> Result<Vec<Step>> {
        let mut left = Vec::new();
        for file in self.remainders()? {
            let Some(record) = self.read_json::<Record>(&file)? else { continue };
            let undone = self.run_steps(&record)?.steps;
            if undone.len() < record.steps.len() {
                self.leave(&file, record, &undone)?;
                flush(&self.records_dir())?;
            }
            left.extend(undone);
        }
        if let Some(record) = self.running()? {
            // Its writer may have been killed before the record reached the disk.
            self.sync_running()?;
            if let Some((offset, lines)) = &record.journal {
                self.write_journal(*offset, lines)?;
            }
            left.extend(self.finish(record)?);
        }
        Ok(left)
    }

    /// Finishes the running transaction, whose journal lines are written. Returns the steps that it must leave.
    pub(super) fn finish(&self, record: Record) -> Result<Vec<Step>> {
        let Left { steps: left, fault } = self.run_steps(&record)?;
        if let Some((offset, _)) = &record.journal {
            self.sync_journal(*offset)?;
        }
        if !left.is_empty() {
            self.leave(&self.records_dir().join(format!("{}.json", record.id)), record, &left)?;
        }
        flush(&self.running_path())?;
        // A power cut may undo this. The steps then run again, before any later transaction's have.
        self.write_running(FINISHED)?;
        let recorded = "The change itself is recorded, and `swarmctl doctor --fix` finishes it.";
        fault.map_or(Ok(left), |fault| Err(fault.hint(recorded)))
    }

    /// Does what this process may, and returns the rest.
    fn run_steps(&self, record: &Record) -> Result<Left> {
        let visible = record.worktrees.iter().all(|worktree| self.root().join(worktree).is_dir());
        let mut left = Vec::new();
        let mut failure = None;
        let mut touched = BTreeSet::new();
        for step in &record.steps {
            crash_point();
            let is_in_root = step.paths().iter().all(|path| path.starts_with(STATE_DIR));
            if is_in_root {
                step.run(self.root())?;
            } else {
                // Steps in the worktrees keep their order, so once one is left, all later ones are.
                if visible && failure.is_none() {
                    failure = step.run(self.root()).err();
                }
                if !visible || failure.is_some() {
                    left.push(step.clone());
                    continue;
                }
            }
            touched.extend(step.paths().into_iter().filter_map(Path::parent).filter(|dir| !dir.ends_with("stage")));
        }
        for dir in touched {
            sync(&self.root().join(dir))?;
        }
        Ok(Left { steps: left, fault: failure.filter(|failure| !failure.is_denied()) })
    }

    /// Keeps only these steps of a record. Later transactions may reuse the others' paths, so those must never run again.
    fn leave(&self, file: &Path, record: Record, steps: &[Step]) -> Result<()> {
        crash_point();
        if steps.is_empty() {
            fs::remove_file(file).on("remove", file)?;
        } else {
            let draft = self.records_dir().join("draft");
            write_new(&draft, &files::to_json(&Record { journal: None, steps: steps.to_vec(), ..record }))?;
            sync(&draft)?;
            flush(&draft)?;
            fs::rename(&draft, file).on("write", file)?;
        }
        sync(&self.records_dir())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_record_counts() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        fs::create_dir_all(store.records_dir()).unwrap();
        let record = |id: &str| Record { id: id.into(), ..Record::default() };
        store.write_record(&record(&"a long one".repeat(20))).unwrap();
        store.finish(record("")).unwrap();
        assert!(store.unfinished().unwrap().is_empty());

        let old = fs::read(store.running_path()).unwrap();
        store.write_record(&record("short")).unwrap();
        let new = fs::read(store.running_path()).unwrap();
        assert_eq!(store.running().unwrap().unwrap().id, "short");
        for cut in 0..new.len() {
            for torn in [[&new[..cut], &old[cut..]].concat(), [&old[..cut], &new[cut..]].concat()] {
                fs::write(store.running_path(), &torn).unwrap();
                assert!(store.running().unwrap().is_none_or(|record| record.id != "short" || torn == new), "{cut}");
            }
        }
    }
}
