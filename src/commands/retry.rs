//! `swarmctl retry`: send a held handoff back, queue failed or stranded work again, or tell a worker to carry on.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitRef, TaskRef, WorkerName};
use crate::model::mail::{Mail, MailState};
use crate::model::message::{Hold, Message};
use crate::model::notice::Alert;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::state::TroubleKind;
use crate::model::task::Stage;
use crate::model::team::{Actor, Worker};
use crate::model::transition::Transition;
use crate::ops::decision::{self, Decision, Target};
use crate::ops::{deliver, withdraw};
use crate::store::mailroom::moves::Destination;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;

/// Returns a sentence on what it did.
pub(crate) fn retry(project: &Project, id: &str, comment: Option<&str>) -> Result<String> {
    let comment = comment.map(str::trim).filter(|comment| !comment.is_empty());
    if let Some(comment) = comment {
        decision::require_text(comment, "swarmctl retry ID --comment \"what to change\"")?;
    }
    let states = &[MailState::Held, MailState::Failed, MailState::Claimed];
    let decision = Decision { project, id, noun: "item", states };
    let saved = match decision.peek()? {
        Target::Mail(mail) if goes_back(project, &mail) => withdraw::keep_commit(project, &mail)?,
        _ => None,
    };
    let retry = Retry { project, comment };
    let said = decision.make(|tx, snapshot, target| match target {
        Target::Mail(mail) if goes_back(project, &mail) => {
            Ok(retry.send_back(tx, &mail)? + &decision::budget_remarks(snapshot, &mail))
        }
        Target::Mail(mail) if mail.state == MailState::Failed => retry.requeue(tx, &mail),
        Target::Mail(mail) => retry.nudge(tx, &mail),
        Target::Orphan(mail) => {
            let heir = withdraw::adopt(tx, project, &mail)?;
            retry.queued_again(tx, &[heir], &mail.message.tasks)
        }
        Target::Stranded(task) => {
            let worker = withdraw::revive(tx, project, snapshot, &task)?;
            retry.queued_again(tx, &[worker], &[task])
        }
        Target::Alert(alert) => match alert.failed_task() {
            Some(task) => retry.after_failure(tx, &alert, task),
            None => decision::dismiss(tx, &alert),
        },
        Target::Overrun(overrun) => Err(decision::only_approvable(&overrun)),
        Target::Leftover(task) => {
            Err(Error::failed(format!("{} was cancelled, so there is nothing to retry", task.name))
                .hint("`swarmctl attention` shows how to undo its work, and `swarmctl task new` starts it afresh."))
        }
    })?;
    Ok(match saved {
        Some(saved) => format!("{said}\nWhat it offered is saved as {saved}"),
        None => said,
    })
}

/// The worker from whose inbox failed mail was skipped, if it is still in the roster.
fn skipper<'p>(project: &'p Project, mail: &Mail) -> Option<&'p Worker> {
    project.team.worker_of(mail.message.recipient.as_ref()?)
}

/// Whether the mail returns to its sender: it is held, or it has nobody to go to and its task must find another way.
fn goes_back(project: &Project, mail: &Mail) -> bool {
    let has_work = !mail.message.tasks.is_empty() && !mail.message.is_merge_only;
    let is_undeliverable = skipper(project, mail).is_none() && deliver::recipients(project, mail).is_err();
    mail.state == MailState::Held || (mail.state == MailState::Failed && has_work && is_undeliverable)
}

struct Retry<'a> {
    project: &'a Project,
    comment: Option<&'a str>,
}

