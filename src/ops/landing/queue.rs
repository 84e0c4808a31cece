//! One run of the queue: batch by batch, halving each that fails.

use std::collections::VecDeque;

use super::bench::{Bench, Failure};
use super::candidate::{self, Candidate, LeftOut};
use super::trunk::{self, Advance, MAX_REBUILDS};
use super::waiting;
use crate::error::{Error, Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{self, CommitId, OPERATOR, TaskRef};
use crate::model::landing::{Obstruction, QueueTrouble};
use crate::model::message::Origin;
use crate::model::task::{Task, Transition};
use crate::ops::sink::Sink;
use crate::ops::{post, task_branch, transact};
use crate::store::locks::QueueLock;
use crate::store::mailroom::moves::Destination;
use crate::text;
use crate::views::landed::Presence;
use crate::views::project::Project;
use crate::views::task_diff;
use crate::views::trunk::Trunk;

/// Waits for any other run, and clears up after one that was killed.
pub(crate) fn take_turn(project: &Project, say: Sink) -> Result<QueueLock> {
    project.trunk()?;
    if project.store.queue_is_running() {
        say("Another landing is under way. Waiting for it to end.");
    }
    let lock = project.store.lock_queue()?;
    trunk::recover(project, &project.trunk()?, say)?;
    show_testing(project, &[])?;
    waiting::catch_up(project, &project.trunk()?, say)?;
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
pub(crate) fn run(project: &Project, lock: &QueueLock, tasks: &[Task], say: Sink) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let trunk = project.trunk()?;
    let drained = Bench::open(project, lock, &trunk.commit, say).map_err(Halt::from).and_then(|bench| {
        let waiting = tasks.iter().map(|task| task.key().clone()).collect();
        Queue { project, bench, say, waiting, behind_red_trunk: Vec::new(), trunk_result: None }.drain()
    });
    let trunk = project.trunk_commit()?.unwrap_or(trunk.commit);
    match drained {
        Ok(()) => record_trouble(project, &trunk, None),
        Err(halt) => {
            tolerate(record_trouble(project, &trunk, Some(&halt)), "record why landing has stopped");
            Err(halt.error)
        }
    }
}

fn record_trouble(project: &Project, trunk: &CommitId, halt: Option<&Halt>) -> Result<()> {
    transact::change(project, |tx| {
        tx.state.landing.testing.clear();
        let earlier = tx.state.landing.trouble.take().filter(|earlier| earlier.trunk == *trunk);
        let Some(Halt { cause, error }) = halt else { return Ok(()) };
        let summary = format!("{} {}", error.message(), error.hints.join(" "));
        let mut trouble = QueueTrouble { cause: cause.clone(), summary, trunk: trunk.clone(), at: tx.now };
        match (&mut trouble.cause, earlier) {
            (
                Obstruction::RedTrunk { tried },
                Some(QueueTrouble { cause: Obstruction::RedTrunk { tried: before }, at, .. }),
            ) => {
                tried.extend(before.into_iter().filter(|tip| !tried.contains(tip)).collect::<Vec<_>>());
                trouble.at = at;
            }
            (_, Some(earlier)) if earlier.summary == trouble.summary => trouble.at = earlier.at,
            _ => tx.log(Event::new(EventKind::LandingBlocked, OPERATOR).commit(trunk).detail(error.message())),
        }
        tx.state.landing.trouble = Some(trouble);
        Ok(())
    })
}

/// Why a run ends with tasks still waiting.
struct Halt {
    cause: Obstruction,
    error: Error,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self { cause: Obstruction::Fault, error }
    }
}

struct Queue<'p> {
    project: &'p Project,
    bench: Bench<'p>,
    say: Sink<'p>,
    waiting: VecDeque<TaskRef>,
    /// Tasks that fail on a trunk that fails by itself. They are tried again once another has landed.
    behind_red_trunk: Vec<Task>,
    /// How the checks went on the last commit of the trunk for which that is known.
    trunk_result: Option<(CommitId, Option<Failure>)>,
}

