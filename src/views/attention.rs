//! Attention: all that needs a person, worked out from the present state.

use super::activity::{Activity, WorkerView};
use super::budget::Overrun;
use super::item::{Item, ItemKind};
use super::project::Project;
use super::snapshot::{Queue, Snapshot};
use super::{leftovers, mailbox, session};
use crate::error::Result;
use crate::model::ids::{self, RoleName, WorkerName};
use crate::model::mail::Mail;
use crate::model::message::{Hold, Message};
use crate::model::notice::{Alert, AlertKind};
use crate::model::remedy::Remedy;
use crate::model::remedy::Remedy::{Approve, Retry, SendBack, Show, Skip};
use crate::model::request::Request;
use crate::model::rule::Level;
use crate::model::state::TroubleKind;
use crate::model::task::Task;
use crate::store::leftovers::Leftover;
use crate::views::wiped;
use crate::{text, time};

const GRANT: &str = "Approving grants the same amount again";

/// `workers` has one view for each queue of the snapshot.
pub(crate) fn items(project: &Project, snapshot: &Snapshot, workers: &[WorkerView]) -> Result<Vec<Item>> {
    let mut items = of_project(project, snapshot);
    for mail in &snapshot.held {
        items.push(held(project, snapshot, mail)?);
    }
    items.extend(snapshot.overruns.iter().filter_map(|overrun| past_budget(snapshot, overrun)));
    items.extend(snapshot.questions.iter().filter_map(|asked| question(project, snapshot, asked)));
    for mail in &snapshot.failed {
        items.push(failed(mail, &project.mailroom().failure(mail)?));
    }
    items.extend(of_workers(project, snapshot, workers));
    items.extend(snapshot.state.alerts.iter().map(alert));
    for row in snapshot.stranded() {
        items.push(stranded(project, snapshot, &project.store.task_of(row)?));
    }
    items.extend(snapshot.stranded_mail().map(|mail| stranded_mail(project, mail)));
    for leftover in &snapshot.leftovers {
        items.extend(left_over(project, snapshot, leftover));
    }
    items.extend(unfinished_landing(project)?);
    if let Some(account) = wiped::account(project)? {
        let list = Remedy::Shell(wiped::listing_command(project));
        items.push(Item::new(ItemKind::Broken, "wiped", account).remedy(list).remedy(Remedy::Mend));
    }
    Ok(items)
}

/// The items that come of a worker's queue or worktree.
pub(crate) fn of_workers(project: &Project, snapshot: &Snapshot, workers: &[WorkerView]) -> Vec<Item> {
    let mut items = Vec::new();
    // On a host, the hub's orders bring lost mail back.
    for (queue, view) in
        snapshot.queues.iter().zip(workers).filter(|(queue, _)| queue.worker.is_here() || !project.is_host())
    {
        items.extend(broken_queue(snapshot, queue, view));
        items.extend(stuck_claim(project, snapshot, queue, view));
        items.extend(failed_switch(snapshot, queue, view));
    }
    items
}

fn of_project(project: &Project, snapshot: &Snapshot) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(fault) = &project.fault {
        let summary = format!("{}; the last valid copy is in use", fault.message());
        items.push(Item::new(ItemKind::Settings, "settings", summary).remedy(Remedy::Doctor));
    }
    if let Some(line) = snapshot.board.damaged.first() {
        let summary = format!("a line of the board is no card: {}", text::excerpt(line, 100));
        items.push(Item::new(ItemKind::Broken, "board", summary).remedy(Remedy::Doctor));
    }
    if let Some(holder) = &snapshot.locked_by {
        let summary =
            format!("{holder} keeps the project's lock, and every helper waits. What is shown may be half changed");
        items.push(Item::new(ItemKind::Broken, "lock", summary).remedy(Remedy::Shell(holder.way_out())));
    } else if snapshot.interrupted {
        let summary = "a command was interrupted in mid-change";
        items.push(Item::new(ItemKind::Broken, "interrupted", summary).remedy(Remedy::Mend));
    }
    if let Some(stale) = session::staleness(project, &snapshot.state, snapshot.now)
        && snapshot.has_work()
        && project.settings.level != Level::Minimal
    {
        let summary = format!("the swarm is stale: idle for {}, with work waiting", time::age(stale.idle));
        items.push(Item::new(ItemKind::Stale, "stale", summary).since(Some(stale.since)).remedy(stale.remedy()));
    }
    items
}

