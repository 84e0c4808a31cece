//! From a posted form to the command that the command line would run.

use std::cell::RefCell;

use serde::Deserialize;

use super::verbs;
use crate::agents::client::Sight;
use crate::commands::confirm::{self, Consent};
use crate::commands::doctor::examination::Health;
use crate::commands::land::order::{self, CancelledWork};
use crate::commands::new_task::{self, NewTask};
use crate::commands::reassign;
use crate::commands::start_task;
use crate::commands::up::{self, Up};
use crate::commands::{answer, approve, cancel, doctor, land, pause, retry, say, skip};
use crate::error::{Cause, Error, Result};
use crate::git::hooks::Mode;
use crate::model::globs::Globs;
use crate::model::ids::{Priority, TaskId, WorkerName};
use crate::model::remedy::Remedy;
use crate::model::team::{Actor, Worker};
use crate::ops::daemon_control;
use crate::ops::sink::Sink;
use crate::text;
use crate::views::item::Item;
use crate::views::overview::Overview;
use crate::views::plan;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::{identity, messages};

/// A comment on one file is in the field of this name, followed by the file's path.
pub(super) const FILE_FIELD: &str = "file:";

const DAEMON_RUNS: &str = "The daemon is running.";

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(Vec<(String, String)>);

impl Fields {
    /// Those that say something. A browser ends lines with CRLF.
    pub(super) fn filled(&self) -> impl Iterator<Item = (&str, String)> {
        let filled = self.0.iter().filter(|(_, value)| !value.trim().is_empty());
        filled.map(|(name, value)| (name.as_str(), value.replace("\r\n", "\n")))
    }

    fn get(&self, name: &str) -> Option<String> {
        self.filled().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// The comment on the whole, then each file's under its path.
    fn comment(&self) -> Option<String> {
        let on_files = self.filled().filter_map(|(name, said)| {
            Some(format!("{}: {}", name.strip_prefix(FILE_FIELD)?, text::hang(said.trim())))
        });
        Some(text::join(self.get("text").into_iter().chain(on_files), "\n")).filter(|comment| !comment.is_empty())
    }
}

pub(super) struct Order<'a> {
    pub(super) verb: &'a str,
    /// Of a task, a role or an Attention item. Empty is all of them, where that has a meaning.
    pub(super) id: &'a str,
    /// Empty unless the order is about an Attention item.
    pub(super) kind: &'a str,
    pub(super) fields: &'a Fields,
}

/// Returns all that the command said. If it fails half-way, the error starts with that.
pub(super) fn perform(project: &Project, order: &Order) -> Result<Vec<String>> {
    let said = RefCell::new(Vec::new());
    let say = |line: &str| said.borrow_mut().push(line.to_owned());
    let outcome = if order.kind.is_empty() { command(project, order, &say) } else { settle(project, order, &say) };
    let said = said.into_inner();
    match outcome {
        Ok(first) => Ok(first.into_iter().chain(said).collect()),
        Err(mut error) => {
            error.cause = Cause::Failed(text::join(said.iter().chain([&error.message()]), "\n"));
            Err(error)
        }
    }
}

/// Whoever is at the browser is the operator, wherever the server was started, unless an agent started it.
fn actor(project: &Project) -> Result<Actor<'_>> {
    Ok(identity::declared_actor(project)?.unwrap_or(Actor::Operator))
}

fn command(project: &Project, order: &Order, say: Sink) -> Result<Vec<String>> {
    let names = |workers: &[Worker]| text::join(workers.iter().map(|worker| &worker.name), ", ");
    let named = Some(order.id).filter(|id| !id.is_empty());
    Ok(match order.verb {
        "new" => vec![new_task(project, order.fields, say)?],
        "cancel" => {
            identity::require_operator("task cancel")?;
            if project.store.board()?.with_id(&TaskId::as_written(order.id)).is_none() {
                return Err(Error::failed("That task is no longer on the board, so nothing was changed."));
            }
            cancel::cancel(project, order.id, say)?
        }
        "land" => {
            identity::require_operator("land")?;
            let names = Vec::from_iter(named.map(String::from));
            land::land(
                project,
                &order::Order { names: &names, cancelled: CancelledWork::Refuse, is_dry_run: false },
                say,
                say,
            )?;
            Vec::new()
        }
        "pause" => vec![format!("Paused {}.", names(pause::pause(project, actor(project)?, named)?))],
        "resume" => vec![format!("Resumed {}.", names(pause::resume(project, actor(project)?, named)?))],
        "say" => {
            say::say(project, actor(project)?, project.team.master(), &order.fields.get("text").unwrap_or_default())?;
            vec![format!("Sent to {}.", project.team.master().role.name)]
        }
        verb => {
            return Err(
                Error::failed(format!("there is no action '{}'", text::excerpt(verb, 40))).hint("Reload the page.")
            );
        }
    })
}

fn new_task(project: &Project, fields: &Fields, say: Sink) -> Result<String> {
    let priority = fields.get("priority").map_or(Some(Priority::default()), |typed| Priority::parse(typed.trim()));
    let scope = fields.get("scope").unwrap_or_default();
    let scope: Vec<_> = scope.lines().map(str::trim).filter(|glob| !glob.is_empty()).map(String::from).collect();
    let [name, body, under] = ["name", "text", "under"].map(|field| fields.get(field));
    let task = NewTask {
        name: name.as_deref().unwrap_or_default(),
        text: body.as_deref().unwrap_or_default(),
        under: under.as_deref(),
        scope: Globs::try_from(scope)
            .map_err(|fault| Error::refused(fault).hint("Write the scope as in .gitignore, such as src/ or *.md."))?,
        priority: Some(priority.ok_or_else(|| Error::refused("that is not a priority").hint("Give 00 to 99."))?),
        ..NewTask::default()
    };
    let task = new_task::create(project, actor(project)?, task, say)?;
    Ok(format!("Created {}{}.", task.name(), plan::describe_place(project, &task)?))
}

