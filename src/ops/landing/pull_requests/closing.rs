//! What the operator's decisions on a task mean for its pull request.

use std::time::Duration;

use super::standing;
use crate::error::{Error, Result};
use crate::format::pull_request::branch_name;
use crate::model::ids::TaskRef;
use crate::model::landing::Unclosed;
use crate::model::pull_facts::PullState;
use crate::model::pull_request::{PullRequest, Standing};
use crate::model::task::Task;
use crate::ops::sink::Sink;
use crate::ops::{remote, transact};
use crate::text;
use crate::views::project::Project;

/// Records a merge that has not been seen yet, so that what has landed is not cancelled or reopened. If GitHub cannot be
/// asked, the decision goes ahead on what is known.
pub(crate) fn notice_merge(project: &Project, task: &Task, say: Sink) {
    if !project.lands_by_pull_request() {
        return;
    }
    let Some(known) = task.open_pull_request() else { return };
    let look = || match standing::ask_about(project, known)? {
        Some(pull) if matches!(pull.state, PullState::Merged(_)) => {
            standing::record_end(project, task, &pull, None, say)
        }
        _ => Ok(()),
    };
    if let Err(error) = look() {
        say(&format!(
            "NOTICE: it is not known whether pull request #{} has been merged: {}",
            known.number,
            error.message()
        ));
    }
}

/// Closes the pull request of a task that is being cancelled, if it has an open one. Returns a sentence on that.
pub(crate) fn close(project: &Project, task: &Task) -> Result<Option<String>> {
    let known = task.open_pull_request();
    let still_open = |known: &PullRequest| format!("Pull request #{} is still open", known.number);
    if !project.lands_by_pull_request() {
        return Ok(
            known.map(|known| format!("{}. Close it: gh pr close {}", still_open(known), text::quote(&known.url)))
        );
    }
    if !task.is_requested() {
        return Ok(None);
    }
    match (close_by_branch(project, task.key()), known) {
        (Ok(said), _) => {
            if known.is_some() {
                standing::stand(project, task, Standing::Closed)?;
            }
            Ok(said)
        }
        (Err(error), Some(known)) => {
            note_unclosed(project, task.key(), Some((&known.url, &error)))?;
            Ok(Some(format!("{}, and is closed as soon as that can be done: {}", still_open(known), error.summary())))
        }
        (Err(_), None) => Ok(None),
    }
}

/// Tries again for each cancelled task that has waited for so long.
pub(crate) fn close_leftovers(project: &Project, pause: Duration, say: Sink) -> Result<()> {
    for Unclosed { task, url, tried_at, .. } in project.store.read_state()?.landing.unclosed {
        // A cancel that was killed has left the task as it was.
        if !project.store.task(&task)?.is_cancelled() || !remote::has_passed(pause, tried_at, project.now()) {
            continue;
        }
        match close_by_branch(project, &task) {
            Ok(said) => {
                say(&said
                    .unwrap_or_else(|| format!("{url} of the cancelled {} was closed or merged there.", task.name)));
                note_unclosed(project, &task, None)?;
            }
            Err(error) => note_unclosed(project, &task, Some((&url, &error)))?,
        }
    }
    Ok(())
}

/// Not by its number, since a run that was killed may have opened one that is not on record.
fn close_by_branch(project: &Project, task: &TaskRef) -> Result<Option<String>> {
    let branch = branch_name(task);
    let closed = remote::ask(project, |github| {
        let open = github.latest_pull_from(&branch)?.filter(|pull| pull.state == PullState::Open);
        open.map(|pull| github.close_pull(pull.number)).transpose()
    })?;
    Ok(closed.map(|pull| format!("Pull request #{} is closed. Its branch {branch} stays on the remote.", pull.number)))
}

/// `failure` is the pull request's address, and what has kept it open.
fn note_unclosed(project: &Project, task: &TaskRef, failure: Option<(&str, &Error)>) -> Result<()> {
    transact::change(project, |tx| {
        tx.state.landing.unclosed.retain(|other| other.task != *task);
        if let Some((url, error)) = failure {
            let unclosed =
                Unclosed { task: task.clone(), url: url.to_owned(), cause: error.summary(), tried_at: tx.now };
            tx.state.landing.unclosed.push(unclosed);
        }
        Ok(())
    })
}
