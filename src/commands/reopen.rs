//! `swarmctl task reopen`: send a finished task that has not landed back as rework.

use crate::error::{Error, Result};
use crate::model::message::Origin;
use crate::model::remedy::Remedy;
use crate::model::task::Task;
use crate::model::team::Role;
use crate::model::team::Worker;
use crate::model::transition::Transition;
use crate::ops::deliver::{self, Courier};
use crate::ops::landing::pull_requests::closing;
use crate::ops::sink::Sink;
use crate::ops::{decision, ending, post, transact};
use crate::store::mailroom::moves::Destination;
use crate::text;
use crate::views::project::Project;
use crate::views::tasks;

/// Returns a sentence on what it did.
pub(crate) fn reopen(project: &Project, name: &str, comment: &str, to: Option<&str>, sink: Sink) -> Result<String> {
    decision::require_text(comment, "swarmctl task reopen NAME --comment \"what to change\"")?;
    let comment = comment.trim();
    let named = to.map(|name| project.worker(name)).transpose()?;
    deliver::pass(project, Courier::Operator)?;

    let find = || project.store.task_of(&tasks::look_up(&project.store, name)?);
    closing::notice_merge(project, &find()?, sink);

    let _deciding = project.store.lock_finished_tasks()?;
    let task = find()?;
    let name = task.name();
    let role = &recipient(project, &task, named)?.name;
    if !task.is_finished() {
        let name = text::quote(name.as_str());
        return Err(Error::refused(format!("{name} is not finished: it is {}", task.whereabouts())).hint(format!(
            "To give that role a comment, or to send a held handoff back: swarmctl retry {name} --comment TEXT"
        )));
    }
    ending::refuse_if_landed(project, &task, "reopened")?;
    ending::refuse_if_only_git_can_restore(project, &task)?;
    let has_own_branch = task.record().branch.is_some();
    if has_own_branch != project.team.has_task_branches() {
        return Err(Error::refused(format!("{name} was made with the other kind of branches"))
            .hint("Make a new task instead: swarmctl task new NAME --text \"...\""));
    }

    transact::change(project, |tx| {
        if let Some(parent) = task.parent()
            && (tx.store().record_of(parent)?.ties.split.is_none()
                || tx.store().record_of(task.key())?.landed_at.is_some())
        {
            return Err(Error::refused(format!("{name} is a part of {} by now", parent.name)).hint(format!(
                "Send that back instead, with `swarmctl retry` or `{}`.",
                Remedy::Reopen(parent.name.clone())
            )));
        }
        tx.apply(task.key(), Transition::Rework { to: role, comment })?;
        let mut message = post::restart(tx, Origin::Retry, role, task.key(), task.finished_commit())?;
        // A notice would be shown with whatever the role claims first, and be gone by the time that it has this task.
        if !has_own_branch {
            message.body = format!("FEEDBACK: {}\n\n{}", text::hang(comment), message.body);
        }
        tx.post(Destination::Outbox, message)?;
        Ok(format!("{name} is back with {role}."))
    })
}

fn recipient<'p>(project: &'p Project, task: &Task, named: Option<&'p Worker>) -> Result<&'p Role> {
    let chain = project.chain().of(task);
    let role = named.map_or(project.fixer(task), |worker| &worker.role);
    // Nobody would wait for a return from any other role.
    if chain.flow.has_returns() && role != chain.first() {
        return Err(Error::refused(format!(
            "in a hierarchy a task goes back to {}, who delegates it again",
            chain.first().name
        ))
        .hint("Run the command again without --to."));
    }
    if !chain.passes(&role.name) {
        let roles = text::join(chain.roles().map(|role| &role.name), ", ");
        return Err(Error::refused(format!("{} is not on the route of {}", role.name, task.name()))
            .hint(format!("Run the command again without --to, or with one of: {roles}.")));
    }
    Ok(role)
}
