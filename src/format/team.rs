//! Putting the roster and the settings together as a team.

use super::fault::Fault;
use super::roster::{Roster, RosterRow};
use crate::error::Result;
use crate::model::branches::Branches;
use crate::model::ids::WorkerName;
use crate::model::settings::{self, Settings};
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

/// The fault, if any, is the roster's: it has what the settings' flow forbids.
pub(crate) fn assemble(roster: &Roster, settings: &Settings) -> Result<Team, Fault> {
    let mut workers = Vec::new();
    for row in &roster.rows {
        let role = role(row, roster, settings);
        if let Some(objection) = settings.flow.objection_to(&role) {
            return Err(Fault::new(format!("role '{}': {objection}", role.name)));
        }
        workers.push(Worker { name: WorkerName::first_of(&role.name), role, workspace: workspace(row, roster) });
    }
    Ok(Team::new(workers, roster.master(), settings.max_depth(), settings.branches()))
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
    let team = assemble(&roster, &settings).unwrap();
    (settings, team)
}
