//! `swarmctl hotfix`: let an orchestrator commit delegated files once.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::model::ids::TaskRef;
use crate::model::notice::AlertKind;
use crate::model::team::{Actor, Worker};
use crate::ops::{delegation, transact};
use crate::store::files;
use crate::text;
use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::{Queue, Snapshot};
use crate::views::{identity, progress};

/// Lifts `delegated` and `writes` for the next commit of these paths. Returns for whom, and the paths in its worktree.
pub(crate) fn hotfix<'p>(
    project: &'p Project,
    actor: Actor<'p>,
    paths: &[PathBuf],
    reason: &str,
) -> Result<(&'p Worker, Vec<String>)> {
    let snapshot = Snapshot::take(project)?;
    let none_open = || {
        Error::refused("a hotfix reaches into an open delegation, and there is none")
            .hint("The operator can lift a rule with `swarmctl allow ROLE RULE --path GLOB --reason TEXT`.")
    };
    let worker = delegation::orchestrator(project, actor, &snapshot.state, None).ok_or_else(none_open)?;
    let role = &worker.role.name;
    let mut tasks: Vec<_> = snapshot.state.delegations_by(role).map(|open| open.task.clone()).collect();
    if tasks.is_empty() {
        return Err(none_open());
    }
    let paths: Vec<_> = paths.iter().map(|path| relative(project, path)).collect::<Result<_>>()?;
    let mut covering = progress::delegated(project, &snapshot.state, &worker.role)?;
    covering.retain(|open| paths.iter().any(|path| open.covers(path)));
    if !covering.is_empty() {
        tasks = covering.into_iter().map(|open| open.task).collect();
    }
    if actor != Actor::Operator {
        let overview = Overview::of(project, &snapshot)?;
        for task in &tasks {
            refuse_while_delegate_works(&snapshot, &overview, worker, task)?;
        }
    }
    let summary =
        format!("{role} makes a hotfix in {}: {}", text::excerpt(&paths.join(", "), 300), text::excerpt(reason, 300));
    transact::change(project, |tx| {
        let lifted = &mut tx.state.of_mut(worker).hotfix;
        let is_lifted_already = paths.iter().all(|path| lifted.contains(path));
        lifted.extend(paths.clone());
        let is_repeat = is_lifted_already && tx.state.alerts.iter().any(|alert| alert.summary == summary);
        if !is_repeat {
            tx.alert(AlertKind::Hotfix, role, tasks.first(), summary);
        }
        Ok(())
    })?;
    Ok((worker, paths))
}

fn relative(project: &Project, typed: &Path) -> Result<String> {
    let file = files::canonical(typed);
    if let Some(top) = identity::checkout_around(project, &file)
        && let Ok(path) = file.strip_prefix(top)
        && !file.is_dir()
    {
        return Ok(path.to_string_lossy().into_owned());
    }
    Err(Error::failed(format!("{} is not a file of this project", typed.display()))
        .hint("Name each file that the hotfix changes."))
}

fn refuse_while_delegate_works(
    snapshot: &Snapshot,
    overview: &Overview,
    orchestrator: &Worker,
    task: &TaskRef,
) -> Result<()> {
    let has_it = |queue: &Queue| {
        queue.worker != orchestrator
            && (queue.claim.holds(task) || queue.inbox.iter().any(|mail| mail.message.carries(task)))
    };
    let delegates: Vec<_> = overview
        .workers()
        .filter(|view| snapshot.queues.iter().any(|queue| queue.worker.name == view.worker && has_it(queue)))
        .collect();
    if !delegates.is_empty() && delegates.iter().all(|view| view.state.is_out_of_action()) {
        return Ok(());
    }
    let states = text::join(delegates.iter().map(|view| format!("; {} is {}", view.worker, view.state)), "");
    Err(Error::refused(format!("a hotfix is only for when the delegate is stalled or dead{states}")).hint(format!(
        "Wait for the result, or take the task back with `swarmctl recall {}`.",
        text::quote(task.name.as_str())
    )))
}
