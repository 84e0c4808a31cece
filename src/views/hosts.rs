//! The hosts as the hub sees them, and the hub as a host sees it.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::project::Project;
use crate::error::{Error, Result};
use crate::format::roster::MAX_ROLES;
use crate::model::hosts::WorkerCounts;
use crate::model::ids::{HostName, WorkerName};
use crate::model::progress::Progress;
use crate::model::report::{AgentReport, Contact, Heard};
use crate::model::state::State;
use crate::model::team::Worker;
use crate::{text, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub(crate) enum HostState {
    Connected,
    Silent,
    /// The hub does not listen: its daemon does not run, or has lost the server.
    Unheard,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct HostView {
    pub(crate) name: HostName,
    pub(crate) state: HostState,
    pub(crate) reported_at: Option<Timestamp>,
    pub(crate) release: Option<String>,
    pub(crate) workers: Vec<WorkerName>,
    /// Why its messages or its orders do not get through.
    pub(crate) trouble: Option<String>,
}

/// What a host's `status` says of the hub.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct HubView {
    /// This host's name.
    pub(crate) host: HostName,
    pub(crate) has_workers: bool,
    pub(crate) heard_at: Option<Timestamp>,
    /// The letters that have no receipt.
    pub(crate) waiting: usize,
    pub(crate) trouble: Option<String>,
}

/// How long a host or the server may be gone before the operator is told.
pub(crate) fn patience(project: &Project) -> Duration {
    let settings = &project.settings;
    settings.cluster.silent_after.min(settings.timing.stalled_after).max(settings.beat() * 4)
}

/// How the running daemon stands with the server.
pub(crate) fn contact(project: &Project) -> Option<Contact> {
    let contact = project.store.contact()?;
    project.store.daemon_is_running().then_some(contact)
}

/// The host's last report, if it is so recent that the host is surely there. That of a silent host never is.
pub(crate) fn if_recent(project: &Project, name: &HostName) -> Option<Heard> {
    let limit = patience(project).min(project.settings.beat() * 2 + Duration::from_secs(2));
    project.store.heard(name).filter(|heard| time::since(heard.at, project.now()) <= limit)
}

/// Time in which the hub did not listen is no silence.
fn state_of(project: &Project, heard_at: Option<Timestamp>) -> HostState {
    match contact(project) {
        Some(Contact { since, trouble: None }) => {
            let quiet = time::since(heard_at.map_or(since, |at| at.max(since)), project.now());
            if quiet > patience(project) { HostState::Silent } else { HostState::Connected }
        }
        _ => HostState::Unheard,
    }
}

pub(crate) fn is_silent(project: &Project, name: &HostName) -> bool {
    state_of(project, project.store.heard(name).map(|heard| heard.at)) == HostState::Silent
}

impl HostView {
    /// Those that have workers.
    pub(crate) fn all(project: &Project) -> Vec<Self> {
        let mut names: Vec<_> = project.team.workers().iter().filter_map(Worker::host).collect();
        names.sort();
        names.dedup();
        names.into_iter().map(|name| Self::of(project, name)).collect()
    }

    fn of(project: &Project, name: &HostName) -> Self {
        let heard = project.store.heard(name);
        let refusal =
            project.store.refusal(name).map(|refusal| format!("a message of {name} is refused: {}", refusal.why));
        let fault = heard.as_ref().and_then(|heard| heard.report.fault.as_ref());
        let fault = fault.map(|why| format!("{name} cannot carry out its orders: {}", text::excerpt(why, 600)));
        Self {
            name: name.clone(),
            state: state_of(project, heard.as_ref().map(|heard| heard.at)),
            reported_at: heard.as_ref().map(|heard| heard.at),
            workers: project.team.workers_on(name).map(|worker| worker.name.clone()).collect(),
            trouble: refusal.or(fault),
            release: heard.map(|heard| heard.release),
        }
    }
}

impl HubView {
    /// `None` unless the project is a host.
    pub(crate) fn of(project: &Project) -> Result<Option<Self>> {
        let Some(membership) = &project.membership else { return Ok(None) };
        let contact = project.store.hub_contact();
        Ok(Some(Self {
            host: membership.name.clone(),
            has_workers: !membership.workers.is_empty(),
            heard_at: contact.heard_at,
            waiting: project.store.letter_files()?.len(),
            trouble: contact.trouble,
        }))
    }
}

/// What a remote worker's host has last said of it, with the times by the hub's clock. What it has said of an earlier
/// claim is left out.
pub(crate) fn agent(project: &Project, state: &State, worker: &Worker) -> Option<AgentReport> {
    let heard = project.store.heard(worker.host()?)?;
    let mut agent = heard.report.agents.get(&worker.name)?.clone();
    let own = state.of(worker);
    if agent.claim != own.remote.claim || own.claim.is_empty() {
        agent.progress = None;
        agent.remark = None;
        agent.trouble.take_if(|trouble| trouble.kind.is_about_a_claim());
    }
    if let Some(Progress { last_at: Some(at), .. }) = &mut agent.progress {
        *at = heard.local(*at);
    }
    if let Some(since) = agent.trouble.as_mut().and_then(|trouble| trouble.since.as_mut()) {
        *since = heard.local(*since);
    }
    Some(agent)
}

/// For a clone that is not set up, and whose settings name a server: the other way to go on than `init`.
pub(crate) fn may_join(project: &Project) -> Option<&'static str> {
    let may = project.settings.cluster.url.is_some() && !project.is_host() && !project.store.has_baseline();
    may.then_some("If the hub is another machine, do not run `swarmctl init` here. Run: swarmctl join --workers ROLE=N")
}

/// Refuses workers that a host may not have.
pub(crate) fn check_workers(project: &Project, name: &HostName, counts: &WorkerCounts) -> Result<()> {
    let team = &project.team;
    let mut total = team.workers().iter().filter(|worker| worker.host() != Some(name) && !worker.is_surplus).count();
    for (typed, count) in counts {
        let possible = || team.roles().filter(|role| !role.is_orchestrator).map(|role| role.name.as_str());
        let hint = format!("A host can run these roles: {}.", text::join(possible(), ", "));
        let shown = text::excerpt(typed.as_str(), 64);
        total = total.saturating_add(*count);
        let fault = match team.role(typed) {
            None => format!("the hub has no role '{shown}'{}", text::suggest(&shown, possible())),
            Some(role) if role.is_orchestrator => format!("{shown} is an orchestrator, and runs only at the hub"),
            Some(_) if *count == 0 => {
                return Err(Error::refused(format!("{shown} needs at least 1 worker")).hint("Leave it out."));
            }
            Some(_) if total > MAX_ROLES => {
                return Err(Error::refused("a team has at most 1,000 workers").hint("Give fewer."));
            }
            Some(_) => continue,
        };
        return Err(Error::refused(fault).hint(hint));
    }
    Ok(())
}