/// The item as the operator saw it. A message keeps its id as it moves on, so an old page's "send back" would
/// otherwise reach whoever holds the message now.
fn still_waiting(project: &Project, order: &Order) -> Result<(Item, Remedy)> {
    let snapshot = Snapshot::take(project)?;
    let items = Overview::of(project, &snapshot)?.attention;
    let Some(item) = items.into_iter().find(|item| item.id == order.id && item.kind.to_string() == order.kind) else {
        let now = messages::find(project, &snapshot, order.id).map(|found| format!(": it is {} now", found.state));
        let what = text::excerpt(&order.kind.replace('_', " "), 40);
        return Err(Error::failed(format!(
            "That {what} item is already settled{}. Nothing was changed.",
            now.unwrap_or_default()
        )));
    };
    let remedy = item.remedies.iter().find(|remedy| verbs::verb(remedy) == Some(order.verb)).cloned();
    let changed =
        || Error::failed("That item no longer offers this, so nothing was changed.").hint("Look at it again.");
    Ok((item, remedy.ok_or_else(changed)?))
}

fn settle(project: &Project, order: &Order, say: Sink) -> Result<Vec<String>> {
    let (item, remedy) = still_waiting(project, order)?;
    let comment = order.fields.comment();
    match remedy {
        Remedy::Mend | Remedy::Restart(_) | Remedy::Up | Remedy::StartDaemon => {}
        Remedy::Cancel(_) => identity::require_operator("task cancel")?,
        _ => identity::require_operator(order.verb)?,
    }
    if comment.is_some() && !matches!(remedy, Remedy::Retry(_) | Remedy::SendBack(_) | Remedy::Answer(_)) {
        return Err(Error::refused(
            "Your comments would be lost: they reach the agent only when you send the work back.",
        )
        .hint("Send it back, or clear the comments first."));
    }
    Ok(match remedy {
        Remedy::Approve(_) => vec![approve::approve(project, &item.id)?],
        Remedy::Retry(_) | Remedy::SendBack(_) => vec![retry::retry(project, &item.id, comment.as_deref())?],
        Remedy::Reassign(id) => reassign::reassign(project, &id, None, say)?,
        Remedy::Start(name) => {
            let task = start_task::start(project, name.as_str(), say)?;
            vec![format!("Started {name}{}.", plan::describe_place(project, &task)?)]
        }
        Remedy::Skip(_) => vec![skip::skip(project, &item.id, say)?],
        Remedy::Answer(_) => {
            let request = answer::answer(project, &item.id, &comment.unwrap_or_default())?;
            vec![format!(
                "Answered; {} reads it next.",
                request.worker.as_ref().map_or("the master", WorkerName::as_str)
            )]
        }
        Remedy::Cancel(task) => cancel::cancel(project, task.as_str(), say)?,
        Remedy::Confirm => confirmed(project, Consent::Plain)?,
        Remedy::Acknowledge => confirmed(project, Consent::Acknowledged)?,
        Remedy::Mend => mend(project, say)?,
        Remedy::Restart(worker) => started(up::restart(project, project.worker(worker.as_str())?, say)?, say)?,
        Remedy::Up => started(up::up(project, say)?, say)?,
        Remedy::StartDaemon => daemon_control::start(&project.store).map(|()| vec![DAEMON_RUNS.into()])?,
        // No form posts the others.
        _ => Vec::new(),
    })
}

fn confirmed(project: &Project, consent: Consent) -> Result<Vec<String>> {
    let archive = confirm::confirm(project, consent)?.archive;
    let archived = archive.map(|file| format!("The old context is archived in {}", file.display()));
    Ok(["Confirmed: the swarm goes on.".to_owned()].into_iter().chain(archived).collect())
}

fn started(up: Up, say: Sink) -> Result<Vec<String>> {
    for agent in up.agents.into_iter().filter(|agent| !agent.was_running) {
        let look = agent.look?;
        if let Sight::Gone(why) = &look.sight {
            let dead = format!("{} is dead: {why}\n{}", agent.worker, look.last_words.join("\n"));
            return Err(Error::failed(dead.trim_end()).hint("Put that right, then run `swarmctl up`."));
        }
        say(&format!("Started {}.", agent.worker));
    }
    Ok(Vec::from_iter(up.daemon_runs.then(|| DAEMON_RUNS.into())))
}

fn mend(project: &Project, say: Sink) -> Result<Vec<String>> {
    let findings = doctor::examine(project, Mode::Mend, say);
    for found in findings.iter().filter(|found| found.health == Health::Fixed) {
        say(&format!("Fixed: {}", found.detail));
    }
    let faults: Vec<_> = findings.iter().filter(|found| found.health == Health::Fault).collect();
    if faults.is_empty() {
        return Ok(vec!["No fault remains.".into()]);
    }
    let error = Error::failed(text::join(faults.iter().map(|fault| format!("Not fixed: {}", fault.detail)), "\n"));
    Err(faults.iter().filter_map(|fault| fault.next.as_ref()).fold(error, Error::hint))
}
