//! `swarmctl retry --reassign`: take a task from its worker, and queue it for another of the role.

use crate::error::{Error, Result};
use crate::model::event::{Event, EventKind};
use crate::model::mail::{Mail, MailState};
use crate::model::notice::{Notice, NoticeKind, STOP_WORKING};
use crate::model::remedy::Remedy;
use crate::model::team::{Actor, Worker};
use crate::ops::decision::{self, Decision, Target};
use crate::ops::sink::Sink;
use crate::ops::{checkpoint, requeue, transact, workspace};
use crate::text;
use crate::views::project::Project;

/// Returns what was done, a sentence each.
pub(crate) fn reassign(project: &Project, id: &str, comment: Option<&str>, sink: Sink) -> Result<Vec<String>> {
    if !project.team.has_task_branches() {
        return Err(Error::refused("--reassign needs task branches, since otherwise a role has only one worker")
            .hint("To start that worker's agent afresh, with its task: swarmctl restart ROLE"));
    }
    let (worker, mail) = find(project, id)?;
    let name = &worker.name;
    let what = decision::subject(&mail.message.tasks);
    let saved = save(project, worker, &what)?;
    transact::change(project, |tx| {
        if tx.mailroom().claim(worker)?.items.iter().all(|item| item.key != mail.key) {
            return Err(Error::failed(format!("{name} no longer holds {what}, so nothing was changed"))
                .hint("`swarmctl status` shows where it is now."));
        }
        let mut words = vec![format!(
            "it was taken from {name}. Do it again from its last handoff, which your worktree has.\n{saved}"
        )];
        words.extend(comment.map(String::from));
        let message = requeue::for_role(project, tx, worker, &mail, words, Some(name))?.message;
        let text = format!("{what}: the operator has given it to another worker. {STOP_WORKING}");
        tx.tell(worker, Notice::new(NoticeKind::Cancelled, text, tx.now).on(message.tasks.first()).about(mail.id()));
        tx.log(Event::new(EventKind::Reassigned, name).by(Actor::Operator).message(&message).detail(&saved));
        Ok(())
    })?;
    workspace::abandon_if_unwanted(project, worker, sink)?;
    Ok(vec![format!("{what} is queued for {} again, and starts from its last handoff.", worker.role.name), saved])
}

/// Returns a sentence on where the worker's work is.
fn save(project: &Project, worker: &Worker, what: &str) -> Result<String> {
    let name = &worker.name;
    if let Some(host) = worker.host() {
        return Ok(format!(
            "What {name} had done stays on {host}. If its result still comes, it is saved and takes no effect."
        ));
    }
    match checkpoint::create(project, Actor::Worker(worker), &format!("before reassigning {what}")) {
        Ok(saved) => Ok(format!("What {name} had done is saved as {saved}")),
        // The task must not be stuck with a worker whose worktree is gone or broken.
        Err(error) if project.repo_of(Actor::Worker(worker)).checkout().is_err() => {
            Ok(format!("The worktree of {name} could not be saved, and stays as it is: {}", error.message()))
        }
        Err(error) => Err(error),
    }
}

/// The claimed mail that the id names. A worker's name, or the id of the item that reports it dead, stands for its claim.
fn find<'p>(project: &'p Project, id: &str) -> Result<(&'p Worker, Mail)> {
    let unknown = match (Decision { project, id, noun: "claim", states: &[MailState::Claimed] }).peek() {
        Ok(Target::Mail(mail)) => {
            return Ok((project.worker(mail.holder.as_ref().map_or("", |name| name.as_str()))?, mail));
        }
        Ok(_) => Error::failed(format!("'{}' is no task that a worker holds", text::excerpt(id, 100)))
            .hint(Remedy::Retry(id.to_owned()).to_string()),
        Err(unknown) => unknown,
    };
    let Ok(worker) = project.worker(id.strip_prefix("dead-").unwrap_or(id)) else { return Err(unknown) };
    let idle =
        || Error::failed(format!("{} holds no task", worker.name)).hint("`swarmctl status` shows who holds what.");
    Ok((worker, project.mailroom().claim(worker)?.items.pop().ok_or_else(idle)?))
}
