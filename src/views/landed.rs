//! Git's word on which finished tasks have landed.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::format::byline;
use crate::format::landing::{self, Mark, TRAILERS};
use crate::git::Repo;
use crate::model::ids::{CommitId, TaskId};
use crate::model::task::Task;

/// What the branch on which a task lands has of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Absent,
    /// Its own commits, or copies of them after a rebase.
    Merged,
    /// This one commit in their place, or the one with which its pull request was merged.
    Squashed(CommitId),
    /// It changed nothing, so there is nothing to have.
    Empty,
    /// It has landed, and this commit has undone it.
    Reverted(CommitId),
}

impl Presence {
    pub(crate) fn has_landed(&self) -> bool {
        matches!(self, Self::Merged | Self::Squashed(_) | Self::Empty)
    }
}

/// The presence of each of these tasks, in their order. A task that had a branch of its own is looked for on `trunk`,
/// if there is one. Any other is looked for on the main checkout's HEAD.
pub(crate) fn presence(repo: &Repo, trunk: Option<&CommitId>, tasks: &[Task]) -> Result<Vec<Presence>> {
    // The delivery pass alone merges a subtask into its parent's branch, so there the record has the last word.
    let lands_in_parent = |task: &Task| task.parent().is_some() && task.record().branch.is_some();
    let finished = tasks.iter().filter(|task| task.finished_commit().is_some() && !lands_in_parent(task));
    let (with_branch, without): (Vec<_>, Vec<_>) = finished.partition(|task| task.record().branch.is_some());
    let is_asked = !(with_branch.is_empty() && without.is_empty()) && repo.checkout().is_ok();
    let head = if is_asked { repo.head()? } else { None };

    let mut found = HashMap::new();
    if let Some(head) = &head {
        found.extend(merged(repo, head, &without)?.into_iter().map(|id| (id, Presence::Merged)));
    }
    if let Some(trunk) = trunk.or(head.as_ref()) {
        found.extend(on_trunk(repo, trunk, &with_branch)?);
    }
    let of_task = |task: &Task| match task.finished_commit() {
        Some(_) if lands_in_parent(task) && task.is_in() => Presence::Merged,
        // The first release landed SwarmForge's cards without noting the commit, so there is none to ask about.
        None if task.is_finished() && task.record().landed_at.is_some() => Presence::Merged,
        _ => found.remove(&task.key().id).unwrap_or(Presence::Absent),
    };
    Ok(tasks.iter().map(of_task).collect())
}

/// The tasks whose commits `head` has. Only for one that has been seen to land are rebased copies looked for.
fn merged<'t>(repo: &Repo, head: &CommitId, tasks: &[&'t Task]) -> Result<HashSet<&'t TaskId>> {
    if tasks.is_empty() {
        return Ok(HashSet::new());
    }
    let mut commits = repo.reached_by(head, tasks.iter().filter_map(|task| task.finished_commit()))?;
    let mut left: Vec<_> =
        tasks.iter().filter_map(|task| task.record().landed_at.zip(task.finished_commit())).collect();
    left.retain(|(_, commit)| !commits.contains(*commit));
    left.sort_by_key(|(at, _)| Reverse(*at));
    commits.extend(repo.replayed_in(head, left.into_iter().map(|(_, commit)| commit))?);
    let is_there = |task: &&&Task| task.finished_commit().is_some_and(|commit| commits.contains(commit));
    Ok(tasks.iter().filter(is_there).map(|task| &task.key().id).collect())
}

/// The commit with which a task last landed on the trunk, whatever has become of the task since.
pub(crate) fn last_landing(repo: &Repo, trunk: &CommitId, task: &Task) -> Result<Option<CommitId>> {
    Ok(latest_marks(repo, trunk, &[task], &[Mark::Lands])?.remove(&task.key().id).map(|(_, commit)| commit))
}

