//! Pushing finished tasks: each is tested, pushed, and given a pull request unless it has one.

use std::slice;

use super::joining::{Joined, Joining, foreign_commits};
use super::publishing::{Publisher, Target};
use super::{standing, tries};
use crate::error::Result;
use crate::format::byline;
use crate::format::pull_request::branch_name;
use crate::model::branches::TaskBranch;
use crate::model::ids::{CommitId, TaskRef};
use crate::model::landing::{SetAside, UnwantedCommits};
use crate::model::pull_request::{Merge, Share, Standing};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::landing::bench::Bench;
use crate::ops::landing::trouble::{self, TrunkResult};
use crate::ops::landing::{turning_away, waiting};
use crate::ops::sink::Sink;
use crate::ops::{remote, task_branch, transact};
use crate::store::locks::QueueLock;
use crate::views::landed::Presence;
use crate::views::project::Project;
use crate::views::revision::Reviewed;
use crate::views::task_refs::HandEdit;
use crate::views::trunk::Trunk;

/// What the operator has said of the tasks.
pub(crate) struct Terms<'a> {
    pub(crate) reviewed: &'a Reviewed,
    /// The tasks whose closed pull request they want back.
    pub(crate) revived: &'a [TaskRef],
    pub(crate) unwanted: UnwantedCommits,
}

impl Terms<'_> {
    pub(crate) fn leaves_closed(&self, task: &Task) -> bool {
        task.has_halted_pull_request() && !self.revived.contains(task.key())
    }
}

/// Pushes what it can of these tasks, in their order. It fails if a red trunk holds one up. Any other trouble is
/// recorded with its task.
pub(crate) fn run(project: &Project, lock: &QueueLock, tasks: &[Task], terms: &Terms, say: Sink) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let mut wanted = Vec::new();
    for task in tasks {
        if turning_away::is_as_reviewed(project, terms.reviewed, task, say)? {
            request(project, task)?;
            wanted.push(task.clone());
        }
    }
    let mut proposer =
        Proposer { project, lock, terms, say, trunk_result: TrunkResult::default(), set_aside: Vec::new() };
    tries::each(project, &wanted, say, |task| proposer.propose(task))?;
    proposer.trunk_result.halt(&proposer.set_aside).map_or(Ok(()), |red| Err(trouble::halt(project, red)))
}

/// Lets the daemon carry on if this run does not get that far, whatever has held the task up before.
fn request(project: &Project, task: &Task) -> Result<()> {
    transact::change(project, |tx| {
        if let Some(trouble) = &mut tx.state.landing.trouble {
            trouble.set_aside.retain(|aside| Some(&aside.tip) != task.tip());
        }
        tx.state.landing.trouble.take_if(|trouble| trouble.set_aside.is_empty());
        if tx.store().task(task.key())?.stage() == task.stage() {
            tx.apply(task.key(), Transition::Propose(PullStep::Request))?;
        }
        Ok(())
    })
}

struct Proposer<'p> {
    project: &'p Project,
    lock: &'p QueueLock,
    terms: &'p Terms<'p>,
    say: Sink<'p>,
    trunk_result: TrunkResult,
    /// The tasks that fail, and that a red trunk keeps from being blamed.
    set_aside: Vec<SetAside>,
}

