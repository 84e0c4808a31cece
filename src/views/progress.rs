//! How the work is going, judged from the worktree and never from a monitor.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use jiff::Timestamp;

use super::authored::AuthoredChanges;
use super::project::Project;
use super::{hosts, mailbox};
use crate::error::{Result, tolerate};
use crate::git::Checkout;
use crate::git::{Commit, Dirty, Repo};
use crate::model::claim::Claim;
use crate::model::delegation::Delegation;
use crate::model::ids::TaskRef;
use crate::model::progress::Progress;
use crate::model::state::{State, WorkerState};
use crate::model::team::{Actor, Role, Worker};
use crate::rules::paths::{Delegated, PathKind};
use crate::store::config;
use crate::store::disk::Store;
use crate::store::panes::Hindrance;
use crate::{text, time};

/// What kind of file a path is, as far as its name tells.
pub(crate) fn kind_of(path: &str) -> PathKind {
    match path {
        config::ROSTER | config::SETTINGS => PathKind::Settings,
        _ if config::is_runtime_state(path) => PathKind::RuntimeState,

        _ => PathKind::Ordinary,
    }
}

/// Whether an untracked file at this path is a draft or the like. What git tracks there is like any other file.
pub(crate) fn is_scratch(path: &str) -> bool {
    path.starts_with("tmp/")
}

/// How far the clock has been set back since the worker's claim.
fn set_back(project: &Project, own: &WorkerState) -> Duration {
    let gap = own.clock_origin.map_or(Duration::ZERO, |origin| time::since(project.clock.origin(), origin));
    // Less than that is the noise of reading two clocks.
    if gap < Duration::from_secs(1) { Duration::ZERO } else { gap }
}

/// When the claim was made, by the clock as it is now. `None` if that cannot be told.
pub(crate) fn claimed_at(project: &Project, own: &WorkerState, claim: &Claim) -> Option<Timestamp> {
    claim.since()?.checked_sub(set_back(project, own)).ok().filter(|at| *at <= project.now())
}

/// The dirty files that changed after an instant, each with the time. A deleted file goes by its folder,
/// and one that now lies behind a symlink goes by that.
pub(crate) fn changed_since(repo: &Repo, dirty: Vec<Dirty>, since: Option<Timestamp>) -> Vec<(String, Timestamp)> {
    let changed = |dirty: Dirty| {
        let file = repo.file(&dirty.path);
        // A commit in a submodule changes nothing but its git directory.
        let file = if file.is_dir() { Checkout::at(&file).map_or(file, |inner| inner.git_dir) } else { file };
        let link = file.ancestors().take_while(|path| *path != repo.dir()).find(|path| path.is_symlink());
        let meta = link.unwrap_or(&file).ancestors().find_map(|path| path.symlink_metadata().ok())?;
        Some((dirty.path, Timestamp::new(meta.ctime(), meta.ctime_nsec().try_into().ok()?).ok()?))
    };
    dirty.into_iter().filter_map(changed).filter(|(_, at)| since.is_none_or(|since| *at >= since)).collect()
}

/// Whether the file is a task's text, just as `task new` wrote it.
pub(crate) fn is_as_given(project: &Project, repo: &Repo, path: &str) -> Result<bool> {
    let Some(given) = project.store.task_document(path)? else { return Ok(false) };
    Ok(repo.hash_file(path) == Some(text::digest(given)))
}

