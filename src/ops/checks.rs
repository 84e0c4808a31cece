//! Running `[[check]]` commands, and remembering which have passed on which files.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;

use super::Sink;
use crate::error::{Error, IoContext, Result};
use crate::format::roster::Seat;
use crate::format::settings::Check;
use crate::git::{Dirty, Repo, clear_git_variables};
use crate::model::ids::{self, OPERATOR, RoleName};
use crate::store::journal::Event;
use crate::store::state::{Files, Pass, RoleState};
use crate::views::{Project, mailbox};
use crate::{text, time};

/// A pass remembers this many untracked files, each below this size. Adding another to git calls for a new run.
const MAX_UNTRACKED: usize = 200;
const MAX_UNTRACKED_SIZE: u64 = 16 * text::MIB;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Run {
    pub(crate) name: String,
    pub(crate) passed: bool,
    /// `pass`, or `fail` with the cause.
    pub(crate) result: String,
    pub(crate) millis: u64,
    /// `None` when an earlier pass on the same files was reused.
    pub(crate) log: Option<PathBuf>,
}

impl Run {
    pub(crate) fn summary(&self) -> String {
        let source = match &self.log {
            Some(log) if !self.passed => format!("; full log: {}", log.display()),
            Some(_) => String::new(),
            None => "; reused from a run on the same files".into(),
        };
        format!("{}: {} ({:.1}s{source})", self.name, self.result, self.millis as f64 / 1000.0)
    }

    /// The end of the output.
    pub(crate) fn tail(&self) -> String {
        let mut end = Vec::new();
        if let Some(mut log) = self.log.as_ref().and_then(|log| File::open(log).ok()) {
            let _ = log.seek(SeekFrom::End(-4000));
            let _ = log.take(4000).read_to_end(&mut end);
        }
        let end = String::from_utf8_lossy(&end);
        let lines: Vec<_> = end.lines().map(|line| format!("| {line}")).collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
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
pub(super) fn has_passed(repo: &Repo, state: &RoleState, check: &Check, within: Option<Duration>) -> Result<bool> {
    let Some(pass) = state.passes.get(check.name()) else { return Ok(false) };
    match within {
        Some(within) => Ok(time::since(pass.at, Timestamp::now()) <= within),
        None => holds(repo, pass, check),
    }
}

fn execute(check: &Check, dir: &Path, log: &Path, sink: Sink) -> Result<Run> {
    let output = fs::create_dir_all(log.parent().unwrap_or(log)).and_then(|()| File::create(log)).on("write", log)?;
    let mut command = Command::new("sh");
    clear_git_variables(&mut command).args(["-c", &check.run]).current_dir(dir).stdin(Stdio::null());
    // Its own process group, so that a timeout also ends whatever it started.
    command.stderr(output.try_clone().on("write", log)?).stdout(output).process_group(0);
    let mut child = command.spawn().on("run a check in", dir)?;
    let (started, mut reported) = (Instant::now(), 0);
    let result = loop {
        let elapsed = started.elapsed();
        match child.try_wait().on("run a check in", dir)? {
            Some(status) if status.success() => break "pass".to_owned(),
            Some(status) => break format!("fail, {status}"),
            None if elapsed >= check.timeout => {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                let _ = child.wait();
                break format!("fail, timed out after {}", time::age(check.timeout));
            }
            None => std::thread::sleep((elapsed / 20).clamp(Duration::from_millis(1), Duration::from_millis(50))),
        }
        if elapsed.as_secs() / 30 > reported {
            reported += 1;
            sink(&format!("The check '{}' is still running ({}).", check.name(), time::age(elapsed)));
        }
    };
    let millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    Ok(Run { name: check.name().to_owned(), passed: result == "pass", result, millis, log: Some(log.to_owned()) })
}

/// Runs checks in a role's worktree, or for the operator in ROOT. No shared lock is held meanwhile.
pub(super) fn run(
    project: &Project,
    seat: Option<&Seat>,
    checks: &[&Check],
    reuse: bool,
    sink: Sink,
) -> Result<Vec<Run>> {
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let repo = Repo::at(seat.map_or(project.root(), |seat| &seat.path));
    let actor = seat.map_or(OPERATOR, |seat| seat.role.as_str());
    let tasks = seat.map(|seat| mailbox::work(project, seat)).transpose()?.unwrap_or_default().tasks();
    let (files, state) = (present_files(&repo)?, project.store.state()?);
    let mut runs = Vec::new();
    for check in checks {
        let name = check.name();
        if let Some(pass) = seat.filter(|_| reuse).and_then(|seat| state.role(&seat.role).passes.get(name))
            && holds(&repo, pass, check)?
        {
            runs.push(Run {
                name: name.to_owned(),
                passed: true,
                result: "pass".into(),
                millis: pass.millis,
                log: None,
            });
            continue;
        }
        sink(&format!("Running the check '{name}': {}", text::excerpt(&check.run, 200)));
        let log = project.store.check_logs().join(actor).join(format!(
            "{}-{}.log",
            time::fine(Timestamp::now()),
            ids::file_key(name)
        ));
        let run = execute(check, repo.dir(), &log, sink)?;
        super::change(project, |tx| {
            tx.log(Event::new("check", actor).tasks(&tasks).detail(run.summary()));
            if let Some(seat) = seat {
                let pass =
                    Pass { command: text::digest(&check.run), files: files.clone(), at: tx.now, millis: run.millis };
                let passes = &mut tx.role(&seat.role)?.passes;
                passes.remove(name);
                passes.extend(run.passed.then(|| (name.to_owned(), pass)));
            }
            Ok(())
        })?;
        runs.push(run);
    }
    Ok(runs)
}

/// `swarmctl verify`: the named check, or all that the role's send would run.
pub(crate) fn verify(project: &Project, seat: Option<&Seat>, name: Option<&str>, sink: Sink) -> Result<Vec<Run>> {
    let all = &project.settings.checks;
    let own = |role: &RoleName| Some(project.settings.checks_for(&project.roster, role)).filter(|own| !own.is_empty());
    let checks = match name {
        None => seat.and_then(|seat| own(&seat.role)).unwrap_or_else(|| all.iter().collect()),
        Some(name) => vec![project.settings.check(name).ok_or_else(|| {
            Error::failed(format!(
                "Unknown check '{}'{}",
                text::excerpt(name, 60),
                text::suggest(name, all.iter().map(Check::name))
            ))
            .hint("`swarmctl verify` runs every [[check]] of .swarmforge/config.toml that applies.")
        })?],
    };
    run(project, seat, &checks, false, sink)
}
