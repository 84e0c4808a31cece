//! All that needs a person, each with the commands that settle it.

use jiff::Timestamp;
use serde::Serialize;

use super::overview::{RoleState, RoleView};
use super::project::Project;
use super::session;
use super::snapshot::{Queue, Snapshot};
use crate::format::board::Card;
use crate::format::message::Hold;
use crate::model::ids::{RoleName, Task};
use crate::model::rule::Level;
use crate::store::files;
use crate::store::queue::Mail;
use crate::store::state::{Alert, AlertKind, TroubleKind};
use crate::{text, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ItemKind {
    Approval,
    Loop,
    /// A `fail` or `partial` result that has nowhere to go by itself.
    FailedTask,
    Question,
    FailedMail,
    FailedMerge,
    Stalled,
    Stranded,
    Stale,
    Settings,
    /// A queue or a worktree that `doctor --fix` mends.
    Broken,
    Breach,
    Hotfix,
    /// An agent that `swarmctl up` started is gone.
    Dead,
    DeadDaemon,
    /// A dialog or a question in an agent's pane.
    Dialog,
    Limited,
    /// Wakes go unanswered, or cannot be given.
    MissedWake,
}

impl ItemKind {
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Item {
    pub(crate) id: String,
    pub(crate) kind: ItemKind,
    pub(crate) role: Option<String>,
    pub(crate) summary: String,
    pub(crate) task: Option<String>,
    pub(crate) since: Option<Timestamp>,
    /// Shell commands, the usual one first.
    pub(crate) commands: Vec<String>,
}

impl Item {
    pub(crate) fn new(kind: ItemKind, id: impl ToString, summary: impl AsRef<str>) -> Self {
        let summary = summary.as_ref().to_owned();
        Self { id: id.to_string(), kind, role: None, summary, task: None, since: None, commands: Vec::new() }
    }

    pub(crate) fn about(self, role: impl ToString, task: Option<Task>, since: Option<Timestamp>) -> Self {
        Self { role: Some(role.to_string()), task: task.map(|task| task.name), since, ..self }
    }

    pub(crate) fn run(mut self, command: impl Into<String>) -> Self {
        self.commands.push(command.into());
        self
    }

    /// Adds `swarmctl VERB ID REST`.
    pub(crate) fn with(self, verb: &str, rest: &str) -> Self {
        let command = command(verb, &self.id);
        self.run(format!("{command} {rest}").trim_end())
    }

    fn or_cancel(self) -> Self {
        match self.task.clone() {
            Some(name) => self.run(format!("swarmctl task cancel {}", text::quote(&name))),
            None => self,
        }
    }
}

/// The part of a message's name that tells it from all others: its priority, time and number.
pub(crate) fn short_id(id: &str) -> &str {
    id.split_once("_from_")
        .map(|(start, _)| start)
        .filter(|start| start.len() >= 25 && start.contains('Z'))
        .unwrap_or(id)
}

pub(crate) fn command(verb: &str, id: &str) -> String {
    format!("swarmctl {verb} {}{}", if id.starts_with('-') { "-- " } else { "" }, text::quote(short_id(id)))
}

/// A message for several roles has the same name in each inbox, so there the role goes in front.
pub(crate) fn claimed_id(role: &RoleName, mail: &Mail) -> String {
    if mail.message.list("to").len() > 1 { format!("{role}/{}", mail.stem()) } else { mail.stem() }
}

fn task_names(mail: &Mail) -> String {
    text::join(mail.message.tasks().iter().map(|task| &task.name), ", ")
}

fn held(mail: &Mail) -> Item {
    let (from, to, tasks) = (mail.message.sender(), mail.message.list("to").join(", "), task_names(mail));
    let reason = mail.message.get("reason").unwrap_or("no reason given");
    let (kind, summary) = match mail.message.hold() {
        Hold::Approval => (ItemKind::Approval, format!("{from} wants to hand {tasks} to {to}")),
        Hold::Loop => (ItemKind::Loop, format!("{tasks} is in a loop: {from} sends it to {to} yet again")),
        hold => (ItemKind::FailedTask, format!("{from} reports {tasks} as {}: {reason}", hold.word())),
    };
    let item = Item::new(kind, mail.stem(), summary).about(from, mail.message.task(), mail.time("created_at"));
    let history = item
        .task
        .as_ref()
        .filter(|_| kind == ItemKind::Loop)
        .map(|name| format!("swarmctl log --task {}", text::quote(name)));
    history.into_iter().fold(item.with("approve", "").with("retry", "--comment TEXT").with("show", ""), Item::run)
}

fn failed(mail: &Mail) -> Item {
    let role = mail.message.get("recipient").unwrap_or(mail.message.sender());
    let tasks = Some(task_names(mail))
        .filter(|names| !names.is_empty())
        .map(|names| format!(" for {names}"))
        .unwrap_or_default();
    let summary = format!("mail{tasks} failed: {}", text::excerpt(&mail.failure(), 400));
    let item = Item::new(ItemKind::FailedMail, mail.stem(), summary).about(
        role,
        mail.message.task(),
        files::modified(&mail.path),
    );
    if mail.broken.is_some() {
        item.with("skip", "").with("show", "")
    } else {
        item.with("retry", "").with("skip", "").with("show", "")
    }
}

fn alert(alert: &Alert) -> Item {
    let item = |kind| Item::new(kind, &alert.id, &alert.summary).about(&alert.role, alert.task.clone(), Some(alert.at));
    match alert.kind {
        AlertKind::Breach => item(ItemKind::Breach).with("approve", ""),
        AlertKind::Hotfix => item(ItemKind::Hotfix).with("approve", ""),
        AlertKind::FailedTask => {
            item(ItemKind::FailedTask).with("retry", "--comment TEXT").with("approve", "").or_cancel()
        }
    }
}

/// What is wrong with a role's queue that `doctor --fix` mends.
fn queue_fault(queue: &Queue) -> Option<String> {
    let role = &queue.seat.role;
    if !queue.lost.is_empty() {
        return Some(format!(
            "{} for {role} vanished from its worktree, as after `git clean`",
            text::count(queue.lost.len(), "message")
        ));
    }
    queue.work.misfit(queue.seat.receive).map(|misfit| format!("{role} cannot go on: {}", misfit.describe()))
}

fn of_role(snapshot: &Snapshot, queue: &Queue, view: &RoleView) -> Vec<Item> {
    let role = &queue.seat.role;
    let mut items = Vec::new();
    let has_mail = !queue.inbox.is_empty() || !queue.work.is_empty();
    let unusable = view.fault.clone().filter(|_| has_mail).map(|fault| format!("{role}: {fault}"));
    if let Some(fault) = queue_fault(queue).or(unusable).filter(|_| !snapshot.interrupted) {
        items.push(
            Item::new(ItemKind::Broken, format!("queue-{role}"), fault)
                .about(role, None, None)
                .run("swarmctl doctor --fix"),
        );
    }
    let Some(claimed) = queue.work.items.first() else { return items };
    let item = |kind, summary: String, since| {
        Item::new(kind, claimed_id(role, claimed), summary).about(role, claimed.message.task(), since)
    };
    if let Some(trouble) =
        snapshot.state.role(role).merge.as_ref().filter(|trouble| trouble.kind == TroubleKind::Failed)
    {
        let summary = format!("{role} could not merge {}: {}", trouble.commit, text::excerpt(&trouble.detail, 400));
        items.push(item(ItemKind::FailedMerge, summary, Some(trouble.at)).with("retry", "").with("skip", ""));
    } else if let Some(since) = view.stalled_since {
        let what =
            if view.state == RoleState::Conflict { "has left its merge unfinished" } else { "has no commit or edit" };
        let summary =
            format!("{role} {what} for {}{}", time::age(time::since(since, Timestamp::now())), view.last_lines());
        items.push(item(ItemKind::Stalled, summary, Some(since)).with("retry", "").with("skip", ""));
    }
    items
}

pub(crate) fn items(project: &Project, snapshot: &Snapshot, roles: &[RoleView]) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(fault) = &project.fault {
        let summary = format!("{}; the last valid copy is in use", fault.message());
        items.push(Item::new(ItemKind::Settings, "settings", summary).run("swarmctl doctor"));
    }
    if let Some(line) = snapshot.board.damaged.first() {
        let summary = format!("a line of the board is no card: {}", text::excerpt(line, 100));
        items.push(Item::new(ItemKind::Broken, "board", summary).run("swarmctl doctor"));
    }
    if snapshot.interrupted {
        items.push(
            Item::new(ItemKind::Broken, "interrupted", "a command was interrupted in mid-change")
                .run("swarmctl doctor --fix"),
        );
    }
    let stale = session::staleness(project, &snapshot.state, Timestamp::now());
    if let Some(stale) = stale.filter(|_| snapshot.has_work() && project.settings.level != Level::Minimal) {
        let summary = format!("the swarm is stale: idle for {}, with work waiting", time::age(stale.idle));
        items.push(Item {
            since: Some(stale.since),
            ..Item::new(ItemKind::Stale, "stale", summary).run(stale.command())
        });
    }
    items.extend(snapshot.held.iter().map(held));
    for question in &snapshot.questions {
        let role = question.role.as_deref().unwrap_or("unknown");
        let task = snapshot
            .queues
            .iter()
            .find(|queue| queue.seat.role.as_str() == role)
            .and_then(|queue| queue.work.tasks().pop());
        let item = Item::new(ItemKind::Question, &question.id, text::excerpt(&question.text, 1000));
        items.push(item.about(role, task, question.created_at).with("answer", "TEXT").with("show", ""));
    }
    items.extend(snapshot.failed.iter().map(failed));
    items.extend(snapshot.queues.iter().zip(roles).flat_map(|(queue, view)| of_role(snapshot, queue, view)));
    items.extend(snapshot.state.alerts.iter().map(alert));
    for card in stranded(snapshot) {
        let summary = format!("{} is stranded in the lane of {}: no message carries it", card.task.name, card.lane);
        let item = Item::new(ItemKind::Stranded, &card.task.id, summary).about(
            &card.lane,
            Some(card.task.clone()),
            card.updated.parse().ok(),
        );
        items.push(item.with("retry", "").or_cancel());
    }
    items
}

/// Unfinished cards that nothing will move, other than those that already wait for the operator's decision.
pub(crate) fn stranded<'s>(snapshot: &'s Snapshot) -> impl Iterator<Item = &'s Card> {
    let is_decided = |task: &Task| {
        snapshot.state.alerts.iter().any(|a| a.kind == AlertKind::FailedTask && a.task.as_ref() == Some(task))
    };
    let unfinished = snapshot.board.cards.iter().filter(|card| !card.is_done() && !snapshot.interrupted);
    unfinished.filter(move |card| !snapshot.is_alive(&card.task) && !is_decided(&card.task))
}
