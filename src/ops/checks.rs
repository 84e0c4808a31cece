//! Running `[[check]]` commands, and remembering which have passed on which files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;

use super::environment;
use super::sink::Sink;
use super::transact;
use crate::error::{Error, IoContext, Result, tolerate};
use crate::exec::{Leash, Program};
use crate::git::{Dirty, Repo};
use crate::model::event::{CheckRun, Event, EventKind};
use crate::model::ids::{self, UnknownFields};
use crate::model::settings::Check;
use crate::model::state::{Files, Pass, WorkerState};
use crate::model::team::{Actor, Worker};
use crate::store::check_logs::{OpenLog, Output};
use crate::store::tx::Tx;
use crate::views::project::Project;
use crate::{text, time};

/// A pass remembers this many untracked files, each below this size. Adding another to git calls for a new run.
const MAX_UNTRACKED: usize = 200;
const MAX_UNTRACKED_SIZE: u64 = 16 * text::MIB;
/// How often a long check is said to be running.
const SAY_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Run {
    pub(crate) name: String,
    pub(crate) passed: bool,
    /// `pass`, or `fail` with the cause.
    pub(crate) result: String,
    pub(crate) millis: u64,
    /// `None` unless it has just run on this machine.
    pub(crate) log: Option<PathBuf>,
    /// It is an earlier pass on the same files.
    #[serde(skip)]
    is_reused: bool,
    /// The shell found no such command, or could not run it.
    #[serde(skip)]
    pub(crate) could_not_start: bool,
}

impl Run {
    pub(crate) fn summary(&self) -> String {
        let source = match &self.log {
            Some(log) if !self.passed => format!("; full log: {}", log.display()),
            _ if self.is_reused => "; reused from a run on the same files".into(),
            _ => String::new(),
        };
        format!("{}: {} ({:.1}s{source})", self.name, self.result, self.millis as f64 / 1000.0)
    }

    /// One that a host has made. Its log stays there.
    pub(crate) fn of_host(run: &CheckRun) -> Self {
        let (name, result) = (text::excerpt(&run.name, 200), text::excerpt(&run.result, 200));
        Self {
            name,
            passed: run.passed,
            result,
            millis: run.millis,
            log: None,
            is_reused: false,
            could_not_start: false,
        }
    }

    pub(crate) fn without_log(&self) -> CheckRun {
        let Self { name, passed, result, millis, .. } = self.clone();
        CheckRun { name, passed, result, millis, log: None }
    }

    /// Its line of the journal.
    pub(crate) fn event(&self, project: &Project, by: impl ToString) -> Event {
        let log = self.log.as_ref().map(|log| project.store.check_log_name(log).to_owned());
        Event::new(EventKind::Check, by).run(CheckRun { log, ..self.without_log() }).detail(self.summary())
    }

    /// The result, and the end of the output.
    pub(crate) fn account(&self) -> Result<String> {
        Ok(format!("{}\n{}", self.summary(), self.tail()?).trim_end().to_owned())
    }

    /// The end of the output.
    pub(crate) fn tail(&self) -> Result<String> {
        let Some(path) = &self.log else { return Ok(String::new()) };
        Ok(Output::of(path, 4000)?.map(|output| output.quoted()).unwrap_or_default())
    }
}

fn present_files(repo: &Repo) -> Result<Files> {
    let (untracked, edited): (Vec<_>, Vec<_>) = repo.dirty()?.into_iter().partition(|file| file.untracked);
    let is_small =
        |file: &Dirty| repo.file(&file.path).symlink_metadata().is_ok_and(|meta| meta.len() < MAX_UNTRACKED_SIZE);
    let digest = |file: Dirty| (file.path.clone(), repo.hash_file(&file.path));
    Ok(Files {
        head: repo.require_head()?,
        edited: edited.into_iter().map(digest).collect(),
        untracked: untracked.into_iter().filter(is_small).take(MAX_UNTRACKED).map(digest).collect(),
    })
}

/// Whether the pass is for this command and for the tracked files as they are, however they were staged or committed
/// since. Files that are still untracked do not matter, since checks make their own.
fn holds(repo: &Repo, pass: &Pass, check: &Check) -> Result<bool> {
    let Files { head, edited, untracked } = &pass.files;
    if pass.command != text::digest(&check.run) || repo.resolve(head.as_str())?.is_none() {
        return Ok(false);
    }
    let committed = repo.diff(Some(head), &repo.require_head()?)?.into_iter().map(|change| change.path);
    let mut changed = committed.chain(repo.modified()?.into_iter().map(|file| file.path)).chain(edited.keys().cloned());
    Ok(changed
        .all(|path| untracked.get(&path).or(edited.get(&path)).is_some_and(|then| *then == repo.hash_file(&path))))
}

