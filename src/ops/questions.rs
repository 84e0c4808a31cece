//! Answering a worker's question, which the operator and a delegator both do.

use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::request::Request;
use crate::model::team::Actor;
use crate::store::tx::Tx;
use crate::text;

/// The answer goes to the worker that asked.
pub(crate) fn answer(tx: &mut Tx, by: Actor, question: &mut Request, answer: &str) -> Result<()> {
    question.answer(answer, tx.now);
    tx.put_request(question);
    let team = tx.chain.team;
    let worker = question.worker.as_ref().and_then(|name| team.worker(name)).unwrap_or(team.master());
    let tasks = question.tasks_during(&tx.mailroom().claim(worker)?);
    // An answer that serves several tasks must outlast any one of them.
    let only_task = if let [task] = tasks.as_slice() { Some(task) } else { None };
    let author = if by == Actor::Operator { String::new() } else { format!(" (from {by})") };
    let text =
        format!("{}\n[{}]{author} You asked: {}", answer.trim(), question.id, text::excerpt(&question.text, 1000));
    tx.tell(worker, Notice::new(NoticeKind::Answer, text, tx.now).on(only_task));
    tx.log(Event::new(EventKind::Answered, &worker.name).by(by).tasks(&tasks).id(&question.id).detail(answer));
    Ok(())
}
