//! A transaction: stage the new files, record what will be done, then do it. Whoever next takes the lock finishes a
//! recorded one, so a change happens whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::Access;

use super::cards::TaskRecord;
use super::journal::Event;
use super::record::Record;
use super::state::State;
use super::steps::{Step, ensure_dir, sync, write_new};
use super::{FORMAT, STATE_DIR, Store, files, queue};
use crate::error::{Error, Result};
use crate::format::board::Board;
use crate::{text, time};

/// A value with what it was when read, so that only a changed one is written.
pub(super) struct Loaded<T> {
    pub(super) value: T,
    read: T,
}

impl<T: Clone + PartialEq> Loaded<T> {
    pub(super) fn new(value: T) -> Self {
        Self { read: value.clone(), value }
    }

    pub(super) fn changed(&self) -> Option<&T> {
        Some(&self.value).filter(|value| **value != self.read)
    }
}

enum Planned {
    Write { path: PathBuf, contents: Vec<u8> },
    Step(Step),
}

/// Holds the project's lock for as long as it lives. Never keep one across a merge, a check or tmux.
pub(crate) struct Tx<'s> {
    pub(super) store: &'s Store,
    _lock: File,
    /// The one instant of all that this transaction stamps.
    pub(crate) now: Timestamp,
    has_format: bool,
    /// Steps of earlier transactions that this process may not carry out.
    left: Vec<Step>,
    planned: Vec<Planned>,
    events: Vec<Event>,
    state: Option<Loaded<State>>,
    pub(super) board: Option<Loaded<Board>>,
    pub(super) tasks: BTreeMap<PathBuf, Loaded<TaskRecord>>,
    pub(super) sequence: Option<u64>,
}

impl Store {
    /// Takes the lock and finishes whatever an earlier process left half done.
    pub(crate) fn begin(&self) -> Result<Tx<'_>> {
        let has_format = self.check_format()?;
        self.refuse_beside_swarmforge()?;
        let lock = self.lock()?;
        let left = self.recover()?;
        let (planned, events, tasks, now) = (Vec::new(), Vec::new(), BTreeMap::new(), Timestamp::now());
        Ok(Tx {
            store: self,
            _lock: lock,
            now,
            has_format,
            left,
            planned,
            events,
            state: None,
            board: None,
            tasks,
            sequence: None,
        })
    }

    fn relative(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).unwrap_or(path).to_owned()
    }
}

/// The worktree that a file belongs to: by its state folder, or else as `WORKTREE/folder/file`.
fn worktree_of(path: &Path) -> &Path {
    let state = path.ancestors().find(|dir| dir.ends_with(STATE_DIR));
    state.or(path.parent()).and_then(Path::parent).unwrap_or(path)
}

