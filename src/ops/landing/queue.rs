//! One run of the queue: batch by batch, halving each that fails.

use std::collections::VecDeque;

use super::bench::{Bench, Failure};
use super::candidate::{Candidate, LeftOut};
use super::trouble::{self, Halt, TrunkResult};
use super::trunk::{self, Advance, MAX_REBUILDS};
use super::{bench, turning_away, waiting};
use crate::error::{Error, Result};
use crate::model::ids::{self, CommitId, TaskRef};
use crate::model::landing::{Obstruction, SetAside};
use crate::model::task::Task;
use crate::model::transition::Transition;
use crate::ops::sink::Sink;
use crate::ops::task_branch::Additions;
use crate::ops::{task_branch, transact};
use crate::store::locks::QueueLock;
use crate::views::landed::Presence;
use crate::views::project::Project;
use crate::views::revision::Reviewed;
use crate::views::task_refs::HandEdit;
use crate::views::trunk::Trunk;

/// Waits for any other run, and clears up after one that was killed.
pub(crate) fn take_turn(project: &Project, say: Sink) -> Result<QueueLock> {
    project.trunk()?;
    if project.store.queue_is_running() {
        say("Another landing is under way. Waiting for it to end.");
    }
    let lock = project.store.lock_queue()?;
    let catch_up = || {
        let trunk = project.trunk()?;
        bench::recover(project, &lock)?;
        trunk::recover(project, &trunk, say)?;
        show_testing(project, &[])?;
        waiting::catch_up(project, &trunk, say)?;
        // Trouble that holds up no task any more must not be put down to the next one.
        if waiting::due(project)?.is_empty() { trouble::record(project, None) } else { Ok(()) }
    };
    catch_up().map_err(|error| trouble::halt(project, error.into()))?;
    Ok(lock)
}

fn show_testing(project: &Project, tasks: &[TaskRef]) -> Result<()> {
    transact::change(project, |tx| {
        tx.state.landing.testing = tasks.iter().map(|task| task.id.clone()).collect();
        Ok(())
    })
}

/// Lands what it can of these tasks, in their order. It fails if something that is no task's fault keeps one waiting,
/// and Attention then shows the same.
pub(crate) fn run(project: &Project, lock: &QueueLock, tasks: &[Task], reviewed: &Reviewed, say: Sink) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let trunk = project.trunk()?;
    let drained = Bench::open(project, lock, &trunk.commit, say).map_err(Halt::from).and_then(|bench| {
        let waiting = tasks.iter().map(|task| task.key().clone()).collect();
        Queue {
            project,
            bench,
            say,
            reviewed,
            waiting,
            set_aside: Vec::new(),
            obstruction: None,
            trunk_result: TrunkResult::default(),
        }
        .drain()
    });
    drained.map_err(|halted| trouble::halt(project, halted))?;
    trouble::record(project, None)
}

/// What comes of one candidate.
enum Attempt {
    Landed,
    /// The trunk or one of its tasks has changed since it was built.
    Outdated,
    Failed(Failure),
    Obstructed(Error),
}

struct Queue<'p> {
    project: &'p Project,
    bench: Bench<'p>,
    say: Sink<'p>,
    reviewed: &'p Reviewed,
    waiting: VecDeque<TaskRef>,
    /// Tasks that a red trunk, or something in its checkout, holds up. They are tried again once another has landed.
    set_aside: Vec<(TaskRef, SetAside)>,
    /// What was last found in the checkout's way.
    obstruction: Option<Error>,
    trunk_result: TrunkResult,
}

