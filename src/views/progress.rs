//! How the work is going, judged from the worktree and never from a monitor.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;

use jiff::Timestamp;
use serde::Serialize;

use super::authored::AuthoredChanges;
use super::mailbox::{self, Work};
use super::project::Project;
use crate::error::Result;
use crate::format::roster::Seat;
use crate::git::{Commit, Dirty, Repo};
use crate::model::ids::{RoleName, Task};
use crate::rules::paths::{Delegated, PathKind};
use crate::store::panes::Hindrance;
use crate::store::state::{Delegation, State, TroubleKind};
use crate::store::{self, sources};
use crate::{text, time};

/// What a role has done since it claimed its work.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Progress {
    /// Each as its short id and subject, oldest first.
    pub(crate) commits: Vec<String>,
    /// Files with changes that are in no commit.
    pub(crate) edits: Vec<String>,
    pub(crate) last_at: Option<Timestamp>,
}

impl Progress {
    pub(crate) fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.edits.is_empty()
    }

    pub(crate) fn summary(&self) -> String {
        let parts = [(self.commits.len(), "commit"), (self.edits.len(), "edit")];
        text::join(parts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun)), ", ")
    }
}

/// What kind of file a path is, as far as its name tells.
pub(crate) fn kind_of(path: &str) -> PathKind {
    match path {
        sources::ROSTER | sources::SETTINGS => PathKind::Settings,
        _ if store::is_runtime_state(path) => PathKind::RuntimeState,
        _ if path.starts_with("tmp/") => PathKind::Exempt,
        _ => PathKind::Ordinary,
    }
}

/// The dirty files that changed after an instant, each with the time. A deleted file goes by its folder,
/// and one that now lies behind a symlink goes by that.
pub(crate) fn changed_since(repo: &Repo, dirty: Vec<Dirty>, since: Option<Timestamp>) -> Vec<(String, Timestamp)> {
    let changed = |dirty: Dirty| {
        let file = repo.file(&dirty.path);
        let link = file.ancestors().take_while(|path| *path != repo.dir()).find(|path| path.is_symlink());
        let meta = link.unwrap_or(&file).ancestors().find_map(|path| path.symlink_metadata().ok())?;
        Some((dirty.path, Timestamp::new(meta.ctime(), meta.ctime_nsec().try_into().ok()?).ok()?))
    };
    dirty.into_iter().filter_map(changed).filter(|(_, at)| since.is_none_or(|since| *at >= since)).collect()
}

pub(crate) fn progress(project: &Project, seat: &Seat, state: &State, work: &Work) -> Result<Progress> {
    let repo = Repo::at(&seat.path);
    repo.checkout()?;
    let own = AuthoredChanges::gather(project, &repo, Some(&seat.role), state, work, None)?;
    let commits = own.commits_since(work.base(&repo)?.as_ref())?;
    // A merge that stopped at a conflict staged the rest; none of that is the role's doing.
    let merging = !repo.merge_heads()?.is_empty();
    let is_given = |path: &str| {
        project
            .store
            .task_document(path)
            .is_some_and(|given| std::fs::read(repo.file(path)).is_ok_and(|f| f == given.as_bytes()))
    };
    let mut dirty = repo.dirty()?;
    dirty.retain(|file| kind_of(&file.path) == PathKind::Ordinary && !is_given(&file.path));
    let merged_at = state.role(&seat.role).merge.as_ref().filter(|_| merging).map(|trouble| trouble.at);
    let edits = changed_since(&repo, dirty, merged_at.or(work.claimed_at()));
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
    state: &State,
    role: &RoleName,
    work: &Work,
    progress: &Progress,
) -> Option<Timestamp> {
    let told = state.role(role).notices.iter().map(|notice| notice.at);
    let last = told.chain(work.claimed_at()).chain(progress.last_at).max()?;
    (time::since(last, Timestamp::now()) > project.settings.timing.stalled_after).then_some(last)
}

/// A role that has a delegated task in process.
pub(crate) struct Holder<'p> {
    pub(crate) seat: &'p Seat,
    pub(crate) work: Work,
    pub(crate) progress: Progress,
}