impl Retry<'_> {
    /// Gives a failed task to the role that has reported it.
    fn after_failure(&self, tx: &mut Tx, report: &Alert, key: &TaskRef) -> Result<String> {
        let worker = self.project.worker(report.role.as_str())?;
        tx.state.alerts.retain(|other| other.id != report.id);
        if let Stage::Failed { commit, .. } = tx.store().task(key)?.stage().clone() {
            tx.apply(key, Transition::Review { commit, comment: None })?;
        }
        tx.log(self.event(worker).id(&report.id).tasks([key]));
        withdraw::start_again(tx, worker, key, None)?;
        self.pass_comment_on(tx, &[worker], std::slice::from_ref(key))
    }

    fn event(&self, worker: &Worker) -> Event {
        Event::new(EventKind::Retried, &worker.name).by(Actor::Operator).comment(self.comment.unwrap_or_default())
    }

    /// Journals the comment and passes it on, for work that is in the workers' queues again.
    fn queued_again(&self, tx: &mut Tx, workers: &[&Worker], tasks: &[TaskRef]) -> Result<String> {
        if let (Some(_), Some(worker)) = (self.comment, workers.first()) {
            tx.log(self.event(worker).tasks(tasks));
        }
        self.pass_comment_on(tx, workers, tasks)
    }

    /// Gives the workers the comment, and says that they will get the tasks.
    fn pass_comment_on(&self, tx: &mut Tx, workers: &[&Worker], tasks: &[TaskRef]) -> Result<String> {
        match (self.comment, tasks.first()) {
            (None, _) => {}
            (comment, Some(task)) if self.project.team.has_task_branches() => {
                tx.apply(task, Transition::Review { commit: None, comment: comment.map(String::from) })?;
            }
            (Some(comment), task) => {
                for worker in workers {
                    tx.tell(worker, Notice::new(NoticeKind::Feedback, comment, tx.now).on(task));
                }
            }
        }
        let what = decision::subject(tasks);
        Ok(format!("{what} is queued for {} again.", text::join(workers.iter().map(|worker| &worker.name), ", ")))
    }

    /// Withdraws a handoff, and makes its tasks the sender's again.
    fn send_back(&self, tx: &mut Tx, mail: &Mail) -> Result<String> {
        let message = &mail.message;
        let sender = message.from.role().and_then(|role| self.project.team.worker_of(role));
        let worker = sender.unwrap_or(self.project.team.master());
        let mut lines = Vec::from_iter(self.comment.map(String::from));
        if let (MailState::Failed, Err(error)) = (mail.state, deliver::recipients(self.project, mail)) {
            lines.push(format!("The handoff could not be delivered: {}.", error.message()));
        }
        tx.log(
            Event::new(EventKind::Retried, &worker.name)
                .by(Actor::Operator)
                .message(message)
                .comment(&lines.join("\n")),
        );
        lines.extend(tx.mailroom().reviews(mail)?.into_iter().map(|(path, comment)| format!("{path}: {comment}")));
        let has_own_branch = self.project.team.has_task_branches();
        if !has_own_branch || lines.is_empty() || message.hold() == Some(Hold::Loop) {
            lines.push(Self::advice(tx, message, worker)?.to_owned());
        }
        let feedback = lines.join("\n");

        tx.move_mail(mail, Destination::Withdrawn)?;
        for task in &message.tasks {
            tx.apply(task, Transition::SendBack(&worker.role.name))?;
            let comment = has_own_branch.then(|| feedback.clone());
            tx.apply(task, Transition::Review { commit: message.commit().and_then(CommitRef::id), comment })?;
        }
        match (sender, message.commit().and_then(CommitRef::id)) {
            // Its sender has left the roster, and the master's branch lacks that work.
            (None, Some(commit)) => {
                for task in &message.tasks {
                    withdraw::start_again(tx, worker, task, Some(&commit))?;
                }
            }
            _ => withdraw::give_back(tx, worker, &message.tasks, message.base.as_ref())?,
        }
        if !has_own_branch {
            tx.tell(worker, Notice::new(NoticeKind::Feedback, feedback, tx.now).on(message.tasks.first()));
        }
        let verb = if message.tasks.len() > 1 { "are" } else { "is" };
        Ok(format!("{} {verb} back with {}.", decision::subject(&message.tasks), worker.name))
    }

    fn advice(tx: &Tx, message: &Message, worker: &Worker) -> Result<&'static str> {
        let task = message.tasks.first().map(|task| tx.store().task(task)).transpose()?;
        let is_top = task.map_or(tx.chain, |task| tx.chain.of(&task)).finishes_by_done(&worker.role.name);
        Ok(match message.hold() {
            Some(Hold::Loop) if is_top => {
                "The task is in a loop. Delegate it another way, or end it with done_with_current.sh."
            }
            Some(Hold::Loop) => {
                "The task is in a loop. Hand it on another way, or give it up: send it with --status fail --reason TEXT."
            }
            _ => "Your handoff was sent back. The task is yours again: revise it, commit, and send it again.",
        })
    }

    /// Puts failed mail on its way again.
    fn requeue(&self, tx: &mut Tx, mail: &Mail) -> Result<String> {
        let mut message = mail.message.clone();
        let workers = if let Some(worker) = skipper(self.project, mail) {
            message.stamps.claimed = None;
            message.stamps.completed = None;
            tx.move_changed(mail, Destination::Inbox(worker), &message)?;
            // If it has not yet read that it must stop, it need not.
            tx.state.of_mut(worker).notices.retain(|notice| !notice.is_about(mail.id().as_str()));
            vec![worker]
        } else {
            let workers = deliver::recipients(self.project, mail).map_err(|error| {
                Error::failed(format!("it would fail again: {}", error.message())).hint(format!(
                    "Correct the roster or {}, or set it aside with `swarmctl skip {}`.",
                    mail.path.display(),
                    text::quote(&mail.stem())
                ))
            })?;
            tx.move_mail(mail, Destination::Outbox)?;
            workers
        };
        for worker in &workers {
            tx.log(Event::step(EventKind::Requeued, &worker.name, &message).by(Actor::Operator));
        }
        self.queued_again(tx, &workers, &message.tasks)
    }

    /// Tells a worker to carry on with its claim.
    fn nudge(&self, tx: &mut Tx, mail: &Mail) -> Result<String> {
        let worker = self.project.worker(mail.holder.as_ref().map_or("", WorkerName::as_str))?;
        let said = self.comment.unwrap_or("The operator asks you to carry on with your current work.");
        if !tx.state.of(worker).notices.iter().any(|notice| !notice.shown && notice.text == said) {
            tx.tell(worker, Notice::new(NoticeKind::Feedback, said, tx.now).on(mail.message.tasks.first()));
            tx.log(
                Event::new(EventKind::Retried, &worker.name).by(Actor::Operator).message(&mail.message).comment(said),
            );
        }
        tx.state.of_mut(worker).merge.take_if(|trouble| trouble.kind == TroubleKind::Failed);
        Ok(format!("{} is asked to carry on with {}.", worker.name, decision::subject(&mail.message.tasks)))
    }
}