fn held(project: &Project, snapshot: &Snapshot, mail: &Mail) -> Result<Item> {
    let Message { from, to, tasks, .. } = &mail.message;
    let to = text::join(to, ", ");
    let names = ids::task_names(tasks);
    let reason = mail.message.handoff().and_then(|handoff| handoff.reason.as_deref()).unwrap_or("no reason given");
    let sender = from.role().and_then(|name| project.team.role(name));
    let untested = if sender.is_some_and(|role| project.skips_checks(role)) { "; no check ran on it" } else { "" };
    let subtasks: Vec<_> =
        project.store.outstanding_subtasks_of_all(tasks)?.iter().map(|subtask| subtask.key().clone()).collect();
    let split =
        if subtasks.is_empty() { String::new() } else { format!(", as the subtasks {}", ids::task_names(&subtasks)) };
    let (kind, summary) = match mail.message.hold() {
        None | Some(Hold::Approval) => {
            (ItemKind::Approval, format!("{from} wants to hand {names} to {to}{split}{untested}"))
        }
        Some(Hold::Loop) => (ItemKind::Loop, format!("{names} is in a loop: {from} sends it to {to} yet again")),
        Some(Hold::Budget) => {
            let overrun = snapshot.overruns.iter().find(|overrun| overrun.task.iter().any(|task| tasks.contains(task)));
            let summary = match overrun {
                Some(Overrun { balance, .. }) => {
                    format!("{names} is past its budget ({balance}), so the handoff of {from} is held. {GRANT}")
                }
                None => {
                    format!("the handoff of {from} was held for the budget of {names}, which has been raised since")
                }
            };
            (ItemKind::Budget, summary)
        }
        Some(result) => (ItemKind::FailedTask, format!("{from} reports {names} as {result}: {reason}")),
    };
    let item = Item::new(kind, mail.stem(), summary).of(from).on(tasks).since(mail.since());
    let item = item.settled_by(&[Approve, SendBack, Show]);
    Ok(if kind == ItemKind::Loop { item.or_for_task(Remedy::History) } else { item })
}

/// `None` if a handoff is held for it, which is an item already.
fn past_budget(snapshot: &Snapshot, overrun: &Overrun) -> Option<Item> {
    let balance = overrun.balance;
    let summary = match &overrun.task {
        None => format!("today is past its budget ({balance}), so nothing new is claimed until midnight. {GRANT}"),
        Some(task) if snapshot.held_for_budget(task).is_some() => return None,
        Some(task) => format!("{} is past its budget ({balance}), and is held at its next send. {GRANT}", task.name),
    };
    let item = Item::new(ItemKind::Budget, overrun.id(), summary).on(&overrun.task);
    Some(item.settled_by(&[Approve]).or_for_task(Remedy::Cancel))
}

/// `None` while a delegator still has time to answer it.
fn question(project: &Project, snapshot: &Snapshot, question: &Request) -> Option<Item> {
    let mut summary = text::excerpt(&question.text, 1000);
    if let Some(delegator) = &question.to {
        let is_fresh = |at| time::since(at, snapshot.now) <= project.settings.timing.stalled_after;
        if question.created_at.is_some_and(is_fresh) && project.team.worker(delegator).is_some() {
            return None;
        }
        summary = format!("{delegator} has not answered this: {summary}");
    }
    let item = Item::new(ItemKind::Question, &question.id, summary)
        .of(question.worker.as_ref().map_or("unknown", WorkerName::as_str))
        .on(snapshot.tasks_of(question).last())
        .since(question.created_at);
    Some(item.settled_by(&[Remedy::Answer, Show]))
}

fn failed(mail: &Mail, reason: &str) -> Item {
    let Message { from, recipient, tasks, .. } = &mail.message;
    let about = if tasks.is_empty() { String::new() } else { format!(" for {}", ids::task_names(tasks)) };
    let item =
        Item::new(ItemKind::FailedMail, mail.stem(), format!("mail{about} failed: {}", text::excerpt(reason, 400)))
            .of(recipient.as_ref().map_or_else(|| from.to_string(), RoleName::to_string))
            .on(tasks)
            .since(mail.since());
    if mail.defect().is_some() { item.settled_by(&[Skip, Show]) } else { item.settled_by(&[Retry, Skip, Show]) }
}

