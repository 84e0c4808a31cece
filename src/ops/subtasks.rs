//! What ties subtasks to their parent: taking its handoff's place, and being merged into it.

use super::task_branch::{self, Additions};
use super::{post, transact};
use crate::error::{Cause, Error, Result, tolerate};
use crate::format::board::Board;
use crate::format::byline;
use crate::model::branches::TaskBranch;
use crate::model::ids::{self, CommitId};
use crate::model::mail::Mail;
use crate::model::plan::Dispatch;
use crate::model::task::Task;
use crate::model::team::Worker;
use crate::model::transition::{PlanStep, Transition};
use crate::store::disk::Store;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// Takes each task that has subtasks to send out of a handoff that is about to be delivered, and has it wait for them.
/// Returns the mail as it then is, or `None` if nothing is left of it.
pub(crate) fn take_over(tx: &mut Tx, mail: &Mail, to: &[&Worker], commit: Option<&CommitId>) -> Result<Option<Mail>> {
    let message = &mail.message;
    let (Some(handoff), Some(from)) = (message.handoff(), message.from.role()) else { return Ok(Some(mail.clone())) };
    let to: Vec<_> = to.iter().map(|worker| worker.role.name.clone()).collect();
    let mut rest = message.clone();
    for task in tx.store().tasks(&message.tasks)? {
        // Otherwise this is a follow-up, and its recipient has the task already.
        let is_senders = task.lane() == Some(from);
        if is_senders && tx.store().has_subtasks_for(&task, &to)? {
            let dispatch = Dispatch {
                from: Some(from.clone()),
                to: to.clone(),
                commit: commit.cloned(),
                depth: handoff.terms.as_ref().map(|terms| terms.depth),
                scope: handoff.terms.as_ref().map(|terms| terms.scope.clone()).unwrap_or_default(),
            };
            tx.apply(task.key(), Transition::Plan(PlanStep::Split(dispatch)))?;
            rest.tasks.retain(|other| other != task.key());
        }
    }
    if rest.tasks.is_empty() {
        let root = tx.store().root().to_owned();
        return tx.move_mail(mail, Destination::Sent(&root)).map(|_| None);
    }
    if rest != *message {
        tx.rewrite(mail, &rest)?;
    }
    Ok(Some(Mail { message: rest, ..mail.clone() }))
}

/// Refuses to let a task finish or go back up before its subtasks are in. `way_on` says how to send those out.
pub(crate) fn refuse_if_outstanding(store: &Store, task: &Task, way_on: Option<String>) -> Result<()> {
    let outstanding: Vec<_> = store.outstanding_subtasks(task)?.iter().map(|subtask| subtask.key().clone()).collect();
    let Some(first) = outstanding.first() else { return Ok(()) };
    let report = format!(
        "BLOCKED chain: {} cannot end before its subtasks are in: {}.",
        task.name(),
        ids::task_names(&outstanding)
    );
    let cancel = format!(
        "One that is not wanted is the operator's to drop: swarmctl task cancel {}",
        text::quote(first.name.as_str())
    );
    Err(way_on.into_iter().chain([cancel]).fold(Error::new(Cause::Blocked { reports: vec![report] }), Error::hint))
}

/// What becomes of a subtask that git fails to merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFault {
    /// It is left to a pass with more rights, since a sandbox may be the cause.
    Leave,
    /// It waits in Attention.
    Report,
}

/// Merges the finished subtasks of these parents. Returns a sentence on each.
pub(crate) fn merge_finished(
    project: &Project,
    board: &Board,
    parents: &[Task],
    on_fault: OnFault,
) -> Result<Vec<String>> {
    let mut report = Vec::new();
    let keys = parents.iter().filter(|parent| parent.ties().split.is_some()).flat_map(|parent| &parent.ties().subtasks);
    for row in keys.filter_map(|key| board.with_id(&key.id)).filter(|row| row.lane.is_none()) {
        let subtask = project.store.task_of(row)?;
        if subtask.is_in() || subtask.record().landing.stopped.is_some() {
            continue;
        }
        match merge(project, &subtask) {
            Ok(said) => report.extend(said),
            Err(error) if on_fault == OnFault::Leave => drop(tolerate::<(), _>(Err(error), "merge a subtask")),
            Err(error) => report.extend(turn_away(project, &subtask, Transition::Stop(error.message()))?),
        }
    }
    Ok(report)
}

