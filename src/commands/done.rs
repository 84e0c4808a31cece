//! `done_with_current`: finish a claim without handing anything on.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::model::claim::{Claim, Misfit};
use crate::model::flow::ClaimedTask;
use crate::model::ids::{CommitId, RoleName, TaskRef};
use crate::model::letter::{Deed, Receipt};
use crate::model::message::{Handoff, Message, Purpose, Status};
use crate::model::notice::AlertKind;
use crate::model::settings::Before;
use crate::model::team::{Actor, Role, Worker};
use crate::model::transition::Transition;
use crate::ops::claims::{self, Closed, ClosedBy};
use crate::ops::delegation::Audits;
use crate::ops::deliver::{self, Courier};
use crate::ops::gate::Case;
use crate::ops::sink::Sink;
use crate::ops::subtasks;
use crate::ops::workspace::OpenWorkspace;
use crate::ops::{ending, programs, task_branch, transact};
use crate::rules::judge::{Finding, Gate};
use crate::store::tx::Tx;
use crate::text;
use crate::views::mailbox;
use crate::views::project::Project;

pub(crate) enum Completion {
    Closed(Closed),
    /// Something else closed the claim, which the text names.
    AlreadyCompleted(String),
    NothingCurrent,
    Misfit(Misfit, Vec<PathBuf>),
}

pub(crate) fn done(project: &Project, worker: &Worker, force: Option<&str>, sink: Sink) -> Result<Completion> {
    let workspace = OpenWorkspace::open(project, worker, sink)?;
    programs::mend_hooks(project, worker, sink);
    complete(project, worker, &workspace, force, None, sink)
}

/// At the hub: the same for a call that an agent has made on a host, where HEAD was this commit.
pub(crate) fn relayed(
    project: &Project,
    worker: &Worker,
    receipt: &Receipt,
    head: Option<&CommitId>,
    force: Option<&str>,
    sink: Sink,
) -> Result<()> {
    let workspace = OpenWorkspace::of_remote(project, worker, head.cloned(), sink)?;
    match complete(project, worker, &workspace, force, Some(receipt), sink)? {
        Completion::Closed(_) => Ok(()),
        _ => Err(Error::refused("it has no claim to end")),
    }
}

fn complete(
    project: &Project,
    worker: &Worker,
    workspace: &OpenWorkspace,
    force: Option<&str>,
    receipt: Option<&Receipt>,
    sink: Sink,
) -> Result<Completion> {
    let (state, claim) = claims::current(project, worker)?;
    if let Some(misfit) = claim.misfit(worker.role.receive) {
        return Ok(Completion::Misfit(misfit, claim.paths()));
    }
    if claim.is_empty() {
        return Ok(state.of(worker).closed.clone().map_or(Completion::NothingCurrent, Completion::AlreadyCompleted));
    }

    let head = workspace.head()?;
    claims::refuse_unread_words(&state, worker, &claim)?;
    if let Some(head) = &head {
        workspace.refuse_unfinished(&claim)?;
        workspace.refuse_other_tasks(&claim, head)?;
        workspace.refuse_outside_objects(&claim, head)?;
    }
    let mut case = Case::open(project, &workspace.repo, Actor::Worker(worker), &state, &claim, Gate::Done)?;
    case.judge.force = force;
    let claimed_tasks = claimed_tasks(&case, &worker.role)?;
    let ends = |claimed: &&ClaimedTask| project.chain().of(&claimed.task).finishes_by_done(&worker.role.name);
    let ending: Vec<_> = claimed_tasks.iter().filter(ends).map(|claimed| claimed.task.key().clone()).collect();
    let events =
        case.enforce(&case.judge.decide(findings(&case, &worker.role, &claimed_tasks, head.as_ref())?), sink)?;
    if project.is_host() {
        return tell_hub(project, worker, workspace, &claim, force).map(Completion::Closed);
    }
    let audits = Audits::take(project, &state, |open| ending.contains(&open.task) && open.from != worker.role.name);
    let tasks = claim.tasks();
    let mut progress = Vec::new();
    if let Some(head) = &head
        && !tasks.is_empty()
    {
        // No mail carries this commit, so nothing else would keep it.
        for task in if claim.start().is_some() { &tasks } else { &ending } {
            ending::keep_commit(project, task, head);
        }
        progress.push(Transition::Contribute(workspace.contributions()?));
        progress.extend(workspace.advance(&claim, head)?);
    }
    // With task branches, what is committed beside a mere note belongs to no task, and the next claim must save it.
    let accepted = if project.team.has_task_branches() && claim.start().is_none() { None } else { head.as_ref() };
    let closed = transact::change(project, |tx| {
        let claim = claims::unchanged(tx, worker, &claim)?;
        tx.log_all(events);
        receipt.map_or(Ok(()), |receipt| tx.take_letter(receipt))?;
        let closed = close(tx, worker, &claim)?;
        if let Some(head) = accepted {
            claims::accept(tx, worker, head, &BTreeSet::new());
        }
        for task in &tasks {
            for step in &progress {
                tx.apply(task, step.clone())?;
            }
        }
        for task in &ending {
            end_task(tx, &audits, &worker.role.name, &claim, task, head.as_ref())?;
        }
        Ok(closed)
    })?;
    if claim.start().is_some() {
        workspace.forget_unsent();
        task_branch::try_to_show_tip(project, &tasks[0], sink);
    }
    // A parent, or a task that comes after this one, may go on now.
    if !ending.is_empty() {
        deliver::move_waiting_cards(project, Courier::Helper(worker))?;
    }
    Ok(Completion::Closed(closed))
}

