//! The one overview of the swarm, behind `status`, its JSON and the dashboard.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::activity::WorkerView;
use super::budget::BudgetView;
use super::hosts::{self, HostView, HubView};
use super::item::Item;
use super::project::Project;
use super::snapshot::Snapshot;
use super::tasks::{self, TaskView};
use super::trunk::TrunkView;
use super::{attention, host_attention, live, pull_attention, queue_attention};
use crate::error::Result;
use crate::model::delegation::Delegation;
use crate::model::flow::Flow;
use crate::model::ids::{RoleName, TaskName};
use crate::model::report::Contact;
use crate::model::rule::{Allowance, Level};
use crate::views::roles::RoleView;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DelegationView {
    pub(crate) id: String,
    pub(crate) task: TaskName,
    pub(crate) from: RoleName,
    pub(crate) to: RoleName,
    /// Empty is everything.
    pub(crate) scope: Vec<String>,
    pub(crate) depth: usize,
    pub(crate) since: Timestamp,
    pub(crate) returned: bool,
}

impl From<&Delegation> for DelegationView {
    fn from(open: &Delegation) -> Self {
        let Delegation { id, task, from, to, scope, depth, opened_at: since, returned, .. } = open.clone();
        Self { id, task: task.name, from, to, scope: scope.into(), depth, since, returned }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Daemon {
    pub(crate) running: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Overview {
    pub(crate) root: PathBuf,
    pub(crate) flow: Flow,
    pub(crate) level: Level,
    pub(crate) daemon: Daemon,
    /// With task branches, unless it is missing.
    pub(crate) trunk: Option<TrunkView>,
    pub(crate) roles: Vec<RoleView>,
    pub(crate) attention: Vec<Item>,
    /// Every card that is unfinished or has yet to land, and the most recently finished ones.
    pub(crate) tasks: Vec<TaskView>,
    pub(crate) delegations: Vec<DelegationView>,
    pub(crate) allowances: Vec<Allowance>,
    /// If one is set.
    pub(crate) budget: Option<BudgetView>,
    /// At a hub: the other machines that have workers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) hosts: Vec<HostView>,
    /// On a host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hub: Option<HubView>,
    /// While a daemon runs that has a server to reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) server: Option<Contact>,
    /// When it was taken.
    #[serde(skip)]
    pub(crate) now: Timestamp,
}

impl Overview {
    /// Every role's workers, in chain order.
    pub(crate) fn workers(&self) -> impl Iterator<Item = &WorkerView> {
        self.roles.iter().flat_map(RoleView::workers)
    }

    /// Each role as a whole.
    pub(crate) fn summaries(&self) -> impl Iterator<Item = &WorkerView> {
        self.roles.iter().map(|role| &role.summary)
    }

    pub(crate) fn take(project: &Project) -> Result<Self> {
        Self::of(project, &Snapshot::take(project)?)
    }

    pub(crate) fn of(project: &Project, snapshot: &Snapshot) -> Result<Self> {
        let mut workers: Vec<_> =
            snapshot.queues.iter().map(|queue| WorkerView::of(project, snapshot, queue)).collect();
        let mut attention = live::refine(project, snapshot, &mut workers)?;
        let hosts = HostView::all(project);
        attention.extend(host_attention::refine(project, snapshot, &hosts, &mut workers));
        let hub = HubView::of(project)?;
        let mut tasks = Vec::new();
        let mut trunk = None;
        if let Some(hub) = &hub {
            host_attention::keep_local_remedies(&mut workers);
            attention.extend(host_attention::of_hub(hub));
            attention.extend(attention::of_workers(project, snapshot, &workers));
        } else {
            attention.extend(attention::items(project, snapshot, &workers)?);
            attention.extend(host_attention::unstaffed(project, snapshot));
            tasks = tasks::current(project, snapshot)?;
            attention.extend(tasks.iter().filter_map(|task| queue_attention::of_waiting(project, task)));
        }
        if project.team.has_task_branches() && hub.is_none() {
            let found = project.trunk();
            attention.extend(queue_attention::items(project, snapshot, &found, &tasks));
            attention.extend(pull_attention::items(project, &snapshot.state.landing, &tasks));
            if let Ok(found) = found {
                trunk = Some(found.view(&project.repo(), &snapshot.state.landing)?);
            }
        }
        Ok(Self {
            root: project.root().to_owned(),
            flow: project.settings.flow,
            level: project.settings.level,
            daemon: Daemon { running: project.store.daemon_is_running() },
            trunk,
            attention,
            roles: RoleView::of_all(&workers),
            tasks,
            delegations: snapshot.state.delegations.iter().map(DelegationView::from).collect(),
            allowances: snapshot.state.allowances.clone(),
            budget: BudgetView::of(project, &snapshot.state)?,
            hosts,
            hub,
            server: hosts::contact(project),
            now: snapshot.now,
        })
    }
}