pub(crate) fn progress(project: &Project, worker: &Worker, state: &State, claim: &Claim) -> Result<Progress> {
    if !worker.is_here() {
        return Ok(hosts::agent(project, state, worker).and_then(|agent| agent.progress).unwrap_or_default());
    }
    let repo = Repo::at(&worker.workspace.path);
    repo.checkout()?;
    let own = AuthoredChanges::gather(project, &repo, Actor::Worker(worker), state, claim, None)?;
    let commits = own.commits_since(mailbox::resolve(&repo, claim.base())?.as_ref())?;
    // A merge that stopped at a conflict staged the rest; none of that is the role's doing.
    let merging = !repo.merge_heads()?.is_empty();
    let mut dirty = Vec::new();
    let provided = Store::setup_record(repo.dir()).provided;
    for file in repo.dirty()? {
        let is_provided = file.untracked && (is_scratch(&file.path) || provided.contains(&file.path));
        if kind_of(&file.path) == PathKind::Ordinary && !is_provided && !is_as_given(project, &repo, &file.path)? {
            dirty.push(file);
        }
    }
    let merged_at = match &state.of(worker).merge {
        Some(trouble) if merging => Some(trouble.at),
        _ => None,
    };
    let edits = changed_since(
        &repo,
        dirty,
        merged_at.filter(|at| *at <= project.now()).or(claimed_at(project, state.of(worker), claim)),
    );
    // A commit's date has whole seconds and can be set at will; the hook's record of it has neither flaw.
    let made_at =
        |commit: &&Commit| project.store.made_at(&commit.id).or(Timestamp::from_second(commit.committed + 1).ok());
    Ok(Progress {
        last_at: commits.iter().filter_map(made_at).chain(edits.iter().map(|(_, at)| *at)).max(),
        commits: commits
            .iter()
            .map(|commit| format!("{} {}", commit.id.short(), text::excerpt(commit.subject(), 72)))
            .collect(),
        edits: edits.into_iter().map(|(path, _)| path).collect(),
    })
}

/// Since when nothing has happened, if that is longer than `stalled_after`. Word from the operator restarts the clock.
pub(crate) fn stalled_since(
    project: &Project,
    own: &WorkerState,
    claim: &Claim,
    progress: &Progress,
) -> Option<Timestamp> {
    let told = own.notices.iter().map(|notice| notice.at);
    let now = project.now();
    // What seems yet to come was stamped before the clock was set back.
    let corrected = |at: Timestamp| if at > now { at.checked_sub(set_back(project, own)).ok() } else { Some(at) };
    let last = told.chain(progress.last_at).filter_map(corrected).chain(claimed_at(project, own, claim)).max()?;
    (time::since(last, now) > project.settings.timing.stalled_after).then_some(last)
}

/// A role that has a delegated task in process.
pub(crate) struct Holder<'p> {
    pub(crate) worker: &'p Worker,
    pub(crate) claim: Claim,
    pub(crate) progress: Progress,
}

pub(crate) fn holders<'p>(project: &'p Project, state: &State, delegation: &Delegation) -> Result<Vec<Holder<'p>>> {
    let mut holders = Vec::new();
    for worker in project.team.workers().iter().filter(|worker| worker.role.name != delegation.from) {
        let claim = project.mailroom().claim(worker)?;
        if claim.holds(&delegation.task) {
            holders.push(Holder { worker, progress: progress(project, worker, state, &claim)?, claim });
        }
    }
    Ok(holders)
}

/// Why a role cannot work, if that is no stall.
fn excuse(project: &Project, state: &State, worker: &Worker) -> Result<Option<&'static str>> {
    let own = state.of(worker);
    let hindrance = if project.store.is_up() { project.store.watch(worker).hindrance } else { None };
    Ok(match hindrance {
        Some((Hindrance::Dead, _)) => Some("is dead: its agent has exited"),
        Some((Hindrance::Limited, _)) => Some("is at a usage limit"),
        _ if hindrance.is_some() || own.has_failed_merge() || project.store.has_asked(worker)? => {
            Some("is waiting for the operator")
        }
        _ => own.paused.then_some("is paused"),
    })
}

/// A sandbox may hide an inbox, and then the task may well be in it.
fn is_in_mail(project: &Project, task: &TaskRef) -> bool {
    let mailroom = project.mailroom();
    let inboxes = project.team.workers().iter().map(|worker| mailroom.inbox(worker));
    let mut places = [mailroom.outbox(), mailroom.held()].into_iter().chain(inboxes);
    places.any(|found| found.map_or(true, |all| all.iter().any(|mail| mail.message.carries(task))))
}

