//! Making the messages that no agent drafts, and letting a handoff go.

use crate::error::Result;
use crate::format::payload;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, Priority, RoleName, TaskRef};
use crate::model::mail::Mail;
use crate::model::message::{Handoff, Message, MessageKind, Origin, Purpose, Sender};
use crate::model::task::Task;
use crate::model::transition::Transition;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::text;

/// A task's text, as the operator hands it to a role.
pub(crate) fn assignment(from: Origin, to: &RoleName, task: &Task, text: &str) -> Message {
    let priority = task.priority();
    let note = Message::new(Sender::Operator(from), vec![to.clone()], priority, MessageKind::Note { line: None });
    Message { tasks: vec![task.key().clone()], body: text.to_owned(), ..note }
}

/// A task anew, for a role that has no mail of it. The role goes on from its tip if it has a branch of its own, and
/// otherwise from `commit`.
pub(crate) fn restart(
    tx: &Tx,
    from: Origin,
    to: &RoleName,
    key: &TaskRef,
    commit: Option<&CommitId>,
) -> Result<Message> {
    let text = tx.store().task_text(&key.name)?.unwrap_or_else(|| key.name.to_string());
    let task = tx.store().task(key)?;
    let mut message = assignment(from, to, &task, &text);
    let own_tip = task.record().branch.as_ref().map(|branch| &branch.tip);
    if let Some(commit) = own_tip.or(commit) {
        let handoff = Handoff { commit: Some(CommitRef::full(commit)), ..Handoff::default() };
        message.kind = MessageKind::Handoff(Box::new(handoff));
        message.route = tx.chain.of(&task).route_name();
        if own_tip.is_none() {
            message.body = format!("{}\n{text}", payload::handoff(&message.from, commit, payload::INBOUND_STRUCTURE));
        }
    }
    Ok(message)
}

/// Records why a finished task does not land, and queues it for the role that it then has, if it has one. Returns a
/// sentence on that.
pub(crate) fn turn_away(tx: &mut Tx, key: &TaskRef, transition: Transition) -> Result<Option<String>> {
    let after = tx.apply(key, transition)?;
    let name = after.name();
    if let Some(fixer) = after.lane() {
        tx.post(Destination::Outbox, restart(tx, Origin::Landing, fixer, key, None)?)?;
        return Ok(after
            .record()
            .comeback
            .failure
            .as_ref()
            .map(|reason| format!("{name} goes back to {fixer}: {}", text::hang(reason))));
    }
    Ok(after.record().landing.stopped.as_ref().map(|reason| format!("{name} waits for you: {}", text::hang(reason))))
}

/// A commit for a role to merge and do nothing with.
pub(crate) fn merge_only(from: Sender, to: &RoleName, commit: &CommitId) -> Message {
    let handoff = Handoff { commit: Some(CommitRef::full(commit)), purpose: Purpose::Copy, ..Handoff::default() };
    let body = payload::handoff(&from, commit, payload::INBOUND_STRUCTURE);
    let item = Message::new(from, vec![to.clone()], Priority::FIRST, MessageKind::Handoff(Box::new(handoff)));
    Message { is_merge_only: true, body, ..item }
}

/// Posts a merge-only copy of a handoff's commit for each of these roles that is in the roster.
pub(crate) fn copies(tx: &mut Tx, original: &Message, commit: &CommitId, roles: &[RoleName]) -> Result<Vec<Mail>> {
    let mut posted = Vec::new();
    for role in roles.iter().filter_map(|name| tx.chain.team.role(name)).collect::<Vec<_>>() {
        let mut copy = merge_only(original.from.clone(), &role.name, commit);
        copy.tasks.clone_from(&original.tasks);
        copy.base.clone_from(&original.base);
        copy.route.clone_from(&original.route);
        if let (Some(copy), Some(original)) = (copy.handoff_mut(), original.handoff()) {
            copy.artifacts.clone_from(&original.artifacts);
        }
        let copy = tx.post(Destination::Outbox, copy)?;
        tx.log(Event::step(EventKind::Sent, &original.from, &copy.message).detail(format!("to {}", role.name)));
        posted.push(copy);
    }
    Ok(posted)
}

/// Lets a handoff go: counts it against its tasks, and posts its copies.
pub(crate) fn release(tx: &mut Tx, handoff: &Message, copies_to: &[RoleName]) -> Result<Vec<Mail>> {
    let team = tx.chain.team;
    let spelled = |name: &RoleName| team.role(name).map(|role| role.name.clone());
    if let (Some(from), Some(purpose)) = (handoff.from.role().and_then(spelled), handoff.purpose()) {
        let to: Vec<_> = handoff.to.iter().filter_map(spelled).collect();
        for task in &handoff.tasks {
            tx.apply(task, Transition::Depart { from: &from, to: &to, purpose })?;
        }
    }
    match handoff.commit().and_then(CommitRef::id) {
        Some(commit) => copies(tx, handoff, &commit, copies_to),
        None => Ok(Vec::new()),
    }
}
