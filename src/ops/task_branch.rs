//! Keeping a task's refs in step. Its record says where its tip is, and they follow.

use super::sink::Sink;
use super::transact;
use crate::format::byline;
use crate::model::task::Task;
use crate::model::transition::Transition;

use crate::error::{Result, tolerate};
use crate::format::landing;
use crate::git::{RefMove, Repo, branch_ref};
use crate::model::branches::TaskBranch;
use crate::model::ids::{CommitId, TaskRef};
use crate::text;
use crate::views::project::Project;
use crate::views::task_refs::{HandEdit, keeper, last_shown};

/// A name for the task's branch that no other branch has, and that no other card could want.
pub(crate) fn free_name(project: &Project, task: &TaskRef) -> Result<String> {
    let name = landing::branch_name(task.name.as_str());
    let board = project.store.board()?;
    let mut others = board.rows().iter().filter(|row| row.task != *task);
    let is_wanted = others.any(|row| text::same_name(&landing::branch_name(row.task.name.as_str()), &name));
    if is_wanted || project.repo().branch_tip(&name)?.is_some() {
        return Ok(format!("{name}-{}", &text::digest(task.id.as_str())[..6]));
    }
    Ok(name)
}

/// What brings the ref that keeps a task's tip up to it. Another process may have read a later tip, and been quicker.
fn keeping(repo: &Repo, task: &TaskRef, tip: &CommitId) -> Result<Vec<RefMove>> {
    let kept = repo.reference(&keeper(task))?;
    if !repo.has_object(tip)? || kept.as_ref().map_or(Ok(false), |kept| repo.is_ancestor(tip, kept))? {
        return Ok(Vec::new());
    }
    Ok(vec![RefMove { name: keeper(task), from: kept, to: Some(tip.clone()) }])
}

/// Sees to it that the tip is kept, and leaves the branch alone.
pub(crate) fn keep_tip(project: &Project, task: &TaskRef) -> Result<()> {
    let Some(branch) = project.store.record_of(task)?.branch else { return Ok(()) };
    let repo = project.repo();
    repo.move_refs(&keeping(&repo, task, &branch.tip)?)
}

/// Keeps a commit that a task's next claim is to merge, since it may be on no branch by then.
pub(crate) fn keep_synced(project: &Project, commit: &CommitId) -> Result<()> {
    project.repo().keep(&format!("synced/{commit}"), commit).map(drop)
}

/// Brings the refs up to the tip. The branch stays while it is checked out, or has been changed by hand.
///
/// A kill or a sandbox may keep this from happening. Every delivery, claim and landing of the task makes up for it.
pub(crate) fn show_tip(project: &Project, task: &TaskRef, sink: Sink) -> Result<()> {
    if project.is_host() {
        return Ok(());
    }
    let record = project.store.record_of(task)?;
    let (Some(TaskBranch { name, tip, .. }), None) = (&record.branch, record.landed_at) else { return Ok(()) };
    let repo = project.repo();
    let was_shown = repo.reference(&last_shown(task))?;
    let shown = repo.branch_tip(name)?;

    let moves = keeping(&repo, task, tip)?;
    let is_behind = match &shown {
        Some(shown) => {
            shown != tip
                && HandEdit::by_record(&repo, task, &record)? == HandEdit::None
                && repo.worktree_of(name)?.is_none()
        }
        None => true,
    };
    if !is_behind {
        return repo.move_refs(&moves);
    }
    let showing = vec![
        RefMove { name: branch_ref(name), from: shown.clone(), to: Some(tip.clone()) },
        RefMove { name: last_shown(task), from: was_shown.clone(), to: Some(tip.clone()) },
    ];
    match repo.move_refs(&[moves.clone(), showing].concat()) {
        Ok(()) if project.store.record_of(task)?.landed_at.is_some() => remove_if_shown_late(project, task)?,
        Ok(()) if shown.is_none() && was_shown.is_some() => {
            sink(&format!("NOTICE: the branch {name} was gone, and is made again at the tip of {}.", task.name));
        }
        Ok(()) => {}
        Err(_) if repo.branch_tip(name)?.as_ref() == Some(tip) => {}
        Err(error) => {
            sink(&format!(
                "NOTICE: the branch {name} could not be set; the task goes on without it: {}",
                error.message()
            ));
            repo.move_refs(&moves)?;
        }
    }
    Ok(())
}

/// The same for a step that goes ahead whatever becomes of the refs.
pub(crate) fn try_to_show_tip(project: &Project, task: &TaskRef, sink: Sink) {
    tolerate(show_tip(project, task, sink), "set a task's refs to its tip");
}

