//! Moving waiting cards on: starting those whose wait is over, and sending a parent on once its subtasks are in.

use super::{delegation, post, subtasks, transact};
use crate::error::{Error, Result, tolerate};
use crate::format::payload;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, OPERATOR, RoleName};
use crate::model::message::{Handoff, Message, MessageKind, Origin, Sender, Terms};
use crate::model::plan::Dispatch;
use crate::model::settings::Before;
use crate::model::task::Task;
use crate::model::transition::{PlanStep, Transition};
use crate::store::disk::Store;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::text;
use crate::views::plan::{self, Wait};
use crate::views::project::Project;

/// Merges the subtasks that are finished, and moves each card that waits for nothing more. Returns a line for each
/// thing that it did. A card that cannot be moved stays, and stops no other.
pub(crate) fn advance(project: &Project, merging: subtasks::OnFault) -> Result<Vec<String>> {
    let store = &project.store;
    let waiting = || {
        let board = store.board()?;
        let tasks = board
            .rows()
            .iter()
            .filter(|row| store.is_waiting(row))
            .map(|row| store.task_of(row))
            .collect::<Result<Vec<_>>>()?;
        Ok::<_, Error>((board, tasks))
    };
    let (board, tasks) = waiting()?;
    let mut report = subtasks::merge_finished(project, &board, &tasks, merging)?;
    let (board, tasks) = if report.is_empty() { (board, tasks) } else { waiting()? };
    for (task, wait) in tasks.iter().zip(plan::waits(project, &board, &tasks)?) {
        if wait != Some(Wait::Nothing) {
            continue;
        }
        let moved = match &task.ties().split {
            Some(dispatch) => resume(project, task, dispatch),
            None => start(project, task),
        };
        if tolerate(moved, "move a waiting card on") == Some(true) {
            report.push(format!("started {}", task.name()));
        }
    }
    Ok(report)
}

/// Sends a parent on. Returns false if it has changed since it was read.
fn resume(project: &Project, task: &Task, dispatch: &Dispatch) -> Result<bool> {
    let role = &project.chain().of(task).after_subtasks(dispatch).name;
    let subtasks = project.store.subtasks(task)?;
    let commits = to_merge(project, dispatch.commit.iter().chain(subtasks.iter().filter_map(Task::finished_commit)))?;
    transact::change(project, |tx| {
        if tx.store().task(task.key())? != *task || !tx.store().outstanding_subtasks(task)?.is_empty() {
            return Ok(false);
        }
        tx.apply(task.key(), Transition::Plan(PlanStep::Start { to: role, home: task.ties().home.clone() }))?;
        tx.log(Event::new(EventKind::Started, role).tasks([task.key()]).detail("its subtasks are in"));
        let commit = post_all_but_last(tx, std::slice::from_ref(role), &commits)?;
        tx.post(Destination::Outbox, post::restart(tx, Origin::Subtasks, role, task.key(), commit)?)?;
        Ok(true)
    })
}

/// Starts a waiting card, whatever it comes after. Returns false if it has changed since it was read, or is a subtask
/// whose parent has not been handed on.
pub(crate) fn start(project: &Project, task: &Task) -> Result<bool> {
    let dispatch_of = |store: &Store| match task.parent() {
        Some(parent) => store.record_of(parent).map(|record| record.ties.split.filter(|_| !record.ties.is_parked)),
        None => Ok(Some(Dispatch::start(&project.chain().of(task).first().name))),
    };
    let Some(dispatch) = dispatch_of(&project.store)? else { return Ok(false) };
    let after = project.store.tasks(&task.ties().after)?;
    let commits = to_merge(project, dispatch.commit.iter().chain(after.iter().filter_map(Task::finished_commit)))?;
    let has_started = transact::change(project, |tx| {
        if tx.store().task(task.key())? != *task || dispatch_of(tx.store())?.as_ref() != Some(&dispatch) {
            return Ok(false);
        }
        send_out(project, tx, task, &dispatch, &commits).map(|()| true)
    })?;
    if has_started && dispatch.from.is_none() && !project.team.has_task_branches() {
        tolerate(
            give_text(project, task, &project.chain().of(task).first().name),
            "write a task's text into its first role's worktree",
        );
    }
    Ok(has_started)
}

/// The copy that the first role commits. It is a step of its own, since a sandbox may hide that worktree.
fn give_text(project: &Project, task: &Task, role: &RoleName) -> Result<()> {
    let worktree = &project.worker(role.as_str())?.workspace.path;
    transact::change(project, |tx| {
        let is_split = tx.store().task(task.key())?.is_waiting();
        if let Some(text) = tx.store().stored_task_text(task.name())?
            && !is_split
        {
            tx.write_task_text(task.name(), &text, worktree)?;
        }
        Ok(())
    })
}

