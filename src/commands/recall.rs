//! `swarmctl recall`: an orchestrator takes a delegated task back.

use crate::error::{Error, Result, tolerate};
use crate::model::delegation::Delegation;
use crate::model::event::{Event, EventKind};
use crate::model::ids::TaskRef;
use crate::model::mail::{Mail, MailState};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::ops::delegation::{self, Audits};
use crate::ops::deliver::{self, Courier};
use crate::ops::leftovers::prepare_reverts;
use crate::ops::sink::Sink;
use crate::ops::withdraw::{self, Withdrawal};
use crate::ops::{checkpoint, transact, workspace};
use crate::store::leftovers::Leftover;
use crate::text;
use crate::views::leftovers;
use crate::views::progress::{self, Holder};
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

/// Whether to take a task back from delegates who have begun on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfBegun {
    Refuse,
    Recall,
}

/// Returns what was done, a few lines each.
pub(crate) fn recall(
    project: &Project,
    actor: Actor,
    name: &str,
    if_begun: IfBegun,
    sink: Sink,
) -> Result<Vec<String>> {
    deliver::pass(project, Courier::Operator)?;
    let state = transact::look(project, |mailroom| mailroom.state().cloned())?;
    let (worker, open) = find(project, actor, &state, name)?;
    let task = &open.task;
    let role = &worker.role.name;
    refuse_if_split(project, task)?;
    let roles = project.chain().role_and_delegates(role, task, &state.delegations);
    let mut holders = progress::holders(project, &state, open)?;
    holders.retain(|holder| roles.contains(&holder.worker.role.name));
    if if_begun == IfBegun::Refuse {
        refuse_if_begun(project, &state, open, &holders)?;
    }

    let mut saved = Vec::new();
    let mut commits = Vec::new();
    for Holder { worker, .. } in &holders {
        let name = checkpoint::create(project, Actor::Worker(worker), &format!("before recalling {}", task.name))?;
        saved.push(format!("The worktree of {} is saved as {name}", worker.name));
        commits.extend(workspace::contributions(project, worker)?);
    }
    // Once their mail is withdrawn, nothing else tells which commits were for this task.
    let recorded = transact::change(project, |tx| tx.apply(task, Transition::Contribute(commits)))?;
    let by_delegates = recorded.record().commits.iter().filter(|made| made.role != *role && roles.contains(&made.role));
    let mut left = Leftover::new(task, project.now());
    // With task branches, the delegates' next claims clear their worktrees, and what they have handed on is the task's.
    if !project.team.has_task_branches() {
        left.commits = by_delegates.cloned().collect();
    }
    prepare_reverts(project, &left.commits, sink)?;

    let closes = |open: &Delegation| open.task == *task && roles.contains(&open.from);
    let audits = Audits::take(project, &state, closes);
    let is_below = |mail: &Mail| {
        let holder = mail.holder_in(&project.team);
        let is_own_claim = mail.state == MailState::Claimed && holder == Some(worker);
        let mut parties = mail.message.from.role().into_iter().chain(holder.map(|holder| &holder.role.name));
        parties.any(|party| roles.contains(party)) && !is_own_claim
    };
    let why = format!("{role} has recalled this task");
    Withdrawal { project, task, covers: &is_below, why: &why, sink }.carry_out(|tx| {
        delegation::close(tx, &audits, closes);
        tx.apply(task, Transition::Reopen(role))?;
        tx.state.forget_failure_of(task);
        withdraw::give_back(tx, worker, std::slice::from_ref(task), None)?;
        tx.log(Event::new(EventKind::Recalled, role).by(actor).tasks([task]).id(&open.id).detail(saved.join("; ")));
        tx.log(Event::new(EventKind::Retried, role).by(actor).tasks([task]));
        if actor == Actor::Operator {
            let said = format!("The operator recalled {} for you; it is yours again.\n{}", task.name, saved.join("\n"));
            if project.team.has_task_branches() {
                tx.apply(task, Transition::Review { commit: None, comment: Some(said) })?;
            } else {
                tx.tell(worker, Notice::new(NoticeKind::Feedback, said, tx.now).on(Some(task)));
            }
        }
        Ok(())
    })?;

    let mut lines = vec![format!("Recalled {}: it is with {role} again.", task.name)];
    // The task lives on, so this is advice and no Attention item. A sandbox may hide the worktrees that it is about.
    let remainders = Snapshot::take(project).and_then(|snapshot| leftovers::remainders(project, &snapshot, &left));
    lines.extend(leftovers::describe(&tolerate(remainders, "look for recalled commits").unwrap_or_default()));
    lines.extend(saved);
    if project.team.has_task_branches() && actor != Actor::Operator {
        lines.push("Run ready_for_next.sh to claim it.".to_owned());
    }
    Ok(lines)
}

/// The orchestrator that recalls, and its delegation of the task that has this name.
fn find<'p, 's>(
    project: &'p Project,
    actor: Actor<'p>,
    state: &'s State,
    name: &str,
) -> Result<(&'p Worker, &'s Delegation)> {
    let task =
        state.delegations.iter().find(|open| open.task.answers_to(name) || open.id == name).map(|open| &open.task);
    if let Some(worker) = delegation::orchestrator(project, actor, state, task)
        && let Some(open) =
            state.delegations.iter().find(|open| open.from == worker.role.name && Some(&open.task) == task)
    {
        return Ok((worker, open));
    }
    let whose = if actor == Actor::Operator { String::new() } else { format!(" by {actor}") };
    let delegated = state.delegations.iter().map(|open| open.task.name.as_str());
    let nearest = if task.is_none() { text::suggest(name, delegated) } else { String::new() };
    Err(Error::refused(format!("'{}' has no open delegation{whose}{nearest}", text::excerpt(name, 90)))
        .hint("`swarmctl status` lists the open ones."))
}

/// Such a task has no mail to take back. Its subtasks have delegations of their own.
fn refuse_if_split(project: &Project, key: &TaskRef) -> Result<()> {
    let task = project.store.task(key)?;
    if task.ties().split.is_none() {
        return Ok(());
    }
    let outstanding = text::join(project.store.outstanding_subtasks(&task)?.iter().map(Task::name), ", ");
    Err(Error::refused(format!("{} waits for its subtasks: {outstanding}", key.name)).hint(
        "Wait for those. The operator can drop each with `swarmctl task cancel NAME`, and the task can then be recalled.",
    ))
}

fn refuse_if_begun(project: &Project, state: &State, open: &Delegation, holders: &[Holder]) -> Result<()> {
    let repo = project.repo();
    let has_been_handed_on = match (project.store.task(&open.task)?.record().work.last(), &open.commit) {
        (Some(last), Some(delegated)) => {
            repo.resolve(last.as_str())?.is_none() || !repo.is_ancestor(last, delegated)?
        }
        _ => false,
    };
    if !has_been_handed_on && holders.iter().all(|holder| holder.progress.is_empty()) {
        return Ok(());
    }
    let name = &open.task.name;
    let evidence = text::hang(&progress::evidence(project, state, open, holders)?);
    Err(Error::refused(format!("work on {name} has begun.\n  {evidence}")).hint(format!(
        "Wait for the result, or run `swarmctl recall {} --force`, which saves that work under a ref.",
        text::quote(name.as_str())
    )))
}