/// Deletes the branch of a task that has landed or is cancelled, and loses no commit. Returns the ref that keeps the tip.
pub(crate) fn retire(project: &Project, task: &TaskRef, sink: Sink) -> Result<Option<String>> {
    if project.store.record_of(task)?.branch.is_none() {
        return Ok(None);
    }
    retire_all(project, [task], sink)?;
    Ok(project.repo().reference(&keeper(task))?.map(|_| keeper(task)))
}

/// The same for several tasks, in one change of refs.
pub(crate) fn retire_all<'t>(
    project: &Project,
    tasks: impl IntoIterator<Item = &'t TaskRef>,
    sink: Sink,
) -> Result<()> {
    let repo = project.repo();
    let records: Vec<_> =
        tasks.into_iter().map(|task| Ok((task, project.store.record_of(task)?))).collect::<Result<_>>()?;
    let names = records.iter().filter_map(|(_, record)| Some(record.branch.as_ref()?.name.as_str()));
    let in_use = repo.worktrees_of(&Vec::from_iter(names))?;
    let mut moves = Vec::new();
    for (task, record) in &records {
        let Some(TaskBranch { name, tip, .. }) = &record.branch else { continue };
        moves.extend(keeping(&repo, task, tip)?);
        if let (Some(shown), None) = (repo.branch_tip(name)?, record.landed_at) {
            if let Some(worktree) = in_use.get(name) {
                let place = worktree.display();
                sink(&format!(
                    "NOTICE: the branch {name} stays, since it is checked out in {place}. What is committed on it from now on belongs to no task."
                ));
            } else {
                if !repo.is_ancestor(&shown, tip)? {
                    let saved = repo.keep_withdrawn(task.name.as_str(), &shown)?;
                    sink(&format!(
                        "NOTICE: {name} had commits that had not joined the task. They are saved as {saved}"
                    ));
                }
                moves.push(RefMove { name: branch_ref(name), from: Some(shown), to: None });
            }
        }
        moves.push(RefMove { name: last_shown(task), from: repo.reference(&last_shown(task))?, to: None });
    }
    repo.move_refs(&moves)
}

/// Deletes the branch of a task that has landed, if a process that had not heard of that has just made it again.
pub(crate) fn remove_if_shown_late(project: &Project, task: &TaskRef) -> Result<()> {
    let record = project.store.record_of(task)?;
    let (Some(TaskBranch { name, tip, .. }), Some(_)) = (&record.branch, record.landed_at) else { return Ok(()) };
    let repo = project.repo();
    if repo.reference(&last_shown(task))?.as_ref() != Some(tip) || repo.worktree_of(name)?.is_some() {
        return Ok(());
    }
    repo.move_refs(&[branch_ref(name), last_shown(task)].map(|name| RefMove {
        name,
        from: Some(tip.clone()),
        to: None,
    }))
}

/// What comes of the commits that the operator has added to a finished task's branch.
pub(crate) enum Additions {
    /// The task as it then is. There may have been none.
    Joined(Box<Task>),
    /// A role must resolve what this says.
    Conflict(String),
    /// The operator must undo what this says.
    Rewritten(String),
}

pub(crate) fn join_additions(project: &Project, task: &Task) -> Result<Additions> {
    let repo = project.repo();
    let (added, TaskBranch { name, tip, .. }) = match (HandEdit::of(&repo, task)?, &task.record().branch) {
        (HandEdit::Added(added), Some(branch)) => (added, branch),
        (HandEdit::Rewritten, _) => return Ok(Additions::Rewritten(HandEdit::explain_rewrite(task))),
        _ => return Ok(Additions::Joined(Box::new(task.clone()))),
    };
    let joined = if repo.is_ancestor(tip, &added)? {
        added
    } else {
        let merged = repo.merge_trees(tip, &added)?;
        if let Some(conflict) = merged.conflict() {
            let reason = format!("the commits that the operator added to {name} conflict with it in {conflict}");
            return Ok(Additions::Conflict(reason));
        }
        repo.commit_tree(
            &merged.tree,
            &[tip.clone(), added],
            &byline::merge_subject("the operator's commits", Some(name)),
        )?
    };
    let task = transact::change(project, |tx| tx.apply(task.key(), Transition::Join(joined)))?;
    try_to_show_tip(project, task.key(), &|_| {});
    Ok(Additions::Joined(Box::new(task)))
}
