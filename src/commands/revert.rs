//! `swarmctl task revert`: undo a landed task with one commit, which is tested like any other.

use crate::error::{Error, Result};
use crate::format::landing;
use crate::model::ids::{CommitId, OPERATOR};
use crate::model::task::Task;
use crate::model::transition::Transition;
use crate::ops::landing::bench::{Bench, Committed};
use crate::ops::landing::pull_requests::reverting::RevertRequest;
use crate::ops::landing::queue;
use crate::ops::landing::trunk::{self, Advance, MAX_REBUILDS};
use crate::ops::sink::Sink;
use crate::ops::{remote, transact};
use crate::text;
use crate::views::landed::{self, Presence};
use crate::views::project::Project;
use crate::views::trunk::Trunk;
use crate::views::{task_report, tasks};

/// A commit whose merge undoes the task, and the message for that.
struct Undoing {
    commit: CommitId,
    message: String,
    landed_as: CommitId,
}

/// Reports through `say`.
pub(crate) fn revert(project: &Project, name: &str, say: Sink) -> Result<()> {
    let key = tasks::look_up(&project.store, name)?.task;
    let name = &key.name;
    let task = project.store.task(&key)?;
    if !project.team.has_task_branches() || (task.is_finished() && task.record().branch.is_none()) {
        return Err(by_a_new_task(
            format!("{name} has no branch of its own, so its commits cannot be told from others'"),
            name.as_str(),
        ));
    }
    if let Some(parent) = task.parent() {
        return Err(by_a_new_task(
            format!("{name} is a subtask, and has no commit apart from that of {}", parent.name),
            name.as_str(),
        ));
    }
    if let Some(earlier) = task.pull_request().and_then(|pull| pull.follows) {
        return Err(by_a_new_task(
            format!("a part of {name} was merged before the rest, as #{earlier}"),
            name.as_str(),
        ));
    }
    if project.lands_by_pull_request() {
        remote::fetch(project, None)?;
    }
    let lock = queue::take_turn(project, say)?;
    let bench = Bench::open(project, &lock, &project.trunk()?.commit, say)?;
    for _ in 0..MAX_REBUILDS {
        let trunk = project.trunk()?;
        let task = project.store.task(&key)?;
        let Some(undoing) = undoing(project, &task, say)? else { return Ok(()) };
        let request = project.lands_by_pull_request().then(|| RevertRequest::of(project, &task, &undoing.landed_as));
        if let Some(sentence) = request.as_ref().map(RevertRequest::existing).transpose()?.flatten() {
            say(&sentence);
            return Ok(());
        }
        let commit = build(&bench, &trunk, &task, &undoing)?;
        if request.is_none()
            && let Some(error) = trunk::obstruction(project, &trunk, &commit)?
        {
            return Err(error);
        }
        say(&format!("Testing the revert of {name} on {trunk} ({}).", trunk.commit.short()));
        if let Some(failure) = bench.test(&commit, std::slice::from_ref(&key))? {
            let cause = format!(
                "{name} is not reverted: {} does not pass without it. {}",
                trunk.name,
                text::hang(&failure.account)
            );
            return Err(by_a_new_task(cause, name.as_str()));
        }
        if let Some(request) = request {
            say(&request.open(&bench, &commit)?);
            return Ok(());
        }
        match trunk::advance(project, &trunk, &commit, say)? {
            Advance::Done => {
                transact::change(project, |tx| tx.apply(&key, Transition::Revert(commit.clone())))?;
                say(&format!("Reverted {name} ({}) on {}.", commit.short(), trunk.name));
                return Ok(());
            }
            Advance::Obstructed(error) => return Err(error),
            Advance::TrunkHasMoved => say(&format!("{} has changed meanwhile. Building again.", trunk.name)),
        }
    }
    Err(trunk::keeps_moving(&project.trunk()?.name))
}

fn by_a_new_task(cause: String, name: &str) -> Error {
    let text = text::quote(&format!("Undo {name}"));
    Error::failed(cause).hint(format!("Nothing was changed. Give it to the team: swarmctl task new NAME --text {text}"))
}

/// `None` if there is nothing to undo.
fn undoing(project: &Project, task: &Task, say: Sink) -> Result<Option<Undoing>> {
    let repo = project.repo();
    let name = task.name();
    let (landed_as, before, title) = match (project.presence_of(task)?, &task.record().branch) {
        (Presence::Squashed(commit), _) => {
            // After a pull request, the subject may be that of a merge or of only the last commit.
            let title = match task.whole_merge() {
                Some(_) => task_report::title(project, task, &task_report::commits(project, task)?),
                None => repo.commit(&commit)?.subject().to_owned(),
            };
            (commit.clone(), landed::trunk_before(&repo, task, &commit)?, title)
        }
        (Presence::Merged, Some(branch)) => {
            // What else it has merged may have been on the trunk before it, and must stay.
            let commits = task_report::commits(project, task)?;
            if commits.iter().any(|made| made.role == OPERATOR) {
                return Err(Error::refused(format!(
                    "{name} was merged by hand, and holds commits that no role made for it"
                ))
                .hint("Nothing was changed. Revert your merge yourself: git revert -m 1 MERGE"));
            }
            let title = task_report::title(project, task, &commits);
            (branch.tip.clone(), Some(branch.base.clone()), title)
        }
        (Presence::Reverted(commit), _) => {
            say(&format!("{name} is reverted already, by {}.", commit.short()));
            return Ok(None);
        }
        (Presence::Empty, _) => {
            say(&format!("{name} landed without a commit of its own, so there is nothing to revert."));
            return Ok(None);
        }
        (Presence::Absent | Presence::Merged, _) => {
            return Err(Error::refused(format!("{name} has not landed, so there is nothing to revert"))
                .hint(format!("To drop it: swarmctl task cancel {}", text::quote(name.as_str()))));
        }
    };
    let message = landing::revert_message(task.key(), &title, &landed_as);
    Ok(Some(Undoing { commit: repo.undoing(&landed_as, before.as_ref())?, message, landed_as }))
}

fn build(bench: &Bench, trunk: &Trunk, task: &Task, undoing: &Undoing) -> Result<CommitId> {
    let repo = &bench.repo;
    let name = task.name();
    bench.reset(&trunk.commit)?;
    // After a rebase, the trunk has only a copy of what was merged by hand.
    let undone = repo.first_parent(&undoing.commit)?.unwrap_or(trunk.commit.clone());
    let merged = repo.merge_trees(&repo.continuing(&undone, &trunk.commit)?, &undoing.commit)?;
    if let Some(paths) = merged.conflict() {
        return Err(by_a_new_task(
            format!("{name} is not reverted: later commits have changed its lines in {paths}"),
            name.as_str(),
        ));
    }
    if merged.tree == repo.commit(&trunk.commit)?.tree {
        return Err(Error::refused(format!("the changes of {name} are undone on {} already", trunk.name))
            .hint(format!("`git log {}` shows by which commit.", trunk.name)));
    }
    match bench.commit(&trunk.commit, &merged.tree, &undoing.message)? {
        Committed::As(commit) => Ok(commit),
        Committed::Refused(said) => {
            Err(Error::failed(format!("a hook refused the revert of {name}:\n  {}", text::hang(&said)))
                .hint("Nothing was changed. Put that right, then run the command again."))
        }
    }
}
