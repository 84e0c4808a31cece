//! Following a pull request: noticing its end, and passing on what it asks of the team.

use super::standing::{ask_about, is_as_seen, record_end, record_loss, stand};
use super::tries;
use crate::error::Result;
use crate::model::ids::CommitId;
use crate::model::pull_facts::{Mergeability, Pull, PullState};
use crate::model::pull_request::{Awaited, PullRequest, Standing};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::sink::Sink;
use crate::ops::{post, remote, task_branch, transact};
use crate::rules::pull_request::{self, Case, Rework, Verdict};
use crate::views::project::Project;

/// Looks at the pull request of each of these tasks once.
pub(crate) fn run(project: &Project, tasks: &[Task], say: Sink) -> Result<()> {
    tries::each(project, tasks, say, |task| look(project, task, say))
}

fn look(project: &Project, task: &Task, say: Sink) -> Result<()> {
    let Some(known) = task.pull_request() else { return Ok(()) };
    // The branch first: one that is gone because of a merge must not be taken for deleted.
    let head = remote::fetch(project, Some(&known.branch))?;
    let Some(pull) = ask_about(project, known)? else { return record_loss(project, task, head.as_ref(), say) };
    match (&pull.state, &head) {
        (PullState::Open, Some(head)) if task.is_proposed() => judge(project, task, known, &pull, head, say),
        (PullState::Open, Some(_)) if known.is_open() => Ok(()),
        (PullState::Open, Some(_)) => stand(project, task, Standing::Open(Awaited::Verdict)),
        _ => record_end(project, task, &pull, head.as_ref(), say),
    }
}

/// `head` is where git has found its branch.
fn judge(project: &Project, task: &Task, known: &PullRequest, pull: &Pull, head: &CommitId, say: Sink) -> Result<()> {
    // For a moment after a push, GitHub still speaks of the commit before.
    let is_current = pull.head == *head;
    let (reviews, comments, checks) = remote::ask(project, |github| {
        let reviews = github.reviews(pull.number)?;
        let has_requests = !pull_request::new_requests(&reviews, &known.heard).is_empty();
        let comments = if has_requests { github.line_comments(pull.number)? } else { Vec::new() };
        Ok((reviews, comments, if is_current { github.checks(head)? } else { Vec::new() }))
    })?;
    let repo = project.repo();
    repo.fetch_from(project.settings.land.remote(), head)?;
    let pull =
        &Pull { mergeability: if is_current { pull.mergeability } else { Mergeability::Unknown }, ..pull.clone() };
    let conflict = if pull.mergeability == Mergeability::Conflicting { conflict(project, head)? } else { None };
    let case = Case { pull, reviews: &reviews, comments: &comments, checks: &checks, conflict, heard: &known.heard };
    match case.verdict() {
        Verdict::Waits(awaited) => stand(project, task, Standing::Open(awaited)),
        Verdict::Rework(rework) => {
            let is_added_to = *head != known.pushed && repo.is_ancestor(&known.pushed, head)?;
            send_back(project, task, rework, is_added_to.then_some(head), say)
        }
    }
}

/// With what and where it conflicts. `None` if it holds all of the trunk, so that GitHub's word must be an old one.
fn conflict(project: &Project, head: &CommitId) -> Result<Option<String>> {
    let repo = project.repo();
    let trunk = project.trunk()?;
    if repo.is_ancestor(&trunk.commit, head)? {
        return Ok(None);
    }
    let paths = repo.merge_trees(&trunk.commit, head)?.conflict();
    Ok(Some(paths.map_or_else(|| trunk.to_string(), |paths| format!("{trunk} in {paths}"))))
}

/// `added` has the commits that others have put on its branch, from which the fixer goes on.
fn send_back(project: &Project, task: &Task, rework: Rework, added: Option<&CommitId>, say: Sink) -> Result<()> {
    let key = task.key();
    if let Some(added) = added {
        task_branch::keep_synced(project, added)?;
    }
    let Rework { reason, keys, is_asked_for } = rework;
    let fixer = &project.fixer(task).name;
    let going_back = if is_asked_for {
        Transition::Propose(PullStep::Revise { fixer, reason })
    } else {
        Transition::FailToLand { fixer, reason }
    };
    let _deciding = project.store.lock_finished_tasks()?;
    let said = transact::change(project, |tx| {
        if !is_as_seen(&tx.store().task(key)?, task) {
            return Ok(None);
        }
        tx.apply(key, Transition::Propose(PullStep::Hear(keys)))?;
        tx.apply(key, Transition::Propose(PullStep::Stand(Standing::Open(Awaited::Verdict))))?;
        if let Some(added) = added {
            tx.apply(key, Transition::Sync(added.clone()))?;
        }
        post::turn_away(tx, key, going_back)
    })?;
    if let Some(said) = said {
        say(&said);
    }
    Ok(())
}
