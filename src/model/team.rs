//! The team: its roles in chain order, the workers who play them, and where each of those works.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::branches::Branches;
use super::ids::{HostName, OPERATOR, RoleName, WorkerName};
use crate::error::{Error, Result};
use crate::model::ids::RouteName;

/// How much mail a role claims at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Receive {
    Task,
    Batch,
    /// Only SwarmForge's roster can hold this. It stops that one role, not the swarm.
    Invalid,
}

/// Which earlier roles get a merge-only copy of a role's handoffs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub(crate) enum Propagation {
    #[default]
    ForwardOnly,
    BackOne,
    BackAll,
}

/// A place in the chain. Rules and mail name roles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Role {
    pub(crate) name: RoleName,
    /// The agent client that its workers run.
    pub(crate) agent: String,
    pub(crate) receive: Receive,
    pub(crate) propagation: Propagation,
    /// What it hands on waits for the operator.
    pub(crate) needs_approval: bool,
    /// Its sends run the checks that name no roles.
    pub(crate) runs_checks: bool,
    /// It keeps its hands off what it has delegated.
    pub(crate) is_orchestrator: bool,
    pub(crate) delegates_to: Vec<RoleName>,
    /// How many workers the roster gives it, which are those at the hub.
    pub(crate) workers: usize,
    /// Some host has workers of it.
    pub(crate) is_on_hosts: bool,
}

impl Role {
    /// Whether its mail waits in an inbox of the role, for whichever worker comes for it.
    pub(crate) fn is_pool(&self) -> bool {
        self.workers != 1 || self.is_on_hosts
    }
}

/// The roles that some tasks pass, in chain order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub(crate) name: RouteName,
    pub(crate) roles: Vec<RoleName>,
}

/// All routes of a team.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routes {
    pub(crate) all: Vec<Route>,
    /// That of a card that names none. Without one, such a card passes every role.
    pub(crate) default: Option<RouteName>,
}

impl Routes {
    pub(crate) fn named(&self, name: &RouteName) -> Option<&Route> {
        self.all.iter().find(|route| route.name == *name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|route| route.name.as_str())
    }
}

/// The worktree and branch in which a worker works. `ops::workspace` has what can be done to one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Workspace {
    /// As the roster's `worktree` column has it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// The other roles that work here.
    pub(crate) shared_with: Vec<RoleName>,
    pub(crate) location: Location,
}

/// Where a workspace is. The path of one that is not here leads to a desk: a folder with its mail, and no worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Here,
    Host(HostName),
    /// Its worker is the first of a role that has none on this machine, and only lends its name to the role's mail.
    Nowhere,
}

impl Workspace {
    pub(crate) fn branch(&self) -> String {
        format!("swarmforge-{}", self.name)
    }

    pub(crate) fn is_shared(&self) -> bool {
        !self.shared_with.is_empty()
    }
}

/// One agent, which claims work and commits. It has a workspace and a pane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Worker {
    pub(crate) name: WorkerName,
    pub(crate) role: Role,
    pub(crate) workspace: Workspace,
    /// Its pool has shrunk below it. It finishes what it holds, and claims nothing new.
    pub(crate) is_surplus: bool,
}

impl Worker {
    /// Whether it has its worktree and its pane on this machine.
    pub(crate) fn is_here(&self) -> bool {
        self.workspace.location == Location::Here
    }

    /// Refuses to go on with a worker whose worktree or pane is needed, and is not on this machine.
    pub(crate) fn require_here(&self) -> Result<&Self> {
        let name = &self.name;
        match &self.workspace.location {
            Location::Here => Ok(self),
            Location::Host(host) => {
                Err(Error::refused(format!("{name} has its worktree and its pane on the host {host}"))
                    .hint(format!("Run the command on {host}.")))
            }
            Location::Nowhere => Err(Error::refused(format!("{name} has no worker on this machine"))
                .hint("`swarmctl status` lists the workers.")),
        }
    }

    /// The machine on which it works, if that is another.
    pub(crate) fn host(&self) -> Option<&HostName> {
        match &self.workspace.location {
            Location::Host(host) => Some(host),
            Location::Here | Location::Nowhere => None,
        }
    }
    /// Whether it is the worker that has its role's name, and stands for the role where only one can.
    pub(crate) fn is_first(&self) -> bool {
        self.name.as_str() == self.role.name.as_str()
    }
}

/// Who does something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Actor<'t> {
    Operator,
    Worker(&'t Worker),
}

