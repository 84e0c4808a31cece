//! What a cancel must see to where tasks share their roles' branches: the work that it leaves on those.

use std::collections::BTreeMap;

use super::steps;
use crate::error::Result;
use crate::git::Repo;
use crate::model::ids::{CommitId, RoleName, TaskRef};
use crate::model::mail::{Mail, MailState};
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::task_record::Contribution;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::ops::leftovers::prepare_reverts;
use crate::ops::sink::Sink;
use crate::ops::{transact, workspace};
use crate::store::disk::Store;
use crate::store::leftovers::Leftover;
use crate::store::locks::WorktreeLock;
use crate::text;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::{landing, leftovers, mailbox, progress};

/// Returns what was done, and what is left for the operator, a few lines each.
pub(super) fn cancel(project: &Project, snapshot: &Snapshot, task: &TaskRef, sink: Sink) -> Result<Vec<String>> {
    let earlier = project.store.leftover(task)?;
    let mut cancelling = Cancelling {
        project,
        leftover: earlier.unwrap_or(Leftover::new(task, snapshot.now)),
        commits: Vec::new(),
        lines: Vec::new(),
    };
    for mail in snapshot.mail_of(task) {
        cancelling.save_work(&snapshot.state, &mail)?;
    }
    let Cancelling { mut leftover, commits, mut lines, .. } = cancelling;
    // Once its mail is withdrawn, nothing else tells which work was for this task.
    transact::change(project, |tx| {
        if !leftover.edits.is_empty() {
            tx.keep_leftover(&leftover);
        }
        for (held, commits) in commits {
            tx.apply(&held, Transition::Contribute(commits))?;
        }
        Ok(())
    })?;
    prepare_reverts(project, &unwanted_commits(&project.store, task)?, sink)?;

    steps::withdraw(project, snapshot, task, sink, |tx| {
        leftover.commits = unwanted_commits(tx.store(), task)?;
        if !leftover.commits.is_empty() || !leftover.edits.is_empty() {
            tx.keep_leftover(&leftover);
        }
        Ok(())
    })?;
    lines.extend(leftovers::describe(&leftovers::remainders(project, &Snapshot::take(project)?, &leftover)?));
    lines.extend(shared_commits(&project.store.task(task)?, &leftover));
    Ok(lines)
}

/// The commits that were made for the task, and for no other that is still wanted.
fn unwanted_commits(store: &Store, key: &TaskRef) -> Result<Vec<Contribution>> {
    let task = store.task(key)?;
    let has_shared = task.record().commits.iter().any(|made| made.shared);
    let others = if has_shared { store.all_tasks()? } else { Vec::new() };
    Ok(landing::unwanted_commits(&task, &others).into_iter().cloned().collect())
}

/// A line for each role that made commits for this task and for another at once. Those are not undone.
fn shared_commits(task: &Task, leftover: &Leftover) -> Vec<String> {
    let mut by_role: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for made in task.record().commits.iter().filter(|made| !leftover.commits.contains(made)) {
        by_role.entry(&made.role).or_default().push(made.commit.short());
    }
    let line = |(role, commits): (&RoleName, Vec<&str>)| {
        let count = text::count(commits.len(), "commit");
        format!("The branch of {role} keeps {count} for it that may be for other tasks as well: {}", commits.join(" "))
    };
    by_role.into_iter().map(line).collect()
}

/// The part of a cancel that needs git, and so comes before the lock.
struct Cancelling<'p> {
    project: &'p Project,
    leftover: Leftover,
    /// Commits that no send has recorded, for the task and for each that was held together with it.
    commits: Vec<(TaskRef, Vec<Contribution>)>,
    lines: Vec<String>,
}