/// With role branches: those of the commits that a task builds on which no other of them holds. A task with a branch of
/// its own finds them on the trunk, or at its parent's tip.
fn to_merge<'c>(project: &Project, commits: impl Iterator<Item = &'c CommitId>) -> Result<Vec<CommitId>> {
    let mut heads: Vec<CommitId> = Vec::new();
    if project.team.has_task_branches() {
        return Ok(heads);
    }
    let repo = project.repo();
    for commit in commits {
        let mut is_held = !repo.has_object(commit)?;
        let mut others = Vec::new();
        for head in heads {
            is_held = is_held || repo.is_ancestor(commit, &head)?;
            if is_held || !repo.is_ancestor(&head, commit)? {
                others.push(head);
            }
        }
        heads = others;
        if !is_held {
            heads.push(commit.clone());
        }
    }
    Ok(heads)
}

/// A message carries one commit, which this returns. The others go ahead of it, only to be merged.
fn post_all_but_last<'c>(tx: &mut Tx, to: &[RoleName], commits: &'c [CommitId]) -> Result<Option<&'c CommitId>> {
    let Some((last, others)) = commits.split_last() else { return Ok(None) };
    for commit in others {
        for role in to {
            tx.post(Destination::Outbox, post::merge_only(Sender::Operator(Origin::Sync), role, commit))?;
        }
    }
    Ok(Some(last))
}

fn send_out(project: &Project, tx: &mut Tx, task: &Task, dispatch: &Dispatch, commits: &[CommitId]) -> Result<()> {
    let key = task.key();
    let first =
        dispatch.to.first().ok_or_else(|| Error::failed(format!("no role is on record to take {}", key.name)))?;
    let parent = task.parent().map(|parent| tx.store().task(parent)).transpose()?;
    let brief = parent.as_ref().and_then(|parent| parent.record().briefs.get(first)).map(String::as_str);
    tx.apply(key, Transition::Brief { to: &dispatch.to, text: brief })?;
    let mut dispatch = dispatch.clone();
    match &parent {
        Some(parent) if task.record().scope.is_empty() => {
            tx.apply(key, Transition::Plan(PlanStep::Inherit(parent.record().scope.clone())))?;
        }
        // A scope that the subtask was given itself wins over that of its parent's handoff.
        Some(_) => dispatch.scope.clone_from(&task.record().scope),
        None => {}
    }
    let task = tx.apply(key, Transition::Plan(PlanStep::Start { to: first, home: tx.chain.home_after(&dispatch) }))?;
    let by = dispatch.from.as_ref().map_or(OPERATOR, RoleName::as_str);
    tx.log(Event::new(EventKind::Started, by).tasks([key]).detail(format!("for {}", text::join(&dispatch.to, ", "))));
    dispatch.commit = post_all_but_last(tx, &dispatch.to, commits)?.cloned().or(dispatch.commit);
    if !tx.store().outstanding_subtasks(&task)?.is_empty() && !has_a_gate_to_pass(project, &task, first, dispatch.depth)
    {
        return tx.apply(key, Transition::Plan(PlanStep::Split(dispatch))).map(drop);
    }
    let message = match &dispatch.from {
        Some(from) => handoff(project, tx, &task, from, &dispatch)?,
        None => post::restart(tx, Origin::NewTask, first, key, dispatch.commit.as_ref())?,
    };
    let mail = tx.post(Destination::Outbox, message)?;
    post::release(tx, &mail.message, &[]).map(drop)
}

/// Whether a task must reach this role itself, though its subtasks are made, since it needs something before it is
/// delegated. They then go out when the role hands it on.
fn has_a_gate_to_pass(project: &Project, task: &Task, role: &RoleName, depth: Option<usize>) -> bool {
    let chain = project.chain().of(task);
    let level = project.settings.level_of(&task.record().lineage);
    let needs = project.settings.requirements(role, Before::Delegate);
    needs.iter().any(|require| require.is_per_task() && require.binds_level(level))
        && project.team.role(role).is_some_and(|role| chain.delegates_downward(role))
        && chain.taker_of_subtasks(role, None).is_some()
        && depth.is_none_or(|depth| depth < project.team.max_depth)
}

/// What a subtask gets in place of its parent's handoff.
fn handoff(project: &Project, tx: &Tx, task: &Task, from: &RoleName, dispatch: &Dispatch) -> Result<Message> {
    let sender = Sender::Role(from.clone());
    let mut body = String::new();
    if let (Some(commit), false) = (&dispatch.commit, project.team.has_task_branches()) {
        let text = tx.store().task_text(task.name())?.unwrap_or_else(|| task.name().to_string());
        body = format!("{}\n{}\n", payload::handoff(&sender, commit, payload::OWN_STRUCTURE), text.trim_end());
    }
    body.extend(dispatch.to.first().and_then(|to| task.record().briefs.get(to)).map(|brief| payload::brief(brief)));
    let terms = dispatch.depth.map(|depth| Terms::new(task.key().id.as_str(), tx.now, depth, dispatch.scope.clone()));
    body.extend(terms.as_ref().map(|terms| delegation::describe(project, &tx.state, task, terms, from, &dispatch.to)));
    let commit = dispatch.commit.as_ref().map(CommitRef::full);
    let handoff = Handoff { commit, purpose: tx.chain.downward(), terms, ..Handoff::default() };
    let message = Message::new(sender, dispatch.to.clone(), task.priority(), MessageKind::Handoff(Box::new(handoff)));
    Ok(Message { tasks: vec![task.key().clone()], route: tx.chain.of(task).route_name(), body, ..message })
}
