//! Landing with task branches: choosing what goes into the queue, and saying what has not come out.

use super::order::{Order, would_land};
use super::pull_requests;
use crate::error::{Error, Result};
use crate::git::{Effect, Preview};
use crate::model::ids;
use crate::model::task::Task;
use crate::ops::ending;
use crate::ops::landing::pull_requests::joining::foreign_commits;
use crate::ops::landing::{queue, waiting};
use crate::ops::sink::Sink;
use crate::ops::subtasks;
use crate::views::landed::Presence;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::task_refs::HandEdit;
use crate::views::{revision, tasks};

pub(super) fn land(project: &Project, order: &Order, named: &[Task], say: Sink) -> Result<()> {
    let is_by_pull_request = project.lands_by_pull_request();
    // It is asked before the wait for a turn. What another run then lands or sends back has still been asked for.
    let mut asked = if named.is_empty() { waiting::due(project)? } else { wanted(project, named, say)? };
    if is_by_pull_request && named.is_empty() {
        asked.retain(|task| !task.has_halted_pull_request());
    }
    if order.is_dry_run {
        return try_out(project, order, asked, say);
    }
    if is_by_pull_request {
        pull_requests::catch_up(project, named, say)?;
    }
    let lock = queue::take_turn(project, say)?;
    let keys: Vec<_> = asked.iter().map(|task| task.key().clone()).collect();
    let (parts, mut due): (Vec<_>, Vec<_>) =
        project.store.tasks(&keys)?.into_iter().partition(|task| task.parent().is_some());
    // The delivery pass has given up on these.
    for subtask in &parts {
        revision::require_reviewed(project, order.reviewed, [subtask])?;
        if let Some(said) = subtasks::merge(project, subtask)? {
            say(&said);
        }
    }
    waiting::sort(&mut due);
    let presence = project.presence(&due)?;
    let is_due = |(task, presence): &(Task, Presence)| {
        task.is_finished() && (!presence.has_landed() || task.record().landed_at.is_none())
    };
    let due: Vec<_> = due.into_iter().zip(presence).filter(is_due).map(|(task, _)| task).collect();
    if is_by_pull_request {
        pull_requests::push(project, &lock, order, named, due, say)?;
    } else {
        queue::run(project, &lock, &due, order.reviewed, say)?;
    }

    if named.is_empty() {
        let views = tasks::of_board(project, &Snapshot::take(project)?, &project.store.board()?, 0)?;
        if asked.is_empty() {
            say("Nothing to land: no finished task is waiting.");
        }
        if let Some(sentence) =
            tasks::name_those_that_left(&views, if is_by_pull_request { "the remote's trunk" } else { "this branch" })
        {
            say(&sentence);
        }
    }
    let now = project.store.tasks(&keys)?;
    let is_in_review = |task: &Task| is_by_pull_request && pull_requests::is_in_review(task);
    let is_missing = |(task, presence): &(&Task, Presence)| !presence.has_landed() && !is_in_review(task);
    let missing = now.iter().zip(project.presence(&now)?).filter(is_missing);
    let missing: Vec<_> = missing.map(|(task, _)| task.key().clone()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("not landed: {}", ids::task_names(&missing)))
        .hint("`swarmctl status` shows where each is now, and what needs you."))
}

/// Those of the named tasks that are not on the trunk.
fn wanted(project: &Project, named: &[Task], say: Sink) -> Result<Vec<Task>> {
    let mut wanted = Vec::new();
    for (task, presence) in named.iter().zip(project.presence(named)?) {
        let name = task.name();
        match (presence, &task.record().branch) {
            (presence, _)
                if presence.has_landed() && (task.record().landed_at.is_some() || task.record().branch.is_none()) =>
            {
                say(&format!("{name} has landed already."));
            }
            (_, None) => {
                let commit = task.finished_commit().map_or("COMMIT", |commit| commit.short());
                return Err(Error::refused(format!(
                    "{name} was made on role branches, so its commits cannot be told from others'"
                ))
                .hint(format!("Merge it yourself: git merge -m 'Merge the task into the trunk' {commit}")));
            }
            _ => {
                ending::refuse_if_only_git_can_restore(project, task)?;
                wanted.push(task.clone());
            }
        }
    }
    Ok(wanted)
}

/// Fails where a real run would, as far as that does not depend on hooks and checks.
fn try_out(project: &Project, order: &Order, mut tasks: Vec<Task>, say: Sink) -> Result<()> {
    let trunk = project.trunk()?;
    let repo = project.repo();
    waiting::sort(&mut tasks);
    if tasks.is_empty() {
        say("Nothing to land: no finished task is waiting.");
        return Ok(());
    }
    let mut preview = Preview::of(&repo, &trunk.commit)?;
    let mut kept_out = Vec::new();
    for (task, presence) in tasks.iter().zip(project.presence(&tasks)?) {
        let Some(branch) = &task.record().branch else { continue };
        let name = task.name();
        if let Some(parent) = task.parent() {
            say(&format!("Would try again to merge {name} into {}.", parent.name));
            continue;
        }
        // Each pull request meets the trunk alone.
        if project.lands_by_pull_request() {
            preview = Preview::of(&repo, &trunk.commit)?;
        }
        let effect = match HandEdit::of(&repo, task)? {
            HandEdit::None if presence.has_landed() => {
                say(&format!("{name} has landed already."));
                continue;
            }
            HandEdit::None => preview.squash(&branch.tip, &branch.base)?,
            HandEdit::Added(added) => match preview.merged(&branch.tip, &added)? {
                (tip, None) => preview.squash(&tip, &branch.base)?,
                (_, Some(conflict)) => Effect::Conflicts(conflict),
            },
            HandEdit::Rewritten => {
                say(&format!("{name} would wait for you: {}", HandEdit::explain_rewrite(task)));
                kept_out.push(task.key().clone());
                continue;
            }
        };
        if let Effect::Conflicts(conflict) = &effect {
            say(&format!("Would send {name} back to {}: it conflicts in {conflict}", project.fixer(task).name));
            kept_out.push(task.key().clone());
        } else if !project.lands_by_pull_request() {
            say(&would_land(task, &effect));
        } else if let Some(reason) = foreign_commits(project, task, order.unwanted)? {
            say(&format!("{name} would wait for you: {reason}"));
            kept_out.push(task.key().clone());
        } else {
            say(&pull_requests::would_do(project, task)?);
        }
    }
    let more = if project.lands_by_pull_request() {
        "GitHub to answer".to_owned()
    } else {
        format!("room in the checkout of {trunk}")
    };
    say(&format!("Nothing was changed. A real run also needs your hooks and checks to pass, and {more}."));
    if kept_out.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("would not land: {}", ids::task_names(&kept_out)))
        .hint("`swarmctl land` lands the others."))
}
