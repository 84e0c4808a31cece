//! `swarmctl task new`: put a card into the first role's lane, and queue its text for that role.

use crate::error::{Error, Result};
use crate::format::lineage;
use crate::model::event::{Event, EventKind};
use crate::model::globs::Globs;
use crate::model::ids::{DONE, Priority, RoleName, TaskName};
use crate::model::message::Origin;
use crate::model::task::Task;
use crate::model::task_record::TaskRecord;
use crate::model::team::Actor;
use crate::ops::sink::Sink;
use crate::ops::{post, transact};
use crate::store::mailroom::moves::Destination;
use crate::store::task_texts;
use crate::text::{self};
use crate::views::project::Project;

#[derive(Default)]
pub(crate) struct NewTask<'a> {
    pub(crate) name: &'a str,
    /// The name stands in if this is blank.
    pub(crate) text: &'a str,
    /// `A/B/C`
    pub(crate) under: Option<&'a str>,
    pub(crate) scope: Globs,
    pub(crate) priority: Priority,
    pub(crate) title: Option<String>,
    /// No handoff of it waits for approval.
    pub(crate) is_approved: bool,
}

pub(crate) fn create(project: &Project, actor: Actor, new: NewTask, sink: Sink) -> Result<Task> {
    let name = TaskName::parse(new.name).map_err(|fault| {
        Error::refused(fault)
            .hint("Use a short plain name and put the rest into the text: swarmctl task new fix-login --text \"...\"")
    })?;
    task_texts::check(new.text)?;
    let lineage = new.under.map(lineage::parse).transpose()?.unwrap_or_default();
    let record = TaskRecord {
        lineage,
        scope: new.scope,
        priority: Some(new.priority),
        title: new.title,
        is_approved: new.is_approved,
        ..TaskRecord::default()
    };
    let body = if new.text.trim().is_empty() { name.as_str() } else { new.text };
    let first = &project.chain().first().name;
    let (task, in_the_way) = transact::change(project, |tx| {
        if let Some(other) = tx.store().card_named(&name)? {
            return Err(Error::failed(format!(
                "Duplicate task name: '{}' is in lane {}",
                other.name(),
                other.lane().map_or(DONE, RoleName::as_str)
            ))
            .hint("Choose another name; `swarmctl task list` shows those in use."));
        }
        let task = Task::new(name.clone(), first, record, tx.now);
        tx.add_task(&task)?;
        let in_the_way = if project.team.has_task_branches() {
            tx.store_task_text(&name, body);
            None
        } else {
            tx.write_task_text(&name, body, &project.team.master().workspace.path)?
        };
        tx.post(Destination::Outbox, post::assignment(Origin::NewTask, first, &task, body))?;
        tx.log(Event::new(EventKind::Created, actor).tasks([task.key()]).detail(text::excerpt(body, 200)));
        Ok((task, in_the_way))
    })?;
    if let Some(file) = in_the_way {
        sink(&format!("NOTICE: {} exists and is left as it is. The master gets the text by mail.", file.display()));
    }
    if task.record().lineage.len() < project.settings.lineage.len() {
        let levels = text::quote(&project.settings.lineage.join("/").to_uppercase());
        let name = text::quote(name.as_str());
        sink(&format!(
            "NOTICE: it needs a full lineage before it is handed on: swarmctl task set {name} --under {levels}"
        ));
    }
    Ok(task)
}
