//! Landings and reverts that go on in the background, since their checks can take hours.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::error::{Error, IoContext, Result};
use crate::model::ids::TaskId;
use crate::ops::sink::Sink;
use crate::views::project::Project;

/// How many runs that have ended are kept, and how many of the last lines of each.
const KEPT_RUNS: usize = 10;
const KEPT_LINES: usize = 200;

#[derive(Clone)]
pub(super) struct Run {
    pub(super) number: u64,
    pub(super) title: String,
    pub(super) tasks: Vec<TaskId>,
    pub(super) began: Timestamp,
    /// What the command has said.
    pub(super) lines: Vec<String>,
    pub(super) ended: Option<Timestamp>,
    pub(super) error: Option<Error>,
    pub(super) is_dismissed: bool,
}

#[derive(Default)]
struct Log {
    /// Newest first.
    runs: Vec<Run>,
    changes: u64,
}

#[derive(Clone, Default)]
pub(super) struct Runs(Arc<Mutex<Log>>);

impl Runs {
    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Newest first.
    pub(super) fn all(&self) -> Vec<Run> {
        self.log().runs.clone()
    }

    /// Grows whenever there is something new to show.
    pub(super) fn changes(&self) -> u64 {
        self.log().changes
    }

    pub(super) fn update(&self, number: u64, change: impl FnOnce(&mut Run)) {
        let mut log = self.log();
        log.changes += 1;
        if let Some(run) = log.runs.iter_mut().find(|run| run.number == number) {
            change(run);
        }
    }

    /// Returns at once.
    pub(super) fn start(
        &self,
        project: &Project,
        title: String,
        tasks: Vec<TaskId>,
        work: impl FnOnce(&Project, Sink) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let mut log = self.log();
        log.changes += 1;
        let number = log.changes;
        let runs = self.clone();
        let root = project.root().to_owned();
        let clock = project.clock;
        let finish = move || {
            let error = runs.carry_out(number, &root, work).err();
            runs.update(number, |run| (run.ended, run.error) = (Some(clock.now()), error));
        };
        std::thread::Builder::new().spawn(finish).on("start a landing in", project.root())?;
        // An earlier failure says nothing about a task that is tried again.
        for earlier in log.runs.iter_mut().filter(|run| run.ended.is_some()) {
            earlier.is_dismissed |= earlier.tasks.iter().all(|task| tasks.contains(task));
        }
        let began = project.now();
        log.runs.insert(
            0,
            Run { number, title, tasks, began, lines: Vec::new(), ended: None, error: None, is_dismissed: false },
        );
        let mut ended = 0;
        log.runs.retain(|run| {
            ended += usize::from(run.ended.is_some());
            run.ended.is_none() || ended <= KEPT_RUNS
        });
        Ok(())
    }

    fn carry_out(&self, number: u64, root: &Path, work: impl FnOnce(&Project, Sink) -> Result<()>) -> Result<()> {
        let say = |line: &str| {
            self.update(number, |run| {
                run.lines.push(line.to_owned());
                run.lines.drain(..run.lines.len().saturating_sub(KEPT_LINES));
            });
        };
        catch_unwind(AssertUnwindSafe(|| work(&Project::open(root)?, &say))).unwrap_or_else(|_| {
            Err(Error::failed("a fault in swarm-handoff stopped it").hint("Try again; no task lands twice."))
        })
    }
}