impl<'t> Actor<'t> {
    pub(crate) fn name(self) -> &'t str {
        match self {
            Self::Operator => OPERATOR,
            Self::Worker(worker) => worker.name.as_str(),
        }
    }

    /// The name that bylines and the records of commits give it.
    pub(crate) fn role_name(self) -> &'t str {
        match self {
            Self::Operator => OPERATOR,
            Self::Worker(worker) => worker.role.name.as_str(),
        }
    }

    /// Where it works. The operator works in the main checkout, `root`.
    pub(crate) fn worktree(self, root: &'t Path) -> &'t Path {
        match self {
            Self::Operator => root,
            Self::Worker(worker) => &worker.workspace.path,
        }
    }
}

impl fmt::Display for Actor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// At least one role, each with a worker.
#[derive(Clone, Debug)]
pub(crate) struct Team {
    /// In chain order.
    workers: Vec<Worker>,
    /// The position of the master among them.
    master: usize,
    /// How many levels a delegation may reach, the top role being the first.
    pub(crate) max_depth: usize,
    branches: Branches,
    pub(crate) routes: Routes,
}

impl Team {
    pub(crate) fn new(
        workers: Vec<Worker>,
        master: usize,
        max_depth: usize,
        branches: Branches,
        routes: Routes,
    ) -> Self {
        Self { workers, master, max_depth, branches, routes }
    }

    pub(crate) fn has_task_branches(&self) -> bool {
        self.branches == Branches::Task
    }

    pub(crate) fn workers(&self) -> &[Worker] {
        &self.workers
    }

    pub(crate) fn worker(&self, name: &WorkerName) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.name == *name)
    }

    /// The role's first worker. Mail for the role is delivered in its name.
    pub(crate) fn worker_of(&self, role: &RoleName) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.role.name == *role)
    }

    /// All the role's workers, the first one first.
    pub(crate) fn workers_of(&self, role: &RoleName) -> &[Worker] {
        let mut pools = self.workers.chunk_by(|a, b| a.role.name == b.role.name);
        pools.find(|pool| pool[0].role.name == *role).unwrap_or_default()
    }

    /// The workers that a worker's name stands for in a command. The first one has the role's name, and stands for all.
    pub(crate) fn meant_by<'t>(&'t self, worker: &'t Worker) -> &'t [Worker] {
        if worker.is_first() { self.workers_of(&worker.role.name) } else { std::slice::from_ref(worker) }
    }

    /// The worker itself, or a colleague if it is the first of a role that does without it.
    pub(crate) fn at_hand<'t>(&'t self, worker: &'t Worker) -> &'t Worker {
        self.meant_by(worker).iter().find(|other| !other.is_surplus).unwrap_or(worker)
    }

    /// Whether this is the first worker of a role that has nobody to play it, here or on a host.
    pub(crate) fn is_unstaffed(&self, worker: &Worker) -> bool {
        worker.is_first() && self.at_hand(worker).is_surplus
    }

    pub(crate) fn workers_on<'t>(&'t self, host: &'t HostName) -> impl Iterator<Item = &'t Worker> {
        self.workers.iter().filter(move |worker| worker.host() == Some(host))
    }

    /// The roles in chain order.
    pub(crate) fn roles(&self) -> impl DoubleEndedIterator<Item = &Role> {
        self.workers.iter().filter(|worker| worker.is_first()).map(|worker| &worker.role)
    }

    pub(crate) fn role(&self, name: &RoleName) -> Option<&Role> {
        self.roles().find(|role| role.name == *name)
    }

    pub(crate) fn role_names(&self) -> impl Iterator<Item = &str> {
        self.roles().map(|role| role.name.as_str())
    }

    pub(crate) fn position(&self, name: &RoleName) -> Option<usize> {
        self.roles().position(|role| role.name == *name)
    }

    /// The worker that gets new tasks and the operator's chat.
    pub(crate) fn master(&self) -> &Worker {
        &self.workers[self.master]
    }

    /// The master, unless that is not on this machine and another is.
    pub(crate) fn some_local_worker(&self) -> &Worker {
        [self.master()].into_iter().chain(&self.workers).find(|worker| worker.is_here()).unwrap_or(self.master())
    }

    /// The main checkout `root`, then each other worktree once.
    pub(crate) fn worktrees<'t>(&'t self, root: &'t Path) -> impl Iterator<Item = &'t Path> {
        let own = self.workspace_owners().map(|worker| worker.workspace.path.as_path());
        [root].into_iter().chain(own.filter(move |path| *path != root))
    }

    /// Each workspace of this machine once, by the first worker there.
    pub(crate) fn workspace_owners(&self) -> impl Iterator<Item = &Worker> {
        let mut seen = HashSet::new();
        self.workers.iter().filter(move |worker| worker.is_here() && seen.insert(&worker.workspace.path))
    }
}
