//! `swarmctl sync`: give every role, or every unfinished task, a commit to merge.

use crate::error::{Error, Result, tolerate};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{CommitId, CommitRef, OPERATOR};
use crate::model::mail::Mail;
use crate::model::message::{Origin, Sender};
use crate::model::transition::Transition;
use crate::ops::{post, remote, task_branch, transact};
use crate::store::mailroom::moves::Destination;
use crate::text;
use crate::views::project::Project;

/// Returns a sentence on what it did.
pub(crate) fn sync(project: &Project, name: Option<&str>) -> Result<String> {
    if project.team.has_task_branches() {
        sync_tasks(project, name)
    } else {
        sync_roles(project, name.unwrap_or("HEAD"))
    }
}

fn find(project: &Project, name: &str) -> Result<CommitId> {
    project.repo().revision(name)?.ok_or_else(|| {
        Error::failed(format!("'{}' names no commit", text::excerpt(name, 80)))
            .hint("`git branch --all` lists the branches; fetch first if it is a remote's.")
    })
}

/// Has the next claim of each unfinished task merge the commit that `name` names, or else the trunk as it then is.
fn sync_tasks(project: &Project, name: Option<&str>) -> Result<String> {
    if project.lands_by_pull_request() && name.is_none() {
        remote::fetch(project, None)?;
    }
    let trunk = project.trunk()?;
    let trunk_name = trunk.to_string();
    let other = name.map(|name| find(project, name)).transpose()?.filter(|commit| *commit != trunk.commit);
    if let Some(commit) = &other {
        task_branch::keep_synced(project, commit)?;
    }
    let name = name.unwrap_or(&trunk_name);
    let commit = other.as_ref().unwrap_or(&trunk.commit);
    transact::change(project, |tx| {
        let mut unfinished = tx.store().cards()?;
        unfinished.retain(|task| !task.is_finished());
        let mut is_new = false;
        for task in &unfinished {
            let sync = other.clone().map_or_else(|| Transition::SyncTrunk(trunk.commit.clone()), Transition::Sync);
            is_new |= tx.apply(task.key(), sync)? != *task;
        }
        if is_new {
            tx.log(Event::new(EventKind::Synced, OPERATOR).commit(commit).detail(name));
        }
        if unfinished.is_empty() {
            return Ok("No task is unfinished, so there is nothing to merge into.".to_owned());
        }
        let mut said =
            format!("{} will merge {name}, each at its next claim.", text::count(unfinished.len(), "unfinished task"));

        for worker in project.team.workers() {
            if let Some(task) = tx.mailroom().claim(worker)?.tasks().first() {
                let comment = text::quote(&format!("Run: merge_and_process.sh sync {}", commit.short()));
                said += &format!(
                    "\n{} has {} in process. To have it merged now: swarmctl retry {} --comment {comment}",
                    worker.name,
                    task.name,
                    text::quote(task.name.as_str())
                );
            }
        }
        Ok(said)
    })
}

/// Queues the commit that `name` names for each role for which it does not wait already.
fn sync_roles(project: &Project, name: &str) -> Result<String> {
    let repo = project.repo();
    let commit = find(project, name)?;
    tolerate(
        repo.pin(&commit, project.team.roles().map(|role| &role.name)),
        "pin a commit, which delivery tries again",
    );
    let sender = Sender::Operator(Origin::Sync);
    let is_same = |mail: &Mail| mail.message.from == sender && mail.message.commit() == Some(&CommitRef::full(&commit));
    transact::change(project, |tx| {
        let mut is_new = false;
        for worker in project.team.workers() {
            let mailroom = tx.mailroom();
            if !mailroom.on_its_way(&worker.role.name)?.iter().chain(&mailroom.inbox(worker)?).any(is_same) {
                tx.post(Destination::Outbox, post::merge_only(sender.clone(), &worker.role.name, &commit))?;
                is_new = true;
            }
        }
        if is_new {
            tx.log(Event::new(EventKind::Synced, OPERATOR).commit(&commit).detail(name));
        }
        Ok(())
    })?;
    Ok(format!(
        "Queued {} for {}, ahead of other mail.",
        commit.short(),
        text::count(project.team.workers().len(), "role")
    ))
}