impl Cancelling<'_> {
    /// Saves the worktree of whoever worked on this mail last: its claimer, or the sender of a held handoff.
    fn save_work(&mut self, state: &State, mail: &Mail) -> Result<()> {
        let team = &self.project.team;
        let worker = match mail.state {
            MailState::Claimed if !mail.message.is_merge_only => mail.holder_in(team),
            MailState::Held => mail.message.from.role().and_then(|role| team.worker_of(role)),
            _ => None,
        };
        let Some(worker) = worker else { return Ok(()) };
        let name = &worker.name;
        let (is_saved, line) = steps::save_worktree(self.project, worker, &self.leftover.task);
        self.lines.push(line);
        let repo = Repo::at(&worker.workspace.path);
        if repo.checkout().is_err() {
            return Ok(());
        }
        if mail.state == MailState::Held {
            return self.rewind(state, worker, mail);
        }
        let claim = self.project.mailroom().claim(worker)?;
        let unsent = workspace::contributions(self.project, worker)?;
        self.commits.extend(claim.tasks().into_iter().map(|task| (task, unsent.clone())));
        if is_saved && claim.tasks().len() == 1 {
            let mut edits = progress::progress(self.project, worker, state, &claim)?.edits;
            // A file in conflict goes with its merge, which is about to be dropped.
            let conflicts = repo.unmerged_paths()?;
            edits.retain(|path| !conflicts.contains(path));
            let digests: BTreeMap<_, _> = edits.into_iter().map(|path| (path.clone(), repo.hash_file(&path))).collect();
            if !digests.is_empty() {
                self.leftover.edits.insert(name.clone(), digests);
            }
        }
        Ok(())
    }

    /// Notes a held handoff's commits, and takes them off its sender's branch where that is plainly safe.
    fn rewind(&mut self, state: &State, worker: &Worker, held: &Mail) -> Result<()> {
        let repo = Repo::at(&worker.workspace.path);
        let head = repo.require_head()?;
        let tip = mailbox::resolve(&repo, held.message.commit())?.unwrap_or(head.clone());
        let base = mailbox::resolve(&repo, held.message.base.as_ref())?.or(repo.first_parent(&tip)?);
        let Some(base) = base else { return Ok(()) };
        if !repo.is_ancestor(&tip, &head)? {
            return Ok(());
        }
        let own = self.own_commits(&repo, state, worker, &tip, &base)?;
        self.commits
            .push((self.leftover.task.clone(), Contribution::each(&worker.role.name, &own, &held.message.tasks)));
        let is_all_its_own = own == repo.commits_between(std::slice::from_ref(&tip), std::slice::from_ref(&base))?;
        if own.is_empty() || !is_all_its_own || held.message.tasks.len() > 1 {
            return Ok(());
        }

        let _lock = WorktreeLock::take(&worker.workspace.path)?;
        let mailroom = self.project.mailroom();
        let is_safe = mailroom.claim(worker)?.is_empty()
            // An approval may have come in between.
            && mailroom.held()?.iter().any(|mail| mail.key == held.key)
            && repo.require_head()? == tip
            && repo.is_ancestor(&base, &tip)?
            && repo.modified()?.is_empty()
            && repo.unpushed(&own, std::slice::from_ref(&base))?.len() == own.len();
        if is_safe {
            let saved = repo.keep_withdrawn(self.leftover.task.name.as_str(), &tip)?;
            repo.rewind(&base)?;
            let count = text::count(own.len(), "commit");
            self.lines.push(format!("Took {count} off the branch of {}, saved as {saved}", worker.name));
        }
        Ok(())
    }

    /// The plain commits from `base` to `tip` that the worker made itself, oldest first.
    fn own_commits(
        &self,
        repo: &Repo,
        state: &State,
        worker: &Worker,
        tip: &CommitId,
        base: &CommitId,
    ) -> Result<Vec<CommitId>> {
        let store = &self.project.store;
        let role = worker.role.name.as_str();
        let last_sent = store.task(&self.leftover.task)?.record().work.last().cloned();
        // What came in as mail is not the sender's, though a fast-forward makes it look so.
        let mut hidden = vec![base.clone()];
        for (name, other) in &state.workers {
            let is_its_send =
                |commit: &CommitId| *name == worker.name && (commit == tip || Some(commit) == last_sent.as_ref());
            let is_its_commit = |commit: &CommitId| store.made(commit).is_some_and(|made| made.by == role);
            hidden
                .extend(other.settled.iter().filter(|commit| !is_its_send(commit) && !is_its_commit(commit)).cloned());
        }
        let mut own = Vec::new();
        for id in repo.commits_between(std::slice::from_ref(tip), &hidden)? {
            if store.made(&id).is_none_or(|made| made.by == role) && repo.commit(&id)?.parents.len() == 1 {
                own.push(id);
            }
        }
        Ok(own)
    }
}
