//! On a host: a handoff that has passed the gate here becomes a letter, and takes effect at the hub.

use super::gate::{Candidate, Passed};
use super::sending::{Sending, Sent};
use crate::error::{Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::MessageId;
use crate::model::letter::{Deed, RemoteHandoff, WorktreeFindings};
use crate::model::mail;
use crate::model::message::Status;
use crate::ops::checks::Run;
use crate::ops::claims::{self, ClosedBy};
use crate::ops::{transact, workspace};
use crate::text;

pub(super) fn queue(sending: &Sending, candidate: &Candidate, passed: &Passed) -> Result<Sent> {
    let Sending { project, worker, options, draft, sink, .. } = sending;
    let head = &candidate.result.head;
    let handoff = RemoteHandoff {
        work: sending.workspace.work_for_hub(&sending.claim, head)?,
        to: draft.to.clone(),
        status: options.status,
        reason: options.reason.clone(),
        title: options.title.clone(),
        brief: sending.brief.clone(),
        scope: options.scope.clone(),
        force: options.force.clone(),
        findings: WorktreeFindings {
            checks: passed.runs.iter().map(Run::without_log).collect(),
            is_checked: candidate.is_checked(&passed.runs),
            left_out: candidate.tell_of_left_out(&passed.runs)?,
        },
    };
    let (file, closed) = transact::change(project, |tx| {
        let claim = claims::unchanged(tx, worker, &sending.claim)?;
        let file = tx.write_letter(worker, Deed::Handoff(Box::new(handoff)))?;
        let closed = claims::close(tx, worker, &claim.items, ClosedBy::Handoff)?;
        let event = Event::new(EventKind::Sent, &worker.name).tasks(&candidate.keys()).commit(head);
        tx.log(event.detail(format!("to {}, by way of the hub", text::join(&draft.to, ", "))));
        sending.remember_handoff(tx, MessageId::as_written(&mail::stem_of(&file)), head, candidate.keys());
        claims::accept(tx, worker, head, &passed.touched);
        Ok((file, closed))
    })?;
    sending.workspace.forget_unsent();
    if options.status == Status::Fail {
        tolerate(workspace::abandon(project, worker, sink), "drop the merge of work that was sent back");
    }
    Ok(Sent::Queued { files: vec![file], held: passed.held.clone(), closed: Some(closed) })
}
