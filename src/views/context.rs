//! Where a role stands: what it must know again after a pause or a compaction.

use jiff::Timestamp;
use serde::Serialize;

use super::overview::DelegationView;
use super::project::Project;
use super::tasks;
use crate::error::Result;
use crate::format::board::Board;
use crate::model::flow::Flow;
use crate::model::globs;
use crate::model::ids::WAITING;
use crate::model::ids::{RoleName, TaskName};
use crate::model::mail::Mail;
use crate::model::notice::{Anchor, Weight};
use crate::model::rule::Level;
use crate::model::settings::Session;
use crate::model::task::Task;
use crate::model::team::{Role, Worker};
use crate::views::plan::Tally;
use crate::{text, time};

/// Clients cut injected context at about 8,000 characters. Anchors below critical make room; critical ones never do.
const ANCHOR_BUDGET: usize = 4000;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Context {
    pub(crate) role: RoleName,
    pub(crate) chain: Vec<RoleName>,
    pub(crate) flow: Flow,
    pub(crate) level: Level,
    /// Whom it hands work to.
    pub(crate) next: Vec<RoleName>,
    pub(crate) permissions: Vec<String>,
    pub(crate) tasks: Vec<TaskContext>,
    pub(crate) delegations: Vec<DelegationView>,
    pub(crate) anchors: Vec<Anchor>,
    /// High anchors that did not fit.
    pub(crate) anchors_left_out: usize,
    pub(crate) waiting: Vec<String>,
    pub(crate) recent: Vec<Action>,
    #[serde(skip)]
    now: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskContext {
    pub(crate) name: TaskName,
    pub(crate) lane: Option<String>,
    /// In process for this role.
    pub(crate) current: bool,
    pub(crate) lineage: Option<String>,
    pub(crate) scope: Vec<String>,
    /// How far it and each task that it is a part of have come, from the top down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) progress: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Action {
    pub(crate) at: Timestamp,
    pub(crate) action: String,
}

/// Such as `phase login: 1 of 3 subtasks in`.
fn progress(project: &Project, task: &Task) -> Result<Vec<String>> {
    let board = project.store.board()?;
    let mut lines = Vec::new();
    for key in project.store.ancestors(task.record())?.iter().rev().chain([task.key()]) {
        let whole = project.store.task_on(&board, key)?;
        if let Some(tally) = Tally::of(project, &board, &whole)? {
            lines.push(format!(
                "{} {}: {tally}",
                project.settings.level_of(&whole.record().lineage).unwrap_or("task"),
                key.name
            ));
        }
    }
    Ok(lines)
}

fn permissions(project: &Project, role: &Role) -> Vec<String> {
    let own = project.settings.role(&role.name);
    let mut lines = vec![format!("may change: {}", own.describe_writes())];
    lines.extend(project.settings.owners().map(|(owner, owns)| format!("only {owner} may change: {owns}")));
    if own.orchestrator {
        lines.push(format!("never changes what it has delegated, except: {}", own.orchestration_files));
    }
    if !own.notes {
        lines.push("sends no notes".to_owned());
    }
    let denied: Vec<_> = own.deny_commands.iter().chain(&own.deny_tools).collect();
    if !denied.is_empty() {
        lines.push(format!("may not use: {}", text::join(denied, ", ")));
    }
    lines.extend(own.describe_commands().map(|allowed| format!("may run only: {allowed}")));
    if role.needs_approval {
        lines.push("its forwards wait for approval".to_owned());
    }
    lines
}

impl Context {
    /// The top role sees the whole swarm; the others see their own task.
    pub(crate) fn of(project: &Project, worker: &Worker) -> Result<Self> {
        let _paused = project.store.pause_writers()?;
        let mailroom = project.mailroom();
        let role = &worker.role.name;
        let state = mailroom.state()?;
        let is_top = project.chain().first().name == *role;
        let claim = mailroom.claim(worker)?;

        let chain = claim.messages().next().map_or(Ok(project.chain()), |message| mailroom.chain_of(message))?;
        let mut shown = claim.tasks();
        let board = if is_top { project.store.board()? } else { Board::default() };
        let cards = board.rows().iter().filter(|row| row.lane.is_some()).map(|row| &row.task);
        for task in cards.chain(state.delegations_by(role).map(|open| &open.task)) {
            if !shown.contains(task) {
                shown.push(task.clone());
            }
        }
        let mut tasks = Vec::new();
        for key in &shown {
            let task =
                board.with_id(&key.id).map_or_else(|| project.store.task(key), |row| project.store.task_of(row))?;
            tasks.push(TaskContext {
                name: key.name.clone(),
                lane: task.card().map(|_| task.lane_name().to_owned()),
                current: claim.holds(key),
                progress: if task.ties().parent.is_some() || !task.ties().subtasks.is_empty() {
                    progress(project, &task)?
                } else {
                    Vec::new()
                },
                lineage: tasks::describe_lineage(project, &task.record().lineage),
                scope: state.owed(role, key).map_or(&task.record().scope, |open| &open.scope).clone().into(),
            });
        }

        let mut anchors: Vec<_> =
            state.anchors.iter().filter(|anchor| anchor.priority != Weight::Normal).cloned().collect();
        anchors.sort_by_key(|anchor| anchor.priority);
        let all = anchors.len();
        let mut used = 0;
        anchors.retain(|anchor| {
            used += anchor.text.len();
            anchor.priority == Weight::Critical || used <= ANCHOR_BUDGET
        });

        let mail = [mailroom.inbox(worker)?, mailroom.on_its_way(role)?].concat();
        let describe = |mail: &Mail| format!("{} from {}", mail.message.subject(), mail.message.from);
        let in_view = state.delegations.iter().filter(|open| is_top || shown.contains(&open.task));
        Ok(Self {
            role: role.clone(),
            chain: project.team.roles().map(|role| role.name.clone()).collect(),
            flow: project.settings.flow,
            level: project.settings.level,
            next: chain.next_roles(&worker.role),
            now: project.now(),
            permissions: permissions(project, &worker.role),
            tasks,
            delegations: in_view.map(DelegationView::from).collect(),
            anchors_left_out: all - anchors.len(),
            anchors,
            waiting: mail.iter().map(describe).collect(),
            recent: state
                .of(worker)
                .recent
                .iter()
                .map(|(at, action)| Action { at: *at, action: action.clone() })
                .collect(),
        })
    }

    /// What an agent is given unasked. One that is started for a single task hears of no other that it or others have had.
    pub(crate) fn for_agent(project: &Project, worker: &Worker) -> Result<String> {
        let mut context = Self::of(project, worker)?;
        if project.settings.role(&worker.role.name).session == Session::Task && project.store.is_up() {
            context.waiting.clear();
            context.tasks.retain(|task| task.current);
            context.delegations.retain(|open| context.tasks.iter().any(|task| task.name == open.task));
            let claimed = project.store.read_state()?.of(worker).claim.first().and_then(|item| item.at);
            context.recent.retain(|action| claimed.is_some_and(|claimed| action.at >= claimed));
        }
        Ok(context.render())
    }

    /// Plain facts for an agent to read. The anchors come early, in case a client cuts the end.
    pub(crate) fn render(&self) -> String {
        let position = self.chain.iter().position(|role| *role == self.role).map_or(0, |index| index + 1);
        let verb = if self.flow.has_returns() { "Delegates to" } else { "Hands on to" };
        let next = if self.next.is_empty() { "nobody".into() } else { text::join(&self.next, ", ") };
        let mut anchors: Vec<_> =
            self.anchors.iter().map(|anchor| format!("[{}] {}", anchor.priority, anchor.text)).collect();
        if self.anchors_left_out > 0 {
            anchors.push(format!("{} more: swarmctl anchor list", self.anchors_left_out));
        }
        let action =
            |Action { at, action }: &Action| format!("{} ago: {action}", time::age(time::since(*at, self.now)));
        [
            format!("Role: {}, {position} of {} in {}\n", self.role, self.chain.len(), text::join(&self.chain, " > ")),
            format!("{verb}: {next}\n"),
            section("Anchors", anchors),
            section("Permissions", self.permissions.iter().cloned()),
            section("Tasks", self.tasks.iter().map(task_line)),
            section("Open delegations", self.delegations.iter().map(delegation_line)),
            section("Waiting work", self.waiting.iter().take(20).cloned()),
            section("Last actions", self.recent.iter().map(action)),
        ]
        .concat()
    }
}

/// Empty if there are no lines.
fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body = text::join(lines.into_iter().map(|line| format!("  {}\n", text::hang(&line))), "");
    if body.is_empty() { body } else { format!("{title}:\n{body}") }
}

fn task_line(task: &TaskContext) -> String {
    let mut parts = vec![task.name.to_string()];
    if task.current {
        parts.push("in process here".into());
    } else if let Some(lane) = &task.lane {
        parts.push(if lane == WAITING { lane.clone() } else { format!("with {lane}") });
    }
    if let Some(lineage) = &task.lineage {
        parts.push(format!("lineage {lineage}"));
    }
    if !task.scope.is_empty() {
        parts.push(format!("scope {}", task.scope.join(", ")));
    }
    parts.extend(task.progress.iter().cloned());
    parts.join("; ")
}

fn delegation_line(open: &DelegationView) -> String {
    let scope = globs::describe_scope(&open.scope);
    let returned = if open.returned { "; returned" } else { "" };
    format!("{}: {} from {} to {}; scope {scope}{returned}", open.id, open.task, open.from, open.to)
}
