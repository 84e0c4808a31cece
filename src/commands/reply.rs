//! `pack_dashboard_request answer`: an agent replies to chat, or to its delegate's question.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::WorkerName;
use crate::model::letter::Deed;
use crate::model::request::Topic;
use crate::model::team::{Actor, Worker};
use crate::ops::questions;
use crate::ops::transact;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

pub(crate) fn reply(project: &Project, actor: Actor, id: &str, reply: &str) -> Result<()> {
    transact::change(project, |tx| match actor {
        Actor::Worker(worker) if project.is_host() => tell_hub(tx, worker, id, reply),
        _ => record(project, tx, actor, id, reply),
    })
}

/// A host has no chat of its own, so it is the hub that turns down an unknown id.
fn tell_hub(tx: &mut Tx, worker: &Worker, id: &str, reply: &str) -> Result<()> {
    tx.state.of_mut(worker).notices.retain(|notice| !notice.is_about(id));
    tx.write_letter(worker, Deed::Reply { id: id.to_owned(), text: reply.to_owned() }).map(drop)
}

pub(crate) fn record(project: &Project, tx: &mut Tx, actor: Actor, id: &str, reply: &str) -> Result<()> {
    if let Some(mut question) = tx.store().request(Topic::Question, id)?
        && let (Some(delegator), Actor::Worker(worker)) = (&question.to, actor)
        && project.team.workers_of(&worker.role.name).iter().any(|own| own.name == *delegator)
        && !question.done
    {
        return questions::answer(tx, actor, &mut question, reply);
    }
    let mut chat = match tx.store().request(Topic::Chat, id)? {
        Some(chat) if !chat.done => chat,
        // The command is repeated, or the agent acknowledges an answer that it has been given.
        Some(chat) if chat.response.as_deref() == Some(reply.trim()) => return Ok(()),
        _ if tx.store().request(Topic::Question, id)?.is_some_and(|question| question.done) => return Ok(()),
        _ => {
            return Err(Error::failed(format!("Unknown pending request '{}'", text::excerpt(id, 80))).hint(
                    "`pack_dashboard_request.sh list` shows the operator's messages. A question is answered by whom it was put to.",
                ));
        }
    };
    let addressee = chat.to.as_ref().and_then(|name| project.team.worker(name)).unwrap_or(project.team.master());
    tx.state.of_mut(addressee).notices.retain(|notice| !notice.is_about(id));
    // A worker in the main checkout cannot be told from the operator, who has no chat to reply to.
    let author = if actor == Actor::Operator { Actor::Worker(addressee) } else { actor };
    chat.answer(reply, tx.now);
    if author != Actor::Worker(addressee) {
        chat.replied_by = Some(WorkerName::as_written(author.name()));
    }
    tx.put_request(&chat);
    tx.log(Event::new(EventKind::Replied, author).id(id).detail(reply));
    Ok(())
}
