//! Sending a note.

use super::sending::{Sending, Sent};
use crate::error::Result;
use crate::format::payload;
use crate::model::event::{Event, EventKind};
use crate::model::ids::MessageId;
use crate::model::letter::{Deed, RemoteNote};
use crate::model::mail;
use crate::model::message::MessageKind;
use crate::ops::transact;
use crate::store::mailroom::moves::Destination;
use crate::text;

pub(super) fn send(sending: &Sending) -> Result<Sent> {
    let Sending { project, worker, draft, state, sink, .. } = sending;
    let (Some(line), []) = (&draft.note, draft.faults.as_slice()) else {
        return Ok(Sent::Invalid(draft.faults.clone()));
    };
    let case = sending.case()?;
    let findings = Vec::from_iter(case.judge.note(&draft.to, &state.delegations));
    let events = case.enforce(&case.judge.decide(findings), sink)?;
    for notice in &draft.notices {
        sending.notice(notice);
    }

    let mut message = sending.message(MessageKind::Note { line: Some(line.clone()) });
    message.body = payload::note(line);
    message.body.extend(sending.brief.as_deref().map(payload::brief));
    let detail = format!("note to {}: {line}", text::join(&draft.to, ", "));
    if project.is_host() {
        let note = RemoteNote {
            to: draft.to.clone(),
            priority: draft.priority,
            line: line.clone(),
            brief: sending.brief.clone(),
            force: sending.options.force.clone(),
        };
        return transact::change(project, |tx| {
            let file = tx.write_letter(worker, Deed::Note(note))?;
            tx.log(Event::new(EventKind::Sent, &worker.name).detail(&detail));
            sending.remember(tx, MessageId::as_written(&mail::stem_of(&file)), format!("sent a {detail}"));
            Ok(Sent::Queued { files: vec![file], held: None, closed: None })
        });
    }
    transact::change(project, |tx| {
        tx.log_all(events);
        sending.take_letter(tx)?;
        let mail = tx.post(Destination::Outbox, message)?;
        tx.log(Event::new(EventKind::Sent, &worker.name).message(&mail.message).detail(&detail));
        sending.remember(tx, mail.id(), format!("sent a {detail}"));
        Ok(Sent::Queued { files: vec![mail.path], held: None, closed: None })
    })
}
