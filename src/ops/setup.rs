//! Carrying out `[worktree]`: the files that a worktree is given, and the command that makes it ready to build.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Component, Path};

use super::checks::{self, Run};
use super::environment;
use super::sink::Sink;
use crate::error::{Error, IoContext, Result};
use crate::exec::Leash;
use crate::exec::Program;
use crate::git::{Dirty, Repo};
use crate::model::team::Actor;
use crate::model::team::Worker;
use crate::model::team::Workspace;
use crate::ops::checks::Job;
use crate::store::disk::{STATE_DIR, Store};
use crate::store::files;
use crate::store::locks::WorktreeLock;
use crate::store::worktree_notes::SetupRecord;
use crate::text::{self};
use crate::views::progress;
use crate::views::project::Project;
use crate::{atomic, on_disk};

/// Copies each file for which `is_wanted` says so, given the original and its place.
fn copy(from: &Path, to: &Path, is_wanted: &dyn Fn(&Path, &Path) -> Result<bool>) -> Result<()> {
    let meta = from.symlink_metadata().on("copy", from)?;
    if meta.is_dir() {
        for (entry, _) in files::list(from)? {
            copy(&entry, &to.join(entry.file_name().unwrap_or_default()), is_wanted)?;
        }
        return Ok(());
    }
    if !is_wanted(from, to)? {
        return Ok(());
    }
    on_disk::remove(to)?;
    fs::create_dir_all(to.parent().unwrap_or(to)).on("copy", from)?;
    if meta.is_symlink() && !from.is_file() {
        fs::read_link(from).and_then(|target| std::os::unix::fs::symlink(target, to)).on("copy", from)
    } else {
        fs::copy(from, to).map(drop).on("copy", from)
    }
}

fn is_inside_project(name: &str) -> bool {
    let mut parts = Path::new(name).components().filter(|part| *part != Component::CurDir).peekable();
    let is_ours =
        parts.peek().is_none_or(|top| [".git", ".worktrees", STATE_DIR].iter().any(|ours| top.as_os_str() == *ours));
    !is_ours && parts.all(|part| matches!(part, Component::Normal(_)))
}

/// Whose worktree is set up.
#[derive(Clone, Copy)]
pub(crate) enum Site<'a> {
    /// What is there stays.
    Worker(&'a Worker),
    /// The landing queue's, where nothing of an earlier candidate may count. It gets newer copies, too.
    Queue,
}

/// Gives a worktree the `copy` files that it lacks. Returns the files and folders that the setting stands for.
fn copy_files(project: &Project, worktree: &Path, site: Site, say: Sink) -> Result<Vec<String>> {
    let root = project.root();
    let repo = project.repo();
    // A tracked file that a task's tip lacks is the trunk's, and must not pass for that task's work.
    let is_wanted = |file: &Path, place: &Path| {
        let is_outdated = matches!(site, Site::Queue) && on_disk::modified(file) > on_disk::modified(place);
        if place.symlink_metadata().is_ok() && !is_outdated {
            return Ok(false);
        }
        let path = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
        Ok(!project.team.has_task_branches() || repo.version(&repo.require_head()?, &path)?.is_none())
    };
    let mut all = Vec::new();
    for entry in &project.settings.worktree.copy {
        let relative = entry.trim_start_matches('/');
        let mut names =
            if root.join(relative).exists() { vec![relative.to_owned()] } else { repo.untracked_matching(entry)? };
        names.retain(|name| is_inside_project(name));
        if names.is_empty() {
            let name = files::name_of(worktree);
            say(&format!("NOTICE: `copy` names {entry}, which is no file of the main checkout; {name} goes without."));
        }
        for name in &names {
            copy(&root.join(name), &worktree.join(name), &is_wanted)?;
        }
        all.extend(names);
    }
    if let Err(error) = repo.exclude_untracked(&all) {
        say(&format!(
            "WARNING git could not be made to ignore the `copy` files, so do not commit them: {}",
            error.message()
        ));
    }
    Ok(all)
}

