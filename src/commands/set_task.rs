//! `swarmctl task set`: change a card, and the mail that waits with it.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::format::lineage;
use crate::model::globs::Globs;
use crate::model::ids::Priority;
use crate::model::ids::TaskRef;
use crate::model::mail::{Mail, MailState};
use crate::model::message::Sender;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::task::Task;
use crate::model::team::Actor;
use crate::model::transition::PlanStep;
use crate::model::transition::{Amendment, Transition};
use crate::ops::delegation::{self, Audits};
use crate::ops::deliver::{self, Courier};
use crate::ops::dependencies;
use crate::ops::transact;
use crate::store::mailroom::moves::Destination;
use crate::store::task_texts;
use crate::store::tx::Tx;
use crate::text;
use crate::views::project::Project;
use crate::views::snapshot::Snapshot;
use crate::views::tasks;

/// What is not given stays.
pub(crate) struct Changes<'a> {
    pub(crate) under: Option<&'a str>,
    pub(crate) scope: Globs,
    pub(crate) priority: Option<Priority>,
    pub(crate) title: Option<String>,
    pub(crate) text: Option<&'a str>,
    pub(crate) after: &'a [String],
}

pub(crate) fn set(project: &Project, by: Actor, name: &str, changes: Changes) -> Result<Task> {
    let Changes { under, scope, priority, title, text, after } = changes;
    let lineage = under.map(lineage::parse).transpose()?;
    if let Some(text) = text {
        task_texts::check(text)?;
        if text.trim().is_empty() {
            return Err(Error::refused("the task's text is empty").hint("Give it with --text or --file."));
        }
    }
    let key = transact::change(project, |tx| {
        let key = tasks::look_up(tx.store(), name)?.task;
        if !after.is_empty() {
            depend(project, tx, by, &key, after)?;
        }
        if lineage.is_some() {
            refuse_fixed_lineage(project, by, &tx.store().task(&key)?)?;
        }
        if lineage.is_some() || !scope.is_empty() {
            describe(tx, by, &key, lineage, scope)?;
        }
        if priority.is_some() || title.is_some() || text.is_some() {
            amend(project, tx, by, &key, Amendment { priority, title, has_new_text: text.is_some() }, text)?;
        }
        Ok(key)
    })?;
    if !after.is_empty() {
        deliver::follow_up(project, Courier::of(by));
    }
    project.store.task(&key)
}

fn refuse_fixed_lineage(project: &Project, by: Actor, task: &Task) -> Result<()> {
    let name = task.name();
    if let Some(parent) = task.parent() {
        return Err(Error::refused(format!("{name} is a subtask, and has its lineage from {}", parent.name))
            .hint("Give --under to the task at the top of `swarmctl task list --tree`."));
    }
    if by != Actor::Operator && !project.settings.leaves_lineage_open(task) {
        return Err(Error::refused(format!(
            "the level of {name} has requirements, so only the operator may change it"
        ))
        .hint(format!("Split it instead: swarmctl task new NAME --parent {}", text::quote(name.as_str()))));
    }
    Ok(())
}

/// Makes a task wait for others. One that is only queued is taken back into the lane `waiting`.
fn depend(project: &Project, tx: &mut Tx, by: Actor, key: &TaskRef, typed: &[String]) -> Result<()> {
    dependencies::require_waiting_lane(tx.store())?;
    let task = tx.store().task(key)?;
    if let Actor::Worker(worker) = by
        && !task.parent().map_or(Ok(false), |parent| tx.mailroom().claim(worker).map(|claim| claim.holds(parent)))?
    {
        return Err(Error::refused("a worker sets --after only on subtasks of the task that it holds")
            .hint("Ask the operator: pack_dashboard_request.sh clarify FILE"));
    }
    let after = dependencies::find(tx.store(), &key.name, task.parent(), typed)?;
    dependencies::refuse_cycle(tx.store(), key, &after)?;
    let mut mail = Snapshot::read(project, &tx.mailroom())?.mail_of(key);
    mail.retain(|mail| !mail.message.is_merge_only);
    let is_unclaimed = |mail: &Mail| matches!(mail.state, MailState::Queued | MailState::Delivered);
    let is_untouched = task.record().handoffs == 0 && task.record().branch.is_none() && task.ties().split.is_none();
    if !task.is_unstarted() && (task.is_finished() || !is_untouched || !mail.iter().all(is_unclaimed)) {
        return Err(Error::refused(format!("work on {} has begun, so it cannot wait for that any more", key.name))
            .hint("Nothing was changed. To start it anew, cancel it and make it again with --after."));
    }
    for mail in &mail {
        tx.move_mail(mail, Destination::Withdrawn)?;
    }
    delegation::close(tx, &Audits::default(), |open| open.task == *key);
    tx.apply(key, Transition::Plan(PlanStep::Depend { by, after })).map(drop)
}