impl Proposer<'_> {
    fn turn_away(&self, task: &Task, transition: Transition) -> Result<()> {
        turning_away::turn_away(self.project, task, transition, self.say)
    }

    fn send_back(&self, task: &Task, reason: String) -> Result<()> {
        self.turn_away(task, Transition::FailToLand { fixer: &self.project.fixer(task).name, reason })
    }

    fn propose(&mut self, task: &Task) -> Result<()> {
        let Self { project, say, .. } = *self;

        if !task.is_finished()
            || self.terms.leaves_closed(task)
            || !turning_away::is_as_reviewed(project, self.terms.reviewed, task, say)?
        {
            return Ok(());
        }
        let branch = branch_name(task.key());
        let head = remote::fetch(project, Some(&branch))?;
        let publisher = Publisher { project, say };
        let Some(target) = publisher.target(task, &branch, head.as_ref())? else { return Ok(()) };

        let trunk = project.trunk()?;
        let bench = Bench::open(project, self.lock, &trunk.commit, say)?;
        let now = project.store.task(task.key())?;
        if now.stage() != task.stage() {
            return Ok(());
        }
        let Some(task) = self.join(&bench, now, &branch, head.as_ref())? else { return Ok(()) };
        let Some(own) = &task.record().branch else { return Ok(()) };
        if !self.fits_trunk(&task, own, &trunk, target)? || !self.passes(&bench, &task, &own.tip, &trunk)? {
            return Ok(());
        }
        // Both the checks and the push may take long, and the operator may cancel or reopen it meanwhile.
        if head.as_ref() != Some(&own.tip) && turning_away::is_unchanged(project, &task)? {
            // The user's `pre-push` hook may look at the files.
            bench.reset(&own.tip)?;
            bench.repo.push(project.settings.land.remote(), &own.tip, &branch)?;
        }
        if !turning_away::is_unchanged(project, &task)? {
            say(&format!("{} has changed meanwhile, and is left out.", task.name()));
            return Ok(());
        }
        if target == Target::New {
            return publisher.open(&task, &own.tip, &branch, &trunk);
        }
        publisher.update(&task, &own.tip)?;
        if publisher.has_more_after_merge(&task)? { self.propose(&project.store.task(task.key())?) } else { Ok(()) }
    }

    /// The task with all that others have added to it. `None` if that has turned it away.
    fn join(&self, bench: &Bench, task: Task, branch: &str, head: Option<&CommitId>) -> Result<Option<Task>> {
        let project = self.project;
        task_branch::try_to_show_tip(project, task.key(), self.say);
        let joined = match task.tip() {
            Some(tip) if bench.repo.has_object(tip)? => {
                Joining { project, bench, task: &task, unwanted: self.terms.unwanted }.all(tip, branch, head)?
            }
            _ => Joined::Stopped("its commits are no longer in this repository".into()),
        };
        match joined {
            Joined::Tip(tip) if Some(&tip) == task.tip() => return Ok(Some(task)),
            Joined::Tip(tip) => {
                let _deciding = project.store.lock_finished_tasks()?;
                if turning_away::is_unchanged(project, &task)? {
                    let joined = transact::change(project, |tx| tx.apply(task.key(), Transition::Join(tip)))?;
                    task_branch::try_to_show_tip(project, task.key(), self.say);
                    return Ok(Some(joined));
                }
            }
            Joined::Conflict(reason, other) => {
                if let Some(other) = other {
                    task_branch::keep_synced(project, &other)?;
                    transact::change(project, |tx| tx.apply(task.key(), Transition::Sync(other)))?;
                }
                self.send_back(&task, reason)?;
            }
            Joined::Stopped(reason) => self.turn_away(&task, Transition::Stop(reason))?,
            Joined::Refused(reason) => self.turn_away(&task, Transition::Propose(PullStep::Refuse(reason)))?,
        }
        Ok(None)
    }

    /// Whether it changes the trunk without a conflict, and brings only its own commits. If not, it is dealt with here.
    fn fits_trunk(&self, task: &Task, own: &TaskBranch, trunk: &Trunk, target: Target) -> Result<bool> {
        let repo = self.project.repo();
        let merged = repo.merge_trees(&repo.continuing(&own.base, &trunk.commit)?, &own.tip)?;
        if let Some(paths) = merged.conflict() {
            self.send_back(task, format!("it conflicts with {trunk} in {paths}"))?;
            return Ok(false);
        }
        if target == Target::New && merged.tree == repo.commit(&trunk.commit)?.tree {
            self.land_unchanged(task, trunk)?;
            return Ok(false);
        }
        let Some(reason) = foreign_commits(self.project, task, self.terms.unwanted)? else { return Ok(true) };
        self.turn_away(task, Transition::Propose(PullStep::Refuse(reason)))?;
        Ok(false)
    }

    /// For a task that has nothing to add to the trunk. A pull request that was merged early then held all of it.
    fn land_unchanged(&self, task: &Task, trunk: &Trunk) -> Result<()> {
        let project = self.project;
        let _deciding = project.store.lock_finished_tasks()?;
        if !turning_away::is_unchanged(project, task)? || HandEdit::of(&project.repo(), task)? != HandEdit::None {
            return Ok(());
        }
        let mut task = task.clone();
        if let Some(merge) = task.partial_merge() {
            let whole = Standing::Merged(Merge { holds: Share::All, ..merge.clone() });
            task = standing::record(project, &task, PullStep::Stand(whole))?;
        }
        let presence = project.presence_of(&task)?;
        let commit = if let Presence::Squashed(commit) = &presence { Some(commit) } else { None };
        waiting::record_landing(project, &task, trunk, commit, self.say)
    }

    /// Runs every check on the task merged with the trunk. One that fails goes back, unless the trunk fails too.
    fn passes(&mut self, bench: &Bench, task: &Task, tip: &CommitId, trunk: &Trunk) -> Result<bool> {
        if task.record().landing.tested.as_ref() == Some(tip) {
            return Ok(true);
        }
        (self.say)(&format!("Testing {} on {trunk} ({}).", task.name(), trunk.commit.short()));
        let repo = &bench.repo;
        let candidate = if repo.is_ancestor(&trunk.commit, tip)? {
            tip.clone()
        } else {
            let subject = byline::merge_subject(task.name().as_str(), Some(&trunk.name));
            repo.commit_tree(
                &repo.merge_trees(&trunk.commit, tip)?.tree,
                &[trunk.commit.clone(), tip.clone()],
                &subject,
            )?
        };
        let Some(failure) = bench.test(&candidate, slice::from_ref(task.key()))? else {
            standing::record(self.project, task, PullStep::Pass(tip.clone()))?;
            return Ok(true);
        };
        if !self.trunk_result.is_known_for(trunk) {
            self.trunk_result = TrunkResult::find(bench, trunk, task, self.say)?;
            self.set_aside.clear();
        }
        match self.trunk_result.blame(&failure) {
            Some(reason) => self.send_back(task, reason)?,
            None => self.set_aside.push(SetAside { tip: tip.clone(), candidate: None }),
        }
        Ok(false)
    }
}
