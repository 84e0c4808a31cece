//! One posted form, and what every action asks of it.

use crate::error::{Error, Result};
use crate::model::ids::TaskId;
use crate::model::task::Task;
use crate::model::team::Actor;
use crate::text::MIB;
use crate::views::identity;
use crate::views::project::Project;
use crate::views::revision::Revision;
use crate::web::form::{Fields, SEEN};
use crate::web::runs::Runs;

pub(in crate::web) struct Order<'a> {
    pub(in crate::web) project: &'a Project,
    pub(in crate::web) runs: &'a Runs,
    pub(in crate::web) verb: &'a str,
    /// Of a task, a role or an Attention item. Empty is all of them, where that has a meaning.
    pub(in crate::web) id: &'a str,
    /// Empty unless the order is about an Attention item.
    pub(in crate::web) kind: &'a str,
    pub(in crate::web) fields: &'a Fields,
}

impl Order<'_> {
    /// Whoever is at the browser is the operator, wherever the server was started, unless an agent started it.
    pub(super) fn actor(&self) -> Result<Actor<'_>> {
        Ok(identity::declared_actor(self.project)?.unwrap_or(Actor::Operator))
    }

    /// The task that has the order's id. A later task may have its name.
    pub(super) fn task(&self) -> Result<Task> {
        match self.project.store.whole_board()?.with_id(&TaskId::as_written(self.id)) {
            Some(row) => self.project.store.task_of(row),
            None => Err(Error::failed("That task is no longer on the board, so nothing was changed.")),
        }
    }

    /// Refuses if the task has other commits than those that the form was shown with.
    pub(super) fn require_seen(&self, task: &Task) -> Result<()> {
        self.fields.get(SEEN).map_or(Ok(()), |seen| Revision::parse(&seen).require_unchanged(self.project, task))
    }

    /// The text and any remarks, which the command needs. Its own advice would be for a terminal.
    pub(super) fn words(&self, noun: &str) -> Result<String> {
        match self.fields.comment() {
            None => {
                Err(Error::refused(format!("The {noun} is empty.")).hint("Write it in the box, and send it again."))
            }
            Some(words) if words.len() as u64 > MIB => {
                Err(Error::refused(format!("The {noun} is over the limit of 1 MiB."))
                    .hint("Shorten it, and send it again."))
            }
            Some(words) => Ok(words),
        }
    }

    /// For an action that passes no comment on.
    pub(super) fn refuse_comments(&self) -> Result<()> {
        if self.fields.comment().is_none() {
            return Ok(());
        }
        Err(Error::refused("Your comments would be lost: they reach the agent only when you send the work back.")
            .hint("Send it back, or clear the comments first."))
    }
}
