//! Sending a git handoff: what stops one early, and the transaction that queues one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::gate::{Candidate, Passed};
use super::sending::{Sending, Sent};
use super::{carried, contents, to_hub};
use crate::error::{Cause, Error, Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{self, CommitId, RoleName, TaskRef};
use crate::model::mail::Mail;
use crate::model::message::{Hold, Message, Purpose, Status};
use crate::model::notice::NoticeKind;
use crate::model::state::LastSend;
use crate::model::task::Task;
use crate::model::task_record::Contribution;
use crate::model::team::{Actor, Worker};
use crate::model::transition::{Amendment, Transition};
use crate::ops::claims::{self, ClosedBy};
use crate::ops::deliver::{self, Courier};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, post, task_branch, transact, workspace};
use crate::store::mailroom::moves::Destination;
use crate::store::migrations::SECOND_FORMAT;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;
use crate::views::snapshot::Queue;

/// A checkpoint is taken on every so many handoffs of one task.
const CHECKPOINT_EVERY: u32 = 10;

pub(super) fn send(sending: &Sending) -> Result<Sent> {
    refuse_if_nothing_goes_on(sending)?;
    sending.workspace.refuse_unfinished(&sending.claim)?;
    let result = sending.workspace.result(&sending.claim)?;
    if let Some(last) = repeated(sending, &result.head) {
        transact::change(sending.project, |tx| {
            sending.remove_draft(tx);
            Ok(())
        })?;
        follow_up(sending.project, sending.worker, &last.tasks, sending.sink);
        return Ok(Sent::AlreadyQueued { id: last.id.clone(), holds_work: false });
    }
    carried::require_claim(sending)?;
    claims::refuse_unread_words(&sending.state, sending.worker, &sending.claim)?;
    sending.workspace.refuse_other_tasks(&sending.claim, &result.head)?;
    sending.workspace.refuse_outside_objects(&sending.claim, &result.head)?;
    let mut draft = sending.draft.clone();
    let tasks = carried::tasks(sending, &mut draft)?;
    draft.faults.extend(carried::too_many_recipients(sending, &tasks));
    let (Some(first), []) = (tasks.first(), draft.faults.as_slice()) else { return Ok(Sent::Invalid(draft.faults)) };
    carried::refuse_anothers(sending, first, &sending.state.delegations)?;
    for notice in &draft.notices {
        sending.notice(notice);
    }

    if sending.options.title.is_some() && !sending.project.team.has_task_branches() {
        sending.notice("--title is dropped, since with role branches no commit is made of a task.");
    }
    let candidate = Candidate::new(sending, result, &tasks)?;
    let findings = candidate.judge_early()?;
    if needs_audit(sending, &candidate)? {
        return Ok(Sent::AuditRequired { task: first.key().clone(), commit: candidate.result.head });
    }
    let passed = candidate.judge_finally(findings)?;
    carried::warn_if_made_up(sending, first)?;
    if sending.project.is_host() {
        to_hub::queue(sending, &candidate, &passed)
    } else {
        queue(sending, &candidate, &passed)
    }
}

fn refuse_if_nothing_goes_on(sending: &Sending) -> Result<()> {
    let Sending { state, worker, claim, file, .. } = sending;
    if let Some(notice) =
        state.of(worker).notices.iter().find(|notice| notice.kind == NoticeKind::Cancelled && !notice.shown)
    {
        if claim.is_empty() {
            return Err(
                Error::new(Cause::Cancelled(text::hang(&notice.text))).hint("Nothing was sent. Run ready_for_next.sh.")
            );
        }
        sending.notice("one of your tasks was cancelled and is not sent on; ready_for_next.sh will tell you which.");
    }
    if claim.messages().any(|message| message.is_merge_only) && claim.tasks().is_empty() {
        let remove =
            |file: &PathBuf| format!(", and remove the draft with `rm {}`", text::quote(&file.to_string_lossy()));
        return Err(Error::failed("the current work is non-forwarding: it is merged and finished, never sent on")
            .hint(format!("Run done_with_current.sh{}.", file.as_ref().map(remove).unwrap_or_default())));
    }
    Ok(())
}