fn alert(alert: &Alert) -> Item {
    let item =
        |kind| Item::new(kind, &alert.id, &alert.summary).of(&alert.role).on(alert.task.as_ref()).since(Some(alert.at));
    match alert.kind {
        AlertKind::Breach => item(ItemKind::Breach).settled_by(&[Approve]),
        AlertKind::Hotfix => item(ItemKind::Hotfix).settled_by(&[Approve]),
        AlertKind::LateResult => item(ItemKind::LateResult).settled_by(&[Approve]),
        AlertKind::Unmeasured => item(ItemKind::Unmeasured).settled_by(&[Approve]),
        AlertKind::FailedTask => {
            item(ItemKind::FailedTask).settled_by(&[SendBack, Approve]).or_for_task(Remedy::Cancel)
        }
    }
}

/// What is wrong with a worker's queue or worktree that `doctor --fix` mends.
fn broken_queue(snapshot: &Snapshot, queue: &Queue, view: &WorkerView) -> Option<Item> {
    let name = &queue.worker.name;
    let lost = queue.lost.len() + queue.claim.items.iter().filter(|item| item.is_lost()).count();
    let fault = if snapshot.interrupted {
        return None;
    } else if lost > 0 {
        format!("{} for {name} vanished from its worktree, as after `git clean`", text::count(lost, "message"))
    } else if let Some(misfit) = queue.claim.misfit(queue.worker.role.receive) {
        format!("{name} cannot go on: {misfit}")
    } else if queue.has_mail() {
        format!("{name}: {}", view.fault.as_ref()?)
    } else {
        return None;
    };
    Some(Item::new(ItemKind::Broken, format!("queue-{name}"), fault).of(name).remedy(Remedy::Mend))
}

/// A claim whose merge has failed, or on which nothing happens.
fn stuck_claim(project: &Project, snapshot: &Snapshot, queue: &Queue, view: &WorkerView) -> Option<Item> {
    let name = &queue.worker.name;
    let claimed = queue.claim.items.first()?;
    let item = match &snapshot.state.of(queue.worker).merge {
        Some(trouble) if trouble.kind == TroubleKind::Failed => {
            let summary = format!("{name} could not merge {}: {}", trouble.commit, text::excerpt(&trouble.detail, 400));
            Item::new(ItemKind::FailedMerge, claimed.label(), summary).since(Some(trouble.at))
        }
        _ => {
            let since = view.stalled_since?;
            let what = if view.state == Activity::Conflict {
                "has left its merge unfinished"
            } else {
                "has no commit or edit"
            };
            let summary = format!("{name} {what} for {}", time::age(time::since(since, snapshot.now)));
            Item::new(ItemKind::Stalled, claimed.label(), summary).since(Some(since)).with_pane_end(view.pane_end())
        }
    };
    let item = item.of(name).on(&claimed.message.tasks);
    if project.is_host() {
        return Some(item.remedy(Remedy::Attach(name.clone())));
    }
    let item = item.settled_by(&[Retry]);
    Some(queue.reassignment(project).into_iter().fold(item, Item::remedy).settled_by(&[Skip]))
}

/// A task that its worker could not claim, since the worktree could not be set to it.
fn failed_switch(snapshot: &Snapshot, queue: &Queue, view: &WorkerView) -> Option<Item> {
    let name = &queue.worker.name;
    let why = snapshot.state.of(queue.worker).switch_failure.as_ref()?;
    if !queue.claim.is_empty() || view.queued == 0 || view.is_retired {
        return None;
    }
    let summary = format!("{name} cannot begin its next task, and tries again when it is woken: {why}");
    Some(Item::new(ItemKind::FailedMerge, format!("switch-{name}"), summary).of(name).remedy(Remedy::Doctor))
}

/// What a retry does with an orphan, and what it leaves behind.
fn orphans_future(project: &Project, orphan: &Mail) -> String {
    let commit =
        orphan.message.commit().map(|commit| format!(", at the commit {}", commit.short())).unwrap_or_default();
    let heir = &project.mailroom().chain_of(&orphan.message).unwrap_or(project.chain()).heir(&orphan.message).name;
    format!("A retry gives it to {heir}{commit}. What the old role has committed since stays on its branch")
}

