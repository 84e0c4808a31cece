//! Taking claimed mail from a worker, and queuing it for any of its role.

use super::claims::{self, ClosedBy};
use super::withdraw::Withdrawal;
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::ids::{HostName, WorkerName};
use crate::model::mail::Mail;
use crate::model::message::Message;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;

/// The task's next claim gets these `words`, and all that the worker has been told about the task. `avoid` is the worker
/// that should get it only if no other is free. Returns the mail as it then is.
pub(crate) fn for_role(
    project: &Project,
    tx: &mut Tx,
    worker: &Worker,
    mail: &Mail,
    words: Vec<String>,
    avoid: Option<&WorkerName>,
) -> Result<Mail> {
    pass_on_words(project, tx, worker, mail, words)?;
    let mut message = Message { start: None, taken_from: avoid.cloned(), ..mail.message.clone() };
    message.stamps.claimed = None;
    let queued = tx.move_changed(mail, Destination::Inbox(project.worker(worker.role.name.as_str())?), &message)?;
    claims::after_loss(tx, worker, ClosedBy::Withdrawal)?;
    Ok(queued)
}

fn pass_on_words(project: &Project, tx: &mut Tx, worker: &Worker, mail: &Mail, mut words: Vec<String>) -> Result<()> {
    let Some(task) = mail.message.tasks.first() else { return Ok(()) };
    words.extend(tx.store().record_of(task)?.comeback.comment);
    let told = tx.state.of(worker).notices.iter().filter(|notice| notice.task.as_ref() == Some(task));
    words.extend(told.map(|notice| format!("{} was told: {}", worker.name, notice.text)));
    if !words.is_empty() {
        tx.apply(task, Transition::Review { commit: None, comment: Some(words.join("\n")) })?;
    }
    let snapshot = Snapshot::read(project, &tx.mailroom())?;
    let why = "the task has gone to another worker";
    Withdrawal { project, task, covers: &|_| true, why, sink: &|_| {} }.forget_words(tx, &snapshot, worker);
    Ok(())
}

/// For a worker that its host no longer has: queues what it holds, and forgets the rest.
pub(crate) fn of_departed(project: &Project, tx: &mut Tx, host: &HostName, worker: &Worker) -> Result<()> {
    for mail in tx.mailroom().claim(worker)?.items {
        for_role(project, tx, worker, &mail, Vec::new(), None)?;
        let detail = format!("{host} has handed it back");
        tx.log(Event::new(EventKind::Reassigned, &worker.name).message(&mail.message).detail(detail));
    }
    tx.state.workers.remove(&worker.name);
    Ok(())
}
