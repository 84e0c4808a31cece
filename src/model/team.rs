//! The team: its roles in chain order, the workers who play them, and where each of those works.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::branches::Branches;
use super::ids::{OPERATOR, RoleName, WorkerName};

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
}

/// The worktree and branch in which a worker works. `ops::workspace` has what can be done to one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Workspace {
    /// As the roster's `worktree` column has it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    /// The other roles that work here.
    pub(crate) shared_with: Vec<RoleName>,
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
}

impl Team {
    pub(crate) fn new(workers: Vec<Worker>, master: usize, max_depth: usize, branches: Branches) -> Self {
        Self { workers, master, max_depth, branches }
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

    /// The role's first worker, whose workspace holds the role's inbox.
    pub(crate) fn worker_of(&self, role: &RoleName) -> Option<&Worker> {
        self.workers.iter().find(|worker| worker.role.name == *role)
    }

    /// The roles in chain order.
    pub(crate) fn roles(&self) -> impl DoubleEndedIterator<Item = &Role> {
        self.workers.iter().map(|worker| &worker.role)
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

    /// The main checkout `root`, then each other worktree once.
    pub(crate) fn worktrees<'t>(&'t self, root: &'t Path) -> impl Iterator<Item = &'t Path> {
        let own = self.workspace_owners().map(|worker| worker.workspace.path.as_path());
        [root].into_iter().chain(own.filter(move |path| *path != root))
    }

    /// Each workspace once, by the first worker there.
    pub(crate) fn workspace_owners(&self) -> impl Iterator<Item = &Worker> {
        let mut seen = HashSet::new();
        self.workers.iter().filter(move |worker| seen.insert(&worker.workspace.path))
    }
}
