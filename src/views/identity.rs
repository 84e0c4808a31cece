//! Who is acting: a worker, or the operator.

use std::path::Path;

use super::project::Project;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::model::ids::OPERATOR;
use crate::model::team::{Actor, Worker};
use crate::text;

pub(crate) const ROLE_VARIABLE: &str = "SWARMFORGE_ROLE";

pub(crate) const WORKER_VARIABLE: &str = "SWARMFORGE_WORKER";
/// Where Claude Code makes worktrees for its subagents.
pub(crate) const SUBAGENT_WORKTREES: &str = ".claude/worktrees";

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// The variable that names who acts, and the name. An agent has both, and one who sets only the role for a command
/// means that role. So the worker counts only if it may be one of the role's.
fn declared() -> Option<(&'static str, String)> {
    match (variable(ROLE_VARIABLE), variable(WORKER_VARIABLE)) {
        (Some(role), Some(worker)) if !is_of_role(&worker, &role) => Some((ROLE_VARIABLE, role)),
        (_, Some(worker)) => Some((WORKER_VARIABLE, worker)),
        (role, None) => role.map(|role| (ROLE_VARIABLE, role)),
    }
}

fn is_of_role(worker: &str, role: &str) -> bool {
    let worker = worker.split_once('@').map_or(worker, |(name, _host)| name);
    text::same_name(worker, role) || worker.rsplit_once('_').is_some_and(|(name, _)| text::same_name(name, role))
}

/// The worker that a role's name means in a directory: the one whose worktree that is, or else the first.
pub(crate) fn of_role_in<'p>(project: &'p Project, name: &str, dir: &Path) -> Result<&'p Worker> {
    let named = project.worker(name)?;
    let pool = project.team.meant_by(named);
    if pool.len() == 1 {
        return Ok(named);
    }
    Ok(residents(project, dir)
        .into_iter()
        .find(|resident| pool.contains(resident))
        .unwrap_or(project.team.at_hand(named)))
}

fn declared_worker<'p>(project: &'p Project, variable: &str, name: &str) -> Result<&'p Worker> {
    let found = match variable {
        WORKER_VARIABLE => project.worker(name),
        _ => of_role_in(project, name, &Project::current_dir()?),
    };
    found
        .and_then(Worker::require_here)
        .map_err(|error| error.hint(format!("The name comes from {variable}: correct it, or `unset {variable}`.")))
}

/// Whom the environment names, if anybody.
pub(crate) fn declared_actor(project: &Project) -> Result<Option<Actor<'_>>> {
    match declared() {
        None => Ok(None),
        Some((_, name)) if text::same_name(&name, OPERATOR) => Ok(Some(Actor::Operator)),
        Some((variable, name)) => Ok(Some(Actor::Worker(declared_worker(project, variable, &name)?))),
    }
}

/// The worktree that a checkout of this repository counts as: itself, or the role's in which an agent has made it.
fn home_of<'a>(project: &'a Project, checkout: &'a Path) -> &'a Path {
    // The main checkout also holds the roles' worktrees and the operator's, so there only this folder counts.
    let is_home = |worktree: &&Path| {
        checkout.starts_with(if *worktree == project.root() {
            worktree.join(SUBAGENT_WORKTREES)
        } else {
            worktree.into()
        })
    };
    project.worktrees().filter(is_home).max_by_key(|worktree| worktree.as_os_str().len()).unwrap_or(checkout)
}

/// The same for a checkout in which `actor` acts. A subagent's worktree may lie in the main checkout, whichever role's it is.
pub(crate) fn home_for<'a>(project: &'a Project, actor: Actor<'a>, checkout: &'a Path) -> &'a Path {
    let is_subagents = checkout.starts_with(project.root().join(SUBAGENT_WORKTREES));
    if is_subagents { actor.worktree(project.root()) } else { home_of(project, checkout) }
}

/// Whose that worktree is, in words.
pub(crate) fn describe_worktree(project: &Project, worktree: &Path) -> String {
    match project.team.workers().iter().find(|worker| worker.workspace.path == worktree) {
        Some(worker) => format!("the worktree of {}", worker.name),
        None => "the operator's checkout".into(),
    }
}

/// The innermost checkout of this project's repository that a path lies in. A submodule belongs to the one around it.
pub(crate) fn checkout_around<'a>(project: &Project, path: &'a Path) -> Option<&'a Path> {
    let common = || Checkout::at(project.root()).map(|root| root.common);
    path.ancestors().find(|dir| {
        project.worktrees().any(|known| known == *dir)
            || Checkout::at(dir).is_some_and(|checkout| Some(checkout.common) == common())
    })
}

/// The workers of the worktree that a directory lies in.
fn residents<'p>(project: &'p Project, dir: &Path) -> Vec<&'p Worker> {
    let home = checkout_around(project, dir).map(|checkout| home_of(project, checkout));
    project.team.workers().iter().filter(|worker| Some(worker.workspace.path.as_path()) == home).collect()
}

/// The worker on whose behalf a helper runs.
pub(crate) fn worker(project: &Project) -> Result<&Worker> {
    let dir = Project::current_dir()?;
    if let Some((variable, name)) = declared() {
        return declared_worker(project, variable, &name);
    }
    residents(project, &dir).first().copied().ok_or_else(|| {
        let example = project.team.some_local_worker();
        Error::failed(format!("no role works in {}, and {ROLE_VARIABLE} is not set", dir.display())).hint(format!(
            "Run it in a role's worktree (`cd {}`), or set {ROLE_VARIABLE}={}.",
            example.workspace.path.display(),
            example.role.name
        ))
    })
}

/// Who commits or edits in a directory.
pub(crate) fn actor<'p>(project: &'p Project, dir: &Path) -> Result<Actor<'p>> {
    if let Some(actor) = declared_actor(project)? {
        return Ok(actor);
    }
    for worker in residents(project, dir) {
        // The operator shares the main checkout, so a worker there is taken to act only while it has reason to.
        if worker.workspace.path != project.root() || (!project.store.was_started(worker) && is_busy(project, worker)?)
        {
            return Ok(Actor::Worker(worker));
        }
    }
    Ok(Actor::Operator)
}

fn is_busy(project: &Project, worker: &Worker) -> Result<bool> {
    let mailroom = project.mailroom();
    let delegates = mailroom.state()?.delegations_by(&worker.role.name).next().is_some();
    Ok(delegates || !mailroom.claim(worker)?.items.is_empty())
}

/// Who steers the swarm with this command. In the main checkout that is the operator, whoever else works there.
pub(crate) fn caller(project: &Project) -> Result<Actor<'_>> {
    if let Some(actor) = declared_actor(project)? {
        return Ok(actor);
    }
    let resident = residents(project, &Project::current_dir()?).into_iter().next();
    Ok(resident.filter(|worker| worker.workspace.path != project.root()).map_or(Actor::Operator, Actor::Worker))
}

/// Keeps an agent from deciding what is the operator's to decide.
pub(crate) fn require_operator(command: &str) -> Result<()> {
    let named = [ROLE_VARIABLE, WORKER_VARIABLE].into_iter().find_map(|name| Some((name, variable(name)?)));
    let Some((variable, name)) = named.filter(|(_, name)| !text::same_name(name, OPERATOR)) else { return Ok(()) };
    let name = text::excerpt(&name, 64);
    Err(Error::refused(format!(
        "`swarmctl {command}` is for the operator, and {variable} names the role '{name}'"
    ))
    .hint(
        "An agent asks with `pack_dashboard_request.sh clarify FILE`. The operator uses a shell without that variable.",
    ))
}
