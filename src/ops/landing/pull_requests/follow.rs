//! Following a pull request: recording its merge or its close, and passing on what it asks of the team.

use std::slice;

use super::tries;
use crate::error::{Error, Result};
use crate::git::{Commit, Repo};
use crate::model::ids::CommitId;
use crate::model::pull_facts::{Mergeability, Pull, PullState};
use crate::model::pull_request::{Awaited, Merge, PullRequest, Standing};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::landing::{trunk, waiting};
use crate::ops::sink::Sink;
use crate::ops::{post, remote, transact};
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
    let pull = remote::ask(project, |github| github.pull(known.number))?;
    match (&pull.state, &head) {
        (PullState::Open, Some(head)) if task.is_proposed() => judge(project, task, known, &pull, head, say),
        (PullState::Open, Some(_)) if known.is_open() => Ok(()),
        (PullState::Open, Some(_)) => stand(project, task, Standing::Open(Awaited::Verdict)),
        _ => record_end(project, task, &pull, head.as_ref(), say),
    }
}

/// Whether another process has not meanwhile moved the task on, or its pull request.
fn is_as_seen(now: &Task, seen: &Task) -> bool {
    now.stage() == seen.stage() && now.pull_request() == seen.pull_request()
}

fn stand(project: &Project, task: &Task, standing: Standing) -> Result<()> {
    transact::change(project, |tx| {
        if is_as_seen(&tx.store().task(task.key())?, task) {
            tx.apply(task.key(), Transition::Propose(PullStep::Stand(standing)))?;
        }
        Ok(())
    })
}

/// For a pull request that is merged or closed, or whose branch has no `head` any more.
pub(super) fn record_end(
    project: &Project,
    task: &Task,
    pull: &Pull,
    head: Option<&CommitId>,
    say: Sink,
) -> Result<()> {
    if let PullState::Merged(commit) = &pull.state {
        return record_merge(project, task, pull, commit, say);
    }
    let (standing, what) = match head {
        Some(_) => (Standing::Closed, "was closed"),
        None => (Standing::BranchDeleted, "has lost its branch"),
    };
    if !task.has_halted_pull_request() {
        say(&format!("{} waits for you: pull request #{} {what}.", task.name(), pull.number));
    }
    stand(project, task, standing)
}

fn record_merge(project: &Project, task: &Task, pull: &Pull, commit: &CommitId, say: Sink) -> Result<()> {
    let repo = project.repo();
    let is_on_trunk =
        || Ok::<_, Error>(repo.has_object(commit)? && repo.is_ancestor(commit, &project.trunk()?.commit)?);
    if !is_on_trunk()? {
        remote::fetch(project, None)?;
    }
    let trunk = project.trunk()?;
    if !is_on_trunk()? {
        return Err(Error::failed(format!(
            "pull request #{} is merged as {}, which {trunk} lacks",
            pull.number,
            commit.short()
        ))
        .hint("If it went into another branch, the task lands once the trunk has that."));
    }
    let pushed = task.pull_request().map(|known| &known.pushed);
    let is_whole = task.finished_commit().is_some_and(|tip| *tip == pull.head || Some(tip) == pushed);
    let merge = Merge { commit: commit.clone(), before: trunk_before(project, task, pull, commit)?, is_whole };
    // First, since a task that has landed is not looked at again.
    trunk::follow_remote(project, say)?;
    {
        let _deciding = project.store.lock_finished_tasks()?;
        stand(project, task, Standing::Merged(merge))?;
    }
    if !is_whole {
        let (number, name) = (pull.number, task.name());
        say(&format!("Pull request #{number} was merged while {name} went on. What it has gained since gets another."));
    }
    waiting::catch_up(project, &trunk, say)
}

/// The trunk as it was before the merge. GitHub does not say how it has merged, but a rebase shows in its copies.
fn trunk_before(project: &Project, task: &Task, pull: &Pull, merged: &CommitId) -> Result<CommitId> {
    let repo = project.repo();
    let mut last = repo.commit(merged)?;
    if last.parents.len() == 1 {
        repo.fetch_from(project.settings.land.remote(), &pull.head)?;
        let mut originals = own_commits(&repo, task, pull, merged)?;
        let likeness = |commit: &Commit| (commit.author.clone(), commit.message.trim().to_owned());
        let mut first_copy = None;
        while let Some(place) = originals.iter().position(|original| likeness(original) == likeness(&last)) {
            originals.swap_remove(place);
            let Some(parent) = last.parents.first() else { break };
            let earlier = repo.commit(parent)?;
            first_copy = Some(std::mem::replace(&mut last, earlier));
        }
        last = first_copy.unwrap_or(last);
    }
    Ok(last.parents.first().unwrap_or(merged).clone())
}

/// The pull request's commits, without those that it has taken from the trunk.
fn own_commits(repo: &Repo, task: &Task, pull: &Pull, merged: &CommitId) -> Result<Vec<Commit>> {
    let base = task.record().branch.iter().map(|branch| branch.base.clone());
    // A trunk that was fast-forwarded to the head would hide them all.
    let trunk = (*merged != pull.head).then(|| merged.clone());
    let ids = repo.commits_between(slice::from_ref(&pull.head), &Vec::from_iter(base.chain(trunk)))?;
    ids.iter().map(|id| repo.commit(id)).collect()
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
        project.repo().keep(&format!("synced/{added}"), added)?;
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
