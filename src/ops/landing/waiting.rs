//! Which tasks wait for the queue, and recording those that git shows to have landed without it.

use super::trunk;
use crate::error::Result;
use crate::model::ids::CommitId;
use crate::model::landing::SetAside;
use crate::model::task::Task;
use crate::model::transition::Transition;
use crate::ops::sink::Sink;
use crate::ops::{task_branch, transact};
use crate::views::landed::Presence;
use crate::views::project::Project;
use crate::views::task_refs::HandEdit;
use crate::views::trunk::Trunk;

/// The finished tasks that had a branch of their own and are no subtasks, by priority and then age.
fn finished(project: &Project) -> Result<Vec<Task>> {
    let board = project.store.board()?;
    let rows = board.rows().iter().filter(|row| row.lane.is_none());
    let mut tasks = rows.map(|row| project.store.task_of(row)).collect::<Result<Vec<_>>>()?;
    tasks.retain(|task| task.record().branch.is_some() && task.parent().is_none());
    sort(&mut tasks);
    Ok(tasks)
}

pub(crate) fn sort(tasks: &mut [Task]) {
    // An id starts with the time at which its task was made.
    tasks.sort_by_key(|task| (task.priority(), task.key().id.clone()));
}

/// Those of them that have never been seen to land.
pub(crate) fn due(project: &Project) -> Result<Vec<Task>> {
    Ok(finished(project)?.into_iter().filter(|task| task.record().landed_at.is_none()).collect())
}

/// Those for which the daemon has reason to run the queue. It does not try again what nothing has changed for.
pub(crate) fn worth_trying(project: &Project) -> Result<Vec<Task>> {
    let mut tasks = due(project)?;
    tasks.retain(|task| task.record().landing.stopped.is_none());
    let Some(trouble) = project.store.read_state()?.landing.trouble else { return Ok(tasks) };
    if tasks.is_empty() {
        return Ok(tasks);
    }
    let trunk = project.trunk()?;
    if trouble.trunk == trunk.commit {
        for SetAside { tip, candidate } in trouble.set_aside {
            let is_free = match candidate {
                Some(candidate) => {
                    !project.repo().has_object(&candidate)?
                        || trunk::obstruction(project, &trunk, &candidate)?.is_none()
                }
                None => false,
            };
            tasks.retain(|task| is_free || task.tip() != Some(&tip));
        }
    }
    Ok(tasks)
}

/// Takes note that the trunk has a task in this commit. `None` is a task that changed nothing. The caller holds the
/// lock on finished tasks.
pub(crate) fn record_landing(
    project: &Project,
    task: &Task,
    trunk: &Trunk,
    commit: Option<&CommitId>,
    say: Sink,
) -> Result<()> {
    record_landings(project, &[(task, commit)], trunk, say)
}

/// The same for a whole batch, in one transaction.
pub(crate) fn record_landings(
    project: &Project,
    landings: &[(&Task, Option<&CommitId>)],
    trunk: &Trunk,
    say: Sink,
) -> Result<()> {
    // First, since a task that is recorded as landed is not looked at again.
    task_branch::retire_all(project, landings.iter().map(|(task, _)| task.key()), say)?;
    transact::change(project, |tx| {
        for (task, commit) in landings {
            tx.state.landing.end_test_of(task.key());
            tx.apply(task.key(), Transition::LandOnTrunk { commit: commit.cloned(), trunk: &trunk.to_string() })?;
        }
        Ok(())
    })?;
    for (task, commit) in landings {
        say(&match commit {
            Some(commit) => format!("Landed {} ({}) on {trunk}.", task.name(), commit.short()),
            None => format!("Landed {} without a commit: it changes nothing on {trunk}.", task.name()),
        });
    }
    Ok(())
}

/// Records what has happened on the trunk behind the queue's back: by hand, or in a run that was killed.
pub(crate) fn catch_up(project: &Project, trunk: &Trunk, say: Sink) -> Result<()> {
    let _lock = project.store.lock_finished_tasks()?;
    let repo = project.repo();
    let tasks = finished(project)?;
    for (task, presence) in tasks.iter().zip(project.presence(&tasks)?) {
        let is_news = task.record().landed_at.is_none();
        let has_more = || match HandEdit::of(&repo, task)?.added() {
            Some(added) => repo.is_ancestor(&added, &trunk.commit).map(|has_them| !has_them),
            None => Ok(false),
        };
        match presence {
            Presence::Squashed(commit) if is_news => record_landing(project, task, trunk, Some(&commit), say)?,
            // What the operator has added to its branch has yet to land.
            Presence::Merged | Presence::Empty if !is_news || has_more()? => {}
            Presence::Merged => record_landing(project, task, trunk, task.tip(), say)?,
            Presence::Empty => record_landing(project, task, trunk, None, say)?,
            Presence::Reverted(commit) if !task.record().landing.is_reverted => {
                transact::change(project, |tx| tx.apply(task.key(), Transition::Revert(commit)))?;
            }
            Presence::Squashed(_) | Presence::Reverted(_) | Presence::Absent => {}
        }
    }
    Ok(())
}
