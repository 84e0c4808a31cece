//! What the operator's decisions on a task mean for its pull request.

use super::follow;
use crate::error::{Result, tolerate};
use crate::model::pull_facts::PullState;
use crate::model::pull_request::{PullRequest, Standing};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::sink::Sink;
use crate::ops::{remote, transact};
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
pub(crate) fn close(project: &Project, task: &Task) -> Result<Option<String>> {
    let Some(PullRequest { number, url, branch, .. }) = task.pull_request().filter(|known| known.is_open()) else {
        return Ok(None);
    };
    let close = || tolerate(remote::ask(project, |github| github.close_pull(*number)), "close a pull request");
    if !project.lands_by_pull_request() || close().is_none() {
        return Ok(Some(format!("Pull request #{number} is still open. Close it: gh pr close {}", text::quote(url))));
    }
    transact::change(project, |tx| tx.apply(task.key(), Transition::Propose(PullStep::Stand(Standing::Closed))))?;
    Ok(Some(format!("Pull request #{number} is closed. Its branch {branch} stays on the remote.")))
}