impl Queue<'_> {
    fn drain(mut self) -> Result<(), Halt> {
        // A merge or a rebase in the checkout holds up every task alike.
        let trunk = self.project.trunk()?;
        if let Some(error) = trunk::obstruction(self.project, &trunk, &trunk.commit)? {
            for task in self.project.store.tasks(&Vec::from(std::mem::take(&mut self.waiting)))? {
                self.put_aside(&task, Some(&trunk.commit));
            }
            self.obstruction = Some(error);
        }
        while !self.waiting.is_empty() {
            let size = self.waiting.len().min(self.project.settings.land.batch());
            let batch: Vec<_> = self.waiting.drain(..size).collect();
            self.land(&batch)?;
        }

        let set_aside: Vec<_> = self.set_aside.into_iter().map(|(_, aside)| aside).collect();
        match (self.trunk_result.halt(&set_aside), self.obstruction) {
            (Some(red), _) if set_aside.iter().any(|aside| aside.candidate.is_none()) => Err(red),
            (_, Some(error)) if !set_aside.is_empty() => {
                Err(Halt { cause: Obstruction::Checkout, error: error.into(), set_aside })
            }
            _ => Ok(()),
        }
    }

    fn put_aside(&mut self, task: &Task, candidate: Option<&CommitId>) {
        let aside = |tip: &CommitId| (task.key().clone(), SetAside { tip: tip.clone(), candidate: candidate.cloned() });
        self.set_aside.extend(task.tip().map(aside));
    }

    /// For when the trunk is no longer the one that held them up.
    fn take_up_again(&mut self) {
        self.waiting.extend(self.set_aside.drain(..).map(|(task, _)| task));
    }

    /// Lands a batch, or else as much of it as passes.
    fn land(&mut self, batch: &[TaskRef]) -> Result<()> {
        let mut batch = batch.to_vec();
        for _ in 0..MAX_REBUILDS {
            let trunk = self.project.trunk()?;
            let candidate = self.build(&trunk, &batch)?;
            batch = candidate.keys();
            if batch.is_empty() {
                return Ok(());
            }
            match (self.try_candidate(&trunk, &candidate)?, &candidate.tasks[..]) {
                (Attempt::Landed, _) => return Ok(()),
                (Attempt::Outdated, _) => {
                    (self.say)(&format!("{} or a task has changed meanwhile. Building again.", trunk.name));
                }
                (Attempt::Failed(failure), [(task, _)]) => return self.blame(&trunk, task, &failure),
                (Attempt::Obstructed(error), [(task, commit)]) => {
                    self.put_aside(task, Some(commit));
                    self.obstruction = Some(error);
                    return Ok(());
                }
                (attempt, _) => {
                    if let Attempt::Failed(Failure { run, .. }) = attempt {
                        (self.say)(&format!(
                            "They do not pass together ({}: {}). Trying each half.",
                            run.name, run.result
                        ));
                    }
                    let (first, second) = batch.split_at(batch.len() / 2);
                    self.land(first)?;
                    return self.land(second);
                }
            }
        }
        Err(trunk::keeps_moving(&self.project.trunk()?.name))
    }

    fn try_candidate(&mut self, trunk: &Trunk, candidate: &Candidate) -> Result<Attempt> {
        let project = self.project;
        let unless_outdated = |attempt| Ok(if project.trunk()? == *trunk { attempt } else { Attempt::Outdated });
        // The checks may take long, and would be for nothing.
        if let Some(error) = trunk::obstruction(project, trunk, &candidate.head)? {
            return unless_outdated(Attempt::Obstructed(error));
        }
        let keys = candidate.keys();
        (self.say)(&format!("Testing {} on {} ({}).", ids::task_names(&keys), trunk.name, trunk.commit.short()));
        show_testing(project, &keys)?;
        if let Some(failure) = self.bench.test(&candidate.head, &keys)? {
            return unless_outdated(Attempt::Failed(failure));
        }

        let _lock = project.store.lock_finished_tasks()?;
        for (task, _) in &candidate.tasks {
            if !turning_away::is_unchanged(project, task)? || HandEdit::of(&self.bench.repo, task)? != HandEdit::None {
                return Ok(Attempt::Outdated);
            }
        }
        match trunk::advance(project, trunk, &candidate.head, self.say)? {
            Advance::Done => {}
            Advance::TrunkHasMoved => return Ok(Attempt::Outdated),
            Advance::Obstructed(error) => return Ok(Attempt::Obstructed(error)),
        }
        let landings: Vec<_> = candidate.tasks.iter().map(|(task, commit)| (task, Some(commit))).collect();
        waiting::record_landings(project, &landings, trunk, self.say)?;
        self.trunk_result = TrunkResult::passed(Trunk { commit: candidate.head.clone(), ..trunk.clone() });
        self.take_up_again();
        Ok(Attempt::Landed)
    }

    /// The tasks of a batch as they are now, without any that the operator has meanwhile dealt with, or has not seen so.
    fn still_waiting(&self, batch: &[TaskRef]) -> Result<Vec<(Task, Option<LeftOut>)>> {
        let _lock = self.project.store.lock_finished_tasks()?;
        let mut tasks = Vec::new();
        for task in self.project.store.tasks(batch)?.into_iter().filter(Task::is_finished) {
            task_branch::try_to_show_tip(self.project, task.key(), self.say);
            let (task, obstacle) = match task_branch::join_additions(self.project, &task)? {
                Additions::Joined(joined) => (*joined, None),
                Additions::Conflict(reason) => (task, Some(LeftOut::Conflict(reason))),
                Additions::Rewritten(reason) => (task, Some(LeftOut::Stopped(reason))),
            };
            if !turning_away::is_as_reviewed(self.project, self.reviewed, &task, self.say)? {
                transact::change(self.project, |tx| {
                    tx.state.landing.end_test_of(task.key());
                    Ok(())
                })?;
                continue;
            }
            tasks.push((task, obstacle));
        }
        Ok(tasks)
    }

    fn build(&mut self, trunk: &Trunk, batch: &[TaskRef]) -> Result<Candidate> {
        let project = self.project;
        let mut candidate = Candidate::on(&self.bench, trunk)?;
        let mut later = Vec::new();
        let (tasks, obstacles): (Vec<_>, Vec<_>) = self.still_waiting(batch)?.into_iter().unzip();
        for ((task, presence), obstacle) in tasks.iter().zip(project.presence(&tasks)?).zip(obstacles) {
            let left_out = match (obstacle, presence) {
                (Some(obstacle), _) => Some(obstacle),
                (None, Presence::Absent | Presence::Reverted(_)) => candidate.add(project, &self.bench, trunk, task)?,
                (None, _) => {
                    waiting::catch_up(project, trunk, self.say)?;
                    None
                }
            };
            match left_out {
                None => {}
                Some(LeftOut::Later) => later.push(task.key().clone()),
                Some(LeftOut::Empty) => {
                    let _lock = project.store.lock_finished_tasks()?;
                    if turning_away::is_unchanged(project, task)? {
                        waiting::record_landing(project, task, trunk, None, self.say)?;
                    }
                }
                Some(LeftOut::Conflict(reason)) => {
                    self.turn_away(task, Transition::FailToLand { fixer: &project.fixer(task).name, reason })?;
                }
                Some(LeftOut::Stopped(reason)) => self.turn_away(task, Transition::Stop(reason))?,
            }
        }
        for task in later.into_iter().rev() {
            self.waiting.push_front(task);
        }
        Ok(candidate)
    }

    /// Sends a task back that fails alone, unless the trunk fails without it too.
    fn blame(&mut self, trunk: &Trunk, task: &Task, failure: &Failure) -> Result<()> {
        if !self.trunk_result.is_known_for(trunk) {
            self.trunk_result = TrunkResult::find(&self.bench, trunk, task, self.say)?;
            self.take_up_again();
        }
        let Some(reason) = self.trunk_result.blame(failure) else {
            self.put_aside(task, None);
            return Ok(());
        };
        self.turn_away(task, Transition::FailToLand { fixer: &self.project.fixer(task).name, reason })
    }

    fn turn_away(&self, task: &Task, transition: Transition) -> Result<()> {
        turning_away::turn_away(self.project, task, transition, self.say)
    }
}