/// With `within`, a recent pass will do. Without it, the pass must be for the files as they are.
pub(crate) fn has_passed(
    repo: &Repo,
    state: &WorkerState,
    check: &Check,
    within: Option<Duration>,
    now: Timestamp,
) -> Result<bool> {
    let Some(pass) = state.passes.get(check.name()) else { return Ok(false) };
    match within {
        Some(within) => Ok(time::since(pass.at, now) <= within),
        None => holds(repo, pass, check),
    }
}

pub(crate) fn announce(check: &Check, sink: Sink) {
    sink(&format!("Running the check '{}': {}", check.name(), text::excerpt(&check.run, 200)));
}

/// Where and for whom a command runs.
pub(crate) struct Job<'a> {
    pub(crate) dir: &'a Path,
    /// Whose logs get its output.
    pub(crate) owner: &'a str,
    /// Whose variables it gets.
    pub(crate) actor: Actor<'a>,
    pub(crate) leash: Option<Leash>,
}

/// Runs one check, with its output in a new file.
pub(crate) fn execute(project: &Project, check: &Check, job: Job, sink: Sink) -> Result<Run> {
    let Job { dir, owner, actor, leash } = job;
    let log_name = format!("{}-{}.log", time::fine(project.now()), ids::file_key(check.name()));
    let log = OpenLog::create(project.store.check_logs().join(owner).join(log_name))?;
    let mut shell = Program::shell(&check.run);
    shell.current_dir(dir).stderr(log.stream()?).stdout(log.stream()?).timeout(check.timeout);
    shell.envs(environment::of(project, actor, dir)?);
    let started = Instant::now();
    if let Some(leash) = &leash {
        shell.stdin(leash.handle().on("run a check in", dir)?);
    }
    let mut running = shell.spawn().on("run a check in", dir)?;
    if let Some(leash) = &leash {
        leash.attach(&running).on("run a check in", dir)?;
    }
    let mut could_not_start = false;
    let mut next_word = SAY_EVERY;
    let failure = loop {
        match running.wait_for(Duration::from_millis(200)) {
            Ok(Some(status)) if status.success() => break None,
            Ok(Some(status)) => {
                could_not_start = matches!(status.code(), Some(126 | 127));
                break Some(format!("fail, {status}"));
            }
            Ok(None) => {
                tolerate(log.free_middle(), "free the middle of a check's log");
                if started.elapsed() >= next_word {
                    next_word += SAY_EVERY;
                    sink(&format!("The check '{}' is still running ({}).", check.name(), time::age(started.elapsed())));
                }
            }
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                break Some(format!("fail, timed out after {}", time::age(check.timeout)));
            }
            Err(error) => return Err(Error::io("run a check in", dir, &error)),
        }
    };
    leash.map_or(Ok(()), Leash::release).on("run a check in", dir)?;
    let millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    tolerate(log.cut_middle(), "cut a check's log");
    let passed = failure.is_none();
    let result = failure.unwrap_or_else(|| "pass".into());
    Ok(Run {
        name: check.name().to_owned(),
        passed,
        result,
        millis,
        log: Some(log.path),
        is_reused: false,
        could_not_start,
    })
}

/// Whether a check that has passed on the same files is run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EarlierPass {
    Reuse,
    Ignore,
}

/// Runs checks in the actor's worktree. No shared lock is held meanwhile.
pub(crate) fn run(
    project: &Project,
    actor: Actor,
    checks: &[&Check],
    earlier: EarlierPass,
    sink: Sink,
) -> Result<Vec<Run>> {
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let repo = project.repo_of(actor);
    let tasks = project.mailroom().claim_of(actor)?.tasks();
    let files = present_files(&repo)?;
    let state = project.store.read_state()?;
    let mut runs = Vec::new();
    for check in checks {
        let name = check.name();
        if let (Actor::Worker(worker), EarlierPass::Reuse) = (actor, earlier)
            && let Some(pass) = state.of(worker).passes.get(name)
            && holds(&repo, pass, check)?
        {
            runs.push(Run {
                name: name.to_owned(),
                passed: true,
                result: "pass".into(),
                millis: pass.millis,
                log: None,
                is_reused: true,
                could_not_start: false,
            });
            continue;
        }
        announce(check, sink);
        let job = Job { dir: repo.dir(), owner: actor.name(), actor, leash: None };
        let run = execute(project, check, job, sink)?;
        transact::change(project, |tx| {
            tx.log(run.event(project, actor).tasks(&tasks));
            if let Actor::Worker(worker) = actor {
                remember(tx, worker, check, &run, &files);
            }
            Ok(())
        })?;
        runs.push(run);
    }
    Ok(runs)
}

/// A failure cancels an earlier pass.
fn remember(tx: &mut Tx, worker: &Worker, check: &Check, run: &Run, files: &Files) {
    let passes = &mut tx.state.of_mut(worker).passes;
    if run.passed {
        let command = text::digest(&check.run);
        let pass =
            Pass { command, files: files.clone(), at: tx.now, millis: run.millis, unknown: UnknownFields::new() };
        passes.insert(run.name.clone(), pass);
    } else {
        passes.remove(&run.name);
    }
}
