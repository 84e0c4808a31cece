//! Putting the roster and the settings together as a team.

use std::collections::BTreeSet;

use super::fault::Fault;
use super::roster;
use super::roster::{Roster, RosterRow};
use super::routes;
use crate::error::Result;
use crate::model::branches::Branches;
use crate::model::ids::WorkerName;
use crate::model::settings::{self, LandingMethod, Settings};
use crate::model::team::Routes;
use crate::model::team::{Propagation, Receive, Role, Team, Worker, Workspace};
use crate::text;

fn role(row: &RosterRow, roster: &Roster, settings: &Settings) -> Role {
    let own = settings.role(&row.role);
    let needs_approval = match &settings.approve {
        Some(names) => settings::lists(names, &row.role),
        None => roster.rows[roster.master()].role == row.role && roster.find("specifier").is_some(),
    };
    let delegates: Vec<_> = match &own.delegates_to {
        Some(names) => names.iter().filter_map(|name| roster.find(name.get_ref())).collect(),
        None => Vec::from_iter(roster.rows.iter().skip_while(|other| other.role != row.role).nth(1)),
    };
    let (receive, propagation, runs_checks) = match settings.branches() {
        Branches::Role => (row.receive, row.propagation, !needs_approval),
        Branches::Task => (Receive::Task, Propagation::ForwardOnly, !needs_approval || roster.rows[0].role != row.role),
    };
    Role {
        name: row.role.clone(),
        agent: row.agent.clone(),
        receive,
        propagation,
        needs_approval,
        runs_checks,
        is_orchestrator: own.orchestrator,
        delegates_to: delegates.into_iter().map(|delegate| delegate.role.clone()).collect(),
        workers: row.workers,
    }
}

fn workspace(row: &RosterRow, roster: &Roster) -> Workspace {
    let others = roster.rows.iter().filter(|other| other.path == row.path && other.role != row.role);
    Workspace {
        name: row.worktree.clone(),
        path: row.path.clone(),
        shared_with: others.map(|other| other.role.clone()).collect(),
    }
}

/// A role's workers after its first: those that the roster asks for, then those whose worktrees are left in `folders`
/// from a time when it asked for more.
fn further_workers(first: &Worker, roster: &Roster, folders: &[String]) -> Vec<Worker> {
    let Workspace { name: worktree, path, .. } = &first.workspace;
    let number_of = |folder: &String| {
        let number = folder.rsplit_once('_')?.1.parse().ok()?;
        let is_own = *folder == roster::numbered(worktree, number) && roster.user_of(folder).is_none();
        (is_own && number > first.role.workers).then_some(number)
    };
    let numbers: BTreeSet<_> = (2..=first.role.workers).chain(folders.iter().filter_map(number_of)).collect();
    let worker = |number| {
        let name = roster::numbered(worktree, number);
        Worker {
            name: WorkerName::as_written(&roster::numbered(first.name.as_str(), number)),
            role: first.role.clone(),
            workspace: Workspace { path: path.with_file_name(&name), name, shared_with: Vec::new() },
            is_surplus: number > first.role.workers,
        }
    };
    numbers.into_iter().map(worker).collect()
}

/// `folders` are the names of the worktrees that a worker has worked in. The fault, if any, is the roster's: it has what
/// the settings forbid.
pub(crate) fn assemble(
    roster: &Roster,
    settings: &Settings,
    routes: Routes,
    folders: &[String],
) -> Result<Team, Fault> {
    let has_task_branches = settings.branches() == Branches::Task;
    let mut workers = Vec::new();
    let mut master = 0;
    for (index, row) in roster.rows.iter().enumerate() {
        let role = role(row, roster, settings);
        if let Some(objection) = settings.flow.objection_to(&role) {
            return Err(Fault::new(format!("role '{}': {objection}", role.name)));
        }
        if role.is_pool() && !has_task_branches {
            return Err(Fault::new(format!(
                "role '{}': several workers need task branches. Set `workers` to 1, or branches = \"task\" in the settings",
                role.name
            )));
        }
        if index == roster.master() {
            master = workers.len();
        }
        let first = Worker {
            name: WorkerName::first_of(&role.name),
            role,
            workspace: workspace(row, roster),
            is_surplus: false,
        };
        let further = if has_task_branches { further_workers(&first, roster, folders) } else { Vec::new() };
        workers.push(first);
        workers.extend(further);
    }
    Ok(Team::new(workers, master, settings.max_depth(), settings.branches(), routes))
}

/// The same from the two files alone.
pub(crate) fn of_files(roster: &Roster, settings: &Settings) -> Result<Team, Fault> {
    assemble(roster, settings, routes::of_settings(settings, roster), &[])
}

/// What the roster and the settings have that is valid, and still not what their author can have meant.
pub(crate) fn cautions(roster: &Roster, settings: &Settings) -> Vec<String> {
    let mut cautions = Vec::new();
    if settings.branches() == Branches::Role {
        let roles: Vec<_> = roster.rows.iter().map(|row| role(row, roster, settings)).collect();
        let spared: Vec<_> = roles[1..].iter().filter(|role| settings.is_spared_checks(role)).collect();
        if !spared.is_empty() {
            let checked = roles.iter().filter(|role| role.runs_checks || spared.iter().any(|it| it.name == role.name));
            cautions.push(format!(
                "a role in `approve` runs no check, so the work of {} reaches you untested. To test it, give each \
                 [[check]]: roles = {}",
                text::join(spared.iter().map(|role| &role.name), ", "),
                serde_json::json!(checked.map(|role| &role.name).collect::<Vec<_>>())
            ));
        }
        if settings.land.method == LandingMethod::Pr {
            cautions
                .push("`method = \"pr\"` has no effect without `branches = \"task\"`, so nothing is pushed".to_owned());
        }
        return cautions;
    }
    let is_unusual = |row: &&RosterRow| row.receive != Receive::Task || row.propagation != Propagation::ForwardOnly;
    let roles = text::join(roster.rows.iter().filter(is_unusual).map(|row| &row.role), ", ");
    if !roles.is_empty() {
        cautions.push(format!(
            "with task branches, the roster's `batch` and `propagation` have no effect (set for {roles})"
        ));
    }
    if settings.checks.is_empty() {
        cautions.push("there is no check, so tasks land untested. Add one: swarmctl init --check COMMAND".to_owned());
    }
    cautions
}

#[cfg(test)]
pub(crate) fn for_tests(roster: &str, settings: &str) -> (Settings, Team) {
    let roster = Roster::parse(roster, std::path::Path::new("/p")).unwrap();
    let settings = super::settings::parse(settings, &roster).unwrap();
    let team = of_files(&roster, &settings).unwrap();
    (settings, team)
}
