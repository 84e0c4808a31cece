//! What the operator's decisions on a task mean for its pull request.

use super::standing;
use crate::error::{Result, tolerate};
use crate::format::pull_request::branch_name;
use crate::github::GitHub;
use crate::model::pull_facts::PullState;
use crate::model::pull_request::{PullRequest, Standing};
use crate::model::task::Task;
use crate::ops::remote;
use crate::ops::sink::Sink;
use crate::text;
use crate::views::project::Project;

/// Records a merge that has not been seen yet, so that what has landed is not cancelled or reopened. If GitHub cannot be
/// asked, the decision goes ahead on what is known.
pub(crate) fn notice_merge(project: &Project, task: &Task, say: Sink) {
    let Some(known) = task.pull_request().filter(|known| known.is_open() && project.lands_by_pull_request()) else {
        return;
    };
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
    let branch = branch_name(task.key());
    // By its branch, since a run that was killed may have opened one that is not on record.
    let close_any = |github: &GitHub| {
        let open = github.latest_pull_from(&branch)?.filter(|pull| pull.state == PullState::Open);
        open.map(|pull| github.close_pull(pull.number)).transpose()
    };
    let known = task.pull_request().filter(|known| known.is_open());
    let may_have_one = project.lands_by_pull_request() && task.is_requested();
    let answer = if may_have_one { tolerate(remote::ask(project, close_any), "close a pull request") } else { None };
    let Some(closed) = answer else {
        let advice = |known: &PullRequest| {
            format!("Pull request #{} is still open. Close it: gh pr close {}", known.number, text::quote(&known.url))
        };
        return Ok(known.map(advice));
    };
    if known.is_some() && !task.is_cancelled() {
        standing::stand(project, task, Standing::Closed)?;
    }
    Ok(closed.map(|pull| format!("Pull request #{} is closed. Its branch {branch} stays on the remote.", pull.number)))
}
