//! The one overview of the swarm, behind `status`, its JSON and the dashboard.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::attention::{self, Item};
use super::authored::AuthoredChanges;
use super::live::{self, PaneView};
use super::mailbox::{self, Work};
use super::progress::{self, Progress};
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use super::tasks::{self, TaskView};
use crate::error::Result;
use crate::format::roster::{Receive, Seat};
use crate::format::settings::Flow;
use crate::git::Repo;
use crate::model::ids::RoleName;
use crate::model::rule::{Allowance, Level};
use crate::store::state::{Delegation, State, TroubleKind};
use crate::text;

/// The overview leaves older finished cards to `task list`, so that its cost follows live work.
const RECENTLY_DONE: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoleState {
    Idle,
    Working,
    /// For the operator.
    Waiting,
    Conflict,
    Stalled,
    /// At its client's usage limit.
    Limited,
    Paused,
    Dead,
}

impl RoleState {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether an orchestrator may step in with a hotfix.
    pub(crate) fn is_out_of_action(self) -> bool {
        matches!(self, Self::Stalled | Self::Dead)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RoleView {
    pub(crate) role: RoleName,
    pub(crate) state: RoleState,
    /// The first of `tasks`.
    pub(crate) task: Option<String>,
    pub(crate) tasks: Vec<String>,
    /// Unclaimed messages, delivered or on their way.
    pub(crate) queued: usize,
    /// When it claimed its work, began to wait, or was last active.
    pub(crate) since: Option<Timestamp>,
    pub(crate) progress: Option<Progress>,
    /// Commits that an idle role has handed to nobody.
    pub(crate) unsent: usize,
    /// Why it is not working.
    pub(crate) reason: Option<String>,
    /// The command that gets it going, unless Attention has it.
    pub(crate) next: Option<String>,
    pub(crate) agent: String,
    pub(crate) worktree: PathBuf,
    /// Present while the swarm is up, for a role that it started.
    pub(crate) pane: Option<PaneView>,
    #[serde(skip)]
    pub(crate) stalled_since: Option<Timestamp>,
    /// Why its worktree cannot be read.
    #[serde(skip)]
    pub(crate) fault: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DelegationView {
    pub(crate) id: String,
    pub(crate) task: String,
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
    pub(crate) roles: Vec<RoleView>,
    pub(crate) attention: Vec<Item>,
    /// Every unfinished card, and the most recently finished ones.
    pub(crate) tasks: Vec<TaskView>,
    pub(crate) delegations: Vec<DelegationView>,
    pub(crate) allowances: Vec<Allowance>,
}

impl Overview {
    pub(crate) fn take(project: &Project) -> Result<Self> {
        Self::of(project, &Snapshot::take(project)?)
    }

    pub(crate) fn of(project: &Project, snapshot: &Snapshot) -> Result<Self> {
        let mut roles: Vec<_> = snapshot.queues.iter().map(|queue| by_its_files(project, snapshot, queue)).collect();
        let mut attention = live::refine(project, &snapshot.state, &snapshot.queues, &mut roles);
        attention.extend(attention::items(project, snapshot, &roles));
        Ok(Self {
            root: project.root().to_owned(),
            flow: project.settings.flow,
            level: project.settings.level,
            daemon: Daemon { running: project.store.daemon_is_running() },
            attention,
            roles,
            tasks: tasks::views(project, &snapshot.board, RECENTLY_DONE)?,
            delegations: snapshot.state.delegations.iter().map(DelegationView::from).collect(),
            allowances: snapshot.state.allowances.clone(),
        })
    }
}

fn unsent(project: &Project, seat: &Seat, state: &State) -> Result<usize> {
    let repo = Repo::at(&seat.path);
    repo.checkout()?;
    // With no record of `init` there is no telling the role's commits from the operator's.
    if project.store.baseline()?.is_none() || project.roster.shares_worktree(seat) {
        return Ok(0);
    }
    Ok(AuthoredChanges::gather(project, &repo, Some(&seat.role), state, &Work::default(), None)?.commits().count())
}

pub(crate) fn role(project: &Project, snapshot: &Snapshot, queue: &Queue) -> RoleView {
    let mut view = by_its_files(project, snapshot, queue);
    live::refine(project, &snapshot.state, std::slice::from_ref(queue), std::slice::from_mut(&mut view));
    view
}

/// A role as its queue and its worktree show it.
fn by_its_files(project: &Project, snapshot: &Snapshot, queue: &Queue) -> RoleView {
    let Queue { seat, inbox, work, .. } = queue;
    let (state, own) = (&snapshot.state, snapshot.state.role(&seat.role));
    let held = snapshot.held.iter().find(|mail| mailbox::is_from(mail, seat)).filter(|_| work.is_empty());
    let shown = held.into_iter().chain(&work.items).flat_map(|mail| mail.message.tasks());
    let mut tasks: Vec<_> = shown.map(|task| task.name).collect();
    tasks.dedup();
    let mut view = RoleView {
        role: seat.role.clone(),
        state: if work.is_empty() { RoleState::Idle } else { RoleState::Working },
        task: tasks.first().cloned(),
        tasks,
        queued: inbox.len() + snapshot.outbox.iter().filter(|mail| mailbox::is_on_its_way(project, seat, mail)).count(),
        since: work.claimed_at().or(own.last_active),
        progress: None,
        unsent: 0,
        reason: None,
        next: None,
        agent: seat.agent.clone(),
        worktree: seat.path.clone(),
        pane: None,
        stalled_since: None,
        fault: None,
    };
    let looked = match work.is_empty() {
        true => unsent(project, seat, state).map(|unsent| view.unsent = unsent),
        false => progress::progress(project, seat, state, work).map(|progress| view.progress = Some(progress)),
    };
    view.fault = looked.err().map(|error| error.message());

    let question = snapshot.questions.iter().find(|question| question.role.as_deref() == Some(seat.role.as_str()));
    // The record of a conflict outlives it until the next helper runs, so git has the last word.
    let is_merged = || {
        let repo = Repo::at(&seat.path);
        let head = repo.require_head().ok()?;
        Some(work.inbound(&repo).ok()?.iter().all(|(_, commit)| repo.is_ancestor(commit, &head).unwrap_or(false)))
    };
    let trouble = own
        .merge
        .as_ref()
        .filter(|trouble| !work.is_empty() && (trouble.kind == TroubleKind::Failed || is_merged() != Some(true)));
    let waits =
        held.is_some() || question.is_some() || trouble.is_some_and(|trouble| trouble.kind == TroubleKind::Failed);
    let stalled =
        view.progress.as_ref().and_then(|progress| progress::stalled_since(project, state, &seat.role, work, progress));
    view.stalled_since = stalled.filter(|_| !waits && !own.paused);

    let nudge = work.items.first().map(|item| attention::command("retry", &attention::claimed_id(&seat.role, item)));
    let (state, reason, next) = if own.paused {
        (RoleState::Paused, "it claims nothing new".into(), Some(format!("swarmctl resume {}", seat.role)))
    } else if let Some(held) = held {
        view.since = held.time("created_at");
        (RoleState::Waiting, "its handoff is held for you".into(), None)
    } else if question.is_some() {
        (RoleState::Waiting, "it has asked you a question".into(), None)
    } else if let Some(trouble) = trouble {
        match trouble.kind {
            TroubleKind::Failed => (RoleState::Waiting, "its merge failed".into(), None),
            TroubleKind::Conflict => {
                (RoleState::Conflict, format!("it has a merge conflict in {}", trouble.detail), nudge)
            }
            TroubleKind::Blocked => (RoleState::Conflict, format!("its merge is blocked by {}", trouble.detail), nudge),
        }
    } else if view.stalled_since.is_some() {
        (RoleState::Stalled, "its worktree shows no progress".into(), None)
    } else if let Some(fault) = &view.fault {
        (view.state, fault.clone(), Some("swarmctl doctor --fix".into()))
    } else if seat.receive == Receive::Invalid {
        (view.state, "its receive mode in the roster is neither task nor batch".into(), Some("swarmctl doctor".into()))
    } else if view.unsent > 0 {
        let look = format!("git -C {} log -{}", text::quote(&seat.path.to_string_lossy()), view.unsent);
        (view.state, format!("it has {} unsent", text::count(view.unsent, "commit")), Some(look))
    } else {
        return view;
    };
    RoleView { state, reason: Some(reason), next, ..view }
}
