//! What a task would change on the branch that it lands on.

use super::landed::{self, Presence};
use super::landing::Cargo;
use super::project::Project;
use super::task_refs::HandEdit;
use crate::error::Result;
use crate::git::{DiffForm, Effect, Patch, Preview, Repo};
use crate::model::branches::TaskBranch;
use crate::model::ids::{CommitId, TaskName};
use crate::model::task::Task;
use crate::text;

/// How much of a task's work is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Span {
    Whole,
    /// Since the operator last sent it back.
    SinceReview,
}

#[derive(Default)]
pub(crate) struct TaskDiff {
    pub(crate) patch: Patch,
    /// The branch or the roles that would get the change. It is empty for a change that has arrived, or never will.
    pub(crate) receiver: String,
    /// The last commit of the change's history that is no part of it.
    pub(crate) base: Option<CommitId>,
    /// What the reader must know beside it, a sentence each.
    pub(crate) remarks: Vec<String>,
    /// Prints all of it. It is empty if there is no diff to give, and a remark says why.
    pub(crate) command: String,
}

impl TaskDiff {
    fn none(why: String) -> Self {
        Self { remarks: vec![why], ..Self::default() }
    }
}

fn diff_command(name: &TaskName) -> String {
    format!("swarmctl task diff {}", text::quote(name.as_str()))
}

/// The branch on which the task lands, by its name and its commit.
fn target(project: &Project, task: &Task) -> Result<(String, CommitId)> {
    if let (Some(parent), Some(own)) = (task.parent(), &task.record().branch) {
        let tip = project.store.record_of(parent)?.branch.map_or(own.origin().clone(), |branch| branch.tip);
        return Ok((parent.name.to_string(), tip));
    }
    if project.team.has_task_branches() {
        let trunk = project.trunk()?;
        return Ok((trunk.to_string(), trunk.commit));
    }
    let repo = project.repo();
    Ok((repo.branch()?.unwrap_or_else(|| "HEAD".into()), repo.require_head()?))
}

pub(crate) fn of(project: &Project, task: &Task, span: Span, form: DiffForm) -> Result<TaskDiff> {
    match task.tip() {
        Some(tip) => at(project, task, tip, span, form),
        None => Ok(TaskDiff::none(format!("No commit has been handed on for {} yet.", task.name()))),
    }
}

/// Of a task whose own commits are gone, or whose parent's are. The commit that has landed it has their sum.
fn of_pruned(project: &Project, task: &Task, tip: &CommitId, form: DiffForm) -> Result<TaskDiff> {
    let repo = project.repo();
    let name = task.name();
    let Some(commit) = project.last_landing(task)? else {
        return Ok(TaskDiff::none(match project.store.ancestors(task.record())?.pop() {
            Some(whole) if task.is_in() => {
                format!("The commits of {name} are pruned. Its change is a part of: {}", diff_command(&whole.name))
            }
            Some(_) => format!("The commits of {name}, or those of its parent, are pruned."),
            None => format!("The commit of {name}, {}, is no longer in this repository.", tip.short()),
        }));
    };
    let base = landed::trunk_before(&repo, task, &commit)?;
    let patch = Preview::of(&repo, &commit)?.diff(&repo.tree_name(base.as_ref())?, commit.as_str(), form)?;
    let remarks = vec![format!("The commits of {name} are pruned. This is what it landed, as {}.", commit.short())];
    Ok(TaskDiff { patch, receiver: String::new(), base, remarks, command: diff_command(name) })
}

/// The commit together with what the operator has added to the task's branch.
fn with_additions(
    repo: &Repo,
    preview: &Preview,
    task: &Task,
    tip: &CommitId,
    remarks: &mut Vec<String>,
) -> Result<CommitId> {
    let mut tip = tip.clone();
    match HandEdit::of(repo, task)? {
        HandEdit::None => {}
        HandEdit::Rewritten => remarks.push(HandEdit::explain_rewrite(task)),
        HandEdit::Added(added) => match preview.merged(&tip, &added)? {
            (merged, None) => {
                remarks.push("This includes the commits that were added to its branch by hand.".to_owned());
                tip = merged;
            }
            (_, Some(conflict)) => remarks.push(format!(
                "The commits that were added to its branch by hand conflict with it in {conflict}, \
                 and are left out here."
            )),
        },
    }
    Ok(tip)
}

/// A task's diff, with `tip` as the commit that the task has come to.
pub(super) fn at(project: &Project, task: &Task, tip: &CommitId, span: Span, form: DiffForm) -> Result<TaskDiff> {
    let repo = project.repo();
    let name = task.name();
    let (target, head) = target(project, task)?;
    if !repo.has_object(tip)? || !repo.has_object(&head)? {
        return of_pruned(project, task, tip, form);
    }
    let preview = Preview::of(&repo, &head)?;
    let base = task.record().branch.as_ref().map(TaskBranch::origin);
    let mut remarks = Vec::new();
    let tip = with_additions(&repo, &preview, task, tip, &mut remarks)?;
    let fork_point = preview.fork_point(&tip, base)?.unwrap_or(head.clone());

    let reviewed = if span == Span::SinceReview { task.record().reviewed.as_ref() } else { None };
    if span == Span::SinceReview && reviewed.is_none() {
        remarks.push(format!("{name} has not been sent back, so this is all of it."));
    }
    let presence = project.presence_of(task)?;
    let receiver = if presence.has_landed() || task.is_cancelled() { String::new() } else { target.clone() };
    let (old, new) = match (reviewed, presence, base) {
        (Some(reviewed), presence, _) => {
            // What it has since merged of the target is none of its doing.
            let taken_in = if presence == Presence::Absent { &fork_point } else { base.unwrap_or(reviewed) };
            let (old, conflict) = preview.merged(reviewed, taken_in)?;
            remarks.extend(conflict.map(|conflict| format!("What you reviewed conflicts with {target} in {conflict}. The diff shows that conflict being resolved.")));
            (old.to_string(), tip.to_string())
        }
        (None, Presence::Squashed(commit), _) => {
            remarks.push(format!("{name} has landed on {target} as {}.", commit.short()));
            (repo.tree_name(landed::trunk_before(&repo, task, &commit)?.as_ref())?, commit.to_string())
        }
        (None, Presence::Merged | Presence::Empty, Some(base)) => {
            remarks.push(format!("{name} has landed on {target}."));
            (base.to_string(), tip.to_string())
        }
        (None, Presence::Merged | Presence::Empty, None) => {
            remarks.push(format!(
                "{name} has landed on {target}. With role branches, only its handoffs keep their diffs."
            ));
            return Ok(TaskDiff { remarks, ..TaskDiff::default() });
        }
        (None, Presence::Absent | Presence::Reverted(_), _) => match preview.effect(&tip, base)? {
            (Effect::Conflicts(paths), _) => {
                remarks.push(format!(
                    "{name} conflicts with {target} in {paths}. This is its change to what it began from."
                ));
                (fork_point.to_string(), tip.to_string())
            }
            (_, tree) => (head.to_string(), tree),
        },
    };
    if base.is_none() {
        let all = project.store.all_tasks()?;
        remarks.extend(Cargo::of(&repo, &tip, &head, std::slice::from_ref(task.key()), &all)?.sentences(name.as_str()));
    }
    let flag = if reviewed.is_some() { " --since-review" } else { "" };
    let command = diff_command(name) + flag;
    Ok(TaskDiff { patch: preview.diff(&old, &new, form)?, receiver, base: Some(fork_point), remarks, command })
}