/// With task branches, what a queued handoff leads to at once: the task's branch shows its tip, and a handoff for which
/// nobody will ask takes effect. That is the last role's, and one whose place subtasks take. The next delivery pass makes
/// up for either.
pub(super) fn follow_up(project: &Project, worker: &Worker, tasks: &[TaskRef], sink: Sink) {
    if !project.team.has_task_branches() {
        return;
    }
    for task in tasks {
        task_branch::try_to_show_tip(project, task, sink);
    }
    let is_unawaited = |task: &Task| {
        project.chain().of(task).finishes_by_sending(&worker.role.name) || !task.ties().subtasks.is_empty()
    };
    if tolerate(project.store.tasks(tasks), "read the tasks that were sent")
        .is_some_and(|tasks| tasks.iter().any(is_unawaited))
    {
        deliver::follow_up(project, Courier::Helper(worker));
    }
}

/// The last send, if this one says the same again.
fn repeated<'s>(sending: &'s Sending, head: &CommitId) -> Option<&'s LastSend> {
    let Sending { state, worker, draft, claim, .. } = sending;
    let last = state.of(worker).last_send.as_ref()?;
    let named = draft.task_id.as_ref().or(draft.task.as_ref());
    let is_same = last.commit == *head
        && last.to == BTreeSet::from_iter(draft.to.clone())
        && named.is_none_or(|typed| last.tasks.iter().any(|task| task.answers_to(typed)));
    (is_same && claim.is_empty() && draft.faults.is_empty()).then_some(last)
}

/// With `self_audit`, the first of two identical calls only asks the agent to check its work. This records that call.
fn needs_audit(sending: &Sending, candidate: &Candidate) -> Result<bool> {
    let Sending { project, worker, options, claim, .. } = sending;
    if !project.settings.self_audit || sending.relayed.is_some() {
        return Ok(false);
    }
    let head = &candidate.result.head;
    let tasks = candidate.keys();
    let bases: Vec<_> = claim.messages().map(|message| &message.base).collect();
    let call = (
        &sending.digest,
        head,
        &tasks,
        bases,
        options.status,
        &options.reason,
        options.scope.patterns(),
        &sending.brief,
    );
    let digest = text::digest(format!("{call:?}"));
    if sending.state.of(worker).audit.as_ref() == Some(&digest) {
        return Ok(false);
    }
    transact::change(project, |tx| {
        tx.state.of_mut(worker).audit = Some(digest);
        tx.apply(&tasks[0], Transition::Audit)?;
        tx.log(Event::new(EventKind::AuditRequired, &worker.name).tasks(&tasks).commit(head));
        Ok(true)
    })
}

fn queue(sending: &Sending, candidate: &Candidate, passed: &Passed) -> Result<Sent> {
    let Sending { project, worker, draft, sink, .. } = sending;
    let head = &candidate.result.head;
    let message = contents::message(candidate, &passed.runs)?;
    let copies = candidate.chain.copies(candidate.course);
    let advance = sending.workspace.advance(&sending.claim, head)?;
    if advance.is_none() {
        let pinned = sending.workspace.repo.pin(head, draft.to.iter().chain(&copies));
        tolerate(pinned, "pin a handoff's commit, which the delivery pass then does");
    }

    let mut lock = transact::lock(project)?;
    let mut tx = lock.begin()?;
    let claim = claims::unchanged(&tx, worker, &sending.claim)?;
    for task in tx.store().tasks(&candidate.keys())? {
        carried::refuse_anothers(sending, &task, &tx.state.delegations)?;
    }
    tx.log_all(passed.events.clone());
    let closed = if claim.is_empty() {
        close_lost_mail(&mut tx, worker, &message)?;
        None
    } else {
        Some(claims::close(&mut tx, worker, &claim.items, ClosedBy::Handoff)?)
    };
    let (mail, files) = post_with_copies(&mut tx, sending, message, &copies, passed.held.as_ref())?;
    let tasks = record_in_tasks(&mut tx, candidate, passed, advance)?;
    let names = ids::task_names(&mail.message.tasks);
    sending.remember_handoff(&mut tx, mail.id(), head, candidate.keys());
    sending.take_letter(&mut tx)?;
    claims::accept(&mut tx, worker, head, &passed.touched);
    tx.commit()?;
    drop(lock);
    sending.workspace.forget_unsent();
    follow_up(sending.project, sending.worker, &candidate.keys(), sending.sink);

    if tasks.iter().any(|task| task.record().handoffs % CHECKPOINT_EVERY == 0) {
        checkpoint::automatic(project, worker, &format!("another {CHECKPOINT_EVERY} handoffs of {names}"), sink);
    }
    if sending.options.status == Status::Fail {
        tolerate(workspace::abandon(project, worker, sink), "drop the merge of work that was sent back");
    }
    Ok(Sent::Queued { files, held: passed.held.clone(), closed })
}

