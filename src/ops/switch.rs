//! Setting a worker's worktree to a task's tip, after saving what the last task left there.
//!
//! This comes before the claim is recorded. So whoever holds a task is on that task's commits, whatever was killed.

use std::fs;
use std::path::Path;

use super::sink::Sink;
use super::{checkpoint, dropped, remote, setup, task_branch, transact};
use crate::error::{IoContext, Result};
use crate::git::{Dirty, Repo, locks};
use crate::model::branches::{ClaimStart, TaskBranch};
use crate::model::ids::{CommitId, TaskRef};
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::task_record::TaskRecord;
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::store::disk::Store;
use crate::store::locks::WorktreeLock;
use crate::views::progress;
use crate::views::project::Project;
use crate::views::task_refs::HandEdit;
use crate::{text, time};

/// How a claim of one task begins.
pub(crate) struct Switch {
    pub(crate) task: TaskRef,
    /// The record from which this was worked out. It holds only for as long as that does.
    pub(crate) record: TaskRecord,
    /// The task's branch, which it gets now if this is its first claim.
    pub(crate) branch: TaskBranch,
    pub(crate) start: ClaimStart,
}

impl Switch {
    /// On a host, where the hub has planned it.
    pub(crate) fn as_given(project: &Project, key: &TaskRef, start: &ClaimStart) -> Result<Self> {
        let record = project.store.record_of(key)?;
        let branch = record.branch.clone().unwrap_or_else(|| TaskBranch::new(String::new(), start.tip.clone()));
        Ok(Self { task: key.clone(), record, branch, start: start.clone() })
    }
    pub(crate) fn plan(project: &Project, worker: &Worker, key: &TaskRef) -> Result<Self> {
        let repo = project.repo();
        let task = project.store.task(key)?;
        let record = task.record().clone();
        let branch = match &record.branch {
            Some(branch) => branch.clone(),
            None => first_branch(project, key, parents_branch(project, &project.store.ancestors(&record)?)?)?,
        };
        let failed = project.store.failed_to_land(&task)?.filter(|_| project.chain().of(&task).mends(&worker.role));
        let is_mending = failed.is_some();
        let parent = match failed.as_ref().and_then(Task::parent) {
            Some(whole) => project.store.record_of(whole)?.branch.map(|branch| branch.tip),
            None => None,
        };
        let trunk = if branch.wants_trunk.is_some() || (is_mending && parent.is_none()) {
            Some(repo.continuing(&branch.base, &project.trunk()?.commit)?)
        } else {
            None
        };
        let others = HandEdit::of(&repo, &task)?.added().into_iter().chain(record.synced.clone()).collect();
        Ok(Self {
            task: key.clone(),
            start: ClaimStart { tip: branch.tip.clone(), trunk, parent, others },
            record,
            branch,
        })
    }
}

/// The branch of the first of a subtask's ancestors. One that nobody has claimed gets its branch now, so that all its
/// subtasks build on one commit of the trunk.
fn parents_branch(project: &Project, ancestors: &[TaskRef]) -> Result<Option<TaskBranch>> {
    let Some((parent, further)) = ancestors.split_first() else { return Ok(None) };
    if let Some(branch) = project.store.record_of(parent)?.branch {
        return Ok(Some(branch));
    }
    let branch = first_branch(project, parent, parents_branch(project, further)?)?;
    transact::change(project, |tx| {
        if tx.store().record_of(parent)?.branch.is_none() {
            tx.apply(parent, Transition::Begin(branch))?;
        }
        Ok(tx.store().record_of(parent)?.branch)
    })
}

fn first_branch(project: &Project, task: &TaskRef, parents: Option<TaskBranch>) -> Result<TaskBranch> {
    let name = task_branch::free_name(project, task)?;
    Ok(match parents {
        Some(parents) => parents.forked(name),
        None => {
            remote::try_to_fetch(project);
            TaskBranch::new(name, project.trunk()?.commit)
        }
    })
}

/// A worktree that is about to change tasks, under its lock.
pub(super) struct Switching<'a> {
    pub(super) project: &'a Project,
    pub(super) worker: &'a Worker,
    pub(super) repo: &'a Repo,
    pub(super) lock: &'a WorktreeLock,
    pub(super) sink: Sink<'a>,
    /// What it is set to, in a word.
    pub(super) goal: &'a str,
    pub(super) start: &'a ClaimStart,
}