impl Queue<'_> {
    fn drain(mut self) -> Result<(), Halt> {
        while !self.waiting.is_empty() {
            let size = self.waiting.len().min(self.project.settings.land.batch());
            let batch: Vec<_> = self.waiting.drain(..size).collect();
            self.land(&batch)?;
        }
        let (Some((commit, Some(failure))), false) = (&self.trunk_result, self.behind_red_trunk.is_empty()) else {
            return Ok(());
        };
        let tried = self.behind_red_trunk.iter().filter_map(Task::tip).cloned().collect();
        Err(Halt {
            cause: Obstruction::RedTrunk { tried },
            error: red_trunk(&self.project.trunk()?.name, commit, failure),
        })
    }

    /// Lands a batch, or else as much of it as passes.
    fn land(&mut self, batch: &[TaskRef]) -> Result<(), Halt> {
        let mut batch = batch.to_vec();
        for _ in 0..MAX_REBUILDS {
            let trunk = self.project.trunk()?;
            let candidate = self.build(&trunk, &batch)?;
            batch = candidate.keys();
            if batch.is_empty() {
                return Ok(());
            }
            let obstructed = |error| Halt { cause: Obstruction::Checkout { candidate: candidate.head.clone() }, error };
            // The checks may take long, and would be for nothing.
            if let Some(error) = trunk::obstruction(self.project, &trunk, &candidate.head)?
                && self.project.trunk()? == trunk
            {
                return Err(obstructed(error));
            }
            (self.say)(&format!("Testing {} on {} ({}).", ids::task_names(&batch), trunk.name, trunk.commit.short()));
            show_testing(self.project, &batch)?;
            match self.bench.test(&candidate.head, &batch)? {
                None => match self.advance(&trunk, &candidate)? {
                    Advance::Done => return Ok(()),
                    Advance::Obstructed(error) => return Err(obstructed(error)),
                    Advance::TrunkHasMoved => {}
                },
                Some(_) if self.project.trunk()? != trunk => {}
                Some(failure) if batch.len() == 1 => return Ok(self.blame(&trunk, &candidate.tasks[0].0, &failure)?),
                Some(failure) => {
                    (self.say)(&format!(
                        "They do not pass together ({}: {}). Trying each half.",
                        failure.run.name, failure.run.result
                    ));
                    let (first, second) = batch.split_at(batch.len() / 2);
                    self.land(first)?;
                    return self.land(second);
                }
            }
            (self.say)(&format!("{} or a task has changed meanwhile. Building again.", trunk.name));
        }
        Err(trunk::keeps_moving(&self.project.trunk()?.name).into())
    }

    /// The tasks of a batch as they are now, without any that the operator has meanwhile dealt with.
    fn still_waiting(&self, batch: &[TaskRef]) -> Result<Vec<(Task, Option<LeftOut>)>> {
        let _lock = self.project.store.lock_finished_tasks()?;
        let mut tasks = Vec::new();
        for task in self.project.store.tasks(batch)?.into_iter().filter(Task::is_finished) {
            task_branch::try_to_show_tip(self.project, task.key(), self.say);
            tasks.push(candidate::join_additions(self.project, &self.bench, task)?);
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
                    if self.is_unchanged(task)? {
                        waiting::record_landing(project, task, trunk, None, self.say)?;
                    }
                }
                Some(LeftOut::Conflict(reason)) => {
                    self.turn_away(task, Transition::FailToLand { fixer: &project.fixer().name, reason })?
                }
                Some(LeftOut::Stopped(reason)) => self.turn_away(task, Transition::Stop(reason))?,
            }
        }
        for task in later.into_iter().rev() {
            self.waiting.push_front(task);
        }
        Ok(candidate)
    }

    /// Whether it is still finished, with the same commits and the same title.
    fn is_unchanged(&self, task: &Task) -> Result<bool> {
        let now = self.project.store.task(task.key())?;
        Ok(now.stage() == task.stage() && now.record().title == task.record().title)
    }

    fn advance(&mut self, trunk: &Trunk, candidate: &Candidate) -> Result<Advance> {
        let _lock = self.project.store.lock_finished_tasks()?;
        for (task, _) in &candidate.tasks {
            if !self.is_unchanged(task)? || task_diff::additions(&self.bench.repo, task)?.is_some() {
                return Ok(Advance::TrunkHasMoved);
            }
        }
        let advance = trunk::advance(self.project, trunk, &candidate.head, self.say)?;
        if matches!(advance, Advance::Done) {
            for (task, commit) in &candidate.tasks {
                waiting::record_landing(self.project, task, trunk, Some(commit), self.say)?;
            }
            self.trunk_result = Some((candidate.head.clone(), None));
            self.waiting.extend(self.behind_red_trunk.drain(..).map(|task| task.key().clone()));
        }
        Ok(advance)
    }

    /// Sends a task back that fails alone, unless the trunk fails without it too.
    fn blame(&mut self, trunk: &Trunk, task: &Task, failure: &Failure) -> Result<()> {
        if self.trunk_result.as_ref().is_none_or(|(commit, _)| *commit != trunk.commit) {
            (self.say)(&format!("{} does not pass. Testing {} without it.", task.name(), trunk.name));
            self.trunk_result = Some((trunk.commit.clone(), self.bench.test(&trunk.commit, &[])?));
            // They have failed on an earlier trunk.
            self.waiting.extend(self.behind_red_trunk.drain(..).map(|task| task.key().clone()));
        }
        if matches!(self.trunk_result, Some((_, Some(_)))) {
            self.behind_red_trunk.push(task.clone());
            return Ok(());
        }
        let reason = format!("it fails on top of {}, which passes without it. {}", trunk.name, failure.account);
        self.turn_away(task, Transition::FailToLand { fixer: &self.project.fixer().name, reason })
    }

    /// Records why a task does not land, and queues it for the role that it then has, if it has one.
    fn turn_away(&self, task: &Task, transition: Transition) -> Result<()> {
        let _lock = self.project.store.lock_finished_tasks()?;
        if !self.is_unchanged(task)? {
            return Ok(());
        }
        let after = transact::change(self.project, |tx| {
            let after = tx.apply(task.key(), transition)?;
            if let Some(fixer) = after.lane() {
                tx.post(Destination::Outbox, post::restart(tx, Origin::Landing, fixer, task.key(), None)?)?;
            }
            Ok(after)
        })?;
        let name = task.name();
        match (after.lane(), &after.record().comeback, &after.record().landing.stopped) {
            (Some(fixer), Some(comeback), _) => {
                (self.say)(&format!("{name} goes back to {fixer}: {}", text::hang(&comeback.reason)))
            }
            (_, _, Some(reason)) => (self.say)(&format!("{name} waits for you: {}", text::hang(reason))),
            _ => {}
        }
        Ok(())
    }
}

fn red_trunk(trunk: &str, commit: &CommitId, failure: &Failure) -> Error {
    let account = text::hang(&failure.account);
    let commit = commit.short();
    if failure.run.could_not_start {
        return Error::failed(format!(
            "'{}' cannot start, even on {trunk} ({commit}) by itself, so no task is blamed. {account}",
            failure.run.name
        ))
        .hint("Install its program, or correct its command or `setup` in .swarmforge/config.toml. Then land again.");
    }
    Error::failed(format!("{trunk} ({commit}) fails by itself, so no task is blamed. {account}"))
        .hint(format!("Mend {trunk}, or give the team a task that does: it lands first, and the others follow."))
}