/// Subtasks stay under their parent's lineage.
fn describe(tx: &mut Tx, by: Actor, key: &TaskRef, lineage: Option<Vec<String>>, scope: Globs) -> Result<()> {
    let is_moved = lineage.is_some();
    let task = tx.apply(key, Transition::Describe { by, lineage, scope })?;
    for subtask in tx.store().subtasks(&task)?.iter().filter(|subtask| is_moved && !subtask.is_cancelled()) {
        describe(tx, by, subtask.key(), Some(task.lineage_below()), Globs::default())?;
    }
    Ok(())
}

fn amend(
    project: &Project,
    tx: &mut Tx,
    by: Actor,
    key: &TaskRef,
    amendment: Amendment,
    text: Option<&str>,
) -> Result<()> {
    let priority = amendment.priority;
    let followers = if priority.is_some() { followers(tx, &tx.store().task(key)?)? } else { Vec::new() };
    for subtask in &followers {
        tx.apply(subtask, Transition::Amend { by, amendment: Amendment { priority, ..Amendment::default() } })?;
    }
    let task = tx.apply(key, Transition::Amend { by, amendment })?;
    let stored = tx.store().task_text(&key.name)?;
    let new_text = text.filter(|text| Some(*text) != stored.as_deref());
    if let Some(text) = new_text {
        store_text(project, tx, &task, text)?;
    }
    let snapshot = Snapshot::read(project, &tx.mailroom())?;
    let mut seen = HashSet::new();
    for carried in [key].into_iter().chain(&followers) {
        for mail in snapshot.mail_of(carried).iter().filter(|mail| seen.insert(mail.path.clone())) {
            let text = if carried == key { new_text } else { None };
            update_mail(project, tx, &task, mail, priority, text)?;
        }
    }
    Ok(())
}

/// The subtasks, however deep, that have their parent's priority and follow a change of it.
fn followers(tx: &Tx, task: &Task) -> Result<Vec<TaskRef>> {
    let mut all = Vec::new();
    for subtask in tx.store().outstanding_subtasks(task)?.iter().filter(|subtask| subtask.priority() == task.priority())
    {
        all.push(subtask.key().clone());
        all.extend(followers(tx, subtask)?);
    }
    Ok(all)
}

fn store_text(project: &Project, tx: &mut Tx, task: &Task, text: &str) -> Result<()> {
    // Once the master has handed on, its copy is in a commit, and a change to it would pass for the master's edit.
    if project.team.has_task_branches()
        || task.record().handoffs > 0
        || task.is_finished()
        || task.is_waiting()
        || task.parent().is_some()
    {
        tx.store_task_text(task.name(), text);
    } else {
        let first = project.worker(project.chain().of(task).first().name.as_str())?;
        tx.write_task_text(task.name(), text, &first.workspace.path)?;
    }
    Ok(())
}

fn update_mail(
    project: &Project,
    tx: &mut Tx,
    task: &Task,
    mail: &Mail,
    priority: Option<Priority>,
    text: Option<&str>,
) -> Result<()> {
    // A copy that is only to be merged goes ahead of all work, whatever its task.
    if mail.message.is_merge_only && mail.message.priority == Priority::FIRST {
        return Ok(());
    }
    if mail.state == MailState::Claimed {
        if let (Some(_), Some(worker)) = (text, mail.holder_in(&project.team)) {
            let said = format!("The operator has changed the text of {}. Read TASK_FILE again.", task.name());
            tx.tell(worker, Notice::new(NoticeKind::Feedback, said, tx.now).on(Some(task.key())));
        }
        return Ok(());
    }
    let mut message = mail.message.clone();
    message.priority = priority.unwrap_or(message.priority);
    // A new body makes it another message, which would be delivered again to whoever has had the old one.
    let is_half_sent =
        mail.state == MailState::Queued && message.to.iter().any(|to| tx.mailroom().was_delivered(to, mail));
    if let (Some(text), Sender::Operator(_), None, false) = (text, &message.from, message.handoff(), is_half_sent) {
        message.body = text.to_owned();
    }
    if message != mail.message && mail.state != MailState::Failed {
        tx.revise(mail, &message)?;
    }
    Ok(())
}
