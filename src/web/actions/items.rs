//! Settling an Attention item by one of its remedies.

use super::order::Order;
use crate::agents::client::Sight;
use crate::commands::confirm::{self, Consent};
use crate::commands::doctor::examination::Health;
use crate::commands::up::{self, Up};
use crate::commands::{answer, approve, cancel, doctor, reassign, retry, skip, start_task};
use crate::error::{Error, Result};
use crate::git::hooks::Mode;
use crate::model::ids::WorkerName;
use crate::model::remedy::Remedy;
use crate::ops::daemon_control;
use crate::ops::sink::Sink;
use crate::text;
use crate::views::item::Item;
use crate::views::overview::Overview;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::{identity, messages};
use crate::web::form::SEEN_MATTER;
use crate::web::verbs;

const DAEMON_RUNS: &str = "The daemon is running.";

/// The item as the operator saw it. A message keeps its id as it moves on, so an old page's "send back" would
/// otherwise reach whoever holds the message now.
fn still_waiting(order: &Order) -> Result<(Item, Remedy)> {
    let project = order.project;
    let snapshot = Snapshot::take(project)?;
    let items = Overview::of(project, &snapshot)?.attention;
    let Some(item) = items.into_iter().find(|item| item.answers_to(order.kind, order.id)) else {
        let now = messages::find(project, &snapshot, order.id).map(|found| format!(": it is {} now", found.state));
        let what = text::excerpt(&order.kind.replace('_', " "), 40);
        return Err(Error::failed(format!(
            "That {what} item is already settled{}. Nothing was changed.",
            now.unwrap_or_default()
        )));
    };
    if order.fields.get(SEEN_MATTER).is_some_and(|seen| seen != text::digest(&item.matter)) {
        return Err(Error::refused(format!("That item has changed since you saw it: {}.", item.matter))
            .hint("Nothing was done. Look at it again first."));
    }
    let remedy = verbs::remedy(&item, order.verb).cloned();
    let changed =
        || Error::failed("That item no longer offers this, so nothing was changed.").hint("Look at it again.");
    Ok((item, remedy.ok_or_else(changed)?))
}

pub(super) fn settle(order: &Order, say: Sink) -> Result<Vec<String>> {
    let project = order.project;
    let (item, remedy) = still_waiting(order)?;
    let comment = order.fields.comment();
    match remedy {
        Remedy::Mend | Remedy::Restart(_) | Remedy::Up | Remedy::StartDaemon => {}
        Remedy::Cancel(_) => identity::require_operator("task cancel")?,
        _ => identity::require_operator(order.verb)?,
    }
    if !matches!(remedy, Remedy::Retry(_) | Remedy::SendBack(_) | Remedy::Answer(_)) {
        order.refuse_comments()?;
    }
    if let Some(task) = item.card(project)? {
        order.require_seen(&task)?;
    }
    Ok(match remedy {
        Remedy::Approve(_) => vec![approve::approve(project, &item.id)?],
        Remedy::Retry(_) | Remedy::SendBack(_) => vec![retry::retry(project, &item.id, comment.as_deref())?],
        Remedy::Reassign(id) => reassign::reassign(project, &id, None, say)?,
        Remedy::Start(name) => vec![start_task::start(project, name.as_str(), say)?],
        Remedy::Skip(_) => vec![skip::skip(project, &item.id, say)?],
        Remedy::Answer(_) => {
            let request = answer::answer(project, &item.id, &order.words("answer")?)?;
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