impl Switching<'_> {
    pub(super) fn carry_out(&self, state: &State) -> Result<()> {
        let Self { project, worker, repo, lock, .. } = self;
        if let Some(began) = lock.interrupted_switch() {
            locks::remove_stale(locks::made_since(began, repo.lock_files()?))?;
        }
        let tip = &self.start.tip;
        let own_branch = worker.workspace.branch();
        let head = repo.require_head()?;
        let changes = repo.diff(Some(&head), tip)?;
        repo.clear_leaving_submodules(&changes, self.sink)?;
        repo.uncover_edits(&changes)?;
        let dirty = self.without_repositories(progress::uncommitted(repo)?)?;

        let carried = self.carried(state, tip)?;
        let count_unsent =
            |commit: &CommitId| repo.commits_between(std::slice::from_ref(commit), &carried).map(|all| all.len());
        let unsent = count_unsent(&head)?;
        if unsent > 0 || !dirty.is_empty() || repo.has_file_in_the_way(&head, &changes)? {
            self.save(unsent, dirty.len())?;
        }
        // The agent may have left its branch, which is about to be moved.
        if let Some(left) = repo.branch_tip(&own_branch)?
            && left != head
            && count_unsent(&left)? > 0
            && !repo.is_kept(&left)?
        {
            dropped::keep(project, worker, repo, &left, self.sink)?;
        }

        let mut merged_in = Vec::new();
        for commit in self.start.commits().skip(1) {
            merged_in.extend(repo.diff(repo.merge_base(tip, commit)?.as_ref(), commit)?);
        }
        let changing =
            || changes.iter().map(|change| change.path.as_str()).chain(dirty.iter().map(|file| file.path.as_str()));
        setup::expire(project, repo, changing().chain(merged_in.iter().map(|change| change.path.as_str())))?;

        Store::note_switch(repo.dir())?;
        lock.mark_switch()?;
        self.clear_submodules()?;
        self.remove_untracked(&dirty)?;
        repo.switch(Some(&own_branch), tip, lock.share()?, self.sink)?;
        project.follow_submodules(repo, None)?;
        // What only the last task ignored would now pass for this one's work.
        if changing().any(|path| Path::new(path).ends_with(".gitignore")) {
            let uncovered =
                self.without_repositories(setup::spare_copies(project, repo, progress::uncommitted(repo)?)?)?;
            if !uncovered.is_empty() {
                self.save(0, uncovered.len())?;
                self.remove_untracked(&uncovered)?;
            }
        }
        lock.clear_switch()
    }

    /// Commits whose history is safe without this worktree.
    fn carried(&self, state: &State, tip: &CommitId) -> Result<Vec<CommitId>> {
        let mut carried: Vec<_> =
            state.workers.values().flat_map(|worker| &worker.settled).chain([tip]).cloned().collect();
        carried.extend(self.project.trunk_commit()?);
        carried.extend(self.project.repo().head()?);
        Ok(carried)
    }

    fn save(&self, commits: usize, files: usize) -> Result<()> {
        let reason = format!("before switching to {}", self.goal);
        let saved =
            checkpoint::before_restoring(self.project, Actor::Worker(self.worker), &reason, Some(&self.start.tip))?;
        let counts = [(commits, "unsent commit"), (files, "uncommitted file")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun));
        let what = match text::join(counts, " and ") {
            counted if counted.is_empty() => "an ignored file that was in the way".to_owned(),
            counted => counted,
        };
        (self.sink)(&format!("NOTICE: what was left in your worktree ({what}) is removed, and saved as {saved}"));
        Ok(())
    }

    /// Moves untracked repositories to `tmp/`, since no checkpoint can hold one. Returns the other files.
    fn without_repositories(&self, mut dirty: Vec<Dirty>) -> Result<Vec<Dirty>> {
        for nested in dirty.extract_if(.., |file| file.untracked && file.path.ends_with('/')).collect::<Vec<_>>() {
            let from = self.repo.file(&nested.path);
            let to = self.repo.file(&format!(
                "tmp/left-{}/{}",
                time::fine(self.project.now()),
                nested.path.trim_end_matches('/')
            ));
            fs::create_dir_all(to.parent().unwrap_or(&to)).and_then(|()| fs::rename(&from, &to)).on("move", &from)?;
            (self.sink)(&format!(
                "NOTICE: the repository {} was left in your worktree, and is moved to {}",
                nested.path,
                to.display()
            ));
        }
        Ok(dirty)
    }

    /// Saves and removes what is uncommitted in a submodule. Only its own repository can hold that.
    fn clear_submodules(&self) -> Result<()> {
        for submodule in self.repo.submodules()? {
            let dirty = submodule.dirty()?;
            if dirty.is_empty() {
                continue;
            }
            let saved = submodule.checkpoint(
                self.worker.name.as_str(),
                &format!("before switching to {}", self.goal),
                None,
                self.project.now(),
            )?;
            (self.sink)(&format!(
                "NOTICE: what was left in the submodule {} is removed, and saved there as {saved}",
                submodule.dir().display()
            ));
            for file in dirty.iter().filter(|file| file.untracked && !file.path.ends_with('/')) {
                submodule.remove_untracked(&file.path)?;
            }
            submodule.switch(None, &submodule.require_head()?, self.lock.share()?, self.sink)?;
        }
        Ok(())
    }

    fn remove_untracked(&self, dirty: &[Dirty]) -> Result<()> {
        dirty.iter().filter(|file| file.untracked).try_for_each(|file| self.repo.remove_untracked(&file.path))
    }
}