/// For `init`, `up` and `doctor`: copies the files, and runs `setup` unless it has run to its end here before.
pub(crate) fn prepare(project: &Project, worker: &Worker, say: Sink) -> Result<()> {
    let worktree = &worker.workspace.path;
    let failed = |setup: &str, how: &str| {
        Error::failed(format!("the set-up command `{setup}` failed in {}{how}", worktree.display()))
            .hint("Correct it, or `setup` in .swarmforge/config.toml, then run `swarmctl init` again.")
    };
    let copied = copy_files(project, worktree, Site::Worker(worker), say)?;
    let setup = project.settings.worktree.setup.as_ref();
    if project.team.has_task_branches() {
        let record = SetupRecord { copied, ..Store::setup_record(worktree) };
        let has_failed = record.failure.is_some();
        note_copies(project, worktree, record, &progress::uncommitted(&Repo::at(worktree))?)?;
        if (has_failed || is_due(project, worktree)) && !is_at_work(project, worker) {
            run(project, worktree, Site::Worker(worker), say)?;
        }
        return match (setup, Store::setup_record(worktree).failure) {
            (Some(setup), Some(failure)) => Err(failed(setup, &format!(":\n{failure}"))),
            _ => Ok(()),
        };
    }
    let Some(setup) = setup.filter(|_| is_pending(project, worker)) else { return Ok(()) };
    let failure = if io::stderr().is_terminal() {
        run_attended(project, worker, setup, say)?
    } else {
        let run = execute(project, worktree, Site::Worker(worker), say)?;
        run.filter(|run| !run.passed).map(|run| run.account()).transpose()?
    };
    match failure {
        Some(how) => Err(failed(setup, &format!(":\n{how}"))),
        None => atomic::write(&Store::setup_mark(worktree), setup),
    }
}

/// With the operator watching, the command keeps the terminal, where it may ask for a passphrase. Returns how it failed.
fn run_attended(project: &Project, worker: &Worker, setup: &str, say: Sink) -> Result<Option<String>> {
    let Workspace { name, path, .. } = &worker.workspace;
    say(&format!("Setting up {name}: {setup}"));
    let status = Program::shell(setup)
        .envs(environment::of(project, Actor::Worker(worker), path)?)
        .current_dir(path)
        .stdout(io::stderr())
        .status();
    let status = status.on("run the set-up in", path)?;
    Ok((!status.success()).then(|| status.to_string()))
}

/// Whether the present `setup` has yet to run in the worker's worktree. The main checkout is the operator's to set up.
pub(crate) fn is_pending(project: &Project, worker: &Worker) -> bool {
    let worktree = &worker.workspace.path;
    match &project.settings.worktree.setup {
        Some(_) if worktree == project.root() || !worktree.is_dir() || worker.is_surplus || !worker.is_here() => false,
        Some(_) if project.team.has_task_branches() => is_due(project, worktree) && !is_at_work(project, worker),
        Some(setup) => !fs::read(Store::setup_mark(worktree)).is_ok_and(|done| done == setup.as_bytes()),
        None => false,
    }
}

/// What its agent writes meanwhile would pass for the set-up's. Its next `ready_for_next` runs that instead.
fn is_at_work(project: &Project, worker: &Worker) -> bool {
    project.mailroom().claim(worker).is_ok_and(|claim| claim.start().is_some())
}

/// The same as `prepare`, for a worktree in which an agent may be at work.
pub(crate) fn catch_up(project: &Project, worker: &Worker, say: Sink) -> Result<()> {
    let _alone = WorktreeLock::take(&worker.workspace.path)?;
    prepare(project, worker, say)
}

/// Runs the set-up command, if there is one.
fn execute(project: &Project, worktree: &Path, site: Site, sink: Sink) -> Result<Option<Run>> {
    let Some(setup) = project.settings.worktree.command() else { return Ok(None) };
    let name = files::name_of(worktree);
    let (place, actor) = match site {
        Site::Queue => ("the candidate", Actor::Operator),
        Site::Worker(worker) => (name.as_str(), Actor::Worker(worker)),
    };
    sink(&format!("Setting up {place}: {}", setup.run));
    let lock = Store::leash_path(worktree);
    let leash = fs::create_dir_all(lock.with_file_name("")).and_then(|()| Leash::take(&lock));
    let job = Job { dir: worktree, owner: &name, actor, leash: Some(leash.on("run the set-up in", worktree)?) };
    checks::execute(project, &setup, job, sink).map(Some)
}

