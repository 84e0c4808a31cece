//! `swarmctl task set`: change a card, and the mail that waits with it.

use crate::error::{Error, Result};
use crate::format::lineage;
use crate::model::globs::Globs;
use crate::model::ids::Priority;
use crate::model::mail::{Mail, MailState};
use crate::model::message::Sender;
use crate::model::notice::{Notice, NoticeKind};
use crate::model::task::Task;
use crate::model::team::Actor;
use crate::model::transition::{Amendment, Transition};
use crate::ops::transact;
use crate::store::task_texts;
use crate::store::tx::Tx;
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
}

pub(crate) fn set(project: &Project, by: Actor, name: &str, changes: Changes) -> Result<Task> {
    let Changes { under, scope, priority, title, text } = changes;
    let lineage = under.map(lineage::parse).transpose()?;
    if let Some(text) = text {
        task_texts::check(text)?;
        if text.trim().is_empty() {
            return Err(Error::refused("the task's text is empty").hint("Give it with --text or --file."));
        }
    }
    transact::change(project, |tx| {
        let key = tasks::find(&tx.store().whole_board()?, name)?.task.clone();
        let mut task = tx.store().task(&key)?;
        if lineage.is_some() || !scope.is_empty() {
            task = tx.apply(&key, Transition::Describe { by, lineage, scope })?;
        }
        if priority.is_none() && title.is_none() && text.is_none() {
            return Ok(task);
        }
        let amendment = Amendment { priority, title, has_new_text: text.is_some() };
        task = tx.apply(&key, Transition::Amend { by, amendment })?;
        let stored = tx.store().task_text(&key.name)?;
        let new_text = text.filter(|text| Some(*text) != stored.as_deref());
        if let Some(text) = new_text {
            store_text(project, tx, &task, text)?;
        }
        for mail in Snapshot::read(project, &tx.mailroom())?.mail_of(&key) {
            update_mail(project, tx, &task, &mail, priority, new_text)?;
        }
        Ok(task)
    })
}

fn store_text(project: &Project, tx: &mut Tx, task: &Task, text: &str) -> Result<()> {
    // Once the master has handed on, its copy is in a commit, and a change to it would pass for the master's edit.
    if project.team.has_task_branches() || task.record().handoffs > 0 || task.is_finished() {
        tx.store_task_text(task.name(), text);
    } else {
        tx.write_task_text(task.name(), text, &project.team.master().workspace.path)?;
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
        if let (Some(_), Some(worker)) = (text, mail.holder.as_ref().and_then(|name| project.team.worker(name))) {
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
