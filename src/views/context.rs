//! Where a role stands: what it must know again after a pause or a compaction.

use std::fmt::Write;

use jiff::Timestamp;
use serde::Serialize;

use super::overview::DelegationView;
use super::project::Project;
use super::{mailbox, tasks};
use crate::error::Result;
use crate::format::roster::Seat;
use crate::format::settings::Flow;
use crate::model::ids::RoleName;
use crate::model::rule::Level;
use crate::store::queue::Mail;
use crate::store::state::{Anchor, Weight};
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
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TaskContext {
    pub(crate) name: String,
    pub(crate) lane: Option<String>,
    /// In process for this role.
    pub(crate) current: bool,
    pub(crate) lineage: Option<String>,
    pub(crate) scope: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Action {
    pub(crate) at: Timestamp,
    pub(crate) action: String,
}

fn permissions(project: &Project, role: &RoleName) -> Vec<String> {
    let own = project.settings.role(role);
    let mut lines = vec![format!("may change: {}", own.describe_writes())];
    lines.extend(project.settings.owners().map(|(owner, owns)| format!("only {owner} may change: {owns}")));
    lines.extend(
        own.orchestrator.then(|| format!("never changes what it has delegated, except: {}", own.orchestration_files)),
    );
    lines.extend((!own.notes).then(|| "sends no notes".to_owned()));
    let denied: Vec<_> = own.deny_commands.iter().chain(&own.deny_tools).collect();
    lines.extend((!denied.is_empty()).then(|| format!("may not use: {}", text::join(denied, ", "))));
    lines.extend(
        project.settings.needs_approval(&project.roster, role).then(|| "its forwards wait for approval".to_owned()),
    );
    lines
}

impl Context {
    /// The top role sees the whole swarm; the others see their own task.
    pub(crate) fn of(project: &Project, seat: &Seat) -> Result<Self> {
        let _paused = project.store.pause_writers();
        let (role, state, board) = (&seat.role, project.store.state()?, project.store.board()?);
        let is_top = project.roster.master().role == *role;
        let work = mailbox::work(project, seat)?;

        let mut shown = work.tasks();
        let cards = board.cards.iter().filter(|card| is_top && !card.is_done()).map(|card| &card.task);
        for task in cards.chain(state.delegations_by(role).map(|open| &open.task)) {
            if !shown.iter().any(|known| known.is(task)) {
                shown.push(task.clone());
            }
        }
        let mut tasks = Vec::new();
        for task in &shown {
            let record = project.store.task(&board.identify(task))?;
            tasks.push(TaskContext {
                name: task.name.clone(),
                lane: board.find(task).map(|card| card.lane.clone()),
                current: work.holds(task),
                lineage: tasks::describe_lineage(project, &record.lineage),
                scope: state.owed(role, task).map_or(record.scope, |open| open.scope.clone()).into(),
            });
        }

        let mut anchors: Vec<_> =
            state.anchors.iter().filter(|anchor| anchor.priority != Weight::Normal).cloned().collect();
        anchors.sort_by_key(|anchor| anchor.priority);
        let (all, mut used) = (anchors.len(), 0);
        anchors.retain(|anchor| {
            used += anchor.text.len();
            anchor.priority == Weight::Critical || used <= ANCHOR_BUDGET
        });

        let mut mail = mailbox::inbox(project, seat)?;
        mail.extend(mailbox::outbox(project)?.into_iter().filter(|mail| mailbox::is_on_its_way(project, seat, mail)));
        let describe = |mail: &Mail| {
            format!("{} from {}", mail.message.task().map_or("a note".into(), |task| task.name), mail.message.sender())
        };
        let next = match project.settings.flow {
            Flow::Hierarchy => project.settings.delegates_of(&project.roster, role).into_iter().cloned().collect(),
            Flow::Pipeline => vec![mailbox::successor(project, seat).role.clone()],
        };
        let in_view = state.delegations.iter().filter(|open| is_top || shown.iter().any(|task| task.is(&open.task)));
        Ok(Self {
            role: role.clone(),
            chain: project.roster.seats().iter().map(|seat| seat.role.clone()).collect(),
            flow: project.settings.flow,
            level: project.settings.level,
            next,
            permissions: permissions(project, role),
            tasks,
            delegations: in_view.map(DelegationView::from).collect(),
            anchors_left_out: all - anchors.len(),
            anchors,
            waiting: mail.iter().map(describe).collect(),
            recent: state
                .role(role)
                .recent
                .iter()
                .map(|(at, action)| Action { at: *at, action: action.clone() })
                .collect(),
        })
    }

    /// Plain facts for an agent to read. The anchors come early, in case a client cuts the end.
    pub(crate) fn render(&self) -> String {
        let position = self.chain.iter().position(|role| *role == self.role).map_or(0, |index| index + 1);
        let mut out =
            format!("Role: {}, {position} of {} in {}\n", self.role, self.chain.len(), text::join(&self.chain, " > "));
        let verb = if self.flow == Flow::Hierarchy { "Delegates to" } else { "Hands on to" };
        let _ = writeln!(
            out,
            "{verb}: {}",
            if self.next.is_empty() { "nobody".into() } else { text::join(&self.next, ", ") }
        );
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                let _ = writeln!(
                    out,
                    "{title}:{}",
                    text::join(lines.iter().map(|line| format!("\n  {}", text::hang(line))), "")
                );
            }
        };
        let anchors = self.anchors.iter().map(|anchor| format!("[{}] {}", anchor.priority.name(), anchor.text));
        let left_out =
            (self.anchors_left_out > 0).then(|| format!("{} more: swarmctl anchor list", self.anchors_left_out));
        section("Anchors", anchors.chain(left_out).collect());
        section("Permissions", self.permissions.clone());
        let task = |task: &TaskContext| {
            let place = if task.current {
                Some("in process here".into())
            } else {
                task.lane.as_ref().map(|lane| format!("with {lane}"))
            };
            let lineage = task.lineage.as_ref().map(|lineage| format!("lineage {lineage}"));
            let scope = (!task.scope.is_empty()).then(|| format!("scope {}", task.scope.join(", ")));
            text::join([Some(task.name.clone()), place, lineage, scope].into_iter().flatten(), "; ")
        };
        section("Tasks", self.tasks.iter().map(task).collect());
        let delegation = |open: &DelegationView| {
            let scope = if open.scope.is_empty() { "everything".into() } else { open.scope.join(", ") };
            format!(
                "{}: {} from {} to {}; scope {scope}{}",
                open.id,
                open.task,
                open.from,
                open.to,
                if open.returned { "; returned" } else { "" }
            )
        };
        section("Open delegations", self.delegations.iter().map(delegation).collect());
        section("Waiting work", self.waiting.iter().take(20).cloned().collect());
        let now = Timestamp::now();
        section(
            "Last actions",
            self.recent.iter().map(|a| format!("{} ago: {}", time::age(time::since(a.at, now)), a.action)).collect(),
        );
        out
    }
}
