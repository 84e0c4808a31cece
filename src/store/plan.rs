//! Carrying out a transaction: stage the new files, record what will be done, then do it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::disk::{STATE_DIR, Store};
use super::files;
use super::mailroom::folders;
use super::record::Record;
use super::steps::{self, Step};
use super::unsaved::Planned;
use crate::error::{Error, Result, tolerate};
use crate::on_disk;
use crate::text::{self, MIB};

/// The most of a file that is copied from one worktree to another.
const MAX_COPIED: u64 = 64 * MIB;

/// A transaction on its way to the disk.
struct Plan<'a> {
    store: &'a Store,
    /// Steps of earlier transactions that this process may not carry out.
    left: &'a [Step],
    record: Record,
    staged: Vec<PathBuf>,
    /// The folders that hold the staged files.
    stages: BTreeSet<PathBuf>,
}

/// The worktree that a file belongs to: by its state folder, or else as `WORKTREE/folder/file`.
pub(super) fn worktree_of(path: &Path) -> &Path {
    let state = path.ancestors().find(|dir| dir.ends_with(STATE_DIR));
    state.or(path.parent()).and_then(Path::parent).unwrap_or(path)
}

/// Makes the store's unsaved changes and the journal's new lines happen, whole or not at all. Returns the steps that a
/// sandbox makes this process leave to another.
pub(super) fn carry_out(store: &Store, id: String, lines: String, left: &[Step]) -> Result<Vec<Step>> {
    let journal = (!lines.is_empty()).then(|| (store.journal_len(), lines));
    if store.unsaved.is_empty() {
        if let Some((offset, lines)) = journal {
            store.write_journal(offset, &lines)?;
            store.sync_journal(offset)?;
            steps::flush(&store.journal_path())?;
        }
        return Ok(Vec::new());
    }
    let record = Record { id, journal, ..Record::default() };
    let mut plan = Plan { store, left, record, staged: Vec::new(), stages: BTreeSet::new() };
    if let Err(error) = plan.stage_and_record() {
        if store.withdraw_record() {
            for file in &plan.staged {
                tolerate(fs::remove_file(file), "remove a staged file, which the next transaction sweeps");
            }
        }
        return Err(error);
    }
    store.finish(plan.record)
}

impl Plan<'_> {
    fn stage_and_record(&mut self) -> Result<()> {
        steps::ensure_dir(&self.store.records_dir())?;
        self.add_steps()?;
        for path in self.staged.iter().chain(&self.stages) {
            steps::sync(path)?;
        }
        self.store.write_record(&self.record)?;
        // The journal comes before any step, so a disk that is too full for it can still be backed out of.
        match &self.record.journal {
            Some((offset, lines)) => self.store.write_journal(*offset, lines),
            None => Ok(()),
        }
    }

    /// What is new comes first and emptied folders last, so a reader never finds a message in no folder at all.
    fn add_steps(&mut self) -> Result<()> {
        let unsaved = &self.store.unsaved;
        let mut renamed = BTreeSet::new();
        for (path, planned) in unsaved.iter() {
            match planned {
                Planned::Written(contents) => self.add_write(path, contents)?,
                Planned::MovedFrom(from) => match self.contents_to_copy(from, path)? {
                    Some(contents) => self.add_write(path, &contents)?,
                    None => {
                        renamed.insert(from.as_path());
                        self.add(Step::Rename { from: self.relative(from), to: self.relative(path) })?;
                    }
                },
                Planned::Removed(_) | Planned::FolderRemoved => {}
            }
        }
        for (path, planned) in unsaved.iter().filter(|(path, _)| !renamed.contains(path)) {
            if let Planned::Removed(digest) = planned {
                self.add_removal(path, digest.clone())?;
            }
        }
        for (path, planned) in unsaved.iter() {
            if matches!(planned, Planned::FolderRemoved) {
                self.add(Step::RemoveDir { path: self.relative(path) })?;
            }
        }
        Ok(())
    }

    /// `None` if a rename will do. It will not from one sandbox grant to another, nor when the old path gets a new file.
    fn contents_to_copy(&self, from: &Path, to: &Path) -> Result<Option<Vec<u8>>> {
        if !matches!(self.store.unsaved.get(from), Some(Planned::Removed(_))) {
            return files::read(from, MAX_COPIED);
        }
        if worktree_of(from) == worktree_of(to) {
            return Ok(None);
        }
        // A file that cannot be read may still be renamed, which is how it gets out of the way.
        Ok(files::read(from, MAX_COPIED).unwrap_or(None))
    }

    fn add_write(&mut self, path: &Path, contents: &[u8]) -> Result<()> {
        let stage = worktree_of(path).join(STATE_DIR).join("stage");
        if self.stages.insert(stage.clone()) {
            steps::ensure_dir(&stage)?;
            self.sweep(&stage)?;
        }
        let file = stage.join(format!("{}-{}", self.record.id, self.staged.len()));
        self.staged.push(file.clone());
        steps::write_new(&file, contents)?;
        self.add(Step::Rename { from: self.relative(&file), to: self.relative(path) })
    }

    fn add_removal(&mut self, path: &Path, digest: Option<String>) -> Result<()> {
        let sha256 = match digest {
            Some(digest) => digest,
            None => match files::read(path, u64::MAX - 1)? {
                Some(bytes) => text::digest(bytes),
                None => return Ok(()),
            },
        };
        self.add(Step::Remove { path: self.relative(path), sha256 })
    }

    /// Removes what a process staged before it was killed with nothing recorded.
    fn sweep(&self, stage: &Path) -> Result<()> {
        if self.left.is_empty() {
            for (file, _) in files::list(stage)? {
                tolerate(fs::remove_file(file), "sweep a staged file, which is in nobody's way");
            }
        }
        Ok(())
    }

    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.store.root()).unwrap_or(path).to_owned()
    }

    /// Adds a step, once it is sure that the step will be allowed.
    fn add(&mut self, step: Step) -> Result<()> {
        for relative in step.paths() {
            let path = self.store.root().join(relative);
            if self.left.iter().any(|left| left.paths().contains(&relative)) {
                return Err(Error::failed(format!(
                    "an interrupted change to {} has to be finished first",
                    path.display()
                ))
                .hint("Run `swarmctl doctor --fix`, which finishes it or says what is in the way. A sandbox may be."));
            }
            let mut dir = path.parent().unwrap_or(&path);
            // An empty batch folder would stop its role, so a new one is made only once the transaction has happened.
            if folders::is_batch(dir) && !dir.exists() {
                dir = dir.parent().unwrap_or(dir);
            }
            if matches!(&step, Step::Rename { to, .. } if to == relative) {
                steps::ensure_dir(dir)?;
                if path.is_dir() {
                    return Err(Error::io("write", &path, &std::io::ErrorKind::IsADirectory.into()));
                }
            }
            if let Err(error) =
                rustix::fs::access(dir, Access::WRITE_OK | Access::EXEC_OK).map_err(std::io::Error::from)
                && !on_disk::is_absent(&error)
            {
                return Err(Error::io("write in", dir, &error));
            }
            if !relative.starts_with(STATE_DIR) {
                self.record.worktrees.insert(self.relative(worktree_of(&path)));
            }
        }
        self.record.steps.push(step);
        Ok(())
    }
}
