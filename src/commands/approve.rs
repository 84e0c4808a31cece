//! `swarmctl approve`: release a held handoff, grant more tokens, or accept what an Attention item reports.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{RoleName, TaskRef};
use crate::model::mail::{Mail, MailState};
use crate::model::message::{Hold, Purpose};
use crate::model::remedy::Remedy;
use crate::model::team::Actor;
use crate::model::transition::{IllegalStep, Transition};
use crate::ops::decision::{self, Decision, Target};
use crate::ops::delegation::Audits;
use crate::ops::deliver::Courier;
use crate::ops::subtasks;
use crate::ops::{deliver, ending, metering, post};
use crate::store::mailroom::moves::Destination;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::Tx;
use crate::text;
use crate::views::budget::{self, Budgets, Overrun};
use crate::views::project::Project;

/// Returns a sentence on what it did.
pub(crate) fn approve(project: &Project, id: &str) -> Result<String> {
    // A grant counts from what has been spent by now.
    metering::catch_up_for_budget(project, &|_| {});
    let decision = Decision { project, id, noun: "approval", states: &[MailState::Held] };
    let audits = match &decision.peek()? {
        Target::Alert(alert) if let Some(task) = alert.failed_task() => {
            Audits::of_task(project, &project.store.read_state()?, task)
        }
        _ => Audits::default(),
    };
    let said = decision.make(|tx, snapshot, target| match target {
        Target::Mail(mail) if mail.message.hold() == Some(Hold::Budget) => grant_and_release(tx, project, &mail),
        Target::Mail(mail) => Ok(release(tx, &mail)? + &decision::budget_remarks(snapshot, &mail)),
        Target::Overrun(overrun) => match overrun.task.as_ref().and_then(|task| snapshot.held_for_budget(task)) {
            Some(held) => grant_and_release(tx, project, held),
            None => grant(tx, project, &overrun),
        },
        Target::Alert(alert) => match alert.failed_task() {
            Some(task) => accept(tx, &audits, &alert.role, task),
            None => decision::dismiss(tx, &alert),
        },
        Target::Leftover(task) => Ok(decision::dismiss_leftover(tx, &task)),
        Target::Stranded(_) | Target::Orphan(_) => {
            Err(Error::failed("that has nothing to approve").hint("Use `swarmctl retry`."))
        }
    })?;
    // Nobody asks for the last role's handoff, so with no daemon it would wait for the next claim.
    if project.team.has_task_branches() {
        deliver::follow_up(project, Courier::Operator);
    }
    Ok(said)
}

/// Lets a budget count anew from what has been spent.
fn grant(tx: &mut Tx, project: &Project, overrun: &Overrun) -> Result<String> {
    tx.require_format(SECOND_FORMAT)?;
    let spent = overrun.balance.spent;
    let budget = project.settings.budget;
    let (whom, amount) = if let Some(task) = &overrun.task {
        let board = tx.store().board()?;
        tx.state.grants.tasks.retain(|id, _| board.with_id(id).is_some());
        tx.state.grants.tasks.insert(task.id.clone(), spent);
        (task.name.as_str(), budget.task_tokens)
    } else {
        tx.state.grants.day = Some((budget::midnight(project, tx.now), spent));
        ("today", budget.day_tokens)
    };
    let amount = format!("{} more tokens", text::grouped(amount.map_or(0, u64::from)));
    tx.log(Event::new(EventKind::BudgetGranted, Actor::Operator).tasks(&overrun.task).detail(&amount));
    Ok(format!("Granted {amount} for {whom}."))
}

/// For a handoff that is held for its budget.
fn grant_and_release(tx: &mut Tx, project: &Project, mail: &Mail) -> Result<String> {
    let mut said = vec![release(tx, mail)?];
    let budgets = Budgets::read(project, &tx.state)?;
    let overruns: Vec<_> = mail.message.tasks.iter().filter_map(|task| budgets.overrun_of(task)).collect();
    for overrun in &overruns {
        said.push(grant(tx, project, overrun)?);
    }
    Ok(said.join(" "))
}

fn release(tx: &mut Tx, mail: &Mail) -> Result<String> {
    if let Some(why) = mail.defect() {
        deliver::fail(tx, mail, why)?;
        return Ok(format!("{} cannot be read ({why}), so it is moved to failed/.", mail.stem()));
    }
    let mut message = mail.message.clone();
    let mut copies_to = Vec::new();
    if let Some(handoff) = message.handoff_mut() {
        copies_to = std::mem::take(&mut handoff.copies_to);
        handoff.hold = None;
        handoff.is_approved = true;
    }
    tx.move_changed(mail, Destination::Outbox, &message)?;
    tx.log(
        Event::new(EventKind::Approved, &message.from).by(Actor::Operator).message(&message).detail("by the operator"),
    );
    post::release(tx, &message, &copies_to)?;
    if mail.message.hold() == Some(Hold::Loop) {
        for task in &message.tasks {
            tx.apply(task, Transition::LeaveLoop)?;
        }
    }
    if tx.chain.team.has_task_branches() && message.purpose() == Some(Purpose::Terminal) {
        return Ok(format!("Approved: {} is finished.", decision::subject(&message.tasks)));
    }
    Ok(format!(
        "Approved: {} goes from {} to {}.",
        decision::subject(&message.tasks),
        message.from,
        text::join(&message.to, ", ")
    ))
}

/// Finishes a failed task with the commit that passed its top role's gate, wherever that role's branch has gone since.
fn accept(tx: &mut Tx, audits: &Audits, role: &RoleName, key: &TaskRef) -> Result<String> {
    let task = tx.store().task(key)?;
    subtasks::refuse_if_outstanding(
        tx.store(),
        &task,
        Some(format!("Have them sent out: {}", Remedy::Retry(key.name.to_string()))),
    )?;
    if task.objection(&Transition::Accept) == Some(IllegalStep::NotFailed) {
        // No such commit is on record, so the last one that was handed on stands in. It has passed a gate too.
        let by = task.lane().unwrap_or(role);
        tx.apply(key, Transition::Fail { by, commit: task.record().work.last().cloned() })?;
    }
    ending::release_holds(tx, audits, key);
    tx.apply(key, Transition::Accept)?;
    Ok(format!("Accepted {} as it is: its card is done.", key.name))
}