/// For each task that a commit of the trunk gives one of these marks, the latest such commit.
fn latest_marks(
    repo: &Repo,
    trunk: &CommitId,
    tasks: &[&Task],
    wanted: &[Mark],
) -> Result<HashMap<TaskId, (Mark, CommitId)>> {
    let bases: HashSet<_> = tasks.iter().filter_map(|task| Some(&task.record().branch.as_ref()?.base)).collect();
    if bases.is_empty() {
        return Ok(HashMap::new());
    }
    let newest_first =
        repo.commits_with_line(trunk, &[&TRAILERS[..], &[byline::REVERTS]].concat(), &Vec::from_iter(bases))?;
    let merges = pull_request_merges(repo, trunk, tasks)?;
    let mut marked: Vec<_> = merges.iter().map(|(task, commit)| (commit.clone(), task.clone(), Mark::Lands)).collect();
    for commit in newest_first.iter().rev() {
        let mut marks: Vec<_> = landing::marks(&commit.message).collect();
        // A plain `git revert` of a commit that has a mark does the opposite to that task.
        for reverted in if marks.is_empty() { byline::reverted_commits(&commit.message) } else { Vec::new() } {
            let undone = marked.iter().filter(|(id, ..)| id.as_str().starts_with(reverted));
            marks.extend(undone.map(|(_, task, mark)| (task.clone(), mark.opposite())));
        }
        marked.extend(marks.into_iter().map(|(task, mark)| (commit.id.clone(), task, mark)));
    }
    marked.retain(|(.., mark)| wanted.contains(mark));
    let mut latest: HashMap<_, _> = marked.into_iter().map(|(commit, task, mark)| (task, (mark, commit))).collect();
    // What lies behind a merge was about an earlier attempt.
    for (task, merge) in merges {
        if repo.is_ancestor(&latest[&task].1, &merge)? {
            latest.insert(task, (Mark::Lands, merge));
        }
    }
    Ok(latest)
}

/// The commits of the trunk with which pull requests of these tasks were merged. Such a commit need have no trailer.
fn pull_request_merges(repo: &Repo, trunk: &CommitId, tasks: &[&Task]) -> Result<Vec<(TaskId, CommitId)>> {
    let merge = |task: &&Task| Some((task.key().id.clone(), task.whole_merge()?.commit.clone()));
    let mut merges: Vec<_> = tasks.iter().filter_map(merge).collect();
    let reached = repo.reached_by(trunk, merges.iter().map(|(_, commit)| commit))?;
    merges.retain(|(_, commit)| reached.contains(commit));
    Ok(merges)
}

/// The trunk just before it got a task, for one whose presence is [`Presence::Squashed`] with this commit.
pub(crate) fn trunk_before(repo: &Repo, task: &Task, commit: &CommitId) -> Result<Option<CommitId>> {
    match task.whole_merge() {
        Some(merge) if merge.commit == *commit => Ok(Some(merge.before.clone())),
        _ => repo.first_parent(commit),
    }
}

fn on_trunk<'t>(repo: &Repo, trunk: &CommitId, tasks: &[&'t Task]) -> Result<HashMap<&'t TaskId, Presence>> {
    let marks = latest_marks(repo, trunk, tasks, &[Mark::Lands, Mark::Reverts])?;
    let is_squashed = |task: &Task| matches!(marks.get(&task.key().id), Some((Mark::Lands, _)));
    let unmarked: Vec<_> = tasks.iter().copied().filter(|task| !is_squashed(task)).collect();
    let merged = merged(repo, trunk, &unmarked)?;

    let mut found = HashMap::new();
    for task in tasks {
        let id = &task.key().id;
        let record = task.record();
        let Some(branch) = &record.branch else { continue };
        let was_seen = record.landed_at.is_some();
        // One that was reopened after its revert is a new attempt, and may since have been merged by hand.
        let is_merged_after = |revert| {
            Ok::<_, Error>(
                merged.contains(id)
                    && repo.is_ancestor(&branch.tip, trunk)?
                    && !repo.is_ancestor(&branch.tip, revert)?,
            )
        };
        let presence = match marks.get(id) {
            Some((Mark::Lands, commit)) => Presence::Squashed(commit.clone()),
            _ if was_seen && record.landing.is_empty => Presence::Empty,
            Some((Mark::Reverts, commit)) if was_seen && !is_merged_after(commit)? => {
                Presence::Reverted(commit.clone())
            }
            _ if !merged.contains(id) => Presence::Absent,
            _ if branch.tip == branch.base => Presence::Empty,
            _ => Presence::Merged,
        };
        found.insert(id, presence);
    }
    Ok(found)
}