/// Merges one finished subtask into its parent's tip, with no checks, or sends it back. Returns a sentence on that,
/// unless somebody else has dealt with it.
pub(crate) fn merge(project: &Project, subtask: &Task) -> Result<Option<String>> {
    let _alone = project.store.lock_subtasks()?;
    let subtask = project.store.task(subtask.key())?;
    let Some(parent) = subtask.parent().map(|parent| project.store.task(parent)).transpose()? else { return Ok(None) };
    if !subtask.is_finished() || subtask.is_in() || parent.ties().split.is_none() || parent.is_parked() {
        return Ok(None);
    }
    let fixer = &project.fixer(&subtask).name;
    let subtask = match task_branch::join_additions(project, &subtask)? {
        Additions::Joined(joined) => *joined,
        Additions::Conflict(reason) => return turn_away(project, &subtask, Transition::FailToLand { fixer, reason }),
        Additions::Rewritten(reason) => return turn_away(project, &subtask, Transition::Stop(reason)),
    };
    let (Some(own), Some(parents)) = (&subtask.record().branch, &parent.record().branch) else { return Ok(None) };
    let merged = match merged_branch(project, parents.clone(), &subtask, own)? {
        Merge::Clean(branch) => branch,
        Merge::Conflict(paths) => {
            let reason = format!("it conflicts with the other parts of {} in {paths}", parent.name());
            return turn_away(project, &subtask, Transition::FailToLand { fixer, reason });
        }
    };
    task_branch::retire(project, subtask.key(), &|_| {})?;
    let is_merged = transact::change(project, |tx| {
        let now = tx.store().task(parent.key())?;
        if tx.store().task(subtask.key())?.stage() != subtask.stage() || !now.is_waiting() || now.tip() != parent.tip()
        {
            return Ok(false);
        }
        let mut merged = merged.clone();
        merged.wants_trunk = now.record().branch.as_ref().and_then(|branch| branch.wants_trunk.clone());
        tx.apply(parent.key(), Transition::Plan(PlanStep::TakeIn(merged)))?;
        tx.apply(parent.key(), Transition::Contribute(subtask.record().commits.clone()))?;
        tx.apply(
            subtask.key(),
            Transition::LandOnTrunk { commit: Some(own.tip.clone()), trunk: parent.name().as_str() },
        )?;
        Ok(true)
    })?;
    task_branch::try_to_show_tip(project, parent.key(), &|_| {});
    tolerate(task_branch::remove_if_shown_late(project, subtask.key()), "remove a merged subtask's branch");
    Ok(is_merged.then(|| format!("Landed {} ({}) in {}.", subtask.name(), own.tip.short(), parent.name())))
}

enum Merge {
    Clean(TaskBranch),
    /// With the place, in words.
    Conflict(String),
}

/// The parent's branch once it has the subtask.
fn merged_branch(project: &Project, mut branch: TaskBranch, subtask: &Task, own: &TaskBranch) -> Result<Merge> {
    let repo = project.repo();

    if repo.is_ancestor(&branch.tip, &own.tip)? {
        branch.tip = own.tip.clone();
    } else if !repo.is_ancestor(&own.tip, &branch.tip)? {
        let merged = repo.merge_trees(&branch.tip, &own.tip)?;
        if let Some(paths) = merged.conflict() {
            return Ok(Merge::Conflict(paths));
        }
        let subject = byline::merge_subject(subtask.name().as_str(), Some(&branch.name));
        branch.tip = repo.commit_tree(&merged.tree, &[branch.tip.clone(), own.tip.clone()], &subject)?;
    }
    if repo.is_ancestor(&branch.base, &own.base)? {
        branch.base = own.base.clone();
    }
    Ok(Merge::Clean(branch))
}

fn turn_away(project: &Project, subtask: &Task, transition: Transition) -> Result<Option<String>> {
    transact::change(project, |tx| {
        let now = tx.store().task(subtask.key())?;
        if now.stage() != subtask.stage() || now.is_in() {
            return Ok(None);
        }
        post::turn_away(tx, subtask.key(), transition)
    })
}