/// `git clean` may have removed mail that the worker had read. It must not be restored once its task has gone on.
fn close_lost_mail(tx: &mut Tx, worker: &Worker, handoff: &Message) -> Result<()> {
    for lost in Queue::read(&tx.mailroom(), worker)?.lost {
        if !lost.message.is_merge_only && matches!(&lost.message.tasks[..], [task] if handoff.carries(task)) {
            tx.move_mail(&lost, Destination::Completed(worker))?;
        }
    }
    Ok(())
}

/// Returns the handoff, and every file that was queued. A held handoff's copies wait with it.
fn post_with_copies(
    tx: &mut Tx,
    sending: &Sending,
    mut message: Message,
    copies: &[RoleName],
    held: Option<&(Hold, String)>,
) -> Result<(Mail, Vec<PathBuf>)> {
    let Sending { worker, options, draft, .. } = sending;
    if matches!(held, Some((Hold::Budget, _))) {
        tx.require_format(SECOND_FORMAT)?;
    }
    if let (Some((hold, _)), Some(handoff)) = (held, message.handoff_mut()) {
        handoff.hold = Some(*hold);
        handoff.copies_to = copies.to_vec();
    }
    let mail = tx.post(if held.is_some() { Destination::Held } else { Destination::Outbox }, message)?;
    let event = |kind| Event::new(kind, &worker.name).message(&mail.message);
    let purpose = mail.message.purpose().unwrap_or_default();
    let result = options.reason.as_ref().map(|reason| format!("; {}: {reason}", options.status)).unwrap_or_default();
    tx.log(
        event(EventKind::Sent)
            .status(options.reason.as_ref().map(|_| options.status))
            .detail(format!("{purpose} to {}{result}", text::join(&draft.to, ", "))),
    );
    let mut files = vec![mail.path.clone()];
    match held {
        Some((hold, why)) => tx.log(event(EventKind::Held).detail(format!("{hold}: {why}"))),
        None => files.extend(post::release(tx, &mail.message, copies)?.into_iter().map(|copy| copy.path)),
    }
    Ok((mail, files))
}

/// Notes the handoff in each task and its delegations. Returns the tasks as they then are.
fn record_in_tasks(
    tx: &mut Tx,
    candidate: &Candidate,
    passed: &Passed,
    advance: Option<Transition>,
) -> Result<Vec<Task>> {
    let Sending { worker, options, .. } = candidate.sending;
    let role = &worker.role.name;
    let keys = candidate.keys();
    let mut tasks = Vec::new();
    for key in &keys {
        if candidate.purpose == Purpose::Terminal {
            // A follow-up from an earlier role may have moved the card since this worker claimed it.
            tx.apply(key, Transition::Arrive(role))?;
        }
        tx.apply(key, Transition::Contribute(Contribution::each(role, &passed.commits, &keys)))?;
        if let Some(advance) = &advance {
            tx.apply(key, advance.clone())?;
            if options.title.is_some() {
                let title = options.title.clone();
                tx.apply(
                    key,
                    Transition::Amend {
                        by: Actor::Worker(worker),
                        amendment: Amendment { title, ..Amendment::default() },
                    },
                )?;
            }
        }
        if candidate.purpose == candidate.chain.downward() {
            tx.apply(key, Transition::Brief { to: candidate.course.to, text: contents::brief(candidate) })?;
        }
        let task = tx.apply(key, Transition::HandOn { new_work: passed.new_work.clone() })?;
        if candidate.needs_evidence() && candidate.is_checked(&passed.runs) {
            let wholes = tx.store().ancestors(task.record())?;
            for open in tx.state.delegations.iter_mut().filter(|open| open.task == *key || wholes.contains(&open.task))
            {
                open.is_checked = true;
            }
        }
        tasks.push(task);
        for open in tx.state.delegations.iter_mut().filter(|open| open.task == *key && open.from != *role) {
            open.touched.extend(passed.touched.iter().cloned());
            open.returned |=
                candidate.purpose == Purpose::Return && open.to == *role && candidate.course.to.contains(&open.from);
        }
    }
    Ok(tasks)
}