impl Tx<'_> {
    pub(crate) fn state(&mut self) -> Result<&mut State> {
        let loaded = match self.state.take() {
            Some(loaded) => loaded,
            None => Loaded::new(self.store.state()?),
        };
        Ok(&mut self.state.insert(loaded).value)
    }

    pub(crate) fn log(&mut self, event: Event) {
        self.events.push(Event { at: self.now, ..event });
    }

    pub(super) fn write(&mut self, path: PathBuf, contents: impl Into<Vec<u8>>) {
        self.planned.push(Planned::Write { path, contents: contents.into() });
    }

    /// Removes a file, unless it no longer has these contents.
    pub(crate) fn remove(&mut self, path: &Path, sha256: &str) {
        self.planned.push(Planned::Step(Step::Remove { path: self.store.relative(path), sha256: sha256.into() }));
    }

    /// Removes a file as it is now, if there is one.
    pub(super) fn remove_current(&mut self, path: &Path) {
        if let Ok(bytes) = fs::read(path) {
            self.remove(path, &text::digest(bytes));
        }
    }

    pub(crate) fn remove_dir(&mut self, path: &Path) {
        self.planned.push(Planned::Step(Step::RemoveDir { path: self.store.relative(path) }));
    }

    /// Between two worktrees this copies, since a rename from one sandbox grant to another fails.
    pub(super) fn rename(&mut self, from: &Path, to: PathBuf) {
        let crosses = worktree_of(from) != worktree_of(&to);
        match crosses.then(|| files::read(from, 64 * text::MIB)) {
            Some(Ok(Some(bytes))) => {
                let sha256 = text::digest(&bytes);
                self.write(to, bytes);
                self.remove(from, &sha256);
            }
            _ => self
                .planned
                .push(Planned::Step(Step::Rename { from: self.store.relative(from), to: self.store.relative(&to) })),
        }
    }

    /// Whether the path exists, or will once this transaction is committed.
    pub(super) fn is_taken(&self, path: &Path) -> bool {
        let planned = |planned: &Planned| match planned {
            Planned::Write { path: other, .. } => other == path,
            Planned::Step(Step::Rename { to, .. }) => self.store.root.join(to) == path,
            Planned::Step(_) => false,
        };
        path.symlink_metadata().is_ok() || self.planned.iter().any(planned)
    }

    /// Forgets all that is planned. The lock stays held.
    pub(crate) fn discard(&mut self) {
        // The operator's mail is named by the time alone, so two transactions must not share one.
        self.now = Timestamp::now();
        self.planned.clear();
        self.events.clear();
        self.tasks.clear();
        (self.state, self.board, self.sequence) = (None, None, None);
    }

    /// Makes all that is planned happen. The lock stays held, and the next transaction can be planned.
    pub(crate) fn commit(&mut self) -> Result<()> {
        let result = self.archive_cards().and_then(|()| {
            self.plan_records();
            self.carry_out()
        });
        self.discard();
        result
    }

    fn plan_records(&mut self) {
        let mut writes = Vec::new();
        writes.extend(
            self.state.as_ref().and_then(Loaded::changed).map(|state| (self.store.state_path(), files::to_json(state))),
        );
        writes.extend(
            self.board.as_ref().and_then(Loaded::changed).map(|board| (self.store.board_path(), board.render().into())),
        );
        writes
            .extend(self.tasks.iter().filter_map(|(path, task)| Some((path.clone(), files::to_json(task.changed()?)))));
        writes.extend(self.sequence.map(|number| (self.store.sequence_path(), format!("{number:06}\n").into())));
        if !(self.has_format || writes.is_empty() && self.planned.is_empty() && self.events.is_empty()) {
            writes.push((self.store.path("format"), format!("{FORMAT}\n").into()));
        }
        writes.into_iter().for_each(|(path, contents)| self.write(path, contents));
    }

    fn carry_out(&mut self) -> Result<()> {
        let store = self.store;
        let lines: Vec<u8> = self.events.iter().flat_map(files::to_json).collect();
        let journal = (!lines.is_empty()).then(|| (store.journal_len(), String::from_utf8_lossy(&lines).into_owned()));
        if self.planned.is_empty() {
            let Some((offset, lines)) = journal else { return Ok(()) };
            return store.write_journal(offset, &lines).and_then(|()| store.sync_journal(offset));
        }
        let id = format!("{}-{}", time::fine(Timestamp::now()), std::process::id());
        let mut record = Record { id, journal, ..Record::default() };
        let mut staged = Vec::new();
        // The journal comes before any step, so a disk that is too full for it can still be backed out of.
        let recorded = self
            .stage(&mut record, &mut staged)
            .and_then(|()| store.write_record(&record))
            .and_then(|()| record.journal.iter().try_for_each(|(offset, lines)| store.write_journal(*offset, lines)));
        if let Err(error) = recorded {
            if store.withdraw_record() {
                staged.iter().for_each(|file| drop(fs::remove_file(file)));
            }
            return Err(error);
        }
        self.has_format = true;
        self.left.extend(store.finish(record)?);
        Ok(())
    }

    /// Writes the new files, and makes sure that every step will be allowed.
    fn stage(&self, record: &mut Record, staged: &mut Vec<PathBuf>) -> Result<()> {
        let store = self.store;
        let mut stages = BTreeSet::new();
        ensure_dir(&store.records_dir())?;
        for planned in &self.planned {
            let step = match planned {
                Planned::Step(step) => step.clone(),
                Planned::Write { path, contents } => {
                    let stage = worktree_of(path).join(STATE_DIR).join("stage");
                    if stages.insert(stage.clone()) {
                        ensure_dir(&stage)?;
                        self.sweep(&stage)?;
                    }
                    let file = stage.join(format!("{}-{}", record.id, staged.len()));
                    staged.push(file.clone());
                    write_new(&file, contents)?;
                    Step::Rename { from: store.relative(&file), to: store.relative(path) }
                }
            };
            self.check(&step, record)?;
            record.steps.push(step);
        }
        staged.iter().chain(&stages).try_for_each(|path| sync(path))
    }

    /// Removes what a process staged before it was killed with nothing recorded.
    fn sweep(&self, stage: &Path) -> Result<()> {
        if self.left.is_empty() {
            files::list(stage)?.into_iter().for_each(|(file, _)| drop(fs::remove_file(file)));
        }
        Ok(())
    }

    fn check(&self, step: &Step, record: &mut Record) -> Result<()> {
        for relative in step.paths() {
            let path = self.store.root.join(relative);
            if self.left.iter().any(|left| left.paths().contains(&relative)) {
                return Err(Error::failed(format!(
                    "an interrupted change to {} has to be finished first",
                    path.display()
                ))
                .hint("Run `swarmctl doctor --fix` outside any sandbox, then run the command again."));
            }
            let mut dir = path.parent().unwrap_or(&path);
            // An empty batch folder would stop its role, so a new one is made only once the transaction has happened.
            if queue::is_batch(dir) && !dir.exists() {
                dir = dir.parent().unwrap_or(dir);
            }
            if let Step::Rename { to, .. } = step
                && to == relative
            {
                ensure_dir(dir)?;
                if path.is_dir() {
                    return Err(Error::io("write", &path, &std::io::ErrorKind::IsADirectory.into()));
                }
            }
            match rustix::fs::access(dir, Access::WRITE_OK | Access::EXEC_OK).map_err(std::io::Error::from) {
                Err(error) if !files::is_absent(&error) => return Err(Error::io("write in", dir, &error)),
                _ if relative.starts_with(STATE_DIR) => {}
                _ => drop(record.worktrees.insert(self.store.relative(worktree_of(&path)))),
            }
        }
        Ok(())
    }
}
