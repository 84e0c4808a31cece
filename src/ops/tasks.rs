//! Making a card, describing it, and finishing it.

use super::{Sink, change, delegation, post};
use crate::error::{Error, Result};
use crate::format::board::Card;
use crate::model::globs::Globs;
use crate::model::ids::{CommitId, DONE, Priority, Task, TaskName};
use crate::store::Tx;
use crate::store::journal::Event;
use crate::store::queue::Folder;
use crate::store::state::AlertKind;
use crate::text::{self, MIB};
use crate::views::{self, Project};

pub(crate) const MAX_TEXT: u64 = 4 * MIB;

#[derive(Default)]
pub(crate) struct NewTask<'a> {
    pub(crate) name: &'a str,
    /// The name stands in if this is blank.
    pub(crate) text: &'a str,
    /// `A/B/C`
    pub(crate) under: Option<&'a str>,
    pub(crate) scope: Globs,
    pub(crate) priority: Priority,
}

fn parse_lineage(under: &str) -> Result<Vec<String>> {
    let parts: Vec<_> = under.trim_matches('/').split('/').map(|part| part.trim().to_owned()).collect();
    if under.len() > 1000 || parts.iter().any(|part| part.is_empty() || part.contains(text::is_active)) {
        return Err(Error::refused(format!("'{}' is not a lineage", text::excerpt(&text::one_line(under), 80)))
            .hint("Give plain names with slashes between them, such as --under v2/beta/login."));
    }
    Ok(parts)
}

/// Puts a card into the master's lane, and queues its text for the master. `actor` is who asks.
pub(crate) fn new(project: &Project, actor: &str, new: NewTask, sink: Sink) -> Result<Card> {
    let name = TaskName::parse(new.name).map_err(|fault| {
        Error::refused(fault)
            .hint("Use a short plain name and put the rest into the text: swarmctl task new fix-login --text \"...\"")
    })?;
    if new.text.len() as u64 > MAX_TEXT || new.text.contains('\0') {
        return Err(Error::refused("the task's text is binary, or over the limit of 4 MiB")
            .hint("Commit the material, and name its file in --text."));
    }
    let lineage = new.under.map(parse_lineage).transpose()?.unwrap_or_default();
    let (master, body) = (project.roster.master(), if new.text.trim().is_empty() { name.as_str() } else { new.text });
    let (card, in_the_way) = change(project, |tx| {
        if let Some(card) = project.store.board_with(name.as_str())?.find(&Task::named(name.as_str())) {
            return Err(Error::failed(format!("Duplicate task name: '{}' is in lane {}", card.task.name, card.lane))
                .hint("Choose another name; `swarmctl task list` shows those in use."));
        }
        let card = Card::new(&name, master.role.as_str(), tx.now);
        tx.board()?.cards.push(card.clone());
        let record = tx.task(&card.task)?;
        (record.lineage, record.scope, record.priority) = (lineage.clone(), new.scope, Some(new.priority));
        let in_the_way = tx.write_task_text(&name, body, &master.path);
        post::post(
            tx,
            project,
            Folder::Outbox,
            post::assignment("(New Task)", &master.role, new.priority, &card.task, body),
        );
        tx.log(Event::new("created", actor).tasks([&card.task]).detail(text::excerpt(body, 200)));
        Ok((card, in_the_way))
    })?;
    if let Some(file) = in_the_way {
        sink(&format!("NOTICE: {} exists and is left as it is. The master gets the text by mail.", file.display()));
    }
    if lineage.len() < project.settings.lineage.len() {
        let levels = text::quote(&project.settings.lineage.join("/").to_uppercase());
        sink(&format!(
            "NOTICE: it needs a full lineage before it is handed on: swarmctl task set {} --under {levels}",
            text::quote(name.as_str())
        ));
    }
    Ok(card)
}

/// Changes a card's lineage, or the scope of its later delegations.
pub(crate) fn set(project: &Project, actor: &str, name: &str, under: Option<&str>, scope: Globs) -> Result<Card> {
    let lineage = under.map(parse_lineage).transpose()?;
    change(project, |tx| {
        let card = views::tasks::find(&project.store.whole_board()?, name)?;
        tx.log(
            Event::new("described", actor).tasks([&card.task]).detail(format!("{} {scope}", under.unwrap_or_default())),
        );
        let record = tx.task(&card.task)?;
        record.lineage = lineage.unwrap_or(record.lineage.clone());
        if !scope.is_empty() {
            record.scope = scope;
        }
        Ok(card)
    })
}

/// Moves a card to `done` with its commit, and ends all that lasted for as long as the task did.
pub(super) fn finish(tx: &mut Tx, project: &Project, task: &Task, by: &str, commit: Option<&CommitId>) -> Result<()> {
    let (now, task) = (tx.now, tx.board()?.identify(task));
    if let Some(card) = tx.board()?.find_mut(&task) {
        card.move_to(DONE, now);
    }
    let record = tx.task(&task)?;
    (record.commit, record.landed_at, record.setbacks) = (commit.cloned(), None, 0);
    record.hops.clear();
    record.commits.clear();
    forget(tx, project, &task)?;
    tx.log(Event { commit: commit.map(CommitId::to_string), ..Event::new("finished", by).tasks([&task]) });
    Ok(())
}

/// Ends a task's delegations, allowances and its failed result.
pub(super) fn forget(tx: &mut Tx, project: &Project, task: &Task) -> Result<()> {
    delegation::close(tx, project, |open| open.task.is(task))?;
    let state = tx.state()?;
    state.allowances.retain(|allowance| !allowance.task.as_ref().is_some_and(|own| own.is(task)));
    state.alerts.retain(|alert| alert.kind != AlertKind::FailedTask || alert.task.as_ref() != Some(task));
    Ok(())
}
