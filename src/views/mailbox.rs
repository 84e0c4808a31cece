//! What a worker would claim next, and the commits behind what it has claimed.

use std::collections::BTreeSet;

use super::project::Project;
use super::session;
use super::{budget, fresh, pool};
use crate::error::Error;
use crate::error::Result;
use crate::git::Repo;
use crate::model::claim::Claim;
use crate::model::ids::RoleName;
use crate::model::ids::TaskRef;
use crate::model::ids::{CommitId, CommitRef};
use crate::model::mail::Mail;
use crate::model::message::{Message, Purpose};
use crate::model::rule::Level;
use crate::model::settings::Session;
use crate::model::team::{Receive, Worker};
use crate::store::mailroom::read::Mailroom;

/// What `ready_for_next` finds for a worker with nothing in process.
pub(crate) enum Next {
    Nothing,
    /// The role's own handoffs that wait for the operator.
    Held(Vec<Mail>),
    Claim(Vec<Mail>),
}

pub(crate) fn next(project: &Project, mailroom: &Mailroom, worker: &Worker, inbox: &[Mail]) -> Result<Next> {
    Ok(match next_in_line(project, mailroom, worker, inbox)? {
        Next::Claim(_) if budget::day_is_spent(project, mailroom.state()?)? => Next::Nothing,
        next => next,
    })
}

fn next_in_line(project: &Project, mailroom: &Mailroom, worker: &Worker, inbox: &[Mail]) -> Result<Next> {
    let state = mailroom.state()?;
    if state.of(worker).paused || worker.is_surplus || fresh::awaits_restart(project, state, worker) {
        return Ok(Next::Nothing);
    }
    let mut inbox: Vec<_> = inbox.iter().filter(|mail| mail.defect().is_none()).collect();
    if mailroom.team().has_task_branches() {
        inbox.retain(|mail| !pool::is_for_another(project, state, worker, mail));
        return most_urgent(mailroom, inbox);
    }
    let mut held = mailroom.held()?;
    held.retain(|mail| mail.message.is_from(&worker.role.name));
    if !held.is_empty() {
        return Ok(Next::Held(held));
    }

    // What is handed on together must be alike: a merge-only item is not forwarded, and rework has its own reason.
    let sort = |Mail { message, .. }: &Mail| {
        let is_rework = message.purpose() == Some(Purpose::Rework);
        Ok::<_, Error>((message.priority, message.is_merge_only, is_rework, mailroom.chain_of(message)?.route))
    };
    let Some(first) = inbox.first().copied().map(sort).transpose()? else { return Ok(Next::Nothing) };
    if worker.role.receive != Receive::Batch {
        inbox.truncate(1);
    }
    let mut alike = Vec::new();
    for mail in inbox {
        if sort(mail)? == first {
            alike.push(mail.clone());
        }
    }
    Ok(Next::Claim(alike))
}

/// Why an idle worker is given nothing, whatever waits, in words for its agent.
pub(crate) fn why_nothing_new(project: &Project, worker: &Worker) -> Result<Option<&'static str>> {
    let settings = &project.settings;
    if settings.role(&worker.role.name).session == Session::Keep && settings.budget.day_tokens.is_none() {
        return Ok(None);
    }
    let state = project.store.read_state()?;
    if fresh::awaits_restart(project, &state, worker) {
        return Ok(Some("your part is done, and a fresh agent takes the next task"));
    }
    Ok(budget::day_is_spent(project, &state)?
        .then_some("today's budget is spent, and you are woken when there is more"))
}

/// By the card's priority, and then the oldest task, so that work under way finishes before new work starts. A subtask
/// is as old as the task that it is a part of.
fn most_urgent(mailroom: &Mailroom, inbox: Vec<&Mail>) -> Result<Next> {
    let store = mailroom.store();
    let mut ranked = Vec::new();
    for mail in inbox {
        let task = mail.message.tasks.first();
        let record = task.map(|task| store.record_of(task)).transpose()?.unwrap_or_default();
        // An id starts with the time at which its task was made.
        let ids: Vec<_> = store.ancestors(&record)?.iter().rev().chain(task).map(|task| task.id.clone()).collect();
        ranked.push(((record.priority.unwrap_or(mail.message.priority), ids), mail));
    }
    let first = ranked.into_iter().min_by(|(a, _), (b, _)| a.cmp(b));
    Ok(first.map_or(Next::Nothing, |(_, mail)| Next::Claim(vec![mail.clone()])))
}

/// The one test behind `MAIL_WAITING`, wakes and client hooks: would `ready_for_next` claim something now?
pub(crate) fn mail_waits(project: &Project, mailroom: &Mailroom, worker: &Worker) -> Result<bool> {
    let is_stale = session::staleness(project, mailroom.state()?, project.now()).is_some();
    if (is_stale && project.settings.level != Level::Minimal)
        || worker.role.receive == Receive::Invalid
        || !mailroom.claim(worker)?.is_empty()
    {
        return Ok(false);
    }
    let state = mailroom.state()?;
    let waiting = mailroom.some_waiting(worker, 1, |mail| !pool::is_for_another(project, state, worker, mail))?;
    Ok(matches!(next(project, mailroom, worker, &waiting)?, Next::Claim(_)))
}

/// The commit that mail names, if it names one and the repository has it.
pub(crate) fn resolve(repo: &Repo, commit: Option<&CommitRef>) -> Result<Option<CommitId>> {
    commit.map_or(Ok(None), |commit| repo.resolve(commit.as_str()))
}

/// The claim's inbound commits that exist, each with its message.
pub(crate) fn inbound<'c>(repo: &Repo, claim: &'c Claim) -> Result<Vec<(&'c Message, CommitId)>> {
    let mut inbound = Vec::new();
    for message in claim.messages() {
        for name in message.inbound() {
            inbound.extend(repo.resolve(name.as_str())?.map(|commit| (message, commit)));
        }
    }
    Ok(inbound)
}

/// Those of them that `head` does not reach.
pub(crate) fn unmerged<'c>(repo: &Repo, claim: &'c Claim, head: &CommitId) -> Result<Vec<(&'c Message, CommitId)>> {
    let mut unmerged = Vec::new();
    for (message, commit) in inbound(repo, claim)? {
        if !repo.is_ancestor(&commit, head)? {
            unmerged.push((message, commit));
        }
    }
    Ok(unmerged)
}

/// The roles to which this one has delegated the task, counting a delegation that is still on its way.
pub(crate) fn open_below(mailroom: &Mailroom, role: &RoleName, task: &TaskRef) -> Result<BTreeSet<RoleName>> {
    let opened = mailroom.state()?.delegations_by(role).filter(|open| open.task == *task);
    let mut below: BTreeSet<_> = opened.map(|open| open.to.clone()).collect();
    for mail in [mailroom.outbox()?, mailroom.held()?].concat() {
        let message = &mail.message;
        if message.is_from(role) && message.purpose() == Some(Purpose::Delegation) && message.carries(task) {
            let delegates = message.to.iter().filter_map(|to| mailroom.team().role(to));
            below.extend(delegates.map(|to| to.name.clone()).filter(|to| !mailroom.was_delivered(to, &mail)));
        }
    }
    Ok(below)
}
