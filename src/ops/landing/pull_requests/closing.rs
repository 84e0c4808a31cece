//! What the operator's decisions on a task mean for its pull request.

use super::follow;
use crate::error::{Result, tolerate};
use crate::model::pull_facts::PullState;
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
    let look = || -> Result<()> {
        let pull = remote::ask(project, |github| github.pull(known.number))?;
        if let PullState::Merged(_) = pull.state { follow::record_end(project, task, &pull, None, say) } else { Ok(()) }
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
pub(crate) fn close(project: &Project, task: &Task) -> Option<String> {
    let known = task.pull_request().filter(|known| known.is_open())?;
    let is_closed = project.lands_by_pull_request()
        && tolerate(remote::ask(project, |github| github.close_pull(known.number)), "close a pull request").is_some();
    Some(if is_closed {
        format!("Pull request #{} is closed. Its branch {} stays on the remote.", known.number, known.branch)
    } else {
        format!("Pull request #{} is still open. Close it: gh pr close {}", known.number, text::quote(&known.url))
    })
}
