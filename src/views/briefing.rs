//! What a worker is told of one item that it has claimed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::project::Project;
use super::tasks;
use crate::error::Result;
use crate::format::payload;
use crate::model::flow::Directions;
use crate::model::ids::RoleName;
use crate::model::ids::RouteName;
use crate::model::mail::Mail;
use crate::model::message::{Message, Purpose, Sender};
use crate::model::notice::{Notice, NoticeKind};
use crate::model::state::State;
use crate::model::task::Task;
use crate::model::team::Role;
use crate::model::team::Worker;
use crate::views::outline::Outline;
use crate::views::{mailbox, prompts};

/// Whom a role may give the task of a message that it has claimed.
pub(crate) fn directions(project: &Project, state: &State, role: &Role, message: &Message) -> Result<Directions> {
    let Some(key) = message.tasks.first() else { return Ok(project.chain().directions(role, message, None)) };
    let task = project.store.task(key)?;
    let directions = project.chain().of(&task).directions(role, message, state.owed(&role.name, key));
    Ok(if project.store.has_subtasks_for(&task, &directions.again)? { directions.downward() } else { directions })
}

/// One item, with what the agent needs beyond its payload.
pub(crate) struct Briefing {
    pub(crate) mail: Mail,
    pub(crate) directions: Directions,
    pub(crate) task_files: Vec<PathBuf>,
    pub(crate) lineage: Option<String>,
    pub(crate) attempt: Option<u32>,
    pub(crate) payload: String,
    /// The delegates that have yet to return the task.
    pub(crate) awaited: BTreeSet<RoleName>,
    /// The payload says to read prompts that the worktree lacks, or has as they once were.
    pub(crate) lacks_prompts: bool,
    /// Whether the role's handoff finishes the task.
    pub(crate) is_last: bool,
    /// SwarmForge's `CARD_TYPE` and `THIS_CARD`.
    pub(crate) card_type: Option<RouteName>,
    pub(crate) place_on_route: Option<String>,
    pub(crate) outline: Outline,
    /// The operator's comment, if they sent it back and it has a branch of its own.
    comment: Option<String>,
}

impl Briefing {
    pub(crate) fn of(project: &Project, worker: &Worker, state: &State, mail: &Mail) -> Result<Self> {
        let message = &mail.message;
        let role = &worker.role;
        let task = message.tasks.first().map(|task| project.store.task(task)).transpose()?;
        let chain = task.as_ref().map_or(project.chain(), |task| project.chain().of(task));
        let attempt = task.as_ref().map_or(1, |task| {
            let hops = message.from.role().map_or(0, |sender| task.hops(sender, &role.name));
            hops.max(task.record().setbacks + 1)
        });
        let payload = match &task {
            Some(task) if message.start.is_some() => short_payload(project, task, message)?,
            _ => message.body.clone(),
        };
        let awaited = match &task {
            Some(task) if project.settings.flow.has_returns() && !message.is_merge_only => {
                mailbox::open_below(&project.mailroom(), &role.name, task.key())?
            }
            _ => BTreeSet::new(),
        };
        let directions = directions(project, state, role, message)?.while_awaiting(&awaited);
        let outline = match &task {
            Some(task) if !message.is_merge_only && awaited.is_empty() => {
                Outline::of(project, worker, state, task, message, &directions)?
            }
            _ => Outline::default(),
        };
        Ok(Self {
            mail: mail.clone(),
            directions,
            outline,
            card_type: chain.route_name(),
            place_on_route: if message.is_merge_only { None } else { chain.place_on_route(&role.name) },
            awaited,
            lacks_prompts: payload.starts_with(payload::OPENING) && !prompts::are_in_worktree(project, worker),
            task_files: message.tasks.iter().filter_map(|task| project.store.task_text_file(&task.name)).collect(),
            lineage: task.as_ref().and_then(|task| tasks::describe_lineage(project, &task.record().lineage)),
            attempt: (attempt > 1 && !message.is_merge_only).then_some(attempt),
            payload,
            is_last: chain.finishes_by_sending(&role.name),
            comment: task.and_then(|task| task.record().comeback.comment.clone()),
        })
    }

    /// The comment under the token that agents know it by. It stays with the task and not with the worker, who may
    /// have others to do first. The payload has all of it.
    pub(crate) fn feedback(&self, now: Timestamp) -> Option<Notice> {
        let comment = self.comment.as_ref()?;
        let (start, rest) = comment.split_at(comment.floor_char_boundary(1000));
        let notice =
            Notice::new(NoticeKind::Feedback, format!("{start}{}", if rest.is_empty() { "" } else { "…" }), now);
        Some(Notice { shown: true, ..notice })
    }
}

/// It is put together at each claim, so it has the task's text as it is now.
fn short_payload(project: &Project, task: &Task, message: &Message) -> Result<String> {
    let came_back = message.handoff().filter(|handoff| matches!(handoff.purpose, Purpose::Rework | Purpose::Return));
    let of_whole =
        |whole: Task| Some(format!("{} has come back: {}", whole.name(), whole.record().comeback.failure.as_ref()?));
    let above = project.store.failed_to_land(task)?.and_then(of_whole);
    let reason = task.record().comeback.reason().or_else(|| came_back?.reason.clone()).or(above);
    let text = project.store.task_text(task.name())?.unwrap_or_else(|| task.name().to_string());
    // The operator's own mail holds nothing but the text as it was.
    let from_sender = if matches!(message.from, Sender::Operator(_)) { "" } else { &message.body };
    Ok(payload::short(reason.as_deref(), &text, from_sender))
}