pub(crate) fn holders<'p>(project: &'p Project, state: &State, delegation: &Delegation) -> Result<Vec<Holder<'p>>> {
    let mut holders = Vec::new();
    for seat in project.roster.seats().iter().filter(|seat| seat.role != delegation.from) {
        let work = mailbox::work(project, seat)?;
        if work.holds(&delegation.task) {
            holders.push(Holder { seat, progress: progress(project, seat, state, &work)?, work });
        }
    }
    Ok(holders)
}

/// Why a role cannot work, if that is no stall.
fn excuse(project: &Project, state: &State, role: &RoleName) -> Option<&'static str> {
    let own = state.role(role);
    let awaits_operator = mailbox::has_asked(project, role).unwrap_or(false)
        || own.merge.as_ref().is_some_and(|trouble| trouble.kind == TroubleKind::Failed);
    match project.store.watch(role).hindrance.filter(|_| project.store.is_up()) {
        Some((Hindrance::Dead, _)) => Some("is dead: its agent has exited"),
        Some((Hindrance::Limited, _)) => Some("is at a usage limit"),
        hindrance if hindrance.is_some() || awaits_operator => Some("is waiting for the operator"),
        _ => own.paused.then_some("is paused"),
    }
}

/// A sandbox may hide an inbox, and then the task may well be in it.
fn is_in_mail(project: &Project, task: &Task) -> bool {
    let inboxes = project.roster.seats().iter().map(|seat| mailbox::inbox(project, seat));
    let mut places = [mailbox::outbox(project), mailbox::held(project)].into_iter().chain(inboxes);
    places.any(|found| found.map_or(true, |all| all.iter().any(|mail| mail.message.carries(task))))
}

/// What the worktrees show of a delegation, in words.
pub(crate) fn evidence(project: &Project, state: &State, delegation: &Delegation, holders: &[Holder]) -> String {
    let mut lines = Vec::new();
    for Holder { seat, work, progress } in holders {
        let ago = |at| time::age(time::since(at, Timestamp::now()));
        let doing = match (stalled_since(project, state, &seat.role, work, progress), progress.last_at) {
            _ if let Some(excuse) = excuse(project, state, &seat.role) => excuse.into(),
            (Some(since), _) => format!("is stalled: nothing for {}", ago(since)),
            (None, Some(last)) => format!("is working: {}, the last {} ago", progress.summary(), ago(last)),
            (None, None) => "has claimed it and changed nothing yet".into(),
        };
        lines.push(format!("{} {doing}.", seat.role));
        lines.extend(progress.commits.iter().rev().take(5).map(|commit| format!("  commit {commit}")));
        lines.extend(progress.edits.iter().take(5).map(|path| format!("  edited {}", text::one_line(path))));
    }
    if holders.is_empty() {
        lines.push(match (delegation.returned, delegation.touched.len()) {
            (true, _) => format!("{} has returned it; ready_for_next.sh brings you the result.", delegation.to),
            _ if !is_in_mail(project, &delegation.task) => {
                "No message carries it any more. `swarmctl attention` shows the operator what to do.".into()
            }
            (false, 0) => "It is not started: it waits in a queue.".into(),
            (false, n) => format!("It is on its way between roles, with {} changed.", text::count(n, "file")),
        });
    }
    lines.join("\n")
}

/// Each of an orchestrator's open delegations, with its scope as it stands.
pub(crate) fn delegated(project: &Project, state: &State, role: &RoleName) -> Result<Vec<Delegated>> {
    let open = state.delegations_by(role).filter(|_| project.settings.role(role).orchestrator);
    let describe = |delegation: &Delegation| {
        // A worktree that cannot be read closes nothing: the declared scope still holds.
        let holders = holders(project, state, delegation).unwrap_or_default();
        let mut touched: BTreeSet<_> = delegation.touched.clone();
        for Holder { seat, work, progress } in holders.iter().filter(|_| !delegation.scope.is_empty()) {
            let repo = Repo::at(&seat.path);
            let committed =
                AuthoredChanges::gather(project, &repo, Some(&seat.role), state, work, None)?.changes(|_| true)?;
            touched.extend(committed.into_iter().map(|change| change.path).chain(progress.edits.clone()));
        }
        let evidence = evidence(project, state, delegation, &holders);
        Ok(Delegated {
            task: delegation.task.clone(),
            to: delegation.to.to_string(),
            declared: delegation.scope.clone(),
            touched,
            evidence,
        })
    };
    open.map(describe).collect()
}