/// What the worktrees show of a delegation, in words.
pub(crate) fn evidence(
    project: &Project,
    state: &State,
    delegation: &Delegation,
    holders: &[Holder],
) -> Result<String> {
    let mut lines = Vec::new();
    for Holder { worker, claim, progress } in holders {
        let ago = |at| time::age(time::since(at, project.now()));
        let doing = match (stalled_since(project, state.of(worker), claim, progress), progress.last_at) {
            _ if let Some(excuse) = excuse(project, state, worker)? => excuse.into(),
            (Some(since), _) => format!("is stalled: nothing for {}", ago(since)),
            (None, Some(last)) => format!("is working: {}, the last {} ago", progress.summary(), ago(last)),
            (None, None) => "has claimed it and changed nothing yet".into(),
        };
        lines.push(format!("{} {doing}.", worker.name));
        lines.extend(progress.commits.iter().rev().take(5).map(|commit| format!("  commit {commit}")));
        lines.extend(progress.edits.iter().take(5).map(|path| format!("  edited {}", text::one_line(path))));
    }
    if holders.is_empty() {
        lines.push(match (delegation.returned, delegation.touched.len()) {
            (true, _) => format!("{} has returned it; ready_for_next.sh brings you the result.", delegation.to),
            _ if project.store.task(&delegation.task)?.is_waiting() => "It waits for its subtasks.".into(),
            _ if !is_in_mail(project, &delegation.task) => {
                "No message carries it any more. `swarmctl attention` shows the operator what to do.".into()
            }
            (false, 0) => "It is not started: it waits in a queue.".into(),
            (false, n) => format!("It is on its way between roles, with {} changed.", text::count(n, "file")),
        });
    }
    Ok(lines.join("\n"))
}

/// Each of an orchestrator's open delegations, with its scope as it stands.
pub(crate) fn delegated(project: &Project, state: &State, role: &Role) -> Result<Vec<Delegated>> {
    if !role.is_orchestrator {
        return Ok(Vec::new());
    }
    state.delegations_by(&role.name).map(|delegation| as_it_stands(project, state, delegation)).collect()
}

fn as_it_stands(project: &Project, state: &State, delegation: &Delegation) -> Result<Delegated> {
    // A worktree that cannot be read closes nothing: the declared scope still holds.
    let holders = tolerate(holders(project, state, delegation), "look at the delegates' worktrees").unwrap_or_default();
    let mut touched: BTreeSet<_> = delegation.touched.clone();
    if !delegation.scope.is_empty() {
        for Holder { worker, claim, progress } in &holders {
            touched.extend(progress.edits.clone());
            if !worker.is_here() {
                continue;
            }
            let repo = Repo::at(&worker.workspace.path);
            let committed = AuthoredChanges::gather(project, &repo, Actor::Worker(worker), state, claim, None)?
                .changes(|_| true)?;
            touched.extend(committed.into_iter().map(|change| change.path));
        }
    }
    Ok(Delegated {
        task: delegation.task.clone(),
        to: delegation.to.to_string(),
        declared: delegation.scope.clone(),
        touched,
        evidence: evidence(project, state, delegation, &holders)?,
    })
}

/// The changed and untracked files of a worktree that changes tasks, without those that belong to no task: our own,
/// and what `[worktree]` has put there.
pub(crate) fn uncommitted(repo: &Repo) -> Result<Vec<Dirty>> {
    let provided = Store::setup_record(repo.dir()).provided;
    let is_of_no_task =
        |path: &String| kind_of(path) == PathKind::RuntimeState || is_scratch(path) || provided.contains(path);
    let mut dirty = repo.dirty()?;
    dirty.retain(|file| !file.untracked || !is_of_no_task(&file.path));
    Ok(dirty)
}
