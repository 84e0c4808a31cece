//! Asking how a pull request stands, and recording that it is merged, closed or gone.

use std::slice;

use crate::error::{Error, Result};
use crate::git::{Commit, Repo};
use crate::model::ids::CommitId;
use crate::model::pull_facts::{Pull, PullState};
use crate::model::pull_request::{Merge, PullRequest, Share, Standing};
use crate::model::task::Task;
use crate::model::transition::{PullStep, Transition};
use crate::ops::landing::{trunk, waiting};
use crate::ops::sink::Sink;
use crate::ops::{remote, transact};
use crate::views::project::Project;
use crate::views::task_refs::HandEdit;

/// Whether another process has not meanwhile moved the task on, or its pull request.
pub(super) fn is_as_seen(now: &Task, seen: &Task) -> bool {
    now.stage() == seen.stage() && now.pull_request() == seen.pull_request()
}

/// One step in a transaction of its own. Returns the task as it then is.
pub(super) fn record(project: &Project, task: &Task, step: PullStep) -> Result<Task> {
    transact::change(project, |tx| tx.apply(task.key(), Transition::Propose(step)))
}

/// Records how a pull request stands, unless that is out of date by now.
pub(super) fn stand(project: &Project, task: &Task, standing: Standing) -> Result<()> {
    transact::change(project, |tx| {
        if is_as_seen(&tx.store().task(task.key())?, task) {
            tx.apply(task.key(), Transition::Propose(PullStep::Stand(standing)))?;
        }
        Ok(())
    })
}

pub(super) fn ask_about(project: &Project, known: &PullRequest) -> Result<Option<Pull>> {
    remote::ask(project, |github| github.pull(known.number, &known.branch))
}

/// For a pull request that GitHub does not show. If its branch is gone too, the remote is another repository now.
pub(super) fn record_loss(project: &Project, task: &Task, head: Option<&CommitId>, say: Sink) -> Result<()> {
    match task.pull_request() {
        Some(known) if head.is_some() && known.is_open() => {
            Err(Error::failed(format!("GitHub shows no pull request #{} from {}", known.number, known.branch)).hint(
                "The login may not see it, or GH_REPO may name another repository. `gh auth status` shows whose login gh uses.",
            ))
        }
        _ => record_halt(project, task, head, say),
    }
}

/// For a pull request that is merged or closed, or whose branch has no `head` any more.
pub(super) fn record_end(
    project: &Project,
    task: &Task,
    pull: &Pull,
    head: Option<&CommitId>,
    say: Sink,
) -> Result<()> {
    match &pull.state {
        PullState::Merged(commit) => record_merge(project, task, pull, commit, say),
        _ => record_halt(project, task, head, say),
    }
}

fn record_halt(project: &Project, task: &Task, head: Option<&CommitId>, say: Sink) -> Result<()> {
    let (standing, what) = match head {
        Some(_) => (Standing::Closed, "was closed"),
        None => (Standing::BranchDeleted, "has lost its branch"),
    };
    if let Some(known) = task.open_pull_request() {
        say(&format!("{} waits for you: pull request #{} {what}.", task.name(), known.number));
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
    repo.fetch_from(project.settings.land.remote(), &pull.head)?;
    let holds = share(&repo, task, &pull.head)?;
    let before = trunk_before(&repo, task, pull, commit)?;
    let merge = Merge { commit: commit.clone(), before, head: pull.head.clone(), holds };
    // First, since a task that has landed is not looked at again.
    trunk::follow_remote(project, say)?;
    {
        let _deciding = project.store.lock_finished_tasks()?;
        stand(project, task, Standing::Merged(merge))?;
    }
    if holds == Share::Part {
        let number = pull.number;
        let name = task.name();
        say(&format!("Pull request #{number} was merged while {name} went on. What it has gained since gets another."));
    }
    waiting::catch_up(project, &trunk, say)
}

/// How much of the task a merge of `head` holds. If somebody has rewritten what was pushed, their version counts.
fn share(repo: &Repo, task: &Task, head: &CommitId) -> Result<Share> {
    let (Some(tip), None) = (task.finished_commit(), HandEdit::of(repo, task)?.added()) else { return Ok(Share::Part) };
    let is_pushed = task.pull_request().is_some_and(|known| known.pushed == *tip);
    let is_whole = repo.is_ancestor(tip, head)? || (is_pushed && !repo.is_ancestor(head, tip)?);
    Ok(if is_whole { Share::All } else { Share::Part })
}

/// The trunk as it was before the merge. GitHub does not say how it has merged, but a rebase shows in its copies.
fn trunk_before(repo: &Repo, task: &Task, pull: &Pull, merged: &CommitId) -> Result<CommitId> {
    let likeness = |commit: &Commit| (commit.author.clone(), commit.message.trim().to_owned());
    let last = repo.commit(merged)?;
    let Some(mut before) = last.parents.first().cloned() else { return Ok(last.id) };
    if last.parents.len() > 1 {
        return Ok(before);
    }
    let mut originals: Vec<_> = own_commits(repo, task, pull, merged)?.iter().map(likeness).collect();
    let mut commit = last;
    while let Some(place) = originals.iter().position(|original| *original == likeness(&commit))
        && let Some(parent) = commit.parents.first()
    {
        originals.swap_remove(place);
        before = parent.clone();
        commit = repo.commit(&before)?;
    }
    Ok(before)
}

/// The pull request's commits, without those that it has taken from the trunk.
fn own_commits(repo: &Repo, task: &Task, pull: &Pull, merged: &CommitId) -> Result<Vec<Commit>> {
    let base = task.record().branch.iter().map(|branch| branch.base.clone());
    // A trunk that was fast-forwarded to the head would hide them all.
    let trunk = (*merged != pull.head).then(|| merged.clone());
    let ids = repo.commits_between(slice::from_ref(&pull.head), &Vec::from_iter(base.chain(trunk)))?;
    ids.iter().map(|id| repo.commit(id)).collect()
}
