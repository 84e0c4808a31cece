//! `swarmctl skip`: move a worker's mail to the failed mail, withdraw failed mail, or dismiss an Attention item.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::OPERATOR;
use crate::model::mail::{Mail, MailState};
use crate::model::message::Message;
use crate::model::notice::{Notice, NoticeKind, STOP_WORKING};
use crate::model::remedy::Remedy;
use crate::model::team::{Actor, Worker};
use crate::ops::claims::{self, ClosedBy};
use crate::ops::decision::{self, Decision, Target};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, withdraw, workspace};
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// Returns a sentence on what it did.
pub(crate) fn skip(project: &Project, id: &str, sink: Sink) -> Result<String> {
    let states = &[MailState::Claimed, MailState::Delivered, MailState::Failed];
    let decision = Decision { project, id, noun: "item", states };
    let holder = |mail: &Mail| mail.holder_in(&project.team);
    let mut claimer = None;
    let mut saved = None;
    match decision.peek()? {
        Target::Mail(mail) if mail.state == MailState::Claimed => claimer = holder(&mail),
        Target::Mail(mail) | Target::Orphan(mail) if holder(&mail).is_none() => {
            saved = withdraw::keep_commit(project, &mail)?;
        }
        _ => {}
    }
    if let Some(worker) = claimer {
        checkpoint::automatic(project, worker, "before a skip", sink);
    }
    let said = decision.make(|tx, _, target| match target {
        Target::Mail(mail) | Target::Orphan(mail) => match holder(&mail) {
            Some(worker) => set_aside(tx, worker, &mail),
            None => {
                tx.move_mail(&mail, Destination::Withdrawn)?;
                tx.log(Event::new(EventKind::Withdrawn, OPERATOR).message(&mail.message).id(mail.id()));
                Ok(format!("{} is moved to withdrawn/.", mail.stem()))
            }
        },
        Target::Alert(alert) => decision::dismiss(tx, &alert),
        Target::Overrun(overrun) => Err(decision::only_approvable(&overrun)),
        Target::Leftover(task) => Ok(decision::dismiss_leftover(tx, &task)),
        Target::Stranded(task) => Err(Error::failed(format!("{} has no message to skip", task.name))
            .hint(format!("Use `swarmctl retry {0}` or `swarmctl task cancel {0}`.", text::quote(task.name.as_str())))),
    })?;
    if let Some(worker) = claimer {
        workspace::abandon_if_unwanted(project, worker, sink)?;
    }
    Ok(match saved {
        Some(saved) => format!("{said}\nIts commit is saved as {saved}"),
        None => said,
    })
}

fn set_aside(tx: &mut Tx, worker: &Worker, mail: &Mail) -> Result<String> {
    let message = Message { recipient: Some(worker.role.name.clone()), ..mail.message.clone() };
    let failed = tx.fail(mail, &message, "skipped by the operator")?;
    let what = decision::subject(&message.tasks);
    if mail.state == MailState::Claimed {
        claims::after_loss(tx, worker, ClosedBy::Withdrawal)?;
        let text = format!("{what}: the operator skipped it. {STOP_WORKING}");
        tx.tell(worker, Notice::new(NoticeKind::Cancelled, text, tx.now).on(message.tasks.first()).about(mail.id()));
    }
    tx.log(Event::step(EventKind::Skipped, &worker.name, &message).by(Actor::Operator).id(mail.id()));
    Ok(format!(
        "Skipped {what} for {}: it is in failed/.\nTo queue it again: {}",
        worker.name,
        Remedy::Retry(failed.stem())
    ))
}