/// On a host: closes the claim here, and leaves the rest to the hub.
fn tell_hub(
    project: &Project,
    worker: &Worker,
    workspace: &OpenWorkspace,
    claim: &Claim,
    force: Option<&str>,
) -> Result<Closed> {
    let head = if claim.start().is_some() { workspace.head()? } else { None };
    let work = head.as_ref().map(|head| workspace.work_for_hub(claim, head)).transpose()?;
    transact::change(project, |tx| {
        let claim = claims::unchanged(tx, worker, claim)?;
        tx.write_letter(worker, Deed::Done { work, force: force.map(String::from) })?;
        if let Some(head) = &head {
            claims::accept(tx, worker, head, &BTreeSet::new());
        }
        close(tx, worker, &claim)
    })
}

fn close(tx: &mut Tx, worker: &Worker, claim: &Claim) -> Result<Closed> {
    let subjects = text::join(claim.messages().map(Message::subject), ", ");
    tx.state.of_mut(worker).act(tx.now, format!("finished with {subjects}"));
    claims::close(tx, worker, &claim.items, ClosedBy::Done)
}

fn claimed_tasks<'c>(case: &Case<'c>, role: &Role) -> Result<Vec<ClaimedTask<'c>>> {
    let mut claimed_tasks = Vec::new();
    for task in case.project.store.tasks(&case.claim.tasks())? {
        let is_delegated = !mailbox::open_below(&case.project.mailroom(), &role.name, task.key())?.is_empty();
        claimed_tasks.push(ClaimedTask { owed: case.state.owed(&role.name, task.key()), is_delegated, task });
    }
    Ok(claimed_tasks)
}

fn findings(case: &Case, role: &Role, claimed_tasks: &[ClaimedTask], head: Option<&CommitId>) -> Result<Vec<Finding>> {
    let Case { project, state, claim, .. } = case;
    let chain = claimed_tasks.first().map_or(project.chain(), |claimed| project.chain().of(&claimed.task));
    let awaited = chain.awaiting_handoff(role, claim, claimed_tasks);
    let mut findings = Vec::from_iter(awaited.map(|awaited| case.judge.forward_required(&awaited)));
    if !claim.messages().all(|message| message.is_merge_only) {
        findings.extend(case.requirements(Before::Done, state)?);
    }
    // A result that did not pass goes to the operator, and finishes nothing.
    let is_complete =
        claimed_tasks.iter().any(|claimed| !claimed.is_delegated) && !claim.messages().any(Message::returns_failure);
    if is_complete && chain.finishes_by_done(&role.name) {
        findings.extend(case.requirements(Before::Finish, state)?);
    }
    if let Some(head) = head {
        findings.extend(case.unmerged(head)?);
        findings.extend(case.audit(&case.authored(None)?)?);
    }
    Ok(findings)
}

/// Finishes a task with the commit that has just passed the gate, or puts it before the operator if it did not pass.
fn end_task(
    tx: &mut Tx,
    audits: &Audits,
    role: &RoleName,
    claim: &Claim,
    task: &TaskRef,
    head: Option<&CommitId>,
) -> Result<()> {
    for message in claim.messages().filter(|message| message.carries(task)) {
        if let Some(Handoff { purpose: Purpose::Return, status, reason, .. }) = message.handoff()
            && *status != Status::Pass
        {
            let reason = reason.as_deref().unwrap_or("no reason given");
            let summary = format!("{} came back from {} as {status}: {reason}", task.name, message.from);
            tx.alert(AlertKind::FailedTask, role, Some(task), summary);
        }
    }
    // The report may also be from an earlier return, by another delegate.
    if tx.state.reports_failure_of(task) {
        let fail = Transition::Fail { by: role, commit: head.cloned() };
        // While another delegate has the card, its return brings the task here once more.
        if tx.store().task(task)?.objection(&fail).is_none() {
            tx.apply(task, fail)?;
        }
    } else if mailbox::open_below(&tx.mailroom(), role, task)?.is_empty() {
        let way_on = "Send them out: swarm_handoff.sh --next".to_owned();
        subtasks::refuse_if_outstanding(tx.store(), &tx.store().task(task)?, Some(way_on))?;
        ending::finish(tx, audits, task, role, head)?;
    }
    Ok(())
}
