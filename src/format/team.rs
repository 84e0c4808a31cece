//! Putting the roster and the settings together as a team.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::fault::Fault;
use super::roster;
use super::roster::{Roster, RosterRow};
use super::routes;
use crate::error::Result;
use crate::model::branches::Branches;
use crate::model::hosts::WorkerCounts;
use crate::model::ids::{HostName, RoleName, WorkerName};
use crate::model::settings::{self, LandingMethod, Settings};
use crate::model::team::Routes;
use crate::model::team::{Location, Propagation, Receive, Role, Team, Worker, Workspace};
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
        is_on_hosts: false,
    }
}

fn workspace(row: &RosterRow, roster: &Roster) -> Workspace {
    let others = roster.rows.iter().filter(|other| other.path == row.path && other.role != row.role);
    Workspace {
        name: row.worktree.clone(),
        path: row.path.clone(),
        shared_with: others.map(|other| other.role.clone()).collect(),
        location: Location::Here,
    }
}

/// A role's workers after its first: those that the roster asks for, then those whose worktrees are left in `folders`
/// from a time when it asked for more.
fn further_workers(first: &Worker, roster: &Roster, folders: &[String]) -> Vec<Worker> {
    let Workspace { name: worktree, path, .. } = &first.workspace;
    let number_of = |folder: &String| {
        let number = folder.rsplit_once('_')?.1.parse().ok()?;
        let is_own = *folder == roster::numbered(worktree, number) && roster.user_of(folder).is_none();
        (is_own && number > first.role.workers.max(1)).then_some(number)
    };
    let numbers: BTreeSet<_> = (2..=first.role.workers).chain(folders.iter().filter_map(number_of)).collect();
    let worker = |number| {
        let name = roster::numbered(worktree, number);
        Worker {
            name: WorkerName::as_written(&roster::numbered(first.name.as_str(), number)),
            role: first.role.clone(),
            workspace: Workspace {
                path: path.with_file_name(&name),
                name,
                shared_with: Vec::new(),
                location: Location::Here,
            },
            is_surplus: number > first.role.workers,
        }
    };
    numbers.into_iter().map(worker).collect()
}

/// The name of the role's worker with this number on a host.
pub(crate) fn remote_name(role: &RoleName, number: usize, host: &HostName) -> WorkerName {
    WorkerName::on(&roster::numbered(role.as_str(), number), host)
}

/// What decides a team's workers, beside the roster.
#[derive(Default)]
pub(crate) struct Staffing {
    /// The names of the worktrees here that a worker has worked in.
    pub(crate) folders: Vec<String>,
    /// The hosts that this machine knows of: the hub all, and a host itself.
    pub(crate) hosts: BTreeMap<HostName, WorkerCounts>,
    /// The folder of this machine's worktrees, if it is a host.
    pub(crate) host_worktrees: Option<PathBuf>,
    /// The folder for the mail of workers that have no worktree here.
    pub(crate) desks: PathBuf,
}

impl Staffing {
    fn desk(&self, worker: &WorkerName, worktree: String, location: Location) -> Workspace {
        Workspace { name: worktree, path: self.desks.join(worker.as_str()), shared_with: Vec::new(), location }
    }

    /// The role's workers by the roster, the first one first. A host has only a first one, which does no work.
    fn of_roster(&self, role: &Role, row: &RosterRow, roster: &Roster) -> Vec<Worker> {
        let name = WorkerName::first_of(&role.name);
        let is_host = self.host_worktrees.is_some();
        let is_surplus = is_host || row.workers == 0;
        let own = workspace(row, roster);
        let mut first = Worker { name, role: role.clone(), workspace: own, is_surplus };
        let further = if is_host { Vec::new() } else { further_workers(&first, roster, &self.folders) };
        if is_host || (is_surplus && !self.folders.contains(&row.worktree)) {
            first.workspace = self.desk(&first.name, row.worktree.clone(), Location::Nowhere);
        }
        [vec![first], further].concat()
    }

    fn on_hosts(&self, role: &Role, row: &RosterRow) -> Vec<Worker> {
        let mut workers = Vec::new();
        for (host, counts) in &self.hosts {
            for number in 1..=counts.get(&role.name).copied().unwrap_or(0) {
                let name = remote_name(&role.name, number, host);
                let worktree = roster::numbered(&row.worktree, number);
                let mut workspace = self.desk(&name, worktree, Location::Host(host.clone()));
                if let Some(folder) = &self.host_worktrees {
                    workspace = Workspace { path: folder.join(&workspace.name), location: Location::Here, ..workspace };
                }
                workers.push(Worker { name, role: role.clone(), workspace, is_surplus: role.is_orchestrator });
            }
        }
        workers
    }
}

fn objection_to(role: &Role, settings: &Settings) -> Option<String> {
    if role.is_pool() && settings.branches() != Branches::Task {
        let need = if role.workers == 0 { "workers on other machines need" } else { "several workers need" };
        return Some(format!("{need} task branches. Set `workers` to 1, or branches = \"task\" in the settings"));
    }
    if role.workers == 0 && role.is_orchestrator {
        return Some("an orchestrator runs only at the hub, so `workers` cannot be 0".to_owned());
    }
    None
}

/// The fault, if any, is the roster's: it has what the settings forbid.
pub(crate) fn assemble(
    roster: &Roster,
    settings: &Settings,
    routes: Routes,
    staffing: &Staffing,
) -> Result<Team, Fault> {
    let mut workers = Vec::new();
    let mut master = 0;
    for (index, row) in roster.rows.iter().enumerate() {
        let is_on_hosts = staffing.hosts.values().any(|counts| counts.contains_key(&row.role));
        let role = Role { is_on_hosts, ..role(row, roster, settings) };
        let of_flow = settings.flow.objection_to(&role).map(String::from);
        if let Some(objection) = of_flow.or_else(|| objection_to(&role, settings)) {
            return Err(Fault::new(format!("role '{}': {objection}", role.name)));
        }
        if index == roster.master() {
            master = workers.len();
        }
        workers.extend(staffing.of_roster(&role, row, roster));
        workers.extend(staffing.on_hosts(&role, row));
    }
    Ok(Team::new(workers, master, settings.max_depth(), settings.branches(), routes))
}

/// The same from the two files alone.
pub(crate) fn of_files(roster: &Roster, settings: &Settings) -> Result<Team, Fault> {
    assemble(roster, settings, routes::of_settings(settings, roster), &Staffing::default())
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
        if settings.cluster.url.is_some() {
            cautions.push("[cluster] has no effect without `branches = \"task\"`, so no host can join".to_owned());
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