/// What stands for the present `copy` and `setup` in a worktree's record. `None` if they ask for nothing.
fn wanted(project: &Project) -> Option<String> {
    let settings = &project.settings.worktree;
    let asks = !settings.copy.is_empty() || settings.setup.is_some();
    asks.then(|| text::digest(serde_json::json!([settings.copy, settings.setup]).to_string()))
}

/// Whether a worktree that changes tasks has yet to be set up for its present files and settings.
pub(crate) fn is_due(project: &Project, worktree: &Path) -> bool {
    Store::setup_record(worktree).ran != wanted(project)
}

/// Makes the set-up due if a worktree is about to change in one of its inputs, or if its last run failed.
pub(crate) fn expire<'p>(project: &Project, repo: &Repo, mut changing: impl Iterator<Item = &'p str>) -> Result<()> {
    let mut record = Store::setup_record(repo.dir());
    record.before = None;
    if record.ran.is_none() {
        return Store::keep_setup_record(repo.dir(), &record);
    }
    let inputs = project.settings.worktree.setup_inputs();
    if record.failure.is_some() || changing.any(|path| inputs.matches(path) || record.provided.contains(path)) {
        record.ran = None;
    }
    Store::keep_setup_record(repo.dir(), &record)
}

/// For files that a switch has just stopped ignoring: spares the copies among them, and returns the rest. Those are
/// about to go, and the set-up may have made them, so it is due again.
pub(crate) fn spare_copies(project: &Project, repo: &Repo, mut uncovered: Vec<Dirty>) -> Result<Vec<Dirty>> {
    let mut record = Store::setup_record(repo.dir());
    let copies: Vec<_> = uncovered.extract_if(.., |file| is_copy(project, &record, &file.path)).collect();
    if !uncovered.is_empty() {
        record.ran = None;
    }
    note_copies(project, repo.dir(), record, &copies)?;
    Ok(uncovered)
}

/// Stores the record, with the untracked copies among these files as provided.
fn note_copies(project: &Project, worktree: &Path, mut record: SetupRecord, files: &[Dirty]) -> Result<()> {
    let copies: Vec<_> = files.iter().filter(|file| file.untracked && is_copy(project, &record, &file.path)).collect();
    record.provided.extend(copies.into_iter().map(|file| file.path.clone()));
    Store::keep_setup_record(worktree, &record)
}

fn is_copy(project: &Project, record: &SetupRecord, path: &str) -> bool {
    record.is_copied(path) && project.root().join(path).symlink_metadata().is_ok()
}

/// Sets up a worktree that changes tasks, and notes which untracked files came of that. Returns the command's run.
pub(crate) fn run(project: &Project, worktree: &Path, site: Site, sink: Sink) -> Result<Option<Run>> {
    let mut record = Store::setup_record(worktree);
    if wanted(project).is_none() {
        Store::keep_setup_record(worktree, &SetupRecord { provided: record.provided, ..SetupRecord::default() })?;
        return Ok(None);
    }
    let repo = Repo::at(worktree);
    let untracked = || Ok::<_, Error>(repo.dirty()?.into_iter().filter(|file| file.untracked).map(|file| file.path));
    let before = match record.before.take() {
        Some(before) => before,
        None => untracked()?.collect(),
    };
    Store::keep_setup_record(worktree, &SetupRecord { ran: None, before: Some(before.clone()), ..record.clone() })?;

    record.copied = copy_files(project, worktree, site, &|_| {})?;
    let run = execute(project, worktree, site, sink)?;
    record.failure = run.as_ref().filter(|run| !run.passed).map(Run::account).transpose()?;
    let is_provided =
        |path: &String| !before.contains(path) || record.provided.contains(path) || is_copy(project, &record, path);
    record.provided = untracked()?.filter(is_provided).collect();
    record.ran = wanted(project);
    Store::keep_setup_record(worktree, &record)?;
    Ok(run)
}