fn stranded(project: &Project, snapshot: &Snapshot, task: &Task) -> Item {
    let name = task.name();
    let lane = task.lane().map_or("", RoleName::as_str);
    let summary = match (snapshot.orphan_of(task.key()), task.record().work.last()) {
        (Some(orphan), _) => {
            format!("{name} is stranded: {lane} has left the roster. {}", orphans_future(project, orphan))
        }
        (None, Some(commit)) => format!(
            "{name} is stranded in the lane of {lane}: no message carries it. A retry goes on from the commit {}",
            commit.short()
        ),

        (None, None) => format!("{name} is stranded in the lane of {lane}: no message carries it"),
    };
    Item::new(ItemKind::Stranded, &task.key().id, summary)
        .of(lane)
        .on(Some(task.key()))
        .since(task.card().and_then(|card| card.updated))
        .settled_by(&[Retry])
        .or_for_task(Remedy::Cancel)
}

fn stranded_mail(project: &Project, orphan: &Mail) -> Item {
    let holder = orphan.holder.as_ref().map_or("", WorkerName::as_str);
    let summary = format!(
        "{} from {} is stranded: {holder} has left the roster. {}",
        orphan.message.subject(),
        orphan.message.from,
        orphans_future(project, orphan)
    );
    Item::new(ItemKind::Stranded, orphan.label(), summary)
        .of(holder)
        .on(&orphan.message.tasks)
        .since(orphan.since())
        .settled_by(&[Retry, Skip])
}

/// `None` once nothing is left.
fn left_over(project: &Project, snapshot: &Snapshot, leftover: &Leftover) -> Option<Item> {
    let name = &leftover.task.name;
    let (summary, steps) = match leftovers::remainders(project, snapshot, leftover) {
        Ok(remainders) if remainders.is_empty() => return None,
        Ok(remainders) => {
            let places = text::join(remainders.iter().map(|remainder| &remainder.account), " ");
            let summary = format!(
                "{name} was cancelled. Run the steps in order, or dismiss this with the last command. {places}"
            );
            (summary, remainders.into_iter().flat_map(|remainder| remainder.steps).collect())
        }
        Err(error) => {
            (format!("{name} was cancelled, and git cannot say what is left: {}", error.message()), Vec::new())
        }
    };
    let item = Item::new(ItemKind::Leftover, leftover.id(), summary).on(Some(&leftover.task)).since(Some(leftover.at));
    Some(steps.into_iter().fold(item, Item::remedy).settled_by(&[Skip]))
}

/// A merge of a finished task that is under way in the main checkout.
fn unfinished_landing(project: &Project) -> Result<Option<Item>> {
    let repo = project.repo();
    let merging = if repo.checkout().is_ok() { repo.merge_heads()? } else { Vec::new() };
    if merging.is_empty() {
        return Ok(None);
    }
    // A worker in the main checkout merges the same commit when it gets its copy.
    for worker in project.team.workers().iter().filter(|worker| worker.workspace.path == project.root()) {
        let claim = project.mailroom().claim(worker)?;
        if mailbox::inbound(&repo, &claim)?.iter().any(|(_, commit)| merging.contains(commit)) {
            return Ok(None);
        }
    }
    let tasks = project.store.all_tasks()?;
    let Some(task) = tasks.iter().find(|task| task.finished_commit().is_some_and(|commit| merging.contains(commit)))
    else {
        return Ok(None);
    };
    let conflicts = repo.unmerged_paths()?;
    let state = if conflicts.is_empty() {
        "Its conflicts are resolved. Commit it".to_owned()
    } else {
        format!("Resolve and `git add` {}, and commit", text::excerpt(&conflicts.join(", "), 200))
    };
    let summary = format!(
        "landing {} has left {} half merged. {state}; or give the merge up",
        task.name(),
        project.root().display()
    );
    let git = text::git_in(project.root());
    let item = Item::new(ItemKind::UnfinishedLanding, "landing", summary)
        .on(Some(task.key()))
        .remedy(Remedy::Shell(format!("{git} commit --no-edit")))
        .remedy(Remedy::Shell(format!("{git} merge --abort")));
    Ok(Some(item))
}
